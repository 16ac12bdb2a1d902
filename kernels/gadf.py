"""The Gramian angular difference field; gadf.cu is the twin.

Each lane is scaled to [0, 1] and averaged down to `size` points c, point i being the mean of samples
⌊i window / size⌋ up to the next such bound. With φ = arccos c and s = √(1 − c²),

    GADF[i, j] = sin(φi − φj) = s[i] c[j] − c[i] s[j]

Near c = 1 the root would magnify float32 rounding to 3e-4, so 1 − c is summed by itself, as the
distance below the top of the range. A constant window gives an image of zeros.
"""

import numpy as np
from numpy.typing import NDArray

from .inputs import NO_LINES, NO_PLANES, Group, Input, Part, RankTwo
from .jit import kernel, part
from .limits import LIMIT
from .simd import copy, gather, less, load, maximum, minimum, splat, sqrt, store, tame
from .target import LANES, whole_vectors

Floats = NDArray[np.float32]
_WHOLE = Group(0, 1, np.empty(0, np.int64), np.empty(0, np.float32))  # windows share nothing here


class GadfEncoder:
    """Turns a window, window × lanes, into one network row: the signal and the images of its first lanes.

    Lane i is scaled from [low[i], high[i]], clipped, or with `own_range` from the window's own extremes.
    The output is the tamed window, then c and s, point by point. The layers need no more than that.
    """

    rows = stride = 1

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
        self._shape, self._points, self._width = (window, lanes), size, whole_vectors(len(low))
        ranges = np.zeros((2, self._width), np.float32)
        ranges[:, : len(low)] = np.clip([low, high], -LIMIT, LIMIT)
        self._images, self._settings = len(low), (size, len(low), ranges, own_range)
        self._first_point = whole_vectors(window * lanes)
        # Room follows for one image's c and s, each side by side, and for one more vector.
        self.size = self._first_point + 2 * size * self._width + 2 * whole_vectors(size) + LANES

    def inputs(self) -> dict[str, Input]:
        (window, lanes), images = self._shape, np.arange(self._images)
        points = self._first_point + np.concatenate([images, self._width + images])
        return {
            "signal": (Part(np.arange(lanes)[None], window, lanes, slides=True),),
            "image": RankTwo(Part(points[None], self._points, 2 * self._width)),
        }

    def groups(self, width: int) -> list[Group]:
        return [_WHOLE]

    def encode(
        self,
        window: Floats,
        end: int,
        group: Group,
        out: Floats,
        row: int = 0,
        signal: Floats = NO_LINES,
        image: Floats = NO_PLANES,
    ) -> None:
        """Fill `out`, and `signal[row]` and `image[row]` if those are given."""
        if window.shape != self._shape:
            raise ValueError(f"a window of {window.shape} does not fit a GADF of {self._shape}")
        _encode(window, out, row, signal, image, *self._settings)


@part
def _draw(out: Floats, points: int, width: int, size: int, images: int, image: Floats) -> None:
    padded = (size + LANES - 1) // LANES * LANES
    c = points + 2 * size * width
    s, spare = c + padded, c + 2 * padded
    for lane in range(images):
        gather(out, points + lane, 2 * width, out, c, size)
        gather(out, points + width + lane, 2 * width, out, s, size)
        for i in range(size):
            start, ci, si = (lane * size + i) * size, out[c + i], out[s + i]
            for j in range(0, size, LANES):  # what hangs over a line is overwritten by the next
                pixels = si * load(out, c + j) - ci * load(out, s + j)
                if start + j + LANES <= image.size:
                    store(image, start + j, pixels)
                else:
                    store(out, spare, pixels)
                    copy(out, spare, image, start + j, min(LANES, size - j))


@kernel
def _encode(
    window: Floats,
    out: Floats,
    row: int,
    signal: Floats,
    image: Floats,
    size: int,
    images: int,
    ranges: Floats,
    own_range: bool,
) -> None:
    (length, lanes), width = window.shape, ranges.shape[1]
    whole, points = window.size // LANES * LANES, (window.size + LANES - 1) // LANES * LANES
    for at in range(0, whole, LANES):
        store(out, at, tame(load(window, at)))
    if whole < points:
        copy(window, whole, out, whole, window.size - whole)
        store(out, whole, tame(load(out, whole)))

    for first in range(0, images, LANES):
        low, high = load(ranges, first), load(ranges, width + first)
        if own_range:
            low = high = load(out, first)
            for t in range(length):
                x = load(out, t * lanes + first)
                low, high = minimum(low, x), maximum(high, x)

        for i in range(size):
            above = below = splat(0.0)
            for t in range(i * length // size, (i + 1) * length // size):
                x = minimum(maximum(load(out, t * lanes + first), low), high)
                above, below = above + (x - low), below + (high - x)
            below = below + (1.0 - less(0.0, above + below))  # a range of nothing reads as c = 0
            c, at = above / (above + below), points + 2 * i * width + first
            store(out, at, c)
            store(out, at + width, sqrt(below / (above + below) * (1.0 + c)))

    if len(signal):
        for lane in range(lanes):
            gather(out, lane, lanes, signal[row], lane * length, length)
        _draw(out, points, width, size, images, image[row])
