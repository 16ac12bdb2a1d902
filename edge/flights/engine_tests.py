"""The tests that a pilot runs on a piston engine, found in its log: magneto checks and lean sweeps.

The thresholds were set on 40 flights in Garmin G1000, Garmin G3X and JPI logs. Those hold many
magneto checks but no slow sweep, so they showed only what a sweep is not: a climb, or a quick pull.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...stream.block import Block
from ...stream.channels.engines import Engine, Gauge, engines_of
from ...stream.channels.units import conversion, differ, measure_of
from ...stream.readers.columns import ColumnMeaning

_RUN_UP_RPM, _GEARED_RUN_UP_RPM, _LEAST_CRUISE_RPM = (1250, 2350), (2900, 4600), 1900
_FASTEST_TAXI = 45  # kt, mph or km/h; an airspeed gauge reads up to 25 kt on a parked aircraft
_LONGEST_RUN_UP_S, _LONGEST_ON_ONE_S, _SLOWEST_ROWS_S = 300, 30, 2.0
_LEAST_DROP_RPM, _SAME_SPEED, _SETTLING_S = 20, 0.05, 3
_NO_RISE_F, _LEAST_RISE_F, _CLEAR_RISE_F = 3, 8, 20
_STEADY = 0.03  # of the speed and the manifold pressure, which a sweep of the mixture leaves alone
_LONGEST_SIDE_S, _LEAST_FLOW_CHANGE = 600, 0.02
_LAG_S, _FASTEST_LEANING = 6, 0.06  # of the fuel flow within the probes' lag; a quicker pull shows only lag
_LEAST_TO_PEAK_F, _LEAST_PAST_PEAK_F = 30, 10


@dataclass(frozen=True)
class OnOneMagneto:
    """`rises` has each cylinder's change of exhaust temperature. `not_rising` includes those `falling`."""

    drop_rpm: float
    rises: dict[int, float]
    not_rising: tuple[int, ...]
    falling: tuple[int, ...]


@dataclass(frozen=True)
class MagnetoCheck:
    """A log does not say which magneto is the left one, so they are in the order that they were tried."""

    engine: str
    start_s: float
    end_s: float
    rpm: float
    unit: str
    magnetos: tuple[OnOneMagneto, ...]
    channels: tuple[str, ...]

    @property
    def failed(self) -> list[int]:
        """The cylinders whose exhaust fell on either magneto, in order."""
        return sorted({number for magneto in self.magnetos for number in magneto.falling})


@dataclass(frozen=True)
class ExhaustPeak:
    cylinder: int
    t_s: float
    temperature: float
    fuel_flow: float


@dataclass(frozen=True)
class LeanSweep:
    """`peaks` are in the order that they came, so the leanest cylinder is first."""

    engine: str
    start_s: float
    end_s: float
    unit: str
    flow_unit: str
    peaks: tuple[ExhaustPeak, ...]
    unpeaked: tuple[int, ...]
    channels: tuple[str, ...]

    @property
    def spread(self) -> float:
        """Of the fuel flow between the first peak and the last."""
        return float(np.ptp([peak.fuel_flow for peak in self.peaks]))


EngineTest = MagnetoCheck | LeanSweep


def engine_tests(blocks: Sequence[Block], columns: Mapping[str, ColumnMeaning]) -> tuple[EngineTest, ...]:
    """In order of time. An engine needs its speed and at least two exhausts in one rate group."""
    found: list[EngineTest] = []
    for block in blocks:
        names = [columns[name].stands_for if name in columns else name for name in block.channels]
        for engine in engines_of(names, block.units):
            if Gauge.SPEED in engine.gauges and sum(own.gas is not None for own in engine.cylinders) > 1:
                run = _Run(block, engine)
                found += [*run.magneto_checks(), *run.lean_sweeps()]
    return tuple(sorted(found, key=lambda test: test.start_s))


class _Dip(NamedTuple):
    start: int
    end: int
    rpm: float
    drop_rpm: float
    rise: float


class _Run:
    """One engine's readings in an unbroken stretch of a log."""

    def __init__(self, block: Block, engine: Engine) -> None:
        self._block, self._engine = block, engine
        exhausts = {own.number: own.gas for own in engine.cylinders if own.gas is not None}
        self._numbers, self._exhausts = list(exhausts), block.data[:, list(exhausts.values())]
        self._speed, self._unit = self._reading(Gauge.SPEED), self._unit_of(Gauge.GAS)
        is_other = differ(self._unit, "°F") and measure_of(self._unit) == "temperature"
        self._degree_f = conversion("°F", self._unit).scale if is_other else 1.0

    def magneto_checks(self) -> Iterator[MagnetoCheck]:
        """The speed dips twice during a run-up, and the exhausts warm in both dips.

        They stay level when the propeller is cycled, and they cool with less throttle or carburettor heat.
        """
        speed, dt = self._speed, self._block.dt
        is_on_ground = ~(self._reading(Gauge.AIRSPEED) > _FASTEST_TAXI)
        for low, high in (_RUN_UP_RPM, _GEARED_RUN_UP_RPM) if dt <= _SLOWEST_ROWS_S else ():
            for first, stop in _stretches((low < speed) & (speed < high) & is_on_ground):
                if (stop - first) * dt > _LONGEST_RUN_UP_S:
                    continue
                tops = [first + row for row in _tops(speed[first:stop], _LEAST_DROP_RPM)]
                dips = [dip for before, after in pairwise(tops) if (dip := self._dip(before, after))]
                # The exhausts also warm while the throttle is being set, but less, or at the very start.
                dips = [dip for dip in dips if (dip.start - first) * dt >= _SETTLING_S]
                used: set[_Dip] = set()
                for one, other in sorted(pairwise(dips), key=lambda pair: -pair[0].rise - pair[1].rise):
                    is_soon = (other.start - one.end) * dt < _LONGEST_ON_ONE_S
                    if is_soon and abs(other.rpm / one.rpm - 1) < _SAME_SPEED and not used & {one, other}:
                        used |= {one, other}
                        yield self._check(one, other)

    def _dip(self, before: int, after: int) -> _Dip | None:
        """Between two tops of the speed, if the engine ran on one magneto there."""
        speed, dt = self._speed[before : after + 1], self._block.dt
        bottom, top = speed.min(), min(speed[0], speed[-1])
        low = np.flatnonzero(speed <= bottom + 0.4 * (top - bottom))
        start = np.flatnonzero(speed[: low[0]] >= top - 0.2 * (top - bottom))[-1]
        rpm = float(speed[max(0, start - round(2 / dt)) : start + 1].max())
        first, last = before + start, before + low[-1] + 1
        rise = median(self._rises(first, last).values() or [0])
        if rise < _LEAST_RISE_F * self._degree_f or not 2 <= (last - first) * dt <= _LONGEST_ON_ONE_S:
            return None
        return _Dip(first, last, rpm, rpm - float(np.median(speed[low])), rise)

    def _check(self, first: _Dip, second: _Dip) -> MagnetoCheck:
        """Both rises are from before the first dip, since the probes have no time to cool between the two."""
        magnetos = []
        for dip in (first, second):
            rises = self._rises(first.start, dip.end)
            is_telling = median(rises.values() or [0]) >= _CLEAR_RISE_F * self._degree_f
            least = (_NO_RISE_F if is_telling else -_CLEAR_RISE_F) * self._degree_f
            flat = tuple(n for n, rise in rises.items() if rise < least)
            falling = tuple(n for n, rise in rises.items() if rise < -_CLEAR_RISE_F * self._degree_f)
            magnetos.append(OnOneMagneto(dip.drop_rpm, rises, flat, falling))
        times, shown = (self._time(first.start), self._time(second.end)), self._names(Gauge.SPEED, Gauge.GAS)
        return MagnetoCheck(self._engine.name, *times, first.rpm, self._unit, tuple(magnetos), shown)

    def _rises(self, start: int, end: int) -> dict[int, float]:
        rises = (self._exhausts[end] - self._exhausts[start]).tolist()
        return {n: rise for n, rise in zip(self._numbers, rises, strict=True) if np.isfinite(rise)}

    def lean_sweeps(self) -> Iterator[LeanSweep]:
        """The fuel flow falls at a steady speed and manifold pressure, and most exhausts pass a peak."""
        flow, dt = self._reading(Gauge.FUEL_FLOW), self._block.dt
        is_at_power = (self._speed > _LEAST_CRUISE_RPM) & (flow > 0)
        step, side, done = max(1, round(1 / dt)), round(_LONGEST_SIDE_S / dt), 0
        for first, stop in _stretches(is_at_power & np.isfinite(self._exhausts).any(axis=1)):
            heat = np.nanmean(self._exhausts[first:stop:step], axis=1)
            for top in (first + step * row for row in _tops(heat, _LEAST_PAST_PEAK_F * self._degree_f)):
                rows = self._leaning(top, max(first, done, top - side), min(stop, top + side), flow)
                if top >= done and (sweep := self._sweep(rows, flow)):
                    done = rows.stop
                    yield sweep

    def _leaning(self, top: int, first: int, stop: int, flow: NDArray) -> slice:
        """The rows about `top` in which the power is steady and the fuel flow only falls, slowly."""
        ends, lag = [], max(1, round(_LAG_S / self._block.dt))
        for rows, sign in ((np.arange(top, min(first, top) - 1, -1), 1), (np.arange(top, stop), -1)):
            onward = sign * flow[rows]
            stops = np.maximum.accumulate(onward) - onward > _LEAST_FLOW_CHANGE * flow[top]
            stops[lag:] |= onward[lag:] - onward[:-lag] > _FASTEST_LEANING * flow[top]
            for reading in (self._speed, self._reading(Gauge.POWER)):
                stops |= np.abs(reading[rows] - reading[top]) > _STEADY * abs(reading[top])
            onward = onward[: max(1, np.argmax(stops) - lag) if stops.any() else None]
            ends.append(rows[np.argmax(onward >= onward.max() - 0.5 * _LEAST_FLOW_CHANGE * flow[top])])
        return slice(ends[0], ends[1] + 1)

    def _sweep(self, rows: slice, flow: NDArray) -> LeanSweep | None:
        flow, peaks = flow[rows], []
        for number, heat in zip(self._numbers, self._exhausts[rows].T, strict=True):
            if not np.isfinite(heat).all():
                continue
            # The middle of a flat top is steadier than its one highest reading.
            at = int(np.median(np.flatnonzero(heat >= heat.max() - 2 * self._degree_f)))
            rise_f, fall_f = (heat.max() - heat[[0, -1]]) / self._degree_f
            is_passed = min(flow[0] - flow[at], flow[at] - flow[-1]) >= _LEAST_FLOW_CHANGE * flow[at]
            if rise_f >= _LEAST_TO_PEAK_F and fall_f >= _LEAST_PAST_PEAK_F and is_passed:
                t_s = self._time(rows.start + at)
                peaks.append(ExhaustPeak(number, t_s, float(heat.max()), float(flow[at])))
        if len(peaks) <= max(1, len(self._numbers) / 2):
            return None
        return LeanSweep(
            self._engine.name,
            self._time(rows.start),
            self._time(rows.stop - 1),
            self._unit,
            self._unit_of(Gauge.FUEL_FLOW),
            tuple(sorted(peaks, key=lambda peak: (peak.t_s, peak.cylinder))),
            tuple(n for n in self._numbers if n not in {peak.cylinder for peak in peaks}),
            self._names(Gauge.FUEL_FLOW, Gauge.GAS),
        )

    def _reading(self, gauge: Gauge) -> NDArray[np.float32]:
        """All NaN if the engine has no such gauge."""
        data, columns = self._block.data, self._engine.columns(gauge)
        return data[:, columns[0]] if columns else np.broadcast_to(np.float32("nan"), len(data))

    def _unit_of(self, gauge: Gauge) -> str:
        return self._block.units[self._engine.columns(gauge)[0]] if self._block.units else ""

    def _names(self, *gauges: Gauge) -> tuple[str, ...]:
        return tuple(self._block.channels[c] for c in self._engine.columns(*gauges))

    def _time(self, row: int) -> float:
        return float(self._block.t0 + row * self._block.dt)


def _stretches(wanted: NDArray[np.bool_]) -> list[list[int]]:
    """The first row and the stop of each run of true rows."""
    return np.flatnonzero(np.diff(wanted, prepend=False, append=False)).reshape(-1, 2).tolist()


def _tops(values: NDArray, depth: float) -> Iterator[int]:
    """The highest row between each two dips of at least `depth`, and before the first and after the last."""
    top, highest, lowest, is_rising = 0, -np.inf, np.inf, True
    for row, value in enumerate(values.tolist()):
        if not is_rising:
            lowest = min(lowest, value)
            if value - lowest >= depth:
                top, highest, is_rising = row, value, True
        elif value > highest:
            top, highest = row, value
        elif highest - value >= depth:
            yield top
            lowest, is_rising = value, False
    if is_rising:
        yield top
