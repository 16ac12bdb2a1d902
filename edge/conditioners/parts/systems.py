"""Which systems an engine's gauges can tell of, and which readings each of them is judged by."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from ....stream.channels.engines import Engine, Gauge
from .gauges import MEDIUM, NOW, QUICK, SLOW
from .traces import Key

PARTNERS = 4
OUTPUTS = (Gauge.FUEL_FLOW, Gauge.FAN, Gauge.SPEED, Gauge.POWER)
_OF_SEVERAL = (Gauge.GAS, Gauge.HEAD, Gauge.VOLTS)  # of any other gauge only the first probe is read


class System(IntEnum):
    POWER = 0
    HEAT = 1
    OIL = 2
    BUS = 3


class Relation(NamedTuple):
    """Gauges that follow the same `keys`, and answer to a change of them in about `settles_s`."""

    gauges: tuple[Gauge, ...]
    keys: tuple[Key, ...]
    settles_s: float


_SPEED, _FLOW, _POWER = Gauge.SPEED, Gauge.FUEL_FLOW, Gauge.POWER
# The keys' widths are about as far as a healthy gauge may move without moving these by more than their noise.
RELATIONS = {
    "gas": Relation(
        (Gauge.GAS,), (Key(_SPEED, QUICK, 0.035), Key(_FLOW, QUICK, 0.025), Key(_POWER, QUICK, 0.04)), 15
    ),
    "output": Relation(
        OUTPUTS, (Key(Gauge.LEVER, QUICK, 0.04), Key(_SPEED, NOW, 0.04), Key(_POWER, NOW, 0.05)), 10
    ),
    "heat": Relation(
        (Gauge.HEAD, Gauge.OIL_TEMPERATURE),
        (
            Key(_SPEED, SLOW, 0.07),
            Key(_FLOW, SLOW, 0.06),
            Key(_POWER, SLOW, 0.07),
            Key(Gauge.GAS, SLOW, 0.04),
            Key(Gauge.AIRSPEED, SLOW, 0.1),
        ),
        60,
    ),
    "oil": Relation(
        (Gauge.OIL_PRESSURE,), (Key(_SPEED, NOW, 0.04), Key(Gauge.OIL_TEMPERATURE, MEDIUM, 0.1)), 8
    ),
    "volts": Relation((Gauge.VOLTS,), (Key(_SPEED, QUICK, 0.08),), 15),
}
VOLTS = list(RELATIONS).index("volts")


class Span(NamedTuple):
    """Where a gauge's probes, if it has any, are among an engine's readings of one of the RELATIONS."""

    gauge: int = 0
    relation: int = 0
    first: int = 0
    probes: int = 0


class SystemPlan(NamedTuple):
    """`engine` is a place among the engines. `spans` are of its own gauge, and then of its partners.

    Its own gauge `is_stand_in` if it is not the first choice.
    """

    system: System
    engine: int
    spans: tuple[Span, ...]
    is_stand_in: bool = False


def readings_of(engine: Engine, relation: Relation) -> list[int]:
    """Their columns."""
    return [c for g in relation.gauges for c in engine.columns(g)[: None if g in _OF_SEVERAL else 1]]


def plan_systems(engines: Sequence[Engine]) -> list[SystemPlan]:
    """The buses are the whole aircraft's, and are kept with the first engine."""
    plans = []
    for e, engine in enumerate(engines):
        for system, choices, partners in _choices(engine):
            spans = [_span(engine, some) for some in (choices, *partners)]
            if spans[0].probes:
                plans.append(SystemPlan(system, e, tuple(spans), spans[0].gauge != choices[0]))
    buses = range(len(engines[0].columns(Gauge.VOLTS)))
    return plans + [SystemPlan(System.BUS, 0, (Span(Gauge.VOLTS, VOLTS, bus, 1),)) for bus in buses]


def _choices(engine: Engine) -> Sequence[tuple[System, Sequence[Gauge], Sequence[Sequence[Gauge]]]]:
    """For each system, the choices for its own gauge and for each of its partners, the best first."""
    heat = (Gauge.GAS,) if engine.is_turbine else (Gauge.HEAD, Gauge.OIL_TEMPERATURE)
    power = (Gauge.GAS, Gauge.FAN, _POWER, _FLOW, _SPEED)
    return (
        (System.POWER, power, ((_FLOW,), (Gauge.FAN, _SPEED), (_POWER, _SPEED), (Gauge.HEAD,))),
        (System.HEAT, heat, ((Gauge.OIL_TEMPERATURE,), (Gauge.OIL_PRESSURE,), (_FLOW,), (Gauge.GAS,))),
        (System.OIL, (Gauge.OIL_PRESSURE,), ((Gauge.OIL_TEMPERATURE,), (_SPEED,))),
    )


def _span(engine: Engine, choices: Sequence[Gauge]) -> Span:
    """Of the first of these that the engine has."""
    for gauge in (gauge for gauge in choices if gauge in engine.gauges):
        for number, relation in enumerate(RELATIONS.values()):
            columns, own = readings_of(engine, relation), engine.columns(gauge)
            if gauge in relation.gauges:
                return Span(gauge, number, columns.index(own[0]), len({*own} & {*columns}))
    return Span()
