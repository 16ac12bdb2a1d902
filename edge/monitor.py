"""Blocks in, events out. No clock, socket or file: the daemon and a replay drive the same object."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import msgpack
import numpy as np

from ..stream.block import Block
from .catalog import RATE_TOLERANCE, Catalog, Model
from .conditioners.protocol import BRIDGED_ROWS
from .episodes import Episodes
from .events import Alarm, ChannelStatus, Event, Notice, Refusal
from .memory import FORMAT_VERSION
from .pictures import Picture
from .speeds import Speeds
from .track import Batch, Track

CLOCK_TOLERANCE_S = 0.1  # or half a sample, if that is more
MAX_SOURCES = 1024
MAX_GROUPS = 16  # of one source
MAX_CHANNELS = 512  # of one source
MAX_TOTAL_CHANNELS = 10_000  # 30 to 60 kB each


@dataclass
class _Group:
    dt: float
    units: tuple[str, ...] | None
    tracks: list[Track]
    due_s: float  # when the next row should be
    after_loss: bool = False  # a message of the source has gone missing since this group's last

    @cached_property
    def tells_speeds(self) -> bool:
        """A model of fixed channels has its own meaning for their names."""
        return any(not track.model.plain_channels for track in self.tracks)


@dataclass
class _Source:
    episodes: Episodes
    groups: dict[tuple[str, ...], _Group] = field(default_factory=dict)
    seq: int | None = None
    speeds: Speeds = field(default_factory=Speeds)


class Monitor:
    """Watches any number of sources. From an earlier run, `resume` are the alarms still open and
    `memories` what `remember` gave for each source.

    Alarms and notices always come out; `verdicts`, `scores` and `exhibits` say whether those events do.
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
        self._memories = dict(memories or {})
        self._ids = itertools.count(first_alarm_id)
        self._sources: dict[str, _Source] = {}
        self._channel_count = 0
        self._unclaimed: dict[str, list[Alarm]] = defaultdict(list)
        for alarm in resume:
            self._unclaimed[alarm.source].append(alarm)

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
            if block.source in self._memories:
                self._recall(block.source, events)
            group = self._known_group(block)
            if group is None:
                if self._displaced(block):
                    events += self._drain(busy)  # a group about to be replaced finishes first
                if refusal := self._over_limit(block):
                    events.append(Refusal(block.source, refusal))
                    continue
                group = self._open_group(block, events)
            self._queue(block, group)
            busy.update(dict.fromkeys(group.tracks))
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
        return {c: alike for track in self._tracks(source) for c, alike in track.siblings().items()}

    def picture(self, source: str, channel: str | None = None) -> Picture | None:
        """What the network last saw of the channel, or of the source's first; None before any window."""
        tracks = (t for t in self._tracks(source) if t.has_window and channel in (None, *t.channels))
        return next((track.picture(channel) for track in tracks), None)

    def remember(self, source: str, exactly: bool = False) -> bytes:
        """What has been learned of the source, for a later monitor's `memories`.

        That monitor starts its windows afresh, as after a gap. With `exactly` the memory is several times
        larger, and that monitor, given this one's open alarms, says just what this one would have.
        """
        if source in self._memories:
            return self._memories[source]
        known = self._sources[source]
        groups = [
            {
                "channels": channels, "units": group.units, "dt": group.dt, "due_s": group.due_s,
                "after_loss": group.after_loss or not exactly,
                "models": [track.model.fingerprint for track in group.tracks],
                "tracks": [track.remember(exactly) for track in group.tracks],
            }
            for channels, group in known.groups.items()
        ]  # fmt: skip
        seq, speeds = (known.seq, known.speeds.remember()) if exactly else (None, ())
        return msgpack.packb({"format": FORMAT_VERSION, "seq": seq, "speeds": speeds, "groups": groups})

    def _tracks(self, source: str) -> list[Track]:
        return [track for group in self._sources[source].groups.values() for track in group.tracks]

    def forget(self, source: str) -> list[Event]:
        """Free the source's memory. Its alarms stay open, and are taken up again if it returns."""
        events = self.silence(source)
        self._release(source)
        return events

    def _release(self, source: str) -> None:
        known = self._sources.pop(source)
        self._channel_count -= sum(map(len, known.groups))
        self._unclaimed[source] = [*known.episodes.faults.values(), *known.episodes.silences.values()]

    def _recall(self, source: str, events: list[Event]) -> None:
        """Open the source's groups as they were. Its next blocks continue them, or replace them."""
        try:
            memory = msgpack.unpackb(self._memories.pop(source), use_list=False)
            if memory["format"] != FORMAT_VERSION:
                raise ValueError(f"it is of format {memory['format']}, not {FORMAT_VERSION}")
            for saved in memory["groups"]:
                nothing = np.empty((0, len(saved["channels"])), np.float32)
                first = Block(source, saved["due_s"], saved["dt"], saved["channels"], nothing, saved["units"])
                routes = self._catalog.route(first.channels, first.dt, source)
                if tuple(model.fingerprint for model, _ in routes) != saved["models"]:
                    raise ValueError("the model has changed")
                if refusal := self._over_limit(first):
                    raise ValueError(refusal)
                group = self._open_group(first, events)
                group.after_loss, self._sources[source].seq = saved["after_loss"], memory["seq"]
                self._sources[source].speeds.recall(memory["speeds"])
                for track, state in zip(group.tracks, saved["tracks"], strict=True):
                    track.recall(state)
        except (KeyError, TypeError, ValueError, ArithmeticError, msgpack.UnpackException) as error:
            if source in self._sources:
                self._release(source)
            events.append(Notice(source, f"what was learned before is not used: {error}"))

    def _known_group(self, block: Block) -> _Group | None:
        """The group that the block continues, unless it is new, has a new rate, or has restarted."""
        source = self._sources.get(block.source)
        group = source.groups.get(block.channels) if source else None
        if source is None or group is None or abs(block.dt / group.dt - 1) > RATE_TOLERANCE:
            return None
        if block.seq is not None and source.seq is not None and block.seq != source.seq + 1:
            for other in source.groups.values():
                other.after_loss = True
        source.seq = block.seq
        restarted = group.after_loss and block.t0 < group.due_s - max(CLOCK_TOLERANCE_S, block.dt)
        return None if restarted else group

    def _displaced(self, block: Block) -> list[tuple[str, ...]]:
        groups = self._sources[block.source].groups if block.source in self._sources else {}
        return [channels for channels in groups if not set(channels).isdisjoint(block.channels)]

    def _over_limit(self, block: Block) -> str | None:
        source, displaced = self._sources.get(block.source), self._displaced(block)
        if source is None and len(self._sources) >= MAX_SOURCES:
            return f"at most {MAX_SOURCES} sources can be watched"
        groups = source.groups if source else {}
        growth = len(block.channels) - sum(map(len, displaced))
        if len(groups) - len(displaced) >= MAX_GROUPS:
            return f"a source may have at most {MAX_GROUPS} rate groups"
        if sum(map(len, groups)) + growth > MAX_CHANNELS:
            return f"a source may have at most {MAX_CHANNELS} channels"
        if self._channel_count + growth > MAX_TOTAL_CHANNELS:
            return f"at most {MAX_TOTAL_CHANNELS} channels can be watched in all"
        return None

    def _open_group(self, block: Block, events: list[Event]) -> _Group:
        if block.source not in self._sources:
            episodes = Episodes(block.source, self._ids, self._unclaimed.pop(block.source, ()))
            self._sources[block.source] = _Source(episodes)
        source = self._sources[block.source]
        for channels in self._displaced(block):
            gone = source.groups.pop(channels)
            self._channel_count -= len(channels)
            for channel in (name for name in channels if name not in block.channels):
                events += source.episodes.lose(channel, gone.due_s, gone.due_s)
        causes = self._catalog.misfits([block]) or self._catalog.near_misses(block)
        events += [Notice(block.source, cause) for cause in causes]
        tracks = []
        for model, columns in self._catalog.route(block.channels, block.dt, block.source):
            adapter = self._catalog.adapter(model, columns, block)
            tracks.append(Track(model, block, columns, source.episodes, adapter, source.speeds))
            text = f"model {model.name} watches {len(columns)} channels at {1 / block.dt:.4g} Hz"
            if adapter.ratio != 1:
                text += f", filtered down to {model.bundle.manifest.rate_hz:.4g} Hz"
            events.append(Notice(block.source, text))
        source.seq = block.seq
        source.groups[block.channels] = _Group(block.dt, block.units, tracks, block.t0)
        self._channel_count += len(block.channels)
        return source.groups[block.channels]

    @staticmethod
    def _queue(block: Block, group: _Group) -> None:
        """Pass the block on: as continuous, after a few missing rows, or after a break."""
        late_s = block.t0 - group.due_s
        tolerance = block.dt / 2 if group.after_loss else max(CLOCK_TOLERANCE_S, block.dt / 2)
        follows = abs(late_s) <= tolerance
        skipped = 0 if follows else round(min(max(late_s / block.dt, 0), 2**53))
        if 0 < skipped <= BRIDGED_ROWS:
            nothing = np.full((skipped, len(block.channels)), np.nan, np.float32)
            for track in group.tracks:
                track.put(replace(block, t0=group.due_s, data=nothing), True, 0)
            follows, skipped = True, 0
        for track in group.tracks:
            track.put(block, follows, skipped)
        group.due_s, group.after_loss = block.end_s, False

    def _drain(self, busy: dict[Track, None]) -> list[Event]:
        events: list[Event] = []
        while busy:
            batches: dict[Model, list[tuple[Track, Batch]]] = defaultdict(list)
            for track in list(busy):
                if batch := track.advance():
                    batches[track.model].append((track, batch))
                else:
                    del busy[track]
            for model, pairs in batches.items():
                windows = [window for _, batch in pairs for window in batch.windows]
                probabilities = model.backend.classify(windows) if windows else np.empty((0, 0), np.float32)
                start = 0
                for track, batch in pairs:
                    stop = start + len(batch.windows) * track.network_rows
                    events += track.conclude(batch, probabilities[start:stop], *self._wanted)
                    start = stop
        return events
