"""The means of making up runs of machines of no known kind."""

import numpy as np
from numpy.typing import NDArray

from ...stream.simulators.compiled import compiled
from ...stream.simulators.signals import turbulence


def fidgeting(rng: np.random.Generator, times: NDArray, pause: float, move: float) -> NDArray[np.float64]:
    """A lever's pauses, moves and spells of fidgeting, from 0 to 1."""
    moves = 2 + int(3 * times[-1] / (pause + move))
    pauses = rng.exponential(pause, moves) * np.where(rng.random(moves) < 0.5, 0.05, 1)
    knots = np.column_stack((pauses, 1 + rng.exponential(move, moves))).cumsum()
    levels, ways = rng.random(moves + 1), rng.integers(3, size=moves + 1)
    levels[ways == 0] = 0
    levels = np.where(ways == 1, (np.roll(levels, 1) + rng.normal(0, 0.15, moves + 1)).clip(0, 1), levels)
    return np.interp(times, knots, np.repeat(levels, 2)[1:-1])


def recorded(
    truth: NDArray, rng: np.random.Generator, noise: NDArray | float, step: float, colour: float
) -> NDArray:
    """With noise that lasts `colour` samples, in steps of `step`."""
    readings = truth + noise * turbulence(rng, len(truth), colour)
    return np.round(readings / step) * step if step else readings


@compiled()
def held(readings: NDArray, band: float) -> NDArray:
    """As a display that is calmed by a dead band logs them: it changes only for a reading this far off."""
    shown = readings.copy()
    for t in range(1, len(shown)):
        if abs(shown[t] - shown[t - 1]) < band:
            shown[t] = shown[t - 1]
    return shown


def nameless(count: int) -> tuple[str, ...]:
    """Names that give nothing away."""
    return tuple("x" * (c + 1) for c in range(count))
