"""How some readings depart from what they were at the same setting of the engine, earlier in the flight.

The settings that have been visited are kept as prototypes, each with the mean and variance of every reading,
and what is expected is a kernel regression on those (Nadaraya and Watson's). It never extrapolates, as a
polynomial would, and it says how familiar the present setting is. A reading is learned two minutes late, and
not at all while it has an alarm, so that a trouble is not taken for normal before it can be found.
"""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import part
from ....kernels.structs import Doubles1, Floats2, Floats3, Ints1, Record, Single, Struct
from ....stream.channels.engines import Gauge
from .gauges import HOP_S, Gauges, peak_of

DELAY = 20  # hops
_PROTOTYPES = 48
_MOST_COUNTED = 100  # hops; a prototype then follows its readings with a lag of ten minutes
_FAMILIAR = 0.7  # about as near as one key's width, to a prototype with its full weight
_TRUSTED = 10  # hops, after which a prototype has its full weight
_VISITS_KEPT = 0.998  # for each hop, so that the prototype to be replaced is a rare and an old one
_TREND_RATE, _SLOW_RATE, _SHIFT_KEPT = (
    -math.expm1(-HOP_S / 20),
    -math.expm1(-HOP_S / 120),
    math.exp(-HOP_S / 400),
)
_CREEP_RATE, _CREEP_KEPT = 1 / (_MOST_COUNTED + DELAY), math.exp(-HOP_S / 3600)


class Key(NamedTuple):
    """One side of a setting: a gauge at one of its lags, and the share of its peak that counts as close."""

    gauge: Gauge
    lag: int
    width: float


class Followed(Record):
    value: float  # this and the next are given to `follow`
    is_alarmed: float
    last: float
    quick: float  # this and the next are its lags
    slow: float
    shift: float  # the sum of the moves that it made while the setting stood still
    fastest: float  # the largest of those, which tells a step from a creep after it has left the window
    residual: float  # its value less the expected one, or NaN
    creep: float  # about how much of a slow change has been learned as normal, in the last hour
    spread: float
    familiarity: float  # from 0 to about 1
    before: float  # its value two minutes ago, or before its alarm


class _Statistics(Record):
    count: Single
    mean: Single
    variance: Single


class Traces(Struct):
    """Every array has an axis for the engine first."""

    REMEMBERED: ClassVar = {
        name: name for name in ("traces", "trails", "recent", "places", "visits", "statistics", "hops")
    }
    gauges: Ints1  # this and the next two are of the keys
    lags: Ints1
    widths: Floats2  # infinite for a key that an engine does without
    trail_rate: float
    traces: Annotated[NDArray, Followed, 2]
    trails: Floats2  # each key a little earlier
    recent: Floats3  # a ring of the hops not yet learned: their steadiness, keys and values
    places: Floats3  # each prototype's keys
    visits: Floats2
    statistics: Annotated[NDArray, _Statistics, 3]
    hops: Ints1
    steadiness: Doubles1  # from 0 to 1
    reaches: Doubles1  # this and the next are scratch
    distances: Doubles1

    def __init__(self, engines: int, count: int, keys: Sequence[Key], settles_s: float) -> None:
        """The readings answer to a change of setting in about `settles_s`."""
        self.gauges, self.lags = np.array([[key.gauge, key.lag] for key in keys], np.int64).T.copy()
        self.widths = np.array([[key.width for key in keys]] * engines, np.float32)
        self.trail_rate, self.traces = -math.expm1(-HOP_S / settles_s), Followed.zeros(engines, count)
        for field in ("value", "last", "before"):
            self.traces[field] = np.nan
        self.trails = np.full((engines, len(keys)), np.nan, np.float32)
        self.recent = np.full((engines, DELAY, 1 + len(keys) + count), np.nan, np.float32)
        self.places = np.zeros((engines, _PROTOTYPES, len(keys)), np.float32)
        self.visits = np.zeros((engines, _PROTOTYPES), np.float32)
        self.statistics = _Statistics.zeros(engines, _PROTOTYPES, count)
        self.hops, self.steadiness = np.zeros(engines, np.int64), np.zeros(engines)
        self.reaches, self.distances = np.zeros(len(keys)), np.zeros(_PROTOTYPES)


@part
def departure_of(trace: Followed) -> float:
    """For people. At a setting that has not been flown before, a residual is mostly that setting's doing."""
    return trace.residual if trace.familiarity > _FAMILIAR else trace.shift


@part
def swing_of(traces: Traces, e: int, i: int) -> float:
    """From the least to the greatest of a trace's values in the last two minutes."""
    least, greatest = math.inf, -math.inf
    for row in range(DELAY):
        value = traces.recent[e, row, 1 + len(traces.gauges) + i]
        least, greatest = value if value < least else least, value if value > greatest else greatest
    return max(greatest - least, 0.0)


@part
def start_over(traces: Traces, e: int) -> None:
    """For a break or a stop. Another day reads otherwise, so only an open alarm keeps what was learned."""
    is_alarmed = False
    for i in range(traces.traces.shape[1]):
        traces.traces[e, i].last = math.nan
        is_alarmed |= traces.traces[e, i].is_alarmed > 0
    for row in range(DELAY):
        traces.recent[e, row, 0] = math.nan
    for p in range(0 if is_alarmed else _PROTOTYPES):
        traces.visits[e, p] = 0
    for i in range(0 if is_alarmed else traces.traces.shape[1]):
        traces.traces[e, i].creep = 0


@part
def follow(traces: Traces, e: int, gauges: Gauges, engine: int) -> None:
    """Take one hop's values, at the setting of that engine."""
    keys, slot, moving = len(traces.gauges), traces.recent[e, traces.hops[e] % DELAY], 0.0
    for k in range(keys):
        traces.reaches[k] = 1 / (traces.widths[e, k] * peak_of(gauges, engine, traces.gauges[k]))
    if slot[0] == slot[0]:
        _learn(traces, e, slot)
    for k in range(keys):
        key, trail = gauges.lags[engine, traces.gauges[k], traces.lags[k]], traces.trails[e, k]
        moved = 2 * (key - trail) * traces.reaches[k]
        moving += moved * moved if moved == moved else 0.0
        traces.trails[e, k] = trail + traces.trail_rate * (key - trail) if trail == trail else key
        slot[1 + k] = key
    steadiness = traces.steadiness[e] = 1 / (1 + moving)
    slot[0], traces.hops[e] = steadiness if gauges.lives[engine].running > 0 else math.nan, traces.hops[e] + 1
    _measure(traces, e, slot)
    for p in range(_PROTOTYPES):
        nearness = 1 / (1 + traces.distances[p])
        traces.distances[p] = nearness * nearness * nearness
    for i in range(traces.traces.shape[1]):
        trace = traces.traces[e, i]
        if not trace.is_alarmed or trace.before != trace.before:
            trace.before = slot[1 + keys + i] if slot[1 + keys + i] == slot[1 + keys + i] else trace.value
        slot[1 + keys + i] = trace.value
        _move(trace, steadiness)
        _expect(traces, e, i)
        if trace.residual == trace.residual and not trace.is_alarmed:
            learned = _CREEP_RATE * trace.residual * steadiness * min(trace.familiarity, 1.0) ** 4
            trace.creep = _CREEP_KEPT * trace.creep + learned


@part
def _move(trace: Followed, steadiness: float) -> None:
    if trace.last != trace.last:
        trace.quick, trace.slow, trace.shift, trace.fastest = trace.value, trace.value, 0.0, 0.0
    elif trace.value == trace.value:
        trace.quick += _TREND_RATE * (trace.value - trace.quick)
        trace.slow += _SLOW_RATE * (trace.value - trace.slow)
        kept = 1.0 if trace.is_alarmed else _SHIFT_KEPT
        move = steadiness * (trace.value - trace.last)
        trace.shift = kept * trace.shift + move
        trace.fastest = move if abs(move) > abs(kept * trace.fastest) else kept * trace.fastest
    trace.last = trace.value


@part
def _measure(traces: Traces, e: int, slot: NDArray[np.float32]) -> None:
    """The squared distance from the slot's setting to each prototype."""
    for p in range(_PROTOTYPES):
        total = 0.0 if traces.visits[e, p] else math.inf
        for k in range(len(traces.gauges) if traces.visits[e, p] else 0):
            apart = (slot[1 + k] - traces.places[e, p, k]) * traces.reaches[k]
            total += apart * apart if apart == apart else 4.0 * (slot[1 + k] == slot[1 + k])
        traces.distances[p] = total


@part
def _expect(traces: Traces, e: int, i: int) -> None:
    """`distances` hold each prototype's weight by now."""
    trace, total, first, second = traces.traces[e, i], 0.0, 0.0, 0.0
    for p in range(_PROTOTYPES if trace.value == trace.value else 0):
        if not traces.distances[p]:
            continue
        known = traces.statistics[e, p, i]
        weight, error = traces.distances[p] * min(known.count, _TRUSTED), trace.value - known.mean
        total, first = total + weight, first + weight * error
        second += weight * (error * error + known.variance)
    trace.residual = first / total if total else math.nan
    trace.spread = math.sqrt(max(second / total - trace.residual**2, 0.0)) if total else math.nan
    trace.familiarity = math.sqrt(math.sqrt(math.sqrt(min(total / _TRUSTED, 2.0))))


@part
def _learn(traces: Traces, e: int, slot: NDArray[np.float32]) -> None:
    _measure(traces, e, slot)
    keys, visits, nearest, rarest, weight = len(traces.gauges), traces.visits[e], 0, 0, max(slot[0], 0.15)
    for p in range(_PROTOTYPES):
        visits[p] *= _VISITS_KEPT
        nearest = p if traces.distances[p] < traces.distances[nearest] else nearest
        rarest = p if visits[p] < visits[rarest] else rarest
    is_new = not traces.distances[nearest] < 1
    p = rarest if is_new else nearest
    visits[p] = weight + visits[p] * (not is_new)
    for k in range(keys):
        place, rate = traces.places[e, p, k], weight / min(visits[p], _MOST_COUNTED)
        traces.places[e, p, k] = (
            slot[1 + k] if is_new or place != place else place + rate * (slot[1 + k] - place)
        )
    for i in range(traces.traces.shape[1]):
        known, value = traces.statistics[e, p, i], slot[1 + keys + i]
        if is_new:
            known.count = known.mean = known.variance = 0
        if value == value and not traces.traces[e, i].is_alarmed:
            known.count = min(known.count + weight, _MOST_COUNTED)
            rate, error = weight / known.count, value - known.mean
            known.mean += rate * error
            known.variance = (1 - rate) * (known.variance + rate * error * error)
