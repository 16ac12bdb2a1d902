"""Whether a column is monitored, context or ignored, by its name and the company that it keeps."""

import re
from collections.abc import Sequence

from .abbreviations import has_engine, spelled_out
from .corrections import Role
from .flight_names import COUNTERS, FLIGHT_NAMES, NO_MEASURE, QUALIFIER, RECORDERS, FlightName
from .naming import key_of, unit_of
from .quantities import is_engine_sensor
from .units import is_unit

_SENSOR = FlightName("", role=Role.MONITORED)
_NOTHING = FlightName("", role=Role.IGNORED, on_rigs=True)


def roles_of(names: Sequence[str], units: Sequence[str]) -> list[FlightName]:
    """A rig's or a drone's `roll` and `voltage` are its sensors, so only an aircraft's log has context.

    That is a table with an engine, or one that has only known names, half of which no rig would use.
    """
    keys = list(map(_squeezed, names))
    is_counter = [
        bool(re.fullmatch(COUNTERS, key)) and not is_unit(unit or unit_of(name))  # as in "Line (psi)"
        for name, unit, key in zip(names, units, keys, strict=True)
    ]
    own = [entry for sign, entry in RECORDERS if any(re.fullmatch(sign, key) for key in keys)]
    table = [*FLIGHT_NAMES, *own]
    found = [
        _NOTHING if counts or _measures_nothing(name, unit) else _find(key, table)
        for name, unit, key, counts in zip(names, units, keys, is_counter, strict=True)
    ]
    rest = [entry for entry, counts in zip(found, is_counter, strict=True) if not counts]
    flown = sum(not entry.on_rigs for entry in rest)
    is_avionics = _SENSOR not in rest and flown >= max(sum(e.on_rigs and bool(e.quantity) for e in rest), 1)
    if is_avionics or has_engine(names):
        return found
    return [_NOTHING if counts else _SENSOR for counts in is_counter]


def is_known(name: str) -> bool:
    """Whether the vocabulary knows it as an engine's sensor or as a name of the flight."""
    full = spelled_out([name, "EGT"])[0]
    return is_engine_sensor(full) or _find(_squeezed(name), FLIGHT_NAMES) is not _SENSOR


def _squeezed(name: str) -> str:
    """Less the unit, which may follow a semicolon, and the number that tells two of one name apart."""
    key = key_of(re.sub(r";.*| #\d+$", "", name)).replace(" ", "")
    return key.removesuffix("%")[:80]


def _measures_nothing(name: str, unit: str) -> bool:
    """An engine's speed counts even where it is worked out from its two magnetos."""
    stated = unit or unit_of(name) or name.partition(";")[2]
    return stated.strip().lower() in NO_MEASURE and _squeezed(name) != "rpm"


def _find(key: str, table: Sequence[FlightName]) -> FlightName:
    """A bare `EGT` may be a summary where `EGT1` is a probe, so a probe's number is no qualifier."""
    if re.fullmatch(r"(?:egt|cht)(?:\d+|[lr]|left|right)", key):
        return _SENSOR
    return next((e for e in table if re.fullmatch(rf"(?:{e.spellings}){QUALIFIER}", key)), _SENSOR)
