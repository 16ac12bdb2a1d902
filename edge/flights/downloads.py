"""The flights of files that hold several: taken as one, and counted once."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import TypeVar

from ...stream.fingerprint import copies
from ...stream.log import starts_of
from ..events import ChannelStatus, PartStatus
from ..monitor.peak_readings import EnginePeaks, Peak, Peaks
from .flight import Flight, LoggedAlarm

_S = TypeVar("_S", ChannelStatus, PartStatus)


def copies_among(flights: Sequence[Flight]) -> dict[int, int]:
    """For the place of each copy, that of the flight which counts instead.

    Equal readings alone do not make a copy of a table without a date: a simulator gives those too.
    """
    return copies([f.fingerprint if f.started or f.in_download else None for f in flights])


def distinct(results: Sequence[Flight]) -> list[Flight]:
    """Each flight of these results, once."""
    flights = [flight for result in results for flight in result.flights]
    again = copies_among(flights)
    return [flight for place, flight in enumerate(flights) if place not in again]


def combined(flights: Sequence[Flight]) -> Flight:
    """One file's flights as one result, on the time line that `read_log` gives that file."""
    if len(flights) == 1:
        return flights[0]
    starts = starts_of((flight.started, flight.duration_s) for flight in flights)
    alarms: list[LoggedAlarm] = []
    extremes: dict[str, tuple[float, float]] = {}
    for start_s, flight in zip(starts, flights, strict=True):
        last_id = max((alarm.id for alarm in alarms), default=0)
        alarms += [_later(alarm, start_s, last_id) for alarm in flight.alarms]
        for name, (low, high) in flight.extremes.items():
            lowest, highest = extremes.get(name, (low, high))
            extremes[name] = min(low, lowest), max(high, highest)
    statuses = _over_all(flights, attrgetter("channels"), attrgetter("channel"))
    parts = _over_all(flights, attrgetter("part_statuses"), attrgetter("part", "aspect"))
    return replace(
        flights[0],
        duration_s=round(starts[-1] + flights[-1].duration_s, 9),
        channels=statuses,
        alarms=tuple(alarms),
        units={name: unit for flight in flights for name, unit in flight.units.items()},
        notes=tuple(dict.fromkeys(note for flight in flights for note in flight.notes)),
        points=next((f.points for f in reversed(flights) if f.points.gaps), flights[0].points),
        illustrations=None,
        engine_tests=(),
        remarks=tuple(replace(remark, span_s=None) for flight in flights for remark in flight.remarks),
        unread=tuple(status.channel for status in statuses if status.channel not in extremes),
        flights_in_file=1,
        extremes=extremes,
        fingerprint=None,
        parts=tuple(flights),
        part_statuses=parts,
        peaks=_peaks(flights, starts),
        engine_unchecked=None
        if any(p.checked for p in parts if p.of_engine)
        else flights[0].engine_unchecked,
        unseen={fault: why for flight in flights for fault, why in flight.unseen.items()},
        machine_checked=any(flight.machine_checked for flight in flights),
    )


def _later(alarm: LoggedAlarm, by_s: float, by_ids: int) -> LoggedAlarm:
    return replace(
        alarm,
        id=alarm.id + by_ids,
        episode=alarm.episode + by_ids,
        onset_s=alarm.onset_s + by_s,
        raised_s=alarm.raised_s + by_s,
        cleared_s=None if alarm.cleared_s is None else alarm.cleared_s + by_s,
    )


def _peaks(flights: Sequence[Flight], starts: Sequence[float]) -> Peaks:
    engines: dict[str, list[tuple[float, EnginePeaks]]] = defaultdict(list)
    for start_s, flight in zip(starts, flights, strict=True):
        for engine in flight.peaks.engines:
            engines[engine.name].append((start_s, engine))
    limits = dict.fromkeys(limit for flight in flights for limit in flight.peaks.limits)
    return Peaks(tuple(_engine_peaks(name, own) for name, own in engines.items()), tuple(limits))


def _engine_peaks(name: str, flown: Sequence[tuple[float, EnginePeaks]]) -> EnginePeaks:
    def worst(key: str, sign: int) -> Peak | None:
        timed = [replace(p, t_s=p.t_s + start_s) for start_s, engine in flown if (p := getattr(engine, key))]
        return max(timed, key=lambda peak: sign * peak.value, default=None)

    hot_s = [engine.above_400f_s for _, engine in flown if engine.above_400f_s is not None]
    peaks = worst("hottest_head", 1), worst("hottest_oil", 1), worst("lowest_oil_pressure", -1)
    return EnginePeaks(name, *peaks, sum(hot_s) if hot_s else None)


def _over_all(
    flights: Sequence[Flight], statuses: Callable[[Flight], Sequence[_S]], name: Callable[[_S], Hashable]
) -> tuple[_S, ...]:
    """Each channel's or part's share of all the time flown. The rest is from its best checked flight."""
    checked: dict[Hashable, list[tuple[float, _S]]] = defaultdict(list)
    for flight in flights:
        for status in statuses(flight):
            checked[name(status)].append((status.checked * flight.duration_s, status))
    flown_s = sum(flight.duration_s for flight in flights) or 1.0
    return tuple(
        replace(max(own, key=lambda each: each[0])[1], checked=sum(time_s for time_s, _ in own) / flown_s)
        for own in checked.values()
    )
