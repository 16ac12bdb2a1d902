"""The encoders as people write them today, with pyts and scipy.ndimage: one call for the whole batch."""

from collections.abc import Callable, Sequence
from typing import Any
from unittest import mock

import numba
import numpy as np
from numpy.typing import NDArray

from ..edge.backends.protocol import Window
from ..edge.bundle.encoders import Encoder, Gadf, PgseMap
from ..kernels.pgse_map import ENTROPY_GAIN, EPSILON
from .cases import PgseCurve

Encode = Callable[[Sequence[Window]], dict[str, NDArray]]


def channels_first(windows: Sequence[Window], span: int) -> NDArray[np.float32]:
    """(Windows · ring columns) × span."""
    rows = np.empty((len(windows), windows[0][0].width, span), np.float32)
    for row, (ring, end) in zip(rows, windows, strict=True):
        row[:] = ring.window(end, span).T
    return rows.reshape(-1, span)


def library_encoder(encoder: Encoder) -> Encode:
    return _pyts_gadf(encoder) if isinstance(encoder, Gadf) else _scipy_map(encoder)


def _pyts_gadf(encoder: Gadf) -> Encode:
    # Importing pyts compiles every signature of all its functions, for most of a minute. Without the
    # signatures, only those that are called are compiled, and for the very arrays that they get.
    def lazily(first: Any = None, _njit: Any = numba.njit, **options: Any) -> Any:
        return _njit(first, **options) if callable(first) else _njit(**options)

    with mock.patch("numba.njit", lazily):
        from pyts.image import GramianAngularField

    # Left to itself, pyts would scale after averaging.
    field = GramianAngularField(image_size=encoder.size, sample_range=None, method="difference")
    ranges, images = np.array([encoder.low, encoder.high], np.float32)[:, :, None], len(encoder.low)

    def encode(windows: Sequence[Window]) -> dict[str, NDArray]:
        signal = channels_first(windows, encoder.window).reshape(len(windows), encoder.lanes, -1)
        x, (low, high) = signal[:, :images].astype(float), ranges.astype(float)
        if encoder.scaling == "window":
            low, high = x.min(axis=2, keepdims=True), x.max(axis=2, keepdims=True)
        scaled = np.clip((x - low) / np.maximum(high - low, 1e-30), 0, 1)
        image = field.transform(scaled.reshape(-1, encoder.window))
        return {"signal": signal, "image": image.reshape(len(windows), *encoder.shapes["image"])}

    return encode


def _scipy_map(encoder: PgseMap) -> Encode:
    from scipy import ndimage

    def means(x: NDArray) -> NDArray:
        segments = x[..., -encoder.window :].reshape(*x.shape[:-1], encoder.segments, encoder.segment)
        return segments.mean(axis=-1, dtype=float)

    def encode(windows: Sequence[Window]) -> dict[str, NDArray]:
        lanes = channels_first(windows, encoder.span).reshape(len(windows), encoder.lanes, -1, encoder.span)
        gradients = []
        for reach in 2 ** np.arange(1, encoder.scales + 1):
            u = lanes[:, :2, :, encoder.span - encoder.window - reach + 1 :]
            causal = {"size": reach, "origin": (reach - 1) // 2}
            gradients.append(
                means(ndimage.maximum_filter1d(u, **causal) - ndimage.minimum_filter1d(u, **causal))
            )
        p = np.maximum(np.diff(np.stack(gradients, axis=3), axis=3, prepend=0), 0)
        q = (p[:, 0] + EPSILON) / (p[:, 0] + EPSILON).sum(axis=2, keepdims=True)
        planes = np.stack([np.arcsinh(p[:, 0]), -ENTROPY_GAIN * q * np.log(q), np.arcsinh(p[:, 1])], axis=2)
        trend = means(lanes).swapaxes(1, 2).reshape(-1, *encoder.shapes["trend"])
        trend[:, 0] -= np.median(trend[:, 0], axis=1, keepdims=True)
        trend[:, :2] = np.arcsinh(trend[:, :2])
        return {"map": planes.reshape(-1, *encoder.shapes["map"]), "trend": trend}

    return encode


def scipy_curves(curve: PgseCurve) -> Callable[[Sequence[Window]], NDArray]:
    from scipy import ndimage, special

    def encode(windows: Sequence[Window]) -> NDArray:
        x = channels_first(windows, curve.span)
        sums = [
            ndimage.morphological_gradient(x, size=(1, 2 * radius + 1), mode="nearest").sum(1, dtype=float)
            for radius in range(1, curve.scales + 1)
        ]
        p = np.diff(sums, axis=0, prepend=0).T
        total = p.cumsum(axis=1)
        return np.log(total) - special.xlogy(p, p).cumsum(axis=1) / total

    return encode
