"""Each engine's gauges, one value a hop, and the lanes that say what the engine is doing.

Sizes are shares of a gauge's peak, so they suit any unit. The few absolute lanes say when they are unknown.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import part
from ....kernels.structs import Doubles1, Floats2, Ints2, Record, Single, Struct
from ....stream.channels.engines import Engine, Gauge
from ....stream.channels.units import Conversion, conversion
from ..protocol import AIRSPEED, Hops

HOP_S = 6.0
NOISE = 0.005  # about a gauge's noise, as a share of its peak; it is the unit of most lanes
NOW, QUICK, MEDIUM, SLOW = range(4)  # a gauge's reading, and its lags
_RATES = (1.0, *(-math.expm1(-HOP_S / lag_s) for lag_s in (8, 25, 90)))
_HELD_HOPS = 2  # a missing reading is the last one for so long
_JUMP, _JUMP_KEPT = 0.04, math.exp(-HOP_S / 900)  # of its peak, in one sample; and for each hop
_VERSUS_RATE = -math.expm1(-HOP_S / 600)
_UNKNOWN = -0.5  # in a lane that is otherwise positive
_FLYING_KT = 40.0
# The unit of each absolute lane. Where none is stated, it is believed if the peak lies in this range.
_ABSOLUTE: dict[Gauge, tuple[str, float, float]] = {
    Gauge.GAS: ("degF", 1050, 2000),
    Gauge.HEAD: ("degF", 280, 800),
    Gauge.OIL_TEMPERATURE: ("degF", 165, 400),
    Gauge.OIL_PRESSURE: ("psi", 20, 150),
    Gauge.POWER: ("inHg", 8, 45),
    Gauge.AIRSPEED: ("kt", -1, 700),
}
_TEMPERATURES = (Gauge.GAS, Gauge.HEAD, Gauge.OIL_TEMPERATURE, Gauge.TURBINE_INLET)


class ProbeState(Record):
    """One column."""

    value: float  # the hop's median, which a dropout does not move
    sample: float  # the last
    missing: float  # hops
    peak: float
    step: float  # the hop's largest from one sample to the next, as a share of the peak
    jumped: float  # the sum of those that no gauge with a lag could make
    sharpest: float  # the most by which a step has lately exceeded the others of its hop
    still: float  # hops since it last changed


class _Peak(Record):
    peak: float
    versus: float  # how far it is from the other engines', less the usual, as a share of the peak
    usual_versus: float


class _Life(Record):
    running: float  # hops, or minus the hops since it stopped
    has_run: float
    is_flying: float


class EngineLanes(Record):
    speed: Single  # these eight are shares of their peaks
    fan: Single
    fuel_flow: Single
    power: Single
    lever: Single
    gas: Single
    head: Single
    oil_temperature: Single
    speed_trend: Single
    fuel_flow_trend: Single
    power_trend: Single
    lever_trend: Single
    gas_trend: Single
    head_trend: Single
    airspeed_trend: Single
    speed_slow_trend: Single
    fuel_flow_slow_trend: Single
    power_slow_trend: Single
    absolute_speed: Single
    absolute_power: Single
    absolute_gas: Single
    absolute_airspeed: Single
    age: Single
    is_turbine: Single
    rate: Single


class Gauges(Struct):
    """The probes are the channels, and then the `witnesses` from other rate groups."""

    REMEMBERED: ClassVar = {name: name for name in ("probes", "lags", "scales", "lives")}
    probes: Annotated[NDArray, ProbeState, 1]
    lowest: Doubles1  # a reading under this is a placeholder
    columns: Annotated[NDArray, np.int64, 3]  # engines × gauges × their probes
    counts: Ints2
    lags: Annotated[NDArray, np.float64, 3]  # engines × gauges × NOW to SLOW; NaN where it is missing
    scales: Annotated[NDArray, _Peak, 2]
    units: Annotated[NDArray, np.float64, 3]  # engines × gauges × a scale, an offset and the believed range
    lives: Annotated[NDArray, _Life, 1]
    lanes: Annotated[NDArray, EngineLanes, 1]
    lane_values: Floats2
    scratch: Doubles1

    def __init__(self, engines: Sequence[Engine], units: Sequence[str], row_s: float) -> None:
        """`row_s` is the time between the source's own rows."""
        self.witnesses = tuple(engine.number for engine in engines if Gauge.SPEED not in engine.gauges)
        self.witnesses += (AIRSPEED,) * (Gauge.AIRSPEED not in engines[0].gauges)
        told = {number: (len(units) + k,) for k, number in enumerate(self.witnesses)}
        self.probes, shape = ProbeState.zeros(len(units) + len(told)), (len(engines), len(Gauge))
        self.probes["value"] = self.probes["sample"] = np.nan
        self.lowest, self.scratch = np.full(len(self.probes), -1e6), np.zeros(len(self.probes) + 8)
        most = max(len(columns) for engine in engines for columns in engine.gauges.values())
        self.columns, self.counts = np.zeros((*shape, most), np.int64), np.zeros(shape, np.int64)
        self.lags, self.scales = np.full((*shape, len(_RATES)), np.nan), _Peak.zeros(*shape)
        self.units, self.lives = np.zeros((*shape, 4)), _Life.zeros(len(engines))
        for e, engine in enumerate(engines):
            borrowed = {Gauge.SPEED: told.get(engine.number, ()), Gauge.AIRSPEED: told.get(AIRSPEED, ())}
            for gauge, columns in (borrowed | dict(engine.gauges)).items():
                columns = columns if gauge in (Gauge.GAS, Gauge.HEAD) else columns[:1]
                self.columns[e, gauge, : len(columns)], self.counts[e, gauge] = columns, len(columns)
                self.units[e, gauge] = _absolute(gauge, units[columns[0]] if columns[0] < len(units) else "")
            self.lowest[engine.columns(*_TEMPERATURES)] = -150
        self.lane_values = np.zeros((len(engines), len(EngineLanes.FIELDS)), np.float32)
        self.lanes = EngineLanes.over(self.lane_values)
        self.lanes["is_turbine"] = [engine.is_turbine for engine in engines]
        self.lanes["rate"] = math.log(max(row_s, 1))


def _absolute(gauge: Gauge, stated: str) -> tuple[float, float, float, float]:
    wanted, low, high = _ABSOLUTE.get(gauge, ("", 0.0, 0.0))
    to = Conversion()
    with suppress(ValueError):
        if wanted and stated:
            to, low, high = conversion(stated, wanted), -math.inf, math.inf
    return to.scale, to.offset, low, high


@part
def soft(value: float) -> float:
    """Linear near zero and then a square root, up to ±10. NaN is 0."""
    value = min(max(value, -100.0), 100.0) if value == value else 0.0
    return value / math.sqrt(math.sqrt(1 + value * value))


@part
def median(values: NDArray, count: int) -> float:
    """Of the first `count`, which are sorted; NaN of none."""
    for i in range(1, count):
        value = values[i]
        for j in range(i):  # with no branch, since none could be predicted
            values[j], value = min(values[j], value), max(value, values[j])
        values[i] = value
    return 0.5 * (values[(count - 1) // 2] + values[count // 2]) if count else math.nan


@part
def gather(values: NDArray, count: int, value: float) -> int:
    """Add it to the first `count` unless it is NaN, and count them again."""
    values[count] = value
    return count + (value == value)


@part
def sample_of(gauges: Gauges, hops: Hops, t: int, c: int) -> float:
    channels = hops.samples.shape[1]
    sample = hops.samples[t, c] if c < channels else hops.speeds[t, c - channels]
    return sample if gauges.lowest[c] <= sample <= 1e8 else math.nan


@part
def resume(gauges: Gauges) -> None:
    """After a break nothing is known of the last moments, and the engine may have been stopped since."""
    for c in range(len(gauges.probes)):
        probe = gauges.probes[c]
        probe.value = probe.sample = math.nan
        probe.jumped = probe.sharpest = probe.still = 0
    for e in range(len(gauges.lives)):
        gauges.lives[e].running = gauges.lives[e].has_run = 0
        for g in range(gauges.lags.shape[1]):
            gauges.lags[e, g, NOW] = math.nan


@part
def read(gauges: Gauges, hops: Hops, first: int, hop: int) -> None:
    """Take the hop that begins at sample `first`."""
    for c in range(len(gauges.probes)):
        _read_probe(gauges, hops, first, hop, c)
    for e in range(len(gauges.lives)):
        for g in range(gauges.lags.shape[1]):
            _read_gauge(gauges, e, g)
        _follow_life(gauges, e)
    for e in range(len(gauges.lives)):
        for g in range(gauges.lags.shape[1] if len(gauges.lives) > 1 else 0):
            _compare(gauges, e, g)
        _write_lanes(gauges, e)


@part
def _read_probe(gauges: Gauges, hops: Hops, first: int, hop: int, c: int) -> None:
    probe, count, step, jumps, second = gauges.probes[c], 0, 0.0, 0.0, 0.0
    for t in range(first, first + hop):
        sample = sample_of(gauges, hops, t, c)
        if sample == sample:
            moved = sample - probe.sample
            second = max(second, min(abs(moved), abs(step))) if moved == moved else second
            step = moved if abs(moved) > abs(step) else step
            jumps += moved if abs(moved) > _JUMP * probe.peak else 0.0
            probe.sample, count = sample, gather(gauges.scratch, count, sample)
    value = median(gauges.scratch, count)
    probe.missing = 0 if count else probe.missing + 1
    if min(value, probe.value) > probe.peak and probe.value == probe.value:
        probe.peak = min(value, probe.value)
    probe.value = value if count or probe.missing > _HELD_HOPS else probe.value
    scale = max(probe.peak, abs(probe.value) if probe.value == probe.value else 0.0, 1e-9)
    probe.step, probe.jumped = step / scale, _JUMP_KEPT * probe.jumped + min(max(jumps / scale, -2.0), 2.0)
    alone, faded = math.copysign(abs(step) - second, step) / scale, _JUMP_KEPT * probe.sharpest
    probe.sharpest = alone if abs(alone) > abs(faded) else faded
    probe.still = 0 if step else probe.still + 1


@part
def _read_gauge(gauges: Gauges, e: int, g: int) -> None:
    lags, scale, count = gauges.lags[e, g], gauges.scales[e, g], 0
    for k in range(gauges.counts[e, g]):
        count = gather(gauges.scratch, count, gauges.probes[gauges.columns[e, g, k]].value)
    value, before = median(gauges.scratch, count), lags[NOW]
    for k in range(len(lags)):
        lags[k] = lags[k] + _RATES[k] * (value - lags[k]) if before == before else value
    if count and (before == before or not scale.peak):
        scale.peak = max(scale.peak, min(value, before) if before == before else value)


@part
def peak_of(gauges: Gauges, e: int, g: int) -> float:
    now = gauges.lags[e, g, NOW]
    return max(gauges.scales[e, g].peak, now if now == now else 0.0, 1e-9)


@part
def share_of(gauges: Gauges, e: int, g: int) -> float:
    return gauges.lags[e, g, NOW] / peak_of(gauges, e, g)


@part
def absolute(gauges: Gauges, e: int, g: int, reading: float) -> float:
    """In the unit of _ABSOLUTE, or NaN."""
    unit = gauges.units[e, g]
    return reading * unit[0] + unit[1] if unit[2] < peak_of(gauges, e, g) < unit[3] else math.nan


@part
def _follow_life(gauges: Gauges, e: int) -> None:
    """The first gauge that it has of these says whether it runs: speed, gas, fuel flow, oil pressure."""
    life, now = gauges.lives[e], gauges.lags[e, :, NOW]
    speed, gas, flow = now[Gauge.SPEED.value], now[Gauge.GAS.value], now[Gauge.FUEL_FLOW.value]
    if speed == speed:
        least = 10 if gauges.lanes[e].is_turbine or peak_of(gauges, e, Gauge.SPEED.value) < 120 else 300
        runs = speed > least and share_of(gauges, e, Gauge.SPEED.value) > 0.1
    elif gas == gas:
        runs = gas > 250 and share_of(gauges, e, Gauge.GAS.value) > 0.35
    elif flow == flow:
        runs = share_of(gauges, e, Gauge.FUEL_FLOW.value) > 0.02
    else:
        runs = not share_of(gauges, e, Gauge.OIL_PRESSURE.value) <= 0
    life.running = max(life.running, 0.0) + 1 if runs else min(life.running, 0.0) - 1
    life.has_run = max(life.has_run, runs)
    life.is_flying = absolute(gauges, e, Gauge.AIRSPEED.value, now[Gauge.AIRSPEED.value]) > _FLYING_KT


@part
def _compare(gauges: Gauges, e: int, g: int) -> None:
    scale, count, peak = gauges.scales[e, g], 0, 1e-9
    for other in range(len(gauges.lives)):
        peak = max(peak, peak_of(gauges, other, g))
        if other != e and gauges.lives[other].running > 0:
            count = gather(gauges.scratch, count, gauges.lags[other, g, NOW])
    versus = (gauges.lags[e, g, NOW] - median(gauges.scratch, count)) / peak
    if abs(versus - scale.usual_versus) < 0.08:
        scale.usual_versus += _VERSUS_RATE * (versus - scale.usual_versus)
    scale.versus = versus - scale.usual_versus if versus == versus else 0.0


@part
def _known(value: float, most: float) -> float:
    return min(max(value, 0.0), most) if value == value else _UNKNOWN


@part
def _share(gauges: Gauges, e: int, g: int) -> float:
    return _known(share_of(gauges, e, g), 1.0)


@part
def _trend(gauges: Gauges, e: int, g: int, lag: int) -> float:
    """In hundredths of its peak."""
    return soft(100 * (gauges.lags[e, g, NOW] - gauges.lags[e, g, lag]) / peak_of(gauges, e, g))


@part
def _write_lanes(gauges: Gauges, e: int) -> None:
    lanes, now = gauges.lanes[e], gauges.lags[e, :, NOW]
    speed, flow, power, lever = Gauge.SPEED.value, Gauge.FUEL_FLOW.value, Gauge.POWER.value, Gauge.LEVER.value
    gas, head, airspeed = Gauge.GAS.value, Gauge.HEAD.value, Gauge.AIRSPEED.value
    lanes.speed, lanes.fan = _share(gauges, e, speed), _share(gauges, e, Gauge.FAN.value)
    lanes.fuel_flow, lanes.power = _share(gauges, e, flow), _share(gauges, e, power)
    lanes.lever, lanes.gas, lanes.head = (
        _share(gauges, e, lever),
        _share(gauges, e, gas),
        _share(gauges, e, head),
    )
    lanes.oil_temperature = _share(gauges, e, Gauge.OIL_TEMPERATURE.value)
    lanes.speed_trend, lanes.speed_slow_trend = (
        _trend(gauges, e, speed, MEDIUM),
        _trend(gauges, e, speed, SLOW),
    )
    lanes.fuel_flow_trend = _trend(gauges, e, flow, MEDIUM)
    lanes.fuel_flow_slow_trend = _trend(gauges, e, flow, SLOW)
    lanes.power_trend, lanes.power_slow_trend = (
        _trend(gauges, e, power, MEDIUM),
        _trend(gauges, e, power, SLOW),
    )
    lanes.lever_trend, lanes.gas_trend = _trend(gauges, e, lever, MEDIUM), _trend(gauges, e, gas, MEDIUM)
    lanes.head_trend, lanes.airspeed_trend = (
        _trend(gauges, e, head, MEDIUM),
        _trend(gauges, e, airspeed, MEDIUM),
    )
    in_percent = peak_of(gauges, e, speed) < 120
    full = 100.0 if in_percent else math.nan if lanes.is_turbine else 2500.0
    lanes.absolute_speed = _known(now[speed] / full, 2.5)
    manifold = math.nan if lanes.is_turbine else absolute(gauges, e, power, now[power])
    lanes.absolute_power = _known(manifold / 30, 2.0)
    lanes.absolute_gas = _known(absolute(gauges, e, gas, now[gas]) / 1400, 1.5)
    lanes.absolute_airspeed = _known(absolute(gauges, e, airspeed, now[airspeed]) / 80, 2.0)
    running = gauges.lives[e].running
    lanes.age = math.copysign(math.log1p(min(abs(running), 150.0)), running) / 3
