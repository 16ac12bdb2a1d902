"""`aircraft.toml`: an owner's limits, and dated notes of the work that has been done."""

import os
import re
import tomllib
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, fields
from datetime import date, datetime
from difflib import get_close_matches
from itertools import combinations
from pathlib import Path
from typing import Any

from ..stream.channels.naming import plain_name
from ..stream.channels.units import conversion, is_unit
from ..stream.errors import InputError, trying

NAMES = ("aircraft.toml", "Aircraft.toml", "AIRCRAFT.TOML")
TABLES = ("limits", "work")
MOST_BYTES = 1 << 20

# For each kind of gauge: a unit, and the range in it of any limit that an engine could have.
GAUGES = {
    "cht": ("°F", 150, 600),
    "coolant": ("°F", 100, 330),
    "egt": ("°F", 700, 2200),
    "tit": ("°F", 1200, 2200),
    "oil_temperature": ("°F", 50, 400),
    "oil_pressure": ("psi", 2, 400),
    "fuel_pressure": ("psi", 0.1, 40_000),
    "rpm": ("rpm", 400, 60_000),
    "volts": ("V", 8, 36),
}
_SELF_EVIDENT = ("rpm", "volts")  # their units may be left out
_ALSO_CALLED = {"itt": "egt", "oil_temp": "oil_temperature", "voltage": "volts"}
_READING = re.compile(r"([-+]?(?:\d[\d.,]*|\.\d+))\s*(.*)")
_UNIT_WORDS = {
    r"(?:[°º˚]|deg(?:rees?)?\.?)? ?f(?:ahrenheit)?": "°F",
    r"(?:[°º˚]|deg(?:rees?)?\.?)? ?c(?:elsius)?": "°C",
}
_DATES = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_TYPOGRAPHY = str.maketrans("“”„\xa0−", '""" -')  # as a word processor changes what is typed


@dataclass(frozen=True)
class Level:
    """A `unit` of "" is the channel's own. `origin` says, for people, who set it."""

    value: float
    unit: str
    origin: str

    def to(self, unit: str) -> float:
        """Raises a ValueError if the units do not convert."""
        change = conversion(self.unit or unit, unit)
        return round(change.scale * self.value + change.offset, 6)


@dataclass(frozen=True)
class Limit:
    """The levels are in rising order. A caution band lies between a `caution_` level and its limit."""

    min_at_idle: Level | None = None
    min: Level | None = None
    caution_below: Level | None = None
    caution_above: Level | None = None
    max: Level | None = None

    @property
    def levels(self) -> dict[str, Level]:
        return {key: level for key, level in vars(self).items() if level}

    @property
    def unit(self) -> str:
        return next((level.unit for level in self.levels.values() if level.unit), "")


@dataclass(frozen=True)
class Work:
    date: date
    note: str


@dataclass(frozen=True)
class AircraftFile:
    """`gauges` has limits by kind of gauge, and `channels` by name. `work` is in order of date."""

    path: str = ""
    gauges: tuple[tuple[str, Limit], ...] = ()
    channels: tuple[tuple[str, Limit], ...] = ()
    work: tuple[Work, ...] = ()

    def limit_of(self, names: Collection[str], gauge: str) -> Limit:
        """For a channel with these names. Each level is the channel's own, or else its kind of gauge's."""
        known = spellings_of(names)
        given = [limit for kind, limit in self.gauges if kind == gauge]
        given += [limit for name, limit in self.channels if plain_name(name) in known]
        return Limit(**{key: level for limit in given for key, level in limit.levels.items()})


def spellings_of(channels: Collection[str]) -> set[str]:
    """The plain names by which a limit may call them: `CHT5` is `E1 CHT5` too, and `E2 CHT5`."""
    return {spelling for name in map(plain_name, channels) for spelling in (name, re.sub(r"^e\d_", "", name))}


def is_aircraft_file(path: Path) -> bool:
    """By its name, unless it is a config of release 0.2.0, which could have any name."""
    if path.name not in NAMES or not os.path.isfile(path):  # noqa: PTH113 (Path's can raise)
        return False
    with suppress(OSError, ValueError, RecursionError), path.open("rb") as file:
        keys = tomllib.loads(file.read(MOST_BYTES).decode("utf-8-sig")).keys()
        return not keys or not keys <= {"channels", "sources", "run"}
    return True


def load_beside(log: str | Path) -> AircraftFile | None:
    """The one in the log's folder, if there is one."""
    found = next(filter(is_aircraft_file, (Path(log).parent / name for name in NAMES)), None)
    return load_aircraft(found) if found else None


def load_aircraft(path: str | Path) -> AircraftFile:
    """Raises an InputError that names the file and what is wrong in it."""
    from ..stream.readers.tables.decoding import encoding_of  # only now, since `--help` imports this module

    with trying(path, "read the aircraft's file"), Path(path).open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    try:
        if len(content) > MOST_BYTES:
            raise ValueError(f"it is larger than {MOST_BYTES >> 20} MiB")
        text = content.decode(encoding_of(content) or "utf_8").lstrip("\ufeff").rstrip("\x1a")
        document = _table(_parsed("\n".join(text.splitlines())), "the file", TABLES)
        limits = _table(document.get("limits", {}), "limits", (*GAUGES, "channels"))
        by_name, origin = _table(limits.pop("channels", {}), "limits.channels"), Path(path).name
        return AircraftFile(
            str(path),
            tuple((key, _limit(value, f"limits.{key}", origin, key)) for key, value in limits.items()),
            tuple((key, _limit(value, f"limits.channels.{key}", origin)) for key, value in by_name.items()),
            tuple(sorted(_work(document.get("work", [])), key=lambda work: work.date)),
        )
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        advice = 'a reading with its unit goes in quotes, as in max = "460 F"'
        raise InputError(f"{path}: not TOML ({error}); {advice}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _parsed(text: str) -> dict[str, Any]:
    with suppress(tomllib.TOMLDecodeError):  # in a note that is rightly quoted, curly quotes are its own
        return tomllib.loads(text)
    return tomllib.loads(text.translate(_TYPOGRAPHY))


def _table(value: Any, where: str, keys: Collection[str] = ()) -> dict[str, Any]:
    """With `keys`, it may have only those, in any letter case and with spaces or hyphens between words."""
    if not isinstance(value, dict):
        raise ValueError(f"{where} must be a table, not {value!r:.60}")
    table: dict[str, Any] = {}
    for written, entry in value.items():
        key = _ALSO_CALLED.get(plain_name(written), plain_name(written)) if keys else written
        if keys and key not in keys:
            guess = "".join(f" Is it {close}?" for close in get_close_matches(key[:60], keys, 1))
            raise ValueError(
                f"{where} has the unknown key {written!r:.60}.{guess} The keys are {', '.join(keys)}"
            )
        if key in table:
            raise ValueError(f"{where} gives {key} twice")
        table[key] = entry
    return table


def _limit(value: Any, where: str, origin: str, gauge: str = "") -> Limit:
    """A reading alone is the `max` of a gauge that has no other limit as a rule."""
    if not isinstance(value, dict) and gauge in ("", "oil_pressure", "fuel_pressure", "volts"):
        raise ValueError(f"{where} must say which limit it is, as in {{ min = ..., max = ... }}")
    keys = [field.name for field in fields(Limit)]
    table = _table(value if isinstance(value, dict) else {"max": value}, where, keys)
    limit = Limit(**{key: _level(entry, f"{where}.{key}", origin, gauge) for key, entry in table.items()})
    if not table:
        raise ValueError(f"{where} gives no level; the keys are {', '.join(keys)}")
    for (lower, low), (upper, high) in combinations(limit.levels.items(), 2):
        if bool(low.unit) != bool(high.unit):
            raise ValueError(f"{where}: give a unit for both {lower} and {upper}, or for neither")
        if _converted(low, high.unit, where) > high.value:
            raise ValueError(f"{where}: {lower} must not be above {upper}")
    return limit


def _level(value: Any, where: str, origin: str, gauge: str) -> Level:
    found = _READING.fullmatch(str(value).translate(_TYPOGRAPHY).strip()[:60])
    digits = found and re.sub(r"(?<=[1-9])(0*),(?=\d{3}(?!\d))", r"\1", found[1]).replace(",", ".")
    if not found or not digits or digits.count(".") > 1 or isinstance(value, date):
        raise ValueError(f'{where} must be a number and its unit, such as "460 F", not {value!r:.60}')
    unit = next((u for words, u in _UNIT_WORDS.items() if re.fullmatch(words, found[2].lower())), found[2])
    if unit and not is_unit(unit):
        raise ValueError(f"{where}: {unit!r} is not a known unit")
    if not gauge:
        return Level(float(digits), unit, origin)
    usual, least, most = GAUGES[gauge]
    if not unit and gauge not in _SELF_EVIDENT:
        raise ValueError(f'{where} needs its unit, as in "{digits} {usual}"')
    level = Level(float(digits), unit or usual, origin)
    if not least <= _converted(level, usual, where) <= most:
        raise ValueError(
            f"{where}: no engine has a limit of {value}; it should be {least} to {most:,} {usual}"
        )
    return level


def _converted(level: Level, unit: str, where: str) -> float:
    try:
        return level.to(unit)
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None


def _work(entries: Any) -> Iterator[Work]:
    for place, entry in enumerate(entries if isinstance(entries, list) else [entries], 1):
        table = _table(entry, where := f"work number {place}", ("date", "note"))
        if "date" not in table or not isinstance(table.get("note"), str) or not table["note"].strip():
            raise ValueError(f"{where} needs a date, and a note in quotes")
        yield Work(_date(table["date"], where), table["note"].strip())


def _date(value: Any, where: str) -> date:
    text = re.sub(r"[t ]\d\d?:.*|(?<=\d)(?:st|nd|rd|th)\b|(?<=sep)t\b", "", str(value)[:60].lower())
    words, meant = " ".join(re.findall(r"[^\W_]+", text)), set[date]()
    for spelling in _DATES:
        with suppress(ValueError):
            if spelling != "%m %d %Y" or not re.search(r"\d\.", text):  # with dots, the day is always first
                meant.add(datetime.strptime(words, spelling).date())
    if len(meant) != 1:
        doubt = " or ".join(map(str, sorted(meant)))
        cause = f"could be {doubt}" if meant else "is not a date"
        raise ValueError(f"{where}: {value!s:.60} {cause}; write it as year-month-day, such as 2026-03-14")
    return meant.pop()
