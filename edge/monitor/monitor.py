"""Blocks in, events out. No clock, socket or file: the daemon and a replay drive the same object."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from ...stream.block import Block
from ..catalog import Catalog, Model
from ..events import Alarm, ChannelStatus, Event, Notice, Picture, Refusal
from . import source_memory
from .diagnoser import alarms_of, foreign_notice
from .episodes import Episodes
from .groups import RateGroup, WatchedSource, over_limit
from .offline_sources import OfflineSources
from .speeds import Speeds
from .step import Step
from .track import Track
from .verdicts import scores_of, verdicts_of

_TRACKS_A_THREAD = 8  # fewer take less time than it takes to wake a thread

Waiting = dict[Track, None]


class Monitor:
    """Watches any number of sources. From an earlier run, `resume` are the alarms still open and
    `memories` what `remember` gave for each source.

    Alarms and notices always come out; `verdicts`, `scores` and `exhibits` say whether those events do.
    `verdicts` may be a function that says so for each source. A step over many sources is shared among
    `threads`. `long_steps` is for a replay: a track may then fill a GPU's batch alone, and takes more memory.
    """

    def __init__(
        self,
        catalog: Catalog,
        first_alarm_id: int = 1,
        resume: Sequence[Alarm] = (),
        verdicts: bool | Callable[[str], bool] = True,
        scores: bool = False,
        exhibits: bool = False,
        memories: Mapping[str, bytes] | None = None,
        *,
        threads: int = 1,
        long_steps: bool = False,
    ) -> None:
        self._catalog, self._scores, self._exhibits, self._long_steps = catalog, scores, exhibits, long_steps
        self._wants_verdicts = verdicts if callable(verdicts) else lambda _: verdicts
        self.offline = OfflineSources(resume, memories or {})
        self.watched: dict[str, WatchedSource] = {}
        self.hops_judged = 0
        self._ids, self._channel_count = itertools.count(first_alarm_id), 0
        self._threads, self._pool = threads, ThreadPoolExecutor(max(threads - 1, 1), "step")
        self._steps: dict[Model, list[Step]] = {}  # one for each thread

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(self.watched)

    def feed(self, *blocks: Block) -> list[Event]:
        """Take the blocks in order. The tracks of different sources are stepped together."""
        events: list[Event] = []
        waiting: Waiting = {}
        told: set[Speeds] = set()
        for block in blocks:
            if len(block.data) and block.data.shape[1:] != (len(block.channels),):
                raise ValueError(f"{block.source}: the data must be rows × {len(block.channels)} channels")
        for block in blocks:
            if not len(block.data):
                continue
            if block.source in self.offline.memories:
                self._recall(block.source, events)
            source = self.watched.get(block.source)
            group = source.continued(block) if source else None
            if group is None:
                if source and source.displaced(block):
                    self._drain(waiting, events)  # a group about to be replaced finishes first
                if refusal := over_limit(block, self.watched, self._channel_count):
                    events.append(Refusal(block.source, refusal))
                    continue
                group = self._open_group(block, events)
            group.put(block)
            for track in group.tracks:
                waiting[track] = None
            if group.tells_speeds:
                told.add(speeds := self.watched[block.source].speeds)
                speeds.post(block)
        self._drain(waiting, events)
        for speeds in told:
            speeds.trim()
        return events

    def _drain(self, waiting: Waiting, events: list[Event]) -> None:
        while waiting:
            by_model: dict[Model, list[Track]] = {}
            for track in waiting:
                by_model.setdefault(track.model, []).append(track)
            for model, tracks in by_model.items():
                for step, share, entries in self._step(model, tracks):
                    self._conclude(step, share, entries, waiting, events)

    def _step(self, model: Model, tracks: list[Track]) -> list[tuple[Step, list[Track], list[tuple]]]:
        """Each thread's step, its share of the tracks, and their entries."""
        steps = self._steps.get(model) or self._steps.setdefault(
            model, [Step(model.backend) for _ in range(self._threads)]
        )
        count = min(len(steps), len(tracks) // _TRACKS_A_THREAD) if model.backend.is_parallel else 1
        if count < 2:
            return [(steps[0], tracks, steps[0].run(tracks))]
        shares = [tracks[len(tracks) * k // count : len(tracks) * (k + 1) // count] for k in range(count)]
        others = self._pool.map(Step.run, steps[1:], shares[1:])
        return list(zip(steps, shares, (steps[0].run(shares[0]), *others), strict=False))

    def _conclude(
        self, step: Step, tracks: list[Track], entries: list[tuple], waiting: Waiting, events: list[Event]
    ) -> None:
        for track, (has_more, hops, is_newly_foreign, first, last, first_probability) in zip(
            tracks, entries, strict=True
        ):
            if hops:
                self.hops_judged += hops
                if is_newly_foreign:
                    events.append(foreign_notice(track))
                if self._wants_verdicts(track.source):
                    events += verdicts_of(track, hops)
                if self._scores:
                    events.append(scores_of(track, hops, step.probabilities[first_probability:]))
                if last > first:
                    events += alarms_of(track, step.changes.between(first, last), self._exhibits)
            if not has_more:
                track.intake.queued.clear()
                del waiting[track]

    def status(self, source: str) -> tuple[ChannelStatus, ...]:
        """Each channel of the source, in the order that it came."""
        groups = self.watched[source].groups
        found = {s.channel: s for group in groups.values() for track in group.tracks for s in track.status()}
        return tuple([found[channel] for channels in groups for channel in channels])

    def siblings(self, source: str) -> dict[str, tuple[str, ...]]:
        """For each channel, those that it is compared with as its like."""
        return {c: alike for track in self.watched[source].tracks for c, alike in track.siblings().items()}

    def picture(self, source: str, channel: str | None = None) -> Picture | None:
        """What the network last saw of the channel, or of the source's first; None before any window."""
        tracks = (t for t in self.watched[source].tracks if t.ring.count and channel in (None, *t.channels))
        return next((track.picture(channel) for track in tracks), None)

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
        """The source, or `only` that group of it, stopped: `no_data` on each channel, as of its end.

        That holds for a source that is only remembered too, even by a model that has since been replaced.
        """
        events: list[Event] = []
        if source in self.offline.memories:
            groups = source_memory.groups_in(source, self.offline.memories[source])
            self._recall(source, events)
            for first in () if source in self.watched else groups:
                if not over_limit(first, self.watched, self._channel_count):
                    self._open_group(first, events).after_loss = True
        return events + (self.watched[source].silence(only) if source in self.watched else [])

    def forget(self, source: str) -> list[Event]:
        """Free most of the source's memory. If it returns, it gets back its alarms and what was learned."""
        events = self.silence(source)
        if source in self.watched:
            self.offline.memories[source] = self.remember(source)
            self._release(source)
        return events

    def _release(self, source: str) -> None:
        known = self.watched.pop(source)
        self._channel_count -= known.channel_count
        self.offline.alarms[source] = known.episodes.open

    def _recall(self, source: str, events: list[Event]) -> None:
        """Open the source's groups as they were. Its next blocks continue them, or replace them."""

        def opened(first: Block) -> WatchedSource:
            if refusal := over_limit(first, self.watched, self._channel_count):
                raise ValueError(refusal)
            self._open_group(first, events)
            return self.watched[source]

        try:
            source_memory.recall(source, self.offline.memories.pop(source), self._catalog, opened)
        except source_memory.UNUSABLE as error:
            if source in self.watched:
                self._release(source)
            events.append(Notice(source, f"what was learned before is not used: {error}"))

    def _open_group(self, block: Block, events: list[Event]) -> RateGroup:
        """Every group begins here, with its first block."""
        if block.source not in self.watched:
            episodes = Episodes(block.source, self._ids, self.offline.drop(block.source))
            self.watched[block.source] = WatchedSource(episodes)
        source = self.watched[block.source]
        self._channel_count -= source.channel_count
        try:
            return source.open(block, self._catalog, events, self._long_steps)
        finally:
            self._channel_count += source.channel_count
