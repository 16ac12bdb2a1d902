"""Text as batches of whole lines, and lines as cells."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

MAX_LINE_CHARS = 1 << 20
_WRAPPED_BYTES = 1 << 14  # of a quoted cell that holds line breaks


@dataclass(frozen=True)
class Row:
    """`line` counts from 1; `start` is the row's offset in the text."""

    line: int
    start: int
    cells: tuple[str, ...]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def batches(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Each ends with a line feed, but for the last. A line that is too long to hold is cut short."""
    text = b""
    for number, piece in enumerate(pieces):
        if end := _batch_end(text):  # the last lines wait, so that the last batch has enough to judge them by
            yield text[:end]
            text = text[end:]
        if len(text) > 2 * MAX_LINE_CHARS and b"\n" not in text[-2 * MAX_LINE_CHARS :]:
            found = re.search(b"[\r\n]", piece)
            piece = piece[found.start() :] if found else b""
        while not number and piece.startswith(codecs.BOM_UTF8):
            piece = piece.removeprefix(codecs.BOM_UTF8)
        text += piece
        if b"\r" in text:
            half = b"\r" * text.endswith(b"\r")  # its line feed may be in the next piece
            text = text.removesuffix(half).replace(b"\r\n", b"\n").replace(b"\r", b"\n") + half
    # A recorder that loses power leaves NULs after its last line; DOS programs leave a Ctrl-Z.
    text = text.replace(b"\r", b"\n").rstrip(b"\x1a")
    if text := (bare if (bare := text.rstrip(b"\0"))[-1:] in (b"", b"\n") else text[: len(bare) + 1]):
        yield text


def _batch_end(text: bytes) -> int:
    """After a whole line near the end, and not within a quoted cell."""
    end = text.rfind(b"\n", 0, -_WRAPPED_BYTES) + 1
    quote = text.rfind(b'"', max(0, end - _WRAPPED_BYTES), end)
    line = text.rfind(b"\n", 0, max(quote, 0)) + 1
    return line if quote >= 0 and text.count(b'"', line, end) % 2 and text.count(b'"', 0, end) % 2 else end


def split(line: str, delimiter: str) -> tuple[str, ...]:
    line = (line.strip() if delimiter == " " else line).replace("\n", " ")
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        cells = line.split(delimiter)
    return tuple(map(str.strip, cells))


def opens_quote(line: str, delimiter: str) -> bool:
    return '"' in line and split(f"{line}.{delimiter}.", delimiter)[-1] != "."


def row_end(text: str, start: int, end: int, delimiter: str) -> int:
    """Of the row on the line from `start` to `end`. A quoted cell may hold a line break; a lone quote not."""
    if text.count('"', start, end) % 2:
        cell = rf'(?:[ ]*"(?:[^"]|"")*+"[ ]*|[^"\n{delimiter}]*+)'
        row = re.compile(rf"{cell}(?:[{delimiter}]{cell})*+(?=\n|\Z)")
        if whole := row.match(text, start, start + _WRAPPED_BYTES):
            return whole.end()
    return end
