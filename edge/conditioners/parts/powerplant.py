"""The conditioner of `powerplant`: a row each for an engine's power, heat and oil, and one for each bus.

They are apart so that one trouble never masks another.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import part
from ....kernels.structs import Doubles1, Ints2, Record, Single, Struct
from ....stream.channels.engines import Engine, Gauge
from ....stream.channels.layout import SHARED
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
    Gauges,
    absolute,
    gather,
    median,
    peak_of,
    read,
    resume,
    sample_of,
    share_of,
    soft,
)
from .systems import OUTPUTS, PARTNERS, RELATIONS, VOLTS, Relation, System, plan_systems, readings_of
from .traces import Traces, departure_of, follow, start_over

_LEAST_VOLTS = 5.0  # an input that has never read more is not connected
_MEASURES = {
    Gauge.SPEED: "speed", Gauge.FAN: "speed", Gauge.FUEL_FLOW: "fuel flow", Gauge.POWER: "power",
    Gauge.GAS: "exhaust", Gauge.HEAD: "hottest head", Gauge.OIL_PRESSURE: "oil pressure",
    Gauge.OIL_TEMPERATURE: "oil temperature", Gauge.VOLTS: "bus voltage",
}  # fmt: skip


class _SystemLanes(Record):
    """Of the row's own gauge, in units of noise: the median over its probes, unless it says otherwise."""

    signal: Single
    residual: Single
    least_residual: Single
    greatest_residual: Single
    shift: Single
    least_shift: Single
    greatest_shift: Single
    trend: Single
    slow_trend: Single
    spread: Single
    familiarity: Single
    jumped: Single
    step: Single
    still: Single
    fastest: Single
    creep: Single
    sharpest: Single
    share: Single
    absolute: Single
    versus: Single  # the other engines
    probes: Single
    is_power: Single
    is_heat: Single
    is_oil: Single  # −1 for a bus, and −2 for a second bus
    is_stand_in: Single  # the gauge is not the one that this row usually has


class _PartnerLanes(Record):
    residual: Single
    shift: Single
    creep: Single
    versus: Single
    jumped: Single
    still: Single  # −1 if it is missing


_OWN, _EACH = len(_SystemLanes.FIELDS), len(_PartnerLanes.FIELDS)


class _Place(Record):
    """A `Span`, for compiled code."""

    gauge: int
    relation: int
    first: int
    count: int


class _Row(Record):
    system: int
    engine: int


class _Readings(Struct):
    REMEMBERED: ClassVar = {"traces": "traces"}
    columns: Ints2  # engines × readings, or −1
    traces: Traces

    def __init__(self, engines: Sequence[Engine], relation: Relation) -> None:
        columns = [readings_of(engine, relation) for engine in engines]
        most = max(*map(len, columns), 1)
        self.columns = np.array([[*own, *[-1] * (most - len(own))] for own in columns], np.int64)
        self.traces = Traces(len(columns), most, relation.keys, relation.settles_s)


class PowerplantConditioner(PartConditioner):
    REMEMBERED: ClassVar = {name: name for name in ("gauges", *RELATIONS)}
    LANES = _OWN + PARTNERS * _EACH + ENGINE_LANES
    readings: Annotated[NDArray, _Readings, 1]
    systems: Annotated[NDArray, _Row, 1]
    places: Annotated[NDArray, _Place, 2]  # for each row, its own gauge and then its partners
    lanes: Annotated[NDArray, _SystemLanes, 1]
    partners: Annotated[NDArray, _PartnerLanes, 1]
    partner_values: Annotated[NDArray, np.float32, 2]
    signal: Doubles1

    def _lay_out(self, engines: Sequence[Engine]) -> tuple[PartRow, ...]:
        self._sets = [_Readings(engines, relation) for relation in RELATIONS.values()]
        self.gas, self.output, self.heat, self.oil, self.volts = self._sets
        self.readings, plans = np.array([each.address for each in self._sets]), plan_systems(engines)
        # Beside a lever, speed and power are judged, and are no part of the setting.
        self.output.traces.widths[[Gauge.LEVER in engine.gauges for engine in engines], 1:] = np.inf
        self.systems, self.places = _Row.zeros(len(plans)), _Place.zeros(len(plans), 1 + PARTNERS)
        self.lane_values = np.zeros((len(plans), _OWN + PARTNERS * _EACH), np.float32)
        self.lanes, self.signal = _SystemLanes.over(self.lane_values), np.zeros(int(HOP_S))
        self.partner_values = np.zeros((1, _EACH), np.float32)
        self.partners, rows = _PartnerLanes.over(self.partner_values), []
        for row, (system, e, spans, is_stand_in) in enumerate(plans):
            self.systems[row], self.places[row, : len(spans)] = (system, e), list(map(tuple, spans))
            lanes, bus = self.lanes[row], spans[0].first + 1 if system == System.BUS else 0
            lanes["is_power"], lanes["is_heat"] = system == System.POWER, system == System.HEAT
            lanes["is_oil"], lanes["is_stand_in"] = (system == System.OIL) - bus, is_stand_in
            name = (engines[e].name, "electrical system", "second bus")[bus]
            rows.append(PartRow(f"{name}/{system.name.lower()}", name, SHARED if bus else engines[e].number))
        return tuple(rows)

    def columns_of(self, row: int) -> list[int]:
        """Those of the row's own gauge."""
        _, number, first, count = self.places[row, 0].tolist()
        return self._sets[number].columns[self.systems[row]["engine"], first : first + count].tolist()

    def trouble(self, row: int, hop: int, cause: str) -> Symptom:
        engine, gauge = self.engines[self.systems[row]["engine"]], Gauge(self.places[row, 0]["gauge"])
        own = self.columns_of(row)
        heard = sorted(self._heard(hop, own), key=lambda c: self.shown[hop, c, 0]) or own
        explained = {
            "power_loss": [c for c in engine.columns() if c not in engine.columns(Gauge.AIRSPEED)],
            "magneto": engine.columns(Gauge.GAS, Gauge.TURBINE_INLET, Gauge.HEAD, Gauge.SPEED),
            "overheating": own + engine.columns(Gauge.OIL_TEMPERATURE),
            "oil_loss": own + engine.columns(Gauge.OIL_TEMPERATURE),
        }.get(cause, own)
        is_certain = len(heard) > 1 or (
            cause == "power_loss" and len(engine.columns(*OUTPUTS, Gauge.GAS)) > 1
        )
        c = heard[-1 if cause == "overheating" else len(heard) // 2]
        measures = "manifold pressure" if gauge == Gauge.POWER and not engine.is_turbine else _MEASURES[gauge]
        found = self._trouble(hop, c, cause, explained, is_certain, measures)
        return replace(found, size=found.reading - found.usual)  # no sibling says what it should read

    @staticmethod
    @part
    def condition(parts: "PowerplantConditioner") -> bool:
        hops, gauges = parts.hops, parts.gauges
        if hops.fresh:
            resume(gauges)
        if hops.opening:
            _heed(parts)
        for h in range(hops.count):
            read(gauges, hops, h * parts.hop, parts.hop)
            fastest = 0
            for e in range(len(gauges.lives)):
                if (
                    share_of(gauges, e, Gauge.SPEED.value)
                    > share_of(gauges, fastest, Gauge.SPEED.value) + 0.05
                ):
                    fastest = e
                for number in range(VOLTS):
                    _follow(parts, parts.readings[number], h, e, e)
            _follow(parts, parts.readings[VOLTS], h, 0, fastest)
            for row in range(len(parts.systems)):
                is_bus = parts.systems[row].system == System.BUS.value
                _condition(parts, h, row, fastest if is_bus else parts.systems[row].engine)
        return True


@part
def _heed(parts: PowerplantConditioner) -> None:
    """No reading is learned while a row that reads it has an alarm."""
    for is_alarmed in (False, True):
        for row in range(len(parts.systems)):
            for k in range(1 + PARTNERS if parts.hops.alarmed[row] == is_alarmed else 0):
                place = parts.places[row, k]
                traces = parts.readings[place.relation].traces.traces[parts.systems[row].engine]
                for i in range(place.first, place.first + place.count):
                    traces[i].is_alarmed = is_alarmed


@part
def _follow(parts: PowerplantConditioner, readings: _Readings, h: int, e: int, engine: int) -> None:
    hops, gauges, traces = parts.hops, parts.gauges, readings.traces
    if readings.columns[e, 0] < 0:
        return
    for i in range(readings.columns.shape[1]):
        c = readings.columns[e, i]
        traces.traces[e, i].value = gauges.probes[c].value if c >= 0 else math.nan
    if (hops.fresh and not h) or gauges.lives[engine].running == -STOPPED_HOPS:
        start_over(traces, e)
    follow(traces, e, gauges, engine)
    for i in range(readings.columns.shape[1]):
        trace, c = traces.traces[e, i], readings.columns[e, i]
        if c >= 0:
            shown = parts.shown[h % ROUND_HOPS, c]
            shown[0], shown[1], shown[2] = trace.value, trace.value - departure_of(trace), trace.before


@part
def _condition(parts: PowerplantConditioner, h: int, row: int, engine: int) -> None:
    """A bus is judged by the `engine` that turns fastest."""
    gauges, system, place = parts.gauges, parts.systems[row].system, parts.places[row, 0]
    readings, lanes = parts.readings[place.relation], parts.lanes[row]
    columns = readings.columns[parts.systems[row].engine, place.first : place.first + place.count]
    peak = peak_of(gauges, engine, place.gauge)
    if system == System.BUS.value:
        peak = max(gauges.probes[columns[0]].peak, 1e-9)
    level = _describe(parts, row, columns, NOISE * peak)
    lanes.share, lanes.versus = (
        min(max(level / peak, -0.25), 2.0) if level == level else -0.5,
        soft(gauges.scales[engine, place.gauge].versus / NOISE / 2),
    )
    lanes.absolute = _absolute(gauges, engine, place.gauge, level, peak)
    for t in range(parts.hop):
        count = 0
        for c in columns:
            count = gather(gauges.scratch, count, sample_of(gauges, parts.hops, h * parts.hop + t, c))
        parts.signal[t] = bounded((median(gauges.scratch, count) if count else level) / (NOISE * peak))
    for k in range(PARTNERS):
        _describe_partner(parts, parts.places[row, 1 + k], parts.systems[row].engine)
        for lane in range(_EACH):
            parts.lane_values[row, _OWN + k * _EACH + lane] = parts.partner_values[0, lane]
    write_row(parts, h, row, engine, parts.signal)

    life, doubt = gauges.lives[engine], Doubt.NONE.value
    may_have_failed = life.is_flying > 0 or (life.has_run > 0 and life.running > -STOPPED_HOPS)
    if life.running <= 0 and not (system == System.POWER.value and may_have_failed):
        doubt = Doubt.AT_REST.value
    elif (level != level and system != System.POWER.value) or (
        system == System.BUS.value and peak < _LEAST_VOLTS
    ):
        doubt = Doubt.MISSING.value
    parts.hops.doubts[h, row] = doubt


@part
def _describe(parts: PowerplantConditioner, row: int, columns: NDArray[np.int64], unit: float) -> float:
    """Write the lanes that come from the traces and probes of the row's own gauge. Gives its reading."""
    gauges, place, lanes, level = parts.gauges, parts.places[row, 0], parts.lanes[row], math.nan
    traces, ranked = parts.readings[place.relation].traces.traces[parts.systems[row].engine], gauges.scratch
    for measure in range(13):
        count = 0
        for k in range(len(columns)):
            trace, probe = traces[place.first + k], gauges.probes[columns[k]]
            value = (
                trace.value, trace.residual / unit, trace.shift / unit, (trace.value - trace.quick) / unit,
                (trace.value - trace.slow) / unit, trace.spread / unit, trace.familiarity,
                probe.jumped / (4 * NOISE), probe.step / NOISE, probe.still, trace.fastest / unit,
                trace.creep / unit, probe.sharpest / NOISE,
            )[measure]  # fmt: skip
            count = gather(ranked, count, value + 0 * trace.value)
        middle = median(ranked, count)
        least, greatest = (soft(ranked[0]), soft(ranked[count - 1])) if count else (0.0, 0.0)
        if measure == 0:
            level, lanes.probes = middle, min(count, 4) / 2 if count else -1.0
        elif measure == 1:
            lanes.residual, lanes.least_residual, lanes.greatest_residual = bounded(middle), least, greatest
        elif measure == 2:
            lanes.shift, lanes.least_shift, lanes.greatest_shift = soft(middle), least, greatest
        else:  # these are in the order of their lanes
            parts.lane_values[row, _TREND + measure - 3] = soft(middle)
    return level


_TREND = _SystemLanes.FIELDS.index("trend")


@part
def _absolute(gauges: Gauges, e: int, gauge: int, reading: float, peak: float) -> float:
    """About 0 for a usual reading at power, and −2 for a low one or one in an unknown unit."""
    value = absolute(gauges, e, gauge, reading)
    if gauge == Gauge.VOLTS.value:
        value = 10 * (reading / (14.0 if peak < 20 else 28.0 if peak < 40 else peak) - 1)
    elif gauge == Gauge.HEAD.value:
        value = value / 100 - 4
    elif gauge == Gauge.OIL_TEMPERATURE.value:
        value = value / 50 - 4
    else:
        value = value / 30 - 2 if gauge == Gauge.OIL_PRESSURE.value else math.nan
    return min(max(value, -2.0), 2.0) if value == value else -2.0


@part
def _describe_partner(parts: PowerplantConditioner, place: _Place, e: int) -> None:
    gauges, readings, lanes = parts.gauges, parts.readings[place.relation], parts.partners[0]
    trace, probe = readings.traces.traces[e, place.first], gauges.probes[readings.columns[e, place.first]]
    if not place.count or trace.value != trace.value:
        lanes.residual = lanes.shift = lanes.creep = lanes.versus = lanes.jumped = 0
        lanes.still = -1
        return
    unit = 2 * NOISE * peak_of(gauges, e, place.gauge)
    lanes.residual, lanes.shift = soft(trace.residual / unit), soft(trace.shift / unit)
    lanes.creep = soft(trace.creep / unit)
    lanes.versus, lanes.jumped = (
        soft(gauges.scales[e, place.gauge].versus / NOISE / 2),
        soft(probe.jumped / NOISE / 8),
    )
    lanes.still = math.log1p(min(probe.still, 100.0)) / 2
