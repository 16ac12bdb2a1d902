"""Flights that their owner takes for healthy."""

import logging
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..edge.batch.folders import listing_of, meant_as_log
from ..stream.block import Block
from ..stream.errors import InputError
from ..stream.readers.detect import read_log
from .progress import counting

log = logging.getLogger("aeromon")


@dataclass(frozen=True, eq=False)
class HealthyFlight:
    """`marks` are checksums of its channels, by which it is known under another name or in another format."""

    name: str
    format: str
    blocks: tuple[Block, ...]
    marks: frozenset[str]

    @property
    def groups(self) -> dict[tuple[str, ...], list[Block]]:
        found: dict[tuple[str, ...], list[Block]] = {}
        for block in self.blocks:
            found.setdefault(block.channels, []).append(block)
        return found

    @property
    def channels(self) -> frozenset[str]:
        return frozenset(name for block in self.blocks for name in block.channels)

    @property
    def hours(self) -> float:
        return max(sum(b.rows * b.dt for b in blocks) for blocks in self.groups.values()) / 3600

    def blanked(self, channel: str, start_s: float = -np.inf, end_s: float = np.inf) -> "HealthyFlight":
        """With no samples of the channel between these times."""
        blocks = list(self.blocks)
        for i, block in enumerate(blocks):
            if channel in block.channels:
                times, data = block.t0 + block.dt * np.arange(block.rows), block.data.copy()
                data[(times >= start_s) & (times <= end_s), block.channels.index(channel)] = np.nan
                blocks[i] = replace(block, data=data)
        return replace(self, blocks=tuple(blocks))


def read_flight(path: str | Path, channels: Sequence[str] | None = None) -> HealthyFlight:
    recording = read_log(path, channels)
    longest = max(recording.blocks, key=lambda block: block.data.size)
    # Flags and settled readings may be the same in any two flights.
    lively = (column for column in longest.data.T if len(np.unique(column[:: 1 + len(column) // 5000])) > 20)
    marks = frozenset(f"{zlib.crc32(column[np.isfinite(column)].tobytes()):08x}" for column in lively)
    return HealthyFlight(str(path), recording.format, recording.blocks, marks)


def read_flights(paths: Sequence[str], channels: Sequence[str] | None = None) -> Iterator[HealthyFlight]:
    """Of files and folders, each flight once. A log that cannot be read is an InputError."""
    listing, seen = listing_of(paths), dict[str, str]()
    for file in counting(listing.files, "files read"):
        try:
            flight = read_flight(file, channels)
        except InputError:
            if file not in listing.folders or meant_as_log(file):
                raise
            log.info("%s: skipped, not a log", file)
            continue
        if 2 * len(twins := [seen[mark] for mark in flight.marks if mark in seen]) > len(flight.marks):
            log.info("%s: skipped, the same flight as %s", file, twins[0])
            continue
        seen |= dict.fromkeys(flight.marks, file)
        yield flight
