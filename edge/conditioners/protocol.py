"""What every conditioner is."""

from enum import IntEnum
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

BRIDGED_ROWS = 4  # this many missing samples in a row are held over without a doubt


class Doubt(IntEnum):
    """Why a window cannot be judged."""

    NONE = 0
    TOO_SHORT = 1
    MISSING = 2
    AT_REST = 3
    FOREIGN = 4
    CONSTANT = 5
    UNSURE = 6


REASONS = {
    Doubt.TOO_SHORT: "too few samples in a row to judge",
    Doubt.MISSING: "samples are missing",
    Doubt.AT_REST: "the actuator is at rest",
    Doubt.FOREIGN: "unlike the model's training data; check units and signs",
    Doubt.CONSTANT: "the reading has never changed",
    Doubt.UNSURE: "the signals cannot tell",
}


class Conditioner(Protocol):
    """The long memory of one rate group. It uses only the past, and keeps its state in plain arrays."""

    width: int  # columns of the ring that it fills

    def process(self, samples: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        """Whole hops of raw samples in; finite ring rows out, and a `Doubt` for each hop and verdict row.

        The result does not depend on how many hops come in one call. A sample that is not finite
        is missing.
        """
        ...

    def resume(self) -> None:
        """The next sample does not follow the last. What was learned about the machine is kept."""
        ...
