"""One source's open alarms: numbers them, changes them, ends them, and keeps each in its episode."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import StrEnum
from typing import Any

from ..events import Alarm, Event, Update
from ..faults import ABNORMAL, ADVISORY, LIMIT, NO_DATA, PLANT, SERVO, UNCHECKED, cause_of, kind_of, level_of
from . import capacity
from .diagnosis import Diagnosis
from .summaries import summary_of

# It is stored with the alarm, and tells this kind of `unchecked` from the other.
HEALTH_UNKNOWN = (
    "what was learned of its healthy readings has been lost, so its fault can no longer be seen; "
    "acknowledge this alarm once the fault has been put right"
)
RETURN_S = 300.0  # a trouble that is back within this keeps its episode
OUT_OF_STEP_S = 10.0  # a source's rate groups may be this far apart: a row of the slowest


class Slot(StrEnum):
    """A channel has at most one open alarm in each, and a part's row one TROUBLE. The values are stored."""

    FAULT = "fault"
    SILENCE = "silence"
    LAPSE = "lapse"
    HOLD = "hold"
    DROPOUTS = "dropouts"
    LIMIT = "limit"
    TROUBLE = "trouble"


Place = tuple[Slot, str | None]  # and a channel, or the subject of a part's row
Ending = tuple[Slot, str | None, int, float]  # a place, and its last alarm's episode and time of clearing


def is_hold(alarm: Alarm) -> bool:
    return alarm.reason == HEALTH_UNKNOWN


class Ledger:
    """`related` episodes, wherever they are given, become one: the earliest. None among them is skipped."""

    def __init__(self, source: str, ids: Iterator[int], resume: Sequence[Alarm]) -> None:
        self._source, self._ids = source, ids
        self.standing: dict[Slot, dict[str | None, Alarm]] = {slot: {} for slot in Slot}
        self._ended: dict[Place, tuple[int, float]] = {}  # the oldest first
        for alarm in sorted(resume, key=lambda alarm: alarm.id):
            slot, key = self._place_of(alarm)
            self.standing[slot][key] = alarm

    def _place_of(self, alarm: Alarm) -> Place:
        # A cylinder's first alarm is the part's, and any other is its other probe's.
        if alarm.cause or (alarm.part and alarm.fault in (PLANT, ABNORMAL)):
            subject = f"{alarm.part}/{cause_of(alarm.cause).aspect if alarm.cause else SERVO}"
            is_first = subject not in self.standing[Slot.TROUBLE]
            return (Slot.TROUBLE, subject) if is_first else (Slot.FAULT, alarm.channel)
        if alarm.fault == UNCHECKED:
            return Slot.HOLD if is_hold(alarm) else Slot.LAPSE, alarm.channel
        if alarm.level == ADVISORY and kind_of(alarm.fault).dropout:
            return Slot.DROPOUTS, alarm.channel
        return {NO_DATA: Slot.SILENCE, LIMIT: Slot.LIMIT}.get(alarm.fault, Slot.FAULT), alarm.channel

    @property
    def open(self) -> list[Alarm]:
        return [alarm for alarms in self.standing.values() for alarm in alarms.values()]

    def episode_at(self, place: Place, t: float) -> int | None:
        """That of the alarm which is open there, or which was a few minutes before."""
        if alarm := self.standing[place[0]].get(place[1]):
            return alarm.episode
        episode, cleared_s = self._ended.get(place, (None, t))
        return episode if -OUT_OF_STEP_S <= t - cleared_s <= RETURN_S else None

    def put(
        self,
        place: Place,
        channel: str | None,
        found: Diagnosis,
        t: float,
        related: Iterable[int | None] = (),
    ) -> list[Event]:
        """Have an alarm say this. The one that is there is updated or, for another diagnosis, replaced."""
        standing, key = self.standing[place[0]], place[1]
        old, size = standing.get(key), found.size
        episodes = {episode for episode in (*related, old and old.episode) if episode}
        episode = min(episodes, default=0)
        told: dict[str, Any] = {
            "size": size and size.value, "size_unit": size and size.unit, "episode": episode,
            "level": found.level or level_of(found.fault, found.cause),
            "summary": found.summary or summary_of(channel, found), "beyond_s": found.beyond_s,
        }  # fmt: skip
        if old and (old.fault, old.cause, old.part) == (found.fault, found.cause, found.part):
            standing[key] = new = replace(old, **told)
            return [*([Update(new)] if new != old else []), *self._join(episodes)]
        events = self.clear(place, t, episode) + self._join(episodes)
        # To the microsecond, so that rounding in t0 + i dt does not depend on where blocks were cut.
        standing[key] = Alarm(
            next(self._ids), self._source, channel, found.fault, round((old or found).onset_s, 6),
            round(t, 6), None, round(found.confidence, 4), reason=found.reason, cause=found.cause,
            part=found.part, **told,
        )  # fmt: skip
        return [*events, standing[key]]

    def clear(self, place: Place, t: float, into: int | None = None) -> list[Event]:
        """With `into`, the alarm has given way to that episode."""
        if not (alarm := self.standing[place[0]].pop(place[1], None)):
            return []
        self._ended.pop(place, None)
        self._ended[place] = into or alarm.episode, round(t, 6)
        if len(self._ended) > capacity.MAX_SOURCE_ALARMS:
            del self._ended[next(iter(self._ended))]
        return [replace(alarm, cleared_s=round(t, 6), episode=into or alarm.episode)]

    def _join(self, episodes: set[int]) -> list[Event]:
        if len(episodes) < 2:
            return []
        first, moved = min(episodes), list[Alarm]()
        self._ended = {at: (first if e in episodes else e, t) for at, (e, t) in self._ended.items()}
        for standing in self.standing.values():
            for key, alarm in standing.items():
                if alarm.episode in episodes and alarm.episode != first:
                    standing[key] = replace(alarm, episode=first)
                    moved.append(standing[key])
        return [Update(alarm) for alarm in sorted(moved, key=lambda alarm: alarm.id)]

    @property
    def endings(self) -> list[Ending]:
        return [(*place, *end) for place, end in self._ended.items()]

    @endings.setter
    def endings(self, endings: Iterable[Ending]) -> None:
        self._ended = {(slot, key): (episode, t) for slot, key, episode, t in endings}
