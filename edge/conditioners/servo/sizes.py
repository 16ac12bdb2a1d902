"""How large a servo's trouble is, from its readings and their expected values since the trouble began."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ....stream.simulators.signals import with_play

_LATEST = 128  # rows, for what needs no long run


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
    if np.std(expected) < np.std(errors) / 2 or not np.ptp(expected):
        return math.nan
    if cause == "gain":
        moved = expected - expected.mean()
        return 100 * float(moved @ errors / (moved @ moved))
    if cause == "lag":
        rows = np.arange(len(expected))
        return dt * _best(lambda lag: readings - np.interp(rows - lag, rows, expected), len(rows) / 4)
    return _best(lambda play: readings - with_play(expected, play), 4 * float(np.abs(errors).max()))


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
