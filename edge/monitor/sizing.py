"""How large a fault is, from the window in which its alarm is raised."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..events import Size


def sensor_fault_size(
    fault: str, readings: NDArray, expected: NDArray, age: int, dt: float, unit: str, pulse_rows: int = 3
) -> Size | None:
    """A pulse's height, a wave's amplitude, a drift's rate, and for the rest the reading's error.

    The fault is about `age` samples old. None where too few samples have an expected value.
    """
    known = np.isfinite(readings) & np.isfinite(expected)
    ago = np.arange(len(readings))[::-1][known]
    readings, errors = readings[known].astype(float), readings[known].astype(float) - expected[known]
    # A steep drift is dated early, so only its later half is sure to be drifting.
    during = ago < max(age // 2 if fault == "drift" else age, 4)
    if during.sum() < 3 or len(readings) < 7:
        return None
    if fault == "spike":
        around = sliding_window_view(np.pad(readings, pulse_rows, "reflect"), 2 * pulse_rows + 1)
        pulses = readings - np.median(around, axis=1)
        return Size(float(pulses[np.abs(pulses).argmax()]), unit)
    if fault in ("drift", "periodic"):
        line = np.polynomial.Polynomial.fit(-ago[during] * dt, errors[during], 1)
        if fault == "drift":
            return Size(float(line.deriv()(0)), f"{unit}/s")
        return Size(math.sqrt(2) * float(np.std(errors[during] - line(-ago[during] * dt))), unit)
    # What the error was just before a step is the prediction's own, and is taken off.
    before = errors[~during & (ago < 2 * age)] if fault == "bias" else errors[:0]
    latest = errors[during][-max(2, during.sum() // 3 if fault == "bias" else len(errors) // 30) :]
    return Size(float(np.median(latest) - (np.median(before) if len(before) else 0)), unit)
