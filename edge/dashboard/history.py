"""A source's recent samples and expected values, thinned for drawing."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...stream.thinning import Envelope
from ..daemon.messages import Trace
from ..events import Verdict
from ..monitor.capacity import MAX_GROUPS

KEPT = 240  # trace messages of a rate group: a minute of a live source, or 240 samples of a slow one


@dataclass(frozen=True, eq=False)
class _Piece:
    """A trace, and for each channel the time and value of what was last expected of it, or NaN."""

    t: NDArray[np.float64]
    low: NDArray[np.float32]
    high: NDArray[np.float32]
    expected: NDArray[np.float64]


class GroupHistory:
    """The channels of one rate."""

    def __init__(self, first: Trace) -> None:
        self.channels, self.units = first.channels, first.units or ("",) * len(first.channels)
        self.pieces: deque[_Piece] = deque(maxlen=KEPT)

    def envelope(self, columns: int, channels: slice = slice(None)) -> Envelope:
        """In at most about `columns` columns. Their width is a power of two, so that it seldom changes."""
        pieces = self._recent()
        t = np.concatenate([piece.t for piece in pieces])
        low = np.concatenate([piece.low[:, channels] for piece in pieces])
        high = np.concatenate([piece.high[:, channels] for piece in pieces])
        width_s = 2.0 ** math.ceil(math.log2(max(t[-1] - t[0], 1e-9) / columns))
        usual_s = float(np.median(np.diff(t))) if len(t) > 1 else 0.0
        return Envelope(t, t, low, high).in_columns(width_s, 4 * usual_s)  # the daemon's runs vary in length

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
        self._expected: dict[str | None, tuple[float, float]] = {}

    def add(self, trace: Trace) -> None:
        t = np.array(trace.t)
        group = self.groups.get(trace.channels)
        # A clock may jitter. One that steps back further has restarted, perhaps within this message.
        restarts = np.flatnonzero(np.diff(t, prepend=group.pieces[-1].t[-1] if group else t[0]) < -0.2)
        if group is None or len(restarts):
            others = [item for item in self.groups.items() if set(item[0]).isdisjoint(trace.channels)]
            group = GroupHistory(trace)
            self.groups = dict([*others[1 - MAX_GROUPS :], (trace.channels, group)])
            self._expected.clear()
        since = slice(restarts.max(initial=0), None)
        t = np.maximum.accumulate(t[since]).clip(group.pieces[-1].t[-1] if group.pieces else -np.inf)
        expected = np.array([self._expected.pop(name, (np.nan, np.nan)) for name in trace.channels])
        group.pieces.append(_Piece(t, trace.low[since], trace.high[since], expected))

    def expect(self, verdict: Verdict) -> None:
        """Only the latest is kept for each trace, however fast verdicts come."""
        drawn = {name for channels in self.groups for name in channels}
        for name, value in zip(verdict.channels, verdict.reconstructed, strict=False):
            if name in drawn:
                self._expected[name] = verdict.t, np.nan if value is None else value
