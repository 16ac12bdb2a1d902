"""When a sensor may not be blamed: a dangerous failure of the machine would read the same."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...stream.channels.quantities import Quantity
from ..events import ABNORMAL

# The way in which each quantity goes, by itself and with no other gauge to show it, when the engine fails.
_DANGER = {
    Quantity.OIL_PRESSURE: -1,
    Quantity.FUEL_PRESSURE: -1,
    Quantity.OIL_TEMPERATURE: 1,
    Quantity.HEAD_TEMPERATURE: 1,
}
_GAUGE_LAG_S = 2.0  # oil takes about this to lose its pressure, however suddenly the pump fails
_OF_A_FLAME = (Quantity.GAS_TEMPERATURE, Quantity.HEAD_TEMPERATURE)
_DYING = 0.13  # of the expected reading in a minute; the steepest drift that is trained on is 0.1
_HEATING = 0.02  # of the reading in a minute, by all the cylinders
_FOLLOWING = 0.05  # of its expected reading, by which a cylinder's other probe has gone the same way

Traces = tuple[NDArray, NDArray]  # a channel's last window, as read and as expected


def fairly_named(
    fault: str,
    quantity: Quantity,
    siblings: Sequence[NDArray],
    own: Traces,
    dt: float,
    partner: Traces | None = None,
) -> str:
    """`fault`, `abnormal`, or `bias` for `open`. `siblings` are their readings in the same window, and
    `partner` is the other probe of the same cylinder."""
    known = np.isfinite(own[0])
    if fault not in ("open", "bias", "drift", "short", "stuck") or known.sum() < 2:
        return fault
    readings, expected = (trace[known].astype(float) for trace in own)
    errors = np.nan_to_num(readings - expected)
    error = np.median(errors[-8:]) or readings[-1] - readings[0]
    usual = np.median(readings[-8:] - errors[-8:])
    if fault == "open":
        return _unless_on_scale(readings, error, usual)
    at_once = -np.diff(readings).min() > 0.8 * min(readings.max() - readings[-1], -error) > 0
    if quantity in _OF_A_FLAME and error < 0 and not at_once and fault != "stuck":
        fall = errors[-1 - max(round(60 / dt), 1) :].max() - errors[-1]
        if fall > _DYING * usual or (partner and _shortfall(partner) > _FOLLOWING):
            return ABNORMAL
    if quantity == Quantity.HEAD_TEMPERATURE and siblings:
        theirs = np.median([_last_rise(trace, dt) for trace in siblings])
        all_heating = error > 0 and theirs > max(_HEATING * usual, 0.5 * _last_rise(readings, dt))
        return ABNORMAL if all_heating else fault
    if quantity == Quantity.UNKNOWN:
        return ABNORMAL if fault == "drift" and not siblings else fault
    if np.sign(error) != _DANGER.get(quantity, 0):
        return fault
    if quantity != Quantity.OIL_PRESSURE:
        return ABNORMAL if fault == "drift" else fault
    if fault == "stuck":
        return ABNORMAL if readings[-1] < 0.5 * usual else fault
    wire = (at_once and dt < _GAUGE_LAG_S) or readings[-1] < 0.1 * error
    return fault if fault == "short" and wire else ABNORMAL


def _unless_on_scale(readings: NDArray, error: float, usual: float) -> str:
    """A broken wire takes the reading up at once, and leaves it far off or dead still."""
    if not 0 < error < usual:
        return "open"
    moves = np.ptp(readings[-8:]) > 0
    if np.diff(readings).max() > 0.4 * error:
        return "bias" if moves and error < 0.5 * usual else "open"
    return ABNORMAL if moves or np.ptp(readings) > 0.5 * error else "open"


def _last_rise(readings: NDArray, dt: float) -> float:
    """In a minute; 0 if it is not known."""
    minute = readings[-1 - max(round(60 / dt), 1) :]
    return float(np.nan_to_num(minute[-1] - minute[0]))


def _shortfall(traces: Traces) -> float:
    reading, expected = (float(trace[-1]) for trace in traces)
    return 1 - reading / expected if expected > 0 else 0.0
