"""Blocks in, events out. No clock, socket or file: the daemon and a replay drive the same object."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...stream.block import Block
from ..catalog import Catalog, Model
from ..events import Alarm, ChannelStatus, Event, Notice, PartStatus, Picture, Refusal
from . import source_memory
from .episodes import Episodes
from .groups import ALIEN, NO_SEQ, RESENT, USUAL, RateGroup, put
from .intake import Piece
from .limit_watch import LimitQueue
from .offline_sources import OfflineSources
from .ordering import TimedFinding, in_order
from .speeds import Speeds
from .table import TrackTable, Wanted
from .watched_source import WatchedSource, over_limit

_SEQ_MASK = 2**62 - 1  # so that compiled code can count on from it


class Monitor:
    """Watches any number of sources. From an earlier run, `resume` are the alarms still open and
    `memories` what `remember` gave for each source. `first_alarm_id` may be all the ids that are to be used.

    Alarms and notices always come out; `verdicts`, `scores` and `exhibits` say whether those events do.
    `verdicts` may be a function that says so for each source. A step over many sources is shared among
    `threads`. `long_steps` is for a replay: a track may then fill a GPU's batch alone, and takes more memory.
    """

    def __init__(
        self,
        catalog: Catalog,
        first_alarm_id: int | Iterator[int] = 1,
        resume: Sequence[Alarm] = (),
        verdicts: bool | Callable[[str], bool] = True,
        scores: bool = False,
        exhibits: bool = False,
        memories: Mapping[str, bytes] | None = None,
        *,
        threads: int = 1,
        long_steps: bool = False,
    ) -> None:
        self._catalog, self._threads, self._long_steps = catalog, threads, long_steps
        self._wanted = Wanted(
            verdicts if callable(verdicts) else (lambda _: True) if verdicts else None, scores, exhibits
        )
        self.offline = OfflineSources(resume, memories or {})
        self.watched: dict[str, WatchedSource] = {}
        self._groups: dict[tuple[str, tuple[str, ...]], RateGroup] = {}  # by source and channels
        self._tables: dict[Model, TrackTable] = {}
        self._ids = (
            first_alarm_id if isinstance(first_alarm_id, Iterator) else itertools.count(first_alarm_id)
        )
        self._channel_count, self._pieces = 0, Piece.zeros(0)
        self._findings: list[TimedFinding] = []  # of the drain in progress
        self._limits = LimitQueue()

    @property
    def hops_judged(self) -> int:
        return sum(table.hops_judged for table in self._tables.values())

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(self.watched)

    def feed(self, *blocks: Block) -> list[Event]:
        """Take the blocks in order. The tracks of different sources are stepped together.

        Raises a ValueError, and takes none, if a block's shape or times make no sense.
        """
        data = [np.ascontiguousarray(block.data, np.float32) for block in blocks]
        for block, samples in zip(blocks, data, strict=True):
            if len(samples) and samples.shape[1:] != (len(block.channels),):
                raise ValueError(f"{block.source}: the data must be rows × {len(block.channels)} channels")
            if not (0 < block.dt < math.inf and math.isfinite(block.t0)):
                raise ValueError(f"{block.source}: t0 must be finite, and dt finite and positive")
            if block.units and len(block.units) != len(block.channels):
                raise ValueError(f"{block.source}: there must be a unit for each channel, or none")
        queued, events, told = list[Block](), list[Event](), set[Speeds]()
        try:
            for block, samples in zip(blocks, data, strict=True):
                if len(samples):
                    block = block if samples is block.data else replace(block, data=samples)
                    self._queue(block, queued, events, told)
                if block.is_last:
                    events += self._finish(block.source)
            self._drain(queued, events)
        except BaseException:
            for table in self._tables.values():
                table.abandon()
            self._limits.abandon()
            self._apply_findings(events)  # the tracks have moved on, and the episodes must agree with them
            raise
        for speeds in told:
            speeds.trim()
        return events

    def _queue(self, block: Block, queued: list[Block], events: list[Event], told: set[Speeds]) -> None:
        """Add it, or its shares of several groups, to the `queued` blocks."""
        seq, key = NO_SEQ if block.seq is None else block.seq & _SEQ_MASK, (block.source, block.channels)
        if key not in self._groups and block.source in self.offline.memories:
            self._recall(block.source, events)
        source = None if key in self._groups else self.watched.get(block.source)
        for place, share in enumerate(source.shares_of(block, self._catalog) if source else (block,)):
            if source and place:  # they share the block's number, which is no break
                source.seq = None
            queued.append(share)
            self._put(queued, seq, events, told)

    def _put(self, queued: list[Block], seq: int, events: list[Event], told: set[Speeds]) -> None:
        """Put the last of them into its group, or into a new one. The speeds that it posts go in `told`."""
        block, number, joint = queued[-1], len(queued) - 1, ALIEN
        if number == len(self._pieces):
            self._pieces = np.concatenate((self._pieces, Piece.zeros(number + 1)), dtype=Piece.DTYPE)
        piece = self._pieces, number, block.data, float(block.t0), float(block.dt)
        group = self._groups.get((block.source, block.channels))
        if group and (block.units == group.units or not group.clashes_with(block)):
            if block.after_gap:
                group.after_loss = group.has_gap = True
            joint = put(group, *piece, seq)
            if joint == RESENT and self.watched[block.source].starts_over(block):
                joint = put(group, *piece, seq)
        if not group or joint == ALIEN:
            if block.source in self.watched and self.watched[block.source].displaced(block):
                self._end_limits(block.source, block.channels)
                self._drain(queued, events)  # a group about to be replaced finishes first
            if refusal := over_limit(block, self.watched, self._channel_count):
                events.append(Refusal(block.source, refusal))
                return
            put(group := self._open_group(block, events), *piece, NO_SEQ)
            self.watched[block.source].seq = seq
        elif joint != USUAL:
            events += self.watched[block.source].remark_on(block, joint)
        if group.watch and joint != RESENT:
            self._limits.add(group.watch, number)
        if group.told and joint != RESENT:
            told.add(speeds := self.watched[block.source].speeds)
            speeds.post(block, group.told)

    def _drain(self, blocks: Sequence[Block], events: list[Event]) -> None:
        tables = list(self._tables.values())
        while tables:
            tables = [table for table in tables if table.step(blocks, self._pieces, events, self._findings)]
        self._limits.run(self._pieces, self._findings)
        if self._findings:
            self._apply_findings(events)

    def _end_limits(self, source: str, among: tuple[str, ...] | None = None) -> None:
        """The next drain brings up to date the `limit` alarms of the groups that have such channels."""
        for channels, group in self.watched[source].groups.items():
            if group.watch and (among is None or not set(among).isdisjoint(channels)):
                self._limits.end(group.watch, group.epoch)

    def _apply_findings(self, events: list[Event]) -> None:
        findings, self._findings = self._findings, []
        events += in_order(findings)

    def status(self, source: str) -> tuple[ChannelStatus, ...]:
        """Each channel of the source but its context, in the order that it came."""
        known = self.watched[source]
        faults = known.episodes.states()
        found = {status.channel: status for track in known.watching for status in track.status(faults)}
        return tuple([found[channel] for group in known.groups.values() for channel in group.sensors])

    def part_status(self, source: str) -> tuple[PartStatus, ...]:
        """Each part of the source that a model watches, once for each respect in which it is judged."""
        return tuple([status for track in self.watched[source].part_tracks for status in track.part_status()])

    def unseen(self, source: str) -> dict[str, str]:
        """The faults that the source's models know and cannot see in it, each with the reason."""
        tracks = self.watched[source].tracks
        return {fault: why for track in tracks for fault, why in track.conditioner.unseen.items()}

    def problem(self, source: str) -> str | None:
        """What is wrong with the way in which the source numbers and times its blocks, if anything is."""
        return self.watched[source].problem

    def siblings(self, source: str) -> dict[str, tuple[str, ...]]:
        """For each channel, those that it is compared with as its like."""
        return {c: alike for track in self.watched[source].watching for c, alike in track.siblings().items()}

    def picture(self, source: str, channel: str | None = None) -> Picture | None:
        """What the network last saw of the channel, or of the source's first; None before any window."""
        tracks = (t for t in self.watched[source].watching if t.ring.count and channel in (None, *t.watches))
        return next((track.picture(track.watches.index(channel) if channel else 0) for track in tracks), None)

    def remember(self, source: str, exactly: bool = False) -> bytes:
        """What has been learned of the source, for a later monitor's `memories`.

        That monitor starts its windows afresh, as after a gap. With `exactly` the memory is several times
        larger, and that monitor, given this one's open alarms, says just what this one would have.
        """
        if source in self.offline.memories:
            return self.offline.memories[source]
        return source_memory.remember(self.watched[source], exactly)

    def checkpoint(self, source: str) -> tuple[bytes | None, list[Alarm]]:
        """The memory and the open alarms with which another would say of the source just what this will."""
        if known := self.watched.get(source):
            return self.remember(source, exactly=True), known.episodes.open
        return self.offline.memories.get(source), self.offline.alarms.get(source, [])

    def silence(self, source: str, only: tuple[str, ...] | None = None) -> list[Event]:
        """The source, or `only` those channels of it, stopped: `no_data` on each channel, as of its end."""
        events = self._recalled(source)
        if source in self.watched:
            self._end_limits(source, only)
            self._drain((), events)
            events += self.watched[source].silence(only)
        return events

    def finish(self, source: str) -> list[Event]:
        """The source has said that it has finished. Its alarms stay open, and its silence raises none."""
        events = self._finish(source)
        self._drain((), events)
        return events

    def _finish(self, source: str) -> list[Event]:
        events = self._recalled(source)
        if source in self.watched:
            self._end_limits(source)
            self.watched[source].finish()
        return events

    def accept(self, source: str, channel: str | None) -> list[Event]:
        """Someone vouches for a channel whose diagnosis is on hold. That closes, and it is learned afresh."""
        was_watched, events = source in self.watched, self._recalled(source)
        if known := self.watched.get(source):
            events += known.episodes.release(channel, known.due_s)
            self._unlist(source, dropped := known.unlearn(channel))
            for channels, group in dropped.items():
                nothing = np.empty((0, len(channels)), np.float32)
                first = Block(
                    source,
                    group.due_s,
                    group.dt,
                    channels,
                    nothing,
                    group.units,
                    context=group.context,
                    limits=group.limits,
                )
                self._open_group(first, events).is_finished = group.is_finished
            if not was_watched:
                self._put_away(source)
        return events

    def _recalled(self, source: str) -> list[Event]:
        """Watch a source that is only remembered, even by a model that has since been replaced."""
        events: list[Event] = []
        if source in self.offline.memories:
            memory = self.offline.memories[source]
            self._recall(source, events)
            for first in () if source in self.watched else source_memory.groups_in(source, memory):
                if not over_limit(first, self.watched, self._channel_count):
                    self._open_group(first, events).after_loss = True
        return events

    def forget(self, source: str) -> list[Event]:
        """Free most of the source's memory. If it returns, it gets back its alarms and what was learned."""
        events = self.silence(source)
        if source in self.watched:
            self._put_away(source)
        return events

    def _put_away(self, source: str) -> None:
        self.offline.memories[source] = self.remember(source)
        self._release(source)

    def _release(self, source: str) -> None:
        known = self.watched.pop(source)
        self._unlist(source, known.groups)
        self.offline.alarms[source] = known.episodes.open

    def _recall(self, source: str, events: list[Event]) -> None:
        """Open the source's groups as they were. Its next blocks continue them, or replace them."""

        def opened(first: Block, known_as: Mapping[str, str]) -> WatchedSource:
            if refusal := over_limit(first, self.watched, self._channel_count):
                raise ValueError(refusal)
            self._open_group(first, events, known_as)
            return self.watched[source]

        try:
            source_memory.recall(source, self.offline.memories.pop(source), self._catalog, opened, events)
        except source_memory.UNUSABLE as error:
            if source in self.watched:
                self._release(source)
            events.append(Notice(source, f"what was learned before is not used: {error}"))

    def _open_group(
        self, block: Block, events: list[Event], recalled: Mapping[str, str] | None = None
    ) -> RateGroup:
        """Every group begins here, with its first block."""
        if block.source not in self.watched:
            episodes = Episodes(block.source, self._ids, self.offline.drop(block.source))
            self.watched[block.source] = WatchedSource(episodes)
        source = self.watched[block.source]
        displaced = {channels: source.groups[channels] for channels in source.displaced(block)}
        group = source.open(block, self._catalog, events, self._long_steps, recalled)
        self._unlist(block.source, displaced)
        self._groups[block.source, block.channels] = group
        self._channel_count += len(block.channels)
        for track in (*group.tracks, *group.part_tracks):
            if track.model not in self._tables:
                self._tables[track.model] = TrackTable(track, self._wanted, self._threads)
            self._tables[track.model].add(track)
        return group

    def _unlist(self, source: str, groups: Mapping[tuple[str, ...], RateGroup]) -> None:
        for channels, group in groups.items():
            del self._groups[source, channels]
            self._channel_count -= len(channels)
            for track in (*group.tracks, *group.part_tracks):
                self._tables[track.model].remove(track)
