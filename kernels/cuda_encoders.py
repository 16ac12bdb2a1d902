"""The encoders' CUDA files, compiled for one encoder's sizes."""

from dataclasses import dataclass

import numpy as np

from .launch import Launch, Memory, cuda_source
from .limits import LIMIT
from .pgse_map import ENTROPY_GAIN, EPSILON

_SHARED_FLOATS = 12_000  # a block may have 48 KiB on every card
_GROUP = 16  # channels whose means a block takes at once
_MOST_BLOCKS = 128  # of pgse_columns; each goes on to further segments


@dataclass(frozen=True)
class CudaInputs:
    """`source` defines `prepare` and `input_at` for layers.cu.

    `work` has the inputs in the order of their numbers there, and the floats that `prepare` needs for each.
    """

    source: str
    work: dict[str, int]


def gadf_inputs(window: int, lanes: int, size: int, ranges: np.ndarray, own_range: bool) -> CudaInputs:
    """`ranges` are each image's low, then each image's high; see gadf.py."""
    low, high = np.clip(ranges, -LIMIT, LIMIT).astype(np.float32).tolist()
    sizes = {"WINDOW": window, "LANES": lanes, "SIZE": size, "IMAGES": len(low)}
    source = cuda_source("gadf.cuh", **sizes, LOW=low, HIGH=high, OWN_RANGE=own_range)
    return CudaInputs(source, {"signal": 0, "image": 4 * size * len(low)})


class CudaPgseMap:
    """Makes the columns that its `inputs` read, which are `kept` floats for each channel and segment."""

    def __init__(self, memory: Memory, segment: int, segments: int, scales: int, lanes: int) -> None:
        sizes = {"SEGMENT": segment, "SEGMENTS": segments, "SCALES": scales, "LANES": lanes}
        self.inputs = CudaInputs(cuda_source("pgse_map.cuh", **sizes), {"map": 0, "trend": 2 * segments + 2})
        self.kept = 3 * scales + lanes
        each = 4 * (segment + 2**scales - 1) + scales * segment  # floats of work for one series
        series = next((n for n in (32, 16, 8, 4, 2) if n * each <= _SHARED_FLOATS), 1)
        work = max(series * each + each % 2, _GROUP * lanes) // 2 * 2
        spills = work > _SHARED_FLOATS
        self._spill = memory.allocate(_MOST_BLOCKS * work) if spills else 0
        tiling = {"SERIES": series, "PARTS": 32 // series, "GROUP": _GROUP, "WORK": work, "SPILLS": spills}
        self._source = cuda_source(
            "pgse_map.cu", **sizes, **tiling, EPSILON=EPSILON, ENTROPY_GAIN=ENTROPY_GAIN
        )

    def launch(self, counts: int, segments: int, rows: int) -> Launch:
        """Even one row gets enough blocks to fill a small card, since a first window needs every segment."""
        blocks = min(16 + rows // 2, _MOST_BLOCKS)
        return Launch(self._source, "pgse_columns", blocks, (counts, segments, self._spill))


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
        source = cuda_source("pgse_curve.cu")
        return [
            Launch(source, "pgse_curve", rows, (samples, self._work, curve), (self._length, scales)),
            Launch(source, "draw_curve", rows, (curve, image), (scales, self._size)),
        ]
