"""An NTSB docket's tabular data: titles, then rows of names, units and types over a plain table."""

from collections.abc import Callable

from ...channels.quantities import is_engine_sensor
from ..recording import Recording
from ..source import Source
from ..tables.heading import Heading
from ..tables.sheet import Row, Sheet
from .plain import header, plain_heading, read_timed, recording_of

_TITLE_ROWS = 30


def is_ntsb(source: Source) -> bool:
    titles = (" ".join(row.cells).lower() for row in source.sheet.head[:_TITLE_ROWS])
    return any("national transportation safety board" in t for t in titles) or bool(_types(source.sheet))


def read_ntsb(source: Source) -> Recording:
    names = header(source.sheet)
    return recording_of(read_timed(source.sheet, names, _monitored(source.sheet, names)), names)


def ntsb_heading(source: Source) -> Heading:
    return plain_heading(source, _monitored(source.sheet, header(source.sheet)))


def _monitored(sheet: Sheet, names: Row) -> Callable[[str], bool]:
    types = _types(sheet)
    # A discrete's type lists its states, as in %N(0:0="Off",1:1="On").
    discrete = {name for i, name in enumerate(names.cells) if types and types.cell(i).startswith("%N(")}
    return lambda name: name not in discrete and is_engine_sensor(name)


def _types(sheet: Sheet) -> Row | None:
    typed = (row for row in sheet.head[:_TITLE_ROWS] if row.cells.count("NUMBER") > 1)
    return next(typed, None)
