"""Tables whose columns have types, and no titles: a DataFrame, an array, a Parquet file."""

import math
from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from ...channels.naming import unit_of
from .. import limits
from ..recording import Channel, Recording, Unreadable
from ..tables.column import TableColumn, column_of
from ..tables.rates import rate_groups, scattered
from ..tables.sheet import Row
from ..tables.stamps import TimeColumn, time_rank
from ..tables.table import Table
from .plain import NO_UNITS, TimedTable, date_column, recording_of, time_columns, with_times

if TYPE_CHECKING:
    import pandas as pd


def frame_of(table: Any, names: Sequence[str] | None) -> "pd.DataFrame":
    """A DataFrame with `names` over its columns. The samples are still the caller's."""
    import pandas as pd

    if isinstance(table, pd.Series):
        table = table.to_frame("channel 1" if table.name is None else table.name)
    if not isinstance(table, pd.DataFrame):
        try:
            table = table if isinstance(table, dict) else np.asanyarray(table)
            if isinstance(table, np.ndarray) and table.ndim not in (1, 2):
                raise ValueError(f"it has {table.ndim} dimensions")
            table = pd.DataFrame(table)
        except (TypeError, ValueError) as error:
            raise Unreadable(f"not a DataFrame, nor an array of rows × channels ({error})") from None
    if table.shape[1] > limits.MAX_COLUMNS:
        raise Unreadable(
            f"{table.shape[1]} columns; the limit is {limits.MAX_COLUMNS}, and each column is a channel"
        )
    limits.check_size(len(table), table.shape[1], limits.MAX_TABLE_CELLS)
    if names is None and isinstance(table.columns, pd.RangeIndex):
        names = [f"channel {column + 1}" for column in table.columns]
    if names is None:
        return table
    names = [names] if isinstance(names, str) else list(names)
    if len(names) != table.shape[1]:
        raise Unreadable(f"{len(names)} names for {table.shape[1]} columns")
    return table.set_axis(names, axis="columns")


def read_frame(frame: "pd.DataFrame", rate_hz: float | None = None) -> Recording:
    """`rate_hz` times the rows of a table that has no time of its own."""
    if rate_hz is not None and not 0 < rate_hz < math.inf:
        raise Unreadable(f"rate_hz is {rate_hz}, not a positive number of rows a second")
    table, names = table_of(frame)
    if rate_hz is None:
        return recording_of(timed_frame(table, names), names)
    if not any(map(_is_surely_time, names.cells)):
        return _at_rate(table, names, rate_hz)
    recording = recording_of(timed_frame(table, names), names)
    if not math.isclose(own := 1 / min(group.dt for group in recording.groups), rate_hz, rel_tol=0.02):
        raise Unreadable(f"rate_hz is {rate_hz:g}, but its time gives {own:g} Hz; leave out one of the two")
    return recording


def table_of(
    frame: "pd.DataFrame", ready: Mapping[str, TableColumn] = MappingProxyType({})
) -> tuple[Table, Row]:
    """The columns, led by an index that is a time, and their headings. Some may be `ready`, by name."""
    if len(frame) < 2:
        raise Unreadable("not a log, or too short a one: fewer than two rows")
    columns = [(_heading(name), column) for name, column in frame.items()]
    for level in map(frame.index.get_level_values, range(frame.index.nlevels)):
        name = "" if level.name is None else _heading(level.name)
        if not any(name == heading for heading, _ in columns) and time_rank(name) is not None:
            columns.insert(0, (name, level))
        elif level.dtype.kind in "Mm":
            columns.insert(0, ("time", level))
    table = Table(
        [ready.get(name) or column_of(column) for name, column in columns], len(frame), 1, counted_in="row"
    )
    return table, Row(0, 0, tuple(name for name, _ in columns))


def timed_frame(table: Table, names: Row, text: Collection[int] = ()) -> TimedTable:
    """A column of dates or durations is the time, whatever its name, where none is named so."""
    typed = [i for i, column in enumerate(table.columns) if column.moments is not None]
    named = [i for i in time_columns(names) if table.filled(i).any()]
    sure = [i for i in named if _is_surely_time(names.cells[i])]
    index = next(iter(sure + typed + named), None)
    if index is None:
        listed = ", ".join(repr(name[:40]) for name in names.cells[:8])
        raise Unreadable(
            f"no column is a time; name one 'time', or from Python give rate_hz (it has {listed})"
        )
    time = TimeColumn(index, names.cells[index], "", date_column(names, index))
    return with_times(table, names, NO_UNITS, time, text=text)


def _is_surely_time(heading: str) -> bool:
    """Not `T`, nor `clock`, which beside a stated rate are as likely channels."""
    return heading != "T" and time_rank(heading) in (0, 1)


def _heading(name: object) -> str:
    return " ".join(map(str, name if isinstance(name, tuple) else [name])).strip()


def _at_rate(table: Table, names: Row, rate_hz: float) -> Recording:
    columns = {i: Channel(n or f"column {i + 1}", unit_of(n), True) for i, n in enumerate(names.cells)}
    channels, data, notes = table.samples(columns)
    rows = np.arange(len(data))
    groups = rate_groups(rows / rate_hz, channels, data, rows + 1)
    unread = table.unread(columns, channels) | scattered(channels, groups)
    return Recording(groups, notes, unread=unread)
