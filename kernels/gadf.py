"""The Gramian angular difference field; gadf.cu is the twin.

Each lane is scaled to [0, 1] and averaged down to `size` points c, point i being the mean of samples
⌊i window / size⌋ up to the next such bound. With φ = arccos c and s = √(1 − c²),

    GADF[i, j] = sin(φi − φj) = s[i] c[j] − c[i] s[j]

Near c = 1 the root would magnify float32 rounding to 3e-4, so 1 − c is summed by itself, as the
distance below the top of the range. A constant window gives an image of zeros.
"""

import numpy as np
from numpy.typing import NDArray

from .jit import kernel
from .limits import LIMIT
from .simd import less, load, maximum, minimum, splat, sqrt, store, tame
from .target import LANES, whole_vectors

Floats = NDArray[np.float32]


class GadfEncoder:
    """Turns windows, window × lanes, into rows that hold the signal and the images of its first lanes.

    Lane i is scaled from [low[i], high[i]], clipped, or with `own_range` from the window's own extremes.
    `places` says where in a row each value of `signal` (lanes × window) and `image` lies.
    """

    def __init__(
        self,
        window: int,
        lanes: int,
        size: int,
        low: tuple[float, ...],
        high: tuple[float, ...],
        own_range: bool = False,
    ) -> None:
        if not (0 < size <= window and 0 < len(low) == len(high) <= lanes):
            raise ValueError("GADF sizes are out of range")
        self._shape, self._size, self._images, self._own_range = (window, lanes), size, len(low), own_range
        self._ranges = np.zeros((2, whole_vectors(len(low))), np.float32)
        self._ranges[:, : len(low)] = np.clip([low, high], -LIMIT, LIMIT)
        self._scratch = np.zeros(2 * (size + 1) * LANES + 2 * whole_vectors(size), np.float32)
        signal, image = window * lanes, len(low) * size * size
        self.row_size = signal + image + LANES  # the last vector may hang over
        self.places = {
            "signal": np.arange(signal).reshape(window, lanes).T,
            "image": signal + np.arange(image).reshape(len(low), size, size),
        }

    def encode(self, window: Floats, row: Floats) -> None:
        if window.shape != self._shape or row.shape != (self.row_size,):
            raise ValueError(f"a window of {window.shape} does not fit a GADF of {self._shape}")
        _encode(window, self._size, self._images, self._ranges, self._own_range, self._scratch, row)


@kernel
def _encode(
    window: Floats, size: int, images: int, ranges: Floats, own_range: bool, scratch: Floats, row: Floats
) -> None:
    length, lanes = window.shape
    whole = window.size // LANES * LANES
    for at in range(0, whole, LANES):
        store(row, at, tame(load(window, at)))
    for at in range(whole, window.size):
        row[at] = window[at // lanes, at % lanes]
    store(row, whole, tame(load(row, whole)))

    # Scratch: c and s of a vector of lanes, point by point; then those of one lane, side by side.
    sines = size * LANES
    lane_c = 2 * sines
    lane_s = lane_c + size + LANES
    for first in range(0, images, LANES):
        low, high = load(ranges, first), load(ranges, ranges.shape[1] + first)
        if own_range:
            low = high = load(row, first)
            for t in range(length):
                x = load(row, t * lanes + first)
                low, high = minimum(low, x), maximum(high, x)

        for i in range(size):
            above = below = splat(0.0)
            for t in range(i * length // size, (i + 1) * length // size):
                x = minimum(maximum(load(row, t * lanes + first), low), high)
                above, below = above + (x - low), below + (high - x)
            below = below + (1.0 - less(0.0, above + below))  # a range of nothing reads as c = 0
            c = above / (above + below)
            store(scratch, i * LANES, c)
            store(scratch, sines + i * LANES, sqrt(below / (above + below) * (1.0 + c)))

        for lane in range(min(LANES, images - first)):
            for i in range(size):
                scratch[lane_c + i] = scratch[i * LANES + lane]
                scratch[lane_s + i] = scratch[sines + i * LANES + lane]
            for i in range(size):
                start = window.size + ((first + lane) * size + i) * size
                ci, si = scratch[lane_c + i], scratch[lane_s + i]
                for j in range(0, size, LANES):  # what hangs over is overwritten by the next line
                    store(row, start + j, si * load(scratch, lane_c + j) - ci * load(scratch, lane_s + j))
