"""The lines under a header as a table. Arrow parses each batch; one that it cannot is mended first."""

import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from .. import limits
from ..recording import Unreadable
from .column import MISSING, TableColumn
from .damage import TOO_LONG, clean_lines, mended
from .lines import Row, opens_quote, split
from .numerals import NUMBER
from .stamps import may_be_time, time_rank
from .table import Table

if TYPE_CHECKING:
    import pyarrow as pa

_Item = TypeVar("_Item")
_MOST_THREADS = 4  # each holds a batch, and one thread stores what they all parse
_PADDING = tuple(" " * width for width in range(1, 25))  # a G1000 pads its empty cells too
_HOPELESS_BYTES = 16 << 20  # with so much damage and less that is sound, the rest is not looked at


class Body:
    """`lines_above` is for `TableColumn.written_by_line`, and the other options are `Sheet.table`'s."""

    def __init__(
        self,
        delimiter: str,
        mark: str | None,
        names: Row,
        first_line: int,
        text: Collection[int] = (),
        times: Collection[int] = (),
        whole: bool = False,
        lines_above: int = 0,
        integers: Collection[int] = (),
    ) -> None:
        self._delimiter, self._mark, self._names = delimiter, mark, names
        self._first_line, self._times, self._whole = first_line, times, whole
        self._columns = [
            TableColumn(mark, i in times, i in text, lines_above) for i in range(len(names.cells))
        ]
        for column, name in zip(self._columns, names.cells, strict=True):
            column.is_exact |= may_be_time(name)
        for i in integers:
            self._columns[i].is_integer = True
        self._is_doubtful = mark is None and delimiter == ";"
        self._rows = self._bytes = self._damaged_bytes = self._empty_lines = 0
        self._causes: dict[int, str] = {}

    def table(self, batches: Iterable[bytes], size: int = 0, above: Sequence[int] = ()) -> Table:
        """`size` is that of the text, where it is known, so that too large a table is refused at once.

        `above` are damaged lines between the header and these.
        """
        for batch, parsed in _on_threads(self._as_it_is, batches):
            self._add(batch, parsed, size)
            if self._damaged_bytes > _HOPELESS_BYTES:
                self._refuse_if_mostly_damage()
        self._refuse_if_mostly_damage()
        for column in self._columns:
            column.finish(self._rows)
        ranks = {i: rank for i, name in enumerate(self._names.cells) if (rank := time_rank(name)) is not None}
        time = next(iter(self._times), min(ranks, key=ranks.__getitem__, default=None))
        damaged = np.array([*above, *sorted(self._causes)], np.intp)
        return Table(self._columns, self._rows, self._first_line, damaged=damaged, time=time)

    def _refuse_if_mostly_damage(self) -> None:
        count = len(self._causes)
        if 2 * self._damaged_bytes > self._bytes or 2 * count > self._rows - self._empty_lines:
            line = min(self._causes)
            cause = self._causes[line]
            if cause == TOO_LONG:
                cause += (
                    f" the {len(self._columns)} that line {self._names.line} names; "
                    "quote cells that hold the delimiter"
                )
            raise Unreadable(f"most of the table is damaged or does not fit its header: line {line} {cause}")

    def _as_it_is(self, batch: bytes) -> "tuple[bytes, pa.Table | None]":
        """The batch, and its cells unless it needs mending."""
        batch, width = _unpadded(batch, self._delimiter), len(self._columns)
        cells = split(batch[: batch.find(b"\n")].decode(errors="replace"), self._delimiter)
        for column, cell in zip(self._columns, cells, strict=False):
            column.is_wordy |= cell not in MISSING and not NUMBER.fullmatch(cell)
        lines = clean_lines(batch) if batch.endswith(b"\n") and width <= len(cells) <= 2 * width else None
        parsed = self._parsed(batch, len(cells), lines) if lines else None
        fits = parsed is not None and all(extra.null_count == len(extra) for extra in parsed.columns[width:])
        return batch, parsed if fits else None

    def _add(self, batch: bytes, parsed: "pa.Table | None", size: int) -> None:
        self._bytes += len(batch)
        parsed = self._mended(batch) if parsed is None else parsed
        rows = self._rows + len(parsed)
        expected = rows * size // self._bytes
        # Later lines may be longer, and so fewer.
        limits.check_size(max(rows, expected // 2), len(self._columns), limits.MAX_TABLE_CELLS)
        for column, cells_of in zip(self._columns, parsed.columns, strict=False):
            column.expected_rows = expected + expected // 4
            if cells_of.null_count == len(cells_of):
                continue
            if cells_of.type == "string":
                column.add_cells(self._rows, cells_of.combine_chunks(), self._is_doubtful)
            else:
                column.add_numbers(self._rows, cells_of.to_numpy())
        self._rows += len(parsed)

    def _mended(self, batch: bytes) -> "pa.Table":
        text = batch.decode(errors="replace")
        lines, width, causes = mended(text, self._delimiter, len(self._columns), self._whole)
        self._bytes -= len(batch) - len(text)  # a byte of damage became a character of several
        before = text.split("\n") if causes else []
        for i, cause in causes.items():
            self._damaged_bytes += len(before[i])
            self._causes[self._first_line + self._rows + i] = cause
        self._empty_lines += lines.count("") - len(causes)
        parsed = self._parsed("\n".join([*lines, ""]).encode(), width, len(lines))
        if parsed is None:
            raise Unreadable(f"not a well-formed table, from line {self._first_line + self._rows} on")
        return parsed

    def _parsed(self, batch: bytes, width: int, lines: int) -> "pa.Table | None":
        """None unless each line is a row of so many cells. If a number is not plain, all come as text."""
        import pyarrow as pa
        from pyarrow import csv

        names = list(map(str, range(width)))
        as_text = dict.fromkeys(names, pa.string())
        as_numbers = {
            name: pa.float64()
            for name, column in zip(names, self._columns, strict=False)
            if not (column.is_wordy or column.is_integer or self._is_doubtful)
        }
        keeps_words = any(column.is_text for column in self._columns)  # in which "None" is not missing
        for types in (as_text | as_numbers, as_text):
            try:
                parsed = csv.read_csv(
                    pa.BufferReader(batch),
                    csv.ReadOptions(use_threads=False, block_size=len(batch) + 1, column_names=names),
                    csv.ParseOptions(delimiter=self._delimiter, ignore_empty_lines=False),
                    csv.ConvertOptions(
                        check_utf8=False,
                        column_types=types,
                        null_values=["", *_PADDING, *(() if keeps_words else MISSING)],
                        strings_can_be_null=True,
                        decimal_point=self._mark or ".",
                    ),
                    pa.system_memory_pool(),  # Arrow's own keeps tens of megabytes for each thread
                )
            except pa.ArrowInvalid:
                continue
            return parsed if len(parsed) == lines and not _ends_in_a_quote(batch, self._delimiter) else None
        return None


def _on_threads(parse: Callable[[bytes], _Item], batches: Iterable[bytes]) -> Iterator[_Item]:
    """In order, and only a few batches ahead. A small log has one batch, and starts no thread."""
    import pyarrow as pa

    batches, count = iter(batches), min(pa.cpu_count(), _MOST_THREADS)
    yield from map(parse, islice(batches, 1))
    with ThreadPoolExecutor(count, "aeromon-parse") as threads:
        coming: deque[Future[_Item]] = deque()
        for batch in batches:
            coming.append(threads.submit(parse, batch))
            if len(coming) > count:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()


def _ends_in_a_quote(batch: bytes, delimiter: str) -> bool:
    return opens_quote(batch[batch.rfind(b"\n", 0, -1) + 1 : -1].decode(errors="replace"), delimiter)


def _unpadded(batch: bytes, delimiter: str) -> bytes:
    """Arrow takes each space for a delimiter, and a quote after a space for text."""
    if delimiter == " ":
        return re.sub(rb"(?m)^[ \t]+|[ \t]+$|(?<= ) +", b"", batch)
    if b'"' in batch and b' "' in batch:
        return re.sub(rb'(?m)(^|[%s]) +"' % delimiter.encode(), rb'\1"', batch)
    return batch
