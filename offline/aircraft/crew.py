"""What a crew does in one made-up flight, from priming to shutting down."""

from dataclasses import dataclass

from .chance import Chance
from .controls import BOTH, Control

C = Control


@dataclass(frozen=True)
class Handling:
    """How a type is flown. `leanest` is the most that its mixture is leaned in cruise, and
    `throttles_apart` says that one engine may be throttled far back in the air."""

    engines: int
    is_turbine: bool
    slow_kt: float  # on the approach
    cruise_kt: float
    ceiling_ft: float
    leanest: float = 0.0
    throttles_apart: bool = True


class Crew:
    """Flies for about `seconds`. `moves` is then what `sortie` takes, and the times say what began when."""

    def __init__(self, chance: Chance, handling: Handling, seconds: float) -> None:
        self.moves: list[tuple[float, ...]] = []
        self.now = self._feet = 0.0
        self._chance, self._type, self._piston = chance, handling, not handling.is_turbine
        self._patience = min(1.0, seconds / 2500)
        self._quickness = chance.size(1, 6)
        self._order = [int(engine) for engine in chance.rng.permutation(handling.engines)]
        self._idle = self._piston * chance.between(0, 0.1)  # where the throttle is left on the ground
        self._throttles = [0.0] * handling.engines
        self._is_lesson = chance(0.5 if self._piston else 0.12)
        self._start()
        self.started_s = self.now
        self._prepare()
        self.takeoff_s = self.now
        if chance(0.06):
            self._run_on_the_ground()
        else:
            self._fly(self.now + 0.7 * seconds)
        self.landed_s = self.now
        self._taxi(chance.pick((5, 60, 150, 300)), may_stop_one=True)
        self._stop()
        if chance(0.08):
            self._wait(10, 200)
            self._start()
            self._taxi(100)
            self._stop()
        self.stopped_s = self.now
        self._wait(5, 300)

    def _move(self, control: Control, value: float, seconds: float = 0, engine: int = BOTH) -> None:
        self.moves.append((self.now, float(control), engine, value, seconds))

    def _wait(self, least: float, most: float) -> None:
        self.now += self._chance.size(least, most)

    def _pulse(self, control: Control, value: float, least: float, most: float, engine: int = BOTH) -> None:
        self._move(control, value, 1, engine)
        self._wait(least, most)
        self._move(control, 0, 1, engine)

    def _power(
        self, low: float, high: float, engine: int = BOTH, busy: float = 0, seconds: float = 0
    ) -> None:
        chance = self._chance
        setting = min(max(chance.between(low, high), 0), 1)
        seconds = seconds or self._quickness * chance.size(0.4, 3)
        self._move(C.BUSY, busy * chance.between(0, 1), 2)
        for each in self._order if engine == BOTH else (engine,):
            apart = (len(self._order) > 1 and setting < 1) * setting * chance.between(-0.025, 0.025)
            self._throttles[each] = setting + apart
            self._move(C.THROTTLE, setting + apart, seconds, each)
            if chance(0.5):
                self._move(C.SWIRL, chance.between(-1, 1), seconds, each)

    def _speed(self, knots: float, seconds: float, feet: float | None = None) -> None:
        self._move(C.KNOTS, knots, min(seconds, self._chance.between(15, 50)))
        if feet is not None:
            self._feet = feet
            self._move(C.FEET, feet, seconds)

    def _mixture(self, setting: float, seconds: float, apart_s: float = 0) -> None:
        for engine in self._order:
            self._move(C.MIXTURE, setting * self._chance.between(0.95, 1.05), seconds, engine)
            self._move(C.LEANED_AT, self._feet * (setting > 0), seconds, engine)
            self.now += apart_s

    def _switch(self) -> None:
        control = self._chance.pick(
            (C.LOAD, C.LOAD, C.PUMP, C.COWL_FLAPS, C.PUMP if self._piston else C.HEAT)
        )
        self._move(control, self._chance.pick((0, 0, 1, self._chance.between(0, 1))), 1)

    def _start(self) -> None:
        chance = self._chance
        self._wait(5, 40 + 160 * self._patience)
        late = self._order[1:] if not self._piston and chance(0.15) else []
        for engine in self._order:
            if self._piston:
                if chance(0.7):
                    self._move(C.PUMP, 1, 1, engine)
                    self._pulse(C.PRIMER, chance.between(0.1, 0.7), 2, 8, engine)
                    self._move(C.PUMP, chance(0.3), 1, engine)
                    self._wait(2, 20)
                while chance(0.2):  # it does not catch, or dies again
                    self._pulse(C.STARTER, 1, 2, 8, engine)
                    if chance(0.4):
                        self._pulse(C.FUEL, 1, 1, 6, engine)
                    self._wait(4, 30)
            elif engine in late[-1:]:
                self._taxi(120)
            self._move(C.STARTER, 1, 0, engine)
            self._wait(*((1, 6) if self._piston else (6, 20)))
            self._move(C.FUEL, 1, 0, engine)
            self._move(C.THROTTLE, self._piston * chance.between(0.02, 0.2), 0, engine)
            self._wait(*((0.5, 1.5) if self._piston else (8, 20)))
            self._move(C.STARTER, 0, 0, engine)
            self._move(C.THROTTLE, self._idle, chance.size(2, 15), engine)
            self._wait(0.5, chance.pick((2, 2, 30)))
            self._move(C.ALTERNATOR, 1, 1, engine)
            self._wait(3, 15 + 45 * self._patience)

    def _taxi(self, seconds: float, may_stop_one: bool = False) -> None:
        chance, end = self._chance, self.now + seconds * self._patience * self._chance.between(0.5, 1.5)
        if chance(0.4):
            self._mixture(chance.between(0.2, 1.1), chance.size(1, 10))
        while self.now < end:
            self._move(C.KNOTS, chance.pick((0, 8, 12, 20)), 8)
            if chance(0.5):
                self._power(0, 0.18, chance.pick((BOTH, BOTH, *self._order)), 0.04)
                self._wait(3, 20)
            resting = chance.pick((0, self._idle, self._idle))
            self._power(resting, resting, busy=0.04 * chance(0.4))
            self._wait(8, 30 + 90 * self._patience)
            if chance(0.2):
                self._switch()
            if may_stop_one and len(self._order) > 1 and chance(0.06 if self._piston else 0.25):
                for engine in self._order[: chance.count(1, len(self._order) // 2)]:
                    self._move(C.FUEL, 0, 0, engine)
                    self._wait(1, 20)
        self._move(C.KNOTS, 0, 6)

    def _prepare(self) -> None:
        chance = self._chance
        self._move(C.COWL_FLAPS, 1, 3)
        self._taxi(chance.size(60, 500))
        if chance(0.85 if self._piston else 0.15):
            self._mixture(0, 2)
            for engine in self._order if chance(0.6) else (BOTH,):
                self._run_up(engine)
            self._taxi(chance.size(15, 200))
        self._mixture(chance(0.1) * chance.between(0, 0.5), 2)
        self._move(C.PUMP, chance(0.6))
        self._move(C.HEAT, 0)
        if chance(0.06):  # the take-off is given up
            self._power(0.9, 1.3)
            self._speed(self._type.slow_kt * chance.between(0.4, 0.85), 12)
            self._wait(8, 22)
            self._power(0, 0, seconds=1)
            self._speed(10, 12)
            self._wait(12, 20)
            self._taxi(150)
            self._mixture(0, 2)

    def _run_up(self, engine: int) -> None:
        chance = self._chance
        self._power(0.25, 0.55, engine)
        self._wait(5, 30)
        for each in self._order if engine == BOTH else (engine,):
            self._check_magnetos(each, 2, 15)
            for _ in range(chance.count(0, 3)):
                self._pulse(C.PROPELLER, chance.between(0.4, 0.65), 1, 4, each)
                self._wait(2, 6)
        if chance(0.6):
            self._pulse(C.HEAT, 1, 3, 15, engine)
        if chance(0.15):
            self._move(C.ALTERNATOR, 0, 0, engine)
            self._wait(2, 8)
            self._move(C.ALTERNATOR, 1, 0, engine)
        if chance(0.15):  # plugs are burnt clean
            self._move(C.MIXTURE, chance.between(0.7, 1.2), 8, engine)
            self._wait(15, 60)
            self._move(C.MIXTURE, 0, 2, engine)
        self._wait(2, 20)
        self._power(0, 0, engine)
        self._wait(4, 15)

    def _check_magnetos(self, engine: int, least: float, most: float) -> None:
        seconds = self._chance.size(least, most)
        for side in (-1, 1):
            self._pulse(C.MAGNETO, side, max(least, 0.8 * seconds), min(most, 1.2 * seconds), engine)
            self._wait(least, most)

    def _run_on_the_ground(self) -> None:
        for _ in range(self._chance.count(0, 4)):
            engine = self._chance.pick((BOTH, *self._order))
            self._power(0.5, 1.3, engine)
            self._wait(10, 120)
            self._power(0, 0.3, engine)
            self._wait(20, 150)

    def _fly(self, until_s: float) -> None:
        chance = self._chance
        self._take_off()
        circuits_from_s = until_s - self._is_lesson * chance.pick((0, 0.3, 0.5, 1)) * (until_s - self.now)
        exercises = (self._stall, self._glide, self._manoeuvre, self._manoeuvre, self._cruise)
        if self._piston and chance(0.2):
            exercises = (self._aerobatics, self._aerobatics, self._glide, self._stall, self._cruise)
        if self.now < circuits_from_s:
            climb_s = (circuits_from_s - self.now) * chance.between(0.08, 0.35)
            self._climb(climb_s)
            while (left_s := circuits_from_s - 0.8 * climb_s - self.now) > 0:
                if self._is_lesson or chance(0.06):
                    chance.pick(exercises)(min(left_s, chance.size(100, 500)))
                elif chance(0.15):
                    chance.pick((self._climb, self._descend))(chance.size(40, 300))
                else:
                    self._cruise(min(left_s + 30, chance.size(300, 4000)))
            self._descend(climb_s * chance.between(0.5, 1.2), 1000)
        self._approach()
        while self.now < until_s - 100 or chance(0.08):
            if chance(0.75):
                self._land()
                if chance(0.25):
                    self._speed(10, 15)
                    self._wait(15, 25)
                    self._taxi(150)
                    self._mixture(0, 2)
            self._take_off()
            self._approach()
        self._land()
        if not self._piston and chance(0.6):  # reverse thrust
            self._power(0.3, 0.8, seconds=2)
        self._speed(12, 20)
        self._wait(8, 18)
        self._power(0, 0)
        self._move(C.COWL_FLAPS, 1, 3)
        self._wait(5, 15)

    def _take_off(self) -> None:
        self._power(*((0.97, 1.5) if self._piston else (0.85, 1.05)))
        self._move(C.HEAT, 0, 1)
        self._move(C.PROPELLER, 0, 1)
        roll_s = self._chance.between(10, 22) + 12 * self._type.is_turbine
        self._move(C.KNOTS, self._type.slow_kt, roll_s)
        self.now += roll_s
        self._move(C.AIRBORNE, 1)
        self._speed(self._type.slow_kt * self._chance.between(1.05, 1.35), 70, 1000)
        self._wait(5, 15)
        self._pulse(C.MOTOR, 1, 3, 10)
        self._wait(25, 90)

    def _climb(self, seconds: float) -> None:
        chance, kind, start = self._chance, self._type, self._feet
        rate = chance.between(6, 20) if self._piston else chance.between(20, 50)
        top = min(start + rate * seconds, kind.ceiling_ft)
        self._power(0.8, 1.3 if self._piston else 0.97)
        self._move(C.PROPELLER, chance(0.6) * chance.between(0.02, 0.1), 4)
        self._move(C.HEAT, not self._piston, 2)
        self._mixture(0, 4)
        steps, leans = chance.count(1, 5), chance(0.5) * chance.between(0.01, 0.4)
        for step in range(1, steps + 1):
            knots = kind.slow_kt + chance.between(0.1, 0.6) * (kind.cruise_kt - kind.slow_kt)
            self._speed(knots, seconds / steps, start + (top - start) * step / steps)
            self.now += seconds / steps
            if leans:
                self._mixture(leans, chance.size(2, 30))
            if chance(0.3):
                self._switch()

    def _cruise(self, seconds: float) -> None:
        chance, end = self._chance, self.now + seconds
        # In thin air the throttle is opened further.
        power = min(chance.between(0.55, 0.95) + self._piston * self._feet / 30000, 1.05)
        busy, fuss_s = 0.02 * chance(0.25) if self._piston else 0.1 * chance(0.5), chance.size(60, 900)
        self._speed(self._type.cruise_kt * chance.between(0.85, 1.08), 60)
        self._power(power, power, busy=busy)
        self._move(C.PROPELLER, chance.between(0.03, 0.22), chance.size(2, 15))
        self._move(C.COWL_FLAPS, chance(0.2), 3)
        self._move(C.HEAT, not self._piston, 1)
        self._wait(3, 100)
        self._lean()
        while True:
            self.now += min(fuss_s * chance.size(0.2, 2), max(end - self.now, 10))
            if self.now >= end:
                return
            deed = chance.between(0, 1)
            if deed < 0.4:
                nudge = chance.size(0.01, 0.15)
                self._power(power - nudge, power + nudge, busy=busy, seconds=chance.size(1, 20))
            elif deed < 0.55:
                self._lean()
            elif deed < 0.62:
                self._move(C.PROPELLER, chance.between(0.03, 0.22), chance.size(2, 15))
            elif deed < 0.72:
                self._pulse(C.HEAT, chance.between(0.4, 1), 10, 200, chance.pick((BOTH, *self._order)))
            elif deed < 0.76:
                self._check_magnetos(chance.pick(self._order), 5, 30)
            elif deed < 0.82:
                engine = chance.pick(self._order)
                self._power(self._throttles[engine] - 0.06, self._throttles[engine] + 0.04, engine)
            else:
                self._switch()

    def _lean(self) -> None:
        chance, way = self._chance, self._chance.between(0, 1)
        setting = self._type.leanest * chance.between(0.6, 1)
        if way < 0.25:  # a sweep through the peaks, and back to the setting
            seconds = chance.size(25, 240)
            self._mixture(chance.between(1, 1.4), seconds, chance.pick((0, seconds)))
            self.now += seconds * chance.between(1, 1.2)
        elif way < 0.45:  # in stages
            for share in (0.5, 0.8):
                self._mixture(share * setting, chance.size(1, 8))
                self._wait(8, 60)
        self._mixture(setting, chance.size(2, chance.pick((10, 40, 300))), chance.size(1, 40))

    def _descend(self, seconds: float, feet: float | None = None) -> None:
        chance, start, steps = self._chance, self._feet, self._chance.count(1, 5)
        feet = max(start - 12 * seconds, 1000) if feet is None else feet
        power = chance.between(0.3, 0.85) if self._piston else chance.between(0, 0.5)
        for step in range(1, steps + 1):
            slow = chance(0.15)
            self._power(power - 0.1, power, busy=0.08 * chance(0.3), seconds=slow * seconds / steps)
            knots = self._type.cruise_kt * chance.between(0.8, 1.15)
            self._speed(knots, seconds / steps, start + (feet - start) * step / steps)
            if chance(0.4):
                self._mixture(self._type.leanest * chance.between(0.2, 0.9), chance.size(2, 120))
            self.now += seconds / steps
            power = power * chance.between(0.6, 1.05) if self._piston else chance.between(-0.3, 0.5)

    def _approach(self) -> None:
        chance, slow = self._chance, self._type.slow_kt
        self._power(0.35, 0.7, busy=0.12)
        self._speed(slow * chance.between(1.2, 1.5), 30)
        if chance(0.85):
            self._mixture(0, chance.size(1, 10))
        self._move(C.PUMP, chance(0.6))
        self._wait(25, 130)
        self._move(C.HEAT, chance(0.6), 1)
        self._pulse(C.MOTOR, 1, 3, 10)
        base = chance(0.8) * chance.between(0.1, 0.4)
        self._power(base, base, busy=0.12)
        self._speed(slow * 1.15, 100, 0)
        self._wait(20, 60)
        self._move(C.PROPELLER, 0, 3)
        self._pulse(C.MOTOR, 0.6, 2, 6)
        self._power(-0.1 * self._piston, 0.35, busy=0.15)
        self._speed(slow, 20)
        self._wait(20, 70)

    def _land(self) -> None:
        self._power(0, 0)
        self._speed(0.7 * self._type.slow_kt, 14)
        self._wait(4, 10)
        self._move(C.AIRBORNE, 0)
        self._wait(3, 10)

    def _stall(self, seconds: float) -> None:
        """Or slow flight, which is the same with more power for longer."""
        chance, end = self._chance, self.now + seconds
        self._mixture(chance(0.3) * 0.5, 3)
        while self.now < end:
            self._power(-0.1, 0.3)
            self._speed(max(40, self._type.slow_kt * chance.between(0.6, 0.85)), 30)
            self._wait(15, 45)
            if chance(0.5):
                self._power(0.4, 1.1, busy=0.15)
                self._wait(15, 150)
            self._power(1, 1, seconds=1.5)
            self._speed(self._type.slow_kt * 1.3, 20)
            self._wait(10, 40)
            self._power(0.5, 0.8)
            self._wait(15, 60)

    def _glide(self, seconds: float) -> None:
        """A practised engine failure."""
        chance = self._chance
        engine = chance.pick((BOTH, *self._order, *self._order)) if self._type.throttles_apart else BOTH
        if chance(0.6):
            self._mixture(0, 2)
        self._move(C.HEAT, chance(0.6), 1, engine)
        if engine != BOTH:
            self._power(0.8, 1.2)
        self._power(-0.2, 0.1, engine, seconds=chance.size(0.5, 5))
        self._speed(self._type.slow_kt * chance.between(1, 1.5), seconds, max(self._feet - 10 * seconds, 600))
        for _ in range(spells := chance.count(1, 3)):
            self.now += seconds / spells * chance.between(0.3, 1)
            if chance(0.4):  # the engine is cleared
                self._power(0.2, 0.6, engine, seconds=1.5)
                self._wait(2, 6)
                self._power(0, 0, engine, seconds=1.5)
        self._move(C.HEAT, 0, 1)
        self._climb(chance.size(40, 200))

    def _manoeuvre(self, seconds: float) -> None:
        chance, end, kind = self._chance, self.now + seconds, self._type
        while self.now < end:
            self._power(0.25, 1.05, busy=0.2)
            self._speed(chance.between(kind.slow_kt, kind.cruise_kt), 30)
            self._wait(10, 120)

    def _aerobatics(self, seconds: float) -> None:
        chance, end = self._chance, self.now + seconds
        self._mixture(chance.between(0, 0.3), 3)
        while self.now < end:
            self._power(*((0, 0.3) if chance(0.2) else (0.8, 1.3)))
            for knots in (self._type.cruise_kt * chance.between(1, 1.25), chance.between(25, 90)):
                self._move(C.KNOTS, knots, 6)
                self._wait(5, 20)
            if chance(0.6):
                self._pulse(C.INVERTED, chance.between(0.1, 0.8), 1, 6)
        self._speed(self._type.cruise_kt, 10)

    def _stop(self) -> None:
        chance = self._chance
        self._power(0, 0.15 * self._piston)
        self._move(C.LOAD, 0)
        self._wait(2, 40)
        if chance(0.15):
            self._check_magnetos(BOTH, 1, 3)
        together = chance(0.5)
        for engine in self._order:
            self._move(C.MIXTURE, 1.5, 2, engine)
            self.now += 2 * self._piston
            self._move(C.FUEL, 0, 0, engine)
            self._move(C.THROTTLE, 0, 5, engine)
            self._wait(0.2, 1 if together else 40)
        self._move(C.PUMP, 0)
        self._mixture(0, 30)
