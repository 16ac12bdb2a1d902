"""Which columns of a rate group have limits, in what units they may be, and the arrays that say so."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from numpy.typing import NDArray

from ...stream.block import AlarmLevel, Block
from ...stream.channels.abbreviations import spelled_out
from ...stream.channels.engines import Engine, Gauge, engines_of
from ...stream.channels.naming import key_of, unit_of
from ...stream.channels.quantities import quantity_of, terms_of
from ...stream.channels.units import conversion, differ, is_unit, measure_of
from ...stream.channels.vocabulary import Quantity
from ..aircraft_file import GAUGES, AircraftFile, Level, Limit
from ..config import Config, Mapping
from . import limits
from .limits import BEHAVIOURS, BUS, NOWHERE, STATED, UNITS, Bounds, Column, Shaft, signed

_KINDS = {
    Gauge.SPEED: "rpm",
    Gauge.GAS: "egt",
    Gauge.HEAD: "cht",
    Gauge.OIL_PRESSURE: "oil_pressure",
    Gauge.OIL_TEMPERATURE: "oil_temperature",
    Gauge.TURBINE_INLET: "tit",
    Gauge.FUEL_PRESSURE: "fuel_pressure",
}
_SHOWN = ("°F", "°C", "psi", "bar", "kPa", "hPa", "V", "rpm")
_MOST_UNITS = max(map(len, UNITS.values()))
_SHARE = 0.02


@dataclass(frozen=True)
class Limited:
    """A channel that is watched. It has one of `limits` for each of the `units` that it may be in."""

    channel: str
    gauge: str
    engine: Engine | None
    part: str | None
    units: tuple[str, ...]
    limits: tuple[Limit, ...]


@dataclass(frozen=True, eq=False)
class LimitPlan:
    """`notes` are sentences about the owner's limits that cannot be applied."""

    channels: tuple[Limited, ...]
    engines: tuple[Engine, ...]
    probes: NDArray
    bounds: NDArray
    shafts: NDArray
    notes: tuple[str, ...]


def plan_of(first: Block, config: Config, passed_over: Collection[str] = ()) -> LimitPlan:
    """For the group that begins with the block.

    Channels that are `passed_over` mean something else to the model that took them, so they get only the
    limits that the owner gives by their names.
    """
    mappings = tuple(config.mappings(first.source, first.channels))
    heading = first.channels, first.units, first.context, first.limits
    return _plan(*heading, mappings, config.aircraft_for(first.source), tuple(passed_over))


@lru_cache(maxsize=256)
def _plan(
    channels: tuple[str, ...],
    stated: tuple[str, ...] | None,
    context: tuple[str, ...] | None,
    alarms: tuple[AlarmLevel, ...] | None,
    mappings: tuple[Mapping, ...],
    aircraft: AircraftFile,
    passed_over: tuple[str, ...],
) -> LimitPlan:
    units = [
        _shown(m.unit or ("" if m.rescales else (stated and stated[c]) or unit_of(channels[c])))
        for c, m in enumerate(mappings)
    ]
    names = spelled_out([mapping.name for mapping in mappings])
    engines = _engines(names, units, [channel in (context or ()) for channel in channels])
    roles = {c: role for c, role in _roles(engines, names) if channels[c] not in passed_over}
    engines = tuple({engine.number: engine for engine, _ in roles.values()}.values())
    recorder = {name: Limit(min=_level(low), max=_level(high)) for name, low, high in alarms or ()}
    limited, probes, notes = [], [], []
    for c, (channel, mapping) in enumerate(zip(channels, mappings, strict=True)):
        engine, gauge = roles.get(c, (None, ""))
        owner = aircraft.limit_of((channel, mapping.name, names[c]), gauge)
        if gauge and not _converts(units[c], GAUGES[gauge][0]):  # such as millivolts, or percent
            engine, gauge = None, ""
        if not all(
            _converts(level.unit, units[c] or GAUGES.get(gauge, (owner.unit,))[0])
            for level in owner.levels.values()
        ):
            notes.append(f"{aircraft.path}: a limit in {owner.unit} cannot be applied to {channel}")
            owner = Limit()
        behaviour = BEHAVIOURS[gauge]
        guess = behaviour.guess if not units[c] or behaviour.guess == BUS else STATED
        scale = conversion(units[c] or "V", "V").scale if guess == BUS else 1.0
        may_be = UNITS.get(guess, (units[c] or owner.unit or GAUGES.get(gauge, ("",))[0],))
        kind, levels = _kind_of(engine, names) if engine else "", recorder.get(channel, Limit())
        found = tuple(
            limits.limit_for(gauge, kind, owner, levels, unit, guess == BUS and place == 1)
            for place, unit in enumerate(may_be)
        )
        if found[0].levels or guess == limits.DEGREES:
            limited.append(Limited(channel, gauge, engine, _part_of(engine, gauge, c), may_be, found))
            presumed = may_be.index(_shown(owner.unit)) if _shown(owner.unit) in may_be else 0
            place = engines.index(engine) if engine else NOWHERE
            probes.append(
                (
                    c,
                    place,
                    scale * mapping.scale,
                    scale * mapping.offset,
                    behaviour.hold_s,
                    guess,
                    presumed,
                    behaviour.tells,
                )
            )
    shafts = [_shaft(engine, names, units, mappings) for engine in engines]
    arrays = Column.zeros(len(probes)), Bounds.zeros(len(probes), _MOST_UNITS, 2), Shaft.zeros(len(shafts))
    for array, rows in zip(arrays, (probes, map(_bounds, limited), shafts), strict=True):
        for place, row in enumerate(rows):
            array[place] = row
    return LimitPlan(tuple(limited), engines, *arrays, tuple(notes))


def _engines(names: Sequence[str], units: Sequence[str], is_context: Sequence[bool]) -> tuple[Engine, ...]:
    """A group of only such gauges as the oil's, or only context, is of an engine that turns in another."""
    quantities = {quantity_of(name) for name, is_so in zip(names, is_context, strict=True) if not is_so}
    if quantities & {Quantity.UNKNOWN, Quantity.SPEED}:
        return engines_of(names, units)
    return engines_of(names, units) or engines_of((*names, "Fuel Flow"), (*units, ""))


def _shown(unit: str) -> str:
    """As people write it. "" for one that says nothing, such as a bare "deg"."""
    if not is_unit(unit) or measure_of(unit) == "angle":
        return ""
    return next((usual for usual in _SHOWN if not differ(unit, usual)), unit)


def _converts(unit: str, other: str) -> bool:
    with suppress(ValueError):
        return not unit or bool(conversion(unit, other))
    return False


def _level(value: float | None) -> Level | None:
    return None if value is None else Level(value, "", "")


def _roles(engines: Sequence[Engine], names: Sequence[str]) -> Iterator[tuple[int, tuple[Engine, str]]]:
    for engine in engines:
        for role, gauge in _KINDS.items():
            for c in engine.gauges.get(role, ()):
                if gauge == "cht" and not any(term.piston for term in terms_of(names[c])):
                    yield c, (engine, "coolant")
                else:
                    is_inlet = not engine.is_turbine and re.search(r"\btit", key_of(names[c]))
                    yield c, (engine, "tit" if is_inlet else gauge)
    for engine in engines[:1]:
        yield from ((c, (engine, "volts")) for c in engine.gauges.get(Gauge.VOLTS, ()))


def _kind_of(engine: Engine, names: Sequence[str]) -> str:
    gauges = {gauge for _, (_, gauge) in _roles([engine], names)}
    if engine.is_turbine or not (engine.cylinders or gauges & {"cht", "coolant", "rpm"}):
        return limits.TURBINE
    is_air_cooled = "coolant" not in gauges and ("cht" in gauges or engine.cylinders)
    return limits.AIR_COOLED if is_air_cooled else limits.LIQUID_COOLED


def _part_of(engine: Engine | None, gauge: str, c: int) -> str | None:
    if engine is None or gauge == "volts":
        return None
    return next((engine.name_of(one) for one in engine.cylinders if c in (one.gas, one.head)), engine.name)


def _shaft(engine: Engine, names: Sequence[str], units: Sequence[str], mappings: Sequence[Mapping]) -> tuple:
    c = next(iter(engine.gauges.get(Gauge.SPEED, ())), NOWHERE)
    unit, mapping = ("", Mapping("", "")) if c == NOWHERE else (units[c], mappings[c])
    to_rpm = conversion(unit, "rpm").scale if unit and _converts(unit, "rpm") else 1.0
    may_be_percent = _kind_of(engine, names) == limits.TURBINE or unit == "%"
    has_oil = Gauge.OIL_TEMPERATURE in engine.gauges
    return c, to_rpm * mapping.scale, to_rpm * mapping.offset, may_be_percent, engine.is_turbine, has_oil


def _bounds(limited: Limited) -> list[list[tuple]]:
    """Units × sides. The last unit fills the rows that are spare."""
    behaviour, rows = BEHAVIOURS[limited.gauge], []
    for unit, limit in zip(limited.units, limited.limits, strict=True):
        change = conversion(GAUGES.get(limited.gauge, (unit,))[0], unit)
        mark = limits.HOT_HEAD_F if behaviour.tells == limits.HEAD else limits.WARM_OIL_F
        least, most, mark = (change.scale * value + change.offset for value in (*behaviour.possible, mark))
        share = _SHARE * max((abs(level.to(unit)) for level in limit.levels.values()), default=0.0)
        step, margin = (
            share if math.isnan(v) else change.scale * v for v in (behaviour.step, behaviour.margin)
        )
        sides = (
            (1, limit.caution_above, limit.max, None),
            (-1, limit.caution_below, limit.min, limit.min_at_idle),
        )
        row = []
        for (sign, *levels), judged in zip(sides, behaviour.judged, strict=True):
            band, line, idle = (signed(level, sign, unit) for level in levels)
            line = min(line, idle)
            row.append(
                (
                    min(band, line),
                    line,
                    idle,
                    margin,
                    judged,
                    least,
                    most,
                    step,
                    change.scale * behaviour.rate,
                    mark,
                )
            )
        rows.append(row)
    return rows + rows[-1:] * (_MOST_UNITS - len(rows))
