"""A flight's alarms as people count them: repeats together, and sensors that failed as one together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from ..faults import ABNORMAL, OUTAGES, PLANT
from ..store.alarm_list import with_silences_joined
from ..words import channel_names
from .flight import LoggedAlarm

_REGULAR = 0.05  # of the period
_AT_ONCE_S = 2.0  # a source's rate groups stop, and come back, up to a sample apart


@dataclass(frozen=True)
class Series:
    """The alarms of one fault on one channel. `became` is the diagnosis that replaced them, if one did.

    Channels that fell silent, or went unchecked, at once are one series: `silent` names them, it has no
    `channel`, and one alarm stands for each silence.
    """

    channel: str | None
    fault: str
    became: str | None
    alarms: tuple[LoggedAlarm, ...]
    silent: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        return channel_names(self.silent or [self.channel])

    @property
    def carried(self) -> bool:
        """Nothing in it is new since the recording began."""
        return all(alarm.carried for alarm in self.alarms)

    @property
    def period_s(self) -> float | None:
        """The time between onsets, if there are three or more and most of them keep to it."""
        steps = [later.onset_s - earlier.onset_s for earlier, later in pairwise(self.alarms)]
        if len(steps) < 2:
            return None
        usual = median(steps)
        regular = sum(abs(step - usual) <= _REGULAR * usual for step in steps)
        return usual if regular >= 0.75 * len(steps) else None


def series_of(alarms: Sequence[LoggedAlarm]) -> list[Series]:
    """In the order of each one's first alarm. `alarms` are in the order that they were raised."""
    last_word = {(a.channel, a.onset_s): a.fault for a in alarms if a.fault not in OUTAGES}
    grouped = defaultdict(list)
    for alarm, *others in with_silences_joined(alarms, lambda a: (a, a.carried), _AT_ONCE_S):
        silent = tuple(sorted(str(one.channel) for one in (alarm, *others))) if others else ()
        final = alarm.fault if alarm.fault in OUTAGES else last_word[alarm.channel, alarm.onset_s]
        became = None if final == alarm.fault else final
        grouped[None if silent else alarm.channel, alarm.fault, became, silent].append(alarm)
    return [Series(*key[:3], tuple(members), key[3]) for key, members in grouped.items()]


def cases_of(alarms: Sequence[LoggedAlarm]) -> list[list[Series]]:
    """What there is to act on: each series that was not replaced, with `plant`s that overlap as one.

    What may be the machine's doing comes first.
    """
    cases: list[list[Series]] = []
    for series in (series for series in series_of(alarms) if not series.became):
        joined = (case for case in cases if any(_one_event(series, other) for other in case))
        if case := next(joined, None):
            case.append(series)
        else:
            cases.append([series])
    by_onset = (sorted(case, key=lambda series: series.alarms[0].onset_s) for case in cases)
    return sorted(by_onset, key=lambda case: (case[0].fault != PLANT, case[0].fault != ABNORMAL))


def _one_event(one: Series, other: Series) -> bool:
    def outlasts(alarm: LoggedAlarm, t: float) -> bool:
        return alarm.cleared_s is None or alarm.cleared_s >= t

    return one.fault == other.fault == PLANT and any(
        outlasts(a, b.raised_s) and outlasts(b, a.raised_s) for a in one.alarms for b in other.alarms
    )
