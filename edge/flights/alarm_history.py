"""Each part's and channel's alarms over an aircraft's flights: when they began, and whether they ended."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ..faults import ABNORMAL, ADVISORY, LIMIT, PLANT, cause_of
from ..store.episode import Episode, urgency
from ..words import channel_names, label_of, listed
from . import findings
from .advice import advice
from .flight import Flight, LoggedAlarm
from .logbook import ALREADY_THERE, BEGAN, FleetFinding, Logbook, Milestone
from .series import Series, series_of
from .trends import flown

_APART = 5  # flights without a trouble, after which its return is a new finding
_MOST_NAMED = 6  # of a finding's flights; of more, only the first, the worst and the last are named
_AS_WELL = 0.25  # of the share that was checked when it last showed; time on the ground varies so much
_PLAINER = {PLANT: "machine trouble", ABNORMAL: "abnormal reading", LIMIT: "past a limit"}

_Sightings = dict[int, list[Series]]  # by the flight's place, the worst first


def plain_finding(episode: Episode[LoggedAlarm]) -> str:
    """A few words that can follow its subject."""
    if episode.lead.cause:
        return cause_of(episode.lead.cause).headline.removeprefix("is ")
    if (episode.finding, episode.level) == (LIMIT, ADVISORY):
        return "in a caution band"
    return _PLAINER.get(episode.finding, episode.finding.replace("_", " "))


def _subjects_of(episode: Episode[LoggedAlarm]) -> Sequence[str | None]:
    """A part, or all the channels that fell silent at once, or else each channel."""
    return [episode.subject] if episode.is_silence or episode.lead.cause else episode.channels


def alarm_findings(logbook: Logbook) -> Iterator[FleetFinding]:
    every = [series_of(flight.alarms) for flight in logbook.flights]
    in_the_air = flown([flight.points for flight in logbook.flights])
    for subjects, seen in _sightings(every):
        episodes = [series.worst for own in seen.values() for series in own]
        channels = {alarm.channel for each in episodes if not each.is_silence for alarm in each.standing}
        last = max(seen)
        cleared = [
            place
            for place, flight in enumerate(logbook.flights)
            if place not in seen
            and (in_the_air[place] or not in_the_air[list(seen)].any())
            and _was_checked(flight, logbook.flights[last], seen[last][0].worst)
            and not _is_in_doubt(flight, every[place], channels)
        ]
        between = [bisect_left(cleared, b) - bisect_left(cleared, a) for a, b in pairwise(seen)]
        starts = [0, *(n + 1 for n, count in enumerate(between) if count >= _APART), len(seen)]
        places = list(seen)
        for start, stop in pairwise(starts):
            until = places[stop] if stop < len(places) else len(logbook.flights)
            after = cleared[bisect_right(cleared, places[stop - 1]) : bisect_left(cleared, until)]
            spell = {place: seen[place] for place in places[start:stop]}
            skipped, before = max(between[: stop - 1], default=0), places[start - 1] if start else None
            is_new = bisect_left(cleared, places[start]) > 0
            yield _finding(logbook, subjects, spell, after, skipped, before, is_new)


def _sightings(every: Sequence[Sequence[Series]]) -> Iterator[tuple[list[str], _Sightings]]:
    """Channels that had all their alarms together, as the heads of a hot engine do, are one subject."""
    seen: dict[tuple[str | None, str, bool], _Sightings] = defaultdict(dict)
    for place, own in enumerate(every):
        for series in own:
            episode = series.worst
            for where in _subjects_of(episode):
                # A sensor or cylinder fails in several ways, but a machine's two faults are two stories.
                is_one_story = where and not episode.is_silence and not _is_an_engine(episode)
                key = where, "" if is_one_story else episode.finding, episode.level == ADVISORY
                seen[key].setdefault(place, []).append(series)
    together = defaultdict(list)
    for (where, *_), sightings in seen.items():
        together[tuple(id(series) for own in sightings.values() for series in own)].append((where, sightings))
    for alike in together.values():
        yield [channel_names([where]) for where, _ in alike], alike[0][1]


def _is_an_engine(episode: Episode[LoggedAlarm]) -> bool:
    return bool(episode.lead.cause) and not episode.subject.startswith("cylinder")


def _was_checked(flight: Flight, then: Flight, episode: Episode[LoggedAlarm]) -> bool:
    """Whether it was long enough, and had what showed the episode `then`, checked about as well."""

    def shares(own: Flight) -> dict[object, float]:
        parts = [status for status in own.part_statuses if status.part == episode.lead.part]
        channels = [status for status in own.sampled if status.channel in watched or None in watched]
        return {s.aspect: s.checked for s in parts} | {(s.channel,): s.checked for s in channels}

    watched = set(episode.channels)
    present = {None, *(column.name for column in flight.points.columns), *(s.channel for s in flight.sampled)}
    now, before = shares(flight), shares(then)
    return (
        flight.duration_s >= min(findings.BRIEF_S, then.duration_s / 2)
        and watched <= present
        and all(now.get(what, 0) >= _AS_WELL * share for what, share in before.items())
        and (any(now.values()) or not now)
    )


def _is_in_doubt(flight: Flight, alarms: Sequence[Series], channels: set[str | None]) -> bool:
    """The same trouble may go by another name: a cylinder's as its probe's, or as a gap to its siblings."""
    others = {a.channel for s in alarms if s.worst.level != ADVISORY for a in s.worst.standing}
    others |= {remark.channels[0] for remark in flight.remarks if len(remark.channels) == 1}
    return bool(others & channels - {None})


def _finding(
    logbook: Logbook,
    subjects: Sequence[str],
    seen: _Sightings,
    cleared: Sequence[int],
    skipped: int,
    before: int | None,
    is_new: bool,
) -> FleetFinding:
    """`before` is the last flight of an earlier spell of the same. It `is_new` if one before was clear."""
    places = list(seen)
    level = min((own[0].worst.level for own in seen.values()), key=urgency)
    worst = [place for place in places if seen[place][0].worst.level == level]
    labels = dict.fromkeys(places if len(places) <= _MOST_NAMED else (), "Again")
    if len(worst) < len(places):
        labels |= {worst[-1]: "Last as bad", worst[0]: "Worst"}
    labels |= {places[-1]: "Last seen", places[0]: BEGAN if is_new else ALREADY_THERE}
    named = [
        Milestone(labels[place], place, _told(seen[place]), seen[place][0].worst.level)
        for place in sorted(labels)
    ]
    # An alarm that stays open from one recording to the next is the same alarm.
    new = [(p, s) for p in places for s in seen[p] if p == places[0] or not s.carried]
    count = len({place for place, _ in new})
    kinds = ", ".join(
        f"{kind} in {n}" for kind, n in Counter(plain_finding(s.worst) for _, s in new).most_common()
    )
    words = (
        f"had alarms in {count} of {len(logbook.flights)} flights ({kinds}), "
        f"last in {logbook.name_of(logbook.flights[places[-1]])}."
    )
    if before is not None:
        words += f" It had alarms before too, until {logbook.dated_name(before)}."
    lead = seen[worst[-1]][0]
    return FleetFinding(
        subject=listed(subjects),
        title=f"{listed(list(map(label_of, subjects)))}: {plain_finding(lead.worst)}",
        worst=tuple(worst),
        words=words,
        level=level,
        state=logbook.state_of(places[-1], cleared),
        advice=advice(logbook.flights[worst[-1]], lead),
        channels=tuple(filter(None, lead.worst.channels)),
        places=tuple(places),
        cleared=tuple(cleared),
        milestones=logbook.life(named, cleared, skipped),
        is_news=level != ADVISORY and (count > 1 or before is not None),
    )


def _told(own: Sequence[Series]) -> str:
    return " ".join(f"{series.worst.summary}{findings.times(series)}" for series in own[:3])
