"""Keeps the open alarms and learned state of sources that are offline."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from ...stream.block import Block
from ..events import Alarm, Event, Notice
from ..faults import NO_DATA
from . import capacity
from .source_memory import groups_in


class OfflineSources:
    """Those that were forgotten, or known before a restart.

    Each has an entry in `alarms`, those still open, the longest offline first. Some have `memories` too.
    """

    def __init__(self, alarms: Iterable[Alarm], memories: Mapping[str, bytes]) -> None:
        self.memories = dict(memories)
        self.alarms: dict[str, list[Alarm]] = {}
        for alarm in alarms:
            self.alarms.setdefault(alarm.source, []).append(alarm)
        for source in memories:
            self.alarms[source] = self.alarms.pop(source, [])

    def expected(self) -> Iterator[Block]:
        """A block of no rows for each rate group of each source that is remembered."""
        for source, memory in self.memories.items():
            yield from groups_in(source, memory)

    def was_silent(self, group: Block) -> bool:
        lost = {alarm.channel for alarm in self.alarms[group.source] if alarm.fault == NO_DATA}
        return lost.union(group.context or ()).issuperset(group.channels)

    def drop(self, source: str) -> list[Alarm]:
        """Keep nothing of the source. Gives its alarms."""
        self.memories.pop(source, None)
        return self.alarms.pop(source, [])

    def surplus(self) -> str | None:
        """If too much is kept, the source to retire: one with a diagnosis only at last."""
        if (
            len(self.alarms) <= capacity.MAX_MEMORIES
            and sum(map(len, self.alarms.values())) <= capacity.MAX_OFFLINE_ALARMS
            and sum(map(len, self.memories.values())) <= capacity.MAX_MEMORY_BYTES
        ):
            return None
        plain = (s for s, alarms in self.alarms.items() if all(a.fault == NO_DATA for a in alarms))
        return next(plain, next(iter(self.alarms)))

    def retire(self, source: str) -> list[Event]:
        """Drop it and clear its alarms, since nothing could clear them later."""
        alarms = self.drop(source)
        last_s = max((alarm.raised_s for alarm in alarms), default=0.0)
        words = "given up, as one of too many absent sources; its alarms are closed, not resolved"
        return [Notice(source, words), *(replace(alarm, cleared_s=last_s) for alarm in alarms)]
