"""One source's open alarms: numbers them, ends them, and sees when the machine is to blame."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .events import ABNORMAL, NO_DATA, PLANT, Alarm

# What a failing machine can look like to one sensor.
_DEPARTURES = frozenset({"bias", "drift", "short", ABNORMAL, PLANT})


class Episodes:
    """A channel has at most one diagnosis and, apart from it, one `no_data` alarm."""

    def __init__(self, source: str, ids: Iterator[int], resume: Sequence[Alarm] = ()) -> None:
        self._source, self._ids = source, ids
        self.faults = {alarm.channel: alarm for alarm in resume if alarm.fault != NO_DATA}
        self.silences = {alarm.channel: alarm for alarm in resume if alarm.fault == NO_DATA}

    def diagnose(
        self,
        channel: str | None,
        fault: str | None,
        onset_s: float,
        t: float,
        confidence: float,
        partners: Sequence[str] = (),
    ) -> list[Alarm]:
        """The channel's diagnosis became `fault`, or None for health.

        `partners` are the other sensors on its cylinder or engine. When one of them has departed too,
        the machine did it, and that stands until each sensor is healthy again.
        """
        standing = self.faults.get(channel)
        if fault is None:
            return self._clear(self.faults, channel, t)
        if standing is not None and standing.fault == PLANT:
            return []
        departed = [
            self.faults[name]
            for name in partners
            if fault in _DEPARTURES and name in self.faults and self.faults[name].fault in _DEPARTURES
        ]
        events = self._raise(self.faults, channel, PLANT if departed else fault, onset_s, t, confidence)
        for other in departed:
            events += self._raise(self.faults, other.channel, PLANT, other.onset_s, t, confidence)
        return events

    def lose(self, channel: str, onset_s: float, t: float) -> list[Alarm]:
        return self._raise(self.silences, channel, NO_DATA, onset_s, t, 1.0)

    def regain(self, channel: str | None, t: float) -> list[Alarm]:
        return self._clear(self.silences, channel, t)

    def _raise(
        self,
        standing: dict[str | None, Alarm],
        channel: str | None,
        fault: str,
        onset_s: float,
        t: float,
        confidence: float,
    ) -> list[Alarm]:
        if channel in standing:
            if standing[channel].fault == fault:
                return []
            onset_s = standing[channel].onset_s
        events = self._clear(standing, channel, t)
        # To the microsecond, so that rounding in t0 + i dt does not depend on where blocks were cut.
        standing[channel] = Alarm(
            next(self._ids), self._source, channel, fault, round(onset_s, 6), round(t, 6), None,
            round(confidence, 4),
        )  # fmt: skip
        return [*events, standing[channel]]

    @staticmethod
    def _clear(standing: dict[str | None, Alarm], channel: str | None, t: float) -> list[Alarm]:
        return [replace(standing.pop(channel), cleared_s=round(t, 6))] if channel in standing else []
