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

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .jit import kernel, part
from .limits import LIMIT
from .simd import asinh, copy, less, load, log, maximum, minimum, splat, store, tame
from .target import LANES

EPSILON = 1e-6  # keeps q defined on a flat signal
ENTROPY_GAIN = 5.0  # brings −q ln q, at most 0.37, to the size of the other planes

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Columns:
    """The last window's columns of one stream, for the next window to reuse.

    `ends[slot]` numbers the row after the segment that `values[channel, feature, slot]` came from.
    """

    ends: NDArray[np.int64]
    values: Floats


class PgseMapEncoder:
    """Turns windows, span × (lanes · channels), into one row for each channel.

    `places` says where in a row each value of `map` and `trend` lies.
    """

    def __init__(self, segment: int, segments: int, scales: int, lanes: int) -> None:
        if not (segment > 0 and segments > 0 and scales > 0 and lanes >= 2):
            raise ValueError("PGSE map sizes are out of range")
        self._segment, self._segments, self._scales, self._lanes = segment, segments, scales, lanes
        self._span = segment * segments + 2**scales - 1
        self._scratch = np.zeros((4 * self._span + (scales + 2) * segments + 4) * LANES, np.float32)
        self.row_size = (3 * scales + lanes) * segments
        places = np.arange(self.row_size).reshape(-1, segments)
        self.places = {"map": places[: 3 * scales].reshape(3, scales, -1), "trend": places[3 * scales :]}

    def columns(self, width: int) -> Columns:
        """Nothing yet, for a stream of this many ring columns."""
        if width % self._lanes or not width:
            raise ValueError(f"{width} columns are not whole channels of {self._lanes} lanes")
        shape = (width // self._lanes, 3 * self._scales + self._lanes, self._segments)
        return Columns(np.full(self._segments, -1, np.int64), np.zeros(shape, np.float32))

    def encode(self, window: Floats, end: int, columns: Columns, rows: Floats) -> None:
        """`end` numbers the row after the window's last, in the stream that `columns` belongs to."""
        channels = len(columns.values)
        fits = window.shape == (self._span, channels * self._lanes) and end >= self._span
        if not fits or rows.shape != (channels, self.row_size):
            raise ValueError(f"a window of {window.shape} ending at {end} does not fit the PGSE map")
        _encode(window, end, self._segment, self._scales, columns.ends, columns.values, self._scratch, rows)


@part
def _gather(window: Floats, column: int, first: int, length: int, scratch: Floats) -> None:
    """One vector for each of `length` rows, from `column` on. Lanes past a row's end are never used."""
    width = window.shape[1]
    for t in range(length):
        at = (first + t) * width + column
        if at + LANES <= window.size:
            x = load(window, at)
        else:
            for lane in range(min(LANES, width - column)):
                scratch[t * LANES + lane] = window[first + t, column + lane]
            x = load(scratch, t * LANES)
        store(scratch, t * LANES, tame(x))


@part
def _spectra(scratch: Floats, count: int, segment: int, scales: int, spectra: int) -> None:
    """From gathered rows to p, count × scales vectors at `spectra`.

    Each scale is shorter than the last by its lag: the first rows drop out. It is written to a second
    buffer, since LLVM turns a maximum in place into a masked store, which is very slow on AMD processors.
    """
    history = (1 << scales) - 1
    size = (history + count * segment) * LANES
    copy(scratch, 0, scratch, size, size)
    for k in range(scales):
        source, target = (2 * size, 0) if k % 2 else (0, 2 * size)  # dilations, and `size` later erosions
        lag = LANES << k
        history -= 1 << k
        for i in range(history):
            read, write = source + i * LANES, target + i * LANES
            store(scratch, write, maximum(load(scratch, read), load(scratch, read + lag)))
            store(
                scratch, write + size, minimum(load(scratch, read + size), load(scratch, read + size + lag))
            )
        for j in range(count):
            total = splat(0.0)
            for i in range(history + j * segment, history + (j + 1) * segment):
                read, write = source + i * LANES, target + i * LANES
                high, low = load(scratch, read + lag), load(scratch, read + size + lag)
                higher, lower = maximum(load(scratch, read), high), minimum(load(scratch, read + size), low)
                store(scratch, write, higher)
                store(scratch, write + size, lower)
                total = total + ((higher - high) + (low - lower))
            store(scratch, spectra + (j * scales + k) * LANES, total / segment)


@part
def _compute_columns(
    window: Floats,
    first: int,
    count: int,
    slot: int,
    segment: int,
    scales: int,
    values: Floats,
    scratch: Floats,
) -> None:
    """Columns `first` to `first + count − 1` of the window into `values`, from `slot` on."""
    channels, _, segments = values.shape
    width = window.shape[1]
    history = (1 << scales) - 1
    spectra = 4 * len(window) * LANES
    result = spectra + segments * scales * LANES  # two vectors, to be dealt out to their channels

    for column in range(0, width, LANES):
        used = min(LANES, width - column)
        skipped = 0 if column < 2 * channels else history  # context lanes need only their means
        _gather(window, column, first * segment + skipped, history - skipped + count * segment, scratch)

        for j in range(count):
            # Summing distances from one sample keeps a large level from rounding small changes away.
            start = (history - skipped + j * segment) * LANES
            anchor, total = load(scratch, start), splat(0.0)
            for t in range(segment):
                total = total + (load(scratch, start + t * LANES) - anchor)
            mean = anchor + total / segment
            store(scratch, result, mean)
            store(scratch, result + LANES, asinh(mean))
            lane, channel = divmod(column, channels)
            for i in range(used):
                value = scratch[result + i + (LANES if lane == 1 else 0)]
                values[channel, 3 * scales + lane, (slot + j) % segments] = value
                lane, channel = (lane + 1, 0) if channel + 1 == channels else (lane, channel + 1)
        if skipped:
            continue

        _spectra(scratch, count, segment, scales, spectra)
        for j in range(count):
            at, start = (slot + j) % segments, spectra + j * scales * LANES
            total = splat(0.0)
            for k in range(scales):
                total = total + (load(scratch, start + k * LANES) + EPSILON)
            for k in range(scales):
                p = load(scratch, start + k * LANES)
                q = (p + EPSILON) / total
                store(scratch, result, asinh(p))
                store(scratch, result + LANES, -ENTROPY_GAIN * q * log(q))
                for i in range(min(used, 2 * channels - column)):
                    if column + i < channels:
                        values[column + i, k, at] = scratch[result + i]
                        values[column + i, scales + k, at] = scratch[result + LANES + i]
                    else:
                        values[column + i - channels, 2 * scales + k, at] = scratch[result + i]


@part
def _centre(row: Floats, start: int, count: int, scratch: Floats) -> None:
    """m becomes asinh(m − median m). A value with at most r values below it is at most the r-th."""
    ranks = count + LANES
    copy(row, start, scratch, 0, count)
    for at in range(0, count, LANES):
        candidates, rank = load(scratch, at), splat(0.0)
        for j in range(count):
            rank = rank + less(scratch[j], candidates)
        store(scratch, ranks + at, rank)
    lower = upper = np.float32(-2 * LIMIT)
    for j in range(count):
        lower = max(lower, scratch[j] if scratch[ranks + j] <= (count - 1) // 2 else lower)
        upper = max(upper, scratch[j] if scratch[ranks + j] <= count // 2 else upper)
    for at in range(0, count, LANES):
        m = load(scratch, at)
        store(scratch, at, asinh(((m - lower) + (m - upper)) * 0.5))
    copy(scratch, 0, row, start, count)


@kernel
def _encode(
    window: Floats,
    end: int,
    segment: int,
    scales: int,
    ends: NDArray[np.int64],
    values: Floats,
    scratch: Floats,
    rows: Floats,
) -> None:
    channels, features, segments = values.shape
    oldest_end = end - (segments - 1) * segment
    oldest = oldest_end // segment % segments  # a segment keeps its slot while the window slides over it
    first, last, slot = segments, -1, oldest
    for j in range(segments):
        if ends[slot] != oldest_end + j * segment:
            ends[slot] = oldest_end + j * segment
            first, last = min(first, j), j
        slot = slot + 1 if slot + 1 < segments else 0
    if first <= last:
        _compute_columns(window, first, last + 1 - first, oldest + first, segment, scales, values, scratch)

    for channel in range(channels):
        row = rows[channel]
        for feature in range(features):
            line, at = values[channel, feature], feature * segments
            copy(line, oldest, row, at, segments - oldest)
            copy(line, 0, row, at + segments - oldest, oldest)
        _centre(row, 3 * scales * segments, segments, scratch)
