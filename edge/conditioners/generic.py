"""The conditioner of bundles of format 1: each channel's statistics alone, with siblings from their names."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import part
from ...stream.channels.naming import families
from ..bundle.manifest import Manifest
from .aircraft.channel_statistics import LANES, ChannelStatistics, observe, resume
from .aircraft.inheritance import carry_statistics
from .aircraft.row import CurrentRow, begin_row, end_row
from .protocol import Conditioner


class GenericConditioner(Conditioner):
    REMEMBERED: ClassVar = {"_habits": "statistics"}
    predicts = learns_health = True
    row: CurrentRow
    statistics: ChannelStatistics

    def __init__(self, manifest: Manifest, constants: dict[str, NDArray], channels: tuple[str, ...]) -> None:
        super().__init__(manifest, channels, LANES * len(channels))
        self.row = CurrentRow(len(channels), np.arange(len(channels)))
        self.statistics = ChannelStatistics(manifest, *families(channels))

    def inherit(self, earlier: Self) -> set[str]:
        return carry_statistics(self.statistics, earlier.statistics, self.channels, earlier.channels)

    @staticmethod
    @part
    def condition(generic: "GenericConditioner") -> bool:
        if generic.hops.fresh:
            resume(generic.statistics)
        for t in range(generic.hops.count * generic.hop):
            begin_row(generic.row, generic.hops, t)
            observe(generic.statistics, generic.row)
            end_row(generic.row, generic.hops, t, t // generic.hop, LANES)
        return True
