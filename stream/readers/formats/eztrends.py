"""One flight of a JPI engine monitor, as its maker's program EzTrends exports it.

Under the names come the engines' tachometer times, which are not units. Dates have the month first.
"""

from dataclasses import replace

from ..recording import Recording
from ..source import Source
from ..tables.dates import moment_of
from ..tables.heading import Heading
from .jpi_channels import is_monitored
from .plain import header, plain_heading, read_timed, recording_of


def is_eztrends(source: Source) -> bool:
    names = (set(row.cells) for row in source.sheet.head[:20])
    return any({"INDEX", "DATE", "TIME"} <= row and not row.isdisjoint({"E1", "LE1"}) for row in names)


def read_eztrends(source: Source) -> Recording:
    names = header(source.sheet)
    timed = read_timed(source.sheet, names, is_monitored)
    timed = replace(timed, channels=tuple(replace(channel, unit="") for channel in timed.channels))
    first = (timed.table.cell(timed.rows[0], names.cells.index(name)) for name in ("DATE", "TIME"))
    return replace(recording_of(timed, names), started=moment_of(" ".join(first), month_first=True))


def eztrends_heading(source: Source) -> Heading:
    heading = plain_heading(source, is_monitored)
    return replace(heading, channels={i: replace(c, unit="") for i, c in heading.channels.items()})
