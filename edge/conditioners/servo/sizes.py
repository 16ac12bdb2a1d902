"""How large a servo's trouble is, from its readings and their expected values since the trouble began."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ....stream.simulators.signals import with_play

_LATEST = 128  # rows, for what needs no long run
_ONSET = 4  # rows, which may be from before it
_BUMP = 8.0  # times the median size; noise reaches about 5
_PROOF = 400.0  # errors come in spells of some tens of rows, and a size should stand four deviations clear


def size_of(cause: str, readings: NDArray, expected: NDArray, dt: float) -> float:
    """In seconds for `lag`, in per cent for `gain`, and otherwise in the readings' unit; NaN if unknown."""
    errors = readings - expected
    if cause in ("jam", "runaway") or len(errors) < 8:
        return math.nan if cause in ("lag", "gain") else float(errors[-1])
    if cause == "oscillation":
        return math.sqrt(2) * float(np.std(errors[-_LATEST:]))
    if cause == "friction":
        return _friction(readings, expected)
    if cause not in ("lag", "gain", "backlash"):
        return math.copysign(math.sqrt(np.mean(errors[-_LATEST:] ** 2)), errors[-_LATEST:].mean())
    readings, expected = readings[_ONSET:], expected[_ONSET:]
    if len(readings) < _LATEST / 2 or not np.ptp(expected):
        return math.nan
    rows, moved = np.arange(len(expected)), expected - expected.mean()
    if cause == "gain":
        size = float(moved @ (readings - expected) / (moved @ moved))
        left = readings - expected - size * moved
    else:

        def spoiled(amount: float) -> NDArray:
            return np.interp(rows - amount, rows, expected) if cause == "lag" else with_play(expected, amount)

        most = len(rows) / 4 if cause == "lag" else 4 * float(np.abs(errors).max())
        size = _best(lambda amount: readings - spoiled(amount), most)
        left = readings - spoiled(size)
    # An alarm keeps its worst size, so none is given until it accounts for the errors well enough.
    noise, whole = np.var(left), np.var(readings - expected)
    if (whole - noise) * len(rows) < _PROOF * noise or not _has_turned(expected, readings - expected):
        return math.nan
    return size * {"gain": 100, "lag": dt, "backlash": 1}[cause]


def bump_in(errors: NDArray) -> int | None:
    """The row of the largest error, if a few rows there stand far above the rest."""
    sizes = np.abs(np.convolve(errors - np.median(errors), (0.25, 0.5, 0.25), "same"))
    return int(sizes.argmax()) if sizes.max() > _BUMP * np.median(sizes) else None


def _has_turned(expected: NDArray, errors: NDArray) -> bool:
    """Whether it has moved both ways, by more than the errors."""
    rise = np.max(expected - np.minimum.accumulate(expected))
    fall = np.max(np.maximum.accumulate(expected) - expected)
    return bool(min(rise, fall) > np.std(errors))


def _friction(readings: NDArray, expected: NDArray) -> float:
    """What it adds to the effort or takes from the position, while it acts."""
    errors = np.abs(np.convolve(readings - expected, np.ones(8) / 8, "valid"))
    return float(np.quantile(errors, 0.75))


def _best(misfit: Callable[[float], NDArray], most: float) -> float:
    """The amount, up to `most`, that leaves the least misfit: to within a few per cent."""
    amounts = most * 0.5 ** np.arange(10)
    for step in (1.4, 1.18, 1.08, 1.04, 1.0):
        best = amounts[np.argmin([np.sum(misfit(amount) ** 2) for amount in amounts])]
        amounts = best * np.array((1 / step, 1, step))
    return float(best)
