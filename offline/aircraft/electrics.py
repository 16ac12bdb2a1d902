"""A made-up aircraft's buses: a battery, and alternators that need some speed to carry the load."""

import numpy as np

from .chance import Chance, Signal, ramp
from .controls import Control, Sortie

C = Control


class Electrics:
    """Sizes are those of a 14 V system, and are doubled for a 28 V one."""

    def __init__(self, chance: Chance, is_turbine: bool) -> None:
        between, size = chance.between, chance.size
        self._scale = 2 if is_turbine or chance(0.5) else 1
        self._regulated = between(13.6, 14.4) if chance(0.65) else between(12.8, 15.2)
        self._battery = min(between(11.8, 12.8), self._regulated - between(0.8, 1.4))
        self._cuts_in = between(0.3, 0.42) if is_turbine else between(0.05, 0.3)
        self._load = 0 if is_turbine else between(0, 0.14)
        self._droop, self._motor, self._cranking = (
            size(0.03, 0.6),
            chance(0.6) * size(0.1, 1.2),
            between(1, 3.5),
        )
        self._recharge, self._wander = (between(0, 0.7), size(30, 500)), (size(0.004, 0.12), size(5, 400))
        self._by_speed, self._by_warmth = chance(0.3) * between(0, 0.5), between(-0.1, 0.3) * chance(0.5)
        self._cycling = chance(0.3) * size(0.05, 0.35), size(5, 300)  # a heater, a strobe or a radio
        self._surges = chance(0.1) * size(0.1, 0.45)
        self._second = chance.pick(("same", "same", "own", "backup")), between(-0.7, 0.5)

    def volts(self, sortie: Sortie, speed: Signal) -> Signal:
        """Of two buses, 2 × rows."""
        clock, load = sortie.clock, sortie[C.LOAD]
        needed = self._cuts_in + self._load * (load + sortie[C.MOTOR])
        carried = (ramp(speed - needed, 0, 0.08) * sortie[C.ALTERNATOR]).max((0, 1))
        charged = clock.lagged(carried, self._recharge[1], 0)
        regulated = self._regulated - self._recharge[0] * (1 - charged) - self._droop * load
        regulated += self._by_speed * (speed.max((0, 1)) - 0.9) - self._by_warmth * clock.lagged(
            carried, 1200, 0
        )
        regulated += self._wander[0] * clock.wander(self._wander[1])
        regulated -= self._cycling[0] * (clock.wander(self._cycling[1]) > 0.5)
        regulated += self._surges * ramp(clock.wander(15), 0.5, 3) * 3
        # A battery just off charge stands a little above its resting voltage.
        battery = self._battery + 0.5 * clock.lagged(carried, 40, 0) - 0.2 * load
        charging = battery + carried * np.maximum(regulated - battery, 0)
        dips = self._cranking * sortie[C.STARTER].max((0, 1)) + self._motor * sortie[C.MOTOR]
        main = clock.lagged(charging, 1) - dips
        wiring, offset = self._second
        if wiring == "own":
            second = self._battery + clock.lagged(carried, 1) * (self._regulated + offset - self._battery)
        elif wiring == "backup":
            second = self._battery + (0.8 + offset) * charged
        else:
            second = main + offset * (offset < -0.2)
        return self._scale * np.stack((main, second))
