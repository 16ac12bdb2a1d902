"""Many flights side by side: faults that come back, and gaps between siblings that widen."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from .faults import ADVISORY, LIMIT
from .flights.downloads import distinct
from .flights.findings import MOST_UNREAD, is_brief, times
from .flights.flight import Flight, LoggedAlarm
from .flights.series import Series, series_of
from .flights.sibling_offsets import AT_POWER, Gap
from .store.episode import Episode, urgency
from .words import channel_names, listed, signed

# A gap is news beyond both of these. They are set so that on the Garmin flights of docs/flights.md, whose
# healthy gaps move with mixture and cooling, only the cylinder that failed is news.
_SCATTERS = 4
_WIDE, _GROWN = 0.05, 0.02  # of the siblings' reading; less is asked of a gap that keeps growing
_DATED_FOLDERS = re.compile(r"(^|/)(19|20)\d\d([-_./]?\d\d){0,2}([-_ T]\d{4,6})?(?=/|$)")
_MOST_ALARMS = 6  # in one row of the table
_DEAD_PROBES = 2  # so many may have no reading on a flight, and the aircraft is still the same


@dataclass(frozen=True)
class Recurrence:
    """`flights` are places among the aircraft's. `faults` count the flights of each finding.

    `channel` is a part's name for its trouble, and the words for all those that fell silent at once.
    """

    channel: str | None
    flights: tuple[int, ...]
    faults: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Trend:
    """A channel's gap on each flight, None where it was not measured at power.

    `wide` are the flights on which it was news. `growing` says that it still is, and has kept widening.
    """

    channel: str
    siblings: tuple[str, ...]
    unit: str
    gaps: tuple[float | None, ...]
    usual: float
    wide: tuple[int, ...]
    growing: bool


@dataclass(frozen=True)
class Aircraft:
    """`flights` are in date order if all have a date, else as they were given."""

    folder: str
    flights: tuple[Flight, ...]
    recurrences: tuple[Recurrence, ...]
    trends: tuple[Trend, ...]

    @property
    def widened(self) -> list[Trend]:
        return sorted((t for t in self.trends if t.wide), key=lambda t: (not t.growing, -len(t.wide)))

    def name_of(self, flight: Flight) -> str:
        path = PurePath(flight.file)
        return flight.called(path.relative_to(self.folder) if path.is_relative_to(self.folder) else path)

    def alarms(self, place: int) -> list[tuple[str, str, bool]]:
        """A flight's episodes, the worst first: a few words, the level, and whether it recurs."""
        again = {(r.channel, fault) for r in self.recurrences for fault, _ in r.faults}
        told = []
        for series in series_of(self.flights[place].alarms):
            episode = series.worst
            words = (
                f"{episode.subject if any(episode.channels) else ''} {episode.finding}{times(series)}".strip()
            )
            recurs = any((where, episode.finding) in again for where in _where(episode))
            told.append((words + " (already open)" * series.carried, episode.level, recurs))
        rest = told[_MOST_ALARMS:]
        more = [(f"{len(rest)} more", rest[0][1], any(recurs for *_, recurs in rest))] if rest else []
        return [*told[:_MOST_ALARMS], *more]

    def worst(self) -> list[tuple[int, Series]]:
        """Its warnings and then its cautions, the latest first, each with its flight's place."""
        flights = reversed(list(enumerate(self.flights)))
        every = [(place, series) for place, flight in flights for series in series_of(flight.alarms)]
        serious = [(place, series) for place, series in every if series.worst.level != ADVISORY]
        return sorted(serious, key=lambda found: urgency(found[1].worst.level))

    def news(self) -> list[tuple[str, str]]:
        """What stands out: a channel, and the rest of a sentence about it. A channel's news is together."""
        news = [(t.channel, self._told(t)) for t in self.widened if t.growing]
        alike: dict[tuple[str, object], list[str | None]] = defaultdict(list)
        for r in self.recurrences:  # the heads of a hot engine all pass their limit on the same flights
            is_limit = [fault for fault, _ in r.faults] == [LIMIT]
            alike[self._recounted(r), r.flights if is_limit else r].append(r.channel)
        news += [(listed([channel_names([c]) for c in own]), words) for (words, _), own in alike.items()]
        news += [(t.channel, self._told(t)) for t in self.widened if not t.growing]
        channels = [channel for channel, _ in news]
        return sorted(news, key=lambda item: channels.index(item[0]))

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

    def _recounted(self, recurrence: Recurrence) -> str:
        faults = ", ".join(f"{fault} in {count}" for fault, count in recurrence.faults)
        return (
            f"had alarms in {len(recurrence.flights)} of {len(self.flights)} flights ({faults}), "
            f"last in {self.name_of(self.flights[recurrence.flights[-1]])}."
        )

    def _told(self, trend: Trend) -> str:
        gaps = {place: gap for place, gap in enumerate(trend.gaps) if gap is not None}
        others = trend.siblings[0] if len(trend.siblings) == 1 else "its siblings"
        usual, latest = signed(trend.usual), signed(gaps[max(gaps)], trend.unit)
        if trend.growing:
            return f"is moving away from {others}, flight by flight: from {usual} to {latest}."
        wide = f"{listed([signed(gaps[place]) for place in trend.wide])} {trend.unit}".strip()
        since = self.name_of(self.flights[trend.wide[0]])
        end = "it is still wide" if trend.wide[-1] == max(gaps) else f"is now {latest}"
        return f"stood {wide} from {others}, first in {since}. The gap was {usual} before, and {end}."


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
    return Aircraft(folder, tuple(flights), tuple(_recurrences(flights)), tuple(_trends(flights)))


def _where(episode: Episode[LoggedAlarm]) -> Sequence[str | None]:
    return [episode.subject] if episode.is_silence or episode.lead.cause else episode.channels


def _recurrences(flights: Sequence[Flight]) -> list[Recurrence]:
    """Advisories recur by their nature, and are no news."""
    seen: dict[tuple[str | None, str], list[tuple[int, str]]] = defaultdict(list)
    for place, flight in enumerate(flights):
        for series in (series for series in series_of(flight.alarms) if series.worst.level != ADVISORY):
            episode = series.worst
            for where in _where(episode):
                # A failing sensor or part shows in several ways, but two faults of a machine are two stories.
                met = seen[where, "" if where and not episode.is_silence else episode.finding]
                if not (series.carried and met):  # or it is the same alarm, going on
                    met.append((place, episode.finding))
    found = [
        Recurrence(channel, places, tuple(Counter(fault for _, fault in met).most_common()))
        for (channel, _), met in seen.items()
        if len(places := tuple(dict.fromkeys(place for place, _ in met))) > 1
    ]
    return sorted(found, key=lambda recurrence: -len(recurrence.flights))


def _trends(flights: Sequence[Flight]) -> Iterator[Trend]:
    # On the ground the gaps are other ones, so a flight counts only if it reached the usual power.
    powers = [flight.gaps.power for flight in flights if flight.gaps.power is not None]
    least = AT_POWER * float(np.percentile(powers, 90)) if powers else 0
    measured: dict[str, dict[int, Gap]] = defaultdict(dict)
    for place, flight in enumerate(flights):
        if flight.gaps.power is None or flight.gaps.power >= least:
            for gap in flight.gaps.channels:
                measured[gap.channel][place] = gap
    histories = {name: np.array([gap.gap for gap in gaps.values()]) for name, gaps in measured.items()}
    mirrored = set()
    for channel, gaps in measured.items():
        history, places, siblings = histories[channel], list(gaps), gaps[min(gaps)].siblings
        if len(history) < 2 or channel in mirrored:
            continue
        if len(siblings) == 1:  # the gap of a pair is one number
            mirrored.add(siblings[0])
        noise = _SCATTERS * _scatter([histories[name] for name in (channel, *siblings) if name in histories])
        usual = float(np.median(history[: 3 if len(history) > 4 else 1]))
        wide, growing = _judge(history, usual, noise, float(np.median([gap.level for gap in gaps.values()])))
        yield Trend(
            channel, siblings, flights[places[0]].units.get(channel, ""),
            tuple(gaps[place].gap if place in gaps else None for place in range(len(flights))),
            usual, tuple(places[i] for i in np.flatnonzero(wide)), growing,
        )  # fmt: skip


def _scatter(histories: Sequence[NDArray[np.float64]]) -> float:
    """How much a family's gaps move from one flight to the next, steady growth aside."""
    steps = [np.diff(history) for history in histories if len(history) > 1]
    moves = np.concatenate([np.abs(step - np.median(step)) for step in steps])
    # In a pair or a trio, one channel's trouble is a large share of all the moves.
    return float(np.percentile(moves, 75 if len(steps) > 3 else 50))


def _judge(
    history: NDArray[np.float64], usual: float, noise: float, level: float
) -> tuple[NDArray[np.bool_], bool]:
    """On which flights the gap was wide, and whether it is growing. One that closes is no news."""
    away = np.where(np.abs(history) > abs(usual), np.abs(history - usual), 0)
    limit = max(noise, _GROWN * level)
    behind = (away <= limit / 4) | (np.sign(history - usual) != np.sign(history[-1] - usual))
    since = away[np.flatnonzero(behind).max(initial=-1) + 1 :]
    growing = len(since) > 1 and bool(
        since[-1] > max(limit, 0.8 * since.max()) and since[-1] - since[0] > max(limit / 2, since[-1] / 4)
    )
    return away > (limit if growing else max(noise, _WIDE * level)), growing
