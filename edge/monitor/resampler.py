"""Low-pass filters a fast source down to a model's rate, at any ratio, from past samples only."""

import math
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import kernel
from ...kernels.structs import Bools2, Doubles1, Doubles2, Floats2, Struct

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
        self.ratio, self.filter, self.held = ratio, _FILTER, np.empty(channels + 1)
        self.sums, self.heard = np.empty((SPAN, channels + 1)), np.empty((SPAN, channels), np.bool_)
        self.restart()

    def restart(self) -> None:
        """The next input does not follow the last."""
        self.sums[:], self.heard[:], self.held[:-1], self.held[-1] = 0, False, np.nan, 1
        self.inputs = self.outputs = 0

    def is_sound(self) -> bool:
        """Each output is given by the first input that lies beyond its span."""
        given = max(0, math.floor((self.inputs - 1) / self.ratio) - SPAN + 1)
        return self.inputs >= 0 and self.outputs == given

    def process(self, samples: NDArray[np.float32]) -> tuple[NDArray[np.float32], float]:
        """The outputs that these inputs complete, and at which of their rows the first was due."""
        due = (self.outputs + SPAN) * self.ratio - self.inputs
        out = np.empty((math.ceil(len(samples) / self.ratio) + 1, samples.shape[1]), np.float32)
        return out[: _resample(self, samples, out)], due


@kernel
def _resample(resampler: Resampler, samples: Floats2, out: Floats2) -> int:
    sums, heard, held, table = resampler.sums, resampler.heard, resampler.held, resampler.filter
    inputs, outputs, ratio = resampler.inputs, resampler.outputs, resampler.ratio
    channels, oldest = samples.shape[1], outputs
    for row in range(len(samples)):
        place = (inputs + row) / ratio
        if place >= oldest + SPAN:
            slot = oldest % SPAN
            for c in range(channels):
                out[oldest - outputs, c] = sums[slot, c] / sums[slot, channels] if heard[slot, c] else np.nan
                sums[slot, c], heard[slot, c] = 0, False
            sums[slot, channels] = 0
            oldest += 1
        centre = int(place + 0.5) - SPAN // 2
        for c in range(channels):
            if math.isfinite(samples[row, c]):
                held[c] = samples[row, c]
                if centre >= 0:
                    heard[centre % SPAN, c] = True
        for k in range(oldest, int(place) + 1):
            at = (place - k) * _STEPS
            weight = table[int(at)] + (at - int(at)) * (table[int(at) + 1] - table[int(at)])
            for c in range(channels + 1):
                sums[k % SPAN, c] += weight * held[c]
    resampler.inputs, resampler.outputs = inputs + len(samples), oldest
    return oldest - outputs
