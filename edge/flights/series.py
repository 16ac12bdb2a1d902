"""A flight's episodes, the worst first, with repeats together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median

from ..faults import ABNORMAL, PLANT
from ..store.episode import Episode, in_episodes, urgency
from .flight import LoggedAlarm

_REGULAR = 0.05  # of the period
_AT_ONCE_S = 2.0  # a source's rate groups stop, and come back, up to a sample apart


@dataclass(frozen=True)
class Series:
    """The episodes of one finding on one subject, in order of time."""

    episodes: tuple[Episode[LoggedAlarm], ...]

    @cached_property
    def worst(self) -> Episode[LoggedAlarm]:
        return min(self.episodes, key=lambda episode: (urgency(episode.level), -abs(episode.lead.size or 0)))

    @property
    def others(self) -> list[Episode[LoggedAlarm]]:
        return [episode for episode in self.episodes if episode is not self.worst]

    @property
    def carried(self) -> bool:
        """Nothing in it is new since the recording began."""
        return all(alarm.carried for episode in self.episodes for alarm in episode.alarms)

    @property
    def period_s(self) -> float | None:
        """The time between onsets, if there are three or more and most of them keep to it."""
        steps = [later.first.onset_s - earlier.first.onset_s for earlier, later in pairwise(self.episodes)]
        if len(steps) < 2:
            return None
        usual = median(steps)
        regular = sum(abs(step - usual) <= _REGULAR * usual for step in steps)
        return usual if regular >= 0.75 * len(steps) else None


def episodes_of(alarms: Sequence[LoggedAlarm]) -> list[Episode[LoggedAlarm]]:
    """`alarms` are in the order that they were raised, and so are these."""
    return [Episode(own) for own in in_episodes(alarms, lambda alarm: (alarm, alarm.carried), _AT_ONCE_S)]


def series_of(alarms: Sequence[LoggedAlarm]) -> list[Series]:
    """The worst level first. Within a level, the machine comes before its sensors."""
    alike = defaultdict(list)
    for episode in episodes_of(alarms):
        where = episode.subject if episode.lead.cause else frozenset(episode.channels)
        alike[where, episode.finding].append(episode)

    def gravity(series: Series) -> tuple[int, bool, bool, bool]:
        lead = series.worst.lead
        return urgency(lead.level), not lead.cause, lead.fault != PLANT, lead.fault != ABNORMAL

    return sorted((Series(tuple(episodes)) for episodes in alike.values()), key=gravity)
