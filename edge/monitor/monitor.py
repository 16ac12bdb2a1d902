"""Blocks in, events out. No clock, socket or file: the daemon and a replay drive the same object."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from ...stream.block import Block
from ..backends.protocol import Window
from ..catalog import Catalog, Model
from ..events import Alarm, ChannelStatus, Event, Notice, Picture, Refusal
from . import source_memory
from .absentees import Absentees
from .episodes import Episodes
from .groups import RateGroup, WatchedSource, over_limit
from .speeds import Speeds
from .track import Advance, Track


class Monitor:
    """Watches any number of sources. From an earlier run, `resume` are the alarms still open and
    `memories` what `remember` gave for each source.

    Alarms and notices always come out; `verdicts`, `scores` and `exhibits` say whether those events do.

    `absent`, `watched`, `has_room`, `open_group`, `recall` and `release` are for a subclass that decides
    when sources come and go.
    """

    def __init__(
        self,
        catalog: Catalog,
        first_alarm_id: int = 1,
        resume: Sequence[Alarm] = (),
        verdicts: bool = True,
        scores: bool = False,
        exhibits: bool = False,
        memories: Mapping[str, bytes] | None = None,
    ) -> None:
        self._catalog, self._wanted = catalog, (verdicts, scores, exhibits)
        self.absent = Absentees(resume, memories or {})
        self._ids = itertools.count(first_alarm_id)
        self._sources: dict[str, WatchedSource] = {}
        self._channel_count = 0
        self.watched: Mapping[str, WatchedSource] = self._sources

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(self._sources)

    def feed(self, *blocks: Block) -> list[Event]:
        """Take the blocks in order. Windows of different sources are classified together."""
        events: list[Event] = []
        busy: dict[Track, None] = {}
        told: dict[str, Speeds] = {}
        for block in blocks:
            if not block.rows:
                continue
            if block.source in self.absent.memories:
                self.recall(block.source, events)
            source = self._sources.get(block.source)
            group = source.continued(block) if source else None
            if group is None:
                if source and source.displaced(block):
                    events += self._drain(busy)  # a group about to be replaced finishes first
                if refusal := over_limit(block, self._sources, self._channel_count):
                    events.append(Refusal(block.source, refusal))
                    continue
                group = self.open_group(block, events)
            group.put(block)
            for track in group.tracks:
                busy[track] = None
            if group.tells_speeds:
                told[block.source] = self._sources[block.source].speeds
                told[block.source].post(block)
        events += self._drain(busy)
        for speeds in told.values():
            speeds.trim()
        return events

    def silence(self, source: str, only: tuple[str, ...] | None = None) -> list[Event]:
        """The source, or `only` that group of it, stopped: `no_data` on each channel, as of its end."""
        known = self._sources[source]
        return [
            alarm
            for channels, group in known.groups.items()
            if only in (None, channels)
            for channel in channels
            for alarm in known.episodes.lose(channel, group.due_s, group.due_s)
        ]

    def status(self, source: str) -> tuple[ChannelStatus, ...]:
        """Each channel of the source, in the order that it came."""
        groups = self._sources[source].groups
        found = {s.channel: s for group in groups.values() for track in group.tracks for s in track.status()}
        return tuple(found[channel] for channels in groups for channel in channels)

    def siblings(self, source: str) -> dict[str, tuple[str, ...]]:
        """For each channel, those that it is compared with as its like."""
        return {c: alike for track in self._sources[source].tracks for c, alike in track.siblings().items()}

    def picture(self, source: str, channel: str | None = None) -> Picture | None:
        """What the network last saw of the channel, or of the source's first; None before any window."""
        tracks = (t for t in self._sources[source].tracks if t.has_window and channel in (None, *t.channels))
        return next((track.picture(channel) for track in tracks), None)

    def remember(self, source: str, exactly: bool = False) -> bytes:
        """What has been learned of the source, for a later monitor's `memories`.

        That monitor starts its windows afresh, as after a gap. With `exactly` the memory is several times
        larger, and that monitor, given this one's open alarms, says just what this one would have.
        """
        if source in self.absent.memories:
            return self.absent.memories[source]
        return source_memory.remember(self._sources[source], exactly)

    def forget(self, source: str) -> list[Event]:
        """Free the source's memory. Its alarms stay open, and are taken up again if it returns."""
        events = self.silence(source)
        self.release(source)
        return events

    def has_room(self, block: Block) -> bool:
        """Whether a group that begins with the block would be within the limits."""
        return not over_limit(block, self._sources, self._channel_count)

    def release(self, source: str) -> None:
        """Stop watching the source, without a word. It becomes absent."""
        known = self._sources.pop(source)
        self._channel_count -= known.channel_count
        self.absent.alarms[source] = known.open_alarms

    def recall(self, source: str, events: list[Event]) -> None:
        """Open the source's groups as they were. Its next blocks continue them, or replace them."""

        def opened(first: Block) -> WatchedSource:
            if refusal := over_limit(first, self._sources, self._channel_count):
                raise ValueError(refusal)
            self.open_group(first, events)
            return self._sources[source]

        try:
            source_memory.recall(source, self.absent.memories.pop(source), self._catalog, opened)
        except source_memory.UNUSABLE as error:
            if source in self._sources:
                self.release(source)
            events.append(Notice(source, f"what was learned before is not used: {error}"))

    def open_group(self, block: Block, events: list[Event]) -> RateGroup:
        """Every group begins here, with its first block."""
        if block.source not in self._sources:
            episodes = Episodes(block.source, self._ids, self.absent.drop(block.source))
            self._sources[block.source] = WatchedSource(episodes)
        source = self._sources[block.source]
        self._channel_count -= source.channel_count
        try:
            return source.open(block, self._catalog, events)
        finally:
            self._channel_count += source.channel_count

    def _drain(self, busy: dict[Track, None]) -> list[Event]:
        events: list[Event] = []
        while busy:
            batches: dict[Model, tuple[list[tuple[Track, Advance]], list[Window]]] = {}
            for track in list(busy):
                if batch := track.advance():
                    pairs, windows = batches.setdefault(track.model, ([], []))
                    pairs.append((track, batch))
                    windows += batch.windows
                if not (batch and track.has_samples):
                    del busy[track]
            for model, (pairs, windows) in batches.items():
                probabilities = model.backend.classify(windows) if windows else np.empty((0, 0), np.float32)
                start = 0
                for track, batch in pairs:
                    stop = start + len(batch.windows) * track.network_rows
                    events += track.conclude(batch, probabilities[start:stop], *self._wanted)
                    start = stop
        return events
