"""Brings a source's channels to a model's units and rate."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...stream.block import Block
from ...stream.channels.units import Conversion, differ
from ..catalog import Model
from ..config import Config
from .resampler import Resampler


class Adapter:
    """`ratio` is the source's samples to each of the model's. `columns` are the model's, in what it gives.

    `clashes` are the channels whose stated unit is not the model's, which leave nothing to be checked.
    """

    REMEMBERED = ("_resampler",)

    def __init__(
        self,
        columns: tuple[int, ...],
        conversions: Sequence[Conversion],
        ratio: float,
        clashes: Sequence[str],
    ) -> None:
        self.clashes = tuple(clashes)
        self.ratio, self._taken = ratio, list(columns)
        self._scales, self._offsets = np.array([(c.scale, c.offset) for c in conversions], float).T
        self._resampler = Resampler(ratio, len(columns)) if ratio != 1 else None
        self._idle = ratio == 1 and set(conversions) == {Conversion()}
        self.columns = columns if self._idle else tuple(range(len(columns)))

    def adapt(self, block: Block, follows: bool) -> Block:
        """A filtered sample bears the time at which it became known, so no verdict seems early."""
        if self._idle:
            return block
        with np.errstate(over="ignore"):
            data = np.ascontiguousarray(block.data[:, self._taken] * self._scales + self._offsets, np.float32)
        block = replace(block, channels=tuple(block.channels[c] for c in self._taken), data=data, units=None)
        if self._resampler is None:
            return block
        if not follows:
            self._resampler.restart()
        data, due = self._resampler.process(data)
        return replace(block, t0=block.t0 + due * block.dt, dt=block.dt * self.ratio, data=data)

    def as_read(self, values: NDArray) -> NDArray:
        """Rows of the model's channels, back in the source's units."""
        return values if self._idle else (values - self._offsets) / self._scales


def adapter_for(config: Config, model: Model, columns: tuple[int, ...], first: Block) -> Adapter:
    """For one of the block's routes. A model of any channels takes them as they are."""
    mappings, units = config.mappings(first.source, first.channels), model.bundle.manifest.units
    if aircraft := model.bundle.manifest.aircraft:
        units = aircraft.units_of([mappings[c].name for c in columns], first.dt)
    conversions = [mappings[c].conversion_to(unit) for c, unit in zip(columns, units, strict=False)]
    clashes = [
        f"{first.channels[c]} is in {first.units[c]}, not {unit} (a --config can convert it)"
        for c, unit, conversion in zip(columns, units, conversions, strict=False)
        if first.units
        and differ(first.units[c], unit)
        and not mappings[c].unit
        and conversion == Conversion()
    ]
    return Adapter(columns, conversions or [Conversion()] * len(columns), model.ratio(first.dt), clashes)
