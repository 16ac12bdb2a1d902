"""The conditioner of `cylinder`: each cylinder's exhaust and head, beside its siblings'."""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import part
from ....kernels.structs import Doubles2, Doubles3, Ints1, Record, Single, Struct
from ....stream.channels.engines import Engine, Gauge, compared_cylinders
from ..aircraft.inheritance import carry, match
from ..memory import capture, restore
from ..protocol import Doubt
from .conditioner import (
    ENGINE_LANES,
    ROUND_HOPS,
    STOPPED_HOPS,
    PartConditioner,
    PartRow,
    Symptom,
    bounded,
    write_row,
)
from .gauges import (
    HOP_S,
    NOISE,
    NOW,
    QUICK,
    SLOW,
    Gauges,
    absolute,
    gather,
    median,
    peak_of,
    read,
    resume,
    sample_of,
    soft,
)
from .traces import Key, Traces, follow, start_over, swing_of

_GAS_KEYS = (
    Key(Gauge.SPEED, QUICK, 0.04), Key(Gauge.FUEL_FLOW, QUICK, 0.04), Key(Gauge.POWER, QUICK, 0.04),
    Key(Gauge.GAS, NOW, 0.035),
)  # fmt: skip
_HEAD_KEYS = (
    Key(Gauge.SPEED, SLOW, 0.1), Key(Gauge.FUEL_FLOW, SLOW, 0.08), Key(Gauge.AIRSPEED, SLOW, 0.15),
    Key(Gauge.HEAD, NOW, 0.07),
)  # fmt: skip
_PERIODS_S = (38, 48, 60, 76, 100)  # of the resonators that listen for a turning valve
_SWING_KEPT = math.exp(-HOP_S / 130)
_SOUND = 6  # in units of noise, about 40 °F of an exhaust
_SHIFT, _RESIDUAL, _TREND, _SLOW_TREND, _CREEP, _JUMPED = range(6)  # what is compared among siblings


class _ProbeLanes(Record):
    """Of one probe. The first six are less its siblings' median, in units of noise."""

    shift: Single
    residual: Single
    trend: Single
    slow_trend: Single
    creep: Single
    jumped: Single
    sharpest: Single
    fastest: Single
    step: Single
    gap: Single
    spread: Single
    familiarity: Single
    still: Single
    siblings: Single  # −1 if the probe itself is missing
    their_shift: Single  # this and the next two are the largest among its siblings
    their_residual: Single
    their_trend: Single


class _CylinderLanes(Record):
    """The lanes of the exhaust and then of the head follow these."""

    signal: Single  # the exhaust's gap to its siblings
    residual: Single
    swing: Single
    regularity: Single
    their_swing: Single
    absolute_head: Single


_OWN, _EACH = len(_CylinderLanes.FIELDS), len(_ProbeLanes.FIELDS)


class _Family(Struct):
    """The exhausts or the heads. Its traces are their gaps to their median, or a lone one's reading."""

    REMEMBERED: ClassVar = {name: name for name in ("traces", "sound")}
    gauge: int
    columns: Annotated[NDArray, np.int64, 2]  # engines × cylinders, or −1
    traces: Traces
    sound: Doubles3  # engines × cylinders × the last reading that was not too low, and not too high
    lanes: Annotated[NDArray, _ProbeLanes, 1]  # this and the next two are of one engine's cylinders
    lane_values: Annotated[NDArray, np.float32, 2]
    measures: Doubles2
    centred: Doubles2

    def __init__(self, gauge: Gauge, columns: NDArray, keys: Sequence[Key], settles_s: float) -> None:
        self.gauge, self.columns = gauge, columns
        self.traces = Traces(len(columns), columns.shape[1], keys, settles_s)
        self.sound = np.full((*columns.shape, 2), np.nan)
        self.lane_values = np.zeros((columns.shape[1], _EACH), np.float32)
        self.lanes = _ProbeLanes.over(self.lane_values)
        self.measures, self.centred = np.zeros((2, columns.shape[1], _JUMPED + 1))


class CylinderConditioner(PartConditioner):
    REMEMBERED: ClassVar = {name: name for name in ("gauges", "gas", "head", "resonators")}
    LANES = _OWN + 2 * _EACH + ENGINE_LANES
    gas: _Family
    head: _Family
    first_rows: Ints1  # of each engine, and then the number of rows
    resonators: Doubles3  # rows × periods, and a last for the signal's size × real and imaginary parts
    turns: Doubles2
    lanes: Annotated[NDArray, _CylinderLanes, 1]
    signals: Doubles2  # cylinders × the samples of a hop

    def _lay_out(self, engines: Sequence[Engine]) -> tuple[PartRow, ...]:
        own = [compared_cylinders(engine) for engine in engines]
        self._cylinders = [(e, k, cylinder) for e, some in enumerate(own) for k, cylinder in enumerate(some)]
        columns = np.full((2, len(engines), max(map(len, own))), -1)
        for e, k, cylinder in self._cylinders:
            columns[:, e, k] = [-1 if c is None else c for c in (cylinder.gas, cylinder.head)]
        self.gas = _Family(Gauge.GAS, columns[0], _GAS_KEYS, 15)
        self.head = _Family(Gauge.HEAD, columns[1], _HEAD_KEYS, 45)
        self.first_rows, count = np.cumsum([0, *map(len, own)]), len(self._cylinders)
        angles = 2 * np.pi * HOP_S / np.array(_PERIODS_S)
        self.turns = _SWING_KEPT * np.column_stack((np.cos(angles), np.sin(angles)))
        self.resonators = np.zeros((count, len(_PERIODS_S) + 1, 2))
        self.lane_values = np.zeros((count, _OWN + 2 * _EACH), np.float32)
        self.lanes, self.signals = (
            _CylinderLanes.over(self.lane_values),
            np.zeros((columns.shape[2], int(HOP_S))),
        )
        names = ((engines[e].name_of(cylinder), engines[e].number) for e, _, cylinder in self._cylinders)
        return tuple(PartRow(f"{name}/cylinder", name, n) for name, n in names)

    def inherit(self, earlier: Self) -> set[str]:
        """Only the probes' own state is by channel, so the same cylinders go on without a gauge or two."""
        if earlier.subjects != self.subjects or not set(self.channels) <= set(earlier.channels):
            return set()
        saved, probes = capture(earlier), self.gauges.probes.copy()
        carry(probes, earlier.gauges.probes, match(self.channels, earlier.channels))
        saved["gauges"]["probes"] = capture(probes)
        restore(self, saved)
        families = (columns[columns >= 0] for family in (self.gas, self.head) for columns in family.columns)
        return {self.channels[c] for columns in families if len(columns) > 1 for c in columns}

    def trouble(self, row: int, hop: int, cause: str) -> Symptom:
        e, _, cylinder = self._cylinders[row]
        probes = (cylinder.head, cylinder.gas) if cause == "preignition" else (cylinder.gas, cylinder.head)
        fitted = [c for c in probes if c is not None]
        heard = self._heard(hop, fitted)
        c = (heard or fitted)[0]
        # Its exhaust passes through a turbocharger, and its power turns the propeller.
        others = self.engines[e].columns(Gauge.TURBINE_INLET, *[Gauge.SPEED] * (cause == "cylinder_out"))
        measures = "exhaust" if c == cylinder.gas else "head"
        return self._trouble(hop, c, cause, fitted + others, len(heard) > 1, measures)

    @staticmethod
    @part
    def condition(parts: "CylinderConditioner") -> bool:
        hops, gauges = parts.hops, parts.gauges
        if hops.fresh:
            resume(gauges)
        for h in range(hops.count):
            read(gauges, hops, h * parts.hop, parts.hop)
            for e in range(len(gauges.lives)):
                _condition(parts, h, e)
        return True


@part
def _condition(parts: CylinderConditioner, h: int, e: int) -> None:
    hops, gauges, first, running = (
        parts.hops,
        parts.gauges,
        parts.first_rows[e],
        parts.gauges.lives[e].running,
    )
    count = parts.first_rows[e + 1] - first
    for family in (parts.gas, parts.head):
        for k in range(count if hops.opening and not h else 0):
            family.traces.traces[e, k].is_alarmed = hops.alarmed[first + k]
        if (hops.fresh and not h) or running == -STOPPED_HOPS:
            start_over(family.traces, e)
        _follow(family, gauges, e, count)
        _compare(family, gauges, e, count, parts.shown[h % ROUND_HOPS])
    _trace_signals(parts, h, e, count)
    for k in range(count):
        _listen(parts, e, k)
    for k in range(count):
        row, gas, head = first + k, parts.gas.lanes[k], parts.head.lanes[k]
        lanes, c = parts.lanes[row], parts.head.columns[e, k]
        lanes.residual, lanes.their_swing = bounded(parts.gas.centred[k, _RESIDUAL]), 0
        for other in range(first, first + count):
            lanes.their_swing = max(lanes.their_swing, parts.lanes[other].swing * (other != row))
        heat = absolute(gauges, e, Gauge.HEAD.value, gauges.probes[c].value) if c >= 0 else math.nan
        lanes.absolute_head = min(max(heat / 100 - 4, -2.0), 2.0) if heat == heat else -2.0
        for lane in range(_EACH):
            parts.lane_values[row, _OWN + lane] = parts.gas.lane_values[k, lane]
            parts.lane_values[row, _OWN + _EACH + lane] = parts.head.lane_values[k, lane]
        write_row(parts, h, row, e, parts.signals[k])
        doubt = Doubt.MISSING.value if max(gas.siblings, head.siblings) <= 0 else Doubt.NONE.value
        hops.doubts[h, row] = doubt if running > 0 else Doubt.AT_REST.value


@part
def _follow(family: _Family, gauges: Gauges, e: int, count: int) -> None:
    middle = gauges.lags[e, family.gauge, NOW] * (gauges.counts[e, family.gauge] > 1)
    for k in range(count):
        c = family.columns[e, k]
        family.traces.traces[e, k].value = gauges.probes[c].value - middle if c >= 0 else math.nan
    follow(family.traces, e, gauges, e)
    unit = NOISE * peak_of(gauges, e, family.gauge)
    for k in range(count):
        trace, measures = family.traces.traces[e, k], family.measures[k]
        measures[_RESIDUAL], measures[_TREND] = trace.residual / unit, (trace.value - trace.quick) / unit
        measures[_SLOW_TREND], known = (trace.value - trace.slow) / unit, 0 * trace.value
        measures[_SHIFT], measures[_CREEP] = trace.shift / unit + known, trace.creep / unit + known
        measures[_JUMPED] = gauges.probes[family.columns[e, k]].jumped / (4 * NOISE) + known


@part
def _compare(family: _Family, gauges: Gauges, e: int, count: int, shown: NDArray[np.float64]) -> None:
    """A failing cylinder moves the engine's median too, so each measure is taken from its siblings'."""
    scratch, centred, unit = gauges.scratch, family.centred, NOISE * peak_of(gauges, e, family.gauge)
    for k in range(count):
        siblings = 0
        for m in range(centred.shape[1]):
            siblings = 0
            for other in range(count):
                siblings = gather(scratch, siblings, family.measures[other, m] if other != k else math.nan)
            centred[k, m] = family.measures[k, m] - (median(scratch, siblings) if siblings else 0.0)
            family.lane_values[k, m] = soft(centred[k, m])
        trace, lanes, c = family.traces.traces[e, k], family.lanes[k], family.columns[e, k]
        probe, is_heard = gauges.probes[c], trace.value == trace.value
        lanes.siblings = min(siblings, 4) / 2 if is_heard else -1.0
        lanes.step, lanes.gap = (
            soft(probe.step / NOISE) * is_heard,
            soft(trace.value / unit / 4) * (siblings > 0),
        )
        lanes.spread, lanes.familiarity = soft(trace.spread / unit), trace.familiarity
        lanes.fastest = soft(trace.fastest / unit) * is_heard
        lanes.sharpest = soft(probe.sharpest / NOISE) * is_heard
        lanes.still = math.log1p(min(probe.still, 100.0)) / 2 * is_heard
        if c >= 0:
            residual, sound = centred[k, _RESIDUAL] * unit, family.sound[e, k]
            departure = residual if residual == residual else trace.value
            sound[0] = probe.value if departure > -_SOUND * unit else sound[0]
            sound[1] = probe.value if departure < _SOUND * unit else sound[1]
            shown[c, 0], shown[c, 1], shown[c, 2] = (
                probe.value,
                probe.value - departure,
                sound[int(departure > 0)],
            )
            shown[c, 3] = swing_of(family.traces, e, k)
    for k in range(count):
        lanes = family.lanes[k]
        lanes.their_shift = lanes.their_residual = lanes.their_trend = 0
        for other in range(count):
            theirs, counts = family.lanes[other], other != k
            lanes.their_shift = max(lanes.their_shift, abs(theirs.shift) * counts)
            lanes.their_residual = max(lanes.their_residual, abs(theirs.residual) * counts)
            lanes.their_trend = max(lanes.their_trend, abs(theirs.trend) * counts)


@part
def _trace_signals(parts: CylinderConditioner, h: int, e: int, count: int) -> None:
    """Each exhaust's gap to its siblings' median, sample by sample."""
    gauges, columns = parts.gauges, parts.gas.columns[e]
    unit = NOISE * peak_of(gauges, e, Gauge.GAS.value)
    for t in range(parts.hop):
        heard = 0
        for k in range(count):
            sample = (
                sample_of(gauges, parts.hops, h * parts.hop + t, columns[k]) if columns[k] >= 0 else math.nan
            )
            sample = sample if sample == sample or columns[k] < 0 else gauges.probes[columns[k]].value
            parts.signals[k, t], heard = sample, gather(gauges.scratch, heard, sample)
        middle, ranked = median(gauges.scratch, heard), gauges.scratch
        for k in range(count):
            sample = parts.signals[k, t]
            # Without this sample the median lies half a rank farther from it.
            below, above = ranked[max(heard - 2, 0) // 2], ranked[(heard + 1) // 2]
            if heard % 2:
                others = 0.5 * (
                    (below if sample >= middle else middle) + (above if sample <= middle else middle)
                )
            else:
                others = below if sample > middle else above
            parts.signals[k, t] = bounded((sample - others) / unit) if heard > 1 else 0.0


@part
def _listen(parts: CylinderConditioner, e: int, k: int) -> None:
    """A bank of resonators keeps count of a regular swing for longer than a window."""
    row, move = parts.first_rows[e] + k, parts.gas.centred[k, _TREND]
    bank, lanes, loudest = parts.resonators[row], parts.lanes[row], 0.0
    drive = min(max(move, -10.0), 10.0) * math.sqrt(parts.gas.traces.steadiness[e]) if move == move else 0.0
    for p in range(len(parts.turns)):
        real = parts.turns[p, 0] * bank[p, 0] - parts.turns[p, 1] * bank[p, 1] + (1 - _SWING_KEPT) * drive
        bank[p, 0], bank[p, 1] = real, parts.turns[p, 1] * bank[p, 0] + parts.turns[p, 0] * bank[p, 1]
        loudest = max(loudest, math.sqrt(bank[p, 0] ** 2 + bank[p, 1] ** 2))
    size = bank[-1, 0] = _SWING_KEPT * bank[-1, 0] + (1 - _SWING_KEPT) * abs(drive)
    lanes.swing, lanes.regularity = soft(3 * loudest), loudest / (size + 0.1)
