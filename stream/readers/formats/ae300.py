"""AustroView's export of an Austro AE300's engine control unit: a plain table at 1 Hz.

The export may join blocks of rows that do not belong together, under timestamps that run on evenly. The
rows just after such a join are left out, which makes it a gap.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...channels.naming import key_of
from ...channels.roles import may_be_sensor
from ..limits import MAX_MISSING_ROWS
from ..recording import Channel, Recording
from ..source import Source
from ..tables.clock import Times
from ..tables.heading import Heading, stamped_rows
from ..tables.sheet import Row
from ..tables.stamps import serial_moment
from ..tables.table import Table
from .plain import plain_heading, read_timed, recording_of

# Steps from one row to the next, in hPa, % and °C. 10 hPa a second is a dive of 16,000 feet a minute.
_AMBIENT_STEP, _LEVER_STEP, _TEMPERATURE_STEP = 10.0, 10.0, 3.0
_GAP_S = MAX_MISSING_ROWS + 1  # of rows, the fewest that make a gap


def is_ae300(source: Source) -> bool:
    rows = (row for row in source.sheet.head if "rail" in "".join(row.cells).lower())
    wanted = {"timestamp", "boost pressure", "rail pressure", "propeller speed"}
    return any(wanted <= set(map(key_of, row.cells)) for row in rows)


def read_ae300(source: Source) -> Recording:
    heading = ae300_heading(source)
    names = heading.names
    timed = read_timed(source.sheet, names, may_be_sensor, time=heading.time)
    joins, is_kept = _joins(names, timed.table, timed.rows, timed.stamps[timed.rows])
    notes = tuple(
        f"The export joins unrelated blocks at {timed.table.place(row)}; {_GAP_S} s are left as a gap."
        for row in joins
    )
    return recording_of(replace(timed, rows=timed.rows[is_kept], notes=timed.notes + notes), names)


def ae300_heading(source: Source) -> Heading:
    heading = plain_heading(source, may_be_sensor)
    if any(serial_moment(row.cell(heading.time.index)) for row in source.sheet.head):
        heading = replace(heading, time=replace(heading.time, unit="days"))
    return replace(heading, choose_rows=partial(_live_rows, heading.names))


def _live_rows(
    names: Row, table: Table, stamps: Times, present: NDArray[np.bool_], channels: tuple[Channel, ...]
) -> tuple[NDArray[np.intp], Times]:
    rows, stamps = stamped_rows(table, stamps, present, channels)
    _, is_kept = _joins(names, table, rows, stamps)
    return rows[is_kept], stamps[is_kept]


def _joins(
    names: Row, table: Table, rows: NDArray[np.intp], stamps: Times
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """The rows that begin an unrelated block, and which of `rows` are kept.

    Two temperatures must step at once, and with them the air pressure or the pilot's lever. No trouble in
    the engine or in one probe does that.
    """

    def stepping(word: str, least: float) -> NDArray[np.intp]:
        columns = [i for i, name in enumerate(names.cells) if word in key_of(name)]
        values = np.array([table.numbers(i)[rows] for i in columns]).reshape(len(columns), len(rows))
        with np.errstate(invalid="ignore"):
            return (np.abs(np.diff(values)) >= least).sum(axis=0)

    stamps = stamps.round()  # a spreadsheet's days are not exact
    outside = stepping("ambient air pressure", _AMBIENT_STEP) + stepping("power lever", _LEVER_STEP)
    is_join = (outside > 0) & (stepping("temperature", _TEMPERATURE_STEP) >= 2)
    before = np.flatnonzero(is_join & (np.abs(np.diff(stamps)) <= _GAP_S))
    is_kept = np.ones(len(rows), bool)
    for last in before:
        after = slice(last + 1, last + 1 + _GAP_S)
        is_kept[after] &= stamps[after] - stamps[last] > _GAP_S
    return rows[before + 1], is_kept
