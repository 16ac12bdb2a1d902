"""Flights that their owner takes for healthy."""

import logging
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from ..edge.batch.folders import listing_of, meant_as_log
from ..stream.block import Block
from ..stream.channels.corrections import Corrections
from ..stream.errors import InputError
from ..stream.fingerprint import Fingerprint, copies
from ..stream.log import Log, beside, in_runs
from ..stream.readers.detect import LogFile, read_log
from .progress import counting

log = logging.getLogger("aeromon")


@dataclass(frozen=True, eq=False)
class HealthyFlight:
    """`marks` are checksums of its channels, by which it is known under another name or in another format.

    `blocks` has the monitored channels, and `context` those beside them that part models use, such as
    airspeed. `kind` is the aircraft type, where that is known.
    """

    name: str
    format: str
    blocks: tuple[Block, ...]
    marks: frozenset[str]
    kind: str = ""
    context: tuple[Block, ...] = ()

    @classmethod
    def of(cls, recording: Log) -> "HealthyFlight":
        longest = max(recording.blocks, key=lambda block: block.data.size)
        # Flags and settled readings may be the same in any two flights.
        lively = (c for c in longest.data.T if len(np.unique(c[:: 1 + len(c) // 5000])) > 20)
        marks = frozenset(f"{zlib.crc32(column[np.isfinite(column)].tobytes()):08x}" for column in lively)
        context = tuple(block.only(block.context) for block in recording.with_context() if block.context)
        blocks = in_runs(recording.blocks, recording.restarts)
        return cls(recording.title, recording.format, blocks, marks, context=context)

    @property
    def joined(self) -> tuple[Block, ...]:
        """The blocks with their context, as a replay feeds them to the monitor."""
        return beside(self.blocks, self.context)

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
    return HealthyFlight.of(read_log(path, channels))


def read_flights(
    paths: Sequence[str],
    channels: Sequence[str] | None = None,
    flights: Sequence[int] = (),
    corrections: Corrections | None = None,
) -> Iterator[HealthyFlight]:
    """Of files and folders, each flight once, from its fullest copy; or only those numbered `flights`.

    A log that cannot be read is an InputError.
    """
    listing = listing_of(paths)
    found: list[tuple[str, int, str, Fingerprint]] = []

    def survey(name: str, file: LogFile, place: int) -> tuple[str, int, str, Fingerprint]:
        return name, place, file.title(place), Fingerprint.of(file.read(place, channels))

    # The files are read twice, since all their flights may not fit in memory together.
    opened = lru_cache(1)(partial(LogFile.open, corrections=corrections))
    numbers = set[int]()
    for name in counting(listing.files, "files read"):
        try:
            file = opened(name)
            numbers.update(file.numbers)
            if (own := [n for n in flights if n in file.numbers]) or not flights:
                found += file.each(partial(survey, name, file), *own)
        except InputError:
            if name not in listing.folders or meant_as_log(name):
                raise
            log.info("%s: skipped, not a log", name)
    if absent := [number for number in flights if number not in numbers]:
        raise InputError(f"{', '.join(paths)}: there is no flight {absent[0]}; `aeromon inspect` lists them")
    again, seen = copies([fingerprint for *_, fingerprint in found]), dict[str, str]()
    for index, (name, place, title, _) in enumerate(found):
        if index in again:
            log.info("%s: skipped, the same flight as %s", title, found[again[index]][2])
            continue
        flight = HealthyFlight.of(opened(name).read(place, channels))
        # The marks know a copy whose date or channels' names were changed.
        if 2 * len(twins := [seen[mark] for mark in flight.marks if mark in seen]) > len(flight.marks):
            log.info("%s: skipped, the same flight as %s", title, twins[0])
            continue
        seen |= dict.fromkeys(flight.marks, title)
        yield flight
