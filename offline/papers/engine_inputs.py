"""What each method makes of a sensor's window. Only with `residuals` does it learn of the other sensors."""

import numpy as np
from numpy.typing import NDArray

from ...edge.backends.encode import encode
from ...edge.bundle.encoders import PgseMap
from ...kernels.pgse_curve import draw_curves, pgse_curves
from .engine_runs import JUMPS, LANES, LEVEL, RESIDUAL, SIGNAL, SPAN, SPREAD, WINDOW
from .features import sensor_features, standing_features

Floats = NDArray[np.float32]
_PIXELS = 32
_SEGMENT = 25


def curve(scales: int, lanes: Floats) -> dict[str, Floats]:
    """The entropies, as their gap to the most that each can be, ln λ, which is the same for every window."""
    most = np.log(np.arange(1, scales + 1, dtype=np.float32))
    return {"curve": (most - pgse_curves(lanes[:, SIGNAL, -WINDOW:], scales))[:, None]}


def drawing(scales: int, lanes: Floats) -> dict[str, Floats]:
    return {"drawing": draw_curves(pgse_curves(lanes[:, SIGNAL, -WINDOW:], scales), _PIXELS)[:, None]}


def pgse_map(residuals: bool, scales: int, lanes: Floats) -> dict[str, Floats]:
    encoder = PgseMap(_SEGMENT, WINDOW // _SEGMENT, scales, LANES)
    inputs = encode(encoder, lanes.transpose(0, 2, 1).reshape(-1, LANES), SPAN * np.arange(1, len(lanes) + 1))
    if residuals:
        return inputs
    return {"map": inputs["map"][:, :2], "trend": inputs["trend"][:, [SIGNAL, LEVEL, JUMPS]]}


def series(residuals: bool, lanes: Floats) -> Floats:
    """Every sample, compressed as the map's are: a fault may be 3 noises or 2,000."""
    window = lanes[:, :, -WINDOW:]
    signal = window[:, SIGNAL]
    steps = np.diff(signal, axis=1, prepend=signal[:, :1])
    parts = [np.arcsinh(signal - np.median(signal, axis=1, keepdims=True)), np.arcsinh(steps)]
    parts += [window[:, LEVEL], window[:, JUMPS]]
    if residuals:
        parts += [np.arcsinh(window[:, RESIDUAL]), window[:, SPREAD]]
    return np.stack(parts, axis=1)


def features(residuals: bool, lanes: Floats) -> Floats:
    window = lanes[:, :, -WINDOW:]
    parts = [sensor_features(window[:, SIGNAL]), standing_features(window[:, [LEVEL, JUMPS]])]
    if residuals:
        residual, spread = window[:, [RESIDUAL]], np.exp(window[:, [SPREAD]])
        parts += [
            sensor_features(residual[:, 0]),
            standing_features(np.hstack((residual, residual / spread))),
        ]
    return np.hstack(parts)
