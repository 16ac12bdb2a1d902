"""A flight's engine gauges read once a second, across its rate groups: when it flies, and at what power."""

import warnings
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...stream.block import Block
from ...stream.channels.engines import Engine, Gauge, engines_of
from ...stream.channels.naming import unit_of
from ...stream.channels.units import Conversion, conversion, is_unit, measure_of

_TEMPERATURES = (Gauge.GAS, Gauge.HEAD, Gauge.OIL_TEMPERATURE, Gauge.TURBINE_INLET)
_STANDARD_UNITS = {"temperature": "degF", "speed": "kt", "pressure": "psi"}
_FLYING_KT, _TURBINE_FLYING_KT = 55, 110  # a little above the speeds at which they stall
_POWER_RPM = 1900  # above a run-up, and below any cruise
_TURBINE_POWER = 0.85  # of the core's top speed
_CRUISE_SHARE = 0.65  # of the usual fuel flow, manifold pressure and lever at such speeds
_BURNING_F, _POWER_F = 600, 1200  # a piston engine's exhaust, at idle in a glide and at a low cruise
_HOTTEST_C = 950  # an exhaust that reads more than this is in °F


class Panel:
    """Columns are numbered as in `channels`. Readings are in °F, psi and knots, where the unit is known."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        units = {n: b.units[c] if b.units else "" for b in blocks for c, n in enumerate(b.channels)}
        self.blocks, self.channels = blocks, tuple(units)
        self.units = tuple(unit or unit_of(name) for name, unit in units.items())
        self.engines = engines_of(self.channels, self.units)
        self.times = np.unique(np.concatenate([np.arange(np.ceil(b.t0), b.end_s) for b in blocks]))

    @cached_property
    def _as_logged(self) -> NDArray[np.float32]:
        table = np.full((len(self.times), len(self.channels)), np.nan, np.float32)
        for block in self.blocks:
            inside = np.flatnonzero((self.times >= block.t0) & (self.times < block.end_s))
            rows = np.minimum((self.times[inside] - block.t0) / block.dt, block.rows - 1).astype(int)
            table[inside[:, None], [self.channels.index(name) for name in block.channels]] = block.data[rows]
        return table

    @cached_property
    def conversions(self) -> list[Conversion]:
        """From each column's unit. Where none is stated, a manifold pressure is in inHg, and temperatures
        are in °C on a turbine or with a cool exhaust."""
        units = list(self.units)
        for engine in self.engines:
            hottest = _percentile(self._as_logged[:, engine.columns(Gauge.GAS)], 90)
            for c in (c for c in engine.columns(*_TEMPERATURES) if not is_unit(units[c])):
                units[c] = "degC" if engine.is_turbine or hottest < _HOTTEST_C else "degF"
            for c in (c for c in engine.columns(Gauge.POWER) if not (units[c] or engine.is_turbine)):
                units[c] = "inHg"
        return [
            conversion(unit, _STANDARD_UNITS.get(measure_of(unit), unit) if is_unit(unit) else unit)
            for unit in units
        ]

    @cached_property
    def readings(self) -> NDArray[np.float64]:
        """`times` × `channels`."""
        scales, offsets = np.array([(c.scale, c.offset) for c in self.conversions]).T
        return self._as_logged * scales + offsets

    @cached_property
    def steps(self) -> list[float]:
        """The resolution of each column, in its own unit."""
        values = (np.unique(column[np.isfinite(column)]) for column in self._as_logged.T)
        return [float(np.diff(seen).min()) if len(seen) > 10 else 0.1 for seen in values]

    def gauge(self, engine: Engine, gauge: Gauge) -> NDArray[np.float64]:
        """The median of its exhausts or heads, or the first of any other gauge; NaN where it has none."""
        columns = engine.columns(gauge)[: None if gauge in (Gauge.GAS, Gauge.HEAD) else 1]
        ordered = np.sort(np.c_[self.readings[:, columns], np.full(len(self.times), np.nan)], axis=1)
        return ordered[np.arange(len(ordered)), np.isfinite(ordered).sum(axis=1) // 2]

    def running(self, engine: Engine) -> NDArray[np.bool_]:
        speed, gas = self.gauge(engine, Gauge.SPEED), self.gauge(engine, Gauge.GAS)
        is_off = (speed <= 0.2 * _percentile(speed, 98)) | (gas < _BURNING_F) & (not engine.is_turbine)
        return (np.isfinite(speed) | np.isfinite(gas)) & ~is_off

    def at_power(self, engine: Engine) -> NDArray[np.bool_]:
        speed = self.gauge(engine, Gauge.SPEED)
        if np.isfinite(speed).any():
            fast = speed >= (_TURBINE_POWER * _percentile(speed, 98) if engine.is_turbine else _POWER_RPM)
        else:
            fast = self.gauge(engine, Gauge.GAS) >= _POWER_F
        others = (self.gauge(engine, gauge) for gauge in (Gauge.FUEL_FLOW, Gauge.POWER, Gauge.LEVER))
        low = [values < _CRUISE_SHARE * _percentile(values[fast], 50) for values in others]
        return fast & self.running(engine) & ~np.any(low, axis=0)

    def in_the_air(self, engine: Engine) -> NDArray[np.bool_]:
        """With the engine running. By airspeed, or by power in a log that has none."""
        airspeed = self.gauge(engine, Gauge.AIRSPEED)
        if not (airspeed > 0).any():
            return self.at_power(engine)
        return self.running(engine) & (airspeed >= (_TURBINE_FLYING_KT if engine.is_turbine else _FLYING_KT))


def _percentile(values: NDArray, rank: float) -> float:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a gauge with no readings
        return float(np.nanpercentile(values, rank))
