"""Delimited text as rows of cells, whatever the delimiter."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .. import limits
from ..recording import Unreadable
from .numerals import NUMBER, decimal_mark
from .table import Table, as_bytes

if TYPE_CHECKING:
    import pandas as pd

_DELIMITERS = ("\t", ";", "|", ",", " ")  # in order of preference: commas and spaces also occur in cells
_LINE = re.compile(r"[^\n]+")
_CONTENT = re.compile(r"[^\s,;|\"]")
MAX_LINE_CHARS = 1 << 20
_SAMPLE_ROWS = 60


@dataclass(frozen=True)
class Row:
    """`line` counts from 1; `start` is the row's offset in the text."""

    line: int
    start: int
    cells: tuple[str, ...]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Sheet:
    """`head` holds the first rows that are not empty, among which a reader finds its header.

    The delimiter is the one that bares the most numbers, or the first that bares a cell that `is_heading`.
    """

    def __init__(self, text: str, is_heading: Callable[[str], bool] | None = None) -> None:
        # A recorder that loses power leaves NULs after its last line; DOS programs leave a Ctrl-Z.
        text = text.lstrip("\ufeff").rstrip("\0\x1a")
        self._text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        lines = (line for line in _LINE.finditer(self._text) if _CONTENT.search(line[0]))
        first = [(line.start(), line[0]) for line in islice(lines, limits.HEAD_ROWS)]
        if not first:
            raise Unreadable("the file is empty")
        if any(len(line) > MAX_LINE_CHARS for _, line in first):
            raise Unreadable("not a table: a line is over a million characters long")
        self._sample = self._lines_throughout()
        self.delimiter = max(_DELIMITERS, key=self._numbers_split_by)
        if is_heading:
            rows = ((delimiter, split(line, delimiter)) for delimiter in _DELIMITERS for _, line in first)
            headed = (delimiter for delimiter, row in rows if len(row) > 1 and any(map(is_heading, row)))
            self.delimiter = next(headed, self.delimiter)
        self.head = self._first_rows(first[0][0])

    def _lines_throughout(self) -> list[str]:
        text, size = self._text, len(self._text)
        starts = {text.rfind("\n", 0, size * i // _SAMPLE_ROWS) + 1 for i in range(_SAMPLE_ROWS)}
        lines = (_LINE.search(text, start) for start in sorted(starts))
        return [line[0][:20_000] for line in lines if line]

    def _numbers_split_by(self, delimiter: str) -> tuple[float, float]:
        rows = [row for line in self._sample if len(row := split(line, delimiter)) > 1]
        counts = [(sum(map(bool, map(NUMBER.fullmatch, row))), len(row)) for row in rows]
        numbers = sum(count for count, cells in counts if delimiter != " " or 4 * count >= cells)  # not prose
        weight = 0.4 if delimiter == " " else 1  # padding and grouped thousands split at spaces too
        return weight * numbers, weight * (len(rows) if numbers else sum(map(len, rows)))

    def _first_rows(self, start: int) -> tuple[Row, ...]:
        rows: list[Row] = []
        line = self._text.count("\n", 0, start) + 1
        while len(rows) < limits.HEAD_ROWS and (found := _CONTENT.search(self._text, start)):
            begin = max(start, self._text.rfind("\n", start, found.start()) + 1)
            line += self._text.count("\n", start, begin)
            end = self._row_end(begin)
            cells = split(self._text[begin:end], self.delimiter)
            if len(cells) > limits.MAX_COLUMNS:
                raise Unreadable(f"line {line} has {len(cells)} columns; the limit is {limits.MAX_COLUMNS}")
            rows.append(Row(line, begin, cells))
            line += self._text.count("\n", begin, end)
            start = end
        return tuple(rows)

    def _row_end(self, start: int) -> int:
        """A quoted cell may hold a line break, as a wrapped heading does; a lone quote holds none."""
        end = next(_LINE.finditer(self._text, start)).end()
        if self._text.count('"', start, end) % 2:
            cell = rf'(?:[ ]*"(?:[^"]|"")*+"[ ]*|[^"\n{self.delimiter}]*+)'
            row = re.compile(rf"{cell}(?:[{self.delimiter}]{cell})*+(?=\n|\Z)")
            if whole := row.match(self._text, start, start + MAX_LINE_CHARS):
                return whole.end()
        return end

    @property
    def mark(self) -> str | None:
        """The decimal mark, if known."""
        cells = [cell for line in self._sample for cell in split(line, self.delimiter)]
        return decimal_mark(cells) or ("." if self.delimiter == "," else None)

    def table(
        self,
        names: Row,
        first: Row,
        text: Collection[int] = (),
        times: Collection[int] = (),
        whole: bool = False,
    ) -> Table:
        """The rows from `first` to the end, under the columns of `names`. Those in `text` stay as written.

        Those in `times` are kept both as written and as numbers. `whole` is for a table that a person
        typed, in which a short last line was not cut.
        """
        body = self._text[first.start :]
        body = body if whole else self._without_cut_cell(body, len(names.cells))
        # One column more than any row so far, so that a row with too many cells shows.
        width = max(len(row.cells) for row in self.head if row.line >= names.line) + 1
        table = parsed(body, self.delimiter, self.mark, width, names, first.line, text, times)
        for column in range(len(names.cells), width):
            if len(rows := np.flatnonzero(table.filled(column))):
                raise Unreadable(_too_many_cells(table.line(rows[0]), names))
        return table

    def _without_cut_cell(self, body: str, width: int) -> str:
        """A last line that stops short was cut, perhaps within a number, so its last cell goes."""
        rest, newline, last = body.rstrip("\n").rpartition("\n")
        before = split(rest[rest.rfind("\n") + 1 :], self.delimiter)
        cells = len(split(last, self.delimiter))
        open_quote = last.count('"') % 2
        if open_quote and rest.count('"') % 2:  # it ends a cell that holds a line break
            return body
        if open_quote or (cells < width and (cells < len(before) or not body.endswith("\n"))):
            last = last[: last.rfind('"') + 1] if open_quote else last
            return f"{rest}{newline}{last.rpartition(self.delimiter)[0]}\n"
        return body


def parsed(
    body: str,
    delimiter: str,
    mark: str | None,
    width: int,
    names: Row,
    first_line: int,
    text: Collection[int] = (),
    times: Collection[int] = (),
) -> Table:
    """The lines of `body` as a table of `width` columns. `text` and `times` are as for `Sheet.table`."""
    import pandas as pd

    if delimiter == " ":
        body = re.sub(r"(?m)^[ \t]+|[ \t]+$", "", body)
    lines = body.count("\n") + (not body.endswith("\n"))
    limits.check_cells(lines * width)
    # Without a known mark, 1.234 may be a thousand and more: each cell is looked at.
    doubtful = (mark is None and delimiter == ";") or mark == delimiter
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.ParserWarning)
            frame = pd.read_csv(
                io.BytesIO(body.encode(errors="replace")),
                sep=delimiter,
                decimal="," if mark == "," and delimiter != "," else ".",
                names=range(width),
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                converters=dict.fromkeys(text, " {}".format),  # padded, so that "None" is not missing
                dtype={i: object for i in (range(width) if doubtful else times) if i not in text},
            )
    except (pd.errors.ParserError, pd.errors.EmptyDataError, OverflowError) as error:
        cause = _broken_row(body, delimiter, width, names, first_line)
        raise Unreadable(cause or f"not a well-formed table ({str(error).strip()})") from None
    frame = frame if len(frame) == lines else _a_row_for_each_line(frame)
    written = {column: as_bytes(frame[column].fillna("").tolist()) for column in times}
    for column in () if doubtful else times:
        if (numbers := _plain_numbers(written[column], mark)) is not None:
            frame[column] = numbers
    return Table(frame, first_line, mark, written)


def _a_row_for_each_line(frame: "pd.DataFrame") -> "pd.DataFrame":
    """Empty rows stand for the further lines of cells that hold line breaks."""
    spans = np.ones(len(frame), np.intp)
    for _, column in frame.items():
        if column.dtype.kind == "O":
            spans += np.array([str(cell).count("\n") for cell in column.tolist()], np.intp)
    return frame.set_axis(spans.cumsum() - spans).reindex(range(spans.sum()))


def _plain_numbers(cells: NDArray[np.bytes_], mark: str | None) -> NDArray[np.float64] | None:
    """None unless every cell is empty or a number with no mark but the decimal one."""
    if mark == ",":
        cells = np.frombuffer(cells.tobytes().translate(bytes.maketrans(b",.", b".,")), cells.dtype)
    try:
        return np.where(cells == b"", b"nan", cells).astype(np.float64)
    except ValueError:
        return None


def split(line: str, delimiter: str) -> tuple[str, ...]:
    line = (line.strip() if delimiter == " " else line).replace("\n", " ")
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        cells = line.split(delimiter)
    return tuple(map(str.strip, cells))


def _broken_row(body: str, delimiter: str, width: int, names: Row, first_line: int) -> str | None:
    """pandas says where it gave up only in prose, so the rows are read again to find the line."""
    lines = [*body.split("\n"), ""]  # only a quote that is never closed takes this last line into its row
    rows, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), first_line
    with suppress(csv.Error):  # such a quote may also run into the limit on a cell's size
        for cells in rows:
            if len(cells) > width:
                return _too_many_cells(line, names)
            if rows.line_num == len(lines):
                break
            line = first_line + rows.line_num
    spans_lines = first_line + rows.line_num - 1 > line
    return f"line {line} opens a quote that is never closed" if spans_lines else None


def _too_many_cells(line: int, names: Row) -> str:
    return (
        f"line {line} has more cells than the {len(names.cells)} that line {names.line} names; "
        "quote cells that hold the delimiter"
    )
