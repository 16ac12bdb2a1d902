"""How much of a track was checked, and which of its channels have gone missing."""

import math

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import routine
from ..conditioners.protocol import REASONS, Doubt
from ..events import Alarm
from .episodes import Episodes
from .intake import Hops

_NO_DATA_S, _NO_DATA_ROWS = 2.0, 8  # a channel is lost when it has been missing for both


class Coverage:
    """Counts each verdict row's samples by the doubt that kept them from being judged."""

    def __init__(self, rows: int, hop: int) -> None:
        self._hop, self._total = hop, 0
        self._samples = [[0.0] * len(Doubt) for _ in range(rows)]

    def expect(self, arrived: int, skipped: int) -> None:
        self._total += arrived + skipped
        for counts in self._samples if skipped else ():
            counts[Doubt.MISSING] += skipped

    def count(self, doubts: NDArray[np.uint8]) -> None:
        for causes in doubts.tolist():
            for counts, cause in zip(self._samples, causes, strict=True):
                counts[cause] += self._hop

    def share(self, row: int) -> tuple[float, str | None]:
        """The share checked, and the commonest reason for the rest."""
        checked, *causes = self._samples[row]
        # Every run begins too short to judge; another cause, if there is one, says more.
        causes[Doubt.TOO_SHORT - 1] = 0.5 * (checked < max(self._total, 1))
        reason = REASONS[Doubt(1 + causes.index(max(causes)))] if any(causes) else None
        return checked / max(self._total, 1), reason


class Absences:
    """Raises `no_data` on a channel that had samples and has only NaN, and clears it on their return."""

    REMEMBERED = ("_missing",)

    def __init__(self, channels: tuple[str, ...], dt: float, episodes: Episodes) -> None:
        self._channels, self._dt, self._episodes = channels, dt, episodes
        self._limit = max(_NO_DATA_ROWS, _NO_DATA_S / dt)
        self._missing = np.full(len(channels), -math.inf)  # samples in a row; one never seen is not lost

    def watch(self, hops: Hops) -> list[Alarm]:
        if not self._episodes.silences and note_if_whole(hops.samples, self._missing):
            return []
        alarms, present = [], np.isfinite(hops.samples).reshape(len(hops.times), -1, len(self._channels))
        for t, rows in zip(hops.times.tolist(), present, strict=True):
            heard = rows.any(axis=0)
            self._missing = np.where(heard, rows[::-1].argmax(axis=0), self._missing + len(rows))
            for c in np.flatnonzero(self._missing >= self._limit):
                onset_s = t - (float(self._missing[c]) - 1) * self._dt
                alarms += self._episodes.lose(self._channels[c], onset_s, t)
            for c in np.flatnonzero(heard) if self._episodes.silences else ():
                alarms += self._episodes.regain(self._channels[c], t)
        return alarms


@routine
def note_if_whole(samples: NDArray[np.float32], missing: NDArray[np.float64]) -> bool:
    """Whether no sample is missing, which ends every channel's run of them."""
    for value in samples.flat:
        if not math.isfinite(value):
            return False
    missing[:] = 0
    return True
