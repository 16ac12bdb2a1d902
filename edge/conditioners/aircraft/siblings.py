"""Siblings by behaviour: channels that read alike whatever their names, and namesakes that do not."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ....stream.channels.layout import Layout
from ....stream.channels.quantities import Quantity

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


class Kinship:
    """Notes one reading a hop of each channel whose kin its name leaves in doubt."""

    REMEMBERED = ("_noted", "_waiting", "_hops", "_origin", "_sums", "_products")

    def __init__(self, layout: Layout, most_hops: int) -> None:
        quantities, self._named = np.array(layout.quantities), np.array(layout.family)
        doubtful = (quantities == Quantity.UNKNOWN) | (self._named < 0) & ~np.isin(quantities, _NEVER_ALIKE)
        kinds = np.where(
            doubtful, quantities * 1000 + np.array(layout.engines), -1 - np.arange(len(doubtful)) - 1
        )
        alike = kinds[:, None] == kinds
        self._columns = np.flatnonzero((alike.sum(axis=1) > 1) | doubtful & (self._named >= 0))
        self._alike, count = alike[np.ix_(self._columns, self._columns)], len(self._columns)
        self._noted, self._waiting, self._hops = np.zeros((most_hops, count)), 0, 0
        self._origin, self._sums, self._products = (
            np.full(count, np.nan),
            np.zeros(count),
            np.zeros((count, count)),
        )

    def is_sound(self) -> bool:
        return 0 <= self._waiting <= len(self._noted)

    def note(self, readings: NDArray[np.float64]) -> None:
        if len(self._columns):
            kept = readings[: len(self._noted) - self._waiting, self._columns]
            self._noted[self._waiting : self._waiting + len(kept)] = kept
            self._waiting += len(kept)

    def review(self, family: tuple[int, ...], scale: NDArray, grain: NDArray) -> tuple[int, ...]:
        """The families as they should be now. `grain` is the least step that means anything."""
        noted, before = self._noted[: self._waiting], self._hops
        self._waiting = 0
        if not len(noted):
            return family
        self._origin = np.where(np.isnan(self._origin), noted[-1], self._origin)
        moves = np.nan_to_num(noted - self._origin)
        self._hops += len(noted)
        self._sums += moves.sum(axis=0)
        self._products += moves.T @ moves
        numbers = np.array(family)
        if before < _FIRST_HOPS <= self._hops:
            self._part(numbers, scale[self._columns])
        if self._hops >= _LEAST_HOPS:
            self._join(numbers, grain[self._columns])
        return tuple(numbers.tolist())

    def _part(self, family: NDArray, scale: NDArray) -> None:
        """Only at the start: namesakes that disagree later on have a fault."""
        means = self._origin + self._sums / self._hops
        for f in set(family[self._columns].tolist()) - {-1}:
            own = (family[self._columns] == f) & np.isfinite(means)
            if own.sum() > 1:
                near = np.abs(means[own] - np.median(means[own])) <= _UNLIKE * np.median(scale[own])
                if 2 * near.sum() <= own.sum():
                    family[family == f] = -1

    def _join(self, family: NDArray, grain: NDArray) -> None:
        shift = self._sums / self._hops
        covariance = self._products / self._hops - np.outer(shift, shift)
        variance, means = covariance.diagonal(), self._origin + shift
        moved = variance > (_MOVED * grain) ** 2
        # A family that its names made is complete.
        free = moved & (grain > 0) & ((family != self._named) | (family < 0))[self._columns]
        gap = (means[:, None] - means) ** 2 + variance[:, None] + variance - 2 * covariance
        close = gap < _CLOSE**2 * np.minimum(variance[:, None], variance)
        linked = covariance > _CORRELATION * np.sqrt(np.abs(np.outer(variance, variance)))
        numbers = family[self._columns]
        apart = (numbers[:, None] != numbers) | (numbers < 0)
        for pair in self._columns[
            np.argwhere(np.triu(self._alike & np.outer(free, free) & close & linked & apart, 1))
        ]:
            joined = np.isin(family, family[pair]) & (family >= 0)
            joined[pair] = True
            family[joined] = len(family) + joined.argmax()
