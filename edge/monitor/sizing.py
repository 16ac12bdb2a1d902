"""How large a sensor's fault is, from one window of its readings and of their expected values."""

import math
import statistics
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

_STRETCHES = 8  # of a window; the median of each is beyond the reach of noise and of pulses


class Measurement(NamedTuple):
    """A size, and the reading that goes with it."""

    size: float
    reading: float


def measure(
    fault: str, readings: NDArray, expected: NDArray, age: int | None, dt: float, pulse_rows: int = 3
) -> Measurement | None:
    """A pulse's height, a wave's amplitude, a drift's rate, and for the rest the reading's error.

    The fault is about `age` samples old. With None it is older than the window, and is taken at its worst.
    None where too few samples have an expected value.
    """
    known = np.isfinite(readings) & np.isfinite(expected)
    ago = np.arange(len(readings))[::-1][known]
    readings, errors = readings[known].astype(float), readings[known].astype(float) - expected[known]
    # A steep drift is dated early, so only its later half is sure to be drifting.
    during = ago < (math.inf if age is None else max(age // 2 if fault == "drift" else age, 4))
    if during.sum() < 3 or len(readings) < 7:
        return None
    if fault == "spike":
        around = sliding_window_view(np.pad(readings, pulse_rows, "reflect"), 2 * pulse_rows + 1)
        pulses = readings - np.median(around, axis=1)
        tallest = np.abs(pulses).argmax()
        return Measurement(float(pulses[tallest]), float(readings[tallest]))
    if fault in ("drift", "periodic"):
        times = -ago[during] * dt
        slope, level = statistics.linear_regression(times.tolist(), errors[during].tolist())
        if fault == "drift":
            return Measurement(slope, _median(readings[-3:]))
        amplitude = math.sqrt(2) * np.std(errors[during] - slope * times - level)
        return Measurement(float(amplitude), _median(readings[during]))
    if age is None:
        count = 1 if fault == "bias" else min(_STRETCHES, len(errors) // 5)
        stretches = zip(np.array_split(errors, count), np.array_split(readings, count), strict=True)
        error, read = max(((_median(off), read) for off, read in stretches), key=lambda pair: abs(pair[0]))
        return Measurement(error, _median(read))
    # What the error was just before a step is the prediction's own, and is taken off.
    before = errors[~during & (ago < 2 * age)] if fault == "bias" else errors[:0]
    latest = min(max(2, during.sum() // 3 if fault == "bias" else len(errors) // 30), during.sum())
    error = _median(errors[-latest:]) - (_median(before) if len(before) else 0)
    return Measurement(error, _median(readings[-latest:]))


def _median(values: NDArray) -> float:
    """NumPy's takes ten times as long on so few."""
    return statistics.median(values.tolist())
