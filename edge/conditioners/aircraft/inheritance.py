"""Carries what has been learned of some channels to a conditioner of others, by their names.

A channel that is new to it is left as if it had been there all along, without a reading.
"""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from .channel_statistics import ChannelStatistics
from .relations import BLOCK, Relations
from .siblings import SiblingFinder

_YOUNG_S = 120.0  # that the older samples count for, beside those of a new quantity

Names = Sequence[Hashable]  # of columns; None matches nothing
_Match = tuple[NDArray[np.int64], NDArray[np.int64]]  # places among the new, and of the same among the old


def match(new: Names, old: Names) -> _Match:
    places = {name: place for place, name in enumerate(old) if name is not None}
    pairs = [(place, places[name]) for place, name in enumerate(new) if name in places]
    here, there = np.array(pairs, np.int64).reshape(-1, 2).T
    return here, there


def carry(new: NDArray, old: NDArray, *axes: _Match) -> None:
    """With a match for each of the first axes."""
    here, there = zip(*axes, strict=True)
    new[np.ix_(*here)] = old[np.ix_(*there)]


def carried_families(
    named: Sequence[int], old_named: Sequence[int], old: Sequence[int], same: _Match
) -> tuple:
    """The families by name, but for the channels that their behaviour had joined or parted."""
    family, joined = np.array(named), dict[int, int]()
    for c, earlier in zip(*same, strict=True):
        if old[earlier] != old_named[earlier]:
            family[c] = -1 if old[earlier] < 0 else joined.setdefault(old[earlier], len(family) + c)
    for number in joined.values():
        if (family == number).sum() == 1:
            family[family == number] = -1
    return tuple(family.tolist())


def carry_statistics(new: ChannelStatistics, old: ChannelStatistics, names: Names, old_names: Names) -> set:
    """Gives the names of the channels that can still be compared with something that they were before."""

    def pairs(table: NDArray[np.int64], names: Names) -> Names:
        return [(names[c], names[k]) if k >= 0 else None for c, row in enumerate(table.tolist()) for k in row]

    same = match(names, old_names)
    siblings, old_siblings = pairs(new.siblings, names), pairs(old.siblings, old_names)
    carry(new.values, old.values, same)
    carry(new.earlier.swapaxes(0, 1), old.earlier.swapaxes(0, 1), same)
    carry(new.pairs.reshape(-1), old.pairs.reshape(-1), kept := match(siblings, old_siblings))
    companions = match(pairs(new.companions, names), pairs(old.companions, old_names))
    carry(new.together.reshape(-1), old.together.reshape(-1), companions)
    has_sibling = set((kept[0] // max(new.siblings.shape[1], 1)).tolist())
    return {
        names[c] for c, k in zip(*same, strict=True) if c in has_sibling or not (old.siblings[k] >= 0).any()
    }


def carry_finder(new: SiblingFinder, old: SiblingFinder, names: Names, old_names: Names) -> None:
    same, new.hops = match([names[c] for c in new.columns], [old_names[c] for c in old.columns]), old.hops
    carry(new.origin, old.origin, same)
    carry(new.sums, old.sums, same)
    carry(new.products, old.products, same, same)


def carry_relations(new: Relations, old: Relations, names: Names, old_names: Names) -> None:
    """The samples that were waiting to be learned are dropped. A new quantity has to be learned at the pace
    of a flight's first minutes, or it would seem to depart from what little is known of it."""
    same, shared = match(names, old_names), set(names) & set(old_names)
    ours, theirs = _quantity_names(new, names, shared), _quantity_names(old, old_names, shared)
    carry(new.gaps, old.gaps, same)
    for m, own in enumerate(ours):
        found = [
            (n, quantities) for n, other in enumerate(theirs) if len((quantities := match(own, other))[0])
        ]
        for n, quantities in found:
            here, there = features = (_features(quantities[0]), _features(quantities[1]))
            carry(new.quantities[m], old.quantities[n], quantities)
            new.features[m, here], new.mean[m, here] = old.features[n, there], old.mean[n, there]
            new.covariance[m, here] = new.covariance[m, :, here] = 0  # so that it stays a covariance
            carry(new.covariance[m], old.covariance[n], features, features)
            stays = (new.slots["regression"][same[0]] == m) & (old.slots["regression"][same[1]] == n)
            carry(new.crossed, old.crossed, (same[0][stays], same[1][stays]), features)
    is_young = not new.fitted and not set(names) <= shared
    new.clock["seconds"] = min(float(old.clock["seconds"]), _YOUNG_S if is_young else np.inf)
    new.clock["learned"] = new.clock["queued"] = 0 if is_young else old.clock["learned"]
    new.clock["rows"] = 0  # the first row solves everything anew


def _features(quantities: NDArray[np.int64]) -> NDArray[np.int64]:
    return (BLOCK * quantities[:, None] + np.arange(BLOCK)).ravel()


def _quantity_names(relations: Relations, names: Names, shared: set) -> list[list[Hashable]]:
    """For each regression. A quantity is known by its `shared` channels, and whether it is a median."""
    members: dict[tuple[int, int], set] = {}
    for name, (m, q, is_median) in zip(names, relations.slots.tolist(), strict=True):
        if name in shared:
            members.setdefault((m, q), set()).add((name, is_median))
    regressions, most = relations.heads.shape
    return [[frozenset(members.get((m, q), ())) or None for q in range(most)] for m in range(regressions)]
