"""Thinning a trace for a screen. Each run of samples keeps its extremes, so that no spike is lost."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Envelope:
    """Runs of samples that each last from `t` to `end`. An envelope can be thinned again.

    `low` and `high` are one value for each run, or runs × channels. They are NaN where a run has no sample.
    """

    t: NDArray[np.float64]
    end: NDArray[np.float64]
    low: NDArray[np.float32]
    high: NDArray[np.float32]

    @classmethod
    def of_samples(cls, times: NDArray[np.float64], values: NDArray[np.float32]) -> "Envelope":
        return cls(times, times, values, values)

    def in_runs(self, most: int) -> "Envelope":
        """In runs of about equal counts, which needs nothing of the clock."""
        runs = min(len(self.t), most)
        return self._joined(np.arange(runs) * len(self.t) // runs)

    def in_columns(self, width_s: float, pause_s: float) -> "Envelope":
        """For times that never fall. The columns are fixed in time, so that a live trace does not shimmer.

        A run of NaN, which lifts the pen, is put in each pause that is longer than `pause_s` and a column.
        """
        thin = self._joined(np.flatnonzero(np.diff(np.floor(self.t / width_s), prepend=-np.inf)))
        gaps = np.flatnonzero(thin.t[1:] - thin.end[:-1] > max(width_s, pause_s)) + 1
        t, end = (np.insert(times, gaps, thin.t[gaps]) for times in (thin.t, thin.end))
        low, high = (np.insert(values, gaps, np.nan, axis=0) for values in (thin.low, thin.high))
        return Envelope(t, end, low, high)

    def as_line(self) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        """Times and values of a line through both extremes of each run. A run of one sample is one point.

        The extreme that is nearer to the run before comes first, so that a slope is not drawn as a saw.
        """
        middle = self.low / 2 + self.high / 2
        falls = np.diff(middle, axis=0, prepend=middle[:1]) < 0
        values = np.where(falls, (self.high, self.low), (self.low, self.high)).swapaxes(0, 1)
        spreads = (self.high > self.low).any(axis=tuple(range(1, self.low.ndim)))
        kept = np.column_stack((np.ones(len(self.t), bool), spreads | (self.end > self.t)))
        return np.column_stack((self.t, self.end))[kept], values[kept]

    def _joined(self, starts: NDArray[np.intp]) -> "Envelope":
        low, high = np.fmin.reduceat(self.low, starts), np.fmax.reduceat(self.high, starts)
        return Envelope(self.t[starts], np.maximum.reduceat(self.end, starts), low, high)
