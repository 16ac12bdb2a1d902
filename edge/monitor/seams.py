"""What a rate group keeps of its latest rows, to tell how a block whose time is off joins on to them.

A row that comes again with its old time and values was resent. Readings that run on smoothly across a jump
in time show that the clock stepped, and that no rows are missing.
"""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import part
from ...kernels.structs import Floats1, Floats2, Struct

KEPT_ROWS = 4096  # a resend may reach this far back
_SAVED_ROWS = 256  # and this far into an earlier run of the daemon
_LEAST_ROWS = 16  # before the strides mean anything
_STRIDE_KEPT = np.float32(0.998)  # for each row
_SMOOTH = 2  # strides that a reading may move across a step of the clock
_MOST_JITTER_S, _JITTER_KEPT = 1.0, 0.998  # the second is for each block


class RecentRows(Struct):
    count: int  # rows so far, missing ones included
    checksums: Annotated[NDArray, np.uint16, 1]  # a ring, with 0 for a missing row
    last: Floats1  # each channel's latest reading
    strides: Floats1  # and its longest recent move from one row to the next
    jitter_s: float  # the most by which a block has been early of late; missing rows never make one early

    def __init__(self, channels: int) -> None:
        self.checksums, self._readings = np.zeros(KEPT_ROWS, np.uint16), np.zeros((2, channels), np.float32)
        self.last, self.strides = self._readings
        self.last[:] = np.nan

    def remember(self, exactly: bool) -> tuple[bytes, bytes, float]:
        first = max(self.count - (KEPT_ROWS if exactly else _SAVED_ROWS), 0)
        checksums = self.checksums.take(np.arange(first, self.count), mode="wrap")
        return checksums.tobytes(), self._readings.tobytes(), self.jitter_s

    def recall(self, saved: Any) -> None:
        """Raises a TypeError or ValueError for what `remember` did not give."""
        checksums, readings, jitter_s = saved
        self.count = len(checksums) // self.checksums.itemsize
        self.checksums[: self.count] = np.frombuffer(checksums, np.uint16)
        self._readings[:] = np.frombuffer(readings, np.float32).reshape(self._readings.shape)
        self.jitter_s = jitter_s if 0 <= jitter_s <= _MOST_JITTER_S else 0.0


@part
def keep_rows(recent: RecentRows, samples: Floats2, first: int, missing: int) -> None:
    """The rows from `first` on, after so many `missing` ones."""
    checksums, last, strides, count = recent.checksums, recent.last, recent.strides, recent.count
    for _ in range(min(missing, KEPT_ROWS)):
        checksums[count % KEPT_ROWS] = 0
        count += 1
    for row in range(first, len(samples)):
        checksums[count % KEPT_ROWS] = _checksum(samples[row])
        count += 1
        for c in range(len(last)):
            stride, kept = abs(samples[row, c] - last[c]), _STRIDE_KEPT * strides[c]
            strides[c], last[c] = stride if kept < stride < math.inf else kept, samples[row, c]
    recent.count = count


@part
def _checksum(row: Floats1) -> int:
    total = np.uint32(0)
    for c in range(len(row)):
        total = np.uint32(
            (total ^ np.float32(row[c]).view(np.uint32)) * np.uint32(0x9E3779B1) + (total >> 15)
        )
    return max(int(total >> 16), 1)


@part
def resent_rows(recent: RecentRows, samples: Floats2, early_s: float, dt: float) -> int:
    """How many of the first rows of a block that is so early have been kept already."""
    slack = 2 * recent.jitter_s / dt + 0.5
    nearest, farthest = max(early_s / dt - slack, 1.0), min(early_s / dt + slack, recent.count, KEPT_ROWS)
    for back in range(math.ceil(min(nearest, KEPT_ROWS + 1)), int(farthest) + 1):
        same, overlap = 0, min(back, len(samples))
        while same < overlap and (
            _checksum(samples[same]) == recent.checksums[(recent.count - back + same) % KEPT_ROWS]
        ):
            same += 1
        if same == overlap:
            return same
    return 0


@part
def runs_on(recent: RecentRows, row: Floats1) -> bool:
    """Whether this row is as close to the last as one that came straight after it would be."""
    compared = 0
    for c in range(len(row)):
        move = abs(row[c] - recent.last[c])
        if move > _SMOOTH * recent.strides[c]:
            return False
        compared += not math.isnan(move)
    return compared > 0 and recent.count >= _LEAST_ROWS


@part
def is_jitter(recent: RecentRows, late_s: float) -> bool:
    """Learn from a block whose `seq` is unbroken. True if its clock has been seen to be that far off."""
    early_s = -late_s if -late_s <= _MOST_JITTER_S else 0.0
    recent.jitter_s = max(early_s, _JITTER_KEPT * recent.jitter_s)
    return abs(late_s) <= 2 * recent.jitter_s
