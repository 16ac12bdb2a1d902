"""An NTSB docket's tabular data: titles, then rows of names, units and types over a plain table."""

from ...channels.quantities import is_engine_sensor
from ..recording import Recording
from ..source import Source
from ..tables.sheet import Row, Sheet
from .plain import header, read_timed, recording_of

_TITLE_ROWS = 30


def is_ntsb(source: Source) -> bool:
    titles = (" ".join(row.cells).lower() for row in source.sheet.head[:_TITLE_ROWS])
    return any("national transportation safety board" in t for t in titles) or bool(_types(source.sheet))


def read_ntsb(source: Source) -> Recording:
    names, types = header(source.sheet), _types(source.sheet)
    # A discrete's type lists its states, as in %N(0:0="Off",1:1="On").
    discrete = {name for i, name in enumerate(names.cells) if types and types.cell(i).startswith("%N(")}
    timed = read_timed(source.sheet, names, lambda name: name not in discrete and is_engine_sensor(name))
    return recording_of(timed, names)


def _types(sheet: Sheet) -> Row | None:
    typed = (row for row in sheet.head[:_TITLE_ROWS] if row.cells.count("NUMBER") > 1)
    return next(typed, None)
