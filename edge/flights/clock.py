"""The time of day at each moment of a log, and how to say it."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from ...stream.log import Log
from ...stream.readers.tables.stamps import read_clock, serial_moment
from ..words import capital, duration

_DAY_S = 86_400
_LOCAL, _UTC, _OWN = "local time", "UTC", "by the recorder's clock"
_ZONES = {"g3x": _LOCAL, "g1000": _LOCAL, "g5": _UTC, "skyview": _UTC, "lvm": _OWN}
_PROBES, _MOST_PROBES, _JUMP_S = 16, 600, 2.0


@dataclass(frozen=True)
class LogClock:
    """`steps` has a time of the log, and what to add from then on for the seconds since midnight.

    A recorder's clock may jump, as when its GPS first finds the time. A log with no clock has no steps.
    One that runs for a day or more `counts_days`.
    """

    name: str = ""
    steps: tuple[tuple[float, float], ...] = ()
    counts_days: bool = False

    def reading(self, t_s: float) -> str:
        """Such as "12:42:27", or with no clock "12 min 23 s"."""
        if not self.steps:
            hours, rest = divmod(round(t_s), 3600)
            return f"{hours} h {duration(rest)}" if hours else duration(t_s)
        _, offset_s = self.steps[max(0, bisect_right(self.steps, (t_s, float("inf"))) - 1)]
        day, rest = divmod(int(t_s + offset_s + 1e-3), _DAY_S)
        time = f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"
        return f"{time} on day {day + 1}" if self.counts_days else time

    def at(self, t_s: float, named: bool = False) -> str:
        """Such as "at 12:42:27", `named` "at 12:42:27 UTC", or "12 min 23 s into the log"."""
        if not self.steps:
            return f"{self.reading(t_s)} into the log"
        return f"at {self.reading(t_s)} {self.name if named else ''}".strip()

    @property
    def label(self) -> str:
        return capital(self.name) if self.steps else "Time since the log began"


def clock_of(log: Log, exact_at: Iterable[float] = ()) -> LogClock:
    """At the times `exact_at` it agrees with the file's time cells, and elsewhere to about two seconds."""
    cell = log.locate(None, 0).timestamp or ""
    written, counts_days = read_clock(cell), log.duration_s >= _DAY_S
    # An undated column that starts from 00:00:00 is a stopwatch.
    if written and (log.started or written.date or (not written.short and written.seconds >= 60)):
        name = _UTC if cell.upper().endswith(("Z", "UTC", "+00:00")) else _ZONES.get(log.format, _OWN)
        return LogClock(name, _steps(log, exact_at), counts_days)
    if log.started is None:
        return LogClock()
    since_midnight = log.started - log.started.replace(hour=0, minute=0, second=0, microsecond=0)
    name = _ZONES.get(log.format, _OWN if serial_moment(cell) else _UTC)  # the rest count from 1970
    return LogClock(name, ((0.0, since_midnight.total_seconds()),), counts_days)


def _steps(log: Log, exact_at: Iterable[float]) -> tuple[tuple[float, float], ...]:
    """Time cells are read here and there, and each jump between two of them is found by bisection."""
    offsets: dict[float, float] = {}
    trail = log.origins.trails[0]

    def probe(t_s: float) -> float:
        t_s, _ = trail.nearest(t_s)
        if written := read_clock(log.locate(trail.channels[0], t_s).timestamp or ""):
            offset_s = written.seconds - t_s
            midnights = round((next(iter(offsets.values()), offset_s) - offset_s) / _DAY_S)
            offsets[t_s] = round(offset_s + midnights * _DAY_S, 3)
        return t_s

    for t_s in (*(log.duration_s * n / _PROBES for n in range(_PROBES + 1)), *exact_at):
        probe(t_s)
    spans, probes_left = list(pairwise(sorted(offsets))), _MOST_PROBES
    while spans and probes_left:
        first, last = spans.pop(0)
        if abs(offsets[last] - offsets[first]) > _JUMP_S:
            middle, probes_left = probe((first + last) / 2), probes_left - 1
            if first < middle < last and middle in offsets:
                spans += (first, middle), (middle, last)
    steps = sorted(offsets.items())
    return (*steps[:1], *(step for before, step in pairwise(steps) if step[1] != before[1]))
