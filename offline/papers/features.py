"""Features that an engineer would work out from a window, for the boosted trees."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

# Edges of the bands searched for a tone, in bins of a tenth of a hertz.
_BANDS = (4, 8, 16, 32, 64, 128, 256, 501)


def actuator_features(lanes: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each channel's statistics, and the balances of flow and force fitted over the window."""
    smooth = _means(lanes, 4).astype(np.float64)
    position, velocity, pressure, accumulator, flow, speed = smooth.transpose(1, 0, 2)
    rates: NDArray = np.asarray(np.gradient(smooth, axis=2))
    _, acceleration, compression, _, _, spin_up = rates.transpose(1, 0, 2)
    direction = np.tanh(velocity / 0.01)  # twice the velocity's noise
    fits = (
        _fit(position, np.cumsum(velocity, axis=1) / 10),  # the sensor's gain
        _fit(flow, speed, pressure),  # what the pump loses
        _fit(flow, velocity, pressure, compression),  # what the cylinder loses, and the oil's softness
        _fit(speed, velocity, pressure, compression),
        _fit(pressure, direction, velocity, position, acceleration),  # friction
        _fit(accumulator, np.abs(pressure)),  # air gives way under load
    )
    statistics = [f(x, axis=2) for x in (smooth, rates) for f in (np.mean, np.std, np.min, np.max)]
    # A winding's resistance limits how fast the motor can be spun up and braked.
    surges = np.quantile(np.abs(spin_up), (0.9, 0.97, 1), axis=1).T
    return np.hstack((*fits, *statistics, surges, np.abs(speed).max(axis=1)[:, None])).astype(np.float32)


def sensor_features(series: NDArray[np.float32]) -> NDArray[np.float32]:
    """Of windows × 1,000 samples, in noises: their course, their steps, their pulses and their tones."""
    course = _means(series, 25)
    steps = np.diff(_means(series, 5), axis=1)
    kinks = np.abs(np.diff(steps, 2, axis=1))
    bends = np.sort(np.abs(np.diff(series, 2, axis=1)), axis=1)
    quarters = _means(series, series.shape[1] // 4)
    spectrum = np.abs(np.fft.rfft(np.diff(series, axis=1) * np.hanning(series.shape[1] - 1), series.shape[1]))
    columns = [
        *np.diff(quarters, axis=1).T,
        np.abs(quarters[:, -1] - quarters[:, 0]),
        np.ptp(course, axis=1),
        *np.quantile(np.abs(np.diff(course, axis=1)), (0.25, 0.5, 0.9, 1), axis=1),
        np.abs(steps).max(axis=1),
        *np.quantile(kinks, (0.5, 0.9, 1), axis=1),
        *bends[:, [len(bends.T) // 2, -50, -10, -4, -2, -1]].T,
        np.abs(np.diff(series, axis=1)).max(axis=1),
        *(spectrum[:, low:high].max(axis=1) for low, high in pairwise(_BANDS)),
        *(spectrum[:, low:high].mean(axis=1) for low, high in pairwise(_BANDS)),
    ]
    return np.column_stack(columns).astype(np.float32)


def standing_features(lanes: NDArray[np.float32]) -> NDArray[np.float32]:
    """Where each lane stands: how far from zero in each tenth of the window, and its extremes."""
    tenths = _means(lanes, lanes.shape[2] // 10)
    parts = (np.abs(tenths).reshape(len(lanes), -1), tenths[:, :, -1], lanes.min(axis=2), lanes.max(axis=2))
    return np.hstack(parts)


def _means(values: NDArray, length: int) -> NDArray:
    return values.reshape(*values.shape[:-1], -1, length).mean(axis=-1)


def _fit(target: NDArray, *causes: NDArray) -> NDArray:
    """Least squares in each window: a weight for each cause, the constant, and the RMS left over."""
    x = np.stack((*causes, np.ones_like(target)), axis=2)
    normal = x.transpose(0, 2, 1) @ x + 1e-6 * np.eye(x.shape[2])
    weights = np.linalg.solve(normal, x.transpose(0, 2, 1) @ target[:, :, None])
    return np.column_stack((weights[:, :, 0], (target - (x @ weights)[:, :, 0]).std(axis=1)))
