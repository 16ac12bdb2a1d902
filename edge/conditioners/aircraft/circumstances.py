"""Lanes that tell a fault from an engine's own ways, by what else was happening when a channel departed.

A healthy cylinder leaves its siblings when the engine's setting changes, at low power, or while the others
part too. A healthy gauge stands still through as much as it has stood through before.
"""

import math
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import part
from ....kernels.structs import Ints1, Ints2, Record, Struct, by_field
from ....stream.channels.layout import Layout
from ....stream.channels.quantities import Quantity
from .channel_statistics import MOST_SIBLINGS, ChannelStatistics, nearest
from .row import CurrentRow
from .scalars import squash

_SETTINGS = (Quantity.FUEL_FLOW, Quantity.POWER, Quantity.LEVER, Quantity.SPEED)  # the best load comes first
_MOST_SETTINGS = 4
_SMOOTHING_S, _MOST_SMOOTHED_HOPS = 12.0, 32  # about a thermocouple's lag
_MEMORY = 80  # smoothing times, which is a quarter of an hour at 1 Hz
_CALM = 0.02  # of scale in one smoothing time: about the pace of the gentlest drift that matters
_SWING_ROWS = 40  # of the signal's recent mean
_IDLE_RPM = 1000.0


class _History(Record):
    """Sizes are shares of the channel's scale, and paces are for one smoothing time."""

    smooth: float  # reading
    pace: float
    stir: float  # the same beyond its noise, unsigned
    provoked: float  # the recent pace of its engine's setting
    unprovoked: float
    widest: float
    changes: float  # hops in which it changed
    sat_out: float  # what its references have travelled since it last changed
    travel: float  # and in all its earlier stillnesses
    travel_squared: float
    signal: float  # its recent mean


class Circumstances(Struct):
    """It mostly works once a hop, on smoothed readings."""

    REMEMBERED: ClassVar = {"_state": "stored"}
    hop: int
    rate: float  # of the smoothing, for a hop
    siblings: Ints2
    settings: Ints2  # the gauges of its engine's setting; where no name tells of one, any of its engine's
    loads: Ints1  # a column for each, or −1
    tachometers: Ints1
    histories: Annotated[NDArray, _History, 1]

    def __init__(self, layout: Layout, hop: int, dt: float) -> None:
        self.hop, self.rate = hop, min(max(hop * dt / _SMOOTHING_S, 1 / _MOST_SMOOTHED_HOPS), 1.0)
        self.histories = _History.zeros(len(layout.family))
        self.stored = by_field(self.histories)
        self.histories["smooth"] = self.histories["signal"] = np.nan
        self.regroup(layout)

    def regroup(self, layout: Layout) -> None:
        quantities, family, engines = map(np.array, (layout.quantities, layout.family, layout.engines))
        count = len(family)
        self.siblings, self.settings = nearest(family, MOST_SIBLINGS), np.full((count, _MOST_SETTINGS), -1)
        self.loads, self.tachometers = np.full((2, count), -1)
        named = np.concatenate([np.flatnonzero(quantities == quantity) for quantity in _SETTINGS])
        for c in range(count):
            is_other = (engines == engines[c]) & ((family != family[c]) | (family < 0))
            is_other[c] = False
            own = named[is_other[named]]
            found = (own if len(own) else np.flatnonzero(is_other))[:_MOST_SETTINGS]
            self.settings[c, : len(found)] = found
            is_speed = quantities[own] == Quantity.SPEED
            self.loads[c], self.tachometers[c] = (next(iter(own[one]), -1) for one in (~is_speed, is_speed))


@part
def resume(state: Circumstances) -> None:
    for c in range(len(state.histories)):
        state.histories[c].smooth = math.nan


@part
def write_swings(state: Circumstances, row: CurrentRow) -> None:
    """For every sample."""
    for c in range(len(state.histories)):
        own, lanes = state.histories[c], row.lanes[c]
        away = 0.0 if math.isnan(own.signal) else lanes.signal - own.signal
        own.signal = lanes.signal - (1 - 1 / _SWING_ROWS) * away
        lanes.swing = squash(0.5 * away / math.sqrt(1 + abs(away)))


@part
def follow(state: Circumstances, statistics: ChannelStatistics, row: CurrentRow) -> None:
    """At the first sample of a hop, so that all its rows have the same lanes."""
    for c in range(len(state.histories)):
        own, facts = state.histories[c], row.facts[c]
        ahead = facts.steady - own.smooth
        if math.isfinite(ahead):
            own.smooth += state.rate * ahead
            own.pace = min(max(ahead / facts.scale, -3.0), 3.0)
        else:
            own.smooth, own.pace = facts.steady, 0.0
        own.stir = max(abs(own.pace) - facts.grain, 0.0)
    for k in range(len(row.columns)):
        c = row.columns[k]
        pace = _write_setting(state, row, c)
        if row.lanes[c].siblings:
            pace = _write_departure(state, row, c)
        else:
            _write_lone(state, row, c)
        _write_stillness(state, row, c, statistics.channels[c].run, pace)


@part
def _is_reference(row: CurrentRow, c: int) -> bool:
    return c >= 0 and math.isfinite(row.facts[c].steady) and not row.status[c].is_faulty


@part
def _write_setting(state: Circumstances, row: CurrentRow, c: int) -> float:
    """Gives the pace of the engine's setting."""
    own, lanes, pace = state.histories[c], row.lanes[c], 0.0
    for k in range(_MOST_SETTINGS):
        if _is_reference(row, state.settings[c, k]):
            pace = max(pace, state.histories[state.settings[c, k]].stir)
    own.provoked = max(pace, (1 - 0.5 * state.rate) * own.provoked)
    lanes.setting_moved = squash(40 * own.provoked)
    load, tachometer = state.loads[c], state.tachometers[c]
    lanes.load = row.lanes[load].share_of_peak if _is_reference(row, load) else -1
    lanes.revolutions = (
        squash(abs(row.facts[tachometer].steady) / _IDLE_RPM) if _is_reference(row, tachometer) else -1
    )
    return pace


@part
def _add_unprovoked(state: Circumstances, own: _History, pace: float, excuse: float) -> float:
    """A movement counts in full unless something else has moved both briskly and as much."""
    weight = (pace**2 + _CALM**2) / (pace**2 + _CALM**2 + excuse**2)
    own.unprovoked += state.rate * (weight * pace - own.unprovoked / _MEMORY)
    return squash(15 * own.unprovoked)


@part
def _write_lone(state: Circumstances, row: CurrentRow, c: int) -> None:
    own, lanes = state.histories[c], row.lanes[c]
    lanes.unprovoked = _add_unprovoked(state, own, own.pace, 3 * own.provoked)
    lanes.siblings_parting = lanes.siblings_spread = lanes.widest_spread = lanes.gap_share = 0


@part
def _write_departure(state: Circumstances, row: CurrentRow, c: int) -> float:
    """Gives the pace of the siblings."""
    own, lanes, facts = state.histories[c], row.lanes[c], row.facts[c]
    count, pace, level = 0, 0.0, 0.0
    slowest, fastest, lowest, highest = math.inf, -math.inf, math.inf, -math.inf
    for k in range(state.siblings.shape[1]):
        if _is_reference(row, state.siblings[c, k]):
            other = state.histories[state.siblings[c, k]]
            count, pace, level = count + 1, pace + other.pace, level + other.smooth
            slowest, fastest = min(slowest, other.pace), max(fastest, other.pace)
            lowest, highest = min(lowest, other.smooth), max(highest, other.smooth)
    if not (count and math.isfinite(facts.steady)):
        return 0.0
    if count > 2:  # a trimmed mean, which one faulty sibling cannot move
        count, pace, level = count - 2, pace - slowest - fastest, level - lowest - highest
    pace, level, spread = pace / count, level / count, min((highest - lowest) / facts.scale, 1.0)
    excuse = 2 * (fastest - slowest) + abs(pace) + own.provoked
    own.widest = max(spread, (1 - state.rate / (3 * _MEMORY)) * own.widest)
    lanes.unprovoked = _add_unprovoked(state, own, own.pace - pace, excuse)
    lanes.siblings_parting = squash(60 * (fastest - slowest))
    lanes.siblings_spread, lanes.widest_spread = squash(10 * spread), squash(10 * own.widest)
    lanes.gap_share = squash(12 * (own.smooth - level) / max(abs(level), 0.5 * facts.scale))
    return abs(pace)


@part
def _write_stillness(state: Circumstances, row: CurrentRow, c: int, run: float, pace: float) -> None:
    """`run` is the samples for which it has stood, and `pace` that of what it should have followed."""
    own, lanes = state.histories[c], row.lanes[c]
    if run < state.hop:
        if not row.status[c].is_faulty:
            own.changes += 1
            own.travel, own.travel_squared = own.travel + own.sat_out, own.travel_squared + own.sat_out**2
        own.sat_out = 0
    elif math.isfinite(row.facts[c].steady):
        own.sat_out += state.rate * pace
    lanes.changes, lanes.standing = squash(own.changes / 10), squash(run / 60)
    lanes.sat_out = squash(5 * math.sqrt(own.sat_out))
    lanes.usually_sat_out = squash(5 * math.sqrt(own.travel_squared / (own.travel + _CALM)))
