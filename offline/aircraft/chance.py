"""Random sizes, and the random or lagging signals that made-up flights are built from."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...stream.simulators.compiled import compiled
from ...stream.simulators.signals import log_uniform

Signal = NDArray[np.float64]  # its last axis is time
_Option = TypeVar("_Option")


class Chance:
    """Single draws, which are quicker this way than through the generator's own methods."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def __call__(self, probability: float) -> bool:
        return self.rng.random() < probability

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def size(self, low: float, high: float) -> float:
        """Even in its logarithm."""
        return log_uniform(self.rng, low, high)

    def count(self, low: int, high: int) -> int:
        return int(self.between(low, high + 1))

    def pick(self, options: Sequence[_Option]) -> _Option:
        return options[int(len(options) * self.rng.random())]

    def spread(self, size: float, *shape: int) -> Signal:
        """How parts differ, with an axis for time. A few lie far out."""
        return size * self.rng.standard_t(6, (*shape, 1)).clip(-2.8, 2.8)

    def curve(self, knots: int = 9) -> "Curve":
        return Curve(np.sort([0, *self.rng.random(knots - 3), self.between(0.85, 0.98), 1]), self.rng)


class Curve:
    """An irregular function of a setting from 0 to 1, with values of about ±1 and some steep stretches."""

    def __init__(self, settings: Signal, rng: np.random.Generator) -> None:
        self._settings, self._values = settings, rng.uniform(-1, 1, len(settings))

    def __call__(self, setting: Signal) -> Signal:
        return np.interp(setting, self._settings, self._values)


class Clock:
    """The times of one flight."""

    def __init__(self, rng: np.random.Generator, rows: int, dt: float) -> None:
        self.rng, self.rows, self.dt, self.t = rng, rows, dt, dt * np.arange(rows)

    def lagged(self, values: Signal, seconds: ArrayLike, start: ArrayLike | None = None) -> Signal:
        """A first-order lag, which is settled unless it has a `start`."""
        first = np.empty((2, *values.shape[:-1], 1))
        first[0], first[1] = seconds, values[..., :1] if start is None else start
        rows = np.ascontiguousarray(values, float).reshape(-1, self.rows)
        return _lagged(rows, -np.expm1(-self.dt / first[0].ravel()), first[1].ravel()).reshape(values.shape)

    def wander(self, seconds: float, *shape: int) -> Signal:
        """Smooth noise of about unit variance, which keeps its value for about this long."""
        drive = self.rng.random((*shape, self.rows), np.float32).reshape(-1, self.rows)
        rates = -np.expm1(-self.dt / seconds), -np.expm1(-5 * self.dt / seconds)
        return _wander(drive, self.rng.standard_normal(len(drive)), *rates).reshape(*shape, self.rows)

    def swing(self, period_s: float) -> Signal:
        """An oscillation whose period is not quite steady."""
        return np.sin(2 * np.pi * self.t / period_s + 1.5 * self.wander(6 * period_s))


def ramp(values: Signal, low: Signal | float, high: Signal | float) -> Signal:
    """0 at `low` and 1 at `high`, and level beyond them."""
    return np.minimum(np.maximum((values - low) * (1 / (high - low)), 0), 1)


def excess(values: Signal, width: float) -> Signal:
    """The positive part, with its corner rounded over about `width`."""
    return 0.5 * (values + np.sqrt(values * values + width * width))


@compiled(fastmath=True)
def _lagged(values: Signal, rates: Signal, starts: Signal) -> Signal:
    out = np.empty_like(values)
    for s in range(len(values)):
        state, rate = starts[s], rates[s]
        for t in range(values.shape[1]):
            state = (1 - rate) * state + rate * values[s, t]
            out[s, t] = state
    return out


@compiled(fastmath=True)
def _wander(drive: NDArray[np.float32], starts: Signal, slow: float, quick: float) -> Signal:
    out, gain = np.empty(drive.shape), np.sqrt(14 * slow * (2 - slow))
    for s in range(len(drive)):
        rough = smooth = starts[s]
        for t in range(drive.shape[1]):
            rough = (1 - slow) * rough + gain * (drive[s, t] - 0.5)
            smooth = (1 - quick) * smooth + quick * rough
            out[s, t] = smooth
    return out
