"""Alarms as people count them: all those of one event are one thing, told by the worst of them."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from ...stream.channels.quantities import quantity_of
from ..events import Alarm
from ..faults import LEVELS, LIMIT, OUTAGES, meaning_of
from ..words import channel_names, label_of, listed

_A = TypeVar("_A", bound=Alarm)
_T = TypeVar("_T")
_MOST_NAMED = 8  # channels in one sentence


@dataclass(frozen=True)
class Episode(Generic[_A]):
    """The alarms of one `episode`, or the outages of one silence, in the order that they were raised."""

    alarms: tuple[_A, ...]

    @cached_property
    def standing(self) -> list[_A]:
        """The worst first, without the diagnoses that gave way to another, to a cause or to a worse cause."""
        causes = [alarm for alarm in self.alarms if alarm.cause]
        last = {alarm.channel: alarm.fault for alarm in self.alarms if _blames_a_sensor(alarm)}
        explained_until_s = max(map(_end_s, causes), default=-math.inf)

        def stands(alarm: _A) -> bool:
            if alarm.cause:
                return not any(_gives_way(alarm, other) for other in causes)
            has_outlasted = alarm.raised_s >= explained_until_s or alarm.cleared_s is None
            is_explained = explained_until_s == math.inf or not has_outlasted
            return not _blames_a_sensor(alarm) or (last[alarm.channel] == alarm.fault and not is_explained)

        return sorted(filter(stands, self.alarms), key=_gravity)

    @property
    def lead(self) -> _A:
        return self.standing[0]

    @property
    def level(self) -> str:
        return self.lead.level

    @property
    def finding(self) -> str:
        return finding_of(self.lead)

    @property
    def channels(self) -> list[str | None]:
        """Those on which its finding stands."""
        alike = sorted((a for a in self.standing if finding_of(a) == self.finding), key=lambda a: a.id)
        return list(dict.fromkeys(alarm.channel for alarm in alike))

    @property
    def named_channels(self) -> str:
        """Of many that passed a limit, the worst is named."""
        if self.lead.fault == LIMIT and self.channels[3:]:
            return f"{self.lead.channel} and {len(self.channels) - 1} more"
        return channel_names(self.channels)

    @property
    def subject(self) -> str:
        """The part in trouble, or else the channels."""
        return self.lead.part if self.lead.cause and self.lead.part else self.named_channels

    @property
    def is_silence(self) -> bool:
        """Several channels stopped, or went unchecked, at once."""
        return self.lead.fault in OUTAGES and len(self.channels) > 1

    @property
    def told(self) -> list[_A]:
        """The worst alarm of each finding that stands, and of each kind of gauge that passed a limit."""
        return [alike[0] for alike in self._by_finding]

    @property
    def _by_finding(self) -> list[list[_A]]:
        alike = defaultdict(list)
        for alarm in self.standing:
            gauge = quantity_of(alarm.channel or "") if alarm.fault == LIMIT else None
            alike[finding_of(alarm), gauge].append(alarm)
        return list(alike.values())

    @property
    def summary(self) -> str:
        if self.is_silence:
            return f"{self.subject}: {self.lead.reason or 'the samples stopped coming'}."
        return " ".join(map(_summary_of, self._by_finding))

    @property
    def meaning(self) -> str:
        return meaning_of(self.lead.fault, self.lead.cause)

    @property
    def first(self) -> _A:
        """The alarm that has the earliest onset."""
        return min(self.alarms, key=lambda alarm: alarm.onset_s)

    @property
    def raised_s(self) -> float:
        return self.alarms[0].raised_s

    @property
    def cleared_s(self) -> float | None:
        return max(self.alarms, key=_end_s).cleared_s


def finding_of(alarm: Alarm) -> str:
    return alarm.cause or alarm.fault


def urgency(level: str) -> int:
    """0 for a warning. A level that this version does not know is taken for one."""
    return LEVELS.index(level) if level in LEVELS else 0


def _summary_of(alike: Sequence[Alarm]) -> str:
    """That of the worst, with the other channels that had the same. A cause names its part instead."""
    worst = alike[0]
    same = (a.channel for a in alike if a.level == worst.level and a.channel not in (None, worst.channel))
    others = [] if worst.cause or not worst.summary else list(map(label_of, dict.fromkeys(same)))
    return f"{worst.summary} It also showed on {listed(others, _MOST_NAMED)}." if others else worst.summary


def _blames_a_sensor(alarm: Alarm) -> bool:
    return not alarm.cause and alarm.fault != LIMIT and alarm.fault not in OUTAGES


def _gives_way(cause: Alarm, other: Alarm) -> bool:
    """A part's cause that has cleared does so to a worse one, or to one as bad that replaced it."""
    if cause.cleared_s is None or other.part != cause.part or other.cause == cause.cause:
        return False
    is_replaced = other.raised_s == cause.cleared_s and other.id > cause.id
    return urgency(other.level) < urgency(cause.level) or (other.level == cause.level and is_replaced)


def _end_s(alarm: Alarm) -> float:
    return math.inf if alarm.cleared_s is None else alarm.cleared_s


def _gravity(alarm: Alarm) -> tuple[int, bool, bool, float, bool, int]:
    """Of several heads past their limit, the hottest speaks for all.

    A part's own alarm speaks before those of the other probes that show it, which are raised after it.
    """
    extent = abs(alarm.size or 0) if alarm.fault == LIMIT else 0
    has_cleared, order = alarm.cleared_s is not None, alarm.id if alarm.cause else 0
    return urgency(alarm.level), not alarm.cause, alarm.fault in OUTAGES, -extent, has_cleared, order


def in_episodes(
    items: Sequence[_T], standing: Callable[[_T], tuple[Alarm, Hashable]], within_s: float
) -> list[tuple[_T, ...]]:
    """The items of each episode, in the order of its first. One silence is one episode.

    `standing` gives an item's alarm, and whatever else those of one silence must share. An id that comes
    twice is of another moment or another state folder, and the two are kept apart.
    """
    episodes: dict[Hashable, list[_T]] = {}
    later = Counter((alarm.source, alarm.id) for alarm, _ in map(standing, items))
    for item in items:
        alarm, _ = standing(item)
        later[alarm.source, alarm.id] -= 1
        episodes.setdefault((alarm.source, alarm.episode, later[alarm.source, alarm.id]), []).append(item)

    def standing_of(own: list[_T]) -> tuple[Alarm, Hashable]:
        alarm, shared = standing(own[0])
        return alarm, id(own) if own[1:] else shared

    joined = _with_silences_joined(episodes.values(), standing_of, within_s)
    return [tuple(item for own in alike for item in own) for alike in joined]


def _with_silences_joined(
    items: Iterable[_T], standing: Callable[[_T], tuple[Alarm, Hashable]], within_s: float
) -> list[tuple[_T, ...]]:
    """Each item alone, but for the outages of a source's channels that began and ended together, alike."""

    def at_once(one_s: float | None, other_s: float | None) -> bool:
        return one_s == other_s if one_s is None or other_s is None else abs(one_s - other_s) <= within_s

    joined: list[dict[str | None, _T]] = []
    recent = defaultdict[Hashable, list[tuple[Alarm, dict[str | None, _T]]]](list)
    for item in items:
        alarm, shared = standing(item)
        silences = recent[alarm.source, alarm.reason, shared] if alarm.fault in OUTAGES else []
        silences[:] = [(first, own) for first, own in silences if at_once(first.raised_s, alarm.raised_s)]
        for first, own in silences:
            if alarm.channel not in own and at_once(first.cleared_s, alarm.cleared_s):
                own[alarm.channel] = item
                break
        else:
            joined.append({alarm.channel: item})
            silences.append((alarm, joined[-1]))
    return [tuple(own.values()) for own in joined]
