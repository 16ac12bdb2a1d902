"""Siblings by behaviour: channels that read alike whatever their names, and namesakes that do not."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import part
from ....kernels.structs import Bools2, Doubles1, Doubles2, Ints1, Struct
from ....stream.channels.layout import Layout
from ....stream.channels.quantities import Quantity
from .row import CurrentRow

_FIRST_HOPS, _LEAST_HOPS = 8, 48  # before namesakes are parted, and before strangers are joined
_UNLIKE = 0.35  # of scale, from the namesakes' median
_CORRELATION, _CLOSE = 0.98, 0.5  # and the RMS gap as a share of the lesser standard deviation
_MOVED = 8  # standard deviations of the readings, in steps of their noise or resolution
_NEVER_ALIKE = (Quantity.SPEED, Quantity.POWER)  # two spools read alike at cruise, and part at idle


def regrouped(layout: Layout, family: tuple[int, ...]) -> Layout:
    """With other families. Of new ones of one size, the k-th members are taken to share a place."""
    members = defaultdict(list)
    for c, f in enumerate(family):
        members[f].append(c)
    place = [-1] * len(family)
    for f, columns in members.items():
        named = {layout.family[c] for c in columns} == {f} and layout.family.count(f) == len(columns)
        for k, c in enumerate(columns if f >= 0 else ()):
            place[c] = layout.place[c] if named else len(family) * len(columns) + k
    return replace(layout, family=family, place=tuple(place))


class SiblingFinder(Struct):
    """Notes one reading a hop of each of `columns`, the channels whose names leave their kin in doubt."""

    REMEMBERED: ClassVar = {
        "_noted": "noted", "_waiting": "waiting", "_hops": "hops", "_origin": "origin", "_sums": "sums",
        "_products": "products",
    }  # fmt: skip
    named: Ints1  # each channel's family by its name
    columns: Ints1
    alike: Bools2  # the pairs that could be siblings
    noted: Doubles2  # its first `waiting` rows are the readings since the last review
    waiting: int
    hops: int  # in the sums, which are of the readings less `origin`
    origin: Doubles1
    sums: Doubles1
    products: Doubles2
    is_parting: bool  # this and the next are what the last review found
    joining: Bools2

    def __init__(self, layout: Layout, most_hops: int) -> None:
        quantities, self.named = np.array(layout.quantities), np.array(layout.family)
        doubtful = (quantities == Quantity.UNKNOWN) | (self.named < 0) & ~np.isin(quantities, _NEVER_ALIKE)
        kinds = np.where(
            doubtful, quantities * 1000 + np.array(layout.engines), -2 - np.arange(len(doubtful))
        )
        alike = kinds[:, None] == kinds
        self.columns = np.flatnonzero((alike.sum(axis=1) > 1) | doubtful & (self.named >= 0))
        self.alike, count = alike[np.ix_(self.columns, self.columns)], len(self.columns)
        self.noted, self.joining = np.zeros((most_hops, count)), np.zeros((count, count), bool)
        self.origin, self.sums = np.full(count, np.nan), np.zeros(count)
        self.products = np.zeros((count, count))

    def is_sound(self) -> bool:
        return 0 <= self.waiting <= len(self.noted)

    def regroup(self, before: tuple[int, ...], row: CurrentRow) -> tuple[int, ...]:
        """The families as the last review would have them."""
        family = np.array(before)
        if self.is_parting:
            self._part(family, row.facts["scale"][self.columns])
        for pair in self.columns[np.argwhere(self.joining)]:
            joined = np.isin(family, family[pair]) & (family >= 0)
            joined[pair] = True
            family[joined] = len(family) + joined.argmax()
        return tuple(family.tolist())

    def _part(self, family: NDArray, scale: NDArray) -> None:
        """Only at the start: namesakes that disagree later on have a fault."""
        means = self.origin + self.sums / self.hops
        for f in set(family[self.columns].tolist()) - {-1}:
            own = (family[self.columns] == f) & np.isfinite(means)
            if own.sum() > 1:
                near = np.abs(means[own] - np.median(means[own])) <= _UNLIKE * np.median(scale[own])
                if 2 * near.sum() <= own.sum():
                    family[family == f] = -1


@part
def note(finder: SiblingFinder, row: CurrentRow) -> None:
    if len(finder.columns) and finder.waiting < len(finder.noted):
        for i in range(len(finder.columns)):
            finder.noted[finder.waiting, i] = row.facts[finder.columns[i]].steady
        finder.waiting += 1


@part
def review(finder: SiblingFinder, row: CurrentRow, family: NDArray[np.int64]) -> bool:
    """Sum what has been noted. True if the families may have to change."""
    noted, origin, waiting, count = finder.noted, finder.origin, finder.waiting, len(finder.columns)
    for i in range(count if waiting else 0):
        origin[i] = noted[waiting - 1, i] if math.isnan(origin[i]) else origin[i]
    for h in range(waiting):
        for i in range(count):
            noted[h, i] = 0.0 if math.isnan(noted[h, i]) or math.isnan(origin[i]) else noted[h, i] - origin[i]
            finder.sums[i] += noted[h, i]
        for i in range(count):
            for j in range(count):
                finder.products[i, j] += noted[h, i] * noted[h, j]
    finder.is_parting = changes = finder.hops < _FIRST_HOPS <= finder.hops + waiting
    finder.hops, finder.waiting = finder.hops + waiting, 0
    for i in range(count if waiting and finder.hops >= _LEAST_HOPS else 0):
        is_free = _is_free(finder, row, family, i)
        for j in range(i + 1, count):
            own, other = family[finder.columns[i]], family[finder.columns[j]]
            may_join = is_free and finder.alike[i, j] and (own != other or other < 0)
            finder.joining[i, j] = may_join and _is_free(finder, row, family, j) and _read_alike(finder, i, j)
            changes |= finder.joining[i, j]
    return changes


@part
def _is_free(finder: SiblingFinder, row: CurrentRow, family: NDArray[np.int64], i: int) -> bool:
    """Whether it has moved enough to be judged, and is in no family that names made, which is complete."""
    c = finder.columns[i]
    grain = row.facts[c].scale * row.facts[c].grain
    has_moved = grain > 0 and _covariance(finder, i, i) > (_MOVED * grain) ** 2
    return has_moved and (family[c] != finder.named[c] or family[c] < 0)


@part
def _read_alike(finder: SiblingFinder, i: int, j: int) -> bool:
    own, other, shared = _covariance(finder, i, i), _covariance(finder, j, j), _covariance(finder, i, j)
    apart = (
        finder.origin[i] + finder.sums[i] / finder.hops - (finder.origin[j] + finder.sums[j] / finder.hops)
    )
    is_close = apart**2 + own + other - 2 * shared < _CLOSE**2 * min(own, other)
    return is_close and shared > _CORRELATION * math.sqrt(abs(own * other))


@part
def _covariance(finder: SiblingFinder, i: int, j: int) -> float:
    return finder.products[i, j] / finder.hops - finder.sums[i] / finder.hops * (finder.sums[j] / finder.hops)
