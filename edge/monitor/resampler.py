"""Low-pass filters a fast source down to a model's rate, at any ratio, from past samples only."""

import math
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import part
from ...kernels.structs import Bools2, Doubles1, Doubles2, Struct

SPAN = 16  # output samples that the filter covers; it delays a signal by half of them
_STEPS = 256  # entries of the filter's table for each output sample
_OFFSETS = np.linspace(-SPAN / 2, SPAN / 2, SPAN * _STEPS + 1)
# A sinc that cuts at half the output rate. It is flat to 0.35 of that rate, and 60 dB down from 0.65.
_FILTER = np.append(np.sinc(_OFFSETS) * np.kaiser(len(_OFFSETS), 6.5), 0.0)


class Resampler(Struct):
    """Input n lies at n / `ratio` on the output's scale, and output k sums those from k to k + SPAN.

    Each input is added to the outputs in progress as it comes, so memory does not grow with the ratio and
    how the samples were cut cannot matter. A missing input repeats the last, and an output is missing
    when all the inputs at its centre were.
    """

    REMEMBERED: ClassVar = {f"_{name}": name for name in ("sums", "heard", "held", "inputs", "outputs")}
    ratio: float
    filter: Doubles1
    sums: Doubles2  # the last column sums the weights
    heard: Bools2
    held: Doubles1
    inputs: int
    outputs: int

    def __init__(self, ratio: float, channels: int) -> None:
        self.ratio, self.filter, self.held = ratio, _FILTER, np.zeros(channels + 1)
        self.sums, self.heard = np.zeros((SPAN, channels + 1)), np.zeros((SPAN, channels), np.bool_)

    def is_sound(self) -> bool:
        """Each output is given by the first input that lies beyond its span."""
        given = max(0, math.floor((self.inputs - 1) / self.ratio) - SPAN + 1)
        return self.inputs >= 0 and self.outputs == given


@part
def begin(resampler: Resampler, follows: bool) -> None:
    """Before each block. The filter starts afresh unless the block `follows` an earlier one."""
    if follows and resampler.inputs:
        return
    resampler.inputs = resampler.outputs = 0
    for c in range(len(resampler.held)):
        resampler.held[c] = math.nan if c < resampler.heard.shape[1] else 1.0
        for slot in range(SPAN):
            resampler.sums[slot, c], resampler.heard[slot, max(c - 1, 0)] = 0, False


@part
def resample(resampler: Resampler, row: NDArray[np.float32]) -> float:
    """Take one input. If that completes an output, it replaces the row, and the result says how many inputs
    later it became known, from −1 to 0, so that no verdict seems early. Otherwise the result is NaN."""
    sums, heard, held = resampler.sums, resampler.heard, resampler.held
    table, channels = resampler.filter, len(row)
    place, slot, known = resampler.inputs / resampler.ratio, resampler.outputs % SPAN, math.nan
    is_complete, centre = place >= resampler.outputs + SPAN, int(place + 0.5) - SPAN // 2
    for c in range(channels):
        sample = row[c]
        if is_complete:
            row[c] = sums[slot, c] / sums[slot, channels] if heard[slot, c] else math.nan
            sums[slot, c], heard[slot, c] = 0, False
        if math.isfinite(sample):
            held[c] = sample
            heard[centre % SPAN, c] |= centre >= 0
    if is_complete:
        known, sums[slot, channels] = (resampler.outputs + SPAN) * resampler.ratio - resampler.inputs, 0
        resampler.outputs += 1
    for k in range(resampler.outputs, int(place) + 1):
        at = (place - k) * _STEPS
        weight = table[int(at)] + (at - int(at)) * (table[int(at) + 1] - table[int(at)])
        for c in range(channels + 1):
            sums[k % SPAN, c] += weight * held[c]
    resampler.inputs += 1
    return known
