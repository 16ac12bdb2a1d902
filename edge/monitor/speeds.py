"""Each engine's speed, as one rate group of a source tells it to the others.

Oil pressure that falls to nothing is a shutdown or a disaster, and only the engine's speed says which.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ...stream.block import Block
from ...stream.channels.layout import layout_of
from ...stream.channels.quantities import Quantity

LAG_S = 2.0  # speeds are read this late, so groups may arrive that far out of step and give the same alarms
_STALE_S, _KEPT_S = 10.0, 120.0


@lru_cache(maxsize=256)
def _speed_columns(channels: tuple[str, ...]) -> dict[int, int]:
    """By engine. Of several spools, the last by name: the core, which drives the pumps."""
    layout = layout_of(channels)
    speeds = (c for c, quantity in enumerate(layout.quantities) if quantity == Quantity.SPEED)
    return {layout.engines[c]: c for c in sorted(speeds, key=channels.__getitem__)}


class Speeds:
    def __init__(self) -> None:
        self._teller: dict[int, str] = {}
        self._histories: dict[int, NDArray[np.float64]] = {}  # by engine: a row of times and one of speeds

    def post(self, block: Block) -> None:
        for engine, c in _speed_columns(block.channels).items():
            told = self._histories.get(engine, np.empty((2, 0)))
            heard_lately = told.size and told[0, -1] > block.t0 - _KEPT_S
            if heard_lately and block.channels[c] < self._teller.get(engine, ""):
                continue
            self._teller[engine] = block.channels[c]
            news = np.stack((block.t0 + block.dt * np.arange(block.rows), block.data[:, c]))
            self._histories[engine] = np.hstack(
                (told[:, : told[0].searchsorted(block.t0 - block.dt / 2)], news)
            )

    def trim(self) -> None:
        for engine, told in self._histories.items():
            self._histories[engine] = told[:, told[0].searchsorted(told[0, -1] - _KEPT_S) :].copy()

    def at(self, engines: Sequence[int], times: NDArray[np.float64]) -> NDArray[np.float32]:
        """Times × engines: the latest speed as of LAG_S before, or NaN."""
        speeds = np.full((len(times), len(engines)), np.nan, np.float32)
        for column, told in ((c, self._histories[e]) for c, e in enumerate(engines) if e in self._histories):
            latest = told[0].searchsorted(times - LAG_S + 1e-4) - 1  # the margin is for rounding in t0 + i dt
            fresh = (latest >= 0) & (times - told[0, latest] < _STALE_S + 1e-4)
            speeds[fresh, column] = told[1, latest[fresh]]
        return speeds

    def remember(self) -> list[tuple[int, str, bytes]]:
        return [(engine, self._teller[engine], told.tobytes()) for engine, told in self._histories.items()]

    def recall(self, saved: Sequence[tuple[int, str, bytes]]) -> None:
        for engine, teller, told in saved:
            self._teller[engine], self._histories[engine] = teller, np.frombuffer(told).reshape(2, -1)
