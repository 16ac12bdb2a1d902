"""A Dynon D180 data log: seven heading rows, each named by its first cell, then the rows of each power-up.

The time is in three columns, and no column gives its unit. A row comes at the logging interval, or sooner
when an alarm changes, so the first row of each interval is kept.
"""

import re
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from ...channels.roles import may_be_sensor
from ..recording import BLANK, Channel, Group, Recording, Recordings, Unreadable
from ..source import Source
from ..tables.clock import Times
from ..tables.heading import Heading
from ..tables.numerals import NUMBER, THOUSANDS, read_numbers
from ..tables.sheet import Row, Sheet
from ..tables.stamps import TimeColumn
from ..tables.table import Table

Rows = NDArray[np.intp]

_CLOCK = ("zulu hour", "zulu min", "zulu sec")
_HEADING_ROWS = ("byte # in record", "# bytes in record", "mask", "divide by")
_DATE = ("date valid", "zulu year", "zulu mo", "zulu day")
_SENSORS = {
    "oil pres": "psi", "man pres": "inHg", "oil temp": "°F", "fuel pres": "psi", "rpm": "rpm",
    "fuel flow": "gal/h", **{f"{probe} {n}": "°F" for probe in ("egt", "cht") for n in range(1, 7)},
}  # fmt: skip
_UNITS = {**_SENSORS, "volts": "V", "amps": "A", "gals rem": "gal", "fuel lvl 1": "gal", "fuel lvl 2": "gal"}
_INTEGERS = re.compile(r"(?i)rpm|egt \d|cht \d|gp t-couple|altitude|vert spd")  # and may pass 1,000
_RAW_CELLS = 7  # of hex digits, which end each row and have no label
_DAY_S = 86400
_POWERED_OFF_S = 600  # such a jump of the clock is a power-up whose `boot` row was lost
# An input without a probe starts near an end of its scale, and then floats through believable values.
_NO_PROBE_F = {"egt": 2000, "cht": 1000, "gp ": 2000}
_SPARE = "gp t-couple"  # most installations leave it unused, so it is not listed as a blank probe
_COLD_HEAD_F = 200  # after a short stop, such an input has not yet drifted back
_NO_PROBE = "no probe on this input: it reads beyond any engine's temperature at power-up"


def is_d180(source: Source) -> bool:
    return _names(source.sheet) is not None


def read_d180(source: Source) -> Recordings:
    heading = _heading(source)
    names = heading.names
    first = next(iter(_rows_under(source.sheet, names)), None)
    if first is None:
        raise Unreadable("a header, but no rows of data")
    table = source.sheet.table(names, first, integers=heading.integers)
    channels, data, notes = table.samples(heading.channels)
    seconds = _seconds(table, names)
    rows = np.flatnonzero(~np.isnan(seconds))
    if not len(rows):
        raise Unreadable("no row has a time of day in 'zulu hour', 'zulu min' and 'zulu sec'")
    cells = _time_cells(table, seconds)
    dates = np.column_stack([_numbers(table, names, label) for label in _DATE])
    unread = table.unread(heading.channels, channels)
    is_set = np.diff(_numbers(table, names, "zulu is gps"), prepend=np.nan) == 1
    is_late = np.abs(np.diff(np.unwrap(seconds[rows], period=_DAY_S))) > _POWERED_OFF_S
    boots = (_numbers(table, names, "boot")[rows[1:]] == 1) | (is_late & ~is_set[rows[1:]])
    power_ups = np.split(rows, np.flatnonzero(boots) + 1)
    probeless = [np.zeros(len(channels), bool)]
    for own in power_ups:
        probeless.append(_floating(channels, data[own[:3]], probeless[-1]))

    def flight(place: int) -> Recording:
        rows, floating = power_ups[place], probeless[place + 1]
        stamps = np.unwrap(seconds[rows], period=_DAY_S)
        dt = _interval(stamps)
        for row in np.flatnonzero(is_set[rows[1:]]) + 1:  # the GPS has set the clock, and no time was lost
            stamps[:row] += stamps[row] - stamps[row - 1] - dt
        kept, slots = _first_of_each(stamps, dt)
        blank = np.asarray(np.isnan(data[rows]).all(axis=0))
        fitted = ~blank & ~floating
        times = np.r_[0, np.maximum(np.diff(slots), dt).cumsum()]  # they run on where the clock is set back
        own, samples = tuple(compress(channels, fitted)), data[rows[kept]][:, fitted]
        group = Group.on_rows(dt, times, own, samples, table.first_line + rows[kept])
        group = replace(group, left_out=data[np.delete(rows, kept)][:, fitted])
        unfitted = {c: _NO_PROBE for c in compress(channels, floating) if c.name.lower() != _SPARE}
        note = (f"Inputs without a probe: {', '.join(c.name for c in unfitted)}.",) if unfitted else ()
        left_out = {**unread, **dict.fromkeys(compress(channels, blank), BLANK), **unfitted}
        left_out = {c: why for c, why in left_out.items() if c.name.lower() != _SPARE}
        started = _started(dates[rows], seconds[rows], stamps)
        return Recording((group,), notes + note, cells, started, left_out)

    return Recordings([None] * len(power_ups), flight)


def d180_heading(source: Source) -> Heading:
    """Without the inputs that have no probe at the first power-up."""
    heading = _heading(source)
    rows, channels = _rows_under(source.sheet, heading.names)[:3], tuple(heading.channels.values())

    def cell(row: Row, column: int) -> str:
        written = row.cell(column)
        return re.sub(THOUSANDS, r"\1\2", written) if column in heading.integers else written

    cells = ([cell(row, i) for i in heading.channels] for row in rows)
    first = [read_numbers(row, source.sheet.mark or ".") for row in cells]
    floating = _floating(
        channels, np.reshape(first, (len(rows), len(channels))), np.zeros(len(channels), bool)
    )
    return replace(heading, channels=dict(compress(heading.channels.items(), ~floating)))


def _heading(source: Source) -> Heading:
    labels = _names(source.sheet)
    assert labels is not None
    _refuse_moved_columns(source.sheet, labels)
    width = max(len(labels.cells) + _RAW_CELLS, *(len(row.cells) for row in source.sheet.head))
    names = replace(labels, cells=tuple(map(labels.cell, range(width))))
    kinds = next((row for row in source.sheet.head if "record type" in map(str.lower, row.cells)), None)
    others = ("", "label", "type", "boot", "zulu is gps", *_CLOCK, *_DATE)
    channels = {
        column: Channel(name, _UNITS.get(name.lower(), ""), may_be_sensor(name))
        for column, name in enumerate(names.cells)
        if name.lower() not in others and not (kinds and kinds.cell(column) == "ALRT")
    }
    second = _column(names, _CLOCK[2])
    rows = _rows_under(source.sheet, names)
    # A spreadsheet may also have given every number of a column three decimals.
    integers = tuple(
        column
        for column, name in enumerate(names.cells)
        if _INTEGERS.fullmatch(name) and not all(row.cell(column).endswith((",000", ".000")) for row in rows)
    )
    first = np.array(read_numbers([row.cell(second) for row in rows], source.sheet.mark))
    dt = _interval(np.r_[0, ((np.diff(first[~np.isnan(first)]) - 1) % 60 + 1).cumsum()])
    time = TimeColumn(second, _CLOCK[2], "s")
    return Heading(names, time, channels, partial(_live_rows, names, dt), integers=integers)


def _refuse_moved_columns(sheet: Sheet, labels: Row) -> None:
    """Columns may come in any order, if their labels were moved with them."""
    for row in sheet.head:
        if "bit label" in map(str.lower, row.cells) and "label" in map(str.lower, labels.cells):
            if _column(row, "bit label") != _column(labels, "label"):
                raise Unreadable(
                    f"the columns are in another order on line {row.line} than their labels on line "
                    f"{labels.line}; move whole columns, with all their heading rows"
                )
            return


def _names(sheet: Sheet) -> Row | None:
    return next((row for row in sheet.head if set(_CLOCK) <= set(map(str.lower, row.cells))), None)


def _rows_under(sheet: Sheet, names: Row) -> list[Row]:
    second = _column(names, _CLOCK[2])
    return [row for row in sheet.head if row.line > names.line and NUMBER.fullmatch(row.cell(second))]


def _column(names: Row, label: str) -> int:
    return [name.lower() for name in names.cells].index(label)


def _numbers(table: Table, names: Row, label: str) -> NDArray[np.float64]:
    """0 where this firmware has no such column."""
    if label not in map(str.lower, names.cells):
        return np.zeros_like(_numbers(table, names, _CLOCK[0]))
    return table.numbers(_column(names, label))


def _seconds(table: Table, names: Row) -> Times:
    """Since midnight; NaN where a row has no time of day."""
    clock = np.column_stack([_numbers(table, names, label) for label in _CLOCK])
    clock = np.where((clock >= 0) & (clock < (24, 60, 60)), clock, np.nan)
    # The heading rows of an appended log have small numbers in every column.
    codes, words = table.words(_column(names, "label") if "label" in map(str.lower, names.cells) else 0)
    is_heading = np.array([word.lower() in _HEADING_ROWS for word in words])[codes]
    return np.where(is_heading, np.nan, clock @ (3600, 60, 1))


def _time_cells(table: Table, seconds: Times) -> NDArray[np.bytes_]:
    clock = [b"" if np.isnan(s) else b"%02d:%02d:%02d" % (s // 3600, s // 60 % 60, s % 60) for s in seconds]
    return np.array([b""] * (table.first_line - 1) + clock)


def _interval(stamps: Times) -> float:
    steps = np.diff(stamps)
    return float(np.quantile(steps[steps > 0], 0.75, method="lower")) if (steps > 0).any() else 1.0


def _first_of_each(stamps: Times, dt: float) -> tuple[Rows, Times]:
    """The first row in each interval, and when that interval begins."""
    slots = stamps // dt * dt
    kept = np.flatnonzero(np.diff(slots, prepend=np.nan) != 0)
    return kept, slots[kept]


def _live_rows(
    names: Row,
    dt: float,
    table: Table,
    stamps: Times,
    present: NDArray[np.bool_],
    channels: tuple[Channel, ...],
) -> tuple[Rows, Times]:
    seconds = _seconds(table, names)
    rows = np.flatnonzero(~np.isnan(seconds))
    kept, slots = _first_of_each(np.unwrap(seconds[rows], period=_DAY_S), dt)
    return rows[kept], slots


def _floating(
    channels: tuple[Channel, ...], first: NDArray[np.float32], before: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Which inputs have no probe, from a power-up's `first` rows and from what the one `before` showed."""
    probes = np.array([channel.name[:3].lower() if channel.monitored else "" for channel in channels])
    beyond = (np.abs(first) >= [_NO_PROBE_F.get(probe, np.inf) for probe in probes]).all(axis=0)
    is_warm = (first[:, (probes == "cht") & ~beyond & ~before] > _COLD_HEAD_F).any()
    return beyond | (before & is_warm)


def _started(dates: NDArray[np.float64], seconds: Times, stamps: Times) -> datetime | None:
    """From the first row whose date is valid. `stamps` are the `seconds`, running on over midnight."""
    for row in np.flatnonzero(dates[:, 0] == 1):
        try:
            year, month, day = map(int, dates[row, 1:])
            midnight = datetime(2000 + year % 100, month, day)
        except (ValueError, OverflowError):
            continue
        return midnight + timedelta(seconds=seconds[row] - (stamps[row] - stamps[0]))
    return None
