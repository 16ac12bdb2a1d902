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

from .inputs import CpuEncoder, Group, Input, Part
from .jit import part
from .limits import LIMIT
from .simd import Vector, asinh, barrier, copy, gather, less, load, log, maximum, minimum, splat, store, tame
from .target import LANES

EPSILON = 1e-6  # keeps q defined on a flat signal
ENTROPY_GAIN = 5.0  # brings −q ln q, at most 0.37, to the size of the other planes
ROWS = 16  # channels in a group: whole vectors on every processor

Floats = NDArray[np.float32]


class PgseMapEncoder(CpuEncoder):
    """Turns a window, span × (lanes · channels), into one network row for each channel.

    Vectors run across channels, as they lie in the window. A group's columns are slots × features × ROWS,
    the features being the map's planes by scale and then the lanes. The output is the one line that
    windows do not share, the signal's trend, as segments × ROWS.
    """

    segments: int
    scales: int
    column: int  # floats

    def __init__(self, segment: int, segments: int, scales: int, lanes: int) -> None:
        if not (segment > 0 and segments > 0 and scales > 0 and lanes >= 2):
            raise ValueError("PGSE map sizes are out of range")
        self.segments, self.scales, span = segments, scales, segment * segments + 2**scales - 1
        self.column = ((3 * scales + lanes) | 1) * ROWS  # an odd number spreads the slots over the cache
        # With room for one segment's means, every p, and the morphology.
        size = (segments + lanes + 1 + 2 * segments * scales + 1) * ROWS + 2 * span * LANES
        super().__init__(span, segment, lanes, ROWS, size)

    def inputs(self) -> dict[str, Input]:
        def shared(features: NDArray[np.int64]) -> Part:
            return Part(ROWS * features, self.segments, self.column, 1, slides=True, wraps=True)

        planes = np.arange(3 * self.scales).reshape(3, -1).T
        centred = Part(np.zeros((1, 1), np.int64), self.segments, ROWS, 1)
        return {
            "map": (shared(planes),),
            "trend": (centred, shared(planes.size + np.arange(1, self.lanes)[None])),
        }

    def groups(self, width: int) -> list[Group]:
        """For a stream of this many ring columns: as few as hold its channels, evenly filled."""
        channels, spare = divmod(width, self.lanes)
        if spare or not channels:
            raise ValueError(f"{width} columns do not fit {self.lanes} lanes")
        count = -(-channels // ROWS)
        return [
            Group(first, last - first, self.segments, self.column)
            for first, last in itertools.pairwise(i * channels // count for i in range(count + 1))
        ]

    @staticmethod
    @part
    def encode(pgse: "PgseMapEncoder", window: Floats, end: int, group: Group, out: Floats) -> None:
        segments, segment, size = pgse.segments, pgse.stride, pgse.column
        oldest = end // segment % segments  # a segment keeps its slot while the window slides over it
        first, count = 0, 0  # the columns to be made
        for j in range(segments):
            slot = _wrap(oldest + j, segments)
            if group.ends[slot] != end + j * segment:
                group.ends[slot] = end + j * segment
                first = first if count else j
                count = j + 1 - first
        if count:
            _make_columns(
                pgse,
                window[first * segment :],
                group,
                _wrap(oldest + first, segments),
                count,
                out[segments * ROWS :],
            )
        for row in range(0, group.rows, LANES):
            for j in range(segments):
                mean = load(group.columns, _wrap(oldest + j, segments) * size + 3 * pgse.scales * ROWS + row)
                store(out, j * ROWS + row, mean)
            _centre(out[row:], segments)

    @staticmethod
    @part
    def assemble(
        pgse: "PgseMapEncoder", end: int, group: Group, out: Floats, first: int, trends: Floats, maps: Floats
    ) -> None:
        oldest, planes = end // pgse.stride % pgse.segments, 3 * pgse.scales
        for row in range(group.rows):
            _unwrap(pgse, group.columns[row:], oldest, planes, maps[first + row])
            _unwrap(pgse, group.columns[planes * ROWS + row :], oldest, pgse.lanes, trends[first + row])
            gather(out, row, ROWS, trends[first + row], 0, pgse.segments)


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
def _spectra(work: Floats, count: int, segment: int, scales: int, spectra: Floats) -> None:
    """From rows in `work`, the history and then `count` segments, to p: count × scales, 2 ROWS apart.

    Dk[t] is stored over Dk−1[t − lag], so each scale starts `lag` rows earlier than the last. The history
    is never dilated. Where t − lag falls in it, Dk−1[t] already covers all the new rows up to t, and Dk[t]
    needs only the greatest sample from t − 2 lag + 1 to the history's end. One backward pass leaves that
    in the very place from which Dk−1[t − lag] would be read.

    A segment goes through every scale before the next begins, so that its rows stay in the first cache.
    """
    first = ((1 << scales) - 1) * LANES
    erosions = first + count * segment * LANES
    copy(work, first, work, first + erosions, erosions - first)
    high, low = splat(-LIMIT), splat(LIMIT)
    for t in range(first - LANES, -1, -LANES):
        high, low = maximum(high, load(work, t)), minimum(low, load(work, t))
        _keep(work, t, erosions, high, low)

    for j in range(count):
        start = first + j * segment * LANES
        for k in range(scales):
            lag, total = LANES << k, splat(0.0)
            start -= lag
            for t in range(start, start + segment * LANES, LANES):
                high, low = load(work, t + lag), load(work, t + lag + erosions)
                higher, lower = maximum(load(work, t), high), minimum(load(work, t + erosions), low)
                total = total + ((higher - high) + (low - lower))
                _keep(work, t, erosions, higher, lower)
            store(spectra, (j * scales + k) * 2 * ROWS, total / segment)


@part
def _wrap(at: int, size: int) -> int:
    return at - size if at >= size else at


@part
def _planes(spectra: Floats, columns: Floats, at: int, scales: int, with_entropy: bool) -> None:
    """A segment's p gives a column's plane of asinh p, and the plane after it the entropy."""
    total = splat(0.0)
    for k in range(scales):
        total = total + (load(spectra, 2 * k * ROWS) + EPSILON)
    for k in range(scales):
        p = load(spectra, 2 * k * ROWS)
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
def _unwrap(pgse: PgseMapEncoder, columns: Floats, oldest: int, features: int, out: Floats) -> None:
    """One row's features × segments, oldest first."""
    size, segments = pgse.column, pgse.segments
    for feature in range(features):
        read, write = feature * ROWS, feature * segments
        gather(columns, read + oldest * size, size, out, write, segments - oldest)
        gather(columns, read, size, out, write + segments - oldest, oldest)


@part
def _make_columns(
    pgse: PgseMapEncoder, window: Floats, group: Group, slot: int, count: int, spare: Floats
) -> None:
    """The group's `count` columns from `slot` on, from a window that begins with their history.

    The passes over samples treat lanes and channels alike. So where the group is all the channels, their
    vectors run on from one lane into the next: nine channels of eight lanes fill nine vectors of eight, not
    sixteen. Either way they leave lane l of a channel l · pitch further on, from where it is put in place.
    """
    segment, scales, lanes, size = pgse.stride, pgse.scales, pgse.lanes, pgse.column
    top, rows, columns, start = group.first, group.rows, group.columns, slot * size
    width, history = window.shape[1], (1 << scales) - 1
    channels = width // lanes
    pitch = rows if rows == channels else (rows + LANES - 1) // LANES * LANES
    means, spectra = spare, spare[(lanes + 1) * ROWS :]
    work = spectra[(2 * count * scales + 1) * ROWS :]

    for v in range(0, 2 * pitch, LANES):
        at = top + _in_ring(v, pitch, channels)
        for t in range(history + count * segment):
            store(work, t * LANES, _sample(window, at + t * width, work[t * LANES :]))
        _spectra(work, count, segment, scales, spectra[v:])
    for j in range(count):
        at, column = top + (history + j * segment) * width, _wrap(start + j * size, len(columns))
        for v in range(0, lanes * pitch, LANES):
            store(means, v, _mean(window, at + _in_ring(v, pitch, channels), segment, work))
        for row in range(0, rows, LANES):
            for lane in range(2):
                p = spectra[2 * j * scales * ROWS + lane * pitch + row :]
                _planes(p, columns, column + 2 * lane * scales * ROWS + row, scales, lane == 0)
            for lane in range(lanes):
                mean = load(means, lane * pitch + row)
                store(columns, column + (3 * scales + lane) * ROWS + row, asinh(mean) if lane == 1 else mean)


@part
def _in_ring(v: int, pitch: int, channels: int) -> int:
    return v if pitch == channels else v // pitch * channels + v % pitch
