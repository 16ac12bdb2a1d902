"""The body of a table, a column at a time."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ...channels.quantities import is_engine_sensor
from ..recording import BLANK, Channel, Unreadable
from .numerals import AmbiguousNumber, read_numbers

if TYPE_CHECKING:
    import pandas as pd

_PLACEHOLDERS = 3  # a failed probe may print "---" or "OPEN" for most of a flight; notes vary more
_NO_READING = re.compile(r"(?i)[\W_]*(?:open|short|err(?:or)?|fail(?:ed)?|invalid|n/?a|nan|null)?[\W_]*")
_LONGEST_TIME = 80  # bytes


def as_bytes(cells: Sequence[str]) -> NDArray[np.bytes_]:
    """Times, compactly. All take the room of the longest, so a note in their column is cut short."""
    return np.array([cell.encode(errors="replace")[:_LONGEST_TIME].strip() for cell in cells], "S")


@dataclass(frozen=True, eq=False)
class Table:
    """Row i of `frame` is line `first_line + i` of the file. `mark` is the decimal mark, if known.

    `written` has the cells, as UTF-8, of those columns whose spelling is wanted beside their value.
    """

    frame: "pd.DataFrame"
    first_line: int
    mark: str | None
    written: dict[int, NDArray[np.bytes_]] = field(default_factory=dict)
    counted_in: str = "line"

    def line(self, row: int) -> int:
        return self.first_line + int(row)

    def place(self, row: int) -> str:
        return f"{self.counted_in} {self.line(row)}"

    def spelled(self, column: int) -> NDArray[np.bytes_]:
        if column in self.written:
            return self.written[column]
        codes, words = self.words(column)
        return as_bytes(words)[codes]

    def is_numeric(self, column: int) -> bool:
        """Whether every cell is empty or a number in the table's usual spelling."""
        return self.frame[column].dtype.kind in "fiu"

    def words(self, column: int) -> tuple[NDArray[np.intp], list[str]]:
        """The distinct cells of a column, the last one empty, and which of them each row holds."""
        codes, distinct = self.frame[column].factorize()
        return codes, [*(str(cell).strip() for cell in distinct.tolist()), ""]

    def cell(self, row: int, column: int) -> str:
        codes, words = self.words(column)
        return words[codes[row]]

    def filled(self, column: int) -> NDArray[np.bool_]:
        codes, words = self.words(column)
        return np.array([bool(word) for word in words])[codes]

    def numbers(self, column: int) -> NDArray[np.float64]:
        """NaN where a cell holds no number, and throughout a column of text."""
        if self.is_numeric(column):
            return self.frame[column].to_numpy(np.float64)
        if self.frame[column].dtype.kind in "Mm":
            return np.full(len(self.frame), np.nan)
        codes, words = self.words(column)
        try:
            distinct = np.array(read_numbers(words, self.mark))
        except AmbiguousNumber as error:
            row = np.isin(codes, [i for i, word in enumerate(words) if error.args[0] in word]).argmax()
            raise Unreadable(
                f"{self.place(int(row))}: {error.args[0]!r} may have a decimal mark or a thousands "
                "separator, and no other number tells; save it with commas and decimal points"
            ) from None
        values = distinct[codes]
        text = np.isnan(distinct) & np.array([bool(word) for word in words])
        if text.sum() > _PLACEHOLDERS and text[codes].sum() > (~np.isnan(values)).sum():
            return np.full(len(values), np.nan)
        return values

    def _text_cells(self, column: int, values: NDArray[np.float32]) -> int:
        return 0 if self.is_numeric(column) else int((self.filled(column) & np.isnan(values)).sum())

    def samples(
        self, columns: dict[int, Channel]
    ) -> tuple[tuple[Channel, ...], NDArray[np.float32], tuple[str, ...]]:
        """Those of `columns` that hold a number, their rows, and notes on what was passed over."""
        data = np.empty((len(self.frame), len(columns)), np.float32, order="F")
        kept: dict[str, Channel] = {}
        without, with_text = [], []
        for column, channel in columns.items():
            with np.errstate(over="ignore"):
                data[:, len(kept)] = self.numbers(column)
            if np.isnan(data[:, len(kept)]).all():
                without.append(channel.name)
            elif channel.name in kept:
                raise Unreadable(f"two columns are named {channel.name!r}; rename one")
            else:
                if count := self._text_cells(column, data[:, len(kept)]):
                    with_text.append(f"{channel.name} ({count})")
                kept[channel.name] = channel
        lists = {"Columns without numbers": without, "Cells with text, read as missing": with_text}
        notes = tuple(f"{what}: {', '.join(names)}." for what, names in lists.items() if names)
        return tuple(kept.values()), data[:, : len(kept)], notes

    def unread(self, columns: dict[int, Channel], kept: Collection[Channel]) -> dict[Channel, str]:
        """The probes among `columns` that `samples` did not keep. A column of notes or states is no probe."""
        names = {channel.name for channel in kept}
        return {
            channel: BLANK
            for column, channel in columns.items()
            if channel.name not in names
            and (is_engine_sensor(channel.name) or all(map(_NO_READING.fullmatch, self.words(column)[1])))
        }
