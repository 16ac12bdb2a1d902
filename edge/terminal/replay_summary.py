"""Replayed flights, told to a pilot or a mechanic at a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType, group
from rich.table import Table
from rich.text import Text

from ..events import ChannelStatus
from ..fleet import Aircraft, Trend
from ..flights import findings
from ..flights.advice import actions
from ..flights.findings import WELL_CHECKED, repeats
from ..flights.flight import Flight, LoggedAlarm
from ..flights.series import Series, series_of
from ..words import counted, elapsed, listed, share, signed
from .console import table, text
from .wide_table import WideTable

_STYLES = {"alarm": "bold red", "unchecked": "bold yellow", "clear": "bold green"}
_MOST_REPEATS = 12  # of one series; --json has them all
_MOST_GAPS = 4  # columns of a fleet table


@group()
def flight_summary(flight: Flight, briefly: bool = False) -> Iterator[RenderableType]:
    """`briefly` lists only the channels that were mostly not checked."""
    when = f"{findings.date(flight)}, " if flight.started and flight.flights_in_file > 1 else ""
    space = () if briefly else ("",)
    yield from (text(flight.title, "bold"), text(f"{when}{findings.description(flight)}"), *space)
    yield from (text(findings.headline(flight), _STYLES[findings.tone(flight)]), "")
    if flight.alarms:
        every = series_of(flight.alarms)
        yield _alarms(every)
        yield from (text(_repeated(series)) for series in every if series.alarms[1:])
        yield text("Times count from the start of the log. Row and timestamp are the file's own.", "dim")
        yield from (text(f"{fault}: {words}.") for fault, words in findings.meanings([flight]).items())
        yield ""
        yield from (_led(f"{listed(names, 12)}:", "bold", act) for act, names in actions(flight).items())
        yield ""
    shown = [s for s in flight.sampled if s.checked < WELL_CHECKED] if briefly else flight.channels
    if shown and flight.has_samples:
        yield from (_coverage(shown, flight.unread), "")
    if caution := findings.caution(flight):
        yield from (text(caution, "yellow"), "")


def _alarms(every: Sequence[Series]) -> WideTable:
    rows = WideTable(
        (">Began", ">Raised", ">Cleared", "Channel", "Finding", ">Size", ">Confidence", ">Row", "Timestamp"),
        titles=("Channel", "Finding"),
    )
    for series in every:
        alarm = series.alarms[0]
        rows.add(
            elapsed(alarm.onset_s),
            elapsed(alarm.raised_s),
            "still open" if alarm.cleared_s is None else elapsed(alarm.cleared_s),
            series.subject,
            text(f"{findings.finding(series)}{findings.times(series)}", "dim" if series.became else "red"),
            signed(alarm.size, alarm.size_unit),
            share(alarm.confidence),
            "" if alarm.row is None else str(alarm.row),
            alarm.timestamp or "",
        )
    return rows


def _repeated(series: Series) -> str:
    def when(alarm: LoggedAlarm) -> str:
        row, state = alarm.row is not None and f"row {alarm.row}", alarm.cleared_s is None and "still open"
        details = ", ".join(detail for detail in (row, alarm.timestamp, state) if detail)
        return f"{elapsed(alarm.onset_s)} ({details})" if details else elapsed(alarm.onset_s)

    again = listed([when(alarm) for alarm in series.alarms[1:]], _MOST_REPEATS)
    return f"{series.subject} {series.fault}, {repeats(series)}: again at {again}."


def _led(lead: str, style: str, words: str) -> Text:
    return Text(" ").join((text(lead, style), text(words)))


def _coverage(channels: Sequence[ChannelStatus], unread: Sequence[str]) -> Table:
    rows = table("Channel", ">Checked", "Why not the rest")
    for status in channels:
        checked = share(status.checked) if status.checked else "not checked"
        style = "dim" if status.channel in unread else "yellow" if status.checked < WELL_CHECKED else ""
        rows.add_row(text(status.channel), text(checked, style), text(status.reason or ""))
    return rows


@group()
def fleet_summary(fleet: Sequence[Aircraft], not_replayed: Sequence[str] = ()) -> Iterator[RenderableType]:
    for aircraft in fleet:
        yield from _aircraft(aircraft)
    if not_replayed:
        yield text(f"Not replayed: {listed(not_replayed, 12)}.", "bold yellow")


def _aircraft(aircraft: Aircraft) -> Iterator[RenderableType]:
    yield text(f"Fleet table: {counted(len(aircraft.flights), 'flight')} in {aircraft.folder}", "bold")
    trends, dated = aircraft.widened[:_MOST_GAPS], any(flight.started for flight in aircraft.flights)
    gaps = (f">{trend.channel} gap" for trend in trends)
    rows = WideTable(
        (*["Date"] * dated, "File", ">Length", ">Checked", *gaps, "Alarms"), titles=("Date", "File")
    )
    for place, flight in enumerate(aircraft.flights):
        if findings.is_brief(flight):
            continue
        alarms = [
            text(f"{words}{' !' * again}", "bold red" * again) for words, again in aircraft.alarms(place)
        ]
        rows.add(
            *[findings.date(flight)] * dated,
            aircraft.name_of(flight),
            elapsed(flight.duration_s),
            text(share(findings.checked(flight)), "yellow" * (findings.checked(flight) < WELL_CHECKED)),
            *(_gap(trend, place) for trend in trends),
            Text(", ").join(alarms),
        )
    yield rows
    yield from map(text, [*findings.brief_runs(aircraft.flights), *aircraft.unread()])
    if news := aircraft.news():
        yield text(
            "! marks a channel with alarms in several flights, and a gap to its siblings that has widened.",
            "dim",
        )
        yield ""
        yield from (_led(channel, "bold red", words) for channel, words in news)
    elif aircraft.flights[1:]:
        yield text("No fault recurs, and no gap between siblings has widened.")
    yield ""


def _gap(trend: Trend, place: int) -> Text:
    gap = signed(trend.gaps[place])
    return text(f"! {gap}", "bold red") if place in trend.wide else text(gap)
