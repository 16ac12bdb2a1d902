"""Eight small Kalman filters side by side, one in each lane of a vector."""

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import part
from ...kernels.simd import DOUBLES, load, store
from ...kernels.structs import Doubles2, Doubles3, Struct

_TERMS = 4


class Filters(Struct):
    """Each tracks measured = h · θ + noise, where θ ← keep θ + a draw that holds its variance at 1.

    The filter is the last axis of every array.
    """

    keep: Doubles2
    mean: Doubles2
    covariance: Doubles3
    given: Doubles2  # for the next step: the measurement, its noise, and then h
    spread: Doubles2  # covariance · h

    def __init__(self, keep: NDArray[np.float64]) -> None:
        """`keep` is filters × terms, and so are the views `means` and `covariances`."""
        self.keep, self.given = np.ascontiguousarray(keep.T), np.zeros((2 + _TERMS, DOUBLES))
        self.mean, self.spread = np.zeros((2, _TERMS, DOUBLES))
        self.covariance = np.zeros((_TERMS, _TERMS, DOUBLES))
        self.means, self.covariances = self.mean.T, self.covariance.transpose(2, 0, 1)


@part
def restart(filters: Filters) -> None:
    for k in range(DOUBLES):
        for i in range(_TERMS):
            filters.mean[i, k] = 0
            for j in range(_TERMS):
                filters.covariance[i, j, k] = i == j


@part
def update(filters: Filters, observations: tuple[tuple[float, ...], ...]) -> None:
    keep, mean, covariance = filters.keep, filters.mean, filters.covariance
    given, spread = filters.given, filters.spread
    for k in range(DOUBLES):
        for i in range(2 + _TERMS):
            given[i, k] = observations[k][i]
    variance = load(given, DOUBLES) * load(given, DOUBLES)
    predicted = nothing = 0.0 * load(keep, 0)
    for i in range(_TERMS):
        kept, h, total = load(keep, i * DOUBLES), load(given, (2 + i) * DOUBLES), nothing
        store(mean, i * DOUBLES, load(mean, i * DOUBLES) * kept)
        for j in range(_TERMS):
            at = (i * _TERMS + j) * DOUBLES
            entry = load(covariance, at) * (kept * load(keep, j * DOUBLES))
            entry = entry + (1.0 - kept * kept) if i == j else entry
            store(covariance, at, entry)
            total = total + entry * load(given, (2 + j) * DOUBLES)
        store(spread, i * DOUBLES, total)
        variance, predicted = variance + total * h, predicted + load(mean, i * DOUBLES) * h
    surprise = (load(given, 0) - predicted) / variance
    for i in range(_TERMS):
        store(mean, i * DOUBLES, load(mean, i * DOUBLES) + load(spread, i * DOUBLES) * surprise)
        for j in range(i + 1):
            at = (i * _TERMS + j) * DOUBLES
            entry = load(covariance, at) - load(spread, i * DOUBLES) * load(spread, j * DOUBLES) / variance
            store(covariance, at, entry)
            store(covariance, (j * _TERMS + i) * DOUBLES, entry)
