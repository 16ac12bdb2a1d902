"""Which sources have stopped talking. Times are the daemon's monotonic seconds."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from ..stream.block import Block

SILENT_AFTER_S = 5.0
SILENT_AFTER_PERIODS = 3
MAX_SILENT_SOURCES = 256  # remembered, so that sources which come and go never fill the monitor


@dataclass
class _Pace:
    """A round is the messages, one from each rate group, that begin at about the same source time."""

    heard_at: float
    round_at: float
    round_t0: float
    span_s: float = 0.0
    intervals: deque[float] = field(default_factory=lambda: deque(maxlen=8))

    @property
    def due(self) -> float:
        """A period is the time that the last message covers, or less if messages come faster than that."""
        period_s = min(self.span_s, max(self.intervals, default=self.span_s))
        return self.heard_at + max(SILENT_AFTER_S, SILENT_AFTER_PERIODS * period_s)


class Liveness:
    def __init__(self) -> None:
        self._paces: dict[str, _Pace] = {}
        self._silent: dict[str, None] = {}  # in the order in which they fell silent

    def heard(self, message: Block, at: float) -> None:
        pace = self._paces.setdefault(message.source, _Pace(at, at, message.t0))
        pace.heard_at, pace.span_s = at, message.rows * message.dt
        if abs(message.t0 - pace.round_t0) > pace.span_s / 2:
            pace.intervals.append(at - pace.round_at)
            pace.round_at, pace.round_t0 = at, message.t0
        self._silent.pop(message.source, None)

    def newly_silent(self, heard_until: Callable[[str], float]) -> list[str]:
        """The sources now known to be overdue, each once. A source with unread messages is not."""
        sources = [
            source
            for source, pace in self._paces.items()
            if source not in self._silent and heard_until(source) >= pace.due
        ]
        self._silent |= dict.fromkeys(sources)
        return sources

    def expire(self) -> list[str]:
        """Drop the longest silent of too many silent sources, and name them."""
        sources = list(self._silent)[:-MAX_SILENT_SOURCES]
        for source in sources:
            del self._silent[source], self._paces[source]
        return sources

    def is_silent(self, source: str) -> bool:
        return source in self._silent

    def is_overdue(self, source: str, now: float) -> bool:
        """True also while it is not yet known whether the source or the daemon is late."""
        return now >= self._paces[source].due

    def age_s(self, source: str, now: float) -> float:
        return now - self._paces[source].heard_at
