"""The body of a table, a column at a time."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...channels.quantities import is_engine_sensor
from ..recording import BLANK, Channel, Unreadable
from .column import TableColumn, as_bytes, side_by_side

_PLACEHOLDERS = 3  # a failed probe may print "---" or "OPEN" for most of a flight; notes vary more
_NO_READING = re.compile(r"(?i)[\W_]*(?:open|short|err(?:or)?|fail(?:ed)?|invalid|n/?a|nan|null)?[\W_]*")
_LISTED = 8  # stretches of damage
_NEAR_LINES = 3  # damaged lines so close are one stretch


@dataclass(frozen=True, eq=False)
class Table:
    """Row i is line `first_line + i` of the file. The `damaged` lines are empty rows.

    `time` is the column by which a note says when that was.
    """

    columns: Sequence[TableColumn]
    rows: int
    first_line: int
    counted_in: str = "line"
    damaged: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))
    time: int | None = None

    def __len__(self) -> int:
        return self.rows

    def line(self, row: int) -> int:
        return self.first_line + int(row)

    def place(self, row: int) -> str:
        return f"{self.counted_in} {self.line(row)}"

    def follows_damage(self, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        """For each of these rows, whether a damaged line lies between it and the one before."""
        passed = np.searchsorted(self.damaged, self.first_line + rows)
        return np.diff(passed, prepend=passed[:1]) != 0

    def spelled(self, column: int) -> NDArray[np.bytes_]:
        import pyarrow as pa

        if self.columns[column].is_time:
            return self.columns[column].written
        codes, words = self.words(column)
        return as_bytes(pa.array(words, pa.string()))[codes]

    def is_numeric(self, column: int) -> bool:
        """Whether every cell is empty or a number in the table's usual spelling."""
        return self.columns[column].is_numeric

    def words(self, column: int) -> tuple[NDArray[np.intp], list[str]]:
        """The distinct cells of a column, the last one empty, and which of them each row holds."""
        import pandas as pd

        own = self.columns[column]
        if own.moments is not None:
            codes, moments = own.moments.factorize()
            return codes, [*map(str, moments), ""]
        if own.is_time:
            codes, cells = pd.factorize(pd.Series(own.written.astype(object)).where(own.written != b""))
            return codes, [*(cell.decode(errors="replace") for cell in cells), ""]
        codes, words = own.codes.astype(np.intp) if own.texts else np.full(self.rows, -1), list(own.texts)
        if own.has_numbers and not own.is_text:
            numbered, numbers = pd.factorize(own.values)
            codes = np.where(numbered < 0, codes, numbered + len(words))
            words += [str(number).removesuffix(".0") for number in numbers]
        return codes, [*words, ""]

    def cell(self, row: int, column: int) -> str:
        if self.columns[column].is_time:
            return self.columns[column].written[row].decode(errors="replace")
        codes, words = self.words(column)
        return words[codes[row]]

    def filled(self, column: int) -> NDArray[np.bool_]:
        own = self.columns[column]
        if own.is_time or own.moments is not None:
            return own.written != b"" if own.moments is None else own.moments.notna().to_numpy()
        filled = own.codes >= 0 if own.texts else np.zeros(self.rows, bool)
        return filled | ~np.isnan(own.values) if own.has_numbers else filled

    def numbers(self, column: int) -> NDArray[np.float64]:
        """NaN where a cell holds no number, and throughout a column of text. Not to be written to."""
        if self._holds_numbers(column):
            return self.columns[column].values.astype(np.float64, copy=False)
        return np.full(self.rows, np.nan)

    def _holds_numbers(self, column: int) -> bool:
        own = self.columns[column]
        if own.doubt:
            raise Unreadable(
                f"{self.place(own.doubt[0])}: {own.doubt[1]!r} may have a decimal mark or a thousands "
                "separator, and no other number tells; save it with commas and decimal points"
            )
        if not own.has_numbers or len(own.texts) <= _PLACEHOLDERS:
            return own.has_numbers
        text = own.codes[(own.codes >= 0) & np.isnan(own.values)]
        return len(np.unique(text)) <= _PLACEHOLDERS or len(text) <= int((~np.isnan(own.values)).sum())

    def samples(
        self, columns: dict[int, Channel]
    ) -> tuple[tuple[Channel, ...], NDArray[np.float32], tuple[str, ...]]:
        """Those of `columns` that hold a number, their rows, and notes on what was passed over."""
        kept: dict[str, int] = {}
        without, with_text = [], []
        for column, channel in columns.items():
            own = self.columns[column]
            if not self._holds_numbers(column):
                without.append(channel.name)
            elif channel.name in kept:
                raise Unreadable(f"two columns are named {channel.name!r}; rename one")
            else:
                if count := own.texts and np.count_nonzero((own.codes >= 0) & np.isnan(own.values)):
                    with_text.append(f"{channel.name} ({count})")
                kept[channel.name] = column
        lists = {
            "Columns without numbers": without,
            "Cells with text, read as missing": with_text,
            "Damaged lines left out": self._damaged_stretches(),
        }
        notes = tuple(f"{what}: {', '.join(names)}." for what, names in lists.items() if names)
        data = side_by_side([self.columns[column] for column in kept.values()], self.rows)
        return tuple(columns[column] for column in kept.values()), data, notes

    def _damaged_stretches(self) -> list[str]:
        if not len(self.damaged):
            return []
        stretches = np.split(self.damaged, np.flatnonzero(np.diff(self.damaged) > _NEAR_LINES) + 1)
        timed = np.flatnonzero(self.filled(self.time)) if self.time is not None else np.empty(0)
        places = []
        for lines in stretches[:_LISTED]:
            place = f"{lines[0]} to {lines[-1]}" if len(lines) > 1 else str(lines[0])
            if self.time is not None and (before := np.searchsorted(timed, lines[0] - self.first_line)):
                place += f" (after the time {self.cell(timed[before - 1], self.time)[:40]})"
            places.append(place)
        return places + [f"and {len(stretches) - _LISTED} more stretches"] * (len(stretches) > _LISTED)

    def unread(self, columns: dict[int, Channel], kept: Collection[Channel]) -> dict[Channel, str]:
        """The probes among `columns` that `samples` did not keep. A column of notes or states is no probe."""
        names = {channel.name for channel in kept}
        return {
            channel: BLANK
            for column, channel in columns.items()
            if channel.name not in names
            and (is_engine_sensor(channel.name) or all(map(_NO_READING.fullmatch, self.words(column)[1])))
        }
