"""The conditioner of bundles of format 1: each channel's statistics alone, with siblings from their names."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import kernel
from ...kernels.structs import Ints1, struct_at
from ...stream.channels.naming import families
from ..bundle.manifest import Manifest
from .aircraft.channel_statistics import LANES, ChannelStatistics, observe, resume
from .aircraft.row import Row, begin_row, end_row
from .protocol import Conditioner


class GenericConditioner(Conditioner):
    REMEMBERED: ClassVar = {"_habits": "statistics"}
    predicts = True
    row: Row
    statistics: ChannelStatistics

    def __init__(self, manifest: Manifest, constants: dict[str, NDArray], channels: tuple[str, ...]) -> None:
        super().__init__(manifest, channels, LANES * len(channels))
        self.row = Row(len(channels), np.arange(len(channels)))
        self.statistics = ChannelStatistics(manifest, *families(channels))

    @classmethod
    def condition_each(cls, conditioners: Sequence[Self], addresses: NDArray[np.int64]) -> None:
        _condition_each(conditioners[0], addresses)


@kernel
def _condition_each(like: GenericConditioner, addresses: Ints1) -> None:
    for i in range(len(addresses)):
        generic = struct_at(like, addresses[i])
        if generic.hops.fresh:
            resume(generic.statistics)
        for t in range(generic.hops.count * generic.hop):
            begin_row(generic.row, generic.hops, t)
            observe(generic.statistics, generic.row)
            end_row(generic.row, generic.hops, t, t // generic.hop, LANES)
