"""Figures and names as people read them, in a terminal, a page or a log."""

import math
import re
from collections.abc import Sequence

from ..stream.channels.naming import unit_of
from ..stream.channels.units import differ, is_unit

_SPELLINGS = (
    "°F", "°C", "psi", "inHg", "bar", "kPa", "gal/h", "L/h", "lb/h", "rpm", "V", "A", "kt", "ft", "ft/min",
)  # fmt: skip


def printable(text: str) -> str:
    """`text` on one line, with control and invisible characters written as their escapes.

    Names come from files and from the wire, so they pass through here before they reach a terminal.
    """
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def elapsed(seconds: float) -> str:
    """Minutes and seconds, with hours when there are any."""
    minutes, second = divmod(max(0, math.floor(seconds + 1e-6)), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def duration(seconds: float) -> str:
    """In words that cannot be taken for a time of day: "2.5 s", "12 min 23 s", "1 h 53 min"."""
    if round(seconds, 1) < 60:
        return f"{round(max(0.0, seconds), 1 if seconds >= 1 else 3):g} s"
    hours, rest = divmod(round(seconds), 3600)
    parts = ((hours, "h"), (rest // 60, "min"), (0 if hours else rest % 60, "s"))
    return " ".join(f"{number} {unit}" for number, unit in parts if number)


def unit_name(unit: str) -> str:
    """One spelling for people, whatever the log's: "deg F" is "°F", and "deg F/s" is "°F/s"."""
    if not is_unit(unit):
        return f"{unit_name(unit[:-2])}/s" if unit.endswith("/s") else unit
    if unit.casefold() in ("psia", "psid"):  # these say what the pressure is measured from
        return unit
    return next((usual for usual in _SPELLINGS if not differ(unit, usual)), unit)


def figure(value: float, unit: str = "") -> str:
    """As a gauge shows it: "1,310 °F", "13.8 V"."""
    number = f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value + 0.0:.3g}"
    return f"{number} {unit_name(unit)}".strip()


def share(fraction: float) -> str:
    """Rounded down, so that 100% is all of it, and 0% only for none."""
    return "<1%" if 0 < fraction < 0.01 else f"{math.floor(100 * fraction + 1e-9)}%"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun if number == 1 else noun[:-1] + 'ies' if noun.endswith('ry') else noun + 's'}"


def signed(value: float | None, unit: str | None = None) -> str:
    """A size or a gap to three figures, with no exponent for any that a gauge could show; "" for None."""
    if value is None:
        return ""
    return f"{float(f'{value:.3g}'):+g} {unit_name(unit or '')}".replace(" /", "/").strip()


def capital(words: str) -> str:
    """Only the first letter changes."""
    return words[:1].upper() + words[1:]


def label_of(channel: str | None) -> str:
    """Its name, less a unit in brackets."""
    if channel is None:
        return "The machine"
    return (re.sub(r"\s*[(\[][^(\[]*$", "", channel) if is_unit(unit_of(channel)) else "") or channel


def channel_names(channels: Sequence[str | None]) -> str:
    """Up to three by name, and more by their number. None is the whole machine."""
    names = ["whole machine" if channel is None else channel for channel in channels]
    return counted(len(names), "channel") if names[3:] else listed(names)


def listed(names: Sequence[str], most: int = 6) -> str:
    """As in a sentence: "a, b and c", or "a, b and 9 more"."""
    *first, last = names if len(names) <= most else (*names[: most - 1], f"{len(names) - most + 1} more")
    return f"{', '.join(first)} and {last}" if first else last
