"""One flight of a JPI engine monitor, as its maker's program EzTrends exports it.

Under the names come the engines' tachometer times, which are not units. Dates have the month first.
While the pilot leans, rows come every second: from a `MARK` of [ to one of ].
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...channels.roles import may_be_sensor
from ..recording import Channel, Recording
from ..source import Source
from ..tables.clock import Times
from ..tables.dates import moment_of
from ..tables.heading import Heading, stamped_rows
from ..tables.sheet import Row
from ..tables.stamps import time_cells
from ..tables.table import Table
from .jpi_flight import at_interval, is_between_marks
from .plain import header, plain_heading, read_timed, recording_of

_TITLE_ROWS = 20
_USUAL = {"INDEX", "C1", "LC1", "DIF", "LDIF", "CLD", "LCLD", "MARK"}


def is_eztrends(source: Source) -> bool:
    rows = (set(map(str.upper, row.cells)) for row in source.sheet.head[:_TITLE_ROWS])
    return any({"DATE", "TIME"} <= row and row & {"E1", "LE1"} and len(row & _USUAL) > 1 for row in rows)


def read_eztrends(source: Source) -> list[Recording]:
    """A list of one, since a download may hold the same flight."""
    names = header(source.sheet)
    timed = read_timed(source.sheet, names, may_be_sensor)
    timed = replace(timed, channels=tuple(replace(channel, unit="") for channel in timed.channels))
    table, rows, stamps = timed.table, timed.rows, timed.stamps[timed.rows]
    cells = time_cells(table, timed.time)
    if interval := _interval(table, names, rows, stamps):
        times = np.maximum(np.diff(stamps, prepend=stamps[0]), 0).cumsum()
        group, notes = at_interval(interval, times, timed.channels, timed.data[rows], table.first_line + rows)
        recording = Recording((group,), timed.notes + notes, cells, unread=timed.unread)
    else:
        recording = recording_of(timed, names)
    started = moment_of(cells[table.line(rows[0]) - 1].decode(errors="replace"), month_first=True)
    unread = {replace(c, unit=""): reason for c, reason in recording.unread.items() if c.monitored}
    return [replace(recording, started=started, unread=unread)]


def eztrends_heading(source: Source) -> Heading:
    heading = plain_heading(source, may_be_sensor)
    interval = 0.0

    def choose_rows(
        table: Table, stamps: Times, present: NDArray[np.bool_], channels: tuple[Channel, ...]
    ) -> tuple[NDArray[np.intp], Times]:
        """Rows that are read as they come cannot wait for a nearer one, so each is kept once it is due."""
        nonlocal interval
        rows, stamps = stamped_rows(table, stamps, present, channels)
        interval = interval or _interval(table, heading.names, rows, stamps)
        kept: list[int] = []
        for place, stamp in enumerate(stamps):
            if not kept or not 0 < stamp - stamps[kept[-1]] < interval:
                kept.append(place)
        return rows[kept], stamps[kept]

    channels = {column: replace(channel, unit="") for column, channel in heading.channels.items()}
    return replace(heading, channels=channels, choose_rows=choose_rows)


def _interval(table: Table, names: Row, rows: NDArray[np.intp], stamps: Times) -> float:
    """The usual step between the rows that lie outside marks, or 0 if no mark changes the rate."""
    column = next((i for i, name in enumerate(names.cells) if name.upper() == "MARK"), None)
    if column is None:
        return 0.0
    codes, words = table.words(column)
    marks = np.array(words)[codes[rows]]
    is_fast = is_between_marks(marks == "[", marks == "]")[:-1]
    steps = np.diff(stamps)[~is_fast]
    steps = steps[steps > 0]
    return float(np.quantile(steps, 0.5, method="lower")) if "[" in marks and len(steps) else 0.0
