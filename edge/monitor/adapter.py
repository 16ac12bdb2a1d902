"""Brings a source's channels to a model's names, units and rate."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ...kernels.structs import Doubles1, Ints1, Struct
from ...stream.block import Block
from ...stream.channels.abbreviations import spelled_out
from ...stream.channels.naming import plain_name, unit_of
from ...stream.channels.units import Conversion
from ..bundle.fitted_part import averaging_for
from ..catalog import Model, mapped_unit
from ..config import Config
from .averager import Averager
from .picker import Picker
from .resampler import Resampler


class Adapter(Struct):
    """For the `taken` columns of the blocks from `first` on. A model of any channels needs no conversion.

    `ratio` is the source's samples to each of the model's.
    `clashes` are the channels whose stated unit cannot be converted, which leave nothing to be checked.
    `names` are the channels' by the config, and `known_as` are those that the conditioner goes by.
    `stated` are the channels' units as they are sent. A model of parts takes any unit, and is `told` which.
    """

    REMEMBERED: ClassVar = {"_resampler": "resampler", "_picker": "picker", "averager": "averager"}
    taken: Ints1
    scales: Doubles1
    offsets: Doubles1
    ratio: float
    filters: bool
    resampler: Resampler | None
    picks: bool
    picker: Picker | None
    averages: bool
    averager: Averager | None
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
        own = zip(map(plain_name, manifest.channels), manifest.units, strict=True)
        units = tuple(unit for name, unit in own if name in map(plain_name, self.names))
        units = manifest.aircraft.units_of(self.names, first.dt) if manifest.aircraft else units
        part = manifest.parts[manifest.part_of(self.names)] if manifest.parts else None
        units = part.units if part else units
        if not (manifest.aircraft or manifest.channels or manifest.of_parts):
            self.known_as = (
                tuple(recalled[first.channels[c]] for c in taken) if recalled else spelled_out(self.names)
            )
        self.stated = tuple(
            (first.units[c] if first.units else "") or unit_of(first.channels[c]) for c in taken
        )
        self.clashes, conversions, self.told = list[str](), [], tuple[str, ...]()
        if manifest.of_parts and not part:
            self.told = tuple(mapped_unit(every[c], unit) for c, unit in zip(taken, self.stated, strict=True))
            conversions = [Conversion(every[c].scale, every[c].offset) for c in taken]
        for c, unit, stated in zip(taken, units, self.stated, strict=False):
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
        if manifest.of_parts and manifest.rate_hz is None:
            self.ratio = part.ratio(first.dt) if part else averaging_for(min(1 / first.dt, 1e9))
        self.averages = self.ratio != 1 and manifest.rate_hz is None
        self.averager = Averager(self.ratio, len(taken)) if self.averages else None
        self.picks = self.ratio < 1 or (self.ratio > 1 and manifest.of_parts and not self.averages)
        self.filters = self.ratio > 1 and not manifest.of_parts
        self.picker = Picker(self.ratio) if self.picks else None
        self.resampler = Resampler(self.ratio, len(taken)) if self.filters else None
        self.has_clash = bool(self.clashes)

    def as_sent(self, c: int, samples: NDArray[np.float32]) -> NDArray[np.float64]:
        """One channel's samples, back in the source's unit."""
        return (samples - self.offsets[c]) / self.scales[c]
