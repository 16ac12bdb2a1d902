"""When a sensor may not be blamed: a dangerous failure of the machine would read the same."""

import numpy as np
from numpy.typing import NDArray

from .events import ABNORMAL
from .quantities import Quantity

# The way in which each quantity goes, by itself and with no other gauge to show it, when the engine fails.
_DANGER = {
    Quantity.OIL_PRESSURE: -1,
    Quantity.FUEL_PRESSURE: -1,
    Quantity.OIL_TEMPERATURE: 1,
    Quantity.HEAD_TEMPERATURE: 1,
}
_GAUGE_LAG_S = 2.0  # oil takes about this to lose its pressure, however suddenly the pump fails


def fairly_named(
    fault: str, quantity: Quantity, has_siblings: bool, readings: NDArray, expected: NDArray, dt: float
) -> str:
    """`fault`, or `abnormal`. The arrays are the channel's last window."""
    known = np.isfinite(readings)
    if fault not in ("bias", "drift", "short", "stuck") or known.sum() < 2:
        return fault
    if quantity == Quantity.UNKNOWN or (quantity == Quantity.HEAD_TEMPERATURE and has_siblings):
        return ABNORMAL if fault == "drift" and not has_siblings else fault
    readings, errors = readings[known].astype(float), np.nan_to_num(readings[known] - expected[known])
    error = np.median(errors[-8:]) or readings[-1] - readings[0]
    if np.sign(error) != _DANGER.get(quantity, 0):
        return fault
    if quantity != Quantity.OIL_PRESSURE:
        return ABNORMAL if fault == "drift" else fault
    if fault == "stuck":
        return ABNORMAL if readings[-1] < 0.5 * np.nanmedian(expected[-8:]) else fault
    fall = readings.max() - readings[-1]
    at_once = dt < _GAUGE_LAG_S and -np.diff(readings).min() > 0.8 * min(fall, -error) > 0
    return fault if fault == "short" and (at_once or readings[-1] < 0.1 * error) else ABNORMAL
