"""A recorded flight, as the monitor is fed it."""

from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from .block import Block
from .origins import Origin, Origins

__all__ = ["Log", "Origin"]


@dataclass(frozen=True, eq=False)
class Log:
    """One block for each unbroken stretch of each rate group, sorted by `t0`.

    Times are seconds since the file's first sample, running on across a clock that steps back.
    `monitored` names the channels that are read when none are asked for. `notes` says, in
    sentences, what in the file was passed over. `started` is the date and time of the first sample, on
    the file's own clock, where the file leaves no doubt about it.
    """

    path: Path
    format: str
    blocks: tuple[Block, ...]
    monitored: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    started: datetime | None = None
    origins: Origins = field(default_factory=Origins, repr=False)

    @property
    def duration_s(self) -> float:
        """The time of the last sample."""
        return round(max((block.end_s - block.dt for block in self.blocks), default=0.0), 9)

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for block in self.blocks for name in block.channels))

    def locate(self, channel: str | None, t_s: float) -> Origin:
        """Where the file has the sample nearest to `t_s`, of this channel or, with None, of any."""
        return self.origins.locate(channel, t_s)

    def gaps(self, dt: float) -> list[tuple[float, float]]:
        """For each gap in a rate group: when a sample was due, and when the next one came."""
        group = [block for block in self.blocks if block.dt == dt]
        return [(before.end_s, after.t0) for before, after in pairwise(group)]
