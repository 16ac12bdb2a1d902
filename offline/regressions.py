"""Fits the regressions by which the engine conditioner predicts each sensor from the others."""

from collections.abc import Iterable, Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ..edge.conditioners.engine import (
    CHANGE,
    LEVEL,
    RATES,
    advance_features,
    exclusions,
    feature_count,
    unrest,
)
from ..stream.simulators.signals import Sensor

_RIDGE = 1e-7
_REWEIGHTINGS = 3


def fit_regressions(
    channels: Sequence[Sensor], origins: NDArray, runs: Iterable[NDArray], hop: int
) -> dict[str, NDArray[np.float64]]:
    """The conditioner's constants, from healthy runs. Each origin lies below its channel's range."""
    count = len(channels)
    low, high, noise = np.array([(c.low, c.high, c.noise) for c in channels]).T
    logs = [np.log(np.clip(run[: len(run) // hop * hop], low, high) - origins) for run in runs]
    centre = np.mean([run.mean(axis=0) for run in logs], axis=0)
    least = np.exp(np.min([run.min(axis=0) for run in logs], axis=0)) + origins
    most = np.exp(np.max([run.max(axis=0) for run in logs], axis=0)) + origins
    summaries = [_summarise(run - centre, hop) for run in logs]
    lasts, means = (np.concatenate([summary[k] for summary in summaries]) for k in range(2))
    size = feature_count(count)
    # Which sensors each feature is made from, in the order of `advance_features`.
    one = np.eye(count, dtype=bool)
    products = [one[c] | one[other] for c in range(count) for other in range(c + 1)]
    uses = np.array([np.zeros(count, bool), *np.tile(one, (len(RATES), 1)), *products])
    sets = exclusions(count)
    weights, spreads = np.zeros((len(sets), 2, count, size)), np.ones((len(sets), 2, count, 2))
    for c in range(count):
        # An error in the logarithm counts as the number of noises that it comes to.
        noises_per_log = np.exp(means[:, size + c] + centre[c]) / noise[c]
        # The lever outruns the engine in a slam, by far more than any fault. Such hops are discounted.
        weighted = lasts * (noises_per_log / noises_per_log.mean())[:, None]
        kept = np.flatnonzero(~uses[:, c])
        for _ in range(_REWEIGHTINGS):
            errors = (
                means[:, size + c] - means[:, kept] @ _solve(weighted.T @ weighted, kept, size + c)
            ) * noises_per_log
            ordinary = 1 / np.sqrt(1 + (errors / (3 * np.median(np.abs(errors)))) ** 2)
            weighted = lasts * (ordinary * noises_per_log / noises_per_log.mean())[:, None]
        gram = weighted.T @ weighted
        for s, left_out in enumerate(sets):
            moving = _unrest_of_each(lasts, left_out, c)
            for kind in (LEVEL, CHANGE):
                allowed = uses[:, left_out | one[c]].sum(axis=1) == 0
                allowed[1 + (len(RATES) - 1) * count + c] = kind == CHANGE
                kept = np.flatnonzero(allowed)
                weights[s, kind, c, kept] = _solve(gram, kept, size + c).astype(np.float32)
                errors = (means[:, size + c] - means[:, :size] @ weights[s, kind, c]) * noises_per_log
                # A Gaussian's deviation is 1.25 times its mean size.
                slope, floor = np.polyfit(moving, 1.25 * np.abs(errors), 1)
                spreads[s, kind, c] = max(floor, 0.3), max(slope, 0)
    return {
        "sensors": np.array([low, high, noise, origins, centre, least, most]),
        "weights": weights,
        "spreads": spreads,
    }


def _solve(gram: NDArray, kept: NDArray, target: int) -> NDArray:
    """Ridge regression. Column 0 is the constant, so gram[0, 0] is the samples' total weight."""
    return np.linalg.solve(
        gram[np.ix_(kept, kept)] + _RIDGE * gram[0, 0] * np.eye(len(kept)), gram[kept, target]
    )


def _summarise(logs: NDArray, hop: int) -> tuple[NDArray, NDArray]:
    """The features and then the targets, at each hop's last sample and as each hop's mean."""
    rows = np.empty((len(logs), feature_count(logs.shape[1])))
    _fill_features(logs, rows)
    hops = np.hstack((rows, logs)).reshape(len(logs) // hop, hop, -1)
    return hops[:, -1].copy(), hops.mean(axis=1)


@njit
def _fill_features(logs: NDArray, rows: NDArray) -> None:
    averages = np.outer(np.ones(len(RATES)), logs[0])
    for t in range(len(logs)):
        advance_features(logs[t], averages, rows[t])


@njit
def _unrest_of_each(rows: NDArray, left_out: NDArray[np.bool_], but: int) -> NDArray:
    out = np.empty(len(rows))
    for t in range(len(rows)):
        out[t] = unrest(rows[t, 1 : 1 + len(RATES) * len(left_out)].reshape(len(RATES), -1), left_out, but)
    return out
