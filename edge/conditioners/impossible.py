"""Readings that no engine could give in any unit: an invalid word, or a sensor at its rail."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import routine
from ..quantities import TEMPERATURES, Quantity

FINDINGS = ("spike", "short", "open")
_LASTING = 5  # impossible samples in a row that are no longer a pulse
_SHOWN = 24  # samples for which a pulse is reported: enough verdicts for an alarm
_RUN, _SINCE_PULSE, _SINCE_LASTING = range(3)


def _bounds(quantity: Quantity) -> tuple[float, float]:
    """Wide enough for kelvin and Fahrenheit, pascals, and reverse thrust in newtons."""
    if quantity == Quantity.UNKNOWN:
        return -1e30, 1e30
    return (-150, 5000) if quantity in TEMPERATURES else (-1e6, 1e8)


class Impossible:
    REMEMBERED = ("_state",)

    def __init__(self, quantities: Sequence[Quantity], hop: int) -> None:
        self._hop, self._bounds = hop, np.array([_bounds(quantity) for quantity in quantities], float)
        self._state = np.tile([0, _SHOWN, _SHOWN], (len(quantities), 1))

    def sift(self, samples: NDArray[np.float32]) -> NDArray[np.int8]:
        """Replace them by NaN. For each hop and channel, one of FINDINGS by its index, or −1."""
        found = np.empty((len(samples) // self._hop, samples.shape[1]), np.int8)
        _sift(samples, self._hop, self._bounds, self._state, found)
        return found


@routine
def _sift(samples: NDArray, hop: int, bounds: NDArray, states: NDArray, found: NDArray) -> None:
    for t in range(len(samples)):
        for c in range(samples.shape[1]):
            value, state = samples[t, c], states[c]
            state[_SINCE_PULSE] += 1
            state[_SINCE_LASTING] += 1
            finding = -1
            if np.isfinite(value) and not bounds[c, 0] <= value <= bounds[c, 1]:
                samples[t, c] = np.nan
                state[_RUN] += 1
                if state[_RUN] >= _LASTING or state[_SINCE_LASTING] < _SHOWN:
                    state[_SINCE_LASTING], finding = 0, 1 if value < 0 else 2
            elif state[_RUN]:
                state[_RUN], state[_SINCE_PULSE] = 0, 0
            if finding < 0 and state[_SINCE_PULSE] < _SHOWN <= state[_SINCE_LASTING] - state[_SINCE_PULSE]:
                finding = 0
            found[t // hop, c] = finding
