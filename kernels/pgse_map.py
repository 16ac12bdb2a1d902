"""The PGSE map, a pattern gradient spectrum that keeps time; pgse_map.cu is the twin.

With D0 = E0 = u, causal dilations and erosions double their reach at each scale k = 1..scales:

    Dk[t] = max(Dk−1[t], Dk−1[t − 2^(k−1)])        Ek likewise with min
    pk = segment mean of (Dk − Dk−1) + (Ek−1 − Ek)  the growth of the gradient Dk − Ek, never negative
    qk = (pk + 1e-6) / Σ (p + 1e-6)                 m = segment mean of u

Lane l of channel c is column l · channels + c. Lane 0 is the signal and lane 1 its residual.
`map` is 3 × scales × segments: asinh p and −5 q ln q of the signal, and asinh p of the residual.
`trend` is lanes × segments: asinh(m − median m) of the signal, asinh m of the residual, then plain m.

Apart from that median, a column of the map depends only on its own segment and the 2^scales − 1 rows
before it. Overlapping windows therefore share columns, bit for bit.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from .inputs import NO_LINES, NO_PLANES, Group, Input, Part
from .jit import kernel, part
from .limits import LIMIT
from .simd import Vector, asinh, barrier, copy, gather, less, load, log, maximum, minimum, splat, store, tame
from .target import LANES, aligned_zeros

EPSILON = 1e-6  # keeps q defined on a flat signal
ENTROPY_GAIN = 5.0  # brings −q ln q, at most 0.37, to the size of the other planes
ROWS = 16  # channels in a group: whole vectors on every processor

Floats = NDArray[np.float32]


class PgseMapEncoder:
    """Turns a window, span × (lanes · channels), into one network row for each channel.

    Vectors run across channels, as they lie in the window. A group's columns are slots × features × ROWS,
    the features being the map's planes by scale and then the lanes. The output is the one line that
    windows do not share, the signal's trend, as segments × ROWS.
    """

    rows = ROWS

    def __init__(self, segment: int, segments: int, scales: int, lanes: int) -> None:
        if not (segment > 0 and segments > 0 and scales > 0 and lanes >= 2):
            raise ValueError("PGSE map sizes are out of range")
        self.stride, self._segments, self._scales, self._lanes = segment, segments, scales, lanes
        self._span = segment * segments + 2**scales - 1
        self._column = ((3 * scales + lanes) | 1) * ROWS  # an odd number spreads the slots over the cache
        self.size = segments * ROWS + 2 * self._span * LANES  # with room for the morphology

    def inputs(self) -> dict[str, Input]:
        def shared(features: NDArray[np.int64]) -> Part:
            return Part(ROWS * features, self._segments, self._column, 1, slides=True, wraps=True)

        planes = np.arange(3 * self._scales).reshape(3, -1).T
        centred = Part(np.zeros((1, 1), np.int64), self._segments, ROWS, 1)
        return {
            "map": (shared(planes),),
            "trend": (centred, shared(planes.size + np.arange(1, self._lanes)[None])),
        }

    def groups(self, width: int) -> list[Group]:
        """For a stream of this many ring columns: as few as hold its channels, evenly filled."""
        channels, spare = divmod(width, self._lanes)
        if spare or not channels:
            raise ValueError(f"{width} columns are not whole channels of {self._lanes} lanes")
        count, slots = -(-channels // ROWS), self._segments
        return [
            Group(first, last - first, np.full(slots, -1, np.int64), aligned_zeros(slots * self._column))
            for first, last in itertools.pairwise(i * channels // count for i in range(count + 1))
        ]

    def encode(
        self,
        window: Floats,
        end: int,
        group: Group,
        out: Floats,
        row: int = 0,
        maps: Floats = NO_PLANES,
        trends: Floats = NO_LINES,
    ) -> None:
        """Fill `out`, and if they are given the group's rows of `maps` and `trends`, counted from `row`.

        `end` numbers the row after the window's last, in the stream that the group belongs to.
        """
        if len(window) != self._span or end < self._span:
            raise ValueError(f"a window of {window.shape} ending at {end} does not fit the PGSE map")
        _encode(
            window, end, group.first, group.rows, group.ends, group.columns, out, row, maps, trends,
            self.stride, self._scales, self._lanes,
        )  # fmt: skip


@part
def _sample(window: Floats, at: int, spare: Floats) -> Vector:
    """The tamed vector that starts `at` floats in. Its lanes past the window's end are never used."""
    if at + LANES <= window.size:
        return tame(load(window, at))
    copy(window, at, spare, 0, window.size - at)
    return tame(load(spare, 0))


@part
def _keep(work: Floats, at: int, erosions: int, dilation: Vector, erosion: Vector) -> None:
    barrier()  # or LLVM makes a maximum in place a masked store, which is very slow on AMD processors
    store(work, at, dilation)
    store(work, at + erosions, erosion)


@part
def _spectra(
    work: Floats, count: int, segment: int, scales: int, columns: Floats, at: int, size: int
) -> None:
    """From rows in `work`, the history and then `count` segments, to p in as many columns, `size` apart.

    Dk[t] is stored over Dk−1[t − lag], so each scale starts `lag` rows earlier than the last. The history
    is never dilated. Where t − lag falls in it, Dk−1[t] already covers all the new rows up to t, and Dk[t]
    needs only the greatest sample from t − 2 lag + 1 to the history's end. One backward pass leaves that
    in the very place from which Dk−1[t − lag] would be read.
    """
    first = ((1 << scales) - 1) * LANES
    erosions = first + count * segment * LANES
    copy(work, first, work, first + erosions, erosions - first)
    high, low = splat(-LIMIT), splat(LIMIT)
    for t in range(first - LANES, -1, -LANES):
        high, low = maximum(high, load(work, t)), minimum(low, load(work, t))
        _keep(work, t, erosions, high, low)

    for k in range(scales):
        lag = LANES << k
        first -= lag
        for j in range(count):
            total = splat(0.0)
            for t in range(first + j * segment * LANES, first + (j + 1) * segment * LANES, LANES):
                high, low = load(work, t + lag), load(work, t + lag + erosions)
                higher, lower = maximum(load(work, t), high), minimum(load(work, t + erosions), low)
                total = total + ((higher - high) + (low - lower))
                _keep(work, t, erosions, higher, lower)
            store(columns, _wrap(at + j * size, len(columns)) + k * ROWS, total / segment)


@part
def _wrap(at: int, size: int) -> int:
    return at - size if at >= size else at


@part
def _planes(columns: Floats, at: int, scales: int, with_entropy: bool) -> None:
    """A column's p becomes asinh p, and the plane after it the entropy."""
    total = splat(0.0)
    for k in range(scales):
        total = total + (load(columns, at + k * ROWS) + EPSILON)
    for k in range(scales):
        p = load(columns, at + k * ROWS)
        store(columns, at + k * ROWS, asinh(p))
        if with_entropy:
            q = (p + EPSILON) / total
            store(columns, at + (scales + k) * ROWS, -ENTROPY_GAIN * q * log(q))


@part
def _mean(window: Floats, at: int, segment: int, spare: Floats) -> Vector:
    """Summing distances from one sample keeps a large level from rounding small changes away."""
    anchor, total = _sample(window, at, spare), splat(0.0)
    for t in range(segment):
        total = total + (_sample(window, at + t * window.shape[1], spare) - anchor)
    return anchor + total / segment


@part
def _centre(means: Floats, count: int) -> None:
    """m becomes asinh(m − median m). A value with at most r values below it is at most the r-th."""
    lower = upper = splat(-2 * LIMIT)
    for j in range(count):
        m, rank = load(means, j * ROWS), splat(0.0)
        for i in range(count):
            rank = rank + less(load(means, i * ROWS), m)
        # The bound is above every m while the rank is low enough, and below every m after that.
        lower = maximum(lower, minimum(m, ((count - 1) // 2 + 0.5 - rank) * (4 * LIMIT)))
        upper = maximum(upper, minimum(m, (count // 2 + 0.5 - rank) * (4 * LIMIT)))
    for j in range(count):
        m = load(means, j * ROWS)
        store(means, j * ROWS, asinh(((m - lower) + (m - upper)) * 0.5))


@part
def _unwrap(
    columns: Floats, size: int, oldest: int, segments: int, features: int, out: Floats, row: int
) -> None:
    """One row's features × segments, oldest first."""
    for feature in range(features):
        read, write = feature * ROWS, (row * features + feature) * segments
        gather(columns, read + oldest * size, size, out, write, segments - oldest)
        gather(columns, read, size, out, write + segments - oldest, oldest)


@kernel
def _encode(
    window: Floats,
    end: int,
    first_row: int,
    rows: int,
    ends: NDArray[np.int64],
    columns: Floats,
    out: Floats,
    batch_row: int,
    maps: Floats,
    trends: Floats,
    segment: int,
    scales: int,
    lanes: int,
) -> None:
    segments, width, history = len(ends), window.shape[1], (1 << scales) - 1
    channels = width // lanes
    size, work = len(columns) // segments, out[segments * ROWS :]
    oldest = end // segment % segments  # a segment keeps its slot while the window slides over it
    first, count = 0, 0  # the columns to be made
    for j in range(segments):
        slot = _wrap(oldest + j, segments)
        if ends[slot] != end + j * segment:
            ends[slot] = end + j * segment
            first = first if count else j
            count = j + 1 - first

    for row in range(0, rows, LANES):
        start = _wrap(oldest + first, segments) * size + row
        top = first * segment * width + first_row + row  # of the signal's history
        for j in range(count):
            at = _wrap(start + j * size, len(columns)) + 3 * scales * ROWS
            for lane in range(lanes):
                mean = _mean(window, top + (history + j * segment) * width + lane * channels, segment, work)
                store(columns, at + lane * ROWS, asinh(mean) if lane == 1 else mean)
        for lane in range(2 if count else 0):
            for t in range(history + count * segment):
                store(work, t * LANES, _sample(window, top + t * width + lane * channels, work[t * LANES :]))
            plane = start + 2 * lane * scales * ROWS
            _spectra(work, count, segment, scales, columns, plane, size)
            for j in range(count):
                _planes(columns, _wrap(plane + j * size, len(columns)), scales, lane == 0)
        for j in range(segments):
            mean = load(columns, _wrap(oldest + j, segments) * size + 3 * scales * ROWS + row)
            store(out, j * ROWS + row, mean)
        _centre(out[row:], segments)

    for row in range(rows if len(maps) else 0):
        at = batch_row + first_row + row
        _unwrap(columns[row:], size, oldest, segments, 3 * scales, maps, at)
        _unwrap(columns[3 * scales * ROWS + row :], size, oldest, segments, lanes, trends, at)
        gather(out, row, ROWS, trends, at * lanes * segments, segments)
