"""A rate group: whether a block continues it, and after what gap, resend or step of the clock."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import kernel, part
from ...kernels.structs import Floats2, Struct, address_of
from ...stream.block import CLOCK_TOLERANCE_S, RATE_TOLERANCE, Block
from ...stream.channels.units import differ
from ..conditioners.protocol import BRIDGED_ROWS
from ..config import Mapping
from .coverage import skip
from .intake import NO_PIECE, Piece, Pieces
from .limit_watch import LimitWatch
from .seams import RecentRows, is_jitter, keep_rows, resent_rows, runs_on
from .speeds import told_columns
from .track import Track

NO_SEQ = -1
# How a block joins its group. An ALIEN one is not taken: it has another rate, or begins another run.
USUAL, RESENT, RESTARTED, STEPPED, ALIEN = range(5)


class Numbering(Struct):
    """Of a source's blocks, over all its rate groups."""

    seq: int  # the last one's
    losses: int  # the times that one has gone missing
    blocks: int
    epoch: int  # the times that its clock has gone back


class RateGroup(Struct):
    """Each of its `sensors` is watched by one track. Its `context` is what only `part_tracks` may read."""

    dt: float
    t0: float  # of its last block
    due_s: float  # when the next row should be
    pace: float  # how far `t0` advanced to a STEPPED block, as a share of how far it should have
    numbering: Numbering
    losses: int  # the source's, as of this group's last block
    epoch: int  # and likewise
    is_finished: bool  # its source has said so, and its next block begins another run
    has_gap: bool  # its source has said that the next block does not continue the last
    recent: RecentRows
    last_piece: int
    members: Annotated[NDArray, Track, 1]

    def __init__(
        self, first: Block, tracks: list[Track], numbering: Numbering, mappings: Sequence[Mapping]
    ) -> None:
        names, self.roles = [m.name for m in mappings], tuple(m.role for m in mappings)  # by the config
        self.dt, self.t0, self.due_s, self.units = first.dt, math.nan, first.t0, first.units
        self.began_s = first.t0  # its run did
        self.limits = first.limits
        self.watch: LimitWatch | None = None  # of its limits, if it has any
        self.numbering, self.losses = numbering, numbering.losses
        self.recent = RecentRows(len(first.channels))
        self.epoch, self.members = numbering.epoch, np.array([track.address for track in tracks], np.int64)
        self.tracks = [track for track in tracks if not track.of_parts]
        self.part_tracks = [track for track in tracks if track.of_parts]
        known = {c: n for t in self.tracks for c, n in zip(t.channels, t.conditioner.stands_for, strict=True)}
        watched = {channel for track in tracks for channel in track.watches}
        self.sensors = tuple(channel for channel in first.channels if channel in watched)
        self.context = tuple(channel for channel in first.channels if channel not in known)
        # A model of fixed channels has its own meaning for their names.
        is_fixed = bool(self.tracks) and all(track.model.plain_channels for track in self.tracks)
        self.told = (
            {}
            if is_fixed
            else told_columns(first, tuple(map(known.get, first.channels, names)), self.context)
        )

    def has_rate_of(self, block: Block) -> bool:
        return abs(block.dt / self.dt - 1) <= RATE_TOLERANCE

    def clashes_with(self, block: Block) -> bool:
        """Whether the block states another unit for one of its channels."""
        return bool(self.units and block.units and any(map(differ, self.units, block.units)))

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
) -> int:
    """Queue a block as that piece, less any rows that were resent. Gives how it joins the group."""
    numbering, piece, late_s = group.numbering, pieces[number], t0 - group.due_s
    if abs(dt / group.dt - 1) > RATE_TOLERANCE or group.is_finished:
        return ALIEN
    breaks_seq = seq != NO_SEQ and numbering.seq != NO_SEQ and seq != numbering.seq + 1
    numbering.seq = seq
    numbering.losses += breaks_seq
    numbering.blocks += 1
    after_loss = group.losses != numbering.losses
    is_unbroken, stands = seq != NO_SEQ and not after_loss, t0 == group.t0
    first = resent_rows(group.recent, samples, -late_s, dt) if late_s < -dt / 2 else 0
    if first == len(samples):
        return RESENT
    piece.address, piece.rows = samples[first:].ctypes.data, len(samples) - first
    piece.width, piece.next = samples.shape[1], NO_PIECE
    piece.t0, piece.dt, piece.due_s = t0 + first * dt, dt, group.due_s
    tolerance_s = dt / 2 if after_loss else max(CLOCK_TOLERANCE_S, dt / 2)
    is_punctual = first > 0 or abs(late_s) <= tolerance_s
    if is_unbroken and not first:
        is_punctual |= is_jitter(group.recent, late_s)
    missing = round(min(late_s / dt, 2.0**53)) if late_s > 0 and not is_punctual else 0
    piece.bridged = missing if missing <= BRIDGED_ROWS else 0
    piece.follows, piece.stepped_s = is_punctual or piece.bridged > 0, 0.0
    if group.has_gap and not first and abs(late_s) < dt / 2:  # another run, on a time line that runs on
        piece.follows = False
    group.has_gap = False
    has_stepped = is_unbroken and not first and (stands or not piece.follows)
    has_restarted = breaks_seq and not first and late_s < -dt / 4
    if has_stepped or (has_restarted and not piece.follows):
        group.pace, piece.stepped_s, missing = (t0 - group.t0) / (group.due_s - group.t0), late_s, 0
        is_in_milliseconds = has_stepped and abs(group.pace - 1000) < 1
        piece.follows = piece.follows or is_in_milliseconds or runs_on(group.recent, samples[0])
    # When a source's clock goes back, each of its groups does so once.
    numbering.epoch += (
        late_s < 0 and (piece.stepped_s < 0 or not piece.follows) and group.epoch == numbering.epoch
    )
    piece.epoch = group.epoch = numbering.epoch
    _list_tracks(group, pieces, number, piece, missing)
    keep_rows(group.recent, samples, first, missing)
    group.t0, group.due_s, group.losses = t0, t0 + len(samples) * dt, numbering.losses
    return STEPPED if has_stepped else RESTARTED if has_restarted else USUAL


@part
def _list_tracks(group: RateGroup, pieces: Pieces, number: int, piece: Piece, missing: int) -> None:
    for k in range(len(group.members)):
        track = group.members[k]
        if not piece.follows:
            skip(track.intake.coverage, math.ceil(missing / track.adapter.ratio))
        if track.intake.piece == NO_PIECE:
            track.intake.piece, track.waiting.tracks[track.waiting.count] = number, address_of(track)
            track.waiting.count += 1
        else:
            pieces[group.last_piece].next = number
    group.last_piece = number
