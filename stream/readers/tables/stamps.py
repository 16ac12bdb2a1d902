"""A table's time column as seconds, however it is written."""

import re
import warnings
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...channels.naming import key_of, unit_of
from ..limits import HEAD_ROWS, UNLABELLED_STEP_S
from ..recording import Unreadable
from .clock import pieces
from .table import Table

_DAY_S = 86400.0
_LOOKED_AT = 1 << 18  # rows, which show how the times are written
_UNITS = {
    1e-9: "ns nsec nanos nanosecond nanoseconds",
    1e-6: "us μs usec micros microsecond microseconds",
    1e-3: "ms msec millis millisecond milliseconds",
    1.0: "s sec secs second seconds",
    60.0: "min mins minute minutes",
    3600.0: "h hr hrs hour hours",
    _DAY_S: "d day days",
}
_SECONDS_IN = {word: seconds for seconds, words in _UNITS.items() for word in words.split()}
_QUALIFIER = r"(?:elapsed|rel|relative|epoch|unix|utc|gmt|gps|local|lcl|sim|simulation|session|sample|log)"
_TIME = r"(?:time|times|t|time ?stamp|ts|date ?time|zeit|uhrzeit|temps|tiempo|tempo|tijd)"
_UNIT = rf"(?: ?(?:in )?(?P<unit>{'|'.join(_SECONDS_IN)}))?"
_HEADINGS = (  # best first
    re.compile(rf"time{_UNIT}"),
    re.compile(rf"(?:{_QUALIFIER} ?)?(?!ts$){_TIME}(?: ?{_QUALIFIER})?{_UNIT}"),
    re.compile(rf"(?:{_QUALIFIER}|ts|clock|date){_UNIT}"),
    re.compile(r"(?P<unit>s|secs?|seconds|ms|millis|milliseconds|micros|nanos)"),
)
_CLOCK = re.compile(
    r"(?P<date>.*?)(?<![\d:+])(?P<h>\d{1,4}):(?P<m>\d\d?)(?::(?P<s>\d\d?))?(?P<part>[.,]\d+)?"
    r"\s*(?:(?P<half>[ap])\.?\s?m\.?)?\s*(?:Z|UTC|GMT)?\s*(?:(?P<zh>[-+]\d\d):?(?P<zm>\d\d)?)?"
    r"(?P<rest>\s[^:]*)?",
    re.IGNORECASE,
)
_SERIAL = re.compile(r"[3-7][0-9]{4}(?:[.,][0-9]+)?")  # from 1982 to 2119
_DOTTED_CLOCK = re.compile(r"(?<![\d.])(\d\d?)\.(\d\d)\.(\d\d(?:[.,]\d+)?)$")


@dataclass(frozen=True)
class TimeColumn:
    """`date` is the column that holds the day, where the time column has only the time of day."""

    index: int
    heading: str
    unit: str = ""
    date: int | None = None

    @property
    def columns(self) -> tuple[int, ...]:
        return (self.index,) if self.date is None else (self.index, self.date)


class Clock(NamedTuple):
    """A cell's date as written, its seconds since midnight, its zone, and whether it has only two fields."""

    date: str
    seconds: float
    zone_s: int
    short: bool


def time_rank(heading: str) -> int | None:
    """How surely a heading names the time, 0 being surest; None if it does not."""
    key = key_of(heading)
    return next((rank for rank, pattern in enumerate(_HEADINGS) if pattern.fullmatch(key)), None)


def may_be_time(heading: str) -> bool:
    """Whether some format may take its time from this column, which then needs all its digits."""
    return time_rank(heading) is not None or bool(re.search("(?i)time|sec|tick|stamp", heading))


def oldest_first(stamps: NDArray[np.float64], rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """`rows`, reversed if someone sorted them newest first."""
    steps = np.diff(stamps[rows[:_LOOKED_AT]])
    return rows[::-1] if np.count_nonzero(steps < 0) > 9 * np.count_nonzero(steps > 0) else rows


def is_clock(cell: str) -> bool:
    return read_clock(cell) is not None


def read_stamps(table: Table, column: TimeColumn) -> NDArray[np.float64]:
    """Seconds from an arbitrary start; NaN where a row has no time."""
    if (cells := table.columns[column.index].moments) is not None:
        return (cells - cells.min()).dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    if not table.is_numeric(column.index):
        written = table.spelled(column.index)
        words = set(written[np.flatnonzero(written[:_LOOKED_AT] != b"")[:50]].tolist())
        words = words or set(written[written != b""][:50].tolist())
        if words and 2 * sum(is_clock(word.decode(errors="replace")) for word in words) >= len(words):
            return _from_clock(table, column, written)
    values = table.numbers(column.index)
    if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) >= 1e30:
        values = np.where(np.abs(values) < 1e30, values, np.nan)
    known = ~np.isnan(values)
    first = values[known.argmax() :][:_LOOKED_AT]
    first = first[~np.isnan(first)]
    if _is_packed_clock(first) and _is_packed_clock(values[known]):
        seconds = values // 10_000 * 3600 + values // 100 % 100 * 60 + values % 100
        seconds[known] = np.unwrap(seconds[known], period=_DAY_S)
        return seconds
    return values if (unit := _seconds_in_unit(column, first)) == 1 else values * unit


def with_unit(table: Table, column: TimeColumn) -> TimeColumn:
    """The column with the unit that these rows show, so that later rows are read in the same one."""
    values = table.numbers(column.index)
    values = values[np.abs(values) < 1e30]
    if _is_packed_clock(values):
        return column
    return replace(column, unit=f"{column.unit} {_UNITS[_seconds_in_unit(column, values)].split()[0]}")


def time_cells(table: Table, column: TimeColumn) -> NDArray:
    """For each line of the file, its time as `Origins` keeps it: after its date, if that stands apart."""
    own = table.columns[column.index]
    if own.moments is None and (own.is_time or not own.is_numeric or not own.has_numbers):
        cells = table.spelled(column.index)
        first = cells[(cells != b"").argmax() :][:HEAD_ROWS]  # a further heading may stand above the times
        clock = next(filter(None, (read_clock(cell.decode(errors="replace")) for cell in first)), None)
        if column.date is not None and clock and not clock.date:
            dates = np.char.replace(table.spelled(column.date), b" 00:00:00", b"")
            cells = np.char.add(np.char.add(dates, b" "), cells)
        elif own.is_time:
            return own.written_by_line
    elif own.moments is None:
        cells = own.values
    elif own.moments.dtype.kind == "M":
        cells = own.moments.dt.tz_localize(None).to_numpy("M8[us]")
    else:
        cells = own.moments.to_numpy("m8[ns]")
    if table.first_line == 1:
        return cells.copy()
    return np.concatenate([np.zeros(table.first_line - 1, cells.dtype), cells])


def _is_packed_clock(values: NDArray[np.float64]) -> bool:
    """120359 and then 120400: hhmmss, which as a number skips 40 at every minute."""
    if not ((values >= 0) & (values < 240_000) & (values % 100 < 60) & (values // 100 % 100 < 60)).all():
        return False
    steps, turns = np.diff(values), np.diff(values // 100) == 1
    return bool(turns.any() and not turns.all() and np.allclose(steps[turns] - 40, np.median(steps), atol=1))


def _seconds_in_unit(column: TimeColumn, values: NDArray[np.float64]) -> float:
    key = key_of(column.heading)
    suffix = next((found["unit"] for pattern in _HEADINGS if (found := pattern.fullmatch(key))), None)
    for word in (*key_of(unit_of(column.heading)).split(), suffix, *key_of(column.unit).split()):
        if word in _SECONDS_IN:
            return _SECONDS_IN[word]
    steps = np.abs(np.diff(values))
    if not steps.any():
        return 1.0
    size, step = np.median(np.abs(values)), np.median(steps[steps > 0])
    if (unit := epoch_unit(size)) and step * unit < 3600:
        return unit
    # A spreadsheet counts in days: since 1900, or for a time of day since midnight.
    pace_s = float(steps[(steps > 0) & (steps < 1.5 * step)].mean()) * _DAY_S
    in_days = (2e4 < size < 8e4 and step < 9e-4) or (
        size < 2 and min(abs(pace_s - 1), abs(pace_s - 6)) < 0.01
    )
    if step >= UNLABELLED_STEP_S or in_days:
        raise Unreadable(
            f"{column.heading!r} steps by {step:.6g} and has no unit, so it may not be seconds; name it "
            "'time (s)', 'time (ms)', 'time (us)', 'time (ns)' or 'time (days)'"
        )
    return 1.0


def epoch_unit(count: float) -> float | None:
    """The seconds in the unit that makes a count since 1970 fall between 1989 and 2103, if one does."""
    return next((unit for unit in (1.0, 1e-3, 1e-6, 1e-9) if 6e8 < count * unit < 4.2e9), None)


def serial_moment(cell: str) -> datetime | None:
    """A date that a spreadsheet saved as its serial number: the days since 30 December 1899."""
    if not _SERIAL.fullmatch(cell):
        return None
    return datetime(1899, 12, 30) + timedelta(seconds=round(_DAY_S * float(cell.replace(",", ".")), 3))


def read_clock(cell: str) -> Clock | None:
    if len(cell) > 80:
        return None
    found = _CLOCK.fullmatch(cell if ":" in cell else _DOTTED_CLOCK.sub(r"\1:\2:\3", cell))
    if not found:
        return None
    date, hours, minutes, seconds, part, half, zone_h, zone_m, rest = found.groups()
    fraction = float(part.replace(",", ".")) if part else 0.0
    if seconds is None and part:  # 59:59.9, as a spreadsheet shows fractions of a second
        return Clock(date, int(hours) * 60 + int(minutes) + fraction, 0, True)
    hour = int(hours) % 12 + (12 if half in "pP" else 0) if half else int(hours)
    time = hour * 3600 + int(minutes) * 60 + int(seconds or 0) + fraction
    zone_s = int(zone_h) * 3600 + int(zone_h[0] + (zone_m or "0")) * 60 if zone_h else 0
    return Clock((date + (rest or "")).rstrip("Tt_, ").strip(), time, zone_s, seconds is None and not half)


def _whole_minutes(written: NDArray[np.bytes_]) -> tuple[NDArray[np.intp], NDArray[np.bytes_], NDArray]:
    """Where each run of rows within one minute starts, its cell with 0 seconds, and every row's seconds.

    Python then reads one cell for each run. A cell that is laid out unlike the others is a run by itself.
    """
    starts, cells, seconds = [], [], np.zeros(len(written))
    for piece in pieces(len(written)):
        own = written[piece].copy()
        found = (re.search(rb"\d:\d\d:(?=\d\d)", cell) for cell in own[:: len(own) // 8 + 1])
        if at := next((match.end() for match in found if match), 0):
            chars = own.view(np.uint8).reshape(len(own), -1)
            within = (chars[:, at - 1] == ord(":")) & (chars[:, at - 4] == ord(":"))
            within &= chars[:, at + 1] - np.uint8(ord("0")) < 10
            for place in range(at, own.itemsize):
                if place == at + 2:
                    within &= (chars[:, place] == ord(".")) | (chars[:, place] == ord(","))
                    continue
                digits = chars[:, place] - np.uint8(ord("0"))
                within &= digits < 10
                digits *= within
                seconds[piece] += digits * 10.0 ** (at + 1 - place + (place > at + 2))
                chars[:, place] -= digits
        changes = np.flatnonzero(np.r_[True, own[1:] != own[:-1]])
        starts.append(changes + piece.start)
        cells.append(own[changes])
    return np.concatenate(starts), np.concatenate(cells), seconds


def _from_clock(table: Table, column: TimeColumn, written: NDArray[np.bytes_]) -> NDArray[np.float64]:
    starts, cells, stamps = _whole_minutes(written)
    if column.date is not None:  # a run also ends with its day
        days_written = table.spelled(column.date)
        runs = np.union1d(starts, np.flatnonzero(days_written[1:] != days_written[:-1]) + 1)
        starts, cells = runs, cells[np.searchsorted(starts, runs, "right") - 1]
    distinct, codes = np.unique(cells, return_inverse=True)
    words = [cell.decode(errors="replace") for cell in distinct.tolist()]
    clocks = [read_clock(word) for word in words]
    # Among dates with times, midnight may be written as the date alone.
    midnights = {
        clock.date: clock._replace(seconds=0, short=False) for clock in clocks if clock and clock.date
    }
    clocks = [clock or midnights.get(word) for clock, word in zip(clocks, words, strict=True)]
    seconds = np.array([clock.seconds - clock.zone_s if clock else np.nan for clock in clocks])[codes]
    known = np.flatnonzero(~np.isnan(seconds))
    dates = np.array([clock.date if clock else "" for clock in clocks], object)[codes]
    if column.date is not None and not any(dates):
        dates = np.char.decode(days_written[starts], errors="replace").astype(object)
    period = _DAY_S
    if 2 * sum(clock.short for clock in clocks if clock) > sum(map(bool, words)) and not any(dates):
        heading = f"{column.heading} {column.unit}".lower()
        if any("." in word or "," in word for word in words[:50]):
            period = 3600.0
        elif "mm:ss" in heading and "h:mm" not in heading:
            seconds, period = seconds / 60, 3600.0
        elif "h:mm" not in heading:
            raise Unreadable(
                f"{table.place(starts[known[0]])}: {words[codes[known[0]]]!r} may be hours and minutes or "
                "minutes and seconds; write times as hh:mm:ss"
            )
    days = _days(dates[known])
    if days is None:
        seconds[known] = np.unwrap(seconds[known], period=period)
    else:
        seconds[known] += days * _DAY_S
    stamps += np.repeat(seconds, np.diff(starts, append=len(stamps)))
    return stamps


def _days(dates: NDArray[np.object_]) -> NDArray[np.float64] | None:
    """Each row's day since the first, or None if the dates add nothing to the time of day.

    Of day-first and month-first, the order that makes the log shorter is taken: 01/02 and then 02/02
    is one midnight, not a month's pause.
    """
    import pandas as pd

    codes, distinct = pd.factorize(dates)
    if not 1 < len(distinct) < 10_000 or not all(distinct):
        return None
    if all(serials := list(map(serial_moment, distinct))):
        distinct = pd.to_datetime(serials).normalize()
        return (distinct - distinct[0]).days.to_numpy(np.float64)[codes]
    readings = []
    for order in ({}, {"dayfirst": True}, {"yearfirst": True}):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            parsed = pd.to_datetime(distinct, format="mixed", errors="coerce", utc=True, **order)
        if not parsed.isna().any():
            readings.append((parsed.normalize() - parsed[0].normalize()).days.to_numpy(np.float64))
    return min(readings, key=np.ptp)[codes] if readings else None
