"""Network inputs from ring rows on the CPU: the same kernels for the `cpu` backend and for training."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from ...kernels.gadf import GadfEncoder
from ...kernels.pgse_map import PgseMapEncoder
from ...kernels.target import aligned_zeros
from ..encoders import Encoder, Gadf


@functools.lru_cache(maxsize=16)
def cpu_encoder(encoder: Encoder) -> GadfEncoder | PgseMapEncoder:
    """The encoder's kernel. It holds settings only, so threads may share it."""
    if isinstance(encoder, Gadf):
        sizes = encoder.window, encoder.lanes, encoder.size
        return GadfEncoder(*sizes, encoder.low, encoder.high, encoder.scaling == "window")
    return PgseMapEncoder(encoder.segment, encoder.segments, encoder.scales, encoder.lanes)


def encode(
    encoder: Encoder, rows: NDArray[np.float32], ends: NDArray[np.int64]
) -> dict[str, NDArray[np.float32]]:
    """The network inputs of the windows `rows[end - encoder.span : end]`, shaped as `encoder.shapes`.

    The batch comes first: window by window and, for a PGSE map, channel by channel within each.
    Ends in rising order and whole segments apart are fastest, since those windows share columns.
    """
    rows, numbers = np.ascontiguousarray(rows, np.float32), [int(end) for end in ends]
    span, width = encoder.span, rows.shape[1]
    if numbers and not span <= min(numbers) <= max(numbers) <= len(rows):
        raise ValueError(f"windows of {span} rows must end between row {span} and row {len(rows)}")
    kernel, each, shapes = cpu_encoder(encoder), encoder.rows(width), encoder.shapes
    flat = [np.empty((len(numbers), each * math.prod(shape)), np.float32) for shape in shapes.values()]
    work = aligned_zeros(kernel.size)
    for group in kernel.groups(width):
        for i, end in enumerate(numbers):
            kernel.encode(rows[end - span : end], end, group, work, flat[0][i], flat[1][i])
    return {name: values.reshape(-1, *shapes[name]) for name, values in zip(shapes, flat, strict=True)}
