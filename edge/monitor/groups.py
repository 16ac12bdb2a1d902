"""One source's rate groups: which of them a block continues, after what gap, or which it replaces."""

import math
from collections.abc import Mapping
from itertools import chain
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import kernel
from ...kernels.structs import Floats2, Struct, address_of
from ...stream.block import CLOCK_TOLERANCE_S, RATE_TOLERANCE, Block
from ..catalog import Catalog
from ..conditioners.protocol import BRIDGED_ROWS
from ..events import Event, Notice
from . import capacity
from .adapter import Adapter
from .coverage import skip
from .episodes import Episodes
from .intake import NO_PIECE, Pieces
from .speeds import Speeds
from .track import Track

NO_SEQ = -1


class _Numbering(Struct):
    """Of a source's blocks, over all its rate groups."""

    seq: int  # the last one's
    losses: int  # the times that one has gone missing


class RateGroup(Struct):
    dt: float
    due_s: float  # when the next row should be
    numbering: _Numbering
    losses: int  # the source's, as of this group's last block
    last_piece: int
    members: Annotated[NDArray, Track, 1]

    def __init__(self, first: Block, tracks: list[Track], numbering: _Numbering) -> None:
        self.dt, self.due_s, self.units = first.dt, first.t0, first.units
        self.numbering, self.losses = numbering, numbering.losses
        self.tracks, self.members = tracks, np.array([track.address for track in tracks], np.int64)
        # A model of fixed channels has its own meaning for their names.
        self.tells_speeds = any(not track.model.plain_channels for track in tracks)

    @property
    def after_loss(self) -> bool:
        """Whether a block of the source has gone missing since this group's last."""
        return self.losses != self.numbering.losses

    @after_loss.setter
    def after_loss(self, is_lost: bool) -> None:
        self.losses = self.numbering.losses - bool(is_lost)


@kernel
def put(
    group: RateGroup, pieces: Pieces, number: int, samples: Floats2, t0: float, dt: float, seq: int
) -> bool:
    """Queue a block as that piece: as continuous, after a few missing rows, or after a break.

    False if it does not continue the group, since it has a new rate or has restarted.
    """
    if abs(dt / group.dt - 1) > RATE_TOLERANCE:
        return False
    numbering, late_s, piece = group.numbering, t0 - group.due_s, pieces[number]
    numbering.losses += seq != NO_SEQ and numbering.seq != NO_SEQ and seq != numbering.seq + 1
    numbering.seq, after_loss = seq, group.losses != numbering.losses
    if after_loss and t0 < group.due_s - max(CLOCK_TOLERANCE_S, dt):
        return False
    follows = abs(late_s) <= (dt / 2 if after_loss else max(CLOCK_TOLERANCE_S, dt / 2))
    skipped = 0 if follows else round(min(max(late_s / dt, 0.0), 2.0**53))
    piece.address, piece.rows, piece.width = samples.ctypes.data, len(samples), samples.shape[1]
    piece.next = NO_PIECE
    piece.t0, piece.dt, piece.due_s = t0, dt, group.due_s
    piece.bridged = skipped if skipped <= BRIDGED_ROWS else 0
    piece.follows = follows or piece.bridged > 0
    for k in range(len(group.members)):
        track = group.members[k]
        if not piece.follows:
            skip(track.intake.coverage, math.ceil(skipped / track.adapter.ratio))
        if track.intake.piece == NO_PIECE:
            track.intake.piece, track.waiting.tracks[track.waiting.count] = number, address_of(track)
            track.waiting.count += 1
        else:
            pieces[group.last_piece].next = number
    group.due_s, group.losses, group.last_piece = t0 + len(samples) * dt, numbering.losses, number
    return True


class WatchedSource:
    """Its `groups` are by their channels."""

    def __init__(self, episodes: Episodes) -> None:
        self.episodes, self.speeds, self.numbering = episodes, Speeds(), _Numbering()
        self.seq = None
        self.groups: dict[tuple[str, ...], RateGroup] = {}

    @property
    def seq(self) -> int | None:
        return None if self.numbering.seq == NO_SEQ else self.numbering.seq

    @seq.setter
    def seq(self, seq: int | None) -> None:
        self.numbering.seq = NO_SEQ if seq is None else seq

    @property
    def tracks(self) -> list[Track]:
        return [track for group in self.groups.values() for track in group.tracks]

    @property
    def channel_count(self) -> int:
        return sum(map(len, self.groups))

    def displaced(self, block: Block) -> list[tuple[str, ...]]:
        """The groups that a new one of the block's channels would replace."""
        return [channels for channels in self.groups if not set(channels).isdisjoint(block.channels)]

    def open(self, block: Block, catalog: Catalog, events: list[Event], long_steps: bool) -> RateGroup:
        """A new group that begins with the block, and a track for each model that takes part of it."""
        causes = catalog.misfits([block]) or catalog.near_misses(block)
        notices, tracks = [Notice(block.source, cause) for cause in causes], []
        for model, columns in catalog.route(block.channels, block.dt, block.source):
            adapter = Adapter(model, columns, block, catalog.config)
            tracks.append(Track(model, block, adapter, self.episodes, self.speeds, long_steps))
            text = f"model {model.name} watches {len(columns)} channels at {1 / block.dt:.4g} Hz"
            if adapter.ratio != 1:
                text += f", filtered down to {model.bundle.manifest.rate_hz:.4g} Hz"
            notices.append(Notice(block.source, text))
        for channels in self.displaced(block):
            gone = self.groups.pop(channels)
            for channel in (name for name in channels if name not in block.channels):
                events += self.episodes.lose(channel, gone.due_s, gone.due_s)
        events += notices
        self.groups[block.channels] = RateGroup(block, tracks, self.numbering)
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
