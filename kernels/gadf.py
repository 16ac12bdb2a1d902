"""The Gramian angular difference field; gadf.cu is the twin.

Each lane is scaled to [0, 1] and averaged down to `size` points c, point i being the mean of samples
⌊i window / size⌋ up to the next such bound. With φ = arccos c and s = √(1 − c²),

    GADF[i, j] = sin(φi − φj) = s[i] c[j] − c[i] s[j]

Near c = 1 the root would magnify float32 rounding to 3e-4, so 1 − c is summed by itself, as the
distance below the top of the range. A constant window gives an image of zeros.
"""

import numpy as np
from numpy.typing import NDArray

from .inputs import CpuEncoder, Group, Input, Part, RankTwo
from .jit import part
from .limits import LIMIT
from .simd import copy, gather, less, load, maximum, minimum, splat, sqrt, store, tame
from .structs import Floats1, Floats2, Ints1
from .target import LANES, whole_vectors


class GadfEncoder(CpuEncoder):
    """Turns a window, window × lanes, into one network row: the signal and the images of its first lanes.

    Lane i is scaled from [low[i], high[i]], clipped, or with `own_range` from the window's own extremes.
    The output is the tamed window, then c and s, point by point. The layers need no more than that.
    """

    images: int
    bounds: Ints1  # the first sample of each point, and then the window's end
    ranges: Floats2  # low and then high, in whole vectors
    own_range: bool
    first_point: int  # in the output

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
        self.images, self.bounds, self.own_range = len(low), np.arange(size + 1) * window // size, own_range
        self.ranges = np.zeros((2, whole_vectors(len(low))), np.float32)
        self.first_point = whole_vectors(window * lanes)
        self.ranges[:, : len(low)] = np.clip([low, high], -LIMIT, LIMIT)
        # Room follows for one image's c and s, each side by side, and for one more vector.
        super().__init__(
            window, 1, lanes, 1, self.first_point + size * self.ranges.size + 2 * whole_vectors(size) + LANES
        )

    def inputs(self) -> dict[str, Input]:
        images, width = np.arange(self.images), self.ranges.shape[1]
        points = self.first_point + np.concatenate([images, width + images])
        return {
            "signal": (Part(np.arange(self.lanes)[None], self.span, self.lanes, slides=True),),
            "image": RankTwo(Part(points[None], len(self.bounds) - 1, 2 * width)),
        }

    def groups(self, width: int) -> list[Group]:
        if width != self.lanes:
            raise ValueError(f"{width} columns do not fit {self.lanes} lanes")
        return [Group(0, 1)]

    @staticmethod
    @part
    def encode(gadf: "GadfEncoder", window: Floats2, end: int, group: Group, out: Floats1) -> None:
        lanes, bounds, width = gadf.lanes, gadf.bounds, gadf.ranges.shape[1]
        whole = window.size // LANES * LANES
        for at in range(0, whole, LANES):
            store(out, at, tame(load(window, at)))
        if whole < window.size:
            copy(window, whole, out, whole, window.size - whole)
            store(out, whole, tame(load(out, whole)))

        for first in range(0, gadf.images, LANES):
            low, high = load(gadf.ranges, first), load(gadf.ranges, width + first)
            if gadf.own_range:
                low = high = load(out, first)
                for t in range(gadf.span):
                    x = load(out, t * lanes + first)
                    low, high = minimum(low, x), maximum(high, x)

            for i in range(len(bounds) - 1):
                above = below = splat(0.0)
                for t in range(bounds[i], bounds[i + 1]):
                    x = minimum(maximum(load(out, t * lanes + first), low), high)
                    above, below = above + (x - low), below + (high - x)
                below = below + (1.0 - less(0.0, above + below))  # a range of nothing reads as c = 0
                c, at = above / (above + below), gadf.first_point + 2 * i * width + first
                store(out, at, c)
                store(out, at + width, sqrt(below / (above + below) * (1.0 + c)))

    @staticmethod
    @part
    def assemble(
        gadf: "GadfEncoder", end: int, group: Group, out: Floats1, row: int, signal: NDArray, image: NDArray
    ) -> None:
        for lane in range(gadf.lanes):
            gather(out, lane, gadf.lanes, signal[row], lane * gadf.span, gadf.span)
        _draw(out, gadf.first_point, gadf.ranges.shape[1], image[row])


@part
def _draw(out: Floats1, points: int, width: int, image: NDArray) -> None:
    images, size, _ = image.shape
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
