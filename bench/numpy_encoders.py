"""The encoders in plain NumPy, as fast as we know how to write them.

Each call covers the whole batch, and the PGSE map reuses the columns of the last call as our kernel does.
Unlike our kernels they trust their input to be finite, which saves them a pass.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..edge.backends.protocol import Window
from ..edge.encoders import Encoder, Gadf, PgseMap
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


class NumpyGadf:
    def __init__(self, encoder: Gadf) -> None:
        self._encoder = encoder
        self._low, self._high = np.array([encoder.low, encoder.high], np.float32)[:, :, None]
        self._means = averaging(encoder)

    def __call__(self, windows: Sequence[Window]) -> dict[str, Floats]:
        encoder = self._encoder
        signal = np.empty((len(windows), encoder.lanes, encoder.window), np.float32)
        for row, (ring, end) in zip(signal, windows, strict=True):
            row[:] = ring.window(end, encoder.window).T
        x, low, high = signal[:, : len(encoder.low)], self._low, self._high
        if encoder.scaling == "window":
            low, high = x.min(axis=2, keepdims=True), x.max(axis=2, keepdims=True)
            below = high - x
        else:
            below = high - x
            np.minimum(np.maximum(below, 0, out=below), high - low, out=below)
        # 1 − c, which keeps the root precise.
        d = (below.reshape(-1, encoder.window) @ self._means).reshape(*x.shape[:2], -1)
        d /= np.maximum(high - low, 1e-30)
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
        new = self._new_columns(windows)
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

    def _new_columns(self, windows: Sequence[Window]) -> int:
        """Fewer than all, if the last call's rings have all moved on by the same whole segments."""
        if len(windows) == len(self._last):
            pairs = zip(windows, self._last, strict=True)
            moves = {end - before if ring is same else 0 for (ring, end), (same, before) in pairs}
            new, remainder = divmod(moves.pop(), self._encoder.segment)
            if not moves and not remainder and 0 < new < self._encoder.segments:
                return new
        return self._encoder.segments

    def _columns(self, windows: Sequence[Window], count: int) -> tuple[Floats, Floats]:
        segment, scales, lanes = self._encoder.segment, self._encoder.scales, self._encoder.lanes
        tail = count * segment
        length = tail + 2**scales - 1
        # Time leads, so that every shift below is one contiguous pass over all sources and channels.
        rows = np.empty((length, lanes, len(windows), windows[0][0].width // lanes), np.float32)
        for i, (ring, end) in enumerate(windows):
            rows[:, :, i] = ring.window(end, length).reshape(length, lanes, -1)
        rows = rows.reshape(length, lanes, -1)

        segmented = rows[-tail:].reshape(count, segment, lanes, -1)
        means = segmented[:, 0] + (segmented - segmented[:, :1]).sum(axis=1) / segment
        np.arcsinh(means[:, 1], out=means[:, 1])

        x = np.concatenate([rows[:, :2], -rows[:, :2]], axis=1)  # an erosion is a dilation of −u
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
