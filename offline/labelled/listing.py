"""A labels table: a row for each log, with its class and perhaps a fault's onset and channel."""

import math
import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from ...stream.channels.naming import key_of, unit_of
from ...stream.readers.detect import format_of, reading
from ...stream.readers.recording import Unreadable
from ...stream.readers.tables.sheet import Row, Sheet
from ...stream.readers.tables.stamps import time_rank
from .takes import LABEL_HEADINGS, likeliest, plain_cell

_FILE = re.compile(r"(?:log |data )?(?:file|file ?name|file ?path|path)s?|log")
_ONSET = re.compile(r"(?:fault )?onset(?: time)?(?: s| sec| seconds)?|fault start(?: s)?")
_CHANNEL = re.compile(r"(?:fault |faulty )?(?:channel|sensor)")


@dataclass(frozen=True, eq=False)
class Entry:
    """`settings` are the row's other cells, by heading."""

    path: Path
    label: str
    onset_s: float = 0.0
    channel: str | None = None
    settings: dict[str, str] | None = None


def read_listing(path: Path, label: str | None = None) -> list[Entry] | None:
    """The entries, or None if the file is a log itself. Paths count from the table's own folder."""
    with reading(path) as source:
        if format_of(source).name != "csv":
            return None
        sheet = source.sheet_headed(_names_files)
        headers = [row for row in sheet.head if len(row.cells) > 1 and any(map(_names_files, row.cells))]
        if not headers:
            return None
        names = max(headers, key=lambda row: sum(map(bool, row.cells)))
        below = [row for row in sheet.head if row.line > names.line]
        column = next(i for i, cell in enumerate(names.cells) if _names_files(cell))
        timed = any(time_rank(cell) is not None for cell in names.cells)
        if timed and len({row.cell(column) for row in below}) <= len(below) / 2:
            return None  # samples, each row saying which file it came from
        if not below:
            raise Unreadable("a header, but no file is listed")
        return _entries(path, sheet, names, below[0], column, label)


def _names_files(cell: str) -> bool:
    return bool(_FILE.fullmatch(key_of(cell)))


def _entries(path: Path, sheet: Sheet, names: Row, first: Row, file: int, wanted: str | None) -> list[Entry]:
    label = likeliest(names, [re.compile(re.escape(key_of(wanted)))] if wanted else LABEL_HEADINGS)
    if label is None:
        listed = ", ".join(names.cells[:20])
        raise Unreadable(f"no column is named {wanted or 'label'!r}; choose with --label among {listed}")
    onset, channel = likeliest(names, [_ONSET]), likeliest(names, [_CHANNEL])
    if onset is not None and unit_of(names.cells[onset]).casefold() not in ("", "s", "sec", "seconds"):
        raise Unreadable(f"{names.cells[onset]!r} must be in seconds since each log's first sample")
    table = sheet.table(names, first, range(len(names.cells)), whole=True)
    columns = [[words[code] for code in codes] for codes, words in map(table.words, range(len(names.cells)))]
    onsets = table.numbers(onset).tolist() if onset is not None else []
    entries: dict[Path, Entry] = {}
    for row, cells in enumerate(zip(*columns, strict=True)):
        is_blank = not (key_of(cells[file]) or key_of(cells[label]))
        if cells == names.cells or cells[0].startswith("#") or is_blank:
            continue  # a repeated header, a comment, a rule or a row of units
        where = f"line {table.line(row)}"
        log = _log(path.parent, cells[file], where)
        if not cells[label]:
            raise Unreadable(f"{where}: {cells[file]} has no {names.cells[label]!r}")
        if log in entries:
            raise Unreadable(f"{where}: {cells[file]} is listed twice; a log has one label")
        onset_s = onsets[row] if onset is not None and _filled(cells[onset]) else 0.0
        if onset is not None and not 0 <= onset_s < math.inf:
            raise Unreadable(f"{where}: the onset {cells[onset]!r} is not a number of seconds from 0 up")
        faulty = cells[channel] if channel is not None and _filled(cells[channel]) else None
        others = (i for i, name in enumerate(names.cells) if name and i not in (file, onset, channel))
        settings = {names.cells[i]: plain_cell(cells[i]) for i in others if cells[i]}
        entries[log] = Entry(log, plain_cell(cells[label]), onset_s, faulty, settings)
    return list(entries.values())


def _filled(cell: str) -> bool:
    return key_of(cell) not in ("", "n a", "na", "nan", "none", "null")


def _log(folder: Path, name: str, where: str) -> Path:
    """A name may have backslashes, and may leave out `.csv`."""
    for spelling in (name, PureWindowsPath(name).as_posix(), f"{name}.csv"):
        if len(spelling) < 256 and name and (folder / spelling).is_file():
            return folder / spelling
    raise Unreadable(f"{where}: there is no file {name[:200]!r} beside the table")
