"""A monitor that also minds the sources which are away: those it has forgotten, or knew before a restart."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import msgpack
import numpy as np

from ..stream.block import Block
from .capacity import MAX_CHANNELS, MAX_TOTAL_CHANNELS, over_limit
from .catalog import Catalog
from .events import NO_DATA, Alarm, Event, Notice
from .groups import Group
from .monitor import Monitor
from .source_memory import UNUSABLE
from .store import MAX_MEMORIES, MAX_MEMORY_BYTES

MAX_ABSENT_ALARMS = 2 * MAX_TOTAL_CHANNELS  # a diagnosis and a `no_data` on every channel of a full monitor
MAX_SOURCE_ALARMS = 4 * MAX_CHANNELS  # and as many again on channels that a source no longer sends


class Roster(Monitor):
    """Every absent source has an entry in `_unclaimed`, the longest absent first."""

    def __init__(
        self,
        catalog: Catalog,
        first_alarm_id: int = 1,
        resume: Sequence[Alarm] = (),
        memories: Mapping[str, bytes] | None = None,
        *,
        verdicts: bool = True,
        exhibits: bool = False,
    ) -> None:
        super().__init__(catalog, first_alarm_id, resume, verdicts, exhibits=exhibits, memories=memories)
        for source in self._memories:
            self._unclaimed[source] = self._unclaimed.pop(source, [])

    def expected(self) -> Iterator[Block]:
        """A block of no rows for each rate group of each absent source that is remembered."""
        for source, memory in self._memories.items():
            yield from _groups_in(source, memory)

    def is_watching(self, source: str) -> bool:
        return source in self._sources

    def checkpoint(self, source: str) -> tuple[bytes | None, list[Alarm]]:
        """The memory and the open alarms with which another would say of the source just what this will."""
        if known := self._sources.get(source):
            alarms = [*known.episodes.faults.values(), *known.episodes.silences.values()]
            return self.remember(source, exactly=True), alarms
        return self._memories.get(source), self._unclaimed.get(source, [])

    def silence(self, source: str, only: tuple[str, ...] | None = None) -> list[Event]:
        """Also for a source that is only remembered, even by a model that has since been replaced."""
        events: list[Event] = []
        if source in self._memories:
            groups = _groups_in(source, self._memories[source])
            self._recall(source, events)
            for first in () if source in self._sources else groups:
                if not over_limit(first, self._sources, self._channel_count):
                    self._open_group(first, events).after_loss = True
        return events + (super().silence(source, only) if source in self._sources else [])

    def forget(self, source: str) -> list[Event]:
        """What was learned is kept, and is a small part of what is freed."""
        events = self.silence(source)
        if source in self._sources:
            self._memories[source] = self.remember(source)
            self._release(source)
        return events

    def _open_group(self, block: Block, events: list[Event]) -> Group:
        """A source that keeps renaming its channels leaves a `no_data` on each. The oldest are closed."""
        group, source = super()._open_group(block, events), self._sources[block.source]
        episodes = source.episodes
        if (excess := len(episodes.faults) + len(episodes.silences) - MAX_SOURCE_ALARMS) > 0:
            sent = {None, *chain(*source.groups)}
            for channel in [name for name in episodes.silences if name not in sent][:excess]:
                events += episodes.regain(channel, block.t0) + episodes.diagnose(channel, None, block.t0)
        return group

    def surplus(self) -> str | None:
        """If too much is kept for absent sources, the one to retire: one with a diagnosis only at last."""
        if (
            len(self._unclaimed) <= MAX_MEMORIES
            and sum(map(len, self._unclaimed.values())) <= MAX_ABSENT_ALARMS
            and sum(map(len, self._memories.values())) <= MAX_MEMORY_BYTES
        ):
            return None
        plain = (s for s, alarms in self._unclaimed.items() if all(a.fault == NO_DATA for a in alarms))
        return next(plain, next(iter(self._unclaimed)))

    def retire(self, source: str) -> list[Event]:
        """Keep nothing of an absent source. Its alarms are cleared, since nothing could clear them later."""
        self._memories.pop(source, None)
        alarms = self._unclaimed.pop(source, [])
        last_s = max((alarm.raised_s for alarm in alarms), default=0.0)
        words = "given up, as one of too many absent sources; its alarms are closed, not resolved"
        return [Notice(source, words), *(replace(alarm, cleared_s=last_s) for alarm in alarms)]


def _groups_in(source: str, memory: bytes) -> list[Block]:
    with suppress(*UNUSABLE):
        return [
            Block(
                source,
                g["due_s"],
                g["dt"],
                g["channels"],
                np.empty((0, len(g["channels"])), "f4"),
                g["units"],
            )
            for g in msgpack.unpackb(memory, use_list=False)["groups"]
        ]
    return []
