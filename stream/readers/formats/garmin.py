"""Garmin G3X, G1000 and G5 flight data logs.

The first two begin with an `#airframe_info` line, and name their columns in short (`E1 EGT6`) on the third.
Between them a G3X has long names with units (`EGT6 (deg F)`), and a G1000 has the units alone.
A G5 writes as a G3X does, under an `#info` line, with only UTC and no engine.
"""

from dataclasses import replace
from itertools import compress, dropwhile

import numpy as np
from numpy.typing import NDArray

from ...channels.naming import key_of, unit_of
from ...channels.quantities import is_engine_sensor
from ..recording import BLANK, Channel, Group, Recording, Recordings, Unreadable
from ..source import Source
from ..tables.clock import Times, fit_recorder_clock
from ..tables.heading import Heading
from ..tables.power_ups import power_ups
from ..tables.sheet import Row, Sheet
from ..tables.stamps import TimeColumn, is_clock, oldest_first, read_stamps, time_cells
from ..tables.table import Table

_CLOCK_KEYS = {"date", "time", "lcl date", "lcl time", "utc date", "utc time", "utc offset", "utcofst"}
_DATES, _TIMES = ("date", "lcl date", "utc date"), ("time", "lcl time", "utc time")


def is_g3x(source: Source) -> bool:
    return _long_names(source.sheet) is not None


def is_g1000(source: Source) -> bool:
    return _short_names(source.sheet) is not None


def is_g5(source: Source) -> bool:
    return _utc_names(source.sheet) is not None


def read_g3x(source: Source) -> Recording | Recordings:
    return _read(source.sheet, g3x_heading(source))


def read_g1000(source: Source) -> Recording | Recordings:
    return _read(source.sheet, g1000_heading(source))


def g3x_heading(source: Source) -> Heading:
    names, short = _long_names(source.sheet) or _utc_names(source.sheet), _short_names(source.sheet)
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


def _utc_names(sheet: Sheet) -> Row | None:
    """A plain table may have these two columns too, but not under this line."""
    has_info = any(
        cell.lower().partition(",")[0] == "#info" for row in sheet.head for cell in row.cells if "#" in cell
    )
    return _row_with(sheet, "utc date", "utc time") if has_info else None


def _short_names(sheet: Sheet) -> Row | None:
    return _row_with(sheet, "lcl date") or _row_with(sheet, "lcl time", "utcofst")


def _is_engine(*names: str) -> bool:
    discrete = unit_of(names[0]).lower() == "discrete"
    return not discrete and any(map(is_engine_sensor, names))


def _column_of(names: Row, *wanted: str) -> int | None:
    keys = list(map(key_of, names.cells))
    return next((keys.index(key) for key in wanted if key in keys), None)


def _heading(names: Row, channels: dict[int, Channel]) -> Heading:
    time, offset = _column_of(names, *_TIMES), _column_of(names, "utc offset", "utcofst")
    if time is None:
        raise Unreadable(f"a Garmin log, but line {names.line} names no 'Lcl Time' column")

    def choose_rows(
        table: Table, stamps: Times, present: NDArray[np.bool_], channels: tuple[Channel, ...]
    ) -> tuple[NDArray[np.intp], Times]:
        rows = _rows_of_flight(table, [time], ~np.isnan(stamps), present, channels)
        return rows, _every_stamp(table, stamps, rows, offset)

    columns = _named_once({i: c for i, c in channels.items() if key_of(names.cells[i]) not in _CLOCK_KEYS})
    return Heading(names, TimeColumn(time, names.cells[time], "hh:mm:ss"), columns, choose_rows, True)


def _read(sheet: Sheet, heading: Heading) -> Recording | Recordings:
    names, clock, short = heading.names, heading.time, _short_names(sheet)
    header_end = max(names.line, short.line if short else 0)
    below = [row for row in sheet.head if row.line > header_end]
    below = list(dropwhile(lambda row: key_of(row.cell(clock.index)) in _TIMES, below))  # a G5's short names
    if not below:
        raise Unreadable("a header, but no rows of data")
    table = sheet.table(names, below[0])
    kept, data, notes = table.samples(heading.channels)
    stamps = np.full(len(table), np.nan)
    if any(map(is_clock, table.words(clock.index)[1])):
        stamps = read_stamps(table, clock)
    elif table.filled(clock.index).any() or not any(channel.monitored for channel in kept):
        raise Unreadable(f"{clock.heading!r} holds no time of day (hh:mm:ss)")
    else:  # the unit never had a GPS fix
        notes += (f"{clock.heading!r} is empty, so the rows are taken to be a second apart.",)
    clock_columns = [column for column, name in enumerate(names.cells) if key_of(name) in _CLOCK_KEYS]
    rows = _rows_of_flight(table, clock_columns, ~np.isnan(stamps), ~np.isnan(data), kept)
    rows, offset = oldest_first(stamps, rows), _column_of(names, "utc offset", "utcofst")
    dated = replace(clock, date=_column_of(names, *_DATES))
    cells, unread = time_cells(table, dated), table.unread(heading.channels, kept)
    engine = np.array([channel.monitored for channel in kept], bool)
    is_running = ~np.isnan(stamps) | ~np.isnan(data[:, engine]).all(axis=1)
    starts = power_ups(
        read_stamps(table, dated)[rows], data[:, engine][rows], _after_header(table, clock, rows)
    )
    flights = np.split(rows, starts[1:])

    def decode(place: int) -> Recording:
        own = flights[place][is_running[flights[place]].argmax() :]
        dt, times = fit_recorder_clock(_every_stamp(table, stamps, own, offset), table.follows_damage(own))
        samples = data[own]
        is_blank = np.isnan(np.fmax.reduce(samples))
        channels = tuple(compress(kept, ~is_blank))
        samples = samples[:, ~is_blank] if is_blank.any() else samples
        group = Group.on_rows(dt, times, channels, samples, table.first_line + own)
        return Recording(
            (group,), notes, cells, unread=unread | dict.fromkeys(compress(kept, is_blank), BLANK)
        )

    return Recordings([None] * len(flights), decode) if flights[1:] else decode(0)


def _after_header(table: Table, clock: TimeColumn, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
    codes, words = table.words(clock.index)
    is_header = np.array([word == clock.heading for word in words])[codes]
    return np.diff(is_header.cumsum()[rows], prepend=0) != 0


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
    ended = ~np.logical_or.accumulate(stamped[::-1])[::-1] & stamped.any()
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
