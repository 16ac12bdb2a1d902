"""A flight's findings in words, for someone who knows aircraft and not this program."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from statistics import fmean
from typing import Literal

from ..events import NORMAL, UNKNOWN
from ..faults import FAULTS
from ..words import counted, elapsed, listed, share
from .flight import Flight
from .series import Series, series_of

WELL_CHECKED = 0.5
FULLY_CHECKED = 0.9  # no flight reaches 100%, since its first window has to fill
MOST_UNREAD = 12  # named in one sentence

BRIEF_S = 300  # a recorder makes a flight of every start, taxi and check of the avionics

Tone = Literal["alarm", "unchecked", "clear"]


def meanings(flights: Sequence[Flight]) -> dict[str, str]:
    """Of the findings that stand in these flights, other than users' own."""
    faults = (
        s.fault for f in flights for s in series_of(f.alarms) if not (s.became or s.fault in f.own_faults)
    )
    return {fault: FAULTS[fault].meaning for fault in faults if fault in FAULTS}


def finding(series: Series) -> str:
    return f"{series.fault}, then {series.became}" if series.became else series.fault


def date(flight: Flight) -> str:
    return f"{flight.started:%Y-%m-%d %H:%M}" if flight.started else ""


def times(series: Series) -> str:
    return f" ×{len(series.alarms)}" if series.alarms[1:] else ""


def repeats(series: Series) -> str:
    """Empty for a single alarm."""
    every = f", about every {elapsed(series.period_s)}" if series.period_s else ""
    return f"{len(series.alarms)} times{every}" if series.alarms[1:] else ""


def description(flight: Flight) -> str:
    length = f"{elapsed(flight.duration_s)} long" if flight.has_samples else "No samples"
    return (
        f"{length}, {counted(len(flight.sampled), 'channel')}, "
        f"model {' and '.join(flight.models)} on {flight.backend}"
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


def tone(flight: Flight) -> Tone:
    return "alarm" if flight.alarms else "unchecked" if checked(flight) < WELL_CHECKED else "clear"


def headline(flight: Flight) -> str:
    """Never the alarms without how much was checked."""
    skipped = sum(not status.checked for status in flight.sampled)
    if not checked(flight) and not flight.alarms:
        reason = Counter(status.reason for status in flight.sampled).most_common(1)[0][0]
        return f"Not checked: {reason}. This log says nothing about the machine's health."
    coverage = f"Channels were checked {share(checked(flight))} of the time"
    coverage += f", and {skipped} of {len(flight.sampled)} not at all." if skipped else "."
    if flight.unread:
        coverage += f" Not checked, for want of readings: {listed(flight.unread, MOST_UNREAD)}."
    if flight.alarms:
        touched = {alarm.channel for alarm in flight.alarms}
        where = "" if None in touched else f" on {counted(len(touched), 'channel')}"
        return f"{counted(len(flight.alarms), 'alarm')}{where}. {coverage}"
    if tone(flight) == "unchecked":
        return f"Mostly not checked, and no alarms in the rest. {coverage}"
    return f"No alarms. {coverage}"


def caution(flight: Flight) -> str | None:
    """What the alarms might be taken to rule out, and do not."""
    open_faults = {alarm.fault for alarm in flight.alarms if alarm.cleared_s is None}
    if late := sorted({status.state for status in flight.channels} - {NORMAL, UNKNOWN, *open_faults}):
        return f"The log's last window looks like {listed(late)}, with too little evidence for an alarm."
    return None
