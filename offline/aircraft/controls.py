"""A crew's moves, and the settings that they give at each moment."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ...stream.simulators.compiled import compiled
from .chance import Chance, Clock, Signal


class Control(IntEnum):
    """Each is 0 until it is first moved, and most go to 1."""

    FUEL = 0  # the engine burns
    STARTER = 1
    PRIMER = 2
    THROTTLE = 3
    MIXTURE = 4  # 0 is full rich, 1 is the peak of exhaust temperature, and more is lean of it
    LEANED_AT = 5  # the height for which the mixture was set
    PROPELLER = 6  # the share by which its governor is pulled back
    MAGNETO = 7  # -1 or 1 with the left or the right one off
    HEAT = 8  # carburettor heat, or a turbine's bleed air
    SWIRL = 9  # how the fuel happens to spread behind a carburettor's throttle plate, from -1 to 1
    COWL_FLAPS = 10
    PUMP = 11
    ALTERNATOR = 12
    # These are the aircraft's.
    LOAD = 13  # lights and heaters
    MOTOR = 14  # of the gear or the flaps
    KNOTS = 15
    FEET = 16  # above the airfield
    AIRBORNE = 17
    BUSY = 18  # how much the throttle is worked about its setting
    INVERTED = 19  # the oil is thrown away from the pump


BOTH = -1  # in place of an engine's index: all of them


@dataclass(frozen=True, eq=False)
class Sortie:
    """One flight's settings, and its weather. An engine's signals are engines × 1 × rows."""

    clock: Clock
    settings: Signal
    throttle: Signal
    knots: Signal
    pressure: Signal  # as a share of that at sea level
    outside_f: Signal
    warmth: float  # left from an earlier flight, from 0 to 1

    def __getitem__(self, control: Control) -> Signal:
        return self.settings[control, 0] if control >= Control.LOAD else self.settings[control, :, None]


def sortie(chance: Chance, moves: list[tuple[float, ...]], engines: int, clock: Clock) -> Sortie:
    """Each move is its time, its control, its engine, the new setting, and the seconds that it takes."""
    settings = _settings(np.array(moves), len(Control), engines, clock.rows, clock.dt)
    airborne, busy = settings[Control.AIRBORNE, 0], settings[Control.BUSY, 0]
    hand = clock.lagged(np.round(1.5 * clock.wander(chance.size(8, 60))) / 1.5, chance.size(0.5, 4))
    throttle = settings[Control.THROTTLE, :, None]
    throttle = np.clip(throttle + busy * hand * np.minimum(0.2 + 4 * throttle, 1), 0, 1)
    rough = chance.size(0.004, 0.045) * (1 + 0.5 * np.tanh(clock.wander(400)))
    gusts = rough * (0.5 * clock.wander(3) + clock.wander(25))
    phugoid = chance(0.4) * chance.size(0.005, 0.08) * np.clip(clock.wander(300), 0, 1)
    knots = clock.lagged(settings[Control.KNOTS, 0], 3)
    knots *= 1 + airborne * (gusts + phugoid * clock.swing(chance.between(18, 70)))
    field, feet = 7000 * chance.between(0, 1) ** 4, settings[Control.FEET, 0]
    outside = chance.between(15, 100) - 0.0035 * feet + 2 * clock.wander(600)
    warmth = chance(0.4) * chance.between(0.2, 1)
    return Sortie(clock, settings, throttle, knots, np.exp(-(field + feet) / 26000), outside, warmth)


@compiled()
def _settings(moves: Signal, controls: int, engines: int, rows: int, dt: float) -> Signal:
    out = np.empty((controls, engines, rows))
    for control in range(controls):
        for engine in range(engines):
            row, value, target, step = 0, 0.0, 0.0, 0.0
            for m in range(len(moves) + 1):
                is_move = m < len(moves)
                if is_move and (moves[m, 1] != control or (moves[m, 2] != engine and moves[m, 2] != BOTH)):
                    continue
                while row < (min(rows, moves[m, 0] / dt) if is_move else rows):
                    if value != target:
                        value = min(max(target, value - step), value + step)
                    out[control, engine, row] = value
                    row += 1
                if is_move:
                    target = moves[m, 3]
                    step = abs(target - value) * dt / max(moves[m, 4], dt)
    return out
