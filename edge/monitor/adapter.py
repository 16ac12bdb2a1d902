"""Brings a source's channels to a model's units and rate."""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import kernel
from ...kernels.structs import Doubles1, Floats2, Ints1, Struct
from ...stream.block import Block
from ...stream.channels.units import Conversion, differ
from ..catalog import Model
from ..config import Config
from .resampler import Resampler


class Adapter(Struct):
    """For the `taken` columns of the blocks from `first` on. A model of any channels needs no conversion.

    `ratio` is the source's samples to each of the model's. If it `is_idle`, the blocks need nothing done.
    `clashes` are the channels whose stated unit is not the model's, which leave nothing to be checked.
    """

    REMEMBERED: ClassVar = {"_resampler": "resampler"}
    taken: Ints1
    scales: Doubles1
    offsets: Doubles1

    def __init__(self, model: Model, taken: tuple[int, ...], first: Block, config: Config) -> None:
        mappings, units = config.mappings(first.source, first.channels), model.bundle.manifest.units
        if aircraft := model.bundle.manifest.aircraft:
            units = aircraft.units_of([mappings[c].name for c in taken], first.dt)
        conversions = [mappings[c].conversion_to(unit) for c, unit in zip(taken, units, strict=False)]
        self.clashes = [
            f"{first.channels[c]} is in {first.units[c]}, not {unit} (a --config can convert it)"
            for c, unit, conversion in zip(taken, units, conversions, strict=False)
            if first.units
            and differ(first.units[c], unit)
            and not mappings[c].unit
            and conversion == Conversion()
        ]
        conversions = conversions or [Conversion()] * len(taken)
        self.scales, self.offsets = np.array(
            [[c.scale for c in conversions], [c.offset for c in conversions]], float
        )
        self.taken, self.ratio = np.array(taken), model.ratio(first.dt)
        self.resampler = Resampler(self.ratio, len(taken)) if self.ratio != 1 else None
        self.is_idle = self.ratio == 1 and set(conversions) == {Conversion()}

    def adapt(self, samples: NDArray[np.float32], follows: bool) -> tuple[NDArray[np.float32], float]:
        """The model's samples, and the row at which the first became known: no verdict may seem early."""
        converted = np.empty((len(samples), len(self.taken)), np.float32)
        _convert(self, samples, converted)
        if self.resampler is None:
            return converted, 0
        if not follows:
            self.resampler.restart()
        return self.resampler.process(converted)


@kernel
def _convert(adapter: Adapter, samples: Floats2, converted: Floats2) -> None:
    for row in range(len(samples)):
        for c in range(len(adapter.taken)):
            converted[row, c] = samples[row, adapter.taken[c]] * adapter.scales[c] + adapter.offsets[c]
