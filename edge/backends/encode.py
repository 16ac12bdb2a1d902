"""Network inputs from ring rows on the CPU: the same kernels for the `cpu` backend and for training."""

import numpy as np
from numpy.typing import NDArray

from ...kernels.gadf import GadfEncoder
from ...kernels.pgse_map import Columns, PgseMapEncoder
from ..encoders import Encoder, Gadf

_CHUNK_ROWS = 64  # encoded at a time, so that they are still in the cache when they are dealt out


class RowEncoder:
    """An encoder's kernel. Each network row is `row_size` floats, laid out as `places` says."""

    def __init__(self, encoder: Encoder) -> None:
        self._kernel: GadfEncoder | PgseMapEncoder
        if isinstance(encoder, Gadf):
            own_range = encoder.scaling == "window"
            self._kernel = GadfEncoder(
                encoder.window, encoder.lanes, encoder.size, encoder.low, encoder.high, own_range
            )
        else:
            self._kernel = PgseMapEncoder(encoder.segment, encoder.segments, encoder.scales, encoder.lanes)
        self.row_size = self._kernel.row_size
        self.places = self._kernel.places

    def memory(self, width: int) -> Columns | None:
        """What the windows of one stream share, if anything."""
        return self._kernel.columns(width) if isinstance(self._kernel, PgseMapEncoder) else None

    def encode(
        self, window: NDArray[np.float32], end: int, memory: Columns | None, rows: NDArray[np.float32]
    ) -> None:
        if isinstance(self._kernel, GadfEncoder):
            self._kernel.encode(window, rows[0])
        else:
            assert memory is not None
            self._kernel.encode(window, end, memory, rows)


def encode(
    encoder: Encoder, rows: NDArray[np.float32], ends: NDArray[np.int64]
) -> dict[str, NDArray[np.float32]]:
    """The network inputs of the windows `rows[end - encoder.span : end]`, shaped as `encoder.shapes`.

    The batch comes first: window by window and, for a PGSE map, channel by channel within each.
    Ends in rising order and whole segments apart are fastest, since those windows share columns.
    """
    rows = np.ascontiguousarray(rows, np.float32)
    span, width = encoder.span, rows.shape[1]
    if len(ends) and not span <= np.min(ends) <= np.max(ends) <= len(rows):
        raise ValueError(f"windows of {span} rows must end between row {span} and row {len(rows)}")
    kernel = RowEncoder(encoder)
    memory, each = kernel.memory(width), encoder.rows(width)
    inputs = {
        name: np.empty((len(ends) * each, *shape), np.float32) for name, shape in encoder.shapes.items()
    }

    chunk = np.zeros((max(1, _CHUNK_ROWS // each), each, kernel.row_size), np.float32)
    for first in range(0, len(ends), len(chunk)):
        chunk_ends = [int(end) for end in ends[first : first + len(chunk)]]
        for end, out in zip(chunk_ends, chunk, strict=False):
            kernel.encode(rows[end - span : end], end, memory, out)
        encoded = chunk[: len(chunk_ends)].reshape(-1, kernel.row_size)
        for name, places in kernel.places.items():
            inputs[name][first * each :][: len(encoded)] = _view(encoded, places)
    return inputs


def _view(rows: NDArray[np.float32], places: NDArray[np.int64]) -> NDArray[np.float32]:
    """`rows[:, places]` without the gather: `places` is a contiguous range, perhaps transposed."""
    strides = (rows.strides[0], *(stride // places.itemsize * rows.itemsize for stride in places.strides))
    return np.lib.stride_tricks.as_strided(rows[:, places.flat[0] :], (len(rows), *places.shape), strides)
