"""How a flight is known again in another file, which may be of another format or hold only a part of it."""

import math
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from .block import Block
from .log import Log

_WINDOW = 12  # readings that go into each bit, so one changed reading is missed once in 4,096 times
_SLACK_S = 5.0  # by which two copies' clocks may differ; a JPI download keeps its times to two seconds
_LEAST_CHANGES = 8  # of bit, which tell a flight from an idle run
_KEY_BITS = 32
_ABOUT_EQUAL_S = 30.0
_LONGEST_S = 100 * 86400.0  # a log that seems longer has a clock that jumped


@dataclass(frozen=True, eq=False)
class RollingHash:
    """A bit for each reading of a channel, from it and those just before, so any part can be compared.

    `runs` has a row for each unbroken stretch: its start and end in seconds, and the place of its first bit.
    """

    dt: float
    runs: NDArray[np.float64]
    packed: NDArray[np.uint8]
    count: int
    checksum: int

    @classmethod
    def of(cls, name: str, blocks: Sequence[Block], runs: NDArray[np.float64]) -> "RollingHash":
        values = np.concatenate([block.data[:, block.channels.index(name)] for block in blocks], dtype="f4")
        values[~np.isfinite(values)] = np.nan  # which has many spellings
        values += 0  # -0.0 becomes 0.0
        checksum = zlib.crc32(values.data)
        sums = _scrambled(values.view(np.uint32)).cumsum(dtype=np.uint32)
        sums[_WINDOW:] -= sums[:-_WINDOW]
        return cls(blocks[0].dt, runs, np.packbits(_scrambled(sums) >= 1 << 31), len(values), checksum)

    def bits(self) -> bytes:
        return np.unpackbits(self.packed, count=self.count).tobytes()

    def ends(self) -> tuple[bytes, bytes]:
        bits = self.bits()
        return bits[_WINDOW : _WINDOW + _KEY_BITS], bits[-_KEY_BITS:]

    def shared_with(self, other: "RollingHash", later_s: float) -> bytes | None:
        """Its bits of the times that both have, if it starts `later_s` after `other`. None if they differ."""
        own, others, shared = self.bits(), other.bits(), []
        if abs(later_s) <= _SLACK_S and self.count == other.count and len(self.runs) == len(other.runs) == 1:
            return own if self.checksum == other.checksum else None
        # The rows beside a cut may be damaged, and the first bits after one depend on what came before it.
        slack = math.ceil(_SLACK_S / self.dt) + 1
        for start, end, first in np.add(self.runs, (later_s, later_s, 0)):
            since, until = other.runs[:, 1].searchsorted(start), other.runs[:, 0].searchsorted(end)
            for other_start, other_end, other_first in other.runs[since:until]:
                span = np.array([max(start, other_start), min(end, other_end)])
                low, high = np.rint(first + (span - start) / self.dt).astype(int)
                part = own[low + _WINDOW + slack : max(high - slack, 0)]
                low, high = np.rint(other_first + (span - other_start) / other.dt).astype(int)
                if part not in others[low:high]:
                    return None
                shared.append(part)
        return b"".join(shared)


def _scrambled(words: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """The last step of MurmurHash3, in place."""
    for shift, factor in (16, 0x85EBCA6B), (13, 0xC2B2AE35):
        words ^= words >> shift
        words *= np.uint32(factor)
    return words


def _runs(blocks: Sequence[Block], edges: Mapping[int, NDArray[np.intp]]) -> NDArray[np.float64]:
    runs, first = [], 0
    for block in blocks:
        rows = edges[id(block)]
        runs.append(np.column_stack([block.t0 + block.dt * rows, first + rows[:, 0]]))
        first += block.rows
    return np.concatenate(runs)


def _edges(block: Block) -> NDArray[np.intp]:
    """The first row and the end of each stretch without an empty row, which is what a damaged line leaves."""
    filled = np.isfinite(block.data).any(axis=1)
    return np.flatnonzero(np.diff(filled, prepend=False, append=False)).reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class Fingerprint:
    started: datetime | None
    duration_s: float
    numbered: bool
    channels: Mapping[str, RollingHash]

    @classmethod
    def of(cls, log: Log) -> "Fingerprint":
        channels, edges = {}, {id(block): _edges(block) for block in log.blocks}
        for name in log.channels:
            own = [block for block in log.blocks if name in block.channels]
            if any(np.isfinite(block.data[:, block.channels.index(name)]).any() for block in own):
                channels[name] = RollingHash.of(name, own, _runs(own, edges))
        return cls(log.started and log.started.replace(tzinfo=None), log.duration_s, log.numbered, channels)

    @property
    def fullness(self) -> tuple[float, int]:
        """The seconds that it has readings for, with a bonus for the recorder's number, and its channels."""
        read_s = max((np.diff(each.runs[:, :2]).sum() for each in self.channels.values()), default=0.0)
        return round(read_s + _ABOUT_EQUAL_S * self.numbered, 3), len(self.channels)

    def is_copy_of(self, other: "Fingerprint") -> bool:
        """Whether `other` has most of these channels and of this time, with the same readings."""
        if self.started and other.started:
            later_s = (self.started - other.started).total_seconds()
            overlap = -self.duration_s - _SLACK_S <= later_s <= other.duration_s + _SLACK_S
            return overlap and self._agrees(other, later_s, started_together=abs(later_s) <= _SLACK_S)
        # Without dates, a copy has lost either its end or its beginning.
        return any(self._agrees(other, later_s) for later_s in {0.0, other.duration_s - self.duration_s})

    def _agrees(self, other: "Fingerprint", later_s: float, started_together: bool = False) -> bool:
        pairs = [(own, other.channels[name]) for name, own in self.channels.items() if name in other.channels]
        if 2 * len(pairs) <= len(self.channels):
            return False
        convincing = started_together
        for own, others in pairs:
            if (shared := own.shared_with(others, later_s)) is None:
                return False
            convincing |= 2 * len(shared) > own.count and shared.count(b"\0\1") >= _LEAST_CHANGES
        return convincing

    def days(self) -> range:
        if not self.started:
            return range(0)
        start_s = (self.started - datetime.min).total_seconds()
        end_s = start_s + min(self.duration_s, _LONGEST_S)
        return range(int((start_s - _SLACK_S) // 86400), int(end_s // 86400) + 1)

    def ends(self) -> Iterator[tuple[str, bytes]]:
        return ((name, end) for name, each in self.channels.items() for end in each.ends())


def copies(prints: Sequence[Fingerprint | None]) -> dict[int, int]:
    """For the place of each flight that is a copy, the place of the fullest one, or of the first of those."""
    known = {place: each for place, each in enumerate(prints) if each}
    found: dict[int, int] = {}
    kept: dict[object, list[int]] = defaultdict(list)  # by day, and by each channel's first and last bits
    for place in sorted(known, key=lambda place: known[place].fullness, reverse=True):
        own = known[place]
        days, ends = own.days(), list(own.ends())
        candidates = dict.fromkeys(other for key in (*days, *ends[:2]) for other in kept[key])
        if (original := next((other for other in candidates if own.is_copy_of(known[other])), None)) is None:
            for key in (*days, *ends):
                kept[key].append(place)
        else:
            found[place] = original
    return found
