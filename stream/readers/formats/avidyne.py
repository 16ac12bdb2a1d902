"""An Avidyne Entegra engine log: a title, the date and time of the start, names, then a row every 6 s.

Rows give the time of day alone, and no column gives its unit. E1 is the first cylinder's EGT, and C1 its
CHT. The first row is written before any sensor has been read, and holds their defaults.
"""

from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ...channels.naming import unit_of
from ...channels.quantities import is_engine_sensor
from ..recording import BLANK, Channel, Recording, Unreadable
from ..source import Source
from ..tables.clock import Times
from ..tables.dates import moment_of
from ..tables.heading import Heading, stamped_rows
from ..tables.numerals import NUMBER
from ..tables.sheet import Row
from ..tables.stamps import is_clock, read_clock
from ..tables.table import Table
from .plain import TimedTable, header, plain_heading, read_timed, recording_of


def is_avidyne(source: Source) -> bool:
    """By the title or, where someone took that off, by the names over a time of day."""
    head = source.sheet.head[:20]
    return any("avidyne engine data log" in " ".join(row.cells).lower() for row in head) or any(
        {"TIME", "E1", "C1", "OILT"} <= set(names.cells) and is_clock(row.cell(names.cells.index("TIME")))
        for names, row in pairwise(head)
    )


def read_avidyne(source: Source) -> Recording:
    sheet, names = source.sheet, header(source.sheet)
    timed = read_timed(sheet, names, is_engine_sensor)
    rows = timed.rows[~np.isnan(timed.data[timed.rows]).all(axis=1)]  # a title may hold a time too
    # Placeholders that have no time lie above the table, and are out already.
    above = (row for row in sheet.head if names.line < row.line < timed.table.first_line)
    if len(rows) and not any(NUMBER.fullmatch(cell) for row in above for cell in row.cells):
        rows = _without_placeholders(timed, rows)
    if len(rows) < 2:
        raise Unreadable("too short a log: fewer than two rows follow the first, which holds placeholders")
    fitted = np.flatnonzero(~np.isnan(timed.data[rows]).all(axis=0))
    channels = tuple(replace(timed.channels[i], unit=unit_of(timed.channels[i].name)) for i in fitted)
    unread = {
        **timed.unread,
        **{channel: BLANK for i, channel in enumerate(timed.channels) if i not in fitted},
    }
    flown = replace(timed, rows=rows, channels=channels, data=timed.data[:, fitted], unread=unread)
    recording = recording_of(flown, names)
    titles = [row for row in sheet.head if row.line < names.line]
    return replace(recording, started=_started(titles, timed.table.cell(rows[0], timed.time.index)))


def avidyne_heading(source: Source) -> Heading:
    heading = plain_heading(source, is_engine_sensor)
    channels = {column: replace(c, unit=unit_of(c.name)) for column, c in heading.channels.items()}
    return replace(heading, channels=channels, choose_rows=_rows_with_samples, has_placeholders=True)


def _rows_with_samples(
    table: Table, stamps: Times, present: NDArray[np.bool_], channels: tuple[Channel, ...]
) -> tuple[NDArray[np.intp], Times]:
    """A title may hold a time too."""
    return stamped_rows(table, np.where(present.any(axis=1), stamps, np.nan), present, channels)


def _without_placeholders(timed: TimedTable, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """Without the first row, and without its like after the titles of a log that was appended."""
    engine = timed.data[:, [channel.monitored for channel in timed.channels]]
    alike = np.isclose(engine[rows[1:]], engine[rows[0]], equal_nan=True).all(axis=1)
    return rows[1:][~(alike & (np.abs(np.diff(rows)) > 1))]


def _started(titles: list[Row], first_time: str) -> datetime | None:
    """The first sample's time of day, on the day that puts it nearest to the stated start."""
    moments = (moment_of(" ".join(row.cells).strip(), month_first=True) for row in reversed(titles))
    stated, clock = next(filter(None, moments), None), read_clock(first_time)
    if stated is None or clock is None:
        return None
    first = stated.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(seconds=clock.seconds)
    return first + timedelta(days=round((stated - first) / timedelta(days=1)))
