"""How a flight is known again in another file, which may be of another format or hold only its beginning."""

import math
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from .log import Log

_STRETCH_S, _LEAST_ROWS = 32.0, 8
_SAME_START_S = 5.0  # a JPI download keeps its times to two seconds


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """`sums` has, for each channel, a checksum of each half minute of its readings and of what is left."""

    started: datetime | None
    duration_s: float
    sums: Mapping[str, NDArray[np.uint32]]

    @classmethod
    def of(cls, log: Log) -> "Fingerprint":
        sums = {}
        for name in log.channels:
            own = [block for block in log.blocks if name in block.channels]
            values = np.concatenate([block.data[:, block.channels.index(name)] for block in own])
            values = values[np.isfinite(values)]
            # A power of two, since a rate that is fitted to a part of a flight comes out a little different.
            rows = max(_LEAST_ROWS, 2 ** round(math.log2(_STRETCH_S / own[0].dt)))
            values += 0  # -0.0 becomes 0.0
            if len(values):
                stretches = (values[first : first + rows] for first in range(0, len(values), rows))
                sums[name] = np.fromiter(map(zlib.crc32, stretches), np.uint32)
        return cls(log.started and log.started.replace(tzinfo=None), log.duration_s, sums)

    def is_within(self, other: "Fingerprint") -> bool:
        """Whether `other` has most of these channels, with the same readings and perhaps more after them."""
        if self.started and other.started:
            if abs((self.started - other.started).total_seconds()) > _SAME_START_S:
                return False
        elif all(len(np.unique(sums)) < 3 for sums in self.sums.values()):
            return False  # any two short or idle runs may be alike
        # A cut falls within a stretch, so the last one of a shorter copy cannot be compared.
        end = -1 if self.duration_s < other.duration_s else None
        shared = [(sums[:end], other.sums[name]) for name, sums in self.sums.items() if name in other.sums]
        return 2 * len(shared) > len(self.sums) and all(np.array_equal(a, b[: len(a)]) for a, b in shared)


def copies(prints: Sequence[Fingerprint | None]) -> dict[int, int]:
    """For the place of each flight that is a copy, the place of the fullest one, or of the first of those."""
    known = {place: each for place, each in enumerate(prints) if each}
    found: dict[int, int] = {}
    kept: dict[object, list[int]] = defaultdict(list)  # by start, and by each channel's first checksum
    for place in sorted(known, key=lambda place: (-known[place].duration_s, -len(known[place].sums))):
        own = known[place]
        keys = [*((name, int(sums[0])) for name, sums in own.sums.items()), *filter(None, [own.started])]
        candidates = (other for key in (*islice(keys, 1), own.started) for other in kept[key])
        if (original := next((other for other in candidates if own.is_within(known[other])), None)) is None:
            for key in keys:
                kept[key].append(place)
        else:
            found[place] = original
    return found
