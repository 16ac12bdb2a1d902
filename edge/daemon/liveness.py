"""Which sources have stopped talking. Times are the daemon's monotonic seconds."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from ...stream.block import Block

SILENT_AFTER_S = 4.5  # so that the alarm is stored and published within 5 s
SILENT_AFTER_PERIODS = 3
MAX_SILENT_SOURCES = 256  # remembered, so that sources which come and go never fill the monitor
MAX_SILENT_CHANNELS = 2560
_MAX_GROUPS = 64  # of a source: the monitor's 16, and those that it has since replaced


@dataclass
class _Pace:
    """A round is the messages, one from each rate group, that begin at about the same source time.

    A source's pace serves for its rate group too while it has only one, of these `channels`.
    """

    channels: tuple[str, ...]
    heard_at: float
    span_s: float = 0.0
    round_at: float = 0.0
    round_t0: float = 0.0
    intervals: deque[float] = field(default_factory=lambda: deque(maxlen=8))
    groups: dict[tuple[str, ...], "_Pace"] = field(default_factory=dict)
    is_heard: bool = False
    absent_s: float = 0.0  # before `heard_at`, for one that has not been heard since the daemon started

    def hear(self, message: Block, at: float) -> None:
        self.heard_at, self.span_s = at, len(message.data) * message.dt
        if not self.is_heard:
            self.is_heard, self.round_at, self.round_t0 = True, at, message.t0
        elif abs(message.t0 - self.round_t0) > self.span_s / 2:
            self.intervals.append(at - self.round_at)
            self.round_at, self.round_t0 = at, message.t0

    def group(self, channels: tuple[str, ...], at: float) -> "_Pace":
        """That rate group's own pace, which becomes the last of `groups`."""
        if not self.groups and self.channels:
            self.groups[self.channels] = replace(self, intervals=self.intervals.copy(), groups={})
        self.channels, self.groups[channels] = (), self.groups.pop(channels, _Pace((), at))
        if len(self.groups) > _MAX_GROUPS:
            del self.groups[next(iter(self.groups))]
        return self.groups[channels]

    @property
    def due(self) -> float:
        """A period is the time that the last message covers, or less if messages come faster than that."""
        period_s = min(self.span_s, max(self.intervals, default=self.span_s))
        return self.heard_at + max(SILENT_AFTER_S, SILENT_AFTER_PERIODS * period_s)


class Liveness:
    def __init__(self) -> None:
        self._paces: dict[str, _Pace] = {}
        self._silent: dict[str, int] = {}  # how many channels each has, the longest silent first
        self._silent_channels = 0
        self._finished: set[str] = set()  # among the silent
        self._mixed: dict[str, _Pace] = {}  # those with several rate groups
        self._all_heard_at = -math.inf  # or later, but for the silent

    def __contains__(self, source: str) -> bool:
        return source in self._paces

    def __iter__(self) -> Iterator[str]:
        return iter(self._paces)

    def expect(self, group: Block, at: float, absent_s: float = 0.0) -> None:
        """A rate group from before a restart. Until it is heard, its period is taken to be one row."""
        pace = self._paces.setdefault(group.source, _Pace(group.channels, at, group.dt, absent_s=absent_s))
        if group.channels != pace.channels:
            self._mixed[group.source], pace.group(group.channels, at).span_s = pace, group.dt
        pace.span_s, self._all_heard_at = min(pace.span_s, group.dt), -math.inf

    def heard(self, message: Block, at: float) -> bool:
        """Whether its source is new, or had finished."""
        if message.source in self._finished:
            self._drop(message.source)
        known = self._paces.get(message.source)
        pace = known or self._paces.setdefault(message.source, _Pace(message.channels, at))
        if message.channels != pace.channels:
            self._mixed[message.source] = pace
            pace.group(message.channels, at).hear(message, at)
        pace.hear(message, at)
        if not known or message.source in self._silent:
            self._silent_channels -= self._silent.pop(message.source, 0)
            self._all_heard_at = min(self._all_heard_at, at)
        return not known

    def finish(self, source: str) -> None:
        """Nothing more is expected of it."""
        self._finished.add(source)
        self._mixed.pop(source, None)
        if source not in self._silent:
            self._count_silent(source)

    def _count_silent(self, source: str) -> None:
        pace = self._paces[source]
        self._silent[source] = len(set(pace.channels).union(*pace.groups))
        self._silent_channels += self._silent[source]

    def left_behind(self) -> list[tuple[str, tuple[str, ...]]]:
        """The channels of each rate group, once, that have stopped while their source goes on with others."""
        stopped = [
            (source, channels)
            for source, pace in self._mixed.items()
            if len(pace.groups) > 1
            for channels, group in pace.groups.items()
            if pace.heard_at - group.heard_at >= max(SILENT_AFTER_S, 2 * group.span_s)
            and pace.heard_at >= group.due
        ]
        for source, channels in stopped:
            del self._paces[source].groups[channels]
        sent = {source: set().union(*self._paces[source].groups) for source, _ in stopped}
        gone = [(source, tuple(c for c in channels if c not in sent[source])) for source, channels in stopped]
        return [(source, channels) for source, channels in gone if channels]

    def newly_silent(self, now: float, heard_until: Callable[[str], float]) -> Iterator[str]:
        """The sources known to be overdue, each once and as of its turn. One with unread messages is not."""
        quiet_since = now - SILENT_AFTER_S
        if quiet_since < self._all_heard_at:
            return
        heard_at = {s: pace.heard_at for s, pace in self._paces.items() if s not in self._silent}
        self._all_heard_at = min(heard_at.values(), default=math.inf)
        for source in [s for s, at in heard_at.items() if at <= quiet_since]:
            pace = self._paces.get(source)
            if pace and source not in self._silent and heard_until(source) >= pace.due:
                self._count_silent(source)
                yield source

    def expire(self) -> str | None:
        """If too many are silent, drop the one that has been so longest, and name it."""
        if len(self._silent) <= MAX_SILENT_SOURCES and self._silent_channels <= MAX_SILENT_CHANNELS:
            return None
        self._drop(source := next(iter(self._silent)))
        return source

    def _drop(self, source: str) -> None:
        self._silent_channels -= self._silent.pop(source)
        del self._paces[source]
        self._mixed.pop(source, None)
        self._finished.discard(source)

    def is_silent(self, source: str) -> bool:
        return source in self._silent and source not in self._finished

    def is_finished(self, source: str) -> bool:
        return source in self._finished

    def is_overdue(self, source: str, now: float) -> bool:
        """True also while it is not yet known whether the source or the daemon is late."""
        return now >= self._paces[source].due

    def age_s(self, source: str, now: float) -> float:
        pace = self._paces[source]
        return now - pace.heard_at + (0.0 if pace.is_heard else pace.absent_s)
