"""When an engine's doings excuse what would otherwise be a fault."""

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import routine
from ....stream.channels.quantities import Quantity
from ..protocol import Standing
from . import channel_statistics

# In the lane of speed, which is about twice its share of the peak. An engine idles at 0.4 to 1.
_STOPPED, _TAXIING = 0.2, 1.05
_TOP = 0.85  # in the lane of level: 4% of the range above the highest reading
_LEVER_LEFT = 2.0  # percent of scale from its expected value


@routine
def standings(
    lanes: NDArray[np.float32],
    speeds: NDArray[np.float32],
    departed: NDArray[np.bool_],
    columns: NDArray[np.int64],
    tachometers: NDArray[np.int64],
    quantities: NDArray[np.int64],
    family: NDArray[np.int64],
    hop: int,
) -> NDArray[np.uint8]:
    """For each hop and each of `columns`, which have these lanes of `speeds` (−1 for unknown)."""
    found = np.empty((len(departed), len(columns)), np.uint8)
    one_stopped = np.zeros(max(family.max(), 0) + 2, np.bool_)
    for h in range(len(departed)):
        now, speed = lanes[(h + 1) * hop - 1], speeds[(h + 1) * hop - 1]
        one_stopped[:] = False
        for k, c in enumerate(columns):
            found[h, k] = Standing.APART.value if departed[h, c] else Standing.USUAL.value
            if (
                quantities[c] == Quantity.LEVER.value
                and abs(now[channel_statistics.RESIDUAL, c]) < _LEVER_LEFT
            ):
                found[h, k] |= Standing.LEFT_ALONE.value
            if now[channel_statistics.LEVEL, c] < _TOP and not now[channel_statistics.SIBLINGS, c]:
                found[h, k] |= Standing.IN_RANGE.value
            # A tachometer that has never moved is believed only while the channel has hardly moved either.
            believed = (
                now[channel_statistics.RANGE_TO_SCALE, tachometers[k]] > 0
                or now[channel_statistics.RANGE_TO_SCALE, c] < 0.5
            )
            if quantities[c] != Quantity.UNKNOWN.value and abs(speed[k]) < _STOPPED and believed:
                found[h, k] |= Standing.STOPPED.value
                one_stopped[family[c]] = family[c] >= 0
        # Those that taxi on carry the stopped engines' loads, and have lost them as a reference.
        for k, c in enumerate(columns):
            if (
                one_stopped[family[c]]
                and 0 < speed[k] < _TAXIING
                and quantities[c] != Quantity.OIL_PRESSURE.value
            ):
                found[h, k] |= Standing.STOPPED.value
    return found
