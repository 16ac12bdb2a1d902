"""From an actuator's balances to the constants that make its signals look like those that `eha` knows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...edge.bundle import Bundle
from ...edge.conditioners.actuator import (
    HEALTHY_LEAK,
    HYDRAULIC_SIGNALS,
    REACH,
    RECOVERY,
    SIGNALS,
    ActuatorConditioner,
    Nominal,
)
from ...edge.conditioners.actuator_survey import TESTED
from ...edge.words import figure, share
from ...stream.errors import InputError
from .actuator_balances import Balance, Balances, Estimate, solve

_RECOVERIES, _LEAST_GIVE = np.geomspace(1 / 8, 32, 17), 0.1  # multiples of the reference's
_LEAST_EXPLAINED = 0.97  # noise in a regressor biases its constant by about the rest
_WORST_GAIN, _WORST_LEAK = 0.04, 2.0  # the second in L/min/MPa, once scaled; a fault is over 0.2
# What the reference's usual commands reach, and its sensors' noise as a share of full scale.
_REACH_M, _TOP_SPEED, _TOP_MPA, _NOISE = 0.15, 1.2, 6.0, 0.005
_MOST_NOISE = 1.3  # times the reference's; no signal is magnified beyond it
_HEADROOM = 1.5  # over the largest healthy reading
# A fitted actuator may be another unit than those in the runs, at the other end of their spread.
_WIDER = {"area": 1.3, "pump": 1.5, "constant": 1.7, "inertia": 2.5, "oil": 1.5, "precharge": 1.4, "sag": 2}
_SAG_MARGIN = 1.1  # for the same reason, so much more sag than in the runs is taken for healthy
_LEAK_MARGIN = 2.0  # and so much more leak, on a warmer day
UNHEALTHY = "check that every run is of one actuator, and healthy, sensors included"
_MORE = "add runs in which it moves both ways, at several speeds and over much of its stroke"


@dataclass(frozen=True)
class Constant:
    """`error` is its standard error, and `shipped` is that of the actuator that `eha` knows."""

    name: str
    value: float
    error: float
    unit: str
    shipped: float


class Identified:
    """An actuator's `constants`, and the `bundle_constants` that scale its signals to the reference's."""

    def __init__(self, runs: Sequence[NDArray], dt: float, base: Bundle) -> None:
        self._runs, self._base = runs, base
        self._reference = Nominal.over(base.constants["nominal"])
        self.constants, self.explained = tuple[Constant, ...](), dict[str, float]()
        self._nominal = base.constants["nominal"].copy()
        every = np.concatenate(runs)
        every = every[np.isfinite(every).all(axis=1)]
        self._zero, self._scale = np.zeros(SIGNALS), np.zeros(SIGNALS)
        self._zero[0] = np.percentile(every[:, 0], (0.1, 99.9)).mean()
        self._top = np.percentile(abs(every - self._zero[: every.shape[1]]), 99.9, axis=0)
        # Every other row, since slow rows are repeated. The median leaves out what the signal does.
        self._noise = np.median(abs(np.diff(every[::2], 2, axis=0)), axis=0) / (0.6745 * math.sqrt(6))
        self._noise /= _NOISE * base.constants["full_scale"][: every.shape[1]]
        balances = Balances(runs, dt)
        leaks = self._hydraulics(balances)
        self._motor(balances)
        wider = np.array([_WIDER.get(name, 1) for name in TESTED])
        self.bundle_constants = base.constants | {
            "nominal": self._nominal, "zero": self._zero, "scale": self._scale, "leaks": leaks,
            "reach": np.full(SIGNALS, np.inf), "tolerances": wider * base.constants["tolerances"],
        }  # fmt: skip
        self._accumulator(float(np.percentile(every[:, 3], 75)))
        largest = np.pad(abs(every - self._zero[: every.shape[1]]).max(axis=0), (0, SIGNALS - every.shape[1]))
        reach = np.maximum(REACH * base.constants["full_scale"], _HEADROOM * largest * self._scale)
        self.bundle_constants["reach"] = reach

    def _require(self, balance: Balance, signal: str, others: str) -> None:
        self.explained[signal] = balance.explained
        if not balance.explained >= _LEAST_EXPLAINED:
            raise InputError(
                f"{signal} does not follow {others} in these runs ({share(max(balance.explained, 0))} of its "
                f"variance is explained, and it takes {_LEAST_EXPLAINED:.0%}); {UNHEALTHY}, or {_MORE}"
            )

    def _note(self, name: str, found: Estimate, unit: str, shipped: float, factor: float = 1) -> None:
        value, error, shipped = (float(factor * number) for number in (*found, shipped))
        self.constants += (Constant(name, value, error, unit, shipped),)

    def _take(
        self, name: str, found: Estimate, unit: str, shipped: float, most_error: float, factor: float = 1
    ) -> float:
        """A constant that must be known within `most_error` of itself. Gives its ratio to the shipped one."""
        if found.value < -3 * found.error:
            raise InputError(f"the {name} comes out negative; check the sensors' signs")
        if not found.error < most_error * found.value:
            raise InputError(
                f"these runs do not tell the {name} within {most_error:.0%} ({figure(factor * found.value)} "
                f"± {figure(factor * found.error, unit)}); {UNHEALTHY}, or {_MORE}"
            )
        self._note(name, found, unit, shipped, factor)
        return found.value / shipped

    def _hydraulics(self, balances: Balances) -> NDArray[np.float64]:
        """The stroke is scaled to the reference's, and forces by the friction. Gives the scaled leaks."""
        reference, top, noise = self._reference, self._top, self._noise + 1e-9
        self._require(balances.piston, "pump_flow", "velocity")
        self._require(balances.travel, "displacement", "velocity")
        self._require(balances.pump, "motor_speed", "pump_flow")
        if abs((gain := balances.travel.terms[0].value) - 1) > _WORST_GAIN:
            raise InputError(
                f"displacement moves {gain:.3g} times as far as velocity says; check their units and signs, "
                "and that the position sensor is healthy"
            )
        (area, piston_leak, _), (pump, pump_leak) = balances.piston.terms, balances.pump.terms
        areas = self._take("piston's area", area, "cm²", reference["area"], 0.01, 1e4)
        pumps = self._take("pump's displacement", pump, "mL/rev", 2e6 * math.pi * reference["pump"], 0.015)
        friction, drag, mass, stiffness = balances.force(area.value).terms
        frictions = self._take("friction", friction, "N", reference["friction"], 0.08)
        self._note("piston's drag", drag, "N s/m", reference["drag"])
        self._note("moving mass", mass, "kg", reference["mass"])
        noisiest = max(noise[0], noise[1], noise[4] / areas, noise[5] * pumps / areas)
        length = min(_REACH_M / top[0], _TOP_SPEED / top[1], _MOST_NOISE / noisiest)
        pressure = min(areas / frictions, _TOP_MPA / top[2], _MOST_NOISE / noise[2])
        self._scale[:HYDRAULIC_SIGNALS] = length, length, pressure, 1, length / areas, length * pumps / areas
        nominal, force = Nominal.over(self._nominal), pressure / areas
        nominal["friction"] = force * (friction.value + friction.error)  # what the runs cannot rule out
        for name, found in (("drag", drag), ("mass", mass), ("stiffness", stiffness)):
            nominal[name] = max(found.value, 0) * force / length
        leaks, to_scaled = {"pump": pump_leak, "piston": piston_leak}, self._scale[4] / pressure
        for part, leak in leaks.items():
            self._note(f"{part}'s leak", leak, "L/min/MPa", HEALTHY_LEAK)
            if abs(leak.value) * to_scaled > _WORST_LEAK or leak.error * to_scaled > 0.1 * _WORST_LEAK:
                raise InputError(
                    f"the {part} leaks {figure(leak.value)} ± {figure(leak.error, 'L/min/MPa')} here, "
                    f"which is too much or too uneven for thin oil; {UNHEALTHY}"
                )
        excess = to_scaled * np.array([pump_leak.value, piston_leak.value]) - HEALTHY_LEAK
        return _LEAK_MARGIN * np.maximum(excess, 0)

    def _motor(self, balances: Balances) -> None:
        """The voltage is scaled to give the reference's motor constant, and the current its resistance."""
        if not (balances.winding and balances.torque):
            return
        reference, scale, nominal = self._reference, self._scale, Nominal.over(self._nominal)
        self._require(balances.winding, "motor_voltage", "motor_current and motor_speed")
        resistance, constant = balances.winding.terms
        constants = self._take("motor's constant", constant, "V s/rad", reference["constant"], 0.03)
        scale[7] = scale[5] / constants
        scale[6] = scale[7] * self._take(
            "winding's resistance", resistance, "ohm", reference["resistance"], 0.07
        )
        inertia, drag, _ = balances.torque.terms
        own = Estimate(inertia.value * constant.value, inertia.error * constant.value)
        self._note("motor's inertia", own, "g m²", reference["inertia"], 1000)
        for name, found in (("inertia", inertia), ("motor_drag", drag)):
            nominal[name] = max(found.value, 0) * reference["constant"] * scale[6] / scale[5]

    def _accumulator(self, precharge: float) -> None:
        """It is scaled to sag under load as the conditioner expects, at the recovery that fits best."""
        if not precharge > 0.05:
            raise InputError(f"accumulator_pressure is {figure(precharge, 'MPa')}, and must be absolute")
        spread = float(np.std([np.nanpercentile(run[:, 3], 75) for run in self._runs]))
        error = max(spread / math.sqrt(len(self._runs)), _NOISE * self._noise[3] / 10)
        self._note("precharge", Estimate(precharge, error), "MPa", self._reference["precharge"])
        Nominal.over(self._nominal)["precharge"] = precharge
        self._scale[3] = 1
        fits = {recovery: self._sag(recovery) for recovery in RECOVERY * _RECOVERIES}
        recovery = max(fits, key=lambda recovery: fits[recovery].explained)
        (give,) = fits[recovery].terms
        self._note("accumulator's give", give, "× shipped", 1)
        is_seen = give.value > max(_LEAST_GIVE, 3 * give.error)
        self._scale[3] = 1 / (_SAG_MARGIN * give.value) if is_seen else 1
        noise = max(self._noise[3] * self._scale[3], 1) if is_seen else 100
        self.bundle_constants["sag"] = np.array([noise, recovery])
        # The network reads air from this signal too, and knows only how far the reference's sags.
        self.bundle_constants["full_scale"] = self._base.constants["full_scale"] * (1, 1, 1, 2, 1, 1, 1, 1)

    def _sag(self, recovery: float) -> Balance:
        manifest, constants = self._base.manifest, self.bundle_constants | {"sag": np.array([1, recovery])}
        conditioner = ActuatorConditioner(manifest, constants, manifest.channels)
        whole = [run[np.isfinite(run).all(axis=1)] for run in self._runs]
        # The conditioner's smoothing delays the sag by this many rows.
        parts = [(run[:-6, 3], conditioner.healthy_sag(run)[6:]) for run in whole if len(run) > 6]
        number = np.repeat(np.arange(len(parts)), [len(measured) for measured, _ in parts])
        return solve(number, *map(np.concatenate, zip(*parts, strict=True)))
