"""What both simulators share: their sample rate, channel descriptions and random disturbances."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .compiled import compiled

RATE_HZ = 100.0
DT = 1 / RATE_HZ


@dataclass(frozen=True)
class Sensor:
    """A sensor: what it can read, and the standard deviation of its noise, all in `unit`."""

    name: str
    unit: str
    low: float
    high: float
    noise: float

    @property
    def range(self) -> float:
        return self.high - self.low


def spread(rng: np.random.Generator, share: float) -> float:
    """A factor drawn evenly from 1 ± share."""
    return 1 + rng.uniform(-share, share)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


@compiled()
def lag(values: NDArray, rate: float) -> NDArray[np.float64]:
    """A first-order lag that starts settled and closes `rate` of its gap in each sample."""
    out = np.empty_like(values)
    state = values[0]
    for t in range(len(values)):
        state += rate * (values[t] - state)
        out[t] = state
    return out


def turbulence(rng: np.random.Generator, rows: int, correlation_rows: float) -> NDArray[np.float64]:
    """Gauss-Markov noise of unit variance."""
    rate = 1 - np.exp(-1 / correlation_rows)
    drive = rng.standard_normal(rows)
    drive[1:] *= np.sqrt((2 - rate) / rate)
    return lag(drive, rate)


@compiled()
def with_play(values: NDArray, play: float) -> NDArray[np.float64]:
    """What follows them through a joint with so much play from end to end."""
    out, state = np.empty_like(values), values[0]
    for t in range(len(values)):
        state = out[t] = min(max(state, values[t] - play / 2), values[t] + play / 2)
    return out
