"""The lines under a header as stamps and samples, a few at a time. A bad line costs only itself."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .formats.plain import TimedTable, is_time, is_unnamed_channel, refuse_long_form, time_columns
from .live_rates import Samples
from .recording import Unreadable
from .tables.body import Body
from .tables.clock import Times
from .tables.damage import GARBLED, TOO_SHORT, UNCLOSED, is_garbled
from .tables.heading import Heading
from .tables.lines import MAX_LINE_CHARS, Row, opens_quote, split
from .tables.numerals import NUMBER, decimal_mark
from .tables.sheet import Sheet
from .tables.stamps import read_stamps, with_unit

_CONTEXT_ROWS = 8  # are read again before the new ones, which so get their day, and their turn of the clock
_TITLE_LINES = 30
_BROKEN_LINES = 8  # of one quoted cell
_UNCLOSED = f"it {UNCLOSED}"
_FULL_ROWS = 16  # after so many with every cell, a short line is damage and not the writer's habit


class Line(NamedTuple):
    """Line 1 is the first of a file. The last one may have no ending."""

    number: int
    text: str
    is_unended: bool = False


class LiveRows:
    """`report` is told of each line that is left out, and why.

    After a header that differs from this one, `rest` has the lines from its titles on, which are not read.
    `channels` are the columns of the samples; those in `wordy` have held only text so far.
    """

    def __init__(self, sheet: Sheet, heading: Heading, report: Callable[[Line, str], None]) -> None:
        self.heading, self.report, self._delimiter = heading, report, sheet.delimiter
        self.rest: list[Line] = []
        self.wordy: set[str] = set()
        self._mark, self._time, self._columns = sheet.mark, heading.time, dict(heading.channels)
        first = next(
            (row.line for row in sheet.head if row.line > heading.names.line and self._is_row(row)), 0
        )
        self._head = {row.cells for row in sheet.head if row.line < max(first, heading.names.line + 1)}
        self._context: list[Line] = []
        self._stamp = 0.0  # of the last of those
        self._titles: deque[Line] = deque(maxlen=_TITLE_LINES)
        self._broken: Line | None = None
        self._is_cut = False  # whether the last file ended within a line
        self._full_rows, self._follows_junk = 0, False
        self._expects_placeholders = heading.has_placeholders
        self.channels = tuple(self._columns.values())

    def read(self, lines: Sequence[Line]) -> tuple[Times, Samples]:
        """Stamps are seconds from an arbitrary start."""
        return self._read(self._rows_among(lines))

    def _is_row(self, row: Row) -> bool:
        return is_time(row.cell(self._time.index)) or any(c != "1" and NUMBER.fullmatch(c) for c in row.cells)

    def _rows_among(self, lines: Sequence[Line]) -> list[Line]:
        rows: list[Line] = []
        delimiter, time, width = self._delimiter, self._time.index, len(self.heading.names.cells)
        for place, line in enumerate(lines):
            if len(line.text) <= MAX_LINE_CHARS and is_garbled(line.text):
                self._follows_junk = True
                self.report(line, f"it {GARBLED}")
                continue
            is_plain = delimiter != " " and '"' not in line.text and not self._broken
            if not is_plain and not (line := self._joined(line)).text:
                continue
            cells = line.text.split(delimiter) if is_plain else split(line.text, delimiter)
            if (line.is_unended or self._is_cut) and not (line := self._uncut(line, len(cells))).text:
                continue
            stamp = cells[time].strip() if time < len(cells) else ""
            is_too_long = len(line.text) > MAX_LINE_CHARS or (
                len(cells) > width and any(map(str.strip, cells[width:]))
            )
            if self._expects_placeholders and sum(bool(NUMBER.fullmatch(c.strip())) for c in cells) > 1:
                self._expects_placeholders = False
            elif not is_too_long and (is_time(stamp) if stamp else self._needs_no_time(cells)):
                if self._is_damaged(line, len(cells) >= width):
                    self.report(line, f"it {TOO_SHORT}")
                else:
                    rows.append(line)
                self._titles.clear()
            elif self._is_new_header(line):
                self.rest = [*self._titles, line, *lines[place + 1 :]]
                break
            else:
                self._pass_over(line, f"it is longer than the header's {width} cells" if is_too_long else "")
        return rows

    def _is_damaged(self, line: Line, is_full: bool) -> bool:
        """One short line among full ones, or any among bytes that are not text."""
        is_damaged = not (is_full or line.is_unended) and (
            self._follows_junk or self._full_rows >= _FULL_ROWS
        )
        self._full_rows = self._full_rows + 1 if is_full else 0
        self._follows_junk = False
        return is_damaged

    def _uncut(self, line: Line, cells: int) -> Line:
        """A file may end within a number, which is then left out. The next may begin with the line's rest."""
        is_short = cells < len(self.heading.names.cells)
        is_rest, self._is_cut = self._is_cut and is_short, line.is_unended and is_short
        if is_rest:
            self._pass_over(line, "it stops short, like the line before it")
            return Line(line.number, "")
        return Line(line.number, line.text.rpartition(self._delimiter)[0]) if is_short else line

    def _needs_no_time(self, cells: Sequence[str]) -> bool:
        return self.heading.is_recorder and any(NUMBER.fullmatch(cell.strip()) for cell in cells)

    def _joined(self, line: Line) -> Line:
        """A quoted cell may hold line breaks. The text is empty while the row is not yet whole."""
        broken, self._broken = self._broken, None
        if broken:
            is_a_row = len(split(line.text, self._delimiter)) >= len(self.heading.names.cells)
            if (is_a_row and not line.text.count('"') % 2) or line.number - broken.number > _BROKEN_LINES:
                self.report(broken, _UNCLOSED)
            else:
                line = line._replace(number=broken.number, text=f"{broken.text} {line.text}")
        if opens_quote(line.text, self._delimiter):
            self._broken = None if line.is_unended else line
            if line.is_unended:
                self.report(line, _UNCLOSED)
            return Line(line.number, "")
        return line

    def _is_new_header(self, line: Line) -> bool:
        """It names a time, and one of our channels unless it is at the top of a new file."""
        if split(line.text, self._delimiter) in self._head:
            return False
        row = Row(0, 0, tuple(cell.strip(' "') for cell in re.split(f"[,;|\t{self._delimiter}]", line.text)))
        names = {self.heading.names.cells[column] for column in self._columns}
        is_top = line.number == len(self._titles) + 1 and len(row.cells) > 1
        has_numbers = any(map(is_time, row.cells))
        return bool(time_columns(row)) and (
            bool(names & set(row.cells) - {""}) or (is_top and not has_numbers)
        )

    def _pass_over(self, line: Line, cause: str) -> None:
        cells = split(line.text, self._delimiter)
        self._titles.append(line)
        self._expects_placeholders |= self.heading.has_placeholders and cells == self.heading.names.cells
        if any(cells) and cells not in self._head:
            self.report(line, cause or "it has no time")

    def _read(self, lines: list[Line]) -> tuple[Times, Samples]:
        if not lines:
            return np.empty(0), np.empty((0, len(self.channels)), np.float32)
        try:
            return self._parse(lines)
        except Unreadable as error:
            if not self._context:
                raise
            if len(lines) == 1:
                self.report(lines[0], re.sub(r"^line \d+: ", "", str(error)))
                return self._read([])
        halves = self._read(lines[: len(lines) // 2]), self._read(lines[len(lines) // 2 :])
        return np.concatenate([half[0] for half in halves]), np.concatenate([half[1] for half in halves])

    def _parse(self, lines: list[Line]) -> tuple[Times, Samples]:
        old, lines = len(self._context), self._context + lines
        if self._mark is None:
            self._mark = decimal_mark(c for line in lines[-60:] for c in split(line.text, self._delimiter))
        names, times, integers = self.heading.names, self._time.columns, self.heading.integers
        body = Body(self._delimiter, self._mark, names, lines[0].number, (), times, True, integers=integers)
        table = body.table(["\n".join([*(line.text for line in lines), ""]).encode()])
        if not old:
            self._time = with_unit(table, self._time)
            named = self.heading.names.cells
            self._columns = {
                i: c for i, c in self._columns.items() if named[i] or is_unnamed_channel(table, i)
            }
            self.channels = tuple(self._columns.values())
        data = np.empty((len(lines), len(self._columns)), np.float32)
        with np.errstate(over="ignore"):
            for place, column in enumerate(self._columns):
                data[:, place] = table.numbers(column)
        present = ~np.isnan(data)
        written = read_stamps(table, self._time)
        rows, stamps = self.heading.choose_rows(table, written, present, self.channels)
        if not old and len(rows) > 1 and not self.heading.is_recorder:
            timed = TimedTable(table, self._time, self.channels, data, written, rows, ())
            refuse_long_form(timed, self.heading.names, rows)
        if old and old - 1 not in rows:
            raise Unreadable("its time is not written like those before it")

        for (column, channel), has_numbers in zip(self._columns.items(), present.T, strict=True):
            if has_numbers.any():
                self.wordy.discard(channel.name)
            elif not old and not table.unread({column: channel}, ()):
                self.wordy.add(channel.name)
        for row in np.setdiff1d(np.flatnonzero(np.isnan(written)), rows):
            if "".join(split(lines[row].text, self._delimiter)[self._time.index :][:1]):
                self.report(lines[row], "its time cannot be read")
        if not len(rows):
            return self._read([])
        stamps = stamps - stamps[np.searchsorted(rows, old - 1)] + self._stamp
        self._context, self._stamp = [lines[row] for row in rows[-_CONTEXT_ROWS:]], stamps[-1]
        return stamps[rows >= old], data[rows[rows >= old]]
