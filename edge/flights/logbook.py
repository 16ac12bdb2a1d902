"""One aircraft's flights in order, with its notes of work, and the form in which a finding's life is told."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import PurePath

from ..aircraft_file import Work
from ..words import counted
from . import findings
from .flight import Flight
from .trends import Trend

STILL_THERE, NOT_RULED_OUT, GONE = STATES = ("still there", "not ruled out", "gone")
BEGAN, ALREADY_THERE = "Began", "Already there"  # the latter if no earlier flight could have shown it


@dataclass(frozen=True)
class Milestone:
    """`place` is a flight's among the aircraft's. Work has none, and has its `day` instead."""

    label: str
    place: int | None
    words: str
    level: str = ""
    day: date | None = None


@dataclass(frozen=True)
class FleetFinding:
    """`words` are the rest of a sentence that `subject` begins. `places` are the flights that showed it.

    `cleared` are the later flights that could have shown it and did not. `is_news` leaves out what one
    flight's own report says as well. `title` is a few words for a list. Alarms have the flights on which they
    were at their `worst`.
    """

    subject: str
    words: str
    level: str
    state: str
    advice: str
    channels: tuple[str, ...]
    places: tuple[int, ...]
    cleared: tuple[int, ...]
    milestones: tuple[Milestone, ...]
    is_news: bool
    title: str
    trend: Trend | None = None
    worst: tuple[int, ...] = ()

    @property
    def heading(self) -> str:
        return _capitalised(self.title)

    @property
    def sentence(self) -> str:
        return f"{_capitalised(self.subject)} {self.words}"


def _capitalised(words: str) -> str:
    """A part's name begins a sentence with a capital. A channel's name stays as it is written."""
    return re.sub(r"^(?:cylinder|engine|left|right|bus|whole)\b", lambda word: word[0].capitalize(), words)


@dataclass(frozen=True)
class Logbook:
    """`flights` are in date order if all have a date, else as they were given."""

    folder: str
    flights: tuple[Flight, ...]

    @cached_property
    def work(self) -> list[Work]:
        return sorted(dict.fromkeys(w for flight in self.flights for w in flight.work), key=lambda w: w.date)

    @cached_property
    def days(self) -> list[date]:
        """Empty unless every flight has a date, since work cannot be placed among the others."""
        days = [flight.started.date() for flight in self.flights if flight.started]
        return days if len(days) == len(self.flights) else []

    @cached_property
    def origin(self) -> str:
        """The folder, or the one file that holds all the flights."""
        files = {flight.file for flight in self.flights}
        return files.pop() if len(files) == 1 and self.flights[1:] else self.folder

    def name_of(self, flight: Flight) -> str:
        path = PurePath(flight.file)
        return flight.called(path.relative_to(self.folder) if path.is_relative_to(self.folder) else path)

    def dated_name(self, place: int) -> str:
        flight = self.flights[place]
        return self.name_of(flight) + (f" ({findings.date(flight)})" if flight.started else "")

    def span_of(self, finding: FleetFinding) -> str:
        """In one sentence, with each flight by its date where it has one."""

        def on(place: int) -> str:
            flight = self.flights[place]
            return f"on {findings.date(flight)}" if flight.started else f"in {self.name_of(flight)}"

        first, last = finding.places[0], finding.places[-1]
        worst = finding.worst if finding.worst != finding.places else ()
        is_new = any(milestone.label == BEGAN for milestone in finding.milestones)
        told = {first: "began" if is_new else "was already there"}
        if worst and worst[0] > first:
            told = {first: "gave its first sign" if is_new else told[first], worst[0]: "was at its worst"}
        if worst[1:]:
            told[worst[-1]] = "was last as bad"
        if finding.state != STILL_THERE:
            told.setdefault(last, "was last seen")
        end = "is still there" if finding.state == STILL_THERE else "no later flight rules it out"
        end = f"was gone {on(finding.cleared[0])}" if finding.cleared else end
        return f"It {', '.join(f'{words} {on(place)}' for place, words in told.items())}, and {end}."

    def state_of(self, last: int, cleared: Sequence[int]) -> str:
        later = [flight for flight in self.flights[last + 1 :] if not findings.is_brief(flight)]
        return GONE if cleared else NOT_RULED_OUT if later else STILL_THERE

    def life(
        self, seen: Sequence[Milestone], cleared: Sequence[int], skipped: int = 0
    ) -> tuple[Milestone, ...]:
        """From the flights that are worth naming: with the work done around them, and with its end.

        `skipped` is the most flights in a row on which it hid and then came back.
        """
        places = [milestone.place or 0 for milestone in seen]
        ending = [self._end(cleared, skipped)] if cleared else []
        told = [*seen, *ending, *self._work_between(max(places[0] - 1, 0), cleared[0] if cleared else None)]
        if self.days:  # on its own day, work comes after the trouble and before its end
            told.sort(key=lambda m: (m.day or self.days[m.place or 0], m in ending, bool(m.day)))
        if self.state_of(places[-1], cleared) == NOT_RULED_OUT:
            why = "No later flight can rule it out: they are ground runs, or could not show this well."
            told.append(Milestone("Since", None, why))
        return tuple(told)

    def _end(self, cleared: Sequence[int], skipped: int) -> Milestone:
        more = len(cleared) - 1
        later = f", nor did the {counted(more, 'later flight')} that could have" if more else ""
        doubt = " It has stayed away as long before, and come back." * (len(cleared) <= skipped)
        return Milestone("Gone by", cleared[0], f"This flight did not show it{later}.{doubt}")

    def _work_between(self, first: int, last: int | None) -> Iterator[Milestone]:
        for work in self.work if self.days else ():
            if self.days[first] <= work.date <= (date.max if last is None else self.days[last]):
                yield Milestone("Work", None, work.note, day=work.date)
