"""A flight's findings in words, for someone who knows aircraft and not this program."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import PurePath
from statistics import fmean

from ..events import NORMAL, UNKNOWN, ChannelStatus, PartStatus
from ..faults import ADVISORY, CAUTION, FAULTS, WARNING
from ..store.episode import Episode, finding_of, urgency
from ..words import counted, duration, listed, share
from .flight import Flight, LoggedAlarm
from .series import Series, episodes_of, series_of

WELL_CHECKED = 0.5
FULLY_CHECKED = 0.9  # no flight reaches 100%, since its first window has to fill
MOST_UNREAD = 12  # named in one sentence

BRIEF_S = 300  # a recorder makes a flight of every start, taxi and check of the avionics

_ASPECTS = ("power", "heat", "oil")  # in which every engine is judged, if it has the gauges
_CYLINDER, _BUS = "cylinder", "bus"
_ONLY_SENSORS = "Only the sensors were checked, and not the machine"
_UNFITTED = ", but only for a jam or a runaway; `aeromon fit` on healthy runs would check the rest"

UNCHECKED, CLEAR = "unchecked", "clear"
TONES = (WARNING, CAUTION, UNCHECKED, ADVISORY, CLEAR)  # a flight's colours, the worst first


def meanings(flights: Sequence[Flight]) -> dict[str, str]:
    """Of the findings that stand in these flights, other than users' own."""
    return {
        episode.finding: episode.meaning
        for flight in flights
        for episode in (series.worst for series in series_of(flight.alarms))
        if episode.lead.fault in FAULTS and episode.lead.fault not in flight.own_faults
    }


def finding(episode: Episode[LoggedAlarm]) -> str:
    """With the first diagnosis, if that gave way."""
    first = episode.alarms[0]
    gave_way = first not in episode.standing and finding_of(first) != episode.finding
    return f"{finding_of(first)}, then {episode.finding}" if gave_way else episode.finding


def date(flight: Flight) -> str:
    return f"{flight.started:%Y-%m-%d %H:%M}" if flight.started else ""


def times(series: Series) -> str:
    return f" ×{len(series.episodes)}" if series.others else ""


def repeats(series: Series) -> str:
    """Empty for a single episode."""
    every = f", about every {duration(series.period_s)}" if series.period_s else ""
    return f"{len(series.episodes)} times{every}" if series.others else ""


def description(flight: Flight) -> str:
    """Its day, its start and its length, and what judged it."""
    models = list(dict.fromkeys((*flight.models, *(part.model for part in flight.part_statuses))))
    day = f"{flight.started.day} {flight.started:%B %Y}, " if flight.started else ""
    start = f" from {flight.clock.reading(0)} {flight.clock.name}" if flight.clock.steps else " long"
    length = f"{duration(flight.duration_s)}{start}" if flight.has_samples else "No samples"
    return (
        f"{day}{length}, {counted(len(flight.sampled), 'channel')}, "
        f"model{'s' * (len(models) > 1)} {listed(models)} on {flight.backend}"
    )


def checked(flight: Flight) -> float:
    """Of the channels that have samples, since a recorder has columns for probes that were never fitted."""
    return fmean(status.checked for status in flight.sampled)


def is_brief(flight: Flight) -> bool:
    """Whether it is one of a file's short runs with nothing to say, which share one sentence."""
    return flight.flights_in_file > 1 and flight.duration_s < BRIEF_S and not flight.alarms


def brief_runs(flights: Sequence[Flight]) -> list[str]:
    """A sentence for each file that has some."""
    numbers: dict[str, list[str]] = defaultdict(list)
    for flight in filter(is_brief, flights):
        numbers[flight.file].append(str(flight.flight))
    return [
        f"Not shown, being under {BRIEF_S // 60} minutes long, too short to check well and without alarms: "
        f"flight{'s' * (len(own) > 1)} {listed(own, MOST_UNREAD)} of {PurePath(file).name}."
        for file, own in numbers.items()
    ]


def tone(flight: Flight) -> str:
    """The flight's colour wherever it is shown: the worst of `TONES` that applies."""
    is_checked = checked(flight) >= WELL_CHECKED and flight.machine_checked and _are_engines_checked(flight)
    return min((*_levels(flight), CLEAR if is_checked else UNCHECKED), key=TONES.index)


def is_alarming(flight: Flight) -> bool:
    return tone(flight) in (WARNING, CAUTION)


def _levels(flight: Flight) -> list[str]:
    episodes = episodes_of(flight.alarms)
    return [*(episode.level for episode in episodes), *(remark.level for remark in flight.remarks)]


def _are_engines_checked(flight: Flight) -> bool:
    """Each of them at all, in some respect. How much of a flight is spent on the ground varies too much."""
    seen = {status.part for status in flight.part_statuses if status.checked and status.aspect in _ASPECTS}
    return not flight.engine_unchecked and all(
        status.part in seen for status in flight.part_statuses if status.aspect in _ASPECTS
    )


def headline(flight: Flight) -> str:
    """Never the alarms without how much was checked."""
    skipped = sum(not status.checked for status in flight.sampled)
    reason = Counter(status.reason for status in flight.sampled).most_common(1)[0][0]
    if not checked(flight) and not flight.alarms:
        return f"Not checked: {reason}. This log says nothing about the machine's health."
    coverage = f"Channels were checked {share(checked(flight))} of the time"
    coverage += f", and {skipped} of {len(flight.sampled)} not at all" * bool(skipped)
    coverage += f" ({reason})." if reason and checked(flight) < WELL_CHECKED else "."
    if flight.unread:
        coverage += f" Not checked, for want of readings: {listed(flight.unread, MOST_UNREAD)}."
    unseen = (f"It was not checked for {fault}: {why}." for fault, why in flight.unseen.items())
    sentences = _count(flight), coverage, engine_coverage(flight), machine_coverage(flight), *unseen
    return " ".join(filter(None, sentences))


def _count(flight: Flight) -> str:
    levels = Counter(_levels(flight))
    counts = [counted(levels[level], level) for level in sorted(levels, key=urgency)]
    if is_alarming(flight):
        return f"{listed(counts)}."
    found = f"{listed(counts)}, and no warnings or cautions" if counts else "no alarms"
    if checked(flight) < WELL_CHECKED:
        return f"Mostly not checked, and {found} in the rest."
    is_whole = flight.machine_checked and not flight.engine_unchecked
    return f"{found.capitalize()}{'' if is_whole else ' from the sensors'}."


def machine_coverage(flight: Flight) -> str:
    """Of actuators and rigs, or of a machine in which no model found a part."""
    parts = [status for status in flight.part_statuses if not status.of_engine]
    if not (flight.machine_checked or flight.engine_unchecked):
        reason = parts[0].reason if parts else "no model knows it, so run `aeromon fit` on its healthy runs"
        return f"{'The machine itself was not checked' if parts else _ONLY_SENSORS}: {reason}."
    sentences = []
    for (aspect, model), own in groupby(parts, lambda status: (status.aspect, status.model)):
        names, shares = zip(*((status.part, status.checked) for status in own), strict=True)
        subject = f"Its {len(names)} parts were" if names[1:] else f"The {names[0]} was"
        told = f"{subject} checked {share(fmean(shares))} of the time"
        is_unfitted = aspect == model  # the shipped model is named after what it judges
        sentences.append(f"{told}{_UNFITTED if is_unfitted else ''}.")
    return " ".join(sentences)


def engine_coverage(flight: Flight) -> str:
    """Empty for a machine that has no engine."""
    if flight.engine_unchecked:
        return f"Only the sensors were checked, and not the engine: {flight.engine_unchecked}."
    if not (parts := [status for status in flight.part_statuses if status.of_engine]):
        return ""
    of: dict[str, list[PartStatus]] = defaultdict(list)
    for status in parts:
        of[status.aspect].append(status)
    names = {_CYLINDER: counted(len(of[_CYLINDER]), "cylinder"), _BUS: "charging"}
    shares = [
        f"{names.get(aspect, aspect)} {share(fmean(status.checked for status in of[aspect]))}"
        for aspect in dict.fromkeys((*_ASPECTS, *of))
        if any(status.checked for status in of[aspect])
    ]
    engines = len({status.part for aspect in _ASPECTS for status in of[aspect]})
    told = f"The {'engine was' if engines < 2 else f'{engines} engines were'} checked too: {listed(shares)}."
    missed = [*without_gauges(flight), *(name_of(status) for status in parts if not status.checked)]
    return f"{told} Not checked at all: {listed(missed, MOST_UNREAD)}." if missed else told


def without_gauges(flight: Flight) -> list[str]:
    """The aspects that no model took up, of an engine that was judged in others."""
    judged = {status.aspect for status in flight.part_statuses if status.of_engine}
    return [aspect for aspect in _ASPECTS if judged and aspect not in judged]


def name_of(status: ChannelStatus | PartStatus) -> str:
    """Such as "EGT6", "cylinder 6" or "left engine (oil)"."""
    if isinstance(status, ChannelStatus):
        return status.channel
    return f"{status.part} ({status.aspect})" if status.aspect in _ASPECTS else status.part


def caution(flight: Flight) -> str | None:
    """What the alarms might be taken to rule out, and do not."""
    still_open = {name for a in flight.alarms if a.cleared_s is None for name in (a.fault, finding_of(a))}
    states = {status.state for status in flight.channels} | {part.state for part in flight.part_statuses}
    if late := sorted(states - {NORMAL, UNKNOWN, *still_open}):
        return f"The log's last window looks like {listed(late)}, with too little evidence for an alarm."
    return None
