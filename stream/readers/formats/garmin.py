"""Garmin G3X and G1000 flight data logs.

Both begin with an `#airframe_info` line, and name their columns in short (`E1 EGT6`) on the third.
Between them a G3X has long names with units (`EGT6 (deg F)`), and a G1000 has the units alone.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...channels.naming import key_of, unit_of
from ...channels.quantities import is_engine_sensor
from ..recording import Channel, Group, Recording, Unreadable
from ..source import Source
from ..tables.clock import Times, fit_recorder_clock
from ..tables.heading import Heading
from ..tables.sheet import Row, Sheet
from ..tables.stamps import TimeColumn, is_clock, oldest_first, read_stamps, time_cells
from ..tables.table import Table

_CLOCK_KEYS = {"date", "time", "lcl date", "lcl time", "utc date", "utc time", "utc offset", "utcofst"}


def is_g3x(source: Source) -> bool:
    return _long_names(source.sheet) is not None


def is_g1000(source: Source) -> bool:
    return _short_names(source.sheet) is not None


def read_g3x(source: Source) -> Recording:
    return _read(source.sheet, g3x_heading(source))


def read_g1000(source: Source) -> Recording:
    return _read(source.sheet, g1000_heading(source))


def g3x_heading(source: Source) -> Heading:
    names, short = _long_names(source.sheet), _short_names(source.sheet)
    assert names is not None
    channels = {
        column: Channel(name, unit_of(name), _is_engine(name, short.cell(column) if short else ""))
        for column, name in enumerate(names.cells)
        if name
    }
    return _heading(names, channels)


def g1000_heading(source: Source) -> Heading:
    names = _short_names(source.sheet)
    assert names is not None
    units = next((row for row in source.sheet.head if "hh:mm:ss" in map(str.lower, row.cells)), None)
    channels = {
        column: Channel(name, units.cell(column) if units else "", _is_engine(name))
        for column, name in enumerate(names.cells)
        if name
    }
    return _heading(names, channels)


def _row_with(sheet: Sheet, *keys: str) -> Row | None:
    for row in sheet.head:  # the first test spares rows of data the cost of the second
        if keys[0][:3] in "".join(row.cells).lower() and set(keys) <= set(map(key_of, row.cells)):
            return row
    return None


def _long_names(sheet: Sheet) -> Row | None:
    return _row_with(sheet, "date", "time", "utc offset")


def _short_names(sheet: Sheet) -> Row | None:
    return _row_with(sheet, "lcl date") or _row_with(sheet, "lcl time", "utcofst")


def _is_engine(*names: str) -> bool:
    discrete = unit_of(names[0]).lower() == "discrete"
    return not discrete and any(map(is_engine_sensor, names))


def _column_of(names: Row, *wanted: str) -> int | None:
    return next((column for column, name in enumerate(names.cells) if key_of(name) in wanted), None)


def _heading(names: Row, channels: dict[int, Channel]) -> Heading:
    time, offset = _column_of(names, "time", "lcl time"), _column_of(names, "utc offset", "utcofst")
    if time is None:
        raise Unreadable(f"a Garmin log, but line {names.line} names no 'Lcl Time' column")

    def choose_rows(
        table: Table, stamps: Times, present: NDArray[np.bool_], channels: tuple[Channel, ...]
    ) -> tuple[NDArray[np.intp], Times]:
        rows = _rows_of_flight(table, [time], ~np.isnan(stamps), present, channels)
        return rows, _every_stamp(table, stamps, rows, offset)

    columns = _named_once({i: c for i, c in channels.items() if key_of(names.cells[i]) not in _CLOCK_KEYS})
    return Heading(names, TimeColumn(time, names.cells[time], "hh:mm:ss"), columns, choose_rows, True)


def _read(sheet: Sheet, heading: Heading) -> Recording:
    names, clock, short = heading.names, heading.time, _short_names(sheet)
    header_end = max(names.line, short.line if short else 0)
    below = [row for row in sheet.head if row.line > header_end]
    if not below:
        raise Unreadable("a header, but no rows of data")
    table = sheet.table(names, below[0])
    kept, data, notes = table.samples(heading.channels)
    if not any(map(is_clock, table.words(clock.index)[1])):
        raise Unreadable(f"{clock.heading!r} holds no time of day (hh:mm:ss)")
    stamps = read_stamps(table, clock)
    if np.isnan(stamps).all():
        raise Unreadable("no row has a time of day (hh:mm:ss)")
    clock_columns = [column for column, name in enumerate(names.cells) if key_of(name) in _CLOCK_KEYS]
    rows = _rows_of_flight(table, clock_columns, ~np.isnan(stamps), ~np.isnan(data), kept)
    rows = oldest_first(stamps, rows)
    dt, times = fit_recorder_clock(
        _every_stamp(table, stamps, rows, _column_of(names, "utc offset", "utcofst"))
    )
    group = Group.on_rows(dt, times, kept, data[rows], table.first_line + rows)
    cells = time_cells(table, replace(clock, date=_column_of(names, "date", "lcl date")))
    return Recording((group,), notes, cells, unread=table.unread(heading.channels, kept))


def _rows_of_flight(
    table: Table,
    clock_columns: list[int],
    stamped: NDArray[np.bool_],
    present: NDArray[np.bool_],
    channels: tuple[Channel, ...],
) -> NDArray[np.intp]:
    """Not empty rows, nor those of a unit that is still booting, nor a total that someone added below."""
    running = stamped | present[:, [channel.monitored for channel in channels]].any(axis=1)
    begun = np.logical_or.accumulate(running)
    ended = ~np.logical_or.accumulate(stamped[::-1])[::-1]
    labelled = np.any([table.filled(column) for column in clock_columns], axis=0)
    return np.flatnonzero(begun & (stamped | present.any(axis=1)) & ~(ended & labelled))


def _named_once(channels: dict[int, Channel]) -> dict[int, Channel]:
    """An installer may give two inputs one name, and the pilot cannot rename a column of every log."""
    seen: set[str] = set()
    for column, channel in channels.items():
        if channel.name in seen:
            channels[column] = replace(channel, name=f"{channel.name} #{column + 1}")
        seen.add(channel.name)
    return channels


def _every_stamp(table: Table, stamps: Times, rows: NDArray[np.intp], offset: int | None) -> Times:
    """A row without a time, or the first in a new time zone, comes a second after the one before."""
    stamps = stamps[rows]
    zone = np.zeros(len(rows), np.intp) if offset is None else table.words(offset)[0][rows]
    known = np.flatnonzero(~np.isnan(stamps))
    excess = np.diff(stamps[known]) - np.diff(known)
    steps = np.ones(len(stamps))
    steps[known[1:]] += np.where(np.diff(zone[known]) == 0, excess, 0)
    return steps.cumsum()
