"""What the `learned` conditioner takes from the training runs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...edge.bundle.manifest import Manifest
from ...edge.conditioners import learned
from .run import Run

_RIDGE = 0.01
_ROWS = 200_000  # at most, for the scales and the regression
_FACTOR = 2.0  # by which a spread or a roughness may pass any in training; pounds are 2.2 to the kilogram
_AGREEMENT = 0.4


def fit_constants(manifest: Manifest, runs: Sequence[Run]) -> dict[str, NDArray[np.float64]]:
    constants = _scales(
        [run.healthy for run in runs if len(run.healthy) > 1], [run.block.data for run in runs]
    )
    open_bounds = np.full((len(manifest.channels), len(learned.Statistics.FIELDS)), np.inf)
    constants |= {"low": -open_bounds, "high": open_bounds}
    seen = []
    for run in runs:
        conditioner = learned.LearnedConditioner(manifest, constants, manifest.channels)
        conditioner.keep_statistics(run.block.rows // manifest.hop)
        judged = np.flatnonzero(~conditioner.process(run.block.data).doubts.any(axis=1))
        statistics = conditioner.statistic_values[judged]
        seen.append(statistics[~np.isnan(statistics).any(axis=(1, 2))])
    return constants | _bounds(
        np.concatenate(seen), by_channel=None not in manifest.subjects(manifest.channels)
    )


def _scales(healthy: list[NDArray], every: list[NDArray]) -> dict[str, NDArray[np.float64]]:
    """Those of healthy running; but of all running for a channel that moves only in a fault."""
    rows, steps = _rows_and_steps(healthy)
    all_rows, all_steps = _rows_and_steps(every)
    centre, count = rows.mean(axis=0), rows.shape[1]
    spread = _first_positive(rows.std(axis=0), all_rows.std(axis=0))
    step = _first_positive(np.abs(steps).mean(axis=0), np.abs(all_steps).mean(axis=0)) / spread
    levels = (rows - centre) / spread
    correlation = levels.T @ levels / len(levels)
    regression = np.zeros((count, count))
    for c in range(count):
        others = np.flatnonzero(np.arange(count) != c)
        gram = correlation[np.ix_(others, others)] + _RIDGE * np.eye(count - 1)
        regression[c, others] = np.linalg.solve(gram, correlation[others, c])
    residual_step = np.abs(steps / spread @ (np.eye(count) - regression).T).mean(axis=0)
    alike = np.argsort(2 * np.eye(count) - np.abs(correlation), axis=1)
    return {
        "scales": np.stack((centre, spread, step, _first_positive(residual_step, step)), axis=1),
        "regression": regression,
        "partners": alike[:, np.arange(learned.PARTNERS) % count].astype(float, order="C"),
    }


def _rows_and_steps(runs: list[NDArray]) -> tuple[NDArray, NDArray]:
    every = sum(map(len, runs)) // _ROWS + 1
    rows = np.concatenate([run[1::every] for run in runs]).astype(float)
    steps = np.concatenate([np.diff(run, axis=0)[::every] for run in runs]).astype(float)
    whole = np.isfinite(steps).all(axis=1)
    if not whole.any():  # the channels take turns to be missing
        return np.where(np.isnan(rows), np.nanmean(rows, axis=0), rows), np.nan_to_num(steps)
    return rows[whole], steps[whole]


def _first_positive(best: NDArray, next_best: NDArray) -> NDArray:
    return np.where(best > 0, best, np.where(next_best > 0, next_best, 1.0))


def _bounds(statistics: NDArray, by_channel: bool) -> dict[str, NDArray[np.float64]]:
    """What training showed, with room for another day and a worse fault, but not for other units."""
    low, high = statistics.min(axis=0), statistics.max(axis=0)
    if by_channel:  # a fault seen on one sensor may come on any
        low[:], high[:] = low.min(axis=0), high.max(axis=0)
    margin = np.full(low.shape, np.log(_FACTOR))
    named = learned.Statistics.over
    spread = np.exp(np.median(named(statistics)["spread"], axis=0))
    named(margin)["mean"] = named(high - low)["mean"] + 0.2 * spread + learned.LEAST
    named(margin)["agreement"] = 2 if by_channel else _AGREEMENT
    return {"low": low - margin, "high": high + margin}
