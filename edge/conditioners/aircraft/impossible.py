"""Readings that no engine could give in any unit: an invalid word, a sensor at its rail, or oil or metal
that heats and cools again in seconds."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import routine, subroutine
from ....stream.channels.quantities import TEMPERATURES, Quantity

FINDINGS = ("spike", "short", "open", "stuck")  # the last is for `stillness` to find
_SPIKE, _SHORT, _OPEN = range(3)
_LASTING = 5  # impossible samples in a row that are no longer a pulse
_SHOWN = 48  # samples for which a finding is reported: enough verdicts for an alarm at 100 Hz
_MASSIVE = (Quantity.OIL_TEMPERATURE, Quantity.HEAD_TEMPERATURE)
# Of the highest reading, and in degrees. A head may gain this in a minute, but takes minutes to lose it.
_EXCURSION, _LEAST_EXCURSION, _EXCURSION_S = 0.16, 12.0, 20.0
_RUN, _SINCE, _FINDING, _LEVEL, _HIGHEST, _FARTHEST, _AWAY_S = range(7)


def _bounds(quantity: Quantity) -> tuple[float, float]:
    """Wide enough for kelvin and Fahrenheit, pascals, and reverse thrust in newtons."""
    if quantity == Quantity.UNKNOWN:
        return -1e30, 1e30
    return (-150, 5000) if quantity in TEMPERATURES else (-1e6, 1e8)


class Impossible:
    REMEMBERED = ("_state",)

    def __init__(self, quantities: Sequence[Quantity], hop: int, dt: float) -> None:
        self._hop, self._bounds = hop, np.array([_bounds(quantity) for quantity in quantities], float)
        self._dt, self._massive = dt, np.isin(quantities, _MASSIVE)
        self._state = np.tile([0, _SHOWN, 0, math.nan, 0, 0, 0], (len(quantities), 1))

    def resume(self) -> None:
        self._state[:, _LEVEL] = math.nan

    def sift(self, samples: NDArray[np.float32]) -> NDArray[np.int8]:
        """Make NaN of those out of bounds. For each hop and channel, one of FINDINGS by its index, or −1."""
        found = np.empty((len(samples) // self._hop, samples.shape[1]), np.int8)
        _sift(samples, self._hop, self._dt, self._bounds, self._massive, self._state, found)
        return found


@routine
def _sift(
    samples: NDArray, hop: int, dt: float, bounds: NDArray, massive: NDArray, states: NDArray, found: NDArray
) -> None:
    for t in range(len(samples)):
        for c in range(samples.shape[1]):
            value, state = samples[t, c], states[c]
            state[_SINCE] += 1
            railed = state[_SINCE] < _SHOWN and state[_FINDING] != _SPIKE
            if np.isfinite(value) and not bounds[c, 0] <= value <= bounds[c, 1]:
                samples[t, c] = np.nan
                state[_RUN] += 1
                if state[_RUN] >= _LASTING or railed:
                    state[_SINCE], state[_FINDING] = 0, _SHORT if value < 0 else _OPEN
            elif state[_RUN] or (massive[c] and _came_and_went(value, dt, state)):
                state[_RUN] = 0
                if not railed:
                    state[_SINCE], state[_FINDING] = 0, _SPIKE
            found[t // hop, c] = min(max(state[_FINDING], 0), _OPEN) if state[_SINCE] < _SHOWN else -1


@subroutine
def _came_and_went(value: float, dt: float, state: NDArray) -> bool:
    """Whether this reading ends an excursion, by being two thirds of the way back."""
    away = abs(value - state[_LEVEL])
    if math.isnan(state[_LEVEL]) or state[_AWAY_S] > _EXCURSION_S:
        state[_LEVEL], state[_FARTHEST], state[_AWAY_S] = value, 0, 0
    elif away < state[_FARTHEST] / 3:
        state[_FARTHEST] = state[_AWAY_S] = 0
        return True
    elif away > max(_EXCURSION * state[_HIGHEST], _LEAST_EXCURSION):
        state[_FARTHEST], state[_AWAY_S] = max(state[_FARTHEST], away), state[_AWAY_S] + dt
    elif state[_FARTHEST] or math.isnan(away):
        state[_AWAY_S] += dt
    else:
        state[_LEVEL] += min(dt / _EXCURSION_S, 1.0) * (value - state[_LEVEL])
        state[_HIGHEST], state[_AWAY_S] = max(state[_HIGHEST], abs(state[_LEVEL])), 0
    return False
