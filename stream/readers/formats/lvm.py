"""A LabVIEW measurement file (.lvm): a file header, a segment header, then a table headed `X_Value`.

The segment header has a cell for each channel in rows such as `Y_Unit_Label` and `Delta_X`, and may recur.
`X_Value` is the time in seconds. Each channel may have its own, or it is empty and `Delta_X` gives the step.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import dropwhile, takewhile

import numpy as np
from numpy.typing import NDArray

from ...channels.naming import key_of
from ..recording import Channel, Group, Recording, Unreadable
from ..source import Source
from ..tables.dates import moment_of
from ..tables.heading import Heading
from ..tables.numerals import NUMBER, read_numbers
from ..tables.rate_changes import steady_groups
from ..tables.rates import scattered
from ..tables.sheet import Row, Sheet
from ..tables.stamps import TimeColumn, oldest_first, time_rank

_X = "x_value"
_NO_CHANNELS = ("", key_of(_X), "comment")


def is_lvm(source: Source) -> bool:
    """Not one whose `X_Value` was renamed as a time, which is a plain table."""
    if _names(source.sheet):
        return True
    under = list(takewhile(lambda row: not _ends_header(row), reversed(source.sheet.head)))
    return len(under) < len(source.sheet.head) and not any(
        time_rank(cell) is not None and cell.lower() != "date" for row in under for cell in row.cells
    )


def read_lvm(source: Source) -> Recording:
    sheet, (names, columns) = source.sheet, _columns(source.sheet)
    first = next((row for row in sheet.head if row.line > names.line), None)
    if first is None:
        raise Unreadable("a header, but no rows of data")
    clocks = _clocks(names)
    table = sheet.table(names, first, times=clocks)
    is_heading = table.filled(clocks[0]) & np.isnan(table.numbers(clocks[0]))
    channels, data, notes = table.samples(columns)
    # The cells of a segment header that recurs are no failed readings.
    notes = tuple(note for note in notes if not (is_heading.any() and note.startswith("Cells with text")))
    place = {channel: i for i, channel in enumerate(channels)}
    by_clock: dict[tuple[int, float], list[Channel]] = defaultdict(list)
    for column, channel in columns.items():
        if channel in place:
            clock = max((i for i in clocks if i < column), default=clocks[0])
            is_timed = not np.isnan(table.numbers(clock)).all()
            by_clock[clock, 0.0 if is_timed else _step(sheet, names, column)].append(channel)
    alike: dict[bytes, tuple[NDArray[np.float64], list[Channel]]] = {}
    for (clock, dt), own in by_clock.items():
        is_row = ~is_heading & ~np.isnan(data[:, [place[channel] for channel in own]]).all(axis=1)
        stamps = np.where(is_row, is_row.cumsum() * dt if dt else table.numbers(clock), np.nan)
        alike.setdefault(stamps.tobytes(), (stamps, []))[1].extend(own)
    groups: list[Group] = []
    for stamps, own in alike.values():
        if len(rows := np.flatnonzero(np.isfinite(stamps))) < 2:
            raise Unreadable(f"too short a log: fewer than two rows of {own[0].name!r} have a time")
        rows = oldest_first(stamps, rows)
        samples = data[:, [place[channel] for channel in own]][rows]
        steady, thinned = steady_groups(stamps[rows], tuple(own), samples, table.first_line + rows)
        groups, notes = [*groups, *steady], notes + thinned
    column = min(columns, default=0)
    started = moment_of(f"{_stated(sheet, names, 'date', column)} {_stated(sheet, names, 'time', column)}")
    unread = {**table.unread(columns, channels), **scattered(channels, tuple(groups))}
    return Recording(tuple(groups), notes, started=started, unread=unread)


def lvm_heading(source: Source) -> Heading:
    names, channels = _columns(source.sheet)
    clock = _clocks(names)[0]
    if not any(NUMBER.fullmatch(row.cell(clock)) for row in source.sheet.head if row.line > names.line):
        raise Unreadable("its rows have no times, so it can be read only as a whole")
    return Heading(names, TimeColumn(clock, names.cells[clock], "s"), channels)


def _ends_header(row: Row) -> bool:
    return "***end_of_header***" in map(str.lower, row.cells)


def _names(sheet: Sheet) -> Row | None:
    rows = dropwhile(lambda row: not _ends_header(row), sheet.head)
    return next((row for row in rows if _X in map(str.lower, row.cells)), None)


def _clocks(names: Row) -> list[int]:
    return [i for i, name in enumerate(names.cells) if name.lower() == _X]


def _columns(sheet: Sheet) -> tuple[Row, dict[int, Channel]]:
    names = _names(sheet)
    if names is None:
        raise Unreadable("a LabVIEW measurement file, but no row names the 'X_Value' column of its times")
    named = {i: name for i, name in enumerate(names.cells) if key_of(name) not in _NO_CHANNELS}
    channels = {i: Channel(name, _stated(sheet, names, "y_unit_label", i), True) for i, name in named.items()}
    return names, {
        i: replace(c, name=f"{c.name} #{i + 1}") if names.cells.index(c.name) < i else c
        for i, c in channels.items()
    }


def _stated(sheet: Sheet, names: Row, label: str, column: int) -> str:
    """A channel's cell in a row of the segment header."""
    above = (row for row in reversed(sheet.head) if row.line < names.line)
    return next((row.cell(column) for row in above if row.cell(_clocks(names)[0]).lower() == label), "")


def _step(sheet: Sheet, names: Row, column: int) -> float:
    (dt,) = read_numbers([_stated(sheet, names, "delta_x", column)], sheet.mark or ".")
    if not 0 < dt < 1e6:
        raise Unreadable(
            f"{names.cells[column]!r} has neither an X_Value nor a Delta_X, so its rate is unknown"
        )
    return dt
