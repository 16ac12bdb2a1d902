"""A Dynon SkyView user data log: one heading, then the rows of every power-up that the unit remembers.

`Session Time` counts seconds from each power-up. Fixed columns come first. The installation's own follow,
and repeat some of them with more digits.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import compress, islice

import numpy as np
from numpy.typing import NDArray

from ...channels.naming import key_of, unit_of
from ...channels.quantities import is_engine_sensor
from ..recording import BLANK, Channel, Recording, Recordings, Unreadable
from ..source import Source
from ..tables.dates import moment_of
from ..tables.heading import Heading
from ..tables.sheet import Row, Sheet
from ..tables.stamps import TimeColumn, time_cells
from .plain import TimedTable, read_timed

_CLOCKS = ("gps date time", "system time")
_OWN_NAMES = {_CLOCKS[0], "gps fix quality", "rpm l"}  # a user may delete the GPS's columns before sharing
_STRAY_S = 5.0  # a smaller step back of `Session Time` is no power-up, which takes longer
_DATED_ROWS = 64


def is_skyview(source: Source) -> bool:
    return _names(source.sheet) is not None


def read_skyview(source: Source) -> Recordings:
    heading = skyview_heading(source)
    names, keys = heading.names, [key_of(name) for name in heading.names.cells]
    others = [i for i in range(len(keys)) if i not in heading.channels and i != heading.time.index]
    timed = read_timed(source.sheet, names, _is_sensor, others, heading.time)
    cells = time_cells(timed.table, timed.time)
    codes, dates = np.zeros(len(timed.table), np.intp), [""]
    if _CLOCKS[0] in keys:
        codes, dates = timed.table.words(keys.index(_CLOCKS[0]))
    power_ups = np.split(timed.rows, np.flatnonzero(np.diff(timed.stamps[timed.rows]) < -_STRAY_S) + 1)

    def flight(place: int) -> Recording:
        rows = power_ups[place]
        if len(rows) < 2:
            raise Unreadable("too short a power-up: it has one row")
        own = _with_one_speed(timed, rows)
        read = ~np.asarray(np.isnan(own.data[rows]).all(axis=0))
        blank = dict.fromkeys(compress(own.channels, ~read), BLANK)
        if blank:
            own = replace(own, channels=tuple(compress(own.channels, read)), data=own.data[:, read])
        dated = ((dates[codes[row]], timed.stamps[row] - timed.stamps[rows[0]]) for row in rows)
        groups, notes = own.noted_groups(rows)
        return Recording(groups, timed.notes + notes, cells, _started(dated), {**timed.unread, **blank})

    return Recordings([None] * len(power_ups), flight)


def skyview_heading(source: Source) -> Heading:
    names = _names(source.sheet)
    assert names is not None
    time = [key_of(name) for name in names.cells].index("session time")
    below = [row for row in source.sheet.head if row.line > names.line]
    # Of the columns of one sensor, the one that is in use and has the most digits is read, or else
    # the installation's own, which is named in capitals.
    digits = [sum(len(row.cell(i)) for row in below) for i in range(len(names.cells))]
    columns = sorted(range(len(names.cells)), key=lambda i: (digits[i], names.cells[i].swapcase()))
    last = {_sensor_of(names.cells[i]): i for i in columns if names.cells[i]}
    channels = {
        i: Channel(names.cells[i], unit_of(names.cells[i]), _is_sensor(names.cells[i]))
        for i in sorted(last.values())
        if i != time and key_of(names.cells[i]) not in _CLOCKS
    }
    return Heading(names, TimeColumn(time, names.cells[time], "s"), channels)


def _names(sheet: Sheet) -> Row | None:
    rows = (row for row in sheet.head if "session" in "".join(row.cells).lower())
    keyed = ((row, set(map(key_of, row.cells))) for row in rows)
    return next((row for row, keys in keyed if "session time" in keys and keys & _OWN_NAMES), None)


def _sensor_of(name: str) -> str:
    key = re.sub(r"\btemp\b", "temperature", key_of(name))
    return key if is_engine_sensor(name) else name


def _is_sensor(name: str) -> bool:
    """The unit watches one engine: `RPM R` is its second pickup, and `Fuel Flow 2` its return line."""
    key = re.sub(r"^((?:cht|egt|tit)\b.*) temperature$", r"\1", key_of(name))
    return key not in ("rpm r", "fuel flow 2") and is_engine_sensor(key)


def _with_one_speed(timed: TimedTable, rows: NDArray[np.intp]) -> TimedTable:
    """A pickup reads 0 while its magneto is off, or if it is not wired. `RPM L` then takes the other's."""
    keys = [key_of(channel.name) for channel in timed.channels]
    if "rpm r" in keys and "rpm l" in keys:
        left, right = timed.data[:, keys.index("rpm l")], timed.data[:, keys.index("rpm r")]
        silent = rows[~(left[rows] > 0) & (right[rows] > 0)]
        left[silent] = right[silent]
    elif "rpm r" in keys:
        channels = (replace(c, monitored=True) if key_of(c.name) == "rpm r" else c for c in timed.channels)
        return replace(timed, channels=tuple(channels))
    return timed


def _started(dated: Iterable[tuple[str, float]]) -> datetime | None:
    """From GPS times, each with its seconds since the first row. There are none before the first fix."""
    starts = (moment - timedelta(seconds=since_s) for cell, since_s in dated if (moment := moment_of(cell)))
    first = sorted(islice(starts, _DATED_ROWS))
    # A GPS time is cut to the second, so the middle one of these is half a second early.
    return (first[len(first) // 2] + timedelta(seconds=0.5)).replace(microsecond=0) if first else None
