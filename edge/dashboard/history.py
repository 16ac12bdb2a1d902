"""A source's recent samples, expected values and alarms, thinned for drawing."""

import math
import time
from collections import deque
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from ...stream.block import CLOCK_TOLERANCE_S
from ...stream.thinning import Envelope
from ..daemon.messages import Trace
from ..events import Verdict
from ..monitor.capacity import MAX_GROUPS
from ..store.database import Record, stamp

KEPT = 240  # trace messages of a rate group: a minute of a live source, or 240 samples of a slow one
KEPT_ALARMS = 256
_SLACK_S = 2.0  # between taking a sample and tracing it


@dataclass(frozen=True, eq=False)
class _Piece:
    """A trace, and for each channel the time and value of what was last expected of it, or NaN.

    Each run lasts about `run_s`, from its first sample to its last. In a burst that may be minutes.
    """

    t: NDArray[np.float64]
    run_s: float
    low: NDArray[np.float32]
    high: NDArray[np.float32]
    expected: NDArray[np.float64]


class GroupHistory:
    """The channels of one rate, in one run of their source. Times are the source's; add `shift_s` for Unix.

    `restarted_s` is the Unix time up to which the run before this one was traced, if it was.
    """

    def __init__(self, first: Trace, unix_s: float, restarted_s: float | None) -> None:
        self.channels, self.units, self._dt = first.channels, first.units, first.dt
        self.pieces: deque[_Piece] = deque(maxlen=KEPT)
        self.shift_s, self.traced_s = 0.0, unix_s
        self._restarted_utc = "" if restarted_s is None else _stamp(restarted_s)
        self._first_utc, self._just_before_utc = _stamp(unix_s), _stamp(unix_s - _SLACK_S)
        self._first_end_s = first.t[-1] + _run_s(first) + 2 * first.dt

    def append(self, piece: _Piece, unix_s: float) -> None:
        """The newest sample is moved to its arrival only if it is far from it, or the trace would shake."""
        self.pieces.append(piece)
        self.traced_s = unix_s
        if abs(piece.t[-1] + self.shift_s - unix_s) > _SLACK_S:
            self.shift_s = unix_s - float(piece.t[-1])

    def is_run_of(self, record: Record) -> bool:
        """Whether the alarm's times are on this run's clock, and so say where it lies on this trace."""
        alarm = record.alarm
        has_seen_restart = alarm.cleared_s is not None and alarm.cleared_s < alarm.raised_s
        if has_seen_restart or record.raised_utc <= self._restarted_utc:
            return False
        # The source may have restarted before it was traced, and so an older alarm must still have stood.
        has_stood = record.cleared_utc is None or record.cleared_utc >= self._just_before_utc
        return record.raised_utc > self._first_utc or (has_stood and alarm.raised_s <= self._first_end_s)

    def envelope(self, columns: int, channels: slice | list[int] = slice(None)) -> Envelope:
        """In at most about `columns` columns. Their width is a power of two, so that it seldom changes."""
        pieces = self._recent()
        t = np.concatenate([piece.t for piece in pieces])
        low = np.concatenate([piece.low[:, channels] for piece in pieces])
        high = np.concatenate([piece.high[:, channels] for piece in pieces])
        width_s = 2.0 ** math.ceil(math.log2(max(t[-1] - t[0], 1e-9) / columns))
        end = np.concatenate([piece.t + piece.run_s for piece in pieces]).clip(t, np.append(t[1:], np.inf))
        pause_s = 4 * self._dt + 2 * CLOCK_TOLERANCE_S  # runs differ by a sample, and a clock may jitter
        return Envelope(t, end, low, high).in_columns(width_s, pause_s)

    def expected(self, channel: int) -> NDArray[np.float64]:
        """Rows of a time and a value, which is NaN where a verdict had none."""
        pairs = np.array([piece.expected[channel] for piece in self._recent()])
        return pairs[~np.isnan(pairs[:, 0])]

    def _recent(self) -> list[_Piece]:
        """Not those from before a long gap, which would squeeze the rest into a corner."""
        starts = np.array([piece.t[0] for piece in self.pieces])
        reach = 2 * KEPT * np.median(np.diff(starts)) if len(starts) > 1 else 0
        return list(self.pieces)[np.searchsorted(starts, starts[-1] - reach) :]


class History:
    def __init__(self) -> None:
        self.groups: dict[tuple[str, ...], GroupHistory] = {}
        self.records: dict[int, Record] = {}  # the latest alarms, whether or not they are still listed
        self._expected: dict[str | None, tuple[float, float]] = {}

    def add(self, trace: Trace) -> None:
        t, unix_s = np.array(trace.t), trace.unix_s or time.time()
        group = self.groups.get(trace.channels)
        # A clock may jitter. One that steps back further has restarted, perhaps within this message.
        restarts = np.flatnonzero(np.diff(t, prepend=group.pieces[-1].t[-1] if group else t[0]) < -0.2)
        if group is None or len(restarts):
            others = [item for item in self.groups.items() if set(item[0]).isdisjoint(trace.channels)]
            restarted_s = unix_s if restarts.max(initial=0) > 0 else group.traced_s if group else None
            group = GroupHistory(trace, unix_s, restarted_s)
            self.groups = dict([*others[1 - MAX_GROUPS :], (trace.channels, group)])
            self._expected.clear()
        since = slice(restarts.max(initial=0), None)
        t = np.maximum.accumulate(t[since]).clip(group.pieces[-1].t[-1] if group.pieces else -np.inf)
        expected = np.array([self._expected.pop(name, (np.nan, np.nan)) for name in trace.channels])
        group.append(_Piece(t, _run_s(trace), trace.low[since], trace.high[since], expected), unix_s)

    def note(self, record: Record) -> None:
        self.records[record.alarm.id] = record
        if len(self.records) > KEPT_ALARMS:
            del self.records[next(iter(self.records))]

    def expect(self, verdict: Verdict) -> None:
        """Only the latest is kept for each trace, however fast verdicts come."""
        drawn = {name for channels in self.groups for name in channels}
        for name, value in zip(verdict.channels, verdict.reconstructed, strict=False):
            if name in drawn:
                self._expected[name] = verdict.t, np.nan if value is None else value


def _run_s(trace: Trace) -> float:
    samples = round(float(np.median(np.diff(trace.t))) / trace.dt) if trace.t[1:] else 1
    return max(samples - 1, 0) * trace.dt


def _stamp(unix_s: float) -> str:
    return stamp(datetime.fromtimestamp(unix_s, UTC))
