"""Troubles of the engine itself, put into a healthy flight whose sensors all stay sound.

The signatures are those that engine monitors' manuals describe, and the sizes are our estimates. Each is a
share of what the gauge reads at power, so it suits any unit. The seed draws a trouble's speed and its side
effects, which differ from one engine and one failure to the next.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .block import Block
from .channels.engines import Engine, Gauge, engines_of

Course = Callable[[NDArray], NDArray]  # from the seconds since the onset to how far it has gone
TOTAL = 0.6  # from this severity on, a loss of power is total
CYLINDER_CAUSES = ("cylinder_out", "spark_plug", "mixture", "exhaust_valve", "preignition")


@dataclass(frozen=True)
class Trouble:
    """`engine` and `cylinder` are numbers as the log's names give them. Times are on the blocks' clock."""

    cause: str
    onset_s: float
    severity: float = 0.5
    seed: int = 0
    engine: int = 1
    cylinder: int | None = None
    end_s: float = math.inf


@dataclass(frozen=True)
class _Effect:
    """A reading loses the share `lost` of its height above `floor`, and has `gained` added.

    Those two are shares of the reading at power. Each of several probes differs by up to `scatter`.
    """

    course: Course
    lost: float = 0.0
    floor: float = 0.0
    gained: float = 0.0
    scatter: float = 0.0


class _Dice:
    """Draws one trouble's particulars."""

    def __init__(self, trouble: Trouble, engines: Sequence[Engine]) -> None:
        """`engines` are the troubled one, as each rate group knows it."""
        self._rng, self.severity = np.random.default_rng(trouble.seed), trouble.severity
        self.is_turbine = any(engine.is_turbine for engine in engines)
        self.gauges = {gauge for engine in engines for gauge in engine.gauges}

    def size(self, mildest: float, worst: float) -> float:
        return mildest + self.severity * (worst - mildest)

    def between(self, low: float, high: float) -> float:
        return self._rng.uniform(low, high)

    def chance(self, share: float) -> bool:
        return self._rng.random() < share

    def perhaps(self, share: float, low: float, high: float) -> float:
        """A side effect, which not every engine shows."""
        return self.between(low, high) * self.chance(share)

    def seconds(self, shortest: float, longest: float) -> float:
        return shortest * (longest / shortest) ** self._rng.random()

    def course(self, shortest_s: float, longest_s: float) -> Course:
        """A lag or a ramp, which is about two thirds of the way there after so long."""
        lag_s = self.seconds(shortest_s, longest_s)
        return _ramp(1.6 * lag_s) if self.chance(0.3) else _lag(lag_s)


def _lag(lag_s: float) -> Course:
    return lambda seconds: -np.expm1(-seconds / lag_s)


def _ramp(length_s: float) -> Course:
    return lambda seconds: np.minimum(seconds / length_s, 1)


def _after(first: Course, lag_s: float) -> Course:
    """A slower gauge that follows the first."""
    return lambda seconds: first(seconds) * _lag(lag_s)(seconds)


Effects = dict[Gauge, _Effect]


def _power_loss(dice: _Dice) -> Effects:
    is_total, depth = dice.severity >= TOTAL, min(dice.severity / TOTAL, 1)
    if dice.is_turbine:
        return _flame_out(dice) if is_total else _rollback(dice, depth)
    fuel = dice.course(0.3, 4) if is_total else _faltering(dice)
    cold = dice.between(0.8, 1) if is_total else (0.15 + 0.45 * depth) * dice.between(0.55, 1.1)
    starved = dice.perhaps(0.85, 0.9, 1.1) if is_total else (0.25 + 0.5 * depth) * dice.between(0.8, 1.25)
    stops = is_total and dice.chance(0.33)
    slowed = 1.0 if stops else dice.perhaps(0.6, 0, 0.6 if is_total else 0.08 + 0.15 * depth)
    slowing = dice.course(1.5, 15) if is_total else _after(fuel, dice.seconds(0.5, 8))
    cooling = _after(fuel, dice.seconds(60, 300))
    if Gauge.GAS not in dice.gauges:  # a diesel, whose boost or speed must show it
        slowed = max(slowed, dice.between(0.3, 0.6) * cold)
    return {
        Gauge.GAS: (gas := _Effect(_after(fuel, dice.seconds(3, 35)), cold, 0.08, scatter=0.1)),
        Gauge.TURBINE_INLET: gas,
        Gauge.HEAD: _Effect(cooling, cold * dice.between(0.6, 1), 0.22, scatter=0.1),
        Gauge.OIL_TEMPERATURE: _Effect(dice.course(300, 900), cold * dice.perhaps(0.7, 0.2, 0.6), 0.3),
        Gauge.FUEL_FLOW: _Effect(fuel, min(starved, 1)),
        Gauge.FUEL_PRESSURE: _Effect(fuel, min(starved, 1) * dice.perhaps(0.6, 0.5, 1)),
        Gauge.SPEED: _Effect(slowing, slowed),
        # A turbocharger runs down, and the intake of a slowing engine fills.
        Gauge.POWER: _Effect(slowing, dice.perhaps(0.55, 0.3, 1) * cold, dice.between(0.35, 1.05)),
        Gauge.OIL_PRESSURE: _Effect(slowing, slowed * (1 if stops else dice.between(0, 0.6))),
        Gauge.VOLTS: _Effect(slowing, dice.perhaps(0.6, 0.08, 0.15) * (slowed > 0.5)),
    }


def _faltering(dice: _Dice) -> Course:
    """A partial loss comes at once, or over minutes as ice forms, and the engine may surge."""
    onset = dice.course(25, 400) if dice.chance(0.3) else dice.course(0.3, 25)
    surge, rate = dice.perhaps(0.3, 0.1, 0.5), 2 * np.pi / dice.seconds(4, 60)
    return lambda seconds: onset(seconds) * (1 - surge * (1 - np.cos(rate * seconds)))


def _flame_out(dice: _Dice) -> Effects:
    spool, windmill = dice.course(3, 18), dice.between(0, 0.3)
    return {
        Gauge.FUEL_FLOW: _Effect(dice.course(0.3, 5), min(dice.between(0.8, 1.6), 1)),
        Gauge.SPEED: _Effect(spool, 1, windmill),
        Gauge.FAN: _Effect(dice.course(2, 15), min(dice.between(0.3, 3), 1), windmill * dice.between(0.5, 1)),
        Gauge.POWER: _Effect(dice.course(1, 8), 1, dice.perhaps(0.4, 0.5, 0.7)),
        Gauge.GAS: _Effect(dice.course(4, 35), 1, dice.between(0.05, 0.35)),
        Gauge.OIL_PRESSURE: _Effect(spool, dice.perhaps(0.75, 0.6, 1), windmill),
        Gauge.OIL_TEMPERATURE: _Effect(dice.course(200, 800), dice.perhaps(0.6, 0.2, 0.6)),
    }


def _rollback(dice: _Dice, depth: float) -> Effects:
    spool, thrust = dice.course(2, 45), 0.18 + 0.5 * depth
    return {
        Gauge.FUEL_FLOW: _Effect(spool, thrust * dice.between(1, 1.4), 0.05),
        Gauge.SPEED: _Effect(spool, thrust * dice.between(0.3, 0.9), 0.1),
        Gauge.FAN: _Effect(spool, thrust * dice.perhaps(0.9, 0.7, 1.2), 0.1),
        Gauge.POWER: _Effect(spool, thrust * dice.between(1, 1.4), dice.perhaps(0.4, 0.5, 0.7)),
        Gauge.GAS: _Effect(_after(spool, dice.seconds(1, 12)), thrust * dice.between(-0.1, 0.8), 0.1),
        Gauge.OIL_PRESSURE: _Effect(spool, thrust * dice.perhaps(0.7, 0.1, 0.7)),
    }


def _cylinder_out(dice: _Dice) -> Effects:
    cold, at_once = min(dice.size(0.25, 1.05), 1), dice.course(0.5, 4)
    return {
        Gauge.GAS: _Effect(dice.course(3, 40), cold, dice.between(0.06, 0.2)),
        Gauge.HEAD: _Effect(dice.course(50, 300), min(cold * dice.between(0.6, 1.5), 1), 0.3),
        Gauge.SPEED: _Effect(at_once, dice.perhaps(0.4, 0.01, 0.1)),
    }


def _spark_plug(dice: _Dice) -> Effects:
    """A step that is too quick for most probes is told from a probe's own only by the head."""
    is_sudden = dice.chance(0.15)
    sunk = dice.between(0.015, 0.075) if is_sudden else dice.perhaps(0.75, 0.005, 0.075)
    return {
        Gauge.GAS: _Effect(_lag(0.2) if is_sudden else dice.course(1.5, 15), gained=dice.size(0.032, 0.1)),
        Gauge.HEAD: _Effect(dice.course(30, 150), gained=-sunk),
    }


def _magneto(dice: _Dice) -> Effects:
    gas = _Effect(dice.course(0.7, 15), gained=dice.size(0.032, 0.1), scatter=dice.perhaps(0.8, 0, 0.35))
    return {
        Gauge.GAS: gas,
        Gauge.TURBINE_INLET: gas,
        Gauge.HEAD: _Effect(dice.course(30, 150), gained=-dice.perhaps(0.75, 0.005, 0.075), scatter=0.3),
        Gauge.SPEED: _Effect(dice.course(0.5, 3), dice.perhaps(0.4, 0.005, 0.04)),
    }


def _mixture(dice: _Dice) -> Effects:
    """Rich of peak a leaner cylinder runs hotter, and lean of peak cooler."""
    onset, is_rich = dice.course(3, 100), dice.chance(0.55)
    gas = dice.size(0.03, 0.12) if is_rich else -dice.size(0.035, 0.17)
    head = math.copysign(min(max(abs(gas) * dice.between(0.7, 2), 0.035), 0.22), gas)
    return {
        Gauge.GAS: _Effect(onset, gained=gas),
        Gauge.HEAD: _Effect(_after(onset, dice.seconds(25, 150)), gained=head),
    }


def _exhaust_valve(dice: _Dice) -> Effects:
    """The valve turns about once a minute, a little unevenly, and its burnt spot leaks as it passes."""
    period_s, phase, growth = dice.seconds(35, 110), dice.between(0, 2 * math.pi), dice.course(1, 60)
    wobble, second, bias = dice.perhaps(0.6, 0, 0.8), dice.perhaps(0.4, -0.35, 0.35), dice.perhaps(0.4, -1, 1)
    narrowness = 1 + dice.perhaps(0.4, 0, 5)

    def swing(seconds: NDArray) -> NDArray:
        turned = 2 * np.pi * seconds / period_s
        angle = turned + phase + wobble * np.sin(0.19 * turned)
        pulse = 2 * ((1 + np.sin(angle)) / 2) ** narrowness - 1 / narrowness
        return growth(seconds) * (pulse + second * np.sin(2 * angle) + bias)

    return {Gauge.GAS: _Effect(swing, gained=0.0075 * (0.045 / 0.0075) ** dice.severity)}


def _preignition(dice: _Dice) -> Effects:
    rise = dice.between(0.2, 0.45 + 0.3 * dice.severity)
    seconds = rise / (dice.size(0.0012, 0.005) * dice.between(0.8, 1.25))  # 0.5 to 2 °F a second
    return {
        Gauge.HEAD: _Effect(_ramp(seconds) if dice.chance(0.7) else _lag(0.7 * seconds), gained=rise),
        Gauge.GAS: _Effect(dice.course(5, 100), gained=-dice.seconds(0.025, 0.22)),
    }


def _overheating(dice: _Dice) -> Effects:
    heat = dice.size(0.05, 0.25) if dice.is_turbine else dice.size(0.12, 0.45)
    rise = dice.course(5, 400) if dice.is_turbine else dice.course(15, 800)
    oil = heat * (dice.perhaps(0.6, 0.3, 1.5) if dice.is_turbine else dice.between(0.2, 1.2))
    return {
        Gauge.GAS if dice.is_turbine else Gauge.HEAD: _Effect(
            rise, gained=heat, scatter=dice.between(0, 0.25)
        ),
        Gauge.OIL_TEMPERATURE: _Effect(_after(rise, dice.seconds(30, 300)), gained=oil),
    }


def _oil_loss(dice: _Dice) -> Effects:
    sinking, flicker = dice.course(2.5, 3000), dice.perhaps(0.4, 0.05, 0.35)
    turns = [(2 * np.pi / dice.seconds(2.3, 40), dice.between(0, 6.3)) for _ in range(4)]

    def course(seconds: NDArray) -> NDArray:
        """The pump draws air now and then."""
        gulps = sum(np.sin(rate * seconds + phase) for rate, phase in turns) / 2.5
        return sinking(seconds) + flicker * np.maximum(gulps, 0) * _lag(20)(seconds) * (1 - sinking(seconds))

    return {
        Gauge.OIL_PRESSURE: _Effect(course, min(dice.size(0.25, 1.1), 1)),
        Gauge.OIL_TEMPERATURE: _Effect(_after(sinking, 150), gained=dice.perhaps(0.6, 0.02, 0.3)),
    }


def _charging(dice: _Dice) -> Effects:
    change, sag_s = dice.course(0.5, 60), dice.seconds(1500, 20000)
    if dice.chance(0.25):  # the regulator has failed
        return {Gauge.VOLTS: _Effect(change, gained=dice.size(0.09, 0.3))}

    def course(seconds: NDArray) -> NDArray:
        return change(seconds) * (1 + np.minimum(seconds / sag_s, 2))

    return {Gauge.VOLTS: _Effect(course, dice.size(0.06, 0.17))}


# How each cause is drawn, and the gauges of which it needs one on a piston engine and on a turbine.
_OUTPUT = (Gauge.GAS, Gauge.FUEL_FLOW, Gauge.SPEED)
_CAUSES: Mapping[str, tuple[Callable[[_Dice], Effects], Sequence[Gauge], Sequence[Gauge]]] = {
    "power_loss": (_power_loss, _OUTPUT, _OUTPUT),
    "cylinder_out": (_cylinder_out, (Gauge.GAS, Gauge.HEAD), ()),
    "spark_plug": (_spark_plug, (Gauge.GAS,), ()),
    "magneto": (_magneto, (Gauge.GAS,), ()),
    "mixture": (_mixture, (Gauge.GAS,), ()),
    "exhaust_valve": (_exhaust_valve, (Gauge.GAS,), ()),
    "preignition": (_preignition, (Gauge.HEAD,), ()),
    "overheating": (_overheating, (Gauge.HEAD, Gauge.OIL_TEMPERATURE), (Gauge.GAS,)),
    "oil_loss": (_oil_loss, (Gauge.OIL_PRESSURE,), (Gauge.OIL_PRESSURE,)),
    "charging": (_charging, (Gauge.VOLTS,), (Gauge.VOLTS,)),
}
CAUSES = tuple(_CAUSES)


def showing(cause: str, engine: Engine, cylinder: int | None = None) -> list[int]:
    """The columns that would show the cause, the most telling first; none if it cannot be put in."""
    _, on_pistons, on_turbines = _CAUSES[cause]
    wanted = on_turbines if engine.is_turbine else on_pistons
    return [c for gauge in wanted for c in _columns(cause, engine, cylinder, gauge)]


def _columns(cause: str, engine: Engine, cylinder: int | None, gauge: Gauge) -> list[int]:
    if cause in CYLINDER_CAUSES and gauge in (Gauge.GAS, Gauge.HEAD):
        probes = (
            own.gas if gauge == Gauge.GAS else own.head for own in engine.cylinders if own.number == cylinder
        )
        return [c for c in probes if c is not None]
    return engine.columns(gauge)


def put_in(blocks: Sequence[Block], trouble: Trouble) -> list[Block]:
    """A flight's blocks with the trouble in every rate group that has gauges of its engine."""
    groups = {block.channels: engines_of(block.channels, block.units) for block in blocks}
    troubled = [
        engine for engines in groups.values() for engine in engines if engine.number == trouble.engine
    ]
    effects = _CAUSES[trouble.cause][0](_Dice(trouble, troubled))
    rng, changed = np.random.default_rng((trouble.seed, 1)), {block: block.data.copy() for block in blocks}
    for channels, engines in groups.items():
        own = [block for block in blocks if block.channels == channels]
        for engine in (engine for engine in engines if engine.number == trouble.engine):
            for gauge, effect in effects.items():
                if gauge == Gauge.VOLTS and trouble.cause != "charging" and engines[1:]:
                    continue  # another engine keeps the bus up
                for c in _columns(trouble.cause, engine, trouble.cylinder, gauge):
                    at_power, own_share = _at_power(own, c), 1 + effect.scatter * rng.uniform(-1, 1)
                    for block in own:
                        _change(changed[block][:, c], block, trouble, effect, at_power, own_share)
    return [replace(block, data=data) for block, data in changed.items()]


def _at_power(blocks: Sequence[Block], c: int) -> float:
    readings = np.concatenate([block.data[:: 1 + block.rows // 500, c] for block in blocks])
    known = np.sort(readings[np.isfinite(readings)])
    return float(known[len(known) * 9 // 10]) if len(known) else 0.0


def _change(
    values: NDArray, block: Block, trouble: Trouble, effect: _Effect, at_power: float, own_share: float
) -> None:
    first = max(math.ceil((trouble.onset_s - block.t0) / block.dt - 1e-6), 0)
    # The first row is half a row into it, on average.
    times, tail = block.t0 + block.dt * (np.arange(first, block.rows) + 0.5), values[first:]
    progress = effect.course(times - trouble.onset_s)
    if trouble.end_s < math.inf:  # a gauge that was slow to go is slow to return
        reached = np.abs(effect.course(np.maximum(times - trouble.end_s, 0)))
        fading = np.exp(-np.maximum(times - trouble.end_s, 0) / 150)
        progress = effect.course(np.minimum(times, trouble.end_s) - trouble.onset_s)
        progress *= (1 - np.minimum(np.maximum.accumulate(reached), 1)) * fading
    lost = np.minimum(progress * effect.lost * own_share, 1)
    tail += progress * effect.gained * own_share * at_power - lost * (tail - effect.floor * at_power)
