"""The pattern gradient spectrum entropy curve, and its drawing; pgse_curve.cu is the twin.

This is the engine paper's method. The formulas are inferred from its text and from the standard pattern
spectrum. With a flat element of 2λ + 1 samples and replicated edges, Gλ = dilation − erosion, G0 = 0:

    PGS(λ) = ΣGλ − ΣGλ−1        PGSE(λ) = −Σ q ln q over i ≤ λ,  q(i) = PGS(i) / Σ PGS(1..λ)

The paper z-scores the window first. q is unchanged by x → ax + b, so that step is not carried out; for
the same reason the curve cannot see a bias, and the shipped models use the map of pgse_map.py instead.
"""

import math

import numpy as np
from numpy.typing import NDArray

from .jit import kernel, part
from .limits import LIMIT
from .simd import copy, load, maximum, minimum, splat, store, tame
from .target import LANES

Floats = NDArray[np.float32]


def pgse_curves(series: Floats, scales: int) -> Floats:
    """PGSE(1..scales), rows × scales, of rows × samples. A constant series gives zeros."""
    if series.ndim != 2 or series.shape[1] < 1 or scales < 1:
        raise ValueError("a PGSE curve needs rows of at least one sample, and at least one scale")
    curves = np.empty((len(series), scales), np.float32)
    work = np.zeros((4, series.shape[1] + 2 * scales + LANES), np.float32)
    _curves(np.ascontiguousarray(series, np.float32), work, curves)
    return curves


def draw_curves(curves: Floats, size: int) -> Floats:
    """Each curve as a line of ones on zeros, rows × size × size, shaded between pixels.

    Scale runs to the right, and entropy up from 0 to the most it can be, ln(scales).
    """
    if curves.ndim != 2 or curves.shape[1] < 1 or size < 1:
        raise ValueError("a drawing needs rows of at least one scale, and at least one pixel")
    images = np.empty((len(curves), size, size), np.float32)
    _draw(np.clip(np.nan_to_num(curves), -LIMIT, LIMIT).astype(np.float32, order="C"), images)
    return images


@kernel
def _curves(series: Floats, work: Floats, curves: Floats) -> None:
    length, scales = series.shape[1], curves.shape[1]
    x, high, low, sums = work[0], work[1], work[2], work[3]  # x has `scales` edge samples on each side
    for row in range(len(series)):
        copy(series, row * length, x, scales, length)
        for i in range(scales):
            x[i], x[scales + length + i] = x[scales], x[scales + length - 1]
        for t in range(0, length + 2 * scales, LANES):
            store(x, t, tame(load(x, t)))
        copy(x, scales, high, 0, length)
        copy(x, scales, low, 0, length)
        store(high, length, splat(LIMIT))  # so that the lanes past the end never grow
        store(low, length, splat(-LIMIT))

        total = weighted = 0.0
        for radius in range(1, scales + 1):
            growth = splat(0.0)
            for t in range(0, length, LANES):
                before, after = load(x, scales + t - radius), load(x, scales + t + radius)
                higher = maximum(load(high, t), maximum(before, after))
                lower = minimum(load(low, t), minimum(before, after))
                growth = growth + ((higher - load(high, t)) + (load(low, t) - lower))
                store(high, t, higher)
                store(low, t, lower)
            store(sums, 0, growth)
            p = 0.0
            for lane in range(LANES):
                p += sums[lane]
            if p > 0:
                total += p
                weighted += p * math.log(p)
            # −Σ q ln q = ln Σp − Σ p ln p / Σp
            curves[row, radius - 1] = max(math.log(total) - weighted / total, 0.0) if total > 0 else 0.0


@part
def _height(curve: Floats, size: int, column: int) -> float:
    """The row at which the curve crosses the left edge of `column`."""
    left, remainder = divmod(column * (len(curve) - 1), size)
    value = curve[left] + remainder / size * (curve[min(left + 1, len(curve) - 1)] - curve[left])
    return (1.0 - min(max(value / math.log(max(len(curve), 2)), 0.0), 1.0)) * (size - 1)


@kernel
def _draw(curves: Floats, images: Floats) -> None:
    size = images.shape[1]
    for i in range(len(curves)):
        for column in range(size):
            a, b = _height(curves[i], size, column), _height(curves[i], size, column + 1)
            for row in range(size):
                images[i, row, column] = max(1.0 - max(min(a, b) - row, row - max(a, b), 0.0), 0.0)
