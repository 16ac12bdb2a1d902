"""One source's rate groups: which of them a block continues, after what gap, or which it replaces."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import numpy as np

from ...stream.block import CLOCK_TOLERANCE_S, RATE_TOLERANCE, Block
from ..catalog import Catalog
from ..conditioners.protocol import BRIDGED_ROWS
from ..events import Event, Notice
from . import capacity
from .adapter import Adapter
from .episodes import Episodes
from .speeds import Speeds
from .track import Track


@dataclass
class RateGroup:
    dt: float
    units: tuple[str, ...] | None
    tracks: list[Track]
    due_s: float  # when the next row should be
    after_loss: bool = False  # a message of the source has gone missing since this group's last

    @cached_property
    def tells_speeds(self) -> bool:
        """A model of fixed channels has its own meaning for their names."""
        return any(not track.model.plain_channels for track in self.tracks)

    def put(self, block: Block) -> None:
        """Pass the block on: as continuous, after a few missing rows, or after a break."""
        samples, late_s = np.ascontiguousarray(block.data, np.float32), block.t0 - self.due_s
        tolerance = block.dt / 2 if self.after_loss else max(CLOCK_TOLERANCE_S, block.dt / 2)
        follows = abs(late_s) <= tolerance
        skipped = 0 if follows else round(min(max(late_s / block.dt, 0), 2**53))
        if 0 < skipped <= BRIDGED_ROWS:
            nothing = np.full((skipped, len(block.channels)), np.nan, np.float32)
            for track in self.tracks:
                track.put(replace(block, t0=self.due_s), nothing, True, 0)
            follows, skipped = True, 0
        for track in self.tracks:
            track.put(block, samples, follows, skipped)
        self.due_s, self.after_loss = block.t0 + len(samples) * block.dt, False


@dataclass
class WatchedSource:
    """`groups` are by their channels, and `seq` is that of the last block."""

    episodes: Episodes
    groups: dict[tuple[str, ...], RateGroup] = field(default_factory=dict)
    seq: int | None = None
    speeds: Speeds = field(default_factory=Speeds)

    @property
    def tracks(self) -> list[Track]:
        return [track for group in self.groups.values() for track in group.tracks]

    @property
    def channel_count(self) -> int:
        return sum(map(len, self.groups))

    def continued(self, block: Block) -> RateGroup | None:
        """The group that the block continues, unless it is new, has a new rate, or has restarted."""
        group = self.groups.get(block.channels)
        if group is None or abs(block.dt / group.dt - 1) > RATE_TOLERANCE:
            return None
        if block.seq is not None and self.seq is not None and block.seq != self.seq + 1:
            for other in self.groups.values():
                other.after_loss = True
        self.seq = block.seq
        restarted = group.after_loss and block.t0 < group.due_s - max(CLOCK_TOLERANCE_S, block.dt)
        return None if restarted else group

    def displaced(self, block: Block) -> list[tuple[str, ...]]:
        """The groups that a new one of the block's channels would replace."""
        return [channels for channels in self.groups if not set(channels).isdisjoint(block.channels)]

    def open(self, block: Block, catalog: Catalog, events: list[Event], long_steps: bool) -> RateGroup:
        """A new group that begins with the block, and a track for each model that takes part of it."""
        for channels in self.displaced(block):
            gone = self.groups.pop(channels)
            for channel in (name for name in channels if name not in block.channels):
                events += self.episodes.lose(channel, gone.due_s, gone.due_s)
        causes = catalog.misfits([block]) or catalog.near_misses(block)
        events += [Notice(block.source, cause) for cause in causes]
        tracks = []
        for model, columns in catalog.route(block.channels, block.dt, block.source):
            adapter = Adapter(model, columns, block, catalog.config)
            tracks.append(Track(model, block, adapter, self.episodes, self.speeds, long_steps))
            text = f"model {model.name} watches {len(columns)} channels at {1 / block.dt:.4g} Hz"
            if adapter.ratio != 1:
                text += f", filtered down to {model.bundle.manifest.rate_hz:.4g} Hz"
            events.append(Notice(block.source, text))
        self.seq = block.seq
        self.groups[block.channels] = RateGroup(block.dt, block.units, tracks, block.t0)
        # A source that keeps renaming its channels leaves a `no_data` on each. The oldest are closed.
        if (excess := len(self.episodes.open) - capacity.MAX_SOURCE_ALARMS) > 0:
            sent = {None, *chain(*self.groups)}
            for name in [name for name in self.episodes.silences if name not in sent][:excess]:
                events += self.episodes.regain(name, block.t0) + self.episodes.diagnose(name, None, block.t0)
        return self.groups[block.channels]

    def silence(self, only: tuple[str, ...] | None) -> list[Event]:
        events: list[Event] = []
        for channels, group in self.groups.items():
            if only in (None, channels):
                events += (a for name in channels for a in self.episodes.lose(name, group.due_s, group.due_s))
                for track in group.tracks:
                    track.absences.is_lost[:] = True
        return events


def over_limit(block: Block, sources: Mapping[str, WatchedSource], channels_in_all: int) -> str | None:
    """Why a new group may not be opened for the block."""
    source = sources.get(block.source)
    if source is None and len(sources) >= capacity.MAX_SOURCES:
        return f"at most {capacity.MAX_SOURCES} sources can be watched"
    groups, displaced = (source.groups, source.displaced(block)) if source else ({}, [])
    growth = len(block.channels) - sum(map(len, displaced))
    if len(groups) - len(displaced) >= capacity.MAX_GROUPS:
        return f"a source may have at most {capacity.MAX_GROUPS} rate groups"
    if sum(map(len, groups)) + growth > capacity.MAX_CHANNELS:
        return f"a source may have at most {capacity.MAX_CHANNELS} channels"
    if channels_in_all + growth > capacity.MAX_TOTAL_CHANNELS:
        return f"at most {capacity.MAX_TOTAL_CHANNELS} channels can be watched in all"
    return None
