"""A monitor that also minds the sources which are away: those it has forgotten, or knew before a restart."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from ...stream.block import Block
from ..events import NO_DATA, Alarm, Event, Notice
from .capacity import MAX_CHANNELS, MAX_MEMORIES, MAX_MEMORY_BYTES, MAX_TOTAL_CHANNELS
from .groups import RateGroup
from .monitor import Monitor
from .source_memory import groups_in

MAX_ABSENT_ALARMS = 2 * MAX_TOTAL_CHANNELS  # a diagnosis and a `no_data` on every channel of a full monitor
MAX_SOURCE_ALARMS = 4 * MAX_CHANNELS  # and as many again on channels that a source no longer sends


class Roster(Monitor):
    def expected(self) -> Iterator[Block]:
        """A block of no rows for each rate group of each absent source that is remembered."""
        for source, memory in self.absent.memories.items():
            yield from groups_in(source, memory)

    def is_watching(self, source: str) -> bool:
        return source in self.watched

    def checkpoint(self, source: str) -> tuple[bytes | None, list[Alarm]]:
        """The memory and the open alarms with which another would say of the source just what this will."""
        if known := self.watched.get(source):
            return self.remember(source, exactly=True), known.open_alarms
        return self.absent.memories.get(source), self.absent.alarms.get(source, [])

    def silence(self, source: str, only: tuple[str, ...] | None = None) -> list[Event]:
        """Also for a source that is only remembered, even by a model that has since been replaced."""
        events: list[Event] = []
        if source in self.absent.memories:
            groups = groups_in(source, self.absent.memories[source])
            self.recall(source, events)
            for first in () if source in self.watched else groups:
                if self.has_room(first):
                    self.open_group(first, events).after_loss = True
        return events + (super().silence(source, only) if source in self.watched else [])

    def forget(self, source: str) -> list[Event]:
        """What was learned is kept, and is a small part of what is freed."""
        events = self.silence(source)
        if source in self.watched:
            self.absent.memories[source] = self.remember(source)
            self.release(source)
        return events

    def open_group(self, block: Block, events: list[Event]) -> RateGroup:
        """A source that keeps renaming its channels leaves a `no_data` on each. The oldest are closed."""
        group, source = super().open_group(block, events), self.watched[block.source]
        episodes = source.episodes
        if (excess := len(episodes.faults) + len(episodes.silences) - MAX_SOURCE_ALARMS) > 0:
            sent = {None, *chain(*source.groups)}
            for channel in [name for name in episodes.silences if name not in sent][:excess]:
                events += episodes.regain(channel, block.t0) + episodes.diagnose(channel, None, block.t0)
        return group

    def surplus(self) -> str | None:
        """If too much is kept for absent sources, the one to retire: one with a diagnosis only at last."""
        if (
            len(self.absent.alarms) <= MAX_MEMORIES
            and sum(map(len, self.absent.alarms.values())) <= MAX_ABSENT_ALARMS
            and sum(map(len, self.absent.memories.values())) <= MAX_MEMORY_BYTES
        ):
            return None
        plain = (s for s, alarms in self.absent.alarms.items() if all(a.fault == NO_DATA for a in alarms))
        return next(plain, next(iter(self.absent.alarms)))

    def retire(self, source: str) -> list[Event]:
        """Keep nothing of an absent source. Its alarms are cleared, since nothing could clear them later."""
        alarms = self.absent.drop(source)
        last_s = max((alarm.raised_s for alarm in alarms), default=0.0)
        words = "given up, as one of too many absent sources; its alarms are closed, not resolved"
        return [Notice(source, words), *(replace(alarm, cleared_s=last_s) for alarm in alarms)]
