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
    groups: dict[tuple[str, ...], "_Pace"] = field(default_factory=dict)

    def hear(self, message: Block, at: float) -> None:
        self.heard_at, self.span_s = at, message.rows * message.dt
        if abs(message.t0 - self.round_t0) > self.span_s / 2:
            self.intervals.append(at - self.round_at)
            self.round_at, self.round_t0 = at, message.t0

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
        pace.hear(message, at)
        pace.groups.setdefault(message.channels, _Pace(at, at, message.t0)).hear(message, at)
        self._silent.pop(message.source, None)

    def left_behind(self) -> list[tuple[str, tuple[str, ...]]]:
        """The rate groups, each once, that have stopped while their source goes on with others."""
        stopped = [
            (source, channels)
            for source, pace in self._paces.items()
            for channels, group in pace.groups.items()
            if pace.heard_at >= max(group.due, group.heard_at + 2 * group.span_s)
        ]
        for source, channels in stopped:
            del self._paces[source].groups[channels]
        return stopped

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
