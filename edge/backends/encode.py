"""Network inputs from ring rows on the CPU: the same kernels for the `cpu` backend and for training."""

import functools
import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.gadf import GadfEncoder
from ...kernels.inputs import CpuEncoder, Group
from ...kernels.pgse_map import PgseMapEncoder
from ...kernels.target import aligned_zeros
from ..bundle.encoders import Encoder, Gadf


class _Workspace(NamedTuple):
    """`shapes` are the encoder's, and a window gives `rows` network rows."""

    kernel: CpuEncoder
    groups: list[Group]
    work: NDArray[np.float32]
    rows: int
    shapes: dict[str, tuple[int, ...]]


def cpu_encoder(encoder: Encoder) -> CpuEncoder:
    if isinstance(encoder, Gadf):
        sizes = encoder.window, encoder.lanes, encoder.size
        return GadfEncoder(*sizes, encoder.low, encoder.high, encoder.scaling == "window")
    return PgseMapEncoder(encoder.segment, encoder.segments, encoder.scales, encoder.lanes)


@functools.lru_cache(maxsize=8)
def _workspace(encoder: Encoder, width: int, thread: int) -> _Workspace:
    """Setting this up takes several times as long as encoding one window, so each thread keeps its own."""
    kernel = cpu_encoder(encoder)
    work = aligned_zeros(kernel.size)
    return _Workspace(kernel, kernel.groups(width), work, encoder.rows(width), encoder.shapes)


def encode(
    encoder: Encoder, rows: NDArray[np.float32], ends: NDArray[np.int64]
) -> dict[str, NDArray[np.float32]]:
    """The network inputs of the windows `rows[end - encoder.span : end]`, shaped as `encoder.shapes`.

    The batch comes first: window by window and, for a PGSE map, channel by channel within each.
    Ends in rising order and whole segments apart are fastest, since those windows share columns.
    """
    rows, span = np.ascontiguousarray(rows, np.float32), encoder.span
    numbers = np.asarray(ends, np.int64).tolist()
    if numbers and not span <= min(numbers) <= max(numbers) <= len(rows):
        raise ValueError(f"windows of {span} rows must end between row {span} and row {len(rows)}")
    kernel, groups, work, each, shapes = _workspace(encoder, rows.shape[1], threading.get_ident())
    inputs = {name: np.empty((len(numbers) * each, *shape), np.float32) for name, shape in shapes.items()}
    for group in groups:
        group.ends.fill(-1)  # its columns are another stream's
        for i, end in enumerate(numbers):
            kernel.write_out(rows[end - span : end], end, group, work, i * each, inputs)
    return inputs
