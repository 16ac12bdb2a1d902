"""When an engine's doings excuse what would otherwise be a fault."""

import math

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import part
from ....kernels.structs import Bools1, Ints1, Struct
from ....stream.channels.layout import Layout
from ....stream.channels.quantities import Quantity
from ..protocol import Standing
from .row import CurrentRow

# In the lane of speed, which is about twice its share of the peak. An engine idles at 0.4 to 1.
_STOPPED, _TAXIING = 0.2, 1.05
_TOP = 0.85  # in the lane of level: 4% of the range above the highest reading
_LEVER_LEFT = 2.0  # percent of scale from its expected value


class Engines(Struct):
    tachometers: Ints1  # for each channel, another column with its engine's speed, or −1
    quantities: Ints1
    one_stopped: Bools1  # by family, whose numbers are under twice the columns; the last is for none

    def __init__(self, layout: Layout, columns: NDArray[np.int64]) -> None:
        speeds = [c for c, quantity in enumerate(layout.quantities) if quantity == Quantity.SPEED]
        own = ([s for s in speeds if layout.engines[s] == layout.engines[c] and s != c] for c in columns)
        self.tachometers = np.array([found[-1] if found else -1 for found in own])
        self.quantities = np.array(layout.quantities, np.int64)
        self.one_stopped = np.zeros(2 * len(layout.quantities) + 1, bool)


@part
def write_speeds(engines: Engines, row: CurrentRow) -> None:
    for k in range(len(row.columns)):
        lanes, tachometer = row.lanes[row.columns[k]], engines.tachometers[k]
        lanes.speed = -1
        if (
            tachometer >= 0
            and math.isfinite(row.facts[tachometer].steady)
            and not row.status[tachometer].is_faulty
        ):
            lanes.speed, lanes.speed_trend = row.lanes[tachometer].share_of_peak, row.lanes[tachometer].trend


@part
def find_standings(
    engines: Engines, row: CurrentRow, family: NDArray[np.int64], found: NDArray[np.int8]
) -> None:
    columns, quantities, one_stopped = row.columns, engines.quantities, engines.one_stopped
    for f in range(len(one_stopped)):
        one_stopped[f] = False
    for k in range(len(columns)):
        c, lanes = columns[k], row.lanes[columns[k]]
        standing = Standing.APART.value if row.status[c].is_apart else Standing.USUAL.value
        if quantities[c] == Quantity.LEVER.value and abs(lanes.residual) < _LEVER_LEFT:
            standing |= Standing.LEFT_ALONE.value
        if lanes.level < _TOP and not lanes.siblings:
            standing |= Standing.IN_RANGE.value
        # A tachometer that has never moved is believed only while the channel has hardly moved either.
        believed = row.lanes[engines.tachometers[k]].range_to_scale > 0 or lanes.range_to_scale < 0.5
        if quantities[c] != Quantity.UNKNOWN.value and abs(lanes.speed) < _STOPPED and believed:
            standing |= Standing.STOPPED.value
            one_stopped[family[c]] = family[c] >= 0
        found[k] = standing
    # Those that taxi on carry the stopped engines' loads, and have lost them as a reference.
    for k in range(len(columns)):
        c, taxies = columns[k], 0 < row.lanes[columns[k]].speed < _TAXIING
        if one_stopped[family[c]] and taxies and quantities[c] != Quantity.OIL_PRESSURE.value:
            found[k] |= Standing.STOPPED.value
