"""One labelled run."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...edge.conditioners.protocol import BRIDGED_ROWS
from ...edge.events import NORMAL
from ...stream.block import Block
from ...stream.simulators.scenario import Fault
from ..scoring.trials import Trial

FINGERPRINT_DIGITS = 12


@dataclass(frozen=True, eq=False)
class Run:
    """Healthy until row `onset` and of class `label` from there; the healthy class is called `normal`.

    Runs of one `family` are not independent, and stay on one side of a split. `settings` are what holds
    throughout, such as a load. `channel` is the one at fault, if the labels say. Time starts at 0.
    """

    name: str
    family: tuple[str, ...]
    block: Block
    label: str
    onset: int
    channel: str | None
    settings: dict[str, str]
    file_fingerprint: str

    @cached_property
    def fingerprint(self) -> str:
        """Of the samples, so that a run is known again under any name."""
        return hashlib.sha256(self.block.data.tobytes()).hexdigest()[:FINGERPRINT_DIGITS]

    @cached_property
    def unbroken_rows(self) -> int:
        """The longest stretch of its class in which no channel misses more than the monitor bridges."""
        absent = np.atleast_1d(~np.isfinite(self.block.data[self.onset :]).all(axis=1))
        holes = np.convolve(absent, np.ones(BRIDGED_ROWS + 1))[: len(absent)] > BRIDGED_ROWS
        return int(np.diff(np.r_[-1, np.flatnonzero(holes), len(absent)]).max()) - 1

    @property
    def healthy(self) -> NDArray[np.float32]:
        return self.block.data if self.label == NORMAL else self.block.data[: self.onset]

    def trial(self, by_channel: bool) -> Trial:
        if self.label == NORMAL:
            return Trial(self.block)
        fault = Fault(self.label, self.onset * self.block.dt, math.nan, self.channel if by_channel else None)
        return Trial(self.block, (fault,))
