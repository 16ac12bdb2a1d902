"""Replayed flights, told to a pilot or a mechanic at a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType, group
from rich.padding import Padding
from rich.text import Text

from ..flights import findings
from ..flights.clock import LogClock
from ..flights.engine_test_words import ToldTest
from ..flights.findings import repeats
from ..flights.flight import Flight, LoggedAlarm
from ..flights.series import Series, series_of
from ..flights.story import ToldFinding, story_of
from ..store.episode import Episode
from ..words import label_of, listed, share, signed
from .console import LEVEL_STYLES, text
from .wide_table import WideTable

_STYLES = LEVEL_STYLES | {findings.UNCHECKED: "bold yellow", findings.CLEAR: "bold green"}
_MOST_SHARES = 100
_MOST_REPEATS = 12  # of one series; --json has them all


@group()
def flight_summary(flight: Flight, briefly: bool = False) -> Iterator[RenderableType]:
    """The first screen of its report. `briefly` leaves out the shares checked and the tables of tests."""
    story = story_of(flight)
    yield from (text(flight.title, "bold"), text(findings.description(flight)), "")
    yield from (text(story.headline, _STYLES[findings.tone(flight)]), "")
    yield from map(finding_lines, story.findings)
    yield text("Limits and peaks", "bold")
    yield from map(text, (*story.limits, ""))
    yield from map(finding_lines, story.near_limits)
    yield text("What was not checked", "bold")
    yield from map(text, story.not_checked)
    if flight.has_samples and not briefly:
        yield text(_shares(flight), "dim")
    yield ""
    for told in story.tests:
        yield from (text(told.title, "bold"), text(told.summary))
        if not briefly:
            yield _table_of(told)
        yield ""
    if every := series_of(flight.alarms):
        yield _alarms(every, flight.clock)
        yield from (text(_repeated(series, flight.clock)) for series in every if series.others)
        yield from (text(f"{fault}: {words}.") for fault, words in findings.meanings([flight]).items())
        yield ""


@group()
def finding_lines(finding: ToldFinding) -> Iterator[RenderableType]:
    yield Text(" ").join(
        (
            text(f"{finding.level.capitalize()}:", LEVEL_STYLES.get(finding.level, "")),
            text(finding.summary, "bold"),
        )
    )
    for line in filter(None, (text(finding.when), _led("What to do:", "bold", finding.advice))):
        yield Padding(line, (0, 0, 0, 2), expand=False)
    yield ""


def _shares(flight: Flight) -> str:
    shares = [
        f"{label_of(findings.name_of(status))} {share(status.checked)}"
        for statuses in (flight.sampled, flight.part_statuses)
        for status in statuses
    ]
    return f"The share of the time that each was checked: {listed(shares, _MOST_SHARES)}."


def _table_of(told: ToldTest) -> WideTable:
    rows = WideTable(("Cylinder", *(f">{number}" for number in told.cylinders)))
    for heading, cells in told.rows:
        rows.add(heading, *(text(cell.text, "bold red" * cell.stands_out) for cell in cells))
    return rows


def _alarms(every: Sequence[Series], clock: LogClock) -> WideTable:
    times, figures = (">Began", ">Raised", ">Cleared"), (">Size", ">Confidence", ">Row", "Timestamp")
    rows = WideTable(("Level", *times, "Channel", "Finding", *figures), ("Level", "Channel", "Finding"))
    for series in every:
        episode, style = series.worst, LEVEL_STYLES.get(series.worst.level, "")
        rows.add(
            text(episode.level, style),
            clock.reading(episode.first.onset_s),
            clock.reading(episode.raised_s),
            "still open" if episode.cleared_s is None else clock.reading(episode.cleared_s),
            episode.named_channels,
            text(f"{findings.finding(episode)}{findings.times(series)}", style),
            signed(episode.lead.size, episode.lead.size_unit),
            share(episode.lead.confidence),
            "" if episode.first.row is None else str(episode.first.row),
            episode.first.timestamp or "",
        )
    return rows


def _repeated(series: Series, clock: LogClock) -> str:
    def when(episode: Episode[LoggedAlarm]) -> str:
        alarm = episode.first
        row, state = alarm.row is not None and f"row {alarm.row}", episode.cleared_s is None and "still open"
        details = ", ".join(detail for detail in (row, state) if detail)
        return clock.reading(alarm.onset_s) + (f" ({details})" if details else "")

    worst, others = series.worst, listed(list(map(when, series.others)), _MOST_REPEATS)
    again = "again" if worst is series.episodes[0] else "also"
    return f"{worst.subject} {worst.finding}, {repeats(series)}: {again} at {others}."


def _led(lead: str, style: str, words: str) -> Text:
    return Text(" ").join((text(lead, style), text(words)))
