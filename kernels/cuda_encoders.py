"""Buffers and launches for the encoders' .cu files, and for mirror.cu, which feeds them.

Each class takes memory for at most `capacity` rows. Its `outputs` are device addresses of arrays with
the batch first, and `launches(windows, rows)` fills them. At the address `windows` each row has two int64:
the address of its first lane's samples, and the floats from one lane to the next.
"""

import numpy as np

from .launch import Launch, Memory
from .limits import LIMIT

_SHARED_FLOATS = 5120  # pgse_map.cu has the same number
_SPREAD = 16  # mirror.cu has the same number
WINDOW_FIELDS, PIECE_FIELDS = 2, 6  # of windows.cuh and mirror.cu, each an int64


def append_launch(pieces: int, windows: int, copy: int, rows: int) -> Launch:
    return Launch("mirror.cu", "append", rows * _SPREAD + 1, (pieces, windows, copy), (rows,))


class CudaGadf:
    """Rows of lanes × window to `signal` and `image`; see gadf.py."""

    def __init__(
        self,
        memory: Memory,
        capacity: int,
        window: int,
        lanes: int,
        size: int,
        low: tuple[float, ...],
        high: tuple[float, ...],
        own_range: bool = False,
    ) -> None:
        images = len(low)
        self._lanes, self._sizes = lanes, (lanes, window, images, size, int(own_range))
        self._ranges = memory.upload(np.clip([low, high], -LIMIT, LIMIT).astype(np.float32))
        self._points = memory.allocate(capacity * images * 2 * size)
        self.outputs = {
            "signal": memory.allocate(capacity * lanes * window),
            "image": memory.allocate(capacity * images * size * size),
        }

    def launches(self, windows: int, rows: int) -> list[Launch]:
        addresses = (windows, self._ranges, self.outputs["signal"], self._points, self.outputs["image"])
        return [Launch("gadf.cu", "gadf", rows * self._lanes, addresses, self._sizes)]


class CudaPgseMap:
    """Rows of lanes × span to `map` and `trend`; see pgse_map.py."""

    def __init__(
        self, memory: Memory, capacity: int, segment: int, segments: int, scales: int, lanes: int
    ) -> None:
        work = 4 * (segment * segments + 2**scales - 1)
        self._sizes = lanes, segment, segments, scales
        self._spill = memory.allocate(capacity * 2 * work) if work > _SHARED_FLOATS else 0
        self.outputs = {
            "map": memory.allocate(capacity * 3 * scales * segments),
            "trend": memory.allocate(capacity * lanes * segments),
        }

    def launches(self, windows: int, rows: int) -> list[Launch]:
        addresses = (windows, self._spill, self.outputs["map"], self.outputs["trend"])
        return [Launch("pgse_map.cu", "pgse_map", rows * 3, addresses, self._sizes)]


class CudaPgseCurve:
    """Series of `length` samples, end to end at `samples`, to `curve` and its `image`; see pgse_curve.py."""

    def __init__(self, memory: Memory, capacity: int, length: int, scales: int, size: int) -> None:
        self._length, self._scales, self._size = length, scales, size
        self._work = memory.allocate(capacity * (2 * length + scales))
        self.outputs = {
            "curve": memory.allocate(capacity * scales),
            "image": memory.allocate(capacity * size * size),
        }

    def launches(self, samples: int, rows: int) -> list[Launch]:
        curve, image, scales = self.outputs["curve"], self.outputs["image"], self._scales
        return [
            Launch("pgse_curve.cu", "pgse_curve", rows, (samples, self._work, curve), (self._length, scales)),
            Launch("pgse_curve.cu", "draw_curve", rows, (curve, image), (scales, self._size)),
        ]
