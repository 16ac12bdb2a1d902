"""One source's open alarms: numbers them, ends them, and sees when the machine is to blame."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..events import Alarm, Size
from ..faults import NO_DATA, OUTAGES, PLANT, UNCHECKED, kind_of
from .rules import depart_together

# It is stored with the alarm, and tells this kind of `unchecked` from the other.
HEALTH_UNKNOWN = (
    "what was learned of its healthy readings has been lost, so its fault can no longer be seen; "
    "acknowledge this alarm once the fault has been put right"
)


@dataclass(frozen=True)
class Diagnosis:
    fault: str
    onset_s: float
    confidence: float
    size: Size | None = None
    reason: str | None = None


def is_hold(alarm: Alarm) -> bool:
    return alarm.reason == HEALTH_UNKNOWN


class Episodes:
    """A channel has at most one diagnosis and, apart from it, one alarm of each other kind.

    Those are `no_data`, and `unchecked` for a lapse in its checking or for a hold on its diagnosis.
    """

    def __init__(self, source: str, ids: Iterator[int], resume: Sequence[Alarm] = ()) -> None:
        self._source, self._ids = source, ids
        self.faults = {alarm.channel: alarm for alarm in resume if alarm.fault not in OUTAGES}
        self.silences = {alarm.channel: alarm for alarm in resume if alarm.fault == NO_DATA}
        self.lapses = {a.channel: a for a in resume if a.fault == UNCHECKED and not is_hold(a)}
        self._holds = {a.channel: a for a in resume if is_hold(a)}

    @property
    def open(self) -> list[Alarm]:
        return [*self.faults.values(), *self.silences.values(), *self.lapses.values(), *self._holds.values()]

    def diagnose(
        self,
        channel: str | None,
        diagnosis: Diagnosis | None,
        t: float,
        place: Mapping[str | None, Size | None] | None = None,
        loosely: Collection[str | None] = (),
    ) -> list[Alarm]:
        """The channel has a new diagnosis, or None for health.

        `place` has the present error of each sensor on its cylinder or engine, itself included. When
        another of them has departed too, the machine did it, and that stands until each is healthy again.
        Those that are `loosely` tied to it count only if they left with it, and either is unexplained.
        """
        if channel in self._holds and (diagnosis is None or kind_of(diagnosis.fault).noise):
            return []  # both say that its level is right, which cannot be known
        if diagnosis is None:
            return self._clear(self.faults, channel, t)
        if channel in self.faults and self.faults[channel].fault == PLANT:
            return []
        others = [name for name in place or () if name != channel and name in self.faults]
        departed = [
            name
            for name in others
            if depart_together(diagnosis.fault, diagnosis.onset_s, self.faults[name], name in loosely)
        ]
        if not (place and departed):
            return self._raise(self.faults, channel, diagnosis, t)
        return [
            alarm
            for name in (channel, *departed)
            for alarm in self._raise(self.faults, name, replace(diagnosis, fault=PLANT, size=place[name]), t)
        ]

    def lose(self, channel: str, onset_s: float, t: float) -> list[Alarm]:
        return self._raise(self.silences, channel, Diagnosis(NO_DATA, onset_s, 1.0), t)

    def regain(self, channel: str | None, t: float) -> list[Alarm]:
        return self._clear(self.silences, channel, t)

    def lapse(self, channel: str | None, onset_s: float, t: float, reason: str) -> list[Alarm]:
        return self._raise(self.lapses, channel, Diagnosis(UNCHECKED, onset_s, 1.0, reason=reason), t)

    def resume(self, channel: str | None, t: float) -> list[Alarm]:
        return self._clear(self.lapses, channel, t)

    def hold(self, channel: str | None, t: float) -> list[Alarm]:
        """Its faulty readings may now be learned as healthy, so they must not clear its fault."""
        if channel not in self.faults or not kind_of(self.faults[channel].fault).departure:
            return []
        return self._raise(self._holds, channel, Diagnosis(UNCHECKED, t, 1.0, reason=HEALTH_UNKNOWN), t)

    def release(self, channel: str | None, t: float) -> list[Alarm]:
        """End a hold, and with it the diagnosis that nothing could clear."""
        events = self._clear(self._holds, channel, t)
        return events + self._clear(self.faults, channel, t) if events else []

    def close(self, channel: str | None, t: float) -> list[Alarm]:
        """Give up all the channel's alarms."""
        kinds = (self.silences, self.faults, self.lapses, self._holds)
        return [alarm for standing in kinds for alarm in self._clear(standing, channel, t)]

    def _raise(
        self, standing: dict[str | None, Alarm], channel: str | None, diagnosis: Diagnosis, t: float
    ) -> list[Alarm]:
        onset_s, size = diagnosis.onset_s, diagnosis.size
        if channel in standing:
            if standing[channel].fault == diagnosis.fault:
                return []
            onset_s = standing[channel].onset_s
        events = self._clear(standing, channel, t)
        # To the microsecond, so that rounding in t0 + i dt does not depend on where blocks were cut.
        standing[channel] = Alarm(
            next(self._ids), self._source, channel, diagnosis.fault, round(onset_s, 6), round(t, 6), None,
            round(diagnosis.confidence, 4), float(f"{size.value:.3g}") if size else None,
            size.unit if size else None, diagnosis.reason,
        )  # fmt: skip
        return [*events, standing[channel]]

    @staticmethod
    def _clear(standing: dict[str | None, Alarm], channel: str | None, t: float) -> list[Alarm]:
        return [replace(standing.pop(channel), cleared_s=round(t, 6))] if channel in standing else []
