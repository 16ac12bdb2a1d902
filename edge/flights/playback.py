"""A recorded source through a new monitor, call for call as the daemon's took it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from ...stream.block import Block
from ...stream.recorder.tape import Mark, Tape
from ..catalog import Catalog
from ..daemon.recorder import ALARM, BEGIN, CALLS
from ..events import Alarm, ChannelStatus, Event, PartStatus, Update, Verdict
from ..faults import NO_DATA, OUTAGES
from ..monitor import Monitor


def _episode(alarm: Alarm) -> tuple[str | None, str | None, float]:
    """A diagnosis that replaces another keeps its onset."""
    return alarm.channel, alarm.fault if alarm.fault in OUTAGES else None, alarm.onset_s


class Playback(Monitor):
    """It answers for every channel that the tape has, also for those that the source no longer sends.

    Raises a TypeError or ValueError, now or as it plays, for marks that no recorder made.
    """

    def __init__(self, tape: Tape, catalog: Catalog, illustrated: bool) -> None:
        _, first = next(iter(tape), (0, None))
        memory, alarms = first.value if isinstance(first, Mark) and first.kind == BEGIN else (None, ())
        self._tape, self._resumed = tape, [Alarm(*fields) for fields in alarms]
        if not all(isinstance(a.fault, str) and isinstance(a.channel, str | None) for a in self._resumed):
            raise TypeError("an alarm's names are not text")
        super().__init__(
            catalog,
            1 + max((alarm.id for alarm in self._resumed), default=0),
            self._resumed,
            memories={tape.source: memory} if memory else {},
            verdicts=illustrated,
            exhibits=illustrated,
        )
        self._statuses: dict[str, ChannelStatus] = {}
        self._parts: dict[tuple[str, str], PartStatus] = {}
        self._context: set[str] = set()
        self._siblings: dict[str, tuple[str, ...]] = {}
        self._unseen: dict[str, str] = {}
        self.carried: set[int] = set()  # the ids of the alarms that were already open, and of their heirs
        self._episodes = set(map(_episode, self._resumed))
        self._placed: dict[int, tuple[float, float]] = {}  # each alarm's onset and raising
        self._then, self._now = list[tuple](), list[tuple]()  # what the daemon raised, and what we do

    @property
    def agrees(self) -> bool:
        return sorted(self._then) == sorted(self._now)

    def events(self) -> Iterator[Event]:
        """With times since the tape's earliest sample. Alarms that were already open come first."""
        origin_s, has_rows = self._tape.origin_s, any(groups for _, groups in self._tape.stretches)
        for alarm in self._resumed:  # they may be of a clock that has since restarted
            yield self._place(alarm, -max(origin_s, alarm.raised_s) if has_rows else 0.0)
        for (shift, _), steps in groupby(self._tape.shifted(), lambda step: step[:2]):
            for event in self._play([step for *_, step in steps]):
                if isinstance(event, Alarm):
                    if event.cleared_s is None:
                        self._now.append((event.channel or "", event.fault, event.onset_s, event.raised_s))
                    yield self._place(event, shift)
                elif isinstance(event, Update):
                    yield Update(self._place(event.alarm, shift))
                else:
                    yield replace(event, t=event.t + shift) if isinstance(event, Verdict) else event
        self._look()

    def _play(self, steps: list[Block | Mark]) -> Iterator[Event]:
        if blocks := [step for step in steps if isinstance(step, Block)]:
            known = self.watched.get(self._tape.source)
            if known and any(block.channels not in known.groups for block in blocks):
                self._look()
            yield from self.feed(*blocks)
        for mark in (step for step in steps if isinstance(step, Mark)):
            if mark.kind in CALLS:
                self._look()
                yield from CALLS[mark.kind](self._tape.source, *mark.value).apply(self)
            elif mark.kind == ALARM and mark.value["open"]:
                self._then.append(tuple(mark.value[k] for k in ("channel", "fault", "onset_s", "raised_s")))

    def _place(self, alarm: Alarm, shift: float) -> Alarm:
        onset_s = round(min(alarm.onset_s, alarm.raised_s) + shift, 6)
        raised_s = round(alarm.raised_s + shift, 6)
        if _episode(alarm) in self._episodes:
            self.carried.add(alarm.id)
        onset_s, raised_s = self._placed.setdefault(alarm.id, (onset_s, raised_s))
        cleared_s = None if alarm.cleared_s is None else round(alarm.cleared_s + shift, 6)
        return replace(alarm, onset_s=onset_s, raised_s=raised_s, cleared_s=cleared_s)

    def _look(self) -> None:
        """Before a channel can go."""
        if (source := self._tape.source) in self.watched:
            self._statuses |= {status.channel: status for status in super().status(source)}
            self._parts |= {(status.part, status.aspect): status for status in super().part_status(source)}
            self._context.update(*(group.context for group in self.watched[source].groups.values()))
            self._siblings |= super().siblings(source)
            self._unseen |= super().unseen(source)

    def status(self, source: str) -> tuple[ChannelStatus, ...]:
        """Once the events have run out."""
        sent = (name for _, groups in self._tape.stretches for group in groups for name in group.channels)
        brief = {
            name: ChannelStatus(name, "none", NO_DATA, 0.0, "sent too briefly")
            for name in set(sent) - self._context
        }
        return tuple((self._statuses | {n: s for n, s in brief.items() if n not in self._statuses}).values())

    def part_status(self, source: str) -> tuple[PartStatus, ...]:
        return tuple(self._parts.values())

    def siblings(self, source: str) -> dict[str, tuple[str, ...]]:
        return self._siblings

    def unseen(self, source: str) -> dict[str, str]:
        return self._unseen
