"""Brings a source's channels to a model's names, units and rate."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from ...kernels.structs import Doubles1, Ints1, Struct
from ...stream.block import Block
from ...stream.channels.abbreviations import spelled_out
from ...stream.channels.naming import unit_of
from ...stream.channels.units import Conversion
from ..catalog import Model
from ..config import Config
from .resampler import Resampler


class Adapter(Struct):
    """For the `taken` columns of the blocks from `first` on. A model of any channels needs no conversion.

    `ratio` is the source's samples to each of the model's.
    `clashes` are the channels whose stated unit cannot be converted, which leave nothing to be checked.
    `names` are the channels' by the config, and `known_as` are those that the conditioner goes by.
    """

    REMEMBERED: ClassVar = {"_resampler": "resampler"}
    taken: Ints1
    scales: Doubles1
    offsets: Doubles1
    ratio: float
    resampler: Resampler | None
    has_clash: bool

    def __init__(
        self,
        model: Model,
        taken: tuple[int, ...],
        first: Block,
        config: Config,
        recalled: Mapping[str, str] | None = None,
    ) -> None:
        every, manifest = config.mappings(first.source, first.channels), model.bundle.manifest
        self.names = self.known_as = tuple(every[c].name for c in taken)
        units = manifest.aircraft.units_of(self.names, first.dt) if manifest.aircraft else manifest.units
        if not (manifest.aircraft or manifest.channels):
            self.known_as = (
                tuple(recalled[first.channels[c]] for c in taken) if recalled else spelled_out(self.names)
            )
        self.clashes, conversions = list[str](), []
        for c, unit in zip(taken, units, strict=False):
            stated = (first.units[c] if first.units else "") or unit_of(first.channels[c])
            try:
                conversions.append(every[c].conversion_to(unit, stated))
            except ValueError as error:
                conversions.append(Conversion())
                self.clashes.append(
                    f"{first.channels[c]} is in {stated}, not {unit}: {error} (a --config can give a scale)"
                )
        # Adding −0 changes no number, and adding 0 would change a −0.
        conversions = conversions or [Conversion()] * len(taken)
        self.scales, self.offsets = np.array(
            [[c.scale for c in conversions], [c.offset or -0.0 for c in conversions]], float
        )
        self.taken, self.ratio = np.array(taken), model.ratio(first.dt)
        self.resampler = Resampler(self.ratio, len(taken)) if self.ratio != 1 else None
        self.has_clash = bool(self.clashes)
