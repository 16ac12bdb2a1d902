"""Healthy flights of made-up aircraft, so that the models meet more types than have public flights."""

import numpy as np

from .chance import Chance, Clock, Signal
from .controls import Control, Sortie, sortie
from .crew import Crew
from .electrics import Electrics
from .installation import Flown, Installation, fitted, logged
from .machine import Machine
from .piston import Piston
from .plain import Plain
from .recorder import PISTON, TURBINE
from .turbine import Turbine

# The seconds between rows, and about how long the shortest and the longest flight are.
_RATES = (*[(1.0, 1500, 5000)] * 11, *[(6.0, 2500, 9000)] * 4, (2.0, 2000, 6000), (4.0, 2000, 6000),
          (0.5, 1200, 2400), (0.25, 900, 1500), (0.1, 400, 700))  # fmt: skip
_TURBINE_RATES = (*[(1.0, 1500, 5000)] * 6, *[(0.25, 900, 1600)] * 3, (0.5, 1200, 2400), (2.0, 2000, 6000),
                  (4.0, 2500, 7000), (0.1, 400, 700))  # fmt: skip
_TURBINE_SHARE, _PLAIN_SHARE = 0.25, 0.06
_LEAST_ROWS = 40


def made_up(rng: np.random.Generator, flights: int = 1, turbine: bool | None = None) -> Machine:
    """Flights of one aircraft, in real units. `turbine` chooses the kind of engine, which is else drawn."""
    chance = Chance(rng)
    turbine = chance(_TURBINE_SHARE) if turbine is None else turbine
    dt, *lengths = chance.pick(_TURBINE_RATES if turbine else _RATES)
    plant = Turbine(chance) if turbine else Plain(chance) if chance(_PLAIN_SHARE) else Piston(chance)
    instruments = TURBINE if turbine else PISTON
    context = dict[str, int]()
    if isinstance(plant, Plain):
        engines = plant.engines
        flown = [_plainly(chance, plant, dt, chance.between(*lengths)) for _ in range(flights)]
    else:
        engines, context = plant.handling.engines, _context(chance, turbine)
        electrics, pitot = Electrics(chance, turbine), _Pitot(chance)
        flown = [
            _flown(chance, plant, electrics, pitot, dt, chance.between(*lengths)) for _ in range(flights)
        ]
    gauges = fitted(chance, plant.probes, instruments)
    noise = 0.4 if isinstance(plant, Plain) else 1.0
    return logged(chance, Installation(plant.kind, engines, gauges, context, instruments, dt, noise), flown)


def _context(chance: Chance, turbine: bool) -> dict[str, int]:
    speed = chance.pick(("IAS",) * (14 if turbine else 10) + ("Ground Speed",) * 3 + ("",) * 7)
    buses = chance.pick((0, 0, 1, 2) if turbine else (0, 1, 1, 1, 2, 2))
    return {word: count for word, count in ((speed, 1), ("Volts", buses)) if word and count}


class _Pitot:
    """An airspeed reads nothing, or the wind, below some speed, and now and then it glitches."""

    def __init__(self, chance: Chance) -> None:
        self._chance, self._least = chance, chance.between(15, 40)
        self._floor, self._breeze = chance(0.25) * chance.between(0.3, 1), chance(0.3) * chance.size(1, 6)

    def speeds(self, flown: Sortie) -> dict[str, Signal]:
        chance, clock, knots = self._chance, flown.clock, flown.knots
        still = self._floor * self._least + self._breeze * np.abs(clock.wander(4))
        shown = np.where(knots + 3 * self._breeze * (still > 2 * self._breeze) > self._least, knots, still)
        if chance(0.08):
            glitch = np.abs(clock.t - chance.between(0, clock.t[-1])) < chance.size(0.5, 20)
            shown = np.where(glitch, shown * chance.pick((0, 0, 0.4, 1.5)), shown)
        wind = chance.between(0, 0.25) * np.tanh(clock.wander(chance.size(60, 1500))) * knots.max()
        ground = knots / flown.pressure**0.45 + wind * clock.lagged(flown[Control.AIRBORNE], 15) * knots / (
            knots + 30
        )
        return {"IAS": shown[None, None], "Ground Speed": np.maximum(ground, 0)[None, None]}


def _flown(
    chance: Chance, plant: Piston | Turbine, electrics: Electrics, pitot: _Pitot, dt: float, seconds: float
) -> Flown:
    crew, step = Crew(chance, plant.handling, seconds), min(dt, 1.0)
    in_the_air = sorted(chance.between(crew.takeoff_s, crew.landed_s) for _ in range(2))
    just_started = crew.started_s + chance.between(-15, 15)
    begin = chance.pick((0, 0, 0, 0, *[just_started] * 3, chance.between(0, crew.takeoff_s), in_the_air[0]))
    rolling = chance.between(crew.landed_s, crew.stopped_s)
    end = chance.pick(
        (*[crew.now] * 4, *[crew.stopped_s + chance.between(-5, 10)] * 3, rolling, in_the_air[1])
    )
    begin = max(begin, 0)
    clock = Clock(chance.rng, round(max(end, begin + max(_LEAST_ROWS * dt, 120)) / step), step)
    flown = sortie(chance, crew.moves, plant.handling.engines, clock)
    truths, speed = plant.fly(flown)
    truths |= pitot.speeds(flown) | {"Volts": electrics.volts(flown, speed)[None]}
    return Flown(truths, flown[Control.AIRBORNE] > 0.5, slice(round(begin / step), None, round(dt / step)))


def _plainly(chance: Chance, plant: Plain, dt: float, seconds: float) -> Flown:
    return Flown(*plant.fly(Clock(chance.rng, round(seconds / dt), dt)), slice(None))
