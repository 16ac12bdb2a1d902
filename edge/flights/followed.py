"""Which quantities are followed from flight to flight, at what conditions, and how far each must move."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ...stream.channels.corrections import Role
from ...stream.channels.engines import Engine, Gauge, engines_of
from ...stream.channels.quantities import description_of
from ...stream.channels.units import conversion, is_unit, measure_of
from ...stream.readers.columns import ColumnMeaning
from .operating_points import drive_channels


@dataclass(frozen=True)
class TrendRule:
    """`least` is the smallest move that can be news, as a share of the usual reading.

    `at` has the gauges that must read alike, each to within a share of its reading. `by_air` is how many
    degrees it rises with each degree of outside air. `worse` is the sign of a move for the worse. A rule
    that is `blind` knows nothing of its channel, so it relies on the scatter between runs.
    """

    least: float
    advice: str
    at: tuple[tuple[Gauge, float], ...] = ()
    by_air: float = 0.0
    worse: int = 1
    blind: bool = False
    is_gap: bool = False


_LIKE_SPEED, _LIKE_ALTITUDE = 0.12, 0.25
_SPEED = (Gauge.SPEED, _LIKE_SPEED)
_POWER = ((Gauge.SPEED, 0.08), (Gauge.POWER, 0.1), (Gauge.FUEL_FLOW, 0.08))  # which fixes the mixture too
_COOLED = (*_POWER, (Gauge.AIRSPEED, 0.25))
_THRUST = ((Gauge.SPEED, 0.04), (Gauge.FAN, 0.06), (Gauge.AIRSPEED, 0.25))
# Each `least` is set above the moves of the healthy flights of docs/fleet.md. A boost pump adds a quarter to
# the fuel's pressure. A head follows the outside air degree for degree, and the oil by less.
_RULES = {
    Gauge.OIL_PRESSURE: TrendRule(
        0.05, "Check the oil's level and grade, the filter for metal, the relief valve and the sensor.",
        (_SPEED, (Gauge.OIL_TEMPERATURE, 0.2)), worse=-1,
    ),
    Gauge.OIL_TEMPERATURE: TrendRule(
        0.08, "Check the oil's level, the cooler with its duct and thermostat, and the sensor.", _COOLED, 0.4
    ),
    Gauge.HEAD: TrendRule(
        0.06, "Check the cooling, the ignition or injection timing, and the fuel flow.", _COOLED, 1.0
    ),
    Gauge.GAS: TrendRule(
        0.06, "Unless the leaning has changed, check the ignition timing and the fuel flow.", _POWER, 1.0
    ),
    Gauge.FUEL_PRESSURE: TrendRule(
        0.2, "Check the fuel pumps, the filter and the sensor.", (_SPEED, (Gauge.FUEL_FLOW, 0.4)), worse=-1
    ),
    Gauge.VOLTS: TrendRule(
        0.02, "Check the regulator, the alternator with its drive, and their connections.", worse=-1
    ),
}  # fmt: skip
_BY_THE_MAKER = "Compare it with the maker's performance check, and check the sensor."
_TURBINE_RULES = _RULES | {
    Gauge.GAS: TrendRule(0.04, _BY_THE_MAKER, _THRUST, 1.0),
    Gauge.FUEL_FLOW: TrendRule(0.08, _BY_THE_MAKER, _THRUST),
}
_OTHER = TrendRule(0.07, "Find out whether the machine, its sensor or its use has changed.", blind=True)
_GAP = TrendRule(0.02, "Compare what it measures with the others, and check its sensor.", is_gap=True)
# By what the siblings measure. A gap's `least` is a share of what they read.
_GAPS = {"head temperature": replace(_GAP, least=0.04), "": replace(_GAP, least=_OTHER.least, blind=True)}
# The pilot sets these, so they are conditions, unless a rule follows them.
_SETTINGS = (Gauge.SPEED, Gauge.POWER, Gauge.FUEL_FLOW, Gauge.FAN, Gauge.LEVER, Gauge.AIRSPEED)
_WITHOUT_AIR = 0.08  # of the reading for each degree per degree: half a year's swing, where none is logged
_ALL_CYLINDERS = {Gauge.HEAD: "Head temperature", Gauge.GAS: "Exhaust temperature"}


@dataclass(frozen=True)
class Condition:
    """It is like the usual one `within` that share of it, and always if that is None.

    `slope` is how much the quantity rises with it, or None if that is to be learned from the flights.
    """

    column: ColumnMeaning
    within: float | None
    slope: float | None = None


@dataclass(frozen=True)
class FollowedQuantity:
    """The median of `channels`, or with `is_swing` how far its one channel ranges within a run."""

    subject: str
    channels: tuple[str, ...]
    unit: str
    rule: TrendRule
    conditions: tuple[Condition, ...] = ()
    least: float = 0.0
    is_swing: bool = False


def followed_in(columns: Sequence[ColumnMeaning]) -> list[FollowedQuantity]:
    names = [column.stands_for for column in columns]
    engines = engines_of(names, [column.unit for column in columns])
    found = {each.channels: each for engine in engines for each in _of_engine(engine, columns)}
    known = {name for channels in found for name in channels}
    known |= {columns[c].name for engine in engines for c in engine.columns(*_SETTINGS)}
    drive = [columns[names.index(name)] for name in drive_channels(names)[:1]]
    at = tuple(Condition(column, _LIKE_SPEED) for column in drive)
    others = [c for c in columns if c.role == Role.MONITORED and c.name not in known and c not in drive]
    return [*found.values()] + [
        FollowedQuantity(
            c.name, (c.name,), c.unit, _OTHER, at, _OTHER.least + _by_season(c, engines), is_swing
        )
        for c in others
        for is_swing in ([False] if engines else [False, True])
    ]


def gap_of(column: ColumnMeaning) -> FollowedQuantity:
    rule = _GAPS.get(description_of(column.stands_for), _GAP)
    return FollowedQuantity(column.name, (column.name,), column.unit, rule, least=rule.least)


def _by_season(column: ColumnMeaning, engines: Sequence[Engine]) -> float:
    """What else an engine's log has, such as the heat of its intake, may follow the weather closely."""
    return 3 * _WITHOUT_AIR if engines and _is_temperature(column) else 0.0


def _of_engine(engine: Engine, columns: Sequence[ColumnMeaning]) -> Iterator[FollowedQuantity]:
    rules = _TURBINE_RULES if engine.is_turbine else _RULES
    air = next((column for column in columns if column.quantity == "outside temperature"), None)
    altitude = [column for column in columns if column.quantity == "altitude" and engine.is_turbine][:1]
    probes = {c for cylinder in engine.cylinders for c in (cylinder.gas, cylinder.head)}
    for gauge in engine.gauges:
        if not (rule := rules.get(Gauge.GAS if gauge == Gauge.TURBINE_INLET else gauge)):
            continue
        at = [Condition(columns[c], within) for other, within in rule.at for c in engine.columns(other)[:1]]
        at += [Condition(column, _LIKE_ALTITUDE) for column in altitude if Gauge.AIRSPEED in dict(rule.at)]
        together = [c for c in engine.columns(gauge) if c in probes and len(engine.cylinders) > 1]
        for own in filter(None, [together, *([c] for c in engine.columns(gauge) if c not in together)]):
            first, least, by_air = columns[own[0]], rule.least, []
            if rule.by_air and air and _is_temperature(air) and _is_temperature(first):
                by_air = [Condition(air, None, rule.by_air * conversion(air.unit, first.unit).scale)]
            elif gauge != Gauge.GAS:  # an exhaust is too hot for the weather to count
                least += rule.by_air * _WITHOUT_AIR
            of = f" of {engine.named}" if engine.name != "engine" else ""
            subject = _ALL_CYLINDERS[gauge] + of if own[1:] else first.name
            channels = tuple(columns[c].name for c in own)
            yield FollowedQuantity(
                subject, channels, first.unit or "V" * (gauge == Gauge.VOLTS), rule, (*at, *by_air), least
            )


def _is_temperature(column: ColumnMeaning) -> bool:
    return is_unit(column.unit) and measure_of(column.unit) == "temperature"
