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
            self._gauges[word] = idle + offsets, full - idle, lag_s

    def fly(self, clock: Clock) -> tuple[dict[str, Signal], NDArray[np.bool_]]:
        """Each gauge's truth, and whether the aircraft is in the air. The engine runs throughout."""
        chance, end = self._chance, clock.t[-1]
        takeoff, landing = chance(0.85) * chance.between(0.03, 0.2) * end, chance.between(0.85, 1.3) * end
        power = np.full(clock.rows, chance.between(0, 0.1))
        at, level = takeoff, chance.between(0.9, 1)
        while at < landing:
            seconds, slope = chance.size(100, 1500), chance(0.3) * chance.between(-0.35, 0.1)
            spell = (clock.t >= at) & (clock.t < min(at + seconds, landing))
            power[spell] = np.clip(level + slope * (clock.t[spell] - at) / seconds, 0, 1)
            at, level = at + seconds, chance.between(0.35, 1) if level < 0.3 or chance(0.85) else 0.02
        airborne = (clock.t >= takeoff + 15) & (clock.t < landing)
        truths, is_cold = {}, takeoff > 0 and chance(0.4)
        for word, (idle, rise, lag_s) in self._gauges.items():
            truth = idle + rise * power
            if word == "EGT" and chance(0.6):
                starved = chance.rng.uniform(0, 1, idle.shape) ** 0.5 * (idle - 600)
                truth -= starved * ramp(power, 0.15, 0.02) * airborne
            if word == "RPM" and chance(0.3):
                truth += chance.size(10, 80) * airborne * clock.swing(chance.size(15, 90))
            truths[word] = clock.lagged(
                truth, lag_s, chance.between(50, 120) if is_cold and lag_s > 30 else None
            )
        return truths, airborne
