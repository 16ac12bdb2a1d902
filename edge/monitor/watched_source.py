"""One source: its rate groups, and what becomes of its alarms and learned state when they are replaced."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

from ...stream.block import Block
from ..catalog import Catalog
from ..events import Event, Notice
from ..words import listed
from . import capacity
from .adapter import Adapter
from .clock_check import ClockCheck
from .episodes import Episodes
from .groups import NO_SEQ, RESENT, RESTARTED, Numbering, RateGroup
from .lessons import Lessons
from .limit_plan import plan_of
from .limit_watch import LimitWatch
from .regrouping import Plan, plan_for, shares_of
from .speeds import Speeds
from .track import Track


class WatchedSource:
    """Its `groups` are by their channels."""

    def __init__(self, episodes: Episodes) -> None:
        self.episodes, self.speeds, self.numbering = episodes, Speeds(), Numbering()
        self.seq, self.lessons, self._clock, self._has_resent = None, Lessons(), ClockCheck(), False
        self.groups: dict[tuple[str, ...], RateGroup] = {}
        self._plans: dict[tuple[str, ...], Plan] = {}  # for the blocks that go to other groups than their own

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
    def part_tracks(self) -> list[Track]:
        return [track for group in self.groups.values() for track in group.part_tracks]

    @property
    def watching(self) -> list[Track]:
        """The tracks that give the state of some channels."""
        return [track for track in (*self.tracks, *self.part_tracks) if track.watches]

    @property
    def due_s(self) -> float:
        return max((group.due_s for group in self.groups.values()), default=0.0)

    @property
    def problem(self) -> str | None:
        return self._clock.problem(self.numbering.blocks)

    def shares_of(self, block: Block, catalog: Catalog) -> list[Block]:
        """For a block whose channels are no group's: its shares for the groups that it continues, if any."""
        if block.channels not in self._plans:
            if len(self._plans) >= capacity.MAX_GROUPS:
                self._plans.clear()
            self._plans[block.channels] = plan_for(block, self.groups, self.lessons.channels, catalog)
        plan = self._plans[block.channels]
        if not plan or not self.groups[plan[0][0]].has_rate_of(block):
            return [block]
        return shares_of(block, plan)

    def finish(self) -> None:
        self._plans.clear()
        for group in self.groups.values():
            group.is_finished = True

    def starts_over(self, resent: Block) -> bool:
        """A run that is sent again from its first row is judged again, unless that could clear a fault."""
        group = self.groups[resent.channels]
        if is_so := resent.t0 == group.began_s and group.after_loss and not self.episodes.has_diagnosis:
            group.recent.count = 0
        return is_so

    def remark_on(self, block: Block, joint: int) -> list[Event]:
        """The block did not join its group in the usual way."""
        if joint == RESENT:
            words = None if self._has_resent else "rows that it sends a second time are dropped"
            self._has_resent = True
        elif joint == RESTARTED:
            words = self._clock.note_restart(self.numbering.blocks)
        else:
            words = self._clock.note_step(self.numbering.blocks, block.t0, self.groups[block.channels].pace)
        return [Notice(block.source, words)] if words else []

    def displaced(self, block: Block) -> list[tuple[str, ...]]:
        """The groups that a new one of the block's channels would replace."""
        return [channels for channels in self.groups if not set(channels).isdisjoint(block.channels)]

    def open(
        self,
        block: Block,
        catalog: Catalog,
        events: list[Event],
        long_steps: bool,
        recalled: Mapping[str, str] | None,
    ) -> RateGroup:
        """A new group that begins with the block, and a track for each model that takes part of it.

        The tracks take over what has been learned of their channels, unless they are to be filled from a
        memory. Then `recalled` has the names that the channels were known as.
        """
        self._plans.clear()
        block = block if recalled is not None else replace(block, context=catalog.context_of(block))
        causes = catalog.misfits([block]) or catalog.near_misses(block)
        notices, tracks = [Notice(block.source, cause) for cause in causes], []
        for model, columns in catalog.route(block.channels, block.dt, block.source, block.context or ()):
            adapter = Adapter(model, columns, block, catalog.config, recalled)
            tracks.append(Track(model, block, adapter, self.episodes, self.speeds, long_steps))
            if not model.names_its_channels:
                tracks[-1].expect_driven(catalog.efforts_in(block))
            text = f"model {model.name} watches {len(columns)} channels at {1 / block.dt:.4g} Hz"
            if adapter.filters:
                text += f", filtered down to {model.bundle.manifest.rate_hz:.4g} Hz"
            unseen = (f"cannot see {fault}: {why}" for fault, why in tracks[-1].conditioner.unseen.items())
            notices.append(Notice(block.source, ", but ".join((text, *unseen))))
        for model, columns in catalog.route_parts(block):
            adapter = Adapter(model, columns, block, catalog.config)
            watched = {channel for track in tracks for channel in track.watches}
            tracks.append(Track(model, block, adapter, self.episodes, self.speeds, long_steps, watched))
            if own := tracks[-1].watches:
                notices.append(Notice(block.source, f"model {model.name} watches {listed(own)}"))
        for channels in self.displaced(block):
            gone = self.groups.pop(channels)
            events += self._hand_over(gone, block, tracks, catalog)
        events += notices
        for group in (group for group in self.groups.values() if group.is_finished):
            for track in (*group.tracks, *group.part_tracks):
                track.latest[:] = -1  # its verdicts are of an earlier run
        for track in tracks if recalled is None else ():
            known = self.lessons.teach(track)
            events += track.hold_all_but(known, block.t0)
        mappings = catalog.config.mappings(block.source, block.channels)
        self.groups[block.channels] = RateGroup(block, tracks, self.numbering, mappings)
        events += self._watch_limits(block, catalog)
        self.lessons.trim((*self.tracks, *self.part_tracks))
        self.episodes.blame.claims.engines = {
            channel: engine
            for track in self.tracks
            for channel, engine in zip(track.channels, track.conditioner.layout.engines, strict=True)
        }
        # A source that keeps renaming its channels leaves a `no_data` on each. The oldest are closed.
        if (excess := len(self.episodes.open) - capacity.MAX_SOURCE_ALARMS) > 0:
            sent = {None, *chain(*self.groups)}
            for name in [name for name in self.episodes.silences if name not in sent][:excess]:
                events += self.episodes.close(name, block.t0)
        return self.groups[block.channels]

    def _watch_limits(self, first: Block, catalog: Catalog) -> list[Event]:
        """Give the new group its watch. An alarm on a channel that no longer has a limit is closed."""
        group = self.groups[first.channels]
        fixed = [
            channel for track in group.tracks if track.model.plain_channels for channel in track.channels
        ]
        plan = plan_of(first, catalog.config, fixed)
        group.watch = LimitWatch(first, plan, self.speeds, self.episodes) if plan.channels else None
        limited = {each.channel for each in plan.channels}
        ended = [c for c in first.channels if c in self.episodes.limits and c not in limited]
        closed = (event for channel in ended for event in self.episodes.relent(channel, first.t0))
        return [*(Notice(first.source, note) for note in plan.notes), *closed]

    def _hand_over(self, gone: RateGroup, block: Block, heirs: list[Track], catalog: Catalog) -> list[Event]:
        """Keep what the group has learned, and raise an alarm on whatever its heirs will not check."""
        events, t = list[Event](), gone.due_s
        for track in (*gone.tracks, *gone.part_tracks):
            self.lessons.keep(track)
        if gone.is_finished:
            events += (alarm for channel in gone.sensors for alarm in self.episodes.calm(channel, t))
            self.episodes.start_over()
            # If nothing was wrong and its clock starts over, this may be another machine.
            for channel in (
                block.channels if block.t0 < t - gone.dt and not self.episodes.has_diagnosis else ()
            ):
                self.lessons.drop(channel)
            return events
        self.numbering.blocks += 1
        for track in (track for track in (*gone.tracks, *gone.part_tracks) if track.watches):
            lost = [channel for channel in track.channels if channel not in block.channels]
            events += (alarm for channel in lost for alarm in self.episodes.lose(channel, t, t))
            if None in track.checked and not lost and all(None not in heir.subjects for heir in heirs):
                names = [mapping.name for mapping in catalog.config.mappings(block.source, block.channels)]
                reason = track.model.misfit(names, block.dt) or "another model has taken its channels"
                events += self.episodes.lapse(None, t, t, reason)
        return events + self.remark_on(block, RESTARTED)

    def unlearn(self, channel: str | None) -> dict[tuple[str, ...], RateGroup]:
        """Drop what has been learned with the channel. Gives its group, to be opened anew."""
        dropped = {
            channels: self.groups.pop(channels) for channels in list(self.groups) if channel in channels
        }
        for track in (track for group in dropped.values() for track in (*group.tracks, *group.part_tracks)):
            self.lessons.keep(track)
        self.lessons.drop(channel)
        return dropped

    def silence(self, only: tuple[str, ...] | None) -> list[Event]:
        events: list[Event] = []
        for group in self.groups.values():
            if (only is None or set(only).issuperset(group.sensors)) and not group.is_finished:
                t = group.due_s
                events += (alarm for name in group.sensors for alarm in self.episodes.lose(name, t, t))
                for track in (*group.tracks, *group.part_tracks):
                    track.absences.is_lost |= [channel in track.watches for channel in track.channels]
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
