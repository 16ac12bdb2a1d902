"""A Dynon SkyView user data log: one heading, then the rows of every power-up that the unit remembers.

`Session Time` counts seconds from each power-up. Fixed columns come first. The installation's own follow,
and repeat some of them with more digits.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import compress, islice, permutations

import numpy as np
from numpy.typing import NDArray

from ...channels.naming import key_of, unit_of
from ...channels.quantities import is_engine_sensor
from ...channels.roles import may_be_sensor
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
_MAGNETO_CHECK_S = 60.0  # a run-up takes seconds on each magneto, and a check in flight up to a minute
_DATED_ROWS = 64


def is_skyview(source: Source) -> bool:
    return _names(source.sheet) is not None


def read_skyview(source: Source) -> Recordings:
    heading = skyview_heading(source)
    names, keys = heading.names, [key_of(name) for name in heading.names.cells]
    others = [i for i in range(len(keys)) if i not in heading.channels and i != heading.time.index]
    timed = _with_inputs_in_use(read_timed(source.sheet, names, _is_sensor, others, heading.time))
    for pickup, other in permutations(_pickups(timed), 2):
        if not (pickup > 0).any():  # it is not wired
            pickup[:] = other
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
        unused = {replace(c, monitored=False) if _is_input(c) else c: why for c, why in timed.unread.items()}
        return Recording(groups, timed.notes + notes, cells, _started(dated), unused | blank)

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
    # Rows that are read as they come cannot wait to see whether a blank input is in use.
    if any(digits[i] for i, channel in channels.items() if channel.monitored):
        channels |= {
            i: replace(c, monitored=False) for i, c in channels.items() if _is_input(c) and not digits[i]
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
    return key_of(name) not in ("rpm r", "fuel flow 2") and may_be_sensor(name)


def _is_input(channel: Channel) -> bool:
    """An input that its installer did not name has a column whether it is used or not."""
    return bool(re.fullmatch(r"(?:thermocouple|gp input) \d+", key_of(channel.name)))


def _with_inputs_in_use(timed: TimedTable) -> TimedTable:
    """An input is not monitored if it never changes, or if a named column repeats it to the degree."""
    columns = dict(zip(timed.channels, timed.data.T, strict=True))
    named = [values for c, values in columns.items() if c.monitored and not _is_input(c)]

    def is_spare(values: NDArray[np.float32]) -> bool:
        is_repeated = any(np.allclose(values, other, rtol=0, atol=1, equal_nan=True) for other in named)
        return is_repeated or np.nanmin(values) == np.nanmax(values)

    channels = (replace(c, monitored=False) if _is_input(c) and is_spare(columns[c]) else c for c in columns)
    return replace(timed, channels=tuple(channels))


def _pickups(timed: TimedTable) -> list[NDArray[np.float32]]:
    keys = [key_of(channel.name) for channel in timed.channels]
    return [timed.data[:, keys.index(key)] for key in ("rpm l", "rpm r") if key in keys]


def _with_one_speed(timed: TimedTable, rows: NDArray[np.intp]) -> TimedTable:
    """A pickup reads 0 while its magneto is off, and then takes the other's reading.

    One that is silent for longer than a magneto check has failed, and then both are monitored.
    """
    pickups = _pickups(timed)
    needs_right = len(pickups) < 2
    for own, other in permutations(pickups, 2):
        silent = np.flatnonzero(~(own[rows] > 0) & (other[rows] > 0))
        for run in np.split(rows[silent], np.flatnonzero(np.diff(silent) > 1) + 1) if len(silent) else ():
            if timed.stamps[run[-1]] - timed.stamps[run[0]] <= _MAGNETO_CHECK_S:
                own[run] = other[run]
            else:
                needs_right = True
    channels = (replace(c, monitored=needs_right) if key_of(c.name) == "rpm r" else c for c in timed.channels)
    return replace(timed, channels=tuple(channels))


def _started(dated: Iterable[tuple[str, float]]) -> datetime | None:
    """From GPS times, each with its seconds since the first row. There are none before the first fix."""
    starts = (moment - timedelta(seconds=since_s) for cell, since_s in dated if (moment := moment_of(cell)))
    first = sorted(islice(starts, _DATED_ROWS))
    # A GPS time is cut to the second, so the middle one of these is half a second early.
    return (first[len(first) // 2] + timedelta(seconds=0.5)).replace(microsecond=0) if first else None
