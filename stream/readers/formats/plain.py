"""A plain table: a time column, and a column for each channel."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ...channels.headings import name_of
from ...channels.naming import key_of, unit_of
from ..recording import Channel, Group, Recording, Unreadable
from ..source import Source
from ..tables.clock import restarts
from ..tables.heading import Heading
from ..tables.numerals import NUMBER
from ..tables.rate_changes import steady_groups
from ..tables.rates import scattered
from ..tables.sheet import Row, Sheet
from ..tables.stamps import TimeColumn, is_clock, oldest_first, read_stamps, time_cells, time_rank
from ..tables.table import Table
from ..topics import Topic, recording_of_topics

NO_UNITS = Row(0, 0, ())
_UNTIMED_SHARE = 0.02  # more rows than this without a time is a spelling that we misread, not damage
_LONG_FORM_ROWS = 100_000  # show whether each time has several rows
_LONGEST_TITLE = 20  # rows with numbers under a time heading; more are the table itself


@dataclass(frozen=True, eq=False)
class TimedTable:
    """`stamps` and `data` go by the rows of `table`; `rows` are those with a time, oldest first."""

    table: Table
    time: TimeColumn
    channels: tuple[Channel, ...]
    data: NDArray[np.float32]
    stamps: NDArray[np.float64]
    rows: NDArray[np.intp]
    notes: tuple[str, ...]
    unread: Mapping[Channel, str] = field(default_factory=dict)

    def groups(self, rows: NDArray[np.intp]) -> tuple[Group, ...]:
        return self.noted_groups(rows)[0]

    def noted_groups(self, rows: NDArray[np.intp]) -> tuple[tuple[Group, ...], tuple[str, ...]]:
        # Rows that follow one another are taken where they lie.
        is_run = len(rows) and rows[-1] - rows[0] == len(rows) - 1 and (rows[1:] > rows[:-1]).all()
        own = slice(rows[0], rows[-1] + 1) if is_run else rows
        lines = np.add(rows, self.table.first_line, dtype=np.int32)
        try:
            return steady_groups(self.stamps[own], self.channels, self.data[own], lines)
        except Unreadable as error:
            raise Unreadable(f"by column {self.time.heading!r}, {error}") from None

    def restarts(self, group: Group) -> tuple[float, ...]:
        """When each run after the first begins, on the time line of the table's fastest group."""
        if self.rows[0] > self.rows[-1]:
            return ()
        stamps = self.stamps if len(self.rows) == len(self.stamps) else self.stamps[self.rows]
        lines, trail = (
            self.table.first_line + self.rows[restarts(stamps, stamps[0], group.dt)],
            group.trails[0],
        )
        return tuple(np.interp(lines, trail.rows, trail.times).round(9).tolist())


def read_plain(source: Source) -> Recording:
    names = header(source.sheet)
    return recording_of(read_timed(source.sheet, names), names)


def recording_of(timed: TimedTable, names: Row) -> Recording:
    refuse_long_form(timed, names, timed.rows)
    groups, notes = timed.noted_groups(timed.rows)
    unsteady = scattered(timed.channels, groups)
    left_out = ", ".join(channel.name for channel in unsteady)
    notes += (f"Columns left out for want of a steady rate: {left_out}.",) if unsteady else ()
    unread = {**timed.unread, **unsteady}
    runs = timed.restarts(groups[0])
    notes += (f"Its clock starts again for each run, and it has {len(runs) + 1} runs.",) if runs else ()
    cells = time_cells(timed.table, timed.time)
    return Recording(groups, timed.notes + notes, cells, unread=unread, restarts=runs)


def recording_of_export(timed: TimedTable, heading: Heading, instances: Collection[str] = ()) -> Recording:
    """One topic of an autopilot's log. A column named among `instances` says whose message a row is."""
    own = {channel.name: channel for channel in heading.channels.values()}
    columns = zip(timed.channels, timed.data[timed.rows].T, strict=True)
    fields = {own[channel.name]: values for channel, values in columns if channel.name in own}
    instance = next((channel for channel in fields if channel.name in instances), None)
    numbers = fields.pop(instance) if instance else None
    topic = Topic("", timed.stamps[timed.rows], fields, timed.table.first_line + timed.rows)
    topics = [topic] if numbers is None else topic.instances(numbers, "Instance")
    recording = recording_of_topics(topics, timed.notes)
    blank = {own[channel.name]: reason for channel, reason in timed.unread.items() if channel.name in own}
    return replace(
        recording, time_cells=time_cells(timed.table, timed.time), unread={**recording.unread, **blank}
    )


def read_timed(
    sheet: Sheet,
    names: Row,
    monitored: Callable[[str], bool] = lambda name: True,
    text: Collection[int] = (),
    time: TimeColumn | None = None,
) -> TimedTable:
    """The table under the header `names`. The columns in `text` are kept as written, and are not channels.

    A format that knows its `time` gives it, so that no other clock in the table is taken for it.
    """
    first, units, time = _under(sheet, names, time)
    return with_times(sheet.table(names, first, text, time.columns), names, units, time, monitored, text)


def plain_heading(source: Source, monitored: Callable[[str], bool] = lambda name: True) -> Heading:
    names = header(source.sheet)
    _, units, time = _under(source.sheet, names)
    return Heading(names, time, _channels(names, units, time.columns, monitored))


def _under(sheet: Sheet, names: Row, time: TimeColumn | None = None) -> tuple[Row, Row, TimeColumn]:
    """The first row of data, the row of units, and the column of times."""
    below = [row for row in sheet.head if row.line > names.line]
    clocks = [time.index] if time else time_columns(names)
    first = next((row for row in below if any(is_time(row.cell(i)) for i in clocks)), None)
    if first is None:
        raise Unreadable(_no_times(names, below, clocks[0]))
    units = NO_UNITS if below[0] is first else _units_row(below[0])
    body = [row for row in below if row.line >= first.line]
    index = next(i for i in clocks if any(is_time(row.cell(i)) for row in body))
    time = time or TimeColumn(index, names.cells[index], units.cell(index), date_column(names, index))
    return first, units, time


def _channels(
    names: Row, units: Row, others: Collection[int], monitored: Callable[[str], bool]
) -> dict[int, Channel]:
    return {
        i: Channel(name_of(name) or f"column {i + 1}", unit_of(name) or units.cell(i), monitored(name))
        for i, name in enumerate(names.cells)
        if i not in others
    }


def with_times(
    table: Table,
    names: Row,
    units: Row,
    time: TimeColumn,
    monitored: Callable[[str], bool] = lambda name: True,
    text: Collection[int] = (),
) -> TimedTable:
    every = _channels(names, units, (*time.columns, *text), monitored)
    columns = {i: channel for i, channel in every.items() if names.cells[i] or is_unnamed_channel(table, i)}
    channels, data, notes = table.samples(columns)
    if not channels:
        raise Unreadable(f"no column but {time.heading!r} holds numbers")
    stamps = read_stamps(table, time)
    rows, untimed = _timed_rows(table, time, stamps, data)
    return TimedTable(
        table, time, channels, data, stamps, rows, notes + untimed, table.unread(columns, channels)
    )


def is_time(cell: str) -> bool:
    return bool(NUMBER.match(cell.lstrip("'=\""))) or is_clock(cell)


def time_columns(row: Row) -> list[int]:
    """The columns that may be the time, likeliest first."""
    ranks = {i: time_rank(cell) for i, cell in enumerate(row.cells) if cell and not NUMBER.fullmatch(cell)}
    return [i for _, i in sorted((rank, i) for i, rank in ranks.items() if rank is not None)]


def header(sheet: Sheet) -> Row:
    """The fullest row that names a time. A title may name one too, but is shorter or comes earlier."""

    def merit(row: Row) -> tuple[int, int]:
        labels = sum(bool(cell) and not is_time(cell) for cell in row.cells)
        return labels, -(time_rank(row.cells[time_columns(row)[0]]) or 0)

    def beats(row: Row, earlier: Row) -> bool:
        return row.cells != earlier.cells and merit(row) >= merit(earlier)

    best, time, rows_of_data = None, 0, 0
    for row in sheet.head:
        if best and is_time(row.cell(time)):
            rows_of_data += sum(map(bool, row.cells)) > 1
        elif rows_of_data > _LONGEST_TITLE:
            break
        elif len(row.cells) > 1 and time_columns(row) and (not best or beats(row, best)):
            best, time, rows_of_data = row, time_columns(row)[0], 0
    if best is None:
        start = " ".join(sheet.head[0].cells)[:60]
        raise Unreadable(
            f"not a log in a known format: no header has a 'time' column and a channel (it begins {start!r})"
        )
    return best


def _no_times(names: Row, below: list[Row], time: int) -> str:
    if not any(NUMBER.fullmatch(cell) for row in below for cell in row.cells):
        return "a header, but no rows of data"
    return (
        f"not a log in a known format: line {names.line} names {names.cells[time][:40]!r}, but line "
        f"{below[-1].line} has {below[-1].cell(time)[:40]!r} under it, which is not a time"
    )


def _units_row(row: Row) -> Row:
    if row.cells[0].startswith("#") or any(NUMBER.fullmatch(cell) and cell != "1" for cell in row.cells):
        return NO_UNITS
    cells = (re.sub(r"^[(\[](.*)[)\]]$|^-+$|^NUMBER$|^%N\(.*", r"\1", cell) for cell in row.cells)
    return replace(row, cells=tuple(cells))


def date_column(names: Row, time: int) -> int | None:
    dates = (i for i, name in enumerate(names.cells) if i != time and key_of(name) in ("date", "datum"))
    return next(dates, None)


def is_unnamed_channel(table: Table, column: int) -> bool:
    """Not an empty margin, nor the row numbers that pandas and R write without a heading."""
    values = table.numbers(column)
    values = values[~np.isnan(values)]
    return len(values) > 0 and not (np.diff(values) == 1).all()


def _timed_rows(
    table: Table, time: TimeColumn, stamps: NDArray[np.float64], data: NDArray[np.float32]
) -> tuple[NDArray[np.intp], tuple[str, ...]]:
    """The rows that have a time, oldest first, and a note on those with samples that have none."""
    rows: NDArray = np.arange(len(stamps), dtype=np.int32)[~np.isnan(stamps)]  # half the memory of an index
    lost = np.flatnonzero(np.isnan(stamps))
    lost = lost[~np.isnan(data[lost]).all(axis=1)]
    if len(lost) > max(3, _UNTIMED_SHARE * len(stamps)) or (len(lost) and len(rows) < 2):
        raise Unreadable(
            f"{table.place(lost[0])}: {table.cell(lost[0], time.index)[:40]!r} in {time.heading!r} is "
            f"not a time ({len(lost)} such rows); use seconds, hh:mm:ss or an ISO date and time"
        )
    if len(rows) < 2:
        raise Unreadable("not a log, or too short a one: fewer than two rows have a time")
    rows = oldest_first(stamps, rows)
    if not len(lost):
        return rows, ()
    return rows, (f"Rows left out for want of a time: {len(lost)}, first on {table.place(lost[0])}.",)


def refuse_long_form(timed: TimedTable, names: Row, rows: NDArray[np.intp]) -> None:
    """Rows of (time, sensor, value) would read as one fast channel that jumps between the sensors."""
    table, time = timed.table, timed.time
    rows = rows[:_LONG_FORM_ROWS]
    repeats = np.diff(timed.stamps[rows]) == 0
    if repeats.mean() < 0.4:
        return
    for column, name in enumerate(names.cells):
        if column != time.index and not table.is_numeric(column):
            changes = np.diff(table.words(column)[0][rows]) != 0
            if changes[repeats].all() and np.isnan(table.numbers(column)).all():
                raise Unreadable(
                    f"each time has a row for each {name!r}; pivot it to one column for each channel"
                )
