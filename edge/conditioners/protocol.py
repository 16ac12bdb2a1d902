"""What every conditioner is."""

from enum import IntEnum
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from ..events import Size

BRIDGED_ROWS = 4  # this many missing samples in a row are held over without a doubt
MOST_HOPS = 16  # conditioned and classified at a time


class Doubt(IntEnum):
    """Why a window cannot be judged."""

    NONE = 0
    TOO_SHORT = 1
    MISSING = 2
    AT_REST = 3
    FOREIGN = 4
    CONSTANT = 5
    UNSURE = 6


class Standing(IntEnum):
    """How a channel stands to what is expected of it, as bits.

    A stopped engine's gauges each settle as they like, a lever that is left alone never stirs, and a lone
    reading within its range is not off the scale.
    """

    USUAL = 0
    APART = 1
    STOPPED = 2
    LEFT_ALONE = 4
    IN_RANGE = 8


REASONS = {
    Doubt.TOO_SHORT: "too few samples in a row to judge",
    Doubt.MISSING: "samples are missing",
    Doubt.AT_REST: "the actuator is at rest",
    Doubt.FOREIGN: "unlike the model's training data; check units and signs",
    Doubt.CONSTANT: "the reading has never changed",
    Doubt.UNSURE: "the signals cannot tell",
}


class Conditioned(NamedTuple):
    """`lanes` are ring rows, all finite. `doubts` has a `Doubt` for each hop and verdict row.
    `expected` is each sample as the other channels would have it, where a conditioner can say.

    For each hop and channel, `standings` has a `Standing`, and `findings` has what needs no network:
    an index of `impossible.FINDINGS`, or −1.
    """

    lanes: NDArray[np.float32]
    doubts: NDArray[np.uint8]
    expected: NDArray[np.float32] | None = None
    standings: NDArray[np.uint8] | None = None
    findings: NDArray[np.int8] | None = None


class Conditioner(Protocol):
    """The long memory of one rate group. It uses only the past, and lists its state in `REMEMBERED`."""

    width: int  # columns of the ring that it fills

    def process(self, samples: NDArray[np.float32]) -> Conditioned:
        """Take whole hops of raw samples, of which any that is not finite is missing.

        The result does not depend on how many hops come in one call.
        """
        ...

    def resume(self) -> None:
        """The next sample does not follow the last. What was learned about the machine is kept."""
        ...


@runtime_checkable
class Gauge(Protocol):
    """A conditioner whose lanes measure the faults of a whole machine."""

    def size(self, fault: str, lanes: NDArray[np.float32]) -> Size | None:
        """From the ring rows since the onset."""
        ...
