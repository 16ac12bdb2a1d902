"""Brings a fast source down to a servo's rate by plain means, which delay it by only half a row."""

import math
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import part
from ...kernels.structs import Doubles1, Struct


class Averager(Struct):
    """`ratio` is the source's rows to each of the model's, and `inputs` counts the rows since a break."""

    REMEMBERED: ClassVar = {name: name for name in ("inputs", "sums", "counts")}
    ratio: float
    inputs: int
    sums: Doubles1
    counts: Doubles1

    def __init__(self, ratio: float, channels: int) -> None:
        self.ratio, (self.sums, self.counts) = ratio, np.zeros((2, channels))


@part
def start_afresh(averager: Averager) -> None:
    averager.inputs = 0
    for c in range(len(averager.sums)):
        averager.sums[c] = averager.counts[c] = 0.0


@part
def average(averager: Averager, row: NDArray[np.float32]) -> bool:
    """Take one input, and say whether it completes an output. That replaces the row."""
    margin = 1e-6  # for rounding in the ratio
    averager.inputs += 1
    is_complete = int(averager.inputs / averager.ratio + margin) > int(
        (averager.inputs - 1) / averager.ratio + margin
    )
    for c in range(len(row)):
        if math.isfinite(row[c]):
            averager.sums[c] += row[c]
            averager.counts[c] += 1
        if is_complete:
            row[c] = averager.sums[c] / averager.counts[c]  # NaN if all were missing
            averager.sums[c] = averager.counts[c] = 0.0
    return is_complete
