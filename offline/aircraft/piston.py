"""A made-up type of piston engine. Air flow and mixture give the temperatures, and RPM the oil pressure."""

import numpy as np

from .chance import Chance, Signal, excess, ramp
from .controls import Control, Sortie
from .crew import Handling

C = Control
_SEA_LEVEL_INHG = 29.92
_KINDS = ("carburetted",) * 7 + ("injected",) * 6 + ("turbo",) * 3 + ("geared", "diesel") * 2
_FOUR_CYLINDERS = {"carburetted": 0.75, "injected": 0.45, "turbo": 0.15, "geared": 1, "diesel": 1}  # chances


class Piston:
    """`probes` counts the readings of each gauge on one engine. Temperatures are in °F."""

    def __init__(self, chance: Chance) -> None:
        self.kind = chance.pick(_KINDS)
        between, size, kind = chance.between, chance.size, self.kind
        small = chance(_FOUR_CYLINDERS[kind])
        engines = 2 if kind != "geared" and chance(0.22) else 1
        self._shape = shape = engines, 4 if small else 6
        self._is_liquid_cooled = kind in ("geared", "diesel")
        self._has_mixture = not self._is_liquid_cooled
        cruise_kt = between(85, 150) if small and engines == 1 else between(120, 195)
        leanest = between(1.15, 1.5) if kind != "carburetted" and chance(0.4) else between(0.3, 1.05)
        slow_kt = min(max(cruise_kt * between(0.48, 0.62), 50), 100)
        self.handling = Handling(
            engines, False, slow_kt, cruise_kt, 22000 if kind == "turbo" else 12000, leanest
        )

        self._is_governed = engines > 1 or kind in ("turbo", "diesel") or chance(0.35 if small else 0.95)
        self._rpm = {"geared": between(5300, 5800), "diesel": between(2250, 2400)}.get(
            kind, between(2400, 2850)
        )
        self._idle = between(0.22, 0.38) * (1 + chance.spread(0.04, engines, 1))
        self._static = between(1, 1.25) if self._is_governed else between(0.8, 0.92)
        self._windmill = size(0.4, 1.8) if self._is_governed else between(0.18, 0.36)
        self._idle_inhg = between(9, 15)
        self._boost_inhg = {"turbo": between(30, 42), "diesel": between(62, 85)}.get(kind, 0.0)
        self._full_gph = (between(6, 10) if self._is_liquid_cooled else shape[1] * between(2.8, 5.2)) * (
            1.3 if kind == "turbo" else 1
        )
        self._idle_air, self._trim = between(0.04, 0.11), 1 + chance.spread(0.015, engines, 1)

        carburetted = kind == "carburetted" or (kind == "geared" and chance(0.7))
        self._is_carburetted = carburetted
        self._rich = between(1.15, 1.42) if self._has_mixture else between(1.08, 1.25)
        self._metering, self._metering_size = chance.curve(6), between(0.01, 0.1 if carburetted else 0.07)
        self._shares = chance.spread(size(0.012, 0.05) if carburetted else size(0.004, 0.035), *shape)
        reshuffle = size(0.02, 0.17) if carburetted else size(0.004, 0.035)
        self._curves = chance.curve(), chance.curve(12), chance.curve(5)
        # Cylinders that share a branch of the intake gain and lose fuel together.
        sides = chance.rng.permuted(np.resize((-1.0, 1.0), (5, *shape)), axis=-1)
        patterns = sides * chance.rng.uniform(0.3, 1.2, sides.shape) + chance.rng.normal(0, 0.3, sides.shape)
        weights = np.array((1, 0.6, 0.6, carburetted * between(0.3, 1.3), between(0, 1) * carburetted))
        self._patterns = reshuffle * np.moveaxis(weights[:, None, None] * patterns, 0, -1)
        self._wander_f, self._wander_s = size(2, 9) if carburetted else size(0.8, 5), size(6, 90)

        self._peak_f = between(1440, 1720) + 60 * (kind == "turbo") + chance.spread(size(10, 45), *shape)
        self._idle_drop_f = between(200, 520) + chance.spread(size(12, 65), *shape)
        self._slopes_f, self._knee = (between(550, 950), between(700, 1300)), between(0.12, 0.4)
        self._magneto_f = between(40, 130) * (1 + chance.spread(0.2, 2, *shape))
        starved = chance.rng.uniform(0.1, 1, (*shape, 1)) ** size(0.3, 3)
        self._starved_f, self._starves_below = between(100, 620) * starved, between(0.04, 0.2)
        self._lumpy_f = size(6, 45)
        # One that is starved in a glide may falter on the ground too.
        self._falters = chance(0.35) * between(0.2, 0.9)
        self._probe_s = np.clip(size(2, 14) * np.exp(chance.spread(size(0.05, 0.4), *shape)), 1.5, 20)
        self._pipe = between(0.05, 0.25), size(25, 120)
        self._turbine_f = between(20, 150) + chance.spread(15, engines, 2)

        self._head_rise_f = between(270, 400) * (1 + chance.spread(size(0.015, 0.06), *shape))
        if chance(0.2):  # a probe of another kind, or a head with poor baffles
            self._head_rise_f[0, chance.count(0, shape[1] - 1)] += chance.pick((-1, -1, 1)) * between(30, 90)
        # How each head differs from the rest with airspeed, with power, and by chance.
        self._draughts, self._by_power = (chance.spread(size(0.02, 0.12), *shape) for _ in range(2))
        self._head_wander, self._by_mixture = size(0.003, 0.018), between(0.3, 0.9)
        self._heat_power, self._cooling_power = between(0.5, 0.9), between(0.22, 0.42)
        self._cowl = chance(0.45) * between(0.04, 0.14)
        self._hottest_f, self._thermostat_f = between(400, 465), between(165, 205)
        self._head_s = size(35, 130) * np.exp(chance.spread(size(0.05, 0.25), *shape))
        self._soak = between(1, 3)
        self._block = between(0.1, 0.4), size(200, 600)
        self._oil_at_idle = between(0, 0.45)
        self._oil_rise_f = between(110, 195) + 30 * self._is_liquid_cooled + chance.spread(4, engines, 1)
        self._oil_valve_f, self._oil_slope, self._oil_s = between(155, 195), between(0.15, 1), size(150, 600)
        self._relief_psi = between(42, 88) * (1 + chance.spread(0.03, engines, 1))
        self._hot_idle_psi = between(25, 0.78 * float(self._relief_psi.min()))
        self._relief_at, self._oil_creep = between(0.45, 1.05), between(0, 0.7)
        self._thinning, self._oil_line_s = size(0.06, 0.5), size(0.4, 4)
        self._fuel_psi = between(3, 7) if carburetted else between(14, 55)
        self._metered, self._pump = (not carburetted) * chance(0.4), between(0.02, 0.3)
        self._flow_floor = chance(0.3) * between(0.05, 0.25)
        self._pump_flow, self._flow_s = chance(0.4) * size(0.005, 0.06), size(0.5, 6)
        self._ripple = chance(0.25) * size(0.04, 0.35), size(3, 40)

        self.probes = {"RPM": 1, "MAP": 1, "Fuel Flow": 1, "Fuel Press": 1, "Oil Press": 1, "Oil Temp": 1}
        if kind == "diesel":
            self.probes |= {"Coolant Temp": 1, "Power Lever": 1}
        elif kind == "geared":
            self.probes |= {"EGT": chance.pick((2, 2, 4))} | chance.pick(({"CHT": 2}, {"Coolant Temp": 1}))
        else:
            self.probes |= {
                "EGT": chance.pick((shape[1],) * 14 + (1,)),
                "CHT": chance.pick((shape[1],) * 6 + (1,)),
            }
            self.probes |= {"TIT": chance.pick((1, 2))} if kind == "turbo" else {}

    def fly(self, sortie: Sortie) -> tuple[dict[str, Signal], Signal]:
        """Each gauge's truth, as engines × probes × rows; and the speed as a share of the highest."""
        clock, throttle = sortie.clock, sortie.throttle
        on, airflow = clock.lagged(sortie[C.FUEL], 0.8), sortie.knots / self.handling.cruise_kt
        mixture = self._mixture(sortie)
        density = np.minimum(sortie.pressure * (2 if self._boost_inhg else 1), 1)
        charge = throttle * density * (1 - (0.1 if self._is_carburetted else 0.02) * sortie[C.HEAT])
        strength = 1 - 0.9 * excess(1.05 - mixture, 0.08) - 0.15 * excess(mixture - 1.25, 0.1)
        speed = self._speed(sortie, on, airflow, charge, strength)
        air = self._idle_air * (0.6 + 1.4 * speed) + (1 - 2 * self._idle_air) * charge * (0.25 + 0.75 * speed)
        # With the throttle shut, a propeller that drives the engine leaves some cylinders barely firing.
        coasting = ramp(throttle, self._starves_below, 0) * ramp(airflow, 0.1, 0.5)
        mixtures = mixture * (1 + self._shares + self._reshuffled(sortie))
        heads, load = self._heads(sortie, on, airflow, air * strength, mixtures)
        oil_f = self._oil_temperature(sortie, on, speed, load)
        flow = air * mixture / self._rich * on * self._trim * (1 + self._pump_flow * sortie[C.PUMP])
        flow *= (
            1 - coasting
            if self.kind == "diesel"
            else ramp(flow, 0.6 * self._flow_floor - 0.01, self._flow_floor)
        )
        flow = clock.lagged(flow + (not self._is_carburetted) * sortie[C.PRIMER], self._flow_s)
        pumped = np.minimum(5 * speed, 1) * (
            0.15 + flow if self._metered else 0.9 + 0.15 * speed - 0.12 * flow
        )
        pumped = np.maximum(pumped, 0.9 * sortie[C.PUMP] * (0.3 if self._metered else 1))
        pumped *= 1 + self._pump * sortie[C.PUMP] + 0.02 * clock.wander(100, len(on), 1)
        truths = {
            "RPM": self._rpm * speed,
            "MAP": self._manifold(sortie, speed),
            "Fuel Flow": self._full_gph * flow,
            "Fuel Press": self._fuel_psi * clock.lagged(pumped, 2),
            "Oil Press": self._oil_pressure(sortie, speed, oil_f),
            "Oil Temp": oil_f,
            "CHT": heads,
            "Coolant Temp": heads,
            "Power Lever": 100 * throttle,
        }
        if "EGT" in self.probes:
            truths["EGT"] = gas = self._exhausts(sortie, on, air, coasting, mixtures, heads)
            if banks := self.probes.get("TIT"):
                mixed = gas.reshape(len(gas), -1, banks, clock.rows).mean(1)
                truths["TIT"] = clock.lagged(mixed + self._turbine_f[:, :banks] * on * (2 * air - 0.5), 4)
        return truths, speed

    def _mixture(self, sortie: Sortie) -> Signal:
        """Fuel to air, as a share of that at the peak of exhaust temperature."""
        if self.kind == "diesel":
            return np.full_like(sortie.throttle, self._rich)
        lever = sortie[C.MIXTURE] * self._has_mixture
        lean = (self._rich - 1) * np.minimum(lever, 1) + 0.3 * np.maximum(lever - 1, 0)
        thinner = (not self._boost_inhg) * np.clip(sortie[C.FEET] - sortie[C.LEANED_AT], -4000, 9000) / 70000
        metering = self._metering_size * self._metering(sortie.throttle) * (1 - 0.6 * np.minimum(lever, 1))
        hidden = 0.07 * self._is_carburetted * sortie[C.HEAT] + self._pump_flow * sortie[C.PUMP]
        return (self._rich - lean) * (1 + thinner + metering + hidden + 0.003 * sortie.clock.wander(60))

    def _reshuffled(self, sortie: Sortie) -> Signal:
        coarse, fine, leaned = self._curves
        causes = coarse(sortie.throttle), fine(sortie.throttle), leaned(sortie[C.MIXTURE] * self._has_mixture)
        return self._patterns @ np.concatenate((*causes, sortie[C.HEAT], sortie[C.SWIRL]), axis=1)

    def _speed(self, sortie: Sortie, on: Signal, airflow: Signal, charge: Signal, strength: Signal) -> Signal:
        clock = sortie.clock
        torque = (self._idle**2 + (self._static**2 - self._idle**2) * charge) * strength
        torque *= 1 - 0.08 * (self.kind != "diesel") * np.abs(sortie[C.MAGNETO])
        free = np.sqrt(torque + self._windmill * airflow**2 * (0.6 + 0.4 * np.minimum(4 * charge, 1)))
        free *= 1 + 0.012 * clock.wander(5, len(on), 1) * ramp(charge, 0.2, 0)
        if self._is_governed:
            lever = 0.25 * ramp(sortie.throttle, 1, 0.2) if self.kind == "diesel" else sortie[C.PROPELLER]
            overshoot = 0.12 * (free - clock.lagged(free, 2))
            free = np.minimum(free, (1 - lever) * (0.7 + 0.3 * self._trim) + overshoot)
        speed = clock.lagged(
            np.maximum(on * (free - excess(free - 1.04, 0.03)), 0.07 * sortie[C.STARTER]), 0.8
        )
        return speed * (speed > 0.02)

    def _manifold(self, sortie: Sortie, speed: Signal) -> Signal:
        clock, outside = sortie.clock, _SEA_LEVEL_INHG * sortie.pressure
        full = np.minimum(self._boost_inhg, 3 * outside) if self._boost_inhg else outside * (1 - 0.05 * speed)
        shut = outside if self.kind == "diesel" else self._idle_inhg * sortie.pressure * (1.2 - 0.7 * speed)
        running = (shut + (full - shut) * sortie.throttle) * self._trim - 0.8 * sortie[
            C.HEAT
        ] * sortie.throttle
        if self._ripple[0]:
            running += self._ripple[0] * clock.swing(self._ripple[1])
        if self._boost_inhg:  # the wastegate hunts
            running *= 1 + 0.006 * sortie.throttle * clock.wander(15, len(speed), 1)
        return clock.lagged(outside + ramp(speed, 0.03, 0.2) * (running - outside), 0.7)

    def _exhausts(
        self, sortie: Sortie, on: Signal, air: Signal, coasting: Signal, mixtures: Signal, heads: Signal
    ) -> Signal:
        clock, (rich_f, lean_f) = sortie.clock, self._slopes_f
        idling = np.exp((self._idle_air - air) / self._knee)
        gas = self._peak_f - self._idle_drop_f * idling + lean_f * (mixtures - 1)
        gas -= (rich_f + lean_f) * excess(mixtures - 1, 0.04)
        gas += self._wander_f * clock.wander(self._wander_s, *self._shape)
        lumps = clock.wander(40, *self._shape)
        gas += lumps * (self._lumpy_f * ramp(sortie.throttle, 0.2, 0))
        faltering = self._falters * ramp(sortie.throttle, 0.05, 0) * ramp(lumps, 0.3, 1.3)
        gas -= self._starved_f * np.maximum(coasting * (1 + 0.15 * lumps), faltering)
        for side, rise_f in zip((-1, 1), self._magneto_f, strict=True):
            gas += rise_f * (side * sortie[C.MAGNETO] > 0.5)
        gas = 590 + excess(gas - 590, 60) - excess(gas - 1720, 60)
        still = 0.8 * heads + 0.2 * sortie.outside_f
        gas = still + on * (gas - still)
        share, seconds = self._pipe
        return clock.lagged(gas + share * (clock.lagged(gas, seconds) - gas), self._probe_s)

    def _heads(
        self, sortie: Sortie, on: Signal, airflow: Signal, power: Signal, mixtures: Signal
    ) -> tuple[Signal, Signal]:
        """Also the heat over the cooling, which is 1 in cruise."""
        clock, outside = sortie.clock, sortie.outside_f
        cooling = 0.15 + 0.25 * power + 0.7 * airflow * (1 + 0.04 * clock.wander(120))
        load = ((0.22 + power) / 0.87) ** self._heat_power / cooling**self._cooling_power
        load *= (1 - self._cowl * sortie[C.COWL_FLAPS]) * (1 - 0.04 * np.abs(sortie[C.MAGNETO]))
        burning = mixtures + 0.03 - (1 + self._by_mixture) * excess(mixtures - 1.05, 0.06)
        draughts = 1 + self._draughts * (0.9 - airflow) + self._by_power * (power - 0.6)
        draughts += self._head_wander * clock.wander(150, *self._shape)
        hot = outside + self._head_rise_f * load * burning * draughts
        if self._is_liquid_cooled:
            hot = 0.85 * hot - 0.73 * excess(hot - self._thermostat_f / 0.85, 8)
        else:  # the crew would not let them get hotter, and the hottest head decides for all
            hot -= excess(hot.max(1, keepdims=True) - self._hottest_f, 30)
        start = outside[0] + sortie.warmth * (110 if self._is_liquid_cooled else 170)
        # A stopped engine keeps its heat for long, and at first its heads gain some from within.
        stored = clock.lagged(on, 120, 0) ** 0.05 * np.minimum(self._soak * clock.lagged(on, 900, 0), 1)
        resting = start + stored * ((190 if self._is_liquid_cooled else 0.8 * self._head_rise_f + 60) - start)
        hot = resting + on * (hot - resting)
        share, seconds = self._block
        return clock.lagged(
            hot + share * (clock.lagged(hot, seconds, start) - hot), self._head_s, start
        ), load

    def _oil_temperature(self, sortie: Sortie, on: Signal, speed: Signal, load: Signal) -> Signal:
        clock, start = sortie.clock, sortie.outside_f[0] + sortie.warmth * (170 - sortie.outside_f[0])
        churning = 1 - self._oil_at_idle * ramp(speed, 0.8, 0.3)
        hot = 0.6 * sortie.outside_f + 20 + self._oil_rise_f * (0.35 + 0.65 * load) * churning
        free = clock.lagged(clock.lagged(start + on * (hot - start), 40), self._oil_s)
        cooled = free - (1 - self._oil_slope) * excess(free - self._oil_valve_f, 6)
        return cooled - excess(cooled - (255 if self._is_liquid_cooled else 235), 10)

    def _oil_pressure(self, sortie: Sortie, speed: Signal, oil_f: Signal) -> Signal:
        clock, cold = sortie.clock, ramp(oil_f, 220, 60)
        relief = self._relief_psi * (1 + self._thinning * (cold - 0.2) + self._oil_creep * (speed - 0.9) / 2)
        idle = np.minimum(self._hot_idle_psi + cold**1.5 * (relief - self._hot_idle_psi), relief)
        psi = relief - (relief - idle) * excess(
            (self._relief_at - speed) / (self._relief_at - self._idle), 0.15
        )
        psi *= (
            ramp(speed, 0.03, 0.18) * (1 - sortie[C.INVERTED]) * (1 + 0.006 * clock.wander(80, len(speed), 1))
        )
        # Oil goes to the propeller while its pitch is changing.
        psi *= 1 - 0.25 * self._is_governed * np.abs(
            sortie[C.PROPELLER] - clock.lagged(sortie[C.PROPELLER], 2)
        )
        return clock.lagged(np.maximum(psi, 0), self._oil_line_s)
