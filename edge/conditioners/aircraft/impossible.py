"""Readings that no engine could give in any unit: an invalid word, a sensor at its rail, or oil or metal
that heats and cools again in seconds."""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import part
from ....kernels.structs import Bools1, Doubles2, Record, Struct
from ....stream.channels.quantities import TEMPERATURES, Quantity
from ..protocol import NO_FINDING, Finding
from .row import CurrentRow

_LASTING = 5  # impossible samples in a row that are no longer a pulse
_SHOWN = 48  # samples for which a finding is reported: enough verdicts for an alarm at 100 Hz
_MASSIVE = (Quantity.OIL_TEMPERATURE, Quantity.HEAD_TEMPERATURE)
# Of the highest reading, and in degrees. A head may gain this in a minute, but takes minutes to lose it.
_EXCURSION, _LEAST_EXCURSION, _EXCURSION_S = 0.16, 12.0, 20.0


class _Watch(Record):
    run: float  # impossible samples in a row
    since: float  # samples since the last finding
    finding: float
    level: float  # this and the rest follow an excursion
    highest: float
    farthest: float
    away_s: float


def _bounds(quantity: Quantity) -> tuple[float, float]:
    """Wide enough for kelvin and Fahrenheit, pascals, and reverse thrust in newtons."""
    if quantity == Quantity.UNKNOWN:
        return -1e30, 1e30
    return (-150, 5000) if quantity in TEMPERATURES else (-1e6, 1e8)


class Impossible(Struct):
    REMEMBERED: ClassVar = {"_state": "watches"}
    dt: float
    bounds: Doubles2
    massive: Bools1
    watches: Annotated[NDArray, _Watch, 1]

    def __init__(self, quantities: Sequence[Quantity], dt: float) -> None:
        self.dt, self.bounds = dt, np.array([_bounds(quantity) for quantity in quantities], float)
        self.massive, self.watches = np.isin(quantities, _MASSIVE), _Watch.zeros(len(quantities))
        self.watches["since"] = _SHOWN


@part
def resume(impossible: Impossible) -> None:
    for c in range(len(impossible.watches)):
        impossible.watches[c].level = math.nan


@part
def sift(impossible: Impossible, row: CurrentRow) -> None:
    """Make NaN of the readings that are out of bounds, and give each channel its finding."""
    for c in range(len(row.status)):
        status, watch, value = row.status[c], impossible.watches[c], row.status[c].reading
        watch.since += 1
        railed = watch.since < _SHOWN and watch.finding != Finding.SPIKE.value
        if math.isfinite(value) and not impossible.bounds[c, 0] <= value <= impossible.bounds[c, 1]:
            status.reading = math.nan
            watch.run += 1
            if watch.run >= _LASTING or railed:
                watch.since, watch.finding = 0, Finding.SHORT.value if value < 0 else Finding.OPEN.value
        elif watch.run or (impossible.massive[c] and _came_and_went(value, impossible.dt, watch)):
            watch.run = 0
            if not railed:
                watch.since, watch.finding = 0, Finding.SPIKE.value
        is_shown = watch.since < _SHOWN and 0 <= watch.finding <= Finding.OPEN.value  # whatever a memory held
        status.finding = watch.finding if is_shown else NO_FINDING


@part
def _came_and_went(value: float, dt: float, watch: _Watch) -> bool:
    """Whether this reading ends an excursion, by being two thirds of the way back."""
    away = abs(value - watch.level)
    if math.isnan(watch.level) or watch.away_s > _EXCURSION_S:
        watch.level, watch.farthest, watch.away_s = value, 0, 0
    elif away < watch.farthest / 3:
        watch.farthest = watch.away_s = 0
        return True
    elif away > max(_EXCURSION * watch.highest, _LEAST_EXCURSION):
        watch.farthest, watch.away_s = max(watch.farthest, away), watch.away_s + dt
    elif watch.farthest or math.isnan(away):
        watch.away_s += dt
    else:
        watch.level += min(dt / _EXCURSION_S, 1.0) * (value - watch.level)
        watch.highest, watch.away_s = max(watch.highest, abs(watch.level)), 0
    return False
