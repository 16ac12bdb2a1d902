"""An engine as a test rig or a simple simulator gives it: each gauge lags behind one power setting."""

import numpy as np
from numpy.typing import NDArray

from .chance import Chance, Clock, Signal, ramp

# At idle and at full power, and the lag in seconds. Each is a range.
_GAUGES = {
    "RPM": ((700, 1200), (2400, 2750), (0.3, 5)),
    "MAP": ((10, 15), (25, 30), (0.3, 5)),
    "Fuel Flow": ((1, 3), (10, 26), (0.3, 5)),
    "Fuel Press": ((20, 25), (23, 30), (0.3, 5)),
    "Oil Press": ((35, 60), (62, 85), (0.3, 8)),
    "Oil Temp": ((110, 170), (175, 215), (100, 500)),
    "EGT": ((850, 1200), (1300, 1550), (3, 20)),
    "CHT": ((200, 290), (340, 420), (40, 180)),
    "TIT": ((950, 1250), (1400, 1620), (3, 20)),
}


class Plain:
    kind = "plain"

    def __init__(self, chance: Chance) -> None:
        self._chance, self.engines, cylinders = chance, chance.pick((1, 1, 1, 2)), chance.pick((4, 6))
        self.probes = {word: 1 for word in _GAUGES if word != "TIT" or chance(0.2)}
        self.probes |= {"EGT": cylinders, "CHT": cylinders}
        self._gauges = {}
        for word, probes in self.probes.items():
            idle, full, lag_s = (chance.size(*limits) for limits in _GAUGES[word])
            offsets = chance.spread(chance.size(5, 30) if probes > 1 else 0.004 * full, self.engines, probes)
            gaps = chance.spread(chance(0.4) * (probes > 1) * 0.1 * (full - idle), self.engines, probes)
            self._gauges[word] = idle + offsets, full - idle + gaps, lag_s

    def fly(self, clock: Clock) -> tuple[dict[str, Signal], NDArray[np.bool_]]:
        """Each gauge's truth, and whether the aircraft is in the air. The engine runs throughout."""
        chance, end = self._chance, clock.t[-1]
        takeoff, landing = chance(0.85) * chance.between(0.03, 0.2) * end, chance.between(0.85, 1.3) * end
        power, airborne = self._power(clock, takeoff, landing), _during(clock, takeoff + 15, landing)
        truths = {word: idle + rise * power for word, (idle, rise, _) in self._gauges.items()}

        def spell(least_s: float, most_s: float) -> NDArray[np.bool_]:
            begin = chance.between(takeoff, end)
            return airborne & _during(clock, begin, begin + chance.size(least_s, most_s))

        idle = self._gauges["EGT"][0]
        if chance(0.6):  # in a glide
            starved = chance.rng.uniform(0, 1, idle.shape) ** 0.5 * (idle - 600)
            truths["EGT"] -= starved * ramp(power, 0.15, 0.02) * airborne
        sides = chance.rng.permuted(np.resize((-1.0, 1.0), idle.shape), axis=1)
        for _ in range(chance(0.5) * chance.count(1, 3)):  # a carburettor shares out its fuel anew
            changed = spell(100, 2000) * power * chance.pick((-1, 1))
            gaps = chance.size(50, 220) * sides * chance.rng.uniform(0.4, 1.3, idle.shape) * changed
            truths["EGT"] += gaps
            truths["CHT"] += chance.between(0.05, 0.2) * gaps
            truths["Fuel Flow"] *= 1 - chance.size(0.02, 0.2) * np.abs(changed)
            truths["RPM"] *= 1 - chance.between(0, 0.04) * np.abs(changed)
        for word, least, most in (("RPM", 15, 110), ("MAP", 0.05, 0.4)):
            if chance(0.35):
                truths[word] += chance.size(least, most) * spell(100, 3000) * clock.swing(chance.size(5, 90))
        is_cold = takeoff > 0 and chance(0.4)
        for word, (*_, lag_s) in self._gauges.items():
            start = chance.between(40, 120) if is_cold and lag_s > 30 else None
            truths[word] = clock.lagged(truths[word], lag_s, start)
        return truths, airborne

    def _power(self, clock: Clock, takeoff: float, landing: float) -> Signal:
        chance = self._chance
        power, run_up = np.full(clock.rows, chance.between(0, 0.1)), chance.between(0.3, 0.7) * takeoff
        power[_during(clock, run_up, run_up + chance(0.6) * chance.between(15, 60))] = chance.between(
            0.3, 0.6
        )
        at, level = takeoff, chance.between(0.9, 1)
        while at < landing:
            seconds, slope = chance.size(100, 1500), chance(0.3) * chance.between(-0.35, 0.1)
            spell = _during(clock, at, min(at + seconds, landing))
            power[spell] = np.clip(level + slope * (clock.t[spell] - at) / seconds, 0, 1)
            at, level = at + seconds, chance.between(0.3, 1) if level < 0.3 or chance(0.8) else 0.02
        return clock.lagged(power, chance.size(0.3, 8))


def _during(clock: Clock, begin: float, end: float) -> NDArray[np.bool_]:
    return (clock.t >= begin) & (clock.t < end)
