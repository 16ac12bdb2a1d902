"""Delimited text as rows of cells, whatever the delimiter."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from itertools import islice

from .. import limits
from ..recording import Unreadable
from .body import Body
from .damage import is_garbled, is_hopeless
from .lines import MAX_LINE_CHARS, Row, batches, row_end, split
from .numerals import NUMBER, decimal_mark
from .table import Table

__all__ = ["Row", "Sheet"]

_DELIMITERS = ("\t", ";", "|", ",", " ")  # in order of preference: commas and spaces also occur in cells
_LINE = re.compile(r"[^\n]+")
_CONTENT = re.compile(r"[^\s,;|\"]")
_SAMPLE_ROWS = 60
_HEAD_BATCHES = 16


class Sheet:
    """`head` holds the first rows that are not empty, among which a reader finds its header.

    The delimiter is the one that bares the most numbers, or the first that bares a cell that `is_heading`.
    `pieces` gives the text as UTF-8 each time that it is called, and `size` is its length, if known.
    """

    def __init__(
        self,
        pieces: Callable[[], Iterable[bytes]],
        is_heading: Callable[[str], bool] | None = None,
        size: int = 0,
    ) -> None:
        self._pieces, self._size, self._text = pieces, size, ""
        first: list[tuple[int, str]] = []
        for batch in islice(batches(pieces()), _HEAD_BATCHES):
            self._text += batch.decode(errors="replace")
            lines = (line for line in _LINE.finditer(self._text) if _CONTENT.search(line[0]))
            first = [(line.start(), line[0]) for line in islice(lines, limits.HEAD_ROWS)]
            if len(first) == limits.HEAD_ROWS:
                break
        if not first:
            raise Unreadable("the file is empty")
        if len(first[0][1]) > MAX_LINE_CHARS:
            raise Unreadable("not a table: a line is over a million characters long")
        self._garbled: list[int] = []
        self._sample = self._lines_throughout()
        top = "\n".join(line for _, line in first)
        # Commas that split a table split its header too, so they do not all stand between digits.
        is_in_numbers = re.search(r"[\t;|]", top) and not re.search(r",(?:(?<!\d,)|(?!\d))", top)
        delimiters = [delimiter for delimiter in _DELIMITERS if delimiter != "," or not is_in_numbers]
        self.delimiter = max(delimiters, key=self._numbers_split_by)
        if is_heading:
            rows = ((delimiter, split(line, delimiter)) for delimiter in _DELIMITERS for _, line in first)
            headed = (delimiter for delimiter, row in rows if len(row) > 1 and any(map(is_heading, row)))
            self.delimiter = next(headed, self.delimiter)
        self.head = self._first_rows(first[0][0])
        if not self.head:
            raise Unreadable("binary data, or a log that is all damage")

    def _lines_throughout(self) -> list[str]:
        text, size = self._text, len(self._text)
        starts = {text.rfind("\n", 0, size * i // _SAMPLE_ROWS) + 1 for i in range(_SAMPLE_ROWS)}
        lines = (_LINE.search(text, start) for start in sorted(starts))
        return [line[0][:20_000] for line in lines if line and not is_garbled(line[0])]

    def _numbers_split_by(self, delimiter: str) -> tuple[float, float]:
        rows = [row for line in self._sample if len(row := split(line, delimiter)) > 1]
        counts = [(sum(map(bool, map(NUMBER.fullmatch, row))), len(row)) for row in rows]
        numbers = sum(count for count, cells in counts if delimiter != " " or 4 * count >= cells)  # not prose
        weight = 0.4 if delimiter == " " else 1  # padding and grouped thousands split at spaces too
        return weight * numbers, weight**2 * (len(rows) if numbers else sum(map(len, rows)))

    def _first_rows(self, start: int) -> tuple[Row, ...]:
        rows: list[Row] = []
        line = self._text.count("\n", 0, start) + 1
        while len(rows) < limits.HEAD_ROWS and (found := _CONTENT.search(self._text, start)):
            begin = max(start, self._text.rfind("\n", start, found.start()) + 1)
            line += self._text.count("\n", start, begin)
            end = row_end(self._text, begin, next(_LINE.finditer(self._text, begin)).end(), self.delimiter)
            text = self._text[begin:end]
            is_scrap = self._garbled[-1:] == [line - 1] and (len(text) < 8 or is_garbled(text))
            if is_scrap or is_hopeless(text) or (is_garbled(text) and self.delimiter not in text):
                self._garbled.append(line)
            elif len(cells := split(text, self.delimiter)) > limits.MAX_COLUMNS:
                raise Unreadable(f"line {line} has {len(cells)} columns; the limit is {limits.MAX_COLUMNS}")
            else:
                rows.append(Row(line, begin, cells))
            line += self._text.count("\n", begin, end)
            start = end
        return tuple(rows)

    @cached_property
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
        integers: Collection[int] = (),
    ) -> Table:
        """The rows from `first` to the end, under the columns of `names`. Those in `text` stay as written.

        Those in `times` are kept both as written and as numbers. `whole` is for a table that a person
        typed, in which a short last line was not cut. The recorder wrote no fractions in `integers`, so
        1,096 and 1.096 are both over a thousand there.
        """
        # A first row that follows damage may be the rest of a line, and is judged with that damage.
        line = first.line
        while line - 1 in self._garbled and line - 1 > names.line:
            line -= 1
        body = Body(self.delimiter, self.mark, names, line, text, times, whole, line - 1, integers)
        above = [garbled for garbled in self._garbled if names.line < garbled < line]
        return body.table(self._from(line), self._size, above)

    def _from(self, line: int) -> Iterator[bytes]:
        skipped = line - 1
        for batch in batches(self._pieces()):
            if skipped:
                *above, batch = batch.split(b"\n", skipped)
                skipped -= len(above)
            if batch:
                yield batch
