"""A recorded flight, as the monitor is fed it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from .block import Block
from .origins import Origin, Origins

if TYPE_CHECKING:
    from .readers.recording import Channel
    from .recorder.tape import Tape

__all__ = ["Log", "Origin"]


@dataclass(frozen=True, eq=False)
class Log:
    """One block for each unbroken stretch of each rate group, sorted by `t0`.

    Times are seconds since the file's first sample, running on across a clock that steps back.
    `monitored` names the channels that are read when none are asked for. `notes` says, in
    sentences, what in the file was passed over. `started` is the date and time of the first sample, on
    the file's own clock, where the file leaves no doubt about it. A daemon's recording also has a `tape`.
    `unread` are the channels that were chosen and are in no block, such as blank probes, with the reasons.
    """

    path: Path
    format: str
    blocks: tuple[Block, ...]
    monitored: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    started: datetime | None = None
    origins: Origins = field(default_factory=Origins, repr=False)
    tape: "Tape | None" = field(default=None, repr=False)
    unread: "Mapping[Channel, str]" = field(default_factory=dict, repr=False)

    @property
    def duration_s(self) -> float:
        """The time of the last sample."""
        return round(max((block.end_s - block.dt for block in self.blocks), default=0.0), 9)

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for block in self.blocks for name in block.channels))

    def without(self, channels: Collection[str]) -> "Log":
        if not channels:
            return self
        blocks = []
        for block in self.blocks:
            if kept := [c for c, name in enumerate(block.channels) if name not in channels]:
                names, units = tuple(block.channels[c] for c in kept), block.units
                units = units and tuple(units[c] for c in kept)
                blocks.append(replace(block, channels=names, data=block.data.take(kept, axis=1), units=units))
        return replace(self, blocks=tuple(blocks), tape=None)

    def locate(self, channel: str | None, t_s: float) -> Origin:
        """Where the file has the sample nearest to `t_s`, of this channel or, with None, of any."""
        return self.origins.locate(channel, t_s)

    def gaps(self, dt: float, channels: tuple[str, ...] | None = None) -> list[tuple[float, float]]:
        """For each gap in a rate group: when a sample was due, and when the next one came."""
        group = [block for block in self.blocks if block.dt == dt and channels in (None, block.channels)]
        return [(before.end_s, after.t0) for before, after in pairwise(group)]
