"""Which windows of a spoiled channel show its fault. The rest are not learned from.

A share of scale is where a fault stands clear of what healthy channels do. A share of the reading is where
it matters: a log that begins with a warm engine has a small range, and its cylinders differ by much of that.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...edge.events import NORMAL
from ...edge.faults import ABNORMAL
from ...stream.channels.quantities import Quantity
from ...stream.injection import FAULTS, flight_range
from ..design import IGNORED

CLASSES = (NORMAL, *FAULTS, ABNORMAL)
SLOW = (Quantity.HEAD_TEMPERATURE, Quantity.OIL_TEMPERATURE)
HARMLESS = 0.02  # of the reading: by this much a healthy gauge may differ from one flight to the next
_LEAST_OFFSET = 0.03  # of the reading, after a fit
# Of the reading: how far a healthy gauge of an engine may wander from its siblings within minutes, how far
# it may come to stand from them, and how far it may stand all along.
_WANDER = {
    Quantity.GAS_TEMPERATURE: 0.075, Quantity.HEAD_TEMPERATURE: 0.065, Quantity.OIL_PRESSURE: 0.12,
    Quantity.OIL_TEMPERATURE: 0.08, Quantity.UNKNOWN: 0,
}  # fmt: skip
_DRAUGHT = 0.18  # how far a head may wander on the ground
_LIVELY = 20  # changes, before which nothing shows that a lone gauge is not simply a held one
_OTHERS_WANDER, _PARTED, _STANDING = 0.04, 0.14, 0.3
_RIPPLING = (
    Quantity.POWER,
    Quantity.SPEED,
    Quantity.FUEL_PRESSURE,
    Quantity.OIL_PRESSURE,
    Quantity.FUEL_FLOW,
)
_REMEMBERED_S = 900.0  # for which the lanes show that a gap opened by itself


@dataclass(frozen=True)
class Setting:
    """What a faulty channel has to be judged by: its siblings, and the other quantities of its engine."""

    quantity: Quantity
    siblings: int
    others: int
    fitted: bool
    dt: float
    window: int
    grounded: NDArray[np.bool_] | bool = False  # by row


def trouble_labels(values: NDArray, troubled: NDArray, onset: int, setting: Setting) -> NDArray:
    """An engine's trouble is never a sensor's fault. It is `abnormal` once it is large, and until then it is
    left to the models of the engine's parts."""
    share = np.nan_to_num(np.abs(troubled - values)) / np.nanmax(np.abs(values))
    is_recent = (np.arange(len(values)) - onset) * setting.dt < _REMEMBERED_S
    is_compared = setting.siblings > 1 and setting.quantity != Quantity.OIL_PRESSURE
    large = share > (0.22 if not is_compared else 0.05 if setting.fitted else _PARTED)
    shown = is_recent | setting.fitted | (share > _STANDING) & (setting.siblings > 1)
    return np.select((large & shown, large), (CLASSES.index(ABNORMAL), IGNORED), 0)


def fault_labels(values: NDArray, spoiled: NDArray, fault: str, onset: int, setting: Setting) -> NDArray:
    rows, window, fitted, siblings = np.arange(len(values)), setting.window, setting.fitted, setting.siblings
    age, steps, peak = rows - onset, np.abs(np.diff(values)), np.nanmax(np.abs(values))
    noise = np.nanmedian(steps)
    scale = max(flight_range(values), 0.3 * peak, 15 * noise)
    error = np.nan_to_num(np.abs(spoiled - values)) / scale
    share, is_known = error * scale / peak, setting.quantity != Quantity.UNKNOWN
    wander = _WANDER.get(setting.quantity, _OTHERS_WANDER) * (0.6 if fitted else 1)
    sharp, recent = error > max(6 * noise / scale, 0.01), (age < window - 16) & (onset > 0)
    related = setting.others > 1 or (setting.others == 1 and is_known)
    remembered = (age * setting.dt < _REMEMBERED_S) & (onset > 0)
    # Without siblings, what is not alarmed within the delay of the regressions is soon learned.
    unlearned = related & ((age * setting.dt < 600) & (onset > 0) | fitted)
    if fault == "spike":
        since = rows - np.maximum.accumulate(np.where(sharp & (error > 0.04), rows, -len(rows)))
        return np.select((since < window - 32, since > window + 32), (CLASSES.index(fault), 0), IGNORED)
    if fault == "bias":
        if fitted:
            wide = (error > (0.07 if siblings else 0.25)) & (
                share > _LEAST_OFFSET * (1 if siblings > 1 else 2)
            )
        else:
            wide = (
                (siblings > 1)
                & (error > 0.12)
                & (share > is_known * np.where(remembered, _PARTED, _STANDING))
            )
        standing = wide & ((age > window + 32) | (onset == 0))
        return np.select((recent & sharp, standing), (CLASSES.index(fault), CLASSES.index(ABNORMAL)), IGNORED)
    railed = (error > 0.12) & ((siblings > 0) | (age < 600) | fitted)
    missed = np.cumsum((np.diff(values, prepend=values[0]) != 0) & (age > 0))
    farthest = np.maximum.accumulate(error)
    left_behind = farthest > (0.02 if siblings else 0.06)
    # A reading that only dithers between neighbouring values might as well have stood still.
    missed *= (farthest * scale > 2.5 * steps.min(initial=np.inf, where=steps > 0)) | (
        missed > (8 if siblings else 40)
    )
    slow = 300 * error[-1] / max(age[-1] * setting.dt, 1) < 0.12
    if siblings:
        drifted = (error > (0.06 if fitted else 0.13 if slow else 0.07)) & (
            share > wander * (1.5 if slow else 1)
        )
    else:
        drifted = (error > (0.1 if fitted and setting.quantity in SLOW else 0.16)) & unlearned
    swing = max(2 * noise / scale, 0.022 * (setting.quantity in _RIPPLING))
    failed = (error > 0.12) & ((siblings > 1) | recent) | (error > 0.17) & (unlearned | (siblings > 0))
    shown = {
        "open": railed,
        "short": railed,
        "drift": drifted & (error < 1.5),
        "periodic": (age > 5) & (error.max() > swing) & (age < (1000 if siblings else 500)),
        "stuck": (age > 24) & (onset > 0) & (left_behind & (age < 1500) | (missed > 8) & (age < 1000)),
        ABNORMAL: share > _STANDING if is_known and onset == 0 else failed,
    }[fault]
    if fault == "stuck" and not (siblings or fitted):
        shown &= np.count_nonzero(steps[:onset] > 0) > _LIVELY
    if setting.quantity == Quantity.HEAD_TEMPERATURE and fault == "drift":
        shown &= share > _DRAUGHT * setting.grounded
    if setting.quantity in SLOW and not (siblings or fitted) and fault in ("drift", ABNORMAL):
        # Until a first flight has shown how warm the engine runs, a rise is just warming up.
        cold = values < np.nanmax(values) - 0.25 * flight_range(values)
        shown &= ~((spoiled > values) & cold[max(onset - round(60 / setting.dt), 0)])
    sinking = (
        fault == "drift" and setting.quantity == Quantity.OIL_PRESSURE and np.nansum(spoiled - values) < 0
    )
    return np.where(shown, CLASSES.index(ABNORMAL if sinking else fault), IGNORED)  # a leak reads the same
