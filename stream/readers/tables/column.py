"""A column of a table, gathered a batch at a time. Only the cells that are not plain numbers cost Python."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .numerals import THOUSANDS, AmbiguousNumber, column_mark, read_numbers

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

# What programs write for a missing number.
MISSING = (
    "",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "#NA",
    "<NA>",
    "NaN",
    "nan",
    "-NaN",
    "-nan",
    "NULL",
    "null",
    "None",
)
_LONGEST_TIME = 80  # bytes
_MOVED_ROWS = 1 << 15
_WITNESSES = 50  # plain numbers that have a say in which mark the other cells use


def as_bytes(cells: "pa.Array") -> NDArray[np.bytes_]:
    """Times, compactly. All take the room of the longest, so a note in their column is cut short."""
    import pyarrow as pa
    import pyarrow.compute as pc

    cells = cells.fill_null("") if cells.null_count else cells
    longest = max(1, pc.max(pc.binary_length(cells)).as_py() or 0)
    if longest > _LONGEST_TIME:
        cells, longest = pc.binary_slice(cells.view(pa.binary()), 0, _LONGEST_TIME), _LONGEST_TIME
    padded = pc.ascii_rpad(cells.view(pa.string()), longest, "\0")
    return np.frombuffer(padded.buffers()[2] or b"", f"S{longest}", len(cells))


class _Growing:
    """An array with room to grow, since joining parts takes twice the memory. Unused room takes none."""

    def __init__(self, dtype: Any, blank: Any) -> None:
        self.array, self.rows, self._blank = np.empty(0, dtype), 0, blank

    def put(self, start: int, part: NDArray, expected_rows: int = 0) -> None:
        end, dtype = start + len(part), part.dtype if part.dtype.kind == "S" else self.array.dtype
        if end > len(self.array) or dtype.itemsize > self.array.itemsize:
            room = max(expected_rows if end <= expected_rows else end + 2 * self.rows, len(self.array))
            before, self.array = self.array, np.empty(room, np.result_type(dtype, self.array.dtype))
            self.array[: self.rows] = before[: self.rows]
        self.array[self.rows : start], self.array[start:end], self.rows = self._blank, part, end

    def finish(self, rows: int) -> None:
        self.put(rows, self.array[:0], rows)
        self.array.resize(rows, refcheck=False)


class TableColumn:
    """`values` are its numbers, `codes` say which of `texts` a row has instead, and -1 that it has none.

    Either is empty if no row needs it. `written` has every cell of a time column, and `moments` are those
    of a typed column of dates or durations. `doubt` is the row and cell of a number with two readings.
    """

    def __init__(
        self, mark: str | None = ".", is_time: bool = False, is_text: bool = False, lines_above: int = 0
    ) -> None:
        self.is_time, self.is_text, self.is_exact = is_time, is_text, is_time or is_text
        self.is_numeric, self.has_numbers, self.is_wordy = not is_text, False, is_time or is_text
        self.is_integer = False
        self.texts: dict[str, int] = {}
        self.doubt: tuple[int, str] | None = None
        self.moments: pd.Series | None = None
        self.values: NDArray = np.empty(0, np.float32)
        self.expected_rows = 0
        self._mark, self._lines_above = mark, lines_above
        self._values: _Growing | None = None
        self._codes, self._written = _Growing(np.int32, -1), _Growing("S1", b"")

    @property
    def codes(self) -> NDArray[np.int32]:
        return self._codes.array

    @property
    def written(self) -> NDArray[np.bytes_]:
        return self._written.array[self._lines_above :]

    @property
    def written_by_line(self) -> NDArray[np.bytes_]:
        """As `written`, after an empty cell for each line above the table."""
        return self._written.array

    def add_numbers(self, start: int, numbers: NDArray) -> None:
        if self._values is None:
            if not len(numbers) or np.isnan(largest := np.fmax.reduce(np.abs(numbers))):
                return
            # A count or an epoch time has more digits than single precision keeps.
            self._values = _Growing(np.float64 if self.is_exact or largest >= 1 << 20 else np.float32, np.nan)
        with np.errstate(over="ignore"):
            self._values.put(start, numbers, self.expected_rows)
        self.has_numbers = True

    def add_cells(self, start: int, cells: "pa.Array", is_doubtful: bool = False) -> None:
        """`is_doubtful` says that 1.234 may be a thousand and more."""
        import pyarrow as pa
        import pyarrow.compute as pc

        cells = pc.ascii_trim_whitespace(cells)
        if self.is_integer:
            cells = pc.replace_substring_regex(cells, THOUSANDS, r"\1\2")
        if self.is_time:
            self._written.put(self._lines_above + start, as_bytes(cells), self.expected_rows)
        if not self.is_text and not is_doubtful:
            with suppress(pa.ArrowInvalid):
                self._cast(cells[:8])  # a cast that fails takes long to do so
                self.add_numbers(start, self._cast(cells))
                self.is_wordy = self.is_time
                return
        if self.is_time and pc.all(pc.match_substring(cells, ":")).as_py():
            self.is_numeric = False
            return
        encoded = cells.dictionary_encode()
        self.add_words(start, encoded.dictionary, encoded.indices.fill_null(-1).to_numpy(), is_doubtful)

    def add_words(self, start: int, distinct: "pa.Array", which: NDArray, is_doubtful: bool = False) -> None:
        """As `add_cells`, for the distinct cells and which of them each row has."""
        numbers, codes = self._read(distinct, is_doubtful, start, which)
        self.add_numbers(start, numbers[which])
        if codes.max() >= 0:
            self._codes.put(start, codes[which], self.expected_rows)

    def _read(
        self, distinct: "pa.Array", is_doubtful: bool, start: int, which: NDArray
    ) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        """The number and the code of each distinct cell, and last those of an empty one."""
        import pyarrow.compute as pc

        point = "," if self._mark == "," else r"\."
        plain = r"^-?\d+$" if is_doubtful else rf"^-?\d+({point}\d*)?([eE][-+]?\d\d?)?$"
        is_plain = pc.match_substring_regex(distinct, plain).to_numpy(zero_copy_only=False)
        numbers, codes = np.full(len(distinct) + 1, np.nan), np.full(len(distinct) + 1, -1, np.int32)
        numbers[:-1][is_plain] = self._cast(distinct.filter(is_plain))
        places = np.flatnonzero(~is_plain)
        words = [word.strip() for word in distinct.take(places).to_pylist()]
        others = [word for word in words if word not in MISSING]
        self.is_wordy = self.is_time or self.is_text or bool(others)
        self.is_numeric = self.is_numeric and not others
        if spelt := {
            i: word for i, word in zip(places.tolist(), words, strict=True) if word and ":" not in word
        }:
            mark = column_mark([*spelt.values(), *distinct.filter(is_plain)[:_WITNESSES].to_pylist()])
            if mark and mark != (self._mark or "."):
                spelt = dict(enumerate(distinct.to_pylist()))
            try:
                numbers[list(spelt)] = read_numbers(list(spelt.values()), mark or self._mark)
            except AmbiguousNumber as error:
                rows = np.isin(which, [i for i, word in spelt.items() if error.args[0] in word])
                self.doubt = self.doubt or (start + int(rows.argmax()), error.args[0])
            self._mark = self._mark or mark
        if self.is_text:
            places, words = np.arange(len(distinct)), [word.strip() for word in distinct.to_pylist()]
        for i, word in zip(places.tolist(), words, strict=True) if self.is_text or not self.is_time else ():
            if word and (self.is_text or (word not in MISSING and numbers[i] != numbers[i])):
                codes[i] = self.texts.setdefault(word, len(self.texts))
        return numbers, codes

    def _cast(self, cells: "pa.Array") -> NDArray[np.float64]:
        import pyarrow as pa
        import pyarrow.compute as pc

        if self._mark == ",":
            cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)

    def finish(self, rows: int) -> None:
        """Gives every row a place in whatever the column holds."""
        for growing in (self._values, self._codes):
            if growing and growing.rows:
                growing.finish(rows)
        if self.is_time:
            self._written.finish(self._lines_above + rows)
        self.values = self._values.array if self._values else self.values

    def move_end(self, start: int, into: NDArray[np.float32]) -> None:
        """Copies the rows from `start` on, and frees them unless they have more digits than the copy."""
        with np.errstate(over="ignore"):
            into[start : start + _MOVED_ROWS] = self.values[start : start + _MOVED_ROWS]
        if self._values and self.values.dtype == into.dtype:
            self.values.resize(start, refcheck=False)
            if not start:
                self.values, self._values = into, None


def side_by_side(columns: Sequence[TableColumn], rows: int) -> NDArray[np.float32]:
    """The columns' numbers as rows × columns, which from then on is where the columns keep them."""
    data = np.empty((rows, len(columns)), np.float32)
    for start in reversed(range(0, rows, _MOVED_ROWS)):
        for place, column in enumerate(columns):
            column.move_end(start, data[:, place])
    return data


def column_of(series: "pd.Series | pd.Index") -> TableColumn:
    """A column of a DataFrame, whose numbers are not copied."""
    import pandas as pd
    import pyarrow as pa
    import pyarrow.compute as pc

    column = TableColumn(is_text=series.dtype.kind not in "fiuMm")
    if series.dtype.kind in "fiu":
        is_numpy = isinstance(series.dtype, np.dtype)
        column.values = series.to_numpy() if is_numpy else series.to_numpy(np.float64, na_value=np.nan)
        column.has_numbers = not np.isnan(np.fmax.reduce(column.values))
    elif series.dtype.kind in "Mm":
        column.moments, column.is_numeric = pd.Series(series.array), False
    else:
        if pd.api.types.infer_dtype(series) not in ("string", "categorical"):  # lists cannot be compared
            series = series.astype(object).map(str).where(series.notna())
        codes, distinct = series.factorize()
        words = pa.array([str(cell).encode(errors="replace") for cell in distinct.tolist()], pa.string())
        column.add_words(0, pc.ascii_trim_whitespace(words), codes)
        column.finish(len(series))
    return column
