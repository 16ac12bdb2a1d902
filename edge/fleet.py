"""Many flights side by side: which are one aircraft's, and what came, stayed or went over them."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any

from .flights.alarm_history import alarm_findings, plain_finding
from .flights.downloads import distinct
from .flights.findings import MOST_UNREAD, TONES, UNCHECKED, is_brief, times, tone
from .flights.flight import Flight
from .flights.logbook import GONE, STATES, FleetFinding, Logbook
from .flights.magneto_history import magneto_findings
from .flights.series import series_of
from .flights.trend_history import (
    TrendRemark,
    WorkEffect,
    conditions_of,
    remarks_of,
    title_of,
    trend_findings,
    work_effects,
)
from .flights.trends import Trend, trends_of
from .store.episode import urgency
from .words import counted, listed

MOST_FINDINGS = 40  # of one aircraft, on a page or at a terminal
_DATED_FOLDERS = re.compile(r"(^|/)(19|20)\d\d([-_./]?\d\d){0,2}([-_ T]\d{4,6})?(?=/|$)")
_MOST_ALARMS = 6  # in one row of the table
_DEAD_PROBES = 2  # so many may have no reading on a flight, and the aircraft is still the same


@dataclass(frozen=True)
class Aircraft(Logbook):
    """Each of its `flights` has a remark for every trend that stood on it, which counts for its colour."""

    trends: tuple[Trend, ...]

    @cached_property
    def findings(self) -> list[FleetFinding]:
        """Those that have not gone come first, and then the worst and the latest."""
        every = [*alarm_findings(self), *magneto_findings(self), *trend_findings(self, self.trends)]
        return sorted(every, key=lambda f: (f.state == GONE, urgency(f.level), bool(f.trend), -f.places[-1]))

    @cached_property
    def work_effects(self) -> list[WorkEffect]:
        return list(work_effects(self, self.trends))

    @cached_property
    def compared(self) -> list[int]:
        """The places of the flights that have a value on some trend."""
        return sorted(
            {n for trend in self.trends for n, value in enumerate(trend.values) if value is not None}
        )

    def tone(self) -> str:
        """Its colour today: the worst of what has not gone, and of its last flight's."""
        last = next((flight for flight in reversed(self.flights) if not is_brief(flight)), None)
        standing = [finding.level for finding in self.findings if finding.state != GONE]
        return min((*standing, tone(last) if last else UNCHECKED), key=TONES.index)

    def verdict(self) -> str:
        """It never says that nothing has moved where nothing could be compared."""
        states = Counter(finding.state for finding in self.findings)
        counts = [f"{states[state]} {state}" for state in STATES if states[state]]
        found = f"{counted(len(self.findings), 'finding')}: {listed(counts)}." if states else "No findings."
        if not self.trends:
            return f"{found} No two flights were alike enough to follow a trend."
        followed, moved = ({title_of(t) for t in self.trends if t.moves or every} for every in (True, False))
        return (
            f"{found} Of {counted(len(followed), 'trend')} followed over {len(self.compared)} of the "
            f"{len(self.flights)} flights, {len(moved) or 'none'} moved."
        )

    def alarms(self, place: int) -> list[tuple[str, str, bool]]:
        """What a flight showed, the worst first: a few words, the level, and whether it is news."""
        own = self._findings_by_flight[place]
        again = {name for f in own if f.worst and f.is_news for name in (f.subject, *(f.channels or [None]))}
        told = []
        for series in series_of(self.flights[place].alarms):
            episode = series.worst
            words = f"{episode.subject * any(episode.channels)} {plain_finding(episode)}{times(series)}"
            recurs = not again.isdisjoint((episode.subject, *episode.channels))
            told.append((words.strip() + " (already open)" * series.carried, episode.level, recurs))
        told += dict.fromkeys((f.title, f.level, f.is_news) for f in own if not f.worst)
        told.sort(key=lambda each: urgency(each[1]))
        rest = told[_MOST_ALARMS:]
        more = [(f"{len(rest)} more", rest[0][1], any(recurs for *_, recurs in rest))] if rest else []
        return [*told[:_MOST_ALARMS], *more]

    @cached_property
    def _findings_by_flight(self) -> dict[int, list[FleetFinding]]:
        shown = defaultdict(list)
        for finding in self.findings:
            for place in finding.places:
                shown[place].append(finding)
        return shown

    def news(self) -> list[tuple[str, str]]:
        """What takes several flights to see: a channel or part, and the rest of the sentences about it."""
        return [(f.subject, f"{f.words} {self.span_of(f)}") for f in self.findings if f.is_news]

    def to_json(self) -> dict[str, Any]:
        """A flight is referred to by its place in `flights`."""
        flights = [
            {"file": f.path or f.file, "flight": f.flight, "started": f.started and f.started.isoformat(),
             "result": tone(f), "remarks": [remark.summary for remark in f.remarks]}
            for f in self.flights
        ]  # fmt: skip
        findings = [
            {"subject": f.subject, "channels": list(f.channels), "level": f.level, "state": f.state,
             "summary": f.sentence, "advice": f.advice, "trend": f.trend and title_of(f.trend),
             "flights": list(f.places), "gone_by": next(iter(f.cleared), None),
             "milestones": [{"label": m.label, "flight": m.place, "date": m.day and m.day.isoformat(),
                             "summary": m.words} for m in f.milestones]}
            for f in self.findings
        ]  # fmt: skip
        trends = [
            {"name": title_of(t), "channels": list(t.followed.channels), "unit": t.followed.unit,
             "conditions": conditions_of(t), "values": list(t.values), "moved": bool(t.moves)}
            for t in self.trends
        ]  # fmt: skip
        work = [
            {"date": e.work.date.isoformat(), "note": e.work.note, "summary": e.words,
             "changes": [{"name": title_of(t), "conditions": conditions_of(t), "before": was, "after": now}
                         for t, was, now in e.changes]}
            for e in self.work_effects
        ]  # fmt: skip
        parts = {"flights": flights, "findings": findings, "trends": trends, "work": work}
        return {"folder": self.folder, "summary": self.verdict(), **parts, "not_checked": self.unread()}

    def unread(self) -> list[str]:
        """A sentence for each set of channels that had no readings, and for an engine not checked."""
        places: dict[str, list[int]] = defaultdict(list)
        reasons: dict[str, list[int]] = defaultdict(list)
        for place, flight in enumerate(self.flights):
            if flight.engine_unchecked and not is_brief(flight):
                reasons[flight.engine_unchecked].append(place)
            for channel in () if is_brief(flight) else flight.unread:
                places[channel].append(place)
        alike: dict[tuple[int, ...], list[str]] = defaultdict(list)
        for channel, own in places.items():
            alike[tuple(own)].append(channel)
        return [
            f"Not checked {self._when(own)}, for want of readings: {listed(channels, MOST_UNREAD)}."
            for own, channels in alike.items()
        ] + [
            f"Only the sensors were checked {self._when(own, 'every')}, and not the engine: {reason}."
            for reason, own in reasons.items()
        ]

    def _when(self, places: Sequence[int], each: str = "any") -> str:
        if len(places) == sum(not is_brief(flight) for flight in self.flights):
            return f"in {each} flight"
        last = self.name_of(self.flights[places[-1]])
        return f"in {len(places)} of {len(self.flights)} flights (last in {last})"


def fleet_of(flights: Sequence[Flight]) -> list[Aircraft]:
    """Flights are of one aircraft if they share a folder, dated subfolders aside, and their channels.

    So are those of one file. A flight that is given twice counts once.
    """
    folders: dict[str, list[list[Flight]]] = defaultdict(list)
    files: dict[object, list[Flight]] = defaultdict(list)
    for place, flight in enumerate(flight for flight in distinct(flights) if flight.has_samples):
        files[flight.file if flight.flights_in_file > 1 else place].append(flight)
    for own in files.values():
        groups = folders[_DATED_FOLDERS.sub("", PurePath(own[0].file).parent.as_posix()) or "."]
        if group := next((group for group in groups if _alike(_typical(group), _typical(own))), None):
            group += own
        else:
            groups.append(own)
    return [_aircraft(folder, group) for folder, groups in folders.items() for group in groups]


def _typical(flights: Sequence[Flight]) -> Flight:
    """In a brief run some sensors never wake."""
    return next((flight for flight in flights if not is_brief(flight)), flights[0])


def _alike(one: Flight, other: Flight) -> bool:
    # Engine monitors all name their probes alike, and differ in what else they were set up to record.
    if one.in_download and one.format == other.format and len(one.columns ^ other.columns) > _DEAD_PROBES:
        return False
    ours, theirs = ({status.channel for status in flight.sampled} for flight in (one, other))
    same_units = all(other.units.get(channel, unit) == unit for channel, unit in one.units.items())
    return same_units and len(ours ^ theirs) <= min(_DEAD_PROBES, len(ours & theirs) / 4)


def _aircraft(folder: str, flights: list[Flight]) -> Aircraft:
    if all(flight.started for flight in flights):
        flights.sort(key=lambda flight: str(flight.started))  # as text, since only some may state a zone
    trends = trends_of([flight.points for flight in flights])
    # A flight may have been in another fleet already, and what was said of it there no longer holds.
    remarks = [
        [remark for remark in flight.remarks if not isinstance(remark, TrendRemark)] for flight in flights
    ]
    for place, remark in remarks_of(flights, trends):
        remarks[place].append(remark)
    remarked = (replace(flight, remarks=tuple(own)) for flight, own in zip(flights, remarks, strict=True))
    return Aircraft(folder, tuple(remarked), tuple(trends))
