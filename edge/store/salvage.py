"""The rows that can still be read from a damaged store.

SQLite gives up on a table at its first bad page, and on the whole file at a bad header. So the pages that
hold rows are read here one by one, as https://www.sqlite.org/fileformat.html lays them out.
"""

import sqlite3
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

Row = dict[str, Any]

_PAGE = 4096  # SQLite's default, which every store has
_LEAF = 13  # the first byte of a page that holds rows
_MOST_BYTES = 1 << 30  # read of a file; a store's memories are at most an eighth of that
_GARBLED = (ValueError, LookupError, struct.error)
_FORMAT_1_COLUMNS = 12
# Every table but `alarms` has two columns, whose types tell it from the others. A key is stored as NULL.
_PAIRS: dict[tuple[type, ...], tuple[str, str, str]] = {
    (str, bytes): ("memories", "source", "memory"),
    (str, float): ("heard", "source", "unix_s"),
    (str, int): ("heard", "source", "unix_s"),
    (str, str): ("channel_lists", "source", "channels"),
    (type(None), str): ("undelivered", "number", "change"),
}


def rows_through(database: sqlite3.Connection) -> Iterator[tuple[str, Row]]:
    """Each table's rows up to its first error. An open connection can read files that have been deleted."""
    for table in ("alarms", "memories", "heard", "channel_lists", "undelivered"):
        with suppress(sqlite3.Error, UnicodeDecodeError):
            rows = database.execute(f"SELECT * FROM {table} ORDER BY rowid")
            names = [column[0] for column in rows.description]
            yield from ((table, dict(zip(names, row, strict=True))) for row in rows)


def rows_on_disk(paths: Iterable[Path], alarm_columns: Sequence[str]) -> Iterator[tuple[str, Row]]:
    """From each database and its write-ahead log. A row of an older format lacks the later columns."""
    for pages in map(_pages, paths):
        for number in _free(pages):  # these hold rows that have been deleted or replaced
            pages.pop(number, None)
        for rowid, values in sorted(_rows(pages), key=lambda row: row[0]):
            kinds = tuple(map(type, values))
            if values[:1] == [None]:
                values[0] = rowid
            if len(values) >= _FORMAT_1_COLUMNS:
                yield "alarms", dict(zip(alarm_columns, values, strict=False))
            elif kinds in _PAIRS:
                table, *names = _PAIRS[kinds]
                yield table, dict(zip(names, values, strict=True))


def _pages(path: Path) -> dict[int, memoryview]:
    """By their numbers. The log's frames replace them, up to its last commit."""
    content, log = _content(path), _content(path.with_name(f"{path.name}-wal"))
    pages = {1 + at // _PAGE: content[at : at + _PAGE] for at in range(0, len(content), _PAGE)}
    salts, uncommitted = (log[16:24], log[40:48]), {}  # the header's and the first frame's; others are stale
    for at in range(32, len(log) - _PAGE - 23, _PAGE + 24):
        number, commits = struct.unpack_from(">II", log, at)
        if log[at + 8 : at + 16] in salts:
            uncommitted[number] = log[at + 24 : at + 24 + _PAGE]
            if commits:
                pages |= uncommitted
                uncommitted.clear()
    return pages


def _content(path: Path) -> memoryview:
    content = bytearray()
    with suppress(OSError), path.open("rb") as file:
        while len(content) < _MOST_BYTES and (piece := file.read(16 * _PAGE)):
            content += piece
    return memoryview(content)


def _free(pages: dict[int, memoryview]) -> set[int]:
    free: set[int] = set()
    with suppress(*_GARBLED):
        trunk = int.from_bytes(pages[1][32:36]) if pages[1][:6] == b"SQLite" else 0
        while trunk and trunk not in free and pages[trunk][0] != _LEAF:
            following, leaves = struct.unpack_from(">II", pages[trunk])
            free |= {trunk, *struct.unpack_from(f">{leaves}I", pages[trunk], 8)}
            trunk = following
    return free


def _rows(pages: dict[int, memoryview]) -> Iterator[tuple[int, list[Any]]]:
    for page in (page for page in pages.values() if page[0] == _LEAF):
        for cell in range(min(int.from_bytes(page[3:5]), _PAGE // 4)):
            with suppress(*_GARBLED):
                size, at = _varint(page, *struct.unpack_from(">H", page, 8 + 2 * cell))
                rowid, at = _varint(page, at)
                yield rowid, _values(_payload(pages, page[at:], size))


def _payload(pages: dict[int, memoryview], cell: memoryview, size: int) -> bytes:
    """A long one goes on in a chain of other pages, each of which begins with the number of the next."""
    most, least = _PAGE - 35, (_PAGE - 12) * 32 // 255 - 23
    if size <= most:
        return bytes(cell[:size])
    here = fitting if (fitting := least + (size - least) % (_PAGE - 4)) <= most else least
    chain, following = {0: cell[:here]}, int.from_bytes(cell[here : here + 4])
    while following not in chain:
        chain[following], following = pages[following][4:], int.from_bytes(pages[following][:4])
    return b"".join(chain.values())[:size]


def _values(payload: bytes) -> list[Any]:
    end, at = _varint(payload, 0)
    values, start = [], end
    while at < end:
        kind, at = _varint(payload, at)
        size = (kind - 12) // 2 if kind >= 12 else (0, 1, 2, 3, 4, 6, 8, 8, 0, 0)[kind]
        values.append(_value(kind, payload[start : start + size]))
        start += size
    if start != len(payload):
        raise ValueError("the row is cut short")
    return values


def _value(kind: int, content: bytes) -> Any:
    if kind >= 12:
        return content.decode() if kind % 2 else content
    if kind == 7:
        return struct.unpack(">d", content)[0]
    return {0: None, 8: 0, 9: 1}.get(kind, int.from_bytes(content, signed=True))


def _varint(content: bytes | memoryview, at: int) -> tuple[int, int]:
    """Its value, and where it ends. No number in a store needs a ninth byte."""
    value = 0
    for end in range(at, at + 8):
        value = value << 7 | content[end] & 0x7F
        if content[end] < 0x80:
            return value, end + 1
    raise ValueError("the number is too long")
