"""Brings a source's channels to a model's units and rate."""

from typing import ClassVar

import numpy as np

from ...kernels.structs import Doubles1, Ints1, Struct
from ...stream.block import Block
from ...stream.channels.units import Conversion, differ
from ..catalog import Model
from ..config import Config
from .resampler import Resampler


class Adapter(Struct):
    """For the `taken` columns of the blocks from `first` on. A model of any channels needs no conversion.

    `ratio` is the source's samples to each of the model's.
    `clashes` are the channels whose stated unit is not the model's, which leave nothing to be checked.
    """

    REMEMBERED: ClassVar = {"_resampler": "resampler"}
    taken: Ints1
    scales: Doubles1
    offsets: Doubles1
    ratio: float
    resampler: Resampler | None
    has_clash: bool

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
        # Adding −0 changes no number, and adding 0 would change a −0.
        conversions = conversions or [Conversion()] * len(taken)
        self.scales, self.offsets = np.array(
            [[c.scale for c in conversions], [c.offset or -0.0 for c in conversions]], float
        )
        self.taken, self.ratio = np.array(taken), model.ratio(first.dt)
        self.resampler = Resampler(self.ratio, len(taken)) if self.ratio != 1 else None
        self.has_clash = bool(self.clashes)
