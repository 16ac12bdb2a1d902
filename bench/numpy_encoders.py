"""The encoders in plain NumPy, as fast as we know how to write them.

Each call covers the whole batch, and reuses what it can of the last call, as our kernels do.
Unlike our kernels they trust their input to be finite, which saves them a pass.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..edge.backends.protocol import Window
from ..edge.bundle.encoders import Encoder, Gadf, PgseMap
from ..kernels.pgse_map import ENTROPY_GAIN, EPSILON

Floats = NDArray[np.float32]


def numpy_encoder(encoder: Encoder) -> Callable[[Sequence[Window]], dict[str, Floats]]:
    return NumpyGadf(encoder) if isinstance(encoder, Gadf) else NumpyPgseMap(encoder)


def averaging(encoder: Gadf) -> Floats:
    """The matrix whose product with a window averages it down to the image's size."""
    bounds = np.arange(encoder.size + 1) * encoder.window // encoder.size
    means = np.zeros((encoder.window, encoder.size), np.float32)
    for i in range(encoder.size):
        means[bounds[i] : bounds[i + 1], i] = 1 / (bounds[i + 1] - bounds[i])
    return means


def _moved(windows: Sequence[Window], last: Sequence[Window], step: int, most: int) -> int:
    """By how many whole steps all the last call's rings have moved on; `most` if they have not."""
    if len(windows) == len(last):
        pairs = zip(windows, last, strict=True)
        moves = {end - before if ring is same else 0 for (ring, end), (same, before) in pairs}
        new, remainder = divmod(moves.pop(), step)
        if not moves and not remainder and 0 < new < most:
            return new
    return most


class NumpyGadf:
    """Only new rows are transposed and clipped. They join lines, which move back when room runs out."""

    def __init__(self, encoder: Gadf) -> None:
        self._encoder = encoder
        self._low, self._high = np.array([encoder.low, encoder.high], np.float32)[:, :, None]
        self._means, self._range = averaging(encoder), self._high - self._low
        self._last: Sequence[Window] = ()
        self._lines, self._end = np.empty(0, np.float32), 0

    def __call__(self, windows: Sequence[Window]) -> dict[str, Floats]:
        encoder, window, lanes = self._encoder, self._encoder.window, self._encoder.lanes
        new, self._last = _moved(windows, self._last, 1, window), windows
        if len(self._lines) != len(windows):
            self._lines = np.empty((len(windows), lanes + len(encoder.low), 3 * window), np.float32)
        if new == window or self._end + new > 3 * window:
            self._lines[..., : window - new] = self._lines[..., self._end - window + new : self._end]
            self._end = window - new
        self._end += new
        lines = self._lines[..., self._end - window : self._end]
        for line, (ring, end) in zip(lines, windows, strict=True):
            line[:lanes, -new:] = ring.window(end, new).T
        signal, x, below, span = lines[:, :lanes], lines[:, : len(encoder.low)], lines[:, lanes:], self._range
        if encoder.scaling == "window":
            high = x.max(axis=2, keepdims=True)
            below, span = high - x, np.maximum(high - x.min(axis=2, keepdims=True), 1e-30)
        else:
            np.minimum(np.maximum(self._high - x[..., -new:], 0), span, out=below[..., -new:])
        # 1 − c, which keeps the root precise.
        d = below @ self._means
        d /= span
        left = np.empty((*d.shape, 2), np.float32)
        right = np.empty((*d.shape[:2], 2, encoder.size), np.float32)
        left[..., 0] = right[:, :, 1] = np.sqrt(d * (2 - d))
        right[:, :, 0], left[..., 1] = 1 - d, d - 1
        return {"signal": signal, "image": left @ right}  # [s, −c] · [c, s]ᵀ


class NumpyPgseMap:
    """For rings of one width."""

    def __init__(self, encoder: PgseMap) -> None:
        self._encoder = encoder
        self._last: Sequence[Window] = ()
        self._map = self._means = np.empty(0, np.float32)

    def __call__(self, windows: Sequence[Window]) -> dict[str, Floats]:
        segments = self._encoder.segments
        new = _moved(windows, self._last, self._encoder.segment, segments)
        planes, means = self._columns(windows, new)
        if new < segments:
            planes = np.concatenate([self._map[..., new:], planes], axis=-1)
            means = np.concatenate([self._means[..., new:], means], axis=-1)
        self._last, self._map, self._means = windows, planes, means

        m, trend = means[:, 0], means.copy()
        ordered = np.sort(m)  # several times faster than np.median
        lower, upper = ordered[:, (segments - 1) // 2, None], ordered[:, segments // 2, None]
        trend[:, 0] = np.arcsinh(0.5 * ((m - lower) + (m - upper)))
        return {"map": planes, "trend": trend}

    def _columns(self, windows: Sequence[Window], count: int) -> tuple[Floats, Floats]:
        segment, scales, lanes = self._encoder.segment, self._encoder.scales, self._encoder.lanes
        tail = count * segment
        length = tail + 2**scales - 1
        # Time leads, so that every shift below is one contiguous pass over all sources and channels.
        sources = len(windows), windows[0][0].width // lanes
        rows = np.empty((length, 2, *sources), np.float32)
        fresh = np.empty((tail, lanes, *sources), np.float32)
        for i, (ring, end) in enumerate(windows):
            window = ring.window(end, length).reshape(length, lanes, -1)
            rows[:, :, i], fresh[:, :, i] = window[:, :2], window[-tail:]  # only two lanes need a history
        rows = rows.reshape(length, 2, -1)

        segmented = fresh.reshape(count, segment, lanes, -1)
        means = segmented[:, 0] + (segmented - segmented[:, :1]).sum(axis=1) / segment
        np.arcsinh(means[:, 1], out=means[:, 1])

        x = np.concatenate([rows, -rows], axis=1)  # an erosion is a dilation of −u
        tails = np.empty((scales + 1, tail, *x.shape[1:]), np.float32)
        tails[0] = x[-tail:]
        for k in range(scales):
            x = np.maximum(x[2**k :], x[: -(2**k)])
            tails[k + 1] = x[-tail:]
        growth = (tails[1:] - tails[:-1]).reshape(scales, count, segment, 4, -1).sum(axis=2)
        p = (growth[:, :, :2] + growth[:, :, 2:]) / segment
        q = p[:, :, 0] + EPSILON
        q /= q.sum(axis=0)
        planes = np.empty((p.shape[-1], 3, scales, count), np.float32)
        planes[:, ::2] = np.arcsinh(p).transpose(3, 2, 0, 1)
        planes[:, 1] = (-ENTROPY_GAIN * q * np.log(q)).transpose(2, 0, 1)
        return planes, np.ascontiguousarray(means.T)
