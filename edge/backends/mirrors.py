"""Copies of rings on the GPU, so that each sample crosses the bus once and each PGSE column is made once."""

from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
from numpy.typing import NDArray

from ...kernels import cuda_batch
from ...kernels.cuda_encoders import CudaInputs, CudaPgseMap, gadf_inputs
from ...kernels.cuda_layer import whole
from ...kernels.launch import WARPS, Launch, cuda_source
from ...stream.ring import Ring
from ..bundle.encoders import Encoder, Gadf
from .device import Device

_STAGED_FLOATS = 1 << 20  # twice what a full batch of a shipped model brings, once its rings are known
_MOST_BLOCKS = 64  # that copy; they have 512 KiB on the bus at once


def cuda_inputs(encoder: Gadf) -> CudaInputs:
    ranges = np.array([encoder.low, encoder.high])
    return gadf_inputs(encoder.window, encoder.lanes, encoder.size, ranges, encoder.scaling == "window")


class _Mirror:
    """Holds everything that a ring's `record` points to, apart from the ring itself."""

    def __init__(self, ring: Ring, rows: int, slots: int) -> None:
        self._records, self._tags = np.zeros(1, cuda_batch.RING), np.zeros(slots, np.int64)
        self._memory: Any = None
        self.handle, self.record = self._records.ctypes.data, self._records[0]
        addresses = ring.storage.ctypes.data, ring.counter.ctypes.data, self._tags.ctypes.data
        self._records[["storage", "counter", "tags"]] = addresses
        self._records[["capacity", "width", "rows", "slots"]] = ring.capacity, ring.width, rows, slots

    def open(self, device: Device, kept: int) -> None:
        """Give it empty memory on the GPU: for its rows, and after them `kept` floats for each column."""
        record = self.record
        rows = whole(int(record["capacity"] * record["width"]), cuda_batch.LINE)
        self._memory = device.lend(rows + int(record["rows"] * record["slots"]) * kept)
        record["mirror"], record["columns"] = self._memory.ptr, self._memory.ptr + 4 * rows * bool(kept)
        record["sent"] = self._tags[:] = 0


class Mirrors:
    """Gathers batches in pinned memory, which the GPU reads directly. A mirror is freed with its ring.

    Its `launches` bring a batch over, and leave it at the device addresses `counts` and `windows`. From there
    the network reads its `inputs`.
    """

    def __init__(self, device: Device, encoder: Encoder) -> None:
        self._device, self._encoder = device, encoder
        self._mirrors: WeakKeyDictionary[Ring, _Mirror] = WeakKeyDictionary()
        self._unopened: WeakSet[_Mirror] = WeakSet()
        self._source = cuda_source("mirror.cu", PIECE_FLOATS=cuda_batch.PIECE_FLOATS)
        self._staged = device.pinned(cuda_batch.TABLE_FLOATS + _STAGED_FLOATS)
        # Each piece has a line of its own, and every warp must find an empty one after the last.
        pieces = len(self._staged) // cuda_batch.LINE + 1 + _MOST_BLOCKS * WARPS
        self._pieces = device.pinned(pieces * cuda_batch.PIECE.itemsize // 4).view(cuda_batch.PIECE)
        self.counts = device.upload(self._staged[: cuda_batch.TABLE_FLOATS])
        self.windows = self.counts + 4 * cuda_batch.WINDOWS_AT
        if isinstance(encoder, Gadf):
            self._map, self.inputs, self._kept = None, cuda_inputs(encoder), 0
        else:
            self._map = CudaPgseMap(device, encoder.segment, encoder.segments, encoder.scales, encoder.lanes)
            self.inputs, self._kept = self._map.inputs, self._map.kept
        self._batch = np.zeros(1, cuda_batch.BATCH)
        sizes = encoder.window // encoder.stride, encoder.stride, encoder.span - encoder.window, self._kept
        self._batch[["columns", "stride", "history", "kept", "table"]] = *sizes, self.counts

    def attach(self, ring: Ring) -> int:
        """Its memory on the GPU waits for the next batch, since the GPU may have failed."""
        if ring not in self._mirrors:
            rows = self._encoder.rows(ring.width)
            if rows * self._encoder.lanes != ring.width:
                raise ValueError(f"{ring.width} columns do not fit {self._encoder.lanes} lanes")
            self._mirrors[ring] = _Mirror(ring, rows, ring.capacity // self._encoder.stride)
            self._unopened.add(self._mirrors[ring])
        return self._mirrors[ring].handle

    def fill(
        self, handles: NDArray[np.int64], ends: NDArray[np.int64], first: int, most: int
    ) -> tuple[int, int, int]:
        """Gather the next batch; see `fill_batch`."""
        while self._unopened:
            self._unopened.pop().open(self._device, self._kept)
        return cuda_batch.fill_batch(self._batch, self._pieces, self._staged, handles, ends, first, most)

    def launches(self, rows: int) -> list[Launch]:
        """For a batch of at most `rows` rows."""
        addresses = self._pieces.ctypes.data, self._staged.ctypes.data
        copy = Launch(self._source, "copy_pieces", min(4 + rows // 4, _MOST_BLOCKS), addresses)
        segments = self.counts + 4 * cuda_batch.SEGMENTS_AT
        return [copy, self._map.launch(self.counts, segments, rows)] if self._map else [copy]

    def forget(self) -> None:
        """After a batch that did not run: the mirrors lack what was staged for it."""
        self._unopened.update(self._mirrors.values())
