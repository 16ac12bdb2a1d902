"""A log that is still being written, as blocks. They are those that `read_log` finds in the finished file."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from ..block import Block
from ..channels.corrections import Corrections, Role
from . import limits
from .arriving import NEW_FILE, ReadAhead
from .columns import columns_of, context_used, placeholders_of
from .detect import choose, format_of, is_binary, log_in, named
from .held_commands import HeldCommands
from .live_rates import LiveRates, Samples, shows_its_rates
from .live_rows import Line, LiveRows
from .placeholders import Placeholders
from .recording import Unreadable
from .source import Source
from .tables.clock import Times
from .tables.decoding import decoder_of, encoding_of
from .tables.lines import MAX_LINE_CHARS
from .tables.stamps import oldest_first

_URGENT_S = 0.5  # so long, the first rows wait for more that would show their rate better
_EXPLAIN_S = 5.0
_FIRST_LINES = 20_000  # must show the rate
_REPORTS, _REPORTS_S = 20, 60.0

log = logging.getLogger(__name__)


def read_live(
    pieces: Iterator[bytes],
    path: Path,
    source: str,
    channels: Sequence[str] | None = None,
    is_stopping: Callable[[], bool] = lambda: False,
    is_endless: bool = False,
    corrections: Corrections | None = None,
) -> Iterator[list[Block]]:
    """The blocks in `pieces`, a batch at a time, until they end or it `is_stopping`. `path` names them."""
    ahead, live = ReadAhead(pieces), LiveLog(path, source, channels, is_endless, corrections)

    def batches() -> Iterator[list[Block]]:
        with named(path):
            for batch in ahead.batches(is_stopping):
                yield live.feed(batch, time.monotonic())
            yield live.finish(ahead.has_ended)

    return batches()


def _encoding_of(content: bytes) -> str:
    """The content may end within a character, and a truncation may have left NULs before it."""
    start = content.lstrip(b"\0") if content.startswith(bytes(4)) else content
    return encoding_of(start) or "utf_8"


class _Lines:
    """Bytes to whole lines, however those end. `unfinished` is the last, half-written one."""

    def __init__(self, encoding: str) -> None:
        self._decoder = decoder_of(encoding)
        self.unfinished, self.number, self._after_return = "", 1, False

    def of(self, content: bytes) -> list[Line]:
        text = self._decoder.decode(content)
        for filler in "\x1a\ufeff":  # left by DOS, and atop each file
            text = text.replace(filler, "")
        if not text:
            return []
        text, self._after_return = text.removeprefix("\n" * self._after_return), text.endswith("\r")
        text = self.unfinished + text.replace("\r\n", "\n").replace("\r", "\n")
        # A truncation leaves NULs before a line. Within one, they are damage.
        *lines, last = (line.lstrip("\0") for line in text.split("\n"))
        self.unfinished = last[: MAX_LINE_CHARS + 1]
        first, self.number = self.number, self.number + len(lines)
        return list(map(Line, count(first), lines))

    def end_file(self) -> Line:
        last = Line(self.number, self.unfinished)
        self._decoder.setstate((b"", self._decoder.getstate()[1]))
        self.unfinished, self.number = "", 1
        return last


class LiveLog:
    """`feed` takes the pieces of `arriving`, and the wall time.

    What cannot be read a row at a time (a packed or binary file, or one sorted newest first) is kept to its
    end, and refused if it `is_endless`.
    """

    def __init__(
        self,
        path: Path,
        source: str,
        channels: Sequence[str] | None = None,
        is_endless: bool = False,
        corrections: Corrections | None = None,
    ) -> None:
        self._corrections = corrections
        self._placeholders: Placeholders  # of the table that is being read
        self._commands: HeldCommands
        self._path, self._source, self._globs, self._is_endless = path, source, channels, is_endless
        self._first: list[bytes] | None = []  # all the pieces, until a row has been read
        self._is_whole = False
        self._lines = _Lines("utf_8")
        self._unread: list[Line] = []  # from a header on, until they show their rate
        self._unread_since, self._tried = math.inf, (0, False)
        self._obstacle, self._is_explained = "", False
        self._rows: LiveRows | None = None
        self._rates: LiveRates | None = None
        self._chosen: set[str] = set()
        self._context: set[str] = set()
        self._left_out, self._reports_since, self._reports = 0, -math.inf, 0

    def feed(self, pieces: Sequence[bytes], now: float) -> list[Block]:
        if self._first is None:
            return self._take(self._lines_of(pieces), now)
        self._first += pieces
        limits.check_bytes(sum(map(len, self._first)))
        if pieces and not self._is_whole:
            content = b"".join(self._first)
            if is_binary(content):
                return self._keep_whole("it is packed or binary")
            self._lines = _Lines(_encoding_of(content))
            self._unread = self._lines_of(self._first)
        return [] if self._is_whole else self._take([], now)

    def finish(self, has_ended: bool = True) -> list[Block]:
        """The last blocks. If the input has not ended, its half-written line is left out."""
        blocks = [] if self._is_whole else self._take(self._last_line() if has_ended else [], math.inf)
        if self._first is not None and has_ended:  # the reader of files reads it, or says why it cannot
            whole = log_in(Source(self._path, b"".join(self._first)), self._globs, self._corrections)
            blocks = [replace(block, source=self._source) for block in whole.with_context()]
        if self._left_out:
            log.warning("%s: lines left out: %d", self._path, self._left_out)
        return blocks

    def _keep_whole(self, cause: str) -> list[Block]:
        if self._is_endless:
            raise Unreadable(f"{cause}, so it cannot be followed; send it without --follow")
        self._is_whole, self._unread = True, []
        return []

    def _lines_of(self, pieces: Sequence[bytes]) -> list[Line]:
        lines: list[Line] = []
        for piece in pieces:
            lines += self._last_line() if piece == NEW_FILE else self._lines.of(piece)
        return lines

    def _last_line(self) -> list[Line]:
        """The line without an ending at the end of a file. `LiveRows` sees whether it stops short."""
        last = self._lines.end_file()
        return [last._replace(is_unended=True)] if last.text else []

    def _take(self, lines: list[Line], now: float) -> list[Block]:
        blocks: list[Block] = []
        while True:
            if self._rows is None:
                self._unread += lines
                if (first := self._open(now)) is None:
                    return blocks
                stamps, data = first
            else:
                stamps, data = self._rows.read(lines)
                data = self._placeholders.blanked(data)
            assert self._rows and self._rates
            lines, sent = self._rows.rest, (self._chosen | self._context) - self._rows.wordy
            until = math.inf if lines else now
            for block in self._rates.blocks(self._source, sent, self._commands, stamps, data, until):
                block.context = tuple(name for name in block.channels if name in self._context)
                blocks.append(block)
            if not lines:
                return blocks
            log.info("%s: line %d begins a table with another header", self._path, lines[0].number)
            self._rows = None

    def _open(self, now: float) -> tuple[Times, Samples] | None:
        """The unread rows, once they are enough. Each try begins afresh, as titles can pass for a table."""
        if len(self._unread) > 1:
            self._unread_since = min(self._unread_since, now)
        is_urgent, is_last = now >= self._unread_since + _URGENT_S, now == math.inf
        if not self._unread or (self._tried == (len(self._unread), is_urgent) and not is_last):
            self._explain(now)
            return None
        self._tried, self._obstacle, limit = (len(self._unread), is_urgent), "", 2 * limits.HEAD_ROWS
        left_out: list[tuple[Line, str]] = []
        try:
            rows, body = self._under_header(lambda *report: left_out.append(report))
            limit, is_recorder = _FIRST_LINES, rows.heading.is_recorder
            stamps, data = rows.read(body)
            if not rows.channels:
                raise Unreadable("no column holds numbers")
            columns = columns_of(rows.channels, self._source, self._corrections)
            own = [columns[channel.name] for channel in rows.channels]
            channels, self._placeholders = tuple(column.channel for column in own), placeholders_of(own)
            data = self._placeholders.blanked(data)
            if len(stamps) < 2 and rows.rest:
                log.warning("%s: the table before line %d is too short", self._path, rows.rest[0].number)
                self._unread, self._first = rows.rest, None
                return self._open(now)
            if len(stamps) < 2:
                raise Unreadable("fewer than two rows have a time")
            is_all = is_last or rows.rest or len(self._unread) >= limit
            if not (is_all or (is_urgent and (is_recorder or shows_its_rates(stamps, data)))):
                return None
            is_reversed = self._first is not None and oldest_first(stamps, np.arange(len(stamps)))[0]
            start_s = self._rates.due_s if self._rates else 0.0
            rates = None if is_reversed else LiveRates(channels, stamps, data, is_recorder, start_s)
        except Unreadable as error:
            if len(self._unread) >= limit or (is_last and self._first is None):
                raise
            self._obstacle = str(error)
            return None
        if rates is None:
            self._keep_whole("it is sorted newest first")
            return None
        self._chosen = choose(channels, self._globs)
        read = [
            c for c in own if c.name not in rows.wordy and (c.name in self._chosen or c.role == Role.CONTEXT)
        ]
        self._context, self._commands = context_used(read, self._chosen), HeldCommands(read, self._chosen)
        if not self._chosen - rows.wordy:
            raise Unreadable("no column holds numbers")
        for report in left_out:
            self._report(*report)
        rows.report, self._rows, self._rates = self._report, rows, rates
        self._first, self._unread, self._unread_since, self._tried = None, [], math.inf, (0, False)
        return stamps, data

    def _explain(self, now: float) -> None:
        """A slow logger may take minutes to write the lines after which it is refused."""
        if self._obstacle and now >= self._unread_since + _EXPLAIN_S and not self._is_explained:
            self._is_explained = True
            log.warning("%s: nothing can be sent yet: %s", self._path, self._obstacle)

    def _under_header(self, report: Callable[[Line, str], None]) -> tuple[LiveRows, list[Line]]:
        lines = [line.text * (len(line.text) <= MAX_LINE_CHARS) for line in self._unread[:1000]]
        head = Source(self._path, "\n".join([*lines, ""]).encode())
        heading_of = format_of(head).heading
        assert heading_of
        heading = heading_of(head)
        below = next((row.line - 1 for row in head.sheet.head if row.line > heading.names.line), len(lines))
        return LiveRows(head.sheet, heading, report), self._unread[below:]

    def _report(self, line: Line, cause: str) -> None:
        if time.monotonic() > self._reports_since + _REPORTS_S:
            self._reports_since, self._reports = time.monotonic(), 0
        self._left_out, self._reports = self._left_out + 1, self._reports + 1
        if self._reports <= _REPORTS:
            more = "; for a minute, further ones are only counted" if self._reports == _REPORTS else ""
            log.warning(
                "%s: line %d is left out, since %s: %r%s",
                self._path,
                line.number,
                cause,
                line.text[:60],
                more,
            )
