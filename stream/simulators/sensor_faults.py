"""The six faults of an engine sensor, sized by its noise and range."""

import numpy as np
from numpy.typing import NDArray

from .signals import DT, Sensor

# Sizes in standard deviations of the noise, logarithmic between severities 0 and 1.
_SIZES = {"bias": (5, 50), "spike": (8, 60), "drift": (5, 50), "periodic": (3, 30)}
_RAILS = ("open", "short")
FAULTS = (*_RAILS, *_SIZES)  # in the order of a trained model's classes


def corrupt(
    healthy: NDArray[np.float64], channel: Sensor, fault: str, severity: float, rng: np.random.Generator
) -> NDArray[np.float64]:
    """What the sensor reads when `fault` starts at the first of the `healthy` readings."""
    rows = len(healthy)
    if fault in _RAILS:
        margin = rng.uniform(0.008, 0.012) * channel.range + channel.noise * rng.standard_normal(rows)
        margin = np.clip(margin, 0, 0.02 * channel.range)
        return channel.high - margin if fault == "open" else channel.low + margin
    mildest, worst = _SIZES[fault]
    size = rng.choice((-1, 1)) * channel.noise * mildest * (worst / mildest) ** severity
    t = np.arange(rows) * DT
    if fault == "bias":
        shape = np.ones(rows)
    elif fault == "drift":
        shape = t / 10
    elif fault == "periodic":
        shape = np.sin(2 * np.pi * 0.5 * 40 ** rng.random() * t)  # 0.5 to 20 Hz
    else:
        shape = pulses(rng, rows, 10 / DT / rng.uniform(1, 8))
    return np.clip(healthy + size * shape, channel.low, channel.high)


def pulses(rng: np.random.Generator, rows: int, mean_gap: float) -> NDArray[np.float64]:
    """Pulses of ±1, each 1 to 3 samples long, the first at row 0."""
    shape = np.zeros(rows)
    row = 0
    while row < rows:
        shape[row : row + rng.integers(1, 4)] = rng.choice((-1, 1))
        row += max(4, round(mean_gap * rng.uniform(0.5, 1.5)))
    return shape
