"""What a quantity would have read on each flight, had they all been flown at the same conditions.

This is matching with a regression adjustment. Only the points that are near the conditions count, and a line
corrects for the rest of the difference. Its slopes are learned within flights (a fixed-effects regression),
so a change from one flight to the next cannot be explained away. No one line would serve all conditions: a
head is hottest near peak mixture, and cooler on both sides of it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .followed import Condition
from .sibling_offsets import median_of_present

_LEAST_POINTS = 3
_MOST_REGIMES = 3  # such as lean cruise, rich cruise and circuits
_CANDIDATES = 100  # points that are tried as the middle of a regime
_RIDGE = 0.02  # of a condition's tolerance: one that varies less than this within flights gets little slope


@dataclass(frozen=True)
class Levelled:
    """For each flight its value `at` the conditions, or NaN, and the correction that is in that value."""

    values: NDArray[np.float64]
    corrections: NDArray[np.float64]
    at: tuple[tuple[Condition, float], ...] = ()


def levelled(
    readings: NDArray[np.float64], conditions: Mapping[Condition, NDArray[np.float64]]
) -> Iterator[Levelled]:
    """At the conditions that the most flights share, and then at those that most of the rest share.

    Each array is flights × points. A condition that half of the flights lack, or have at zero, is left out.
    """
    left = np.isfinite(readings).sum(axis=1) > 0
    told = [each for each, own in conditions.items() if 2 * np.nan_to_num(own).any(axis=1).sum() > left.sum()]
    x = np.reshape([conditions[each] for each in told], (len(told), *readings.shape))
    known = np.isfinite(readings) & np.isfinite(x).all(axis=0)
    for _ in range(_MOST_REGIMES):
        alike = _regime(told, x, known, left)
        if (alike.any(axis=1) & left).sum() < 2:
            return
        left &= ~alike.any(axis=1)
        yield _adjusted(told, np.where(alike, x, np.nan), np.where(alike, readings, np.nan))


def _regime(
    told: list[Condition], x: NDArray[np.float64], known: NDArray[np.bool_], left: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """The points that are like that one which has its like in the most of the flights that are `left`."""

    def like(middle: NDArray[np.float64]) -> NDArray[np.bool_]:
        near = known.copy()
        for condition, own, value in zip(told, x, middle, strict=True):
            if condition.within:
                near &= np.abs(own - value) <= condition.within * abs(value)
        return near & (near.sum(axis=1, keepdims=True) >= _LEAST_POINTS)

    points = x[:, known & left[:, None]].T
    tried = points[:: len(points) // _CANDIDATES + 1] if told else points[:1]
    regimes = map(like, tried)
    return max(regimes, key=lambda own: (own[left].any(axis=1).sum(), own[left].sum()), default=known & False)


def _adjusted(told: list[Condition], x: NDArray[np.float64], y: NDArray[np.float64]) -> Levelled:
    middles = [float(np.nanmedian(_of_each_flight(own))) for own in x]
    spans = [(each.within or 0) * abs(middle) or 1.0 for each, middle in zip(told, middles, strict=True)]
    offsets = ((x.T - middles) / spans).T
    slopes = np.array([condition.slope or 0.0 for condition in told])
    free = np.array([condition.slope is None for condition in told], bool)
    if free.any():
        slopes[free] = _slopes_within_flights(offsets[free], y - np.tensordot(slopes, offsets, 1))
    corrections = np.tensordot(slopes, offsets, 1)
    at = tuple(zip(told, middles, strict=True))
    return Levelled(_of_each_flight(y - corrections), _of_each_flight(corrections), at)


def _of_each_flight(points: NDArray[np.float64]) -> NDArray[np.float64]:
    return median_of_present(points.T)


def _slopes_within_flights(x: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.float64]:
    """Ridge regression, reweighted so that a failing sensor does not set the slopes."""
    known = np.abs(y) <= 100 * np.nanmedian(np.abs(y))  # no weight would be small enough for nonsense
    across = np.column_stack([(own - _of_each_flight(own)[:, None])[known] for own in x])
    up = (y - _of_each_flight(y)[:, None])[known]
    weights = np.ones(len(up))
    for _ in range(4):
        weighted = across.T * weights / weights.sum()
        slopes = np.linalg.solve(weighted @ across + _RIDGE**2 * np.eye(len(x)), weighted @ up)
        errors = np.abs(up - across @ slopes)
        usual_error = 2 * np.median(errors) or 1.0
        weights = (usual_error / np.maximum(errors, usual_error)) ** 2
    return slopes
