"""Log lines: one each, with priorities under journald; and for the daemon no floods and no waiting."""

import logging
import os
import queue
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import QueueHandler, QueueListener

from ..words import printable

BURST = 30  # lines of one kind that pass at once
LINE_EVERY_S = 10.0  # after which they pass at this pace
_WAITING_LINES = 4096
_PRIORITIES = {logging.CRITICAL: 2, logging.ERROR: 3, logging.WARNING: 4, logging.INFO: 6}  # syslog's


class OneLine(logging.Formatter):
    """For stderr. The journal names the program itself, and reads a priority from the start of a line."""

    def __init__(self) -> None:
        super().__init__()
        self._to_journal = False
        if stream := os.environ.get("JOURNAL_STREAM"):  # inherited also by children that write elsewhere
            stderr = os.fstat(2)
            self._to_journal = stream == f"{stderr.st_dev}:{stderr.st_ino}"

    def formatMessage(self, record: logging.LogRecord) -> str:
        prefix = f"<{_PRIORITIES.get(record.levelno, 7)}>" if self._to_journal else "aeromon: "
        return prefix + printable(record.message)


class _Throttle(QueueHandler):
    """A kind of line is those of one level from one place in the code."""

    def __init__(self, lines: "queue.SimpleQueue[logging.LogRecord]") -> None:
        super().__init__(lines)
        self._lines = lines
        self._kinds: dict[object, tuple[float, float, int]] = {}  # allowance, as of when, lines left out

    def emit(self, record: logging.LogRecord) -> None:
        kind = (record.levelno, record.pathname, record.lineno)
        allowance, then, left_out = self._kinds.get(kind, (BURST, record.created, 0))
        allowance = min(BURST, allowance + abs(record.created - then) / LINE_EVERY_S)
        if allowance < 1 or self._lines.qsize() >= _WAITING_LINES:
            self._kinds[kind] = (allowance, record.created, left_out + 1)
            return
        self._kinds[kind] = (allowance - 1, record.created, 0)
        record = self.prepare(record)
        if left_out:
            record.msg += f" (and {left_out} more like it)"
        elif allowance < 2:
            record.msg += " (more like it will be left out)"
        self.enqueue(record)


@contextmanager
def throttled_log() -> Iterator[None]:
    """Our lines are thinned, and written by another thread, so that a blocked stderr blocks nothing."""
    logger = logging.getLogger("aeromon")
    handlers = logger.handlers
    lines: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    writer = QueueListener(lines, *handlers, respect_handler_level=True)
    logger.handlers = [_Throttle(lines)] if handlers else []
    writer.start()
    try:
        yield
    finally:
        logger.handlers = handlers
        writer.stop()
