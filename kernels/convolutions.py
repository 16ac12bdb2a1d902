"""A convolution as the steps and strips that layers.py runs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from . import layers
from .network import Conv
from .program import Line, Program
from .target import LANES, whole_vectors
from .tile import PRIOR, TARGET_AT, WIDEST

_GAINS = {"sigmoid": 1, "tanh": 2}


@dataclass(frozen=True)
class _Strip:
    """Height `y` of the output, for `floats` channels from `channel` on.

    In each kernel column it reads `depth` offsets from the table at `taps`. The weights of one tap are
    `tap_pitch` from those of the next, and `column_pitch` from those of the next kernel column.
    """

    y: int
    channel: int
    floats: int
    taps: int
    depth: int
    weights: int
    column_pitch: int
    tap_pitch: int


def add_conv(program: Program, conv: Conv, *parts: Line) -> Line:
    """A convolution over the channels of `parts`, in order.

    It is a sum over channels, so each part's sums can start from those of another. The parts that slide go
    first: their share can then be kept, even if the last part changes with every window. A part that has no
    weight is left out, so that it does not stop the rest from sliding.
    """
    bounds = np.cumsum([part.places.shape[1] for part in parts])
    shares = list(zip(parts, np.split(conv.weight, bounds[:-1], axis=1), strict=True))
    shares = [(part, weight) for part, weight in shares if weight.any()] or shares
    *early, (last, weight) = sorted(shares, key=lambda share: not share[0].sliding)
    sums = None
    for part, share in early:
        sums = _add_part(program, replace(conv, weight=share, activation="none", pool=1), part, sums)
    return _add_part(program, replace(conv, weight=weight), last, sums)


def _add_part(program: Program, conv: Conv, source: Line, sums: Line | None) -> Line:
    """Each strip leaves out the taps that would fall on the padding above or below."""
    weight, padding = (conv.weight, conv.padding) if conv.weight.ndim == 4 else (conv.weight[:, :, None], 0)
    (height, channels), tall = source.places.shape, weight.shape[2]
    table, strips = program.table(source.places), []
    for first, floats in _panels(len(weight)):
        panel = program.constant(_padded(weight[first : first + floats].T, floats))
        for y, top in enumerate(range(-padding, height + padding - tall + 1, conv.stride)):
            above, below = max(0, -top), max(0, top + tall - height)
            taps, depth = table + (top + above) * channels, max(0, tall - above - below) * channels
            weights = panel + above * channels * floats
            strips.append(_Strip(y, first, floats, taps, depth, weights, tall * channels * floats, floats))
    return _add_strips(program, conv, source, strips, sums)


def add_rank_two(program: Program, conv: Conv, points: Line) -> Line:
    """A convolution over images s[i] c[j] − c[i] s[j], which are never made. For each filter,

        Σ w[a, b] (s[i+a] c[j+b] − c[i+a] s[j+b]) = Σ over b of  A[i, b] c[j+b] + B[i, b] s[j+b]
        A[i, b] = Σ over a of w[a, b] s[i+a]          B[i, b] = −Σ over a of w[a, b] c[i+a]

    So height i of the output is a 1-D convolution of c and s, with the weights A[i] and B[i] and 2k taps
    for each image instead of k². Those weights are 1-D convolutions themselves, made by a first step.
    Padding c and s with zeros pads the image with zeros.
    """
    filters, images, tall, wide = conv.weight.shape
    width = whole_vectors(filters)
    size = wide * width  # of A[i] or B[i], for one image
    signed = np.concatenate([conv.weight, -conv.weight], axis=1).transpose(1, 2, 3, 0)
    kernels = program.constant(_padded(signed, width))
    taps = program.table(np.roll(points.places, images))  # s makes the weights of c, and c those of s
    strips = [
        _Strip(0, n * size + first, floats, taps + n, 1, kernels + n * tall * size + first, size, 0)
        for n in range(2 * images)
        for first, floats in _panels(size)
    ]
    zeros = np.zeros((2 * images * size, 1, tall), np.float32)
    outline = Conv(zeros, zeros[:, 0, 0], "none", conv.stride, conv.padding, pool=1)
    weights = _add_strips(program, outline, points, strips, None)

    taps = program.table(points.places)
    strips = [
        _Strip(i, first, floats, taps, 2 * images, column + first, width, size)
        for i, column in enumerate(program.offsets[weights.step].tolist())
        for first, floats in _panels(filters)
    ]
    return _add_strips(program, conv, points, strips, None)


def _add_strips(program: Program, conv: Conv, source: Line, strips: list[_Strip], sums: Line | None) -> Line:
    """The steps that run `strips`, top first, starting from `sums` or the bias. Of `conv.weight` only the
    shape matters here.

    A tile pools as it stores. Along time that would make a whole pool again for each new column, so
    columns that can be kept are pooled by a step of their own.
    """
    filters, kernel, pool = len(conv.bias), conv.weight.shape[-1], conv.pool
    width, height = whole_vectors(filters), strips[-1].y // pool + 1
    places = width * np.arange(height)[:, None] + np.arange(filters)
    count = (source.columns + 2 * conv.padding - kernel) // conv.stride + 1
    unpooled = source.swept(places, count, kernel, conv.stride, conv.padding)
    pooled = unpooled.swept(places, -(-count // pool), pool, pool)

    step = {"kernel": kernel, "stride": conv.stride, "padding": conv.padding, "unpooled": count}
    step |= {"first_strip": len(program.strips), "last_strip": len(program.strips) + len(strips)}
    for strip in strips:
        ends = {
            "start": strip.channel + (strip.y * width if sums else 0),
            "prior_field": TARGET_AT if strip.y % pool else PRIOR,
            "target": strip.channel + strip.y // pool * width,
        }
        program.strips.append(vars(strip) | ends | {"vectors": strip.floats // LANES})
    if sums is None:
        biases = np.full(count, program.constant(_padded(conv.bias, width)))
        sums = program.add(layers.GIVEN, Line(places, count), biases, row_stride=0)
    floor = program.constant(np.full(pooled.size, 0.0 if conv.activation == "relu" else -np.inf))
    step |= {"source": source.step, "start": sums.step, "floor": floor, "blank": program.reserve(source.size)}

    gain = _GAINS.get(conv.activation, 0)  # these rise monotonically, so they may follow the pool
    if pool > 1 and program.keeps(unpooled):
        unpooled = program.add(layers.CONVOLVE, unpooled, None, pool=1, **step)
        return program.add(layers.POOL, pooled, source=unpooled.step, pool=pool, gain=gain)
    return program.add(layers.CONVOLVE, pooled, None, pool=pool, gain=gain, **step)


def _panels(channels: int) -> Iterator[tuple[int, int]]:
    """The first channel and the number of floats of each tile's width, as even as whole vectors allow."""
    vectors = np.arange(whole_vectors(channels) // LANES)
    for panel in np.array_split(vectors, -(-len(vectors) // WIDEST)):
        yield int(panel[0]) * LANES, len(panel) * LANES


def _padded(values: NDArray[np.float32], floats: int) -> NDArray[np.float32]:
    """With zeros that bring the last axis to `floats`."""
    padded = np.zeros((*values.shape[:-1], floats), np.float32)
    padded[..., : values.shape[-1]] = values
    return padded
