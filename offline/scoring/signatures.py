"""What each engine trouble does to the gauges, for scoring only.

This was written apart from the injector that makes the training data, and shares no code with it, so a
network that has only learned that injector's habits scores badly here. It must never be used in training.
The sizes are estimates, from the way in which engine monitors' manuals describe each trouble.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...stream.channels.engines import Cylinder, Engine, Gauge

Values = NDArray[np.float64]
Curve = Callable[[Values], Values]  # from the seconds since the onset to a share of the full effect
Edit = Callable[[Values, Values], Values]  # from those seconds and the healthy readings to new readings

_AIR_F, _AIR_PSI = 60.0, 13.8
_COOLANT_F = 230.0  # a "head" that is cooler than this, on an engine with no cylinder probes, is its coolant


def lag(seconds: float, after: float = 0.0) -> Curve:
    """A step, as a probe with this time constant reads it."""
    return lambda t: -np.expm1(-np.maximum(t - after, 0) / seconds)


def ramp(seconds: float) -> Curve:
    return lambda t: np.minimum(t / seconds, 1)


def spells(on_s: float, off_s: float, lag_s: float) -> Curve:
    """It comes and goes, as a probe with this time constant reads it."""

    def curve(t: Values) -> Values:
        starts = np.arange(0, t.max(initial=0) + 1, on_s + off_s)
        return np.sum([lag(lag_s, start)(t) - lag(lag_s, start + on_s)(t) for start in starts], axis=0)

    return curve


@dataclass(eq=False)
class Scene:
    """One engine at the onset, and the `edits` that a trouble makes to each column from then on.

    `now` has the readings of the gauges that work, in °F and psi. `size` is set by the signature.
    """

    engine: Engine
    cylinder: Cylinder | None
    now: Mapping[int, float]
    severity: float
    rng: np.random.Generator
    size: float = 0.0
    edits: dict[int, Edit] = field(default_factory=dict)

    def draw(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def scaled(self, mildest: float, worst: float) -> float:
        return mildest + self.severity * (worst - mildest)

    def columns(self, *gauges: Gauge) -> list[int]:
        return [c for c in self.engine.columns(*gauges) if c in self.now]

    def own(self, gauge: Gauge) -> list[int]:
        """The cylinder's probe, if it has one."""
        return [
            c for c in self.columns(gauge) if self.cylinder and c in (self.cylinder.gas, self.cylinder.head)
        ]

    def add(self, columns: Iterable[int], amount: float, curve: Curve, spread: float = 0.0) -> None:
        """Each column gets its own amount, within a share `spread` of this one."""

        def edit(own: float) -> Edit:
            return lambda t, x: x + own * curve(t)

        self.edits |= {c: edit(amount * self.draw(1 - spread, 1 + spread)) for c in columns}

    def lose(self, columns: Iterable[int], share: float, curve: Curve, floor: float = 0.0) -> None:
        """A share of what each reads above `floor`. It still follows the throttle."""
        self.edits |= dict.fromkeys(columns, lambda t, x: x - share * curve(t) * np.maximum(x - floor, 0))

    def settle(self, columns: Iterable[int], kept: float, curve: Curve, floor: float = 0.0) -> None:
        """At a share of what each read above `floor` at the onset, whatever the throttle does later."""

        def edit(level: float) -> Edit:
            # A real reading that has settled still wanders a little.
            knots, wander = np.cumsum(self.rng.uniform(2, 40, 100)), self.rng.normal(1, 0.004, 100)
            return lambda t, x: x + curve(t) * (level * np.interp(t, knots, wander) - x)

        self.edits |= {c: edit(floor + kept * (self.now[c] - floor)) for c in columns}

    def slow_the_propeller(self, share: float, curve: Curve) -> None:
        """Only one of fixed pitch slows, and those have no gauge of manifold pressure."""
        if not self.columns(Gauge.POWER):
            self.lose(self.columns(Gauge.SPEED), share, curve)

    def lose_boost(self, share: float, curve: Curve) -> None:
        self.lose(self.columns(Gauge.POWER), share, curve, floor=_AIR_PSI)

    @property
    def has_coolant(self) -> bool:
        return not self.engine.cylinders and all(self.now[c] < _COOLANT_F for c in self.columns(Gauge.HEAD))


def _go_cold(s: Scene) -> None:
    s.size = 100
    for c in s.columns(Gauge.GAS, Gauge.TURBINE_INLET):
        s.settle([c], s.draw(0.05, 0.15), lag(s.scaled(20, 5) * s.draw(0.85, 1.15)), _AIR_F)
    s.settle(s.columns(Gauge.HEAD), s.draw(0.1, 0.3), lag(s.draw(120, 300)), _AIR_F)
    s.settle(s.columns(Gauge.OIL_TEMPERATURE), s.draw(0.3, 0.6), lag(s.draw(300, 700)), _AIR_F)
    s.lose_boost(1, lag(s.draw(1, 4)))


def _windmill(s: Scene) -> None:
    """A governor holds the speed for as long as it can."""
    _go_cold(s)
    kept, slowing = s.draw(0.7, 1) if s.columns(Gauge.POWER) else s.draw(0.45, 0.75), lag(s.draw(3, 15))
    s.settle(s.columns(Gauge.SPEED), kept, slowing)
    s.settle(s.columns(Gauge.OIL_PRESSURE), 0.7 + 0.3 * kept, slowing)


def starved(s: Scene) -> None:
    _windmill(s)
    s.settle(s.columns(Gauge.FUEL_FLOW), 0, lag(s.draw(1, 5)))
    s.settle(s.columns(Gauge.FUEL_PRESSURE), s.draw(0, 0.2), lag(s.draw(1, 5)))


def ignition_lost(s: Scene) -> None:
    """The windmilling engine still draws fuel."""
    _windmill(s)
    s.settle(s.columns(Gauge.FUEL_FLOW), s.draw(0.5, 0.9), lag(s.draw(3, 15)))


def stopped(s: Scene) -> None:
    _go_cold(s)
    stopping = ramp(s.draw(3, 20))
    s.settle(s.columns(Gauge.SPEED, Gauge.FUEL_FLOW, Gauge.FUEL_PRESSURE), 0, stopping)
    s.settle(s.columns(Gauge.OIL_PRESSURE), 0, lambda t: stopping(t) ** 2)
    s.settle(s.columns(Gauge.POWER), 0, stopping, floor=_AIR_PSI * s.draw(0.82, 1.03))  # the air outside


def _weaken(s: Scene, curve: Callable[[float], Curve]) -> None:
    """`curve` takes a gauge's time constant."""
    share = s.scaled(0.25, 0.65)
    s.size = 100 * share
    s.lose(s.columns(Gauge.FUEL_FLOW), share, curve(2))
    s.add(s.columns(Gauge.GAS, Gauge.TURBINE_INLET), -s.draw(550, 800) * share, curve(s.draw(5, 15)), 0.15)
    s.lose(s.columns(Gauge.HEAD), share * (0.2 if s.has_coolant else 0.6), curve(s.draw(80, 200)), _AIR_F)
    s.lose(s.columns(Gauge.OIL_TEMPERATURE), 0.2 * share, curve(400), _AIR_F)
    s.lose_boost(1.4 * share, curve(2))
    s.slow_the_propeller(0.35 * share, curve(3))


def partial(s: Scene) -> None:
    _weaken(s, lag)


def fading(s: Scene) -> None:
    seconds = s.draw(20, 90)
    _weaken(s, lambda lag_s: lag(seconds + lag_s))


def surging(s: Scene) -> None:
    on_s, off_s = s.draw(30, 90), s.draw(10, 40)
    _weaken(s, lambda lag_s: spells(on_s, off_s, lag_s))


def flame_out(s: Scene) -> None:
    s.size, spooling = 100, s.scaled(14, 5)
    s.settle(s.columns(Gauge.FUEL_FLOW), 0, lag(s.draw(0.5, 2)))
    s.settle(s.columns(Gauge.SPEED), s.draw(0.1, 0.3), lag(spooling))
    s.settle(s.columns(Gauge.FAN), s.draw(0.2, 0.4), lag(0.7 * spooling))
    s.settle(s.columns(Gauge.POWER), s.draw(0, 0.5), lag(0.5 * spooling))
    s.settle(s.columns(Gauge.GAS), s.draw(0.05, 0.2), lag(s.draw(8, 25)), _AIR_F)
    s.settle(s.columns(Gauge.OIL_PRESSURE, Gauge.FUEL_PRESSURE), s.draw(0.05, 0.25), lag(1.3 * spooling))
    s.settle(s.columns(Gauge.OIL_TEMPERATURE), 0.5, lag(s.draw(300, 700)), _AIR_F)


def rollback(s: Scene) -> None:
    share, seconds = s.scaled(0.25, 0.7), s.draw(4, 40)
    s.size = 100 * share
    s.lose(s.columns(Gauge.FUEL_FLOW), share, lag(seconds))
    s.lose(s.columns(Gauge.FAN, Gauge.POWER), 0.75 * share, lag(seconds + 2))
    s.lose(s.columns(Gauge.SPEED, Gauge.OIL_PRESSURE), 0.35 * share, lag(seconds + 2))
    s.lose(s.columns(Gauge.GAS), s.draw(0.25, 0.45) * share, lag(seconds + 5), _AIR_F)


def _cylinder_out(s: Scene, share: float, curve: Callable[[float], Curve]) -> None:
    s.size, exhaust = share * (s.now[s.own(Gauge.GAS)[0]] - _AIR_F), curve(s.draw(5, 25))
    s.lose(s.own(Gauge.GAS), share, exhaust, _AIR_F)
    s.lose(s.own(Gauge.HEAD), share * s.draw(0.55, 0.85), curve(s.draw(90, 250)), _AIR_F)
    s.add(s.columns(Gauge.TURBINE_INLET), -s.draw(0, 0.12) * s.size, exhaust)
    s.slow_the_propeller(s.draw(0.03, 0.09) * share, curve(2))


def dead(s: Scene) -> None:
    _cylinder_out(s, s.scaled(0.25, 0.92), lag)


def cutting_out(s: Scene) -> None:
    on_s, off_s = s.draw(45, 180), s.draw(30, 120)
    _cylinder_out(s, s.scaled(0.25, 0.92), lambda lag_s: spells(on_s, off_s, lag_s))


def _one_spark(s: Scene, curve: Callable[[float], Curve]) -> None:
    """The charge burns late, so the exhaust is hotter and the head cooler: in one cylinder, or in all."""
    s.size, exhaust, head = s.scaled(50, 125), curve(s.draw(3, 15)), curve(s.draw(60, 150))
    if s.cylinder:
        s.add(s.own(Gauge.GAS), s.size, exhaust)
        s.add(s.own(Gauge.HEAD), -s.draw(0, 18), head)
    else:
        s.add(s.columns(Gauge.GAS, Gauge.TURBINE_INLET), s.size, exhaust, 0.2)
        s.add(s.columns(Gauge.HEAD), -s.draw(0, 18), head, 0.3)
        s.slow_the_propeller(s.draw(0.01, 0.04), curve(2))


def spark_lost(s: Scene) -> None:
    _one_spark(s, lag)


def spark_comes_and_goes(s: Scene) -> None:
    on_s, off_s = s.draw(90, 240), s.draw(30, 150)
    _one_spark(s, lambda lag_s: spells(on_s, off_s, lag_s))


def _lean(s: Scene, gas_f: float) -> None:
    """An injector blocks at once, and a leak opens over minutes."""
    s.size, seconds = abs(gas_f), s.draw(4, 15) if s.rng.random() < 0.6 else s.draw(30, 120)
    s.add(s.own(Gauge.GAS), gas_f, lag(seconds))
    s.add(s.own(Gauge.HEAD), gas_f * s.draw(0.2, 0.4), lag(seconds + s.draw(50, 130)))


def rich_of_peak(s: Scene) -> None:
    _lean(s, s.scaled(50, 160))


def lean_of_peak(s: Scene) -> None:
    _lean(s, -s.scaled(60, 200))


def smooth_swing(s: Scene) -> None:
    """Its size is from peak to peak."""
    s.size, period_s = s.scaled(20, 80), s.draw(40, 90)
    s.add(s.own(Gauge.GAS), s.size / 2, lambda t: np.sin(2 * np.pi * t / period_s))


def pulsed_swing(s: Scene) -> None:
    """The exhaust is hotter while the turning valve's burnt spot passes the worst of its seat."""
    s.size, period_s, hot = s.scaled(20, 80), s.draw(40, 90), s.draw(0.3, 0.5)
    s.add(s.own(Gauge.GAS), s.size, spells(hot * period_s, (1 - hot) * period_s, period_s / 12))


def _preignition(s: Scene, power: float) -> None:
    s.size, rise_f = s.scaled(0.5, 2), s.draw(130, 280)
    s.add(s.own(Gauge.HEAD), rise_f, lambda t: ramp(rise_f / s.size)(t) ** power)
    s.add(s.own(Gauge.GAS), -s.draw(50, 200), lag(s.draw(10, 60)))


def runaway(s: Scene) -> None:
    _preignition(s, 1)


def quickening_runaway(s: Scene) -> None:
    _preignition(s, 1.7)


def _overheat(s: Scene, curve: Callable[[float], Curve], seconds: float) -> None:
    if s.engine.is_turbine:
        s.size = s.scaled(90, 320)
        s.add(s.columns(Gauge.GAS), s.size, curve(seconds / 3))
    else:
        s.size = s.scaled(25, 60) if s.has_coolant else s.scaled(50, 150)
        s.add(s.columns(Gauge.HEAD), s.size, curve(seconds), 0.15)
    s.add(s.columns(Gauge.OIL_TEMPERATURE), s.scaled(15, 50) * s.draw(0.7, 1.3), curve(2 * seconds))
    s.lose(s.columns(Gauge.OIL_PRESSURE), s.draw(0, 0.08), curve(2 * seconds))


def cooling_lost(s: Scene) -> None:
    _overheat(s, lag, s.draw(50, 180))


def creeping_heat(s: Scene) -> None:
    _overheat(s, ramp, s.draw(150, 450))


def _lose_oil(s: Scene, curve: Curve) -> None:
    s.size = s.scaled(35, 100)
    s.lose(s.columns(Gauge.OIL_PRESSURE), s.size / 100, curve)
    s.add(s.columns(Gauge.OIL_TEMPERATURE), max(s.draw(-20, 45), 0), lag(s.draw(120, 400), after=20))


def burst(s: Scene) -> None:
    _lose_oil(s, lag(s.draw(3, 15)))


def sinking(s: Scene) -> None:
    _lose_oil(s, ramp(s.draw(60, 480)))


def flickering(s: Scene) -> None:
    """The pump draws air for a few seconds at a time."""
    sink, knots = ramp(s.draw(120, 480)), np.cumsum(s.rng.uniform(1, 5, 1000))
    gulps = s.draw(0.2, 0.5) * s.rng.random(len(knots)) ** 3
    _lose_oil(s, lambda t: np.minimum(sink(t) + np.interp(t, np.r_[0, knots], np.r_[0, gulps]), 1))


def _buses(s: Scene) -> list[tuple[int, int]]:
    """The first bus or all, each with the number of 12 V batteries that it stands for."""
    buses = [(c, 1 + (s.now[c] > 19)) for c in s.columns(Gauge.VOLTS)]
    return buses[: 1 if s.rng.random() < 0.5 else None]


def _on_battery(s: Scene, curve: Curve) -> None:
    rest_v, sag_v_per_s, buses = s.scaled(12.5, 11.9), s.scaled(0.2, 0.8) / 600, _buses(s)

    def edit(batteries: int) -> Edit:
        return lambda t, x: x - curve(t) * np.maximum(x - batteries * (rest_v - sag_v_per_s * t), 0)

    s.edits |= {c: edit(batteries) for c, batteries in buses}
    s.size = max(s.now[c] - batteries * rest_v for c, batteries in buses)


def alternator_lost(s: Scene) -> None:
    _on_battery(s, lag(s.draw(1, 25)))


def alternator_comes_and_goes(s: Scene) -> None:
    _on_battery(s, spells(s.draw(60, 200), s.draw(20, 90), s.draw(1, 8)))


def overvoltage(s: Scene) -> None:
    curve = lag(s.draw(1, 60))
    for c, batteries in reversed(_buses(s)):
        s.size = max(batteries * 14 - s.now[c], 0) + batteries * s.scaled(1.5, 3.5)
        s.add([c], s.size, curve)


@dataclass(frozen=True)
class Signature:
    """One way in which a cause shows. It takes one of the gauges in `needs`. `unit` is that of its size."""

    cause: str
    shape: str
    make: Callable[[Scene], None]
    unit: str
    needs: tuple[Gauge, ...]
    of_cylinder: bool = False
    at_power: bool = False
    on_pistons: bool = True
    on_turbines: bool = False
    is_total: bool = False


_GAS, _HEAD, _OIL, _VOLTS = (Gauge.GAS,), (Gauge.HEAD,), (Gauge.OIL_PRESSURE,), (Gauge.VOLTS,)
_OUTPUT = (Gauge.GAS, Gauge.FUEL_FLOW, Gauge.LEVER)
_ONE_AT_POWER = {"of_cylinder": True, "at_power": True}
_TURBINE = {"on_pistons": False, "on_turbines": True}
SIGNATURES = (
    Signature("power_loss", "starved, windmilling", starved, "%", _OUTPUT, is_total=True),
    Signature("power_loss", "no ignition, windmilling", ignition_lost, "%", _GAS, is_total=True),
    Signature("power_loss", "propeller stopped", stopped, "%", _OUTPUT, is_total=True),
    Signature("power_loss", "partial", partial, "%", _OUTPUT, at_power=True),
    Signature("power_loss", "partial, fading", fading, "%", _OUTPUT, at_power=True),
    Signature("power_loss", "partial, surging", surging, "%", _OUTPUT, at_power=True),
    Signature("power_loss", "flame-out", flame_out, "%", _OUTPUT, is_total=True, **_TURBINE),
    Signature("power_loss", "rollback", rollback, "%", _OUTPUT, at_power=True, **_TURBINE),
    Signature("cylinder_out", "step", dead, "°F", _GAS, of_cylinder=True),
    Signature("cylinder_out", "comes and goes", cutting_out, "°F", _GAS, of_cylinder=True),
    Signature("spark_plug", "step", spark_lost, "°F", _GAS, **_ONE_AT_POWER),
    Signature("spark_plug", "comes and goes", spark_comes_and_goes, "°F", _GAS, **_ONE_AT_POWER),
    Signature("magneto", "step", spark_lost, "°F", _GAS, at_power=True),
    Signature("magneto", "comes and goes", spark_comes_and_goes, "°F", _GAS, at_power=True),
    Signature("mixture", "rich of peak", rich_of_peak, "°F", _GAS, **_ONE_AT_POWER),
    Signature("mixture", "lean of peak", lean_of_peak, "°F", _GAS, **_ONE_AT_POWER),
    Signature("exhaust_valve", "smooth", smooth_swing, "°F", _GAS, **_ONE_AT_POWER),
    Signature("exhaust_valve", "pulsed", pulsed_swing, "°F", _GAS, **_ONE_AT_POWER),
    Signature("preignition", "steady", runaway, "°F/s", _HEAD, **_ONE_AT_POWER),
    Signature("preignition", "quickening", quickening_runaway, "°F/s", _HEAD, **_ONE_AT_POWER),
    Signature("overheating", "step", cooling_lost, "°F", _HEAD),
    Signature("overheating", "ramp", creeping_heat, "°F", _HEAD),
    Signature("overheating", "turbine, step", cooling_lost, "°F", _GAS, **_TURBINE),
    Signature("overheating", "turbine, ramp", creeping_heat, "°F", _GAS, **_TURBINE),
    Signature("oil_loss", "burst", burst, "%", _OIL, on_turbines=True),
    Signature("oil_loss", "sinks", sinking, "%", _OIL, on_turbines=True),
    Signature("oil_loss", "flickers and sinks", flickering, "%", _OIL, on_turbines=True),
    Signature("charging", "on the battery", alternator_lost, "V", _VOLTS, on_turbines=True),
    Signature("charging", "comes and goes", alternator_comes_and_goes, "V", _VOLTS, on_turbines=True),
    Signature("charging", "overvoltage", overvoltage, "V", _VOLTS, on_turbines=True),
)
CAUSES = tuple(dict.fromkeys(signature.cause for signature in SIGNATURES))
