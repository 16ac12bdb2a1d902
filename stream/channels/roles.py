"""Whether a column is monitored, context or ignored, by its name and the company that it keeps."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from .abbreviations import has_engine, spelled_out
from .corrections import Role
from .flight_names import (
    CONTROL,
    COUNTERS,
    FLIGHT_NAMES,
    MEASURED_IN,
    NO_MEASURE,
    OTHER_UNITS,
    QUALIFIER,
    RECORDERS,
    RECORDERS_OWN,
    FlightName,
)
from .naming import key_of, unit_of
from .quantities import is_engine_sensor
from .servos import commands_in, loads_in, servos_of
from .units import is_unit, measure_of

_SENSOR = FlightName("", role=Role.MONITORED, on_rigs=True)
_NOTHING = FlightName("", role=Role.IGNORED, on_rigs=True)
COMMAND = FlightName("", "servo command", on_rigs=True)
LOAD = FlightName("", "load", on_rigs=True)


def roles_of(written: Sequence[str], units: Sequence[str], by_recorder: bool = False) -> list[FlightName]:
    """A rig's or a drone's `roll` and `voltage` are sensors. Its only context is commands and their load.

    `by_recorder` says that the reader knew the log for a recorder's, and not a plain table.
    """
    names = spelled_out(written)
    units = [unit or unit_of(name) for name, unit in zip(written, units, strict=True)]
    keys = {_squeezed(name) for name in (*written, *names)}
    is_counter = [
        bool(re.fullmatch(COUNTERS, _squeezed(name))) and not is_unit(unit)  # as in "Line (psi)"
        for name, unit in zip(names, units, strict=True)
    ]
    table = [*FLIGHT_NAMES, *(entry for sign, entry in RECORDERS if _any_is(sign, keys))]
    found = [
        _NOTHING if counts or _measures_nothing(name, unit) else _find(name, unit, table)
        for name, unit, counts in zip(names, units, is_counter, strict=True)
    ]
    rest = [entry for entry, counts in zip(found, is_counter, strict=True) if not counts]
    servos = servos_of(written, units)
    if (by_recorder and has_engine(written)) or _is_aircraft(written, keys, rest):
        paired = {c for servo in servos for c in servo.commands}
        return [COMMAND if c in paired and entry is _SENSOR else entry for c, entry in enumerate(found)]
    context = dict.fromkeys(commands_in(written, units), COMMAND)
    context |= dict.fromkeys(loads_in(written, units) if context else (), LOAD)
    if any(servo.twin is not None for servo in servos) and sum(not entry.on_rigs for entry in rest) > 1:
        # Twin surfaces beside flight data were recorded in flight, though the table shows no engine.
        judged = {c for servo in servos for c in (servo.response, *servo.efforts)}
        context = {c: entry for c, entry in enumerate(found) if c not in judged} | context
    return [_NOTHING if counts else context.get(c, _SENSOR) for c, counts in enumerate(is_counter)]


def is_known(name: str) -> bool:
    """Whether the vocabulary knows it as an engine's sensor or as a name of the flight."""
    return is_engine_sensor(spelled_out([name, "EGT"])[0]) or not may_be_sensor(name)


def may_be_sensor(name: str, unit: str = "") -> bool:
    """For a recorder whose columns an installer names: all but what is known to tell of the flight."""
    return _find(name, unit or unit_of(name), FLIGHT_NAMES) is _SENSOR


@lru_cache(maxsize=1024)
def flight_quantity_of(name: str, unit: str = "") -> str:
    """What it tells of the flight, such as "airspeed", in an aircraft's log; "" for any other name."""
    return _find(name, unit or unit_of(name), FLIGHT_NAMES).quantity


def _is_aircraft(names: Sequence[str], keys: set[str], found: Sequence[FlightName]) -> bool:
    """An engine beside flight data or a recorder's own names; or flight data with nothing else to check."""
    flown = sum(not entry.on_rigs for entry in found)
    if has_engine(names):
        return flown > 0 or _any_is(RECORDERS_OWN, keys)
    if flown and {"e1", "e2", "e3", "e4"} <= keys:  # a monitor with exhaust probes alone
        return True
    if any(entry is _SENSOR or entry.quantity == CONTROL for entry in found):
        return False
    return flown >= max(sum(entry.on_rigs and bool(entry.quantity) for entry in found), 1)


def _any_is(spellings: str, keys: set[str]) -> bool:
    return any(re.fullmatch(spellings, key) for key in keys)


def _words(name: str) -> list[str]:
    """Less the unit, which may follow a semicolon, and the number that tells two of one name apart."""
    return key_of(re.sub(r";.*| #\d+$", "", name)).split()


def _squeezed(name: str) -> str:
    return "".join(_words(name)).removesuffix("%")[:80]


def _measures_nothing(name: str, unit: str) -> bool:
    """An engine's speed counts even where it is worked out from its two magnetos."""
    stated = unit or name.partition(";")[2]
    return stated.strip().lower() in NO_MEASURE and _squeezed(name) != "rpm"


def _readings(name: str, unit: str) -> Iterator[tuple[str, str]]:
    """The name with its unit; and again if its last words may be a unit, as in `IAS_kts` or `OAT deg F`."""
    yield _squeezed(name), unit
    words = _words(name)
    for cut in range(max(1, len(words) - 2), len(words)):
        for ending in ("".join(words[cut:]), "/".join(words[cut:])):
            if is_unit(ending) or ending in OTHER_UNITS:
                yield "".join(words[:cut])[:80], unit or ending


def _find(name: str, stated: str, table: Sequence[FlightName]) -> FlightName:
    for key, unit in _readings(name, stated):
        # A bare `EGT` may be a summary where `EGT1` is a probe, so a probe's number is no qualifier.
        if re.fullmatch(r"(?:egt|cht)(?:\d+|[lr]|left|right)", key):
            break
        for entry in table:
            if re.fullmatch(rf"(?:{entry.spellings}){QUALIFIER}", key) and _suits(unit, entry):
                return entry
    return _SENSOR


def _suits(unit: str, entry: FlightName) -> bool:
    """`Amp 1 (mm)` is an amplitude, and no current."""
    measures = MEASURED_IN.get(entry.quantity)
    return measures is None or not is_unit(unit) or measure_of(unit) in measures
