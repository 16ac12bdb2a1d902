"""A made-up type of turbofan or turboprop. The core follows the lever, and all else follows the core."""

import numpy as np

from .chance import Chance, Signal, excess, ramp
from .controls import Control, Sortie
from .crew import Handling

C = Control


class Turbine:
    """As `Piston`, with temperatures in °C."""

    def __init__(self, chance: Chance) -> None:
        between, size = chance.between, chance.size
        self._is_prop = prop = chance(0.4)
        self.kind = "turboprop" if prop else "turbofan"
        engines = chance.pick((1, 1, 2, 2, 2, 4) if prop else (1, 2, 2, 2, 2, 3, 4, 4))
        self._gas = "ITT" if prop or chance(0.4) else "EGT"
        own = ("Ng", "Np", "Torque") if prop else ("N2", "N1", *["EPR"] * chance(0.3))
        has_lever = chance(0.5)
        words = (*own, self._gas, "Fuel Flow", "Oil Press", "Oil Temp", *["PLA"] * has_lever)
        self.probes = dict.fromkeys(words, 1)
        speeds = (
            (between(75, 115), between(150, 250), 28000)
            if prop
            else (between(95, 150), between(220, 320), 40000)
        )
        # Without the lever's gauge, an engine throttled back alone could not be told from one that fails.
        self.handling = Handling(engines, True, *speeds, throttles_apart=has_lever)

        def each(mismatch: float) -> Signal:
            return 1 + chance.spread(mismatch * size(0.3, 1.5), engines, 1)

        self._idle, self._top = between(0.48, 0.68) * each(0.012), between(0.92, 1.02) * each(0.005)
        self._flight_idle, self._curve = chance(0.6) * between(0, 0.25), between(0.5, 0.9)
        self._spool_s, self._start_s = size(0.8, 3.5) * each(0.1), size(5, 14) * each(0.12)
        self._fan = between(0.18, 0.32), between(0.88, 1.02) * each(0.005), between(1.3, 2)
        self._propeller = chance.pick((100.0, between(1000, 2200))), between(0.45, 0.75)
        self._torque = chance.pick((100.0, between(1200, 3500))) * each(0.015)
        self._full_pph = (size(300, 2000) if prop else size(700, 16000)) * each(0.02)
        self._idle_flow = between(0.15, 0.3) if prop else between(0.07, 0.16)
        self._top_c = between(520, 920) * each(0.025)
        self._idle_c, self._dip = between(0.5, 0.75) * self._top_c * each(0.035), between(0, 0.3)
        self._start_c, self._bleed_c = between(40, 330) * each(0.2), size(5, 45) * each(0.2)
        self._probe_s, self._overshoot = size(0.8, 6) * each(0.15), between(-0.15, 0.12)
        self._oil_psi = between(42, 130) * each(0.045)
        self._idle_oil, self._relief = between(0.35, 0.9), chance.pick((1, 1, between(0.3, 0.8)))
        self._oil_c, self._oil_s = between(60, 115) * each(0.035), size(60, 400) * each(0.1)
        self._oil_by_power, self._thinning = between(-0.25, 0.35), between(0.03, 0.25)
        self._lever = between(0, 35), between(40, 80), each(0.015), chance(0.4)
        self._hunting = size(0.0005, 0.006)

    def fly(self, sortie: Sortie) -> tuple[dict[str, Signal], Signal]:
        clock, burning, pressure = sortie.clock, sortie[C.FUEL], sortie.pressure
        engines, airflow = len(burning), sortie.knots / self.handling.cruise_kt
        floor = self._flight_idle * sortie[C.AIRBORNE] + 0.3 * (1 - pressure)
        demand = np.maximum(sortie.throttle**self._curve, floor) + self._hunting * clock.wander(
            20, engines, 1
        )
        lit = clock.lagged(clock.lagged(burning, self._start_s), 0.5 * self._start_s)
        spool = np.maximum(clock.lagged(clock.lagged(demand * lit * burning, self._spool_s), 0.7), 0)
        cranked = 0.22 * clock.lagged(sortie[C.STARTER], 5)
        core = self._idle * lit + cranked * (1 - lit) + (self._top - self._idle) * spool
        power, turning = spool ** self._fan[2], ramp(core / self._idle, 0, 1)
        surge = spool - clock.lagged(spool, 3)  # extra fuel accelerates the core
        fan = (
            self._fan[0] * turning**2 * (1 + 0.3 * airflow * (1 - power))
            + (self._fan[1] - self._fan[0]) * power
        )
        flow = self._idle_flow * (0.4 + 0.6 * lit) + (1 - self._idle_flow) * power**1.3
        flow = (
            burning * flow * np.maximum(1 + 0.8 * surge, 0.5) * pressure**0.65 * (1 + 0.03 * sortie[C.HEAT])
        )

        outside = (sortie.outside_f - 32) / 1.8
        gas = self._idle_c + (self._top_c - self._idle_c) * (power - 4 * self._dip * power * (1 - power))
        gas += 0.8 * (outside - 15) + 90 * (1 - pressure) - 70 * airflow * (1 - power) + 150 * surge
        gas += self._bleed_c * sortie[C.HEAT] + 2 * clock.wander(60, engines, 1)
        gas += self._start_c * 3 * lit * (1 - lit) + self._overshoot * (gas - clock.lagged(gas, 60))
        resting = outside + 80 * sortie.warmth + 0.45 * self._idle_c * clock.lagged(burning, 300, 0)
        gas = resting + clock.lagged(burning, 0.5 * self._start_s) * (gas - resting)

        start = outside[0] + 45 * sortie.warmth
        oil_c = (
            self._oil_c * (1 + self._oil_by_power * (power - 0.5) + 0.03 * clock.wander(400)) + 0.15 * outside
        )
        oil_c = clock.lagged(
            start + np.maximum(lit, 0.7 * clock.lagged(lit, 900)) * (oil_c - start), self._oil_s
        )
        oil = self._idle_oil * turning**1.6 + (1 - self._idle_oil) * (
            spool - excess(spool - self._relief, 0.1)
        )
        oil *= (1 + self._thinning * (1 - oil_c / self._oil_c)) * (0.94 + 0.06 * pressure)
        full_rpm, idle_rpm = self._propeller
        governed = np.minimum(idle_rpm * turning**2 + 2 * power + airflow, 1 - 0.7 * sortie[C.PROPELLER])
        propeller = clock.lagged(governed * turning, 2)
        shut, travel, rigging, has_cut_off = self._lever
        truths = {
            "N2": 100 * core,
            "Ng": 100 * core,
            "N1": 100 * clock.lagged(fan, 0.8),
            "Np": full_rpm * propeller,
            "Torque": self._torque * (0.04 * lit + power * pressure**0.5) / np.maximum(propeller, 0.7),
            "EPR": 1 + 0.02 * lit + 0.6 * power**1.5 * (1.3 - 0.3 * pressure) - 0.1 * airflow * (1 - power),
            self._gas: clock.lagged(gas, self._probe_s),
            "Fuel Flow": self._full_pph * clock.lagged(flow, 0.6),
            "Oil Press": self._oil_psi * clock.lagged(np.maximum(oil, 0), 1),
            "Oil Temp": oil_c,
            "PLA": (shut + travel * sortie.throttle) * rigging * (burning if has_cut_off else 1),
        }
        return truths, core
