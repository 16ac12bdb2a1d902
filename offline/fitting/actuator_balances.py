"""An electro-hydrostatic actuator's constants, by least squares on its physical balances.

Each standard error is a jackknife's over stretches of the runs, so it allows for gusts and unlike runs.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter1d, uniform_filter1d

_STRETCHES = 10
_SMOOTHED_S = 0.1  # twice over; a balance is linear, so it holds between smoothed signals too
_SLOWEST_STROKES = 0.1  # of the usual speed; below it the way of friction is not known
_LOAD_MEMORY_S = 0.05  # in which gusts change the load by as much as the noise in a reading of it
_ROWS_PER_READING = 3  # smoothed signals have no more to tell


class Estimate(NamedTuple):
    value: float
    error: float


class Balance(NamedTuple):
    """`explained` is the share of the variance of what was predicted."""

    terms: tuple[Estimate, ...]
    explained: float


class _Rows(NamedTuple):
    """Smoothed signals and their rates, as signals × rows. `run` numbers the unbroken stretches."""

    signals: NDArray[np.float64]
    rates: NDArray[np.float64]
    times: NDArray[np.float64]
    run: NDArray[np.int64]
    is_steady: NDArray[np.bool_]  # the rod moved one way throughout


def _jackknife(left_out: NDArray[np.float64]) -> NDArray[np.float64]:
    """The standard error, from the estimates that each leave out one stretch."""
    return np.sqrt((len(left_out) - 1) * np.var(left_out, axis=0))


def solve(run: NDArray[np.int64], measured: NDArray, *regressors: NDArray) -> Balance:
    """`run` numbers the run of each row. Each has its own constant term, for its sensors' offsets."""
    rows = np.maximum(np.bincount(run), 1)
    table = np.stack([c - (np.bincount(run, c) / rows)[run] for c in (*regressors, measured)], axis=1)
    products = np.array([part.T @ part for part in np.array_split(table, _STRETCHES)])
    whole = products.sum(axis=0)
    sums = np.concatenate(([whole], whole - products))
    found = (np.linalg.pinv(sums[:, :-1, :-1], hermitian=True) @ sums[:, :-1, -1:])[..., 0]
    explained = found[0] @ whole[:-1, -1] / whole[-1, -1] if whole[-1, -1] else 0.0
    return Balance(tuple(map(Estimate, found[0].tolist(), _jackknife(found[1:]).tolist())), float(explained))


def _smoothed(runs: Sequence[NDArray], dt: float) -> _Rows:
    width = round(_SMOOTHED_S / dt) | 1
    slowest = _SLOWEST_STROKES * np.nanstd(np.concatenate([run[:, 1] for run in runs]))
    parts = []
    for number, run in enumerate(runs):
        signals = np.nan_to_num(run.T.astype(float), nan=0, posinf=0, neginf=0)
        speed = uniform_filter1d(signals[1], 3)
        is_steady = (minimum_filter1d(speed, 2 * width) > slowest) | (
            minimum_filter1d(-speed, 2 * width) > slowest
        )
        signals = uniform_filter1d(uniform_filter1d(signals, width), width)
        is_whole = minimum_filter1d(np.isfinite(run).all(axis=1), 2 * width + 1, mode="constant")
        rows = np.flatnonzero(is_whole)[::_ROWS_PER_READING]
        rates = (signals[:, rows + 1] - signals[:, rows - 1]) / (2 * dt)
        parts.append((signals[:, rows], rates, rows * dt, np.full(len(rows), number), is_steady[rows]))
    return _Rows(*(np.concatenate(column, axis=-1) for column in zip(*parts, strict=True)))


class Balances:
    """Of runs whose columns are the six or eight signals in `eha`'s order and units, `dt` apart."""

    def __init__(self, runs: Sequence[NDArray], dt: float) -> None:
        self._rows = rows = _smoothed(runs, dt)
        _, v, p, _, flow, rpm, *motor = rows.signals
        self.travel = solve(rows.run, rows.rates[0], v)  # m/s for each m/s
        self.piston = solve(rows.run, flow, 60_000 * v, p, rows.rates[2])  # area in m², leak and give
        self.pump = solve(rows.run, flow, rpm / 1000, -p)  # mL a turn, and leak
        self.winding = self.torque = None
        if motor:
            speed, speeding = rpm * math.pi / 30, rows.rates[5] * math.pi / 30
            self.winding = solve(rows.run, motor[1], motor[0], speed)  # resistance and motor constant
            self.torque = solve(
                rows.run, motor[0], speeding, speed, p
            )  # inertia and drag, over that constant

    def force(self, area: float) -> Balance:
        """Friction, drag, mass and stiffness, in SI units.

        The load is unknown and wanders, so the balance is taken between each steady reading and the next,
        and weighs less the further they are apart. Each run may work against another spring.
        """
        rows = self._rows
        kept = np.flatnonzero(rows.is_steady)[::_ROWS_PER_READING]
        x, v, p = rows.signals[:3, kept]
        steps = np.diff((1e6 * area * p, np.sign(v), v, rows.rates[1, kept], x))
        steps /= np.sqrt(abs(np.diff(rows.times[kept])) + _LOAD_MEMORY_S)
        same_run = np.diff(rows.run[kept]) == 0
        steps, run = steps[:, same_run], rows.run[kept][1:][same_run]
        sums = [np.bincount(run, column * steps[-1]) for column in steps]
        own = [
            column - (s / (sums[-1] + 1e-30))[run] * steps[-1] for column, s in zip(steps, sums, strict=True)
        ]
        found, spring = solve(run, *own[:-1]), solve(run, *steps).terms[-1]
        return Balance((*found.terms, spring), found.explained)
