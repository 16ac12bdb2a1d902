"""Replayed flights, told to a pilot or a mechanic at a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType, group
from rich.table import Table
from rich.text import Text

from ..events import ChannelStatus, PartStatus
from ..flights import findings
from ..flights.advice import actions
from ..flights.findings import WELL_CHECKED, repeats
from ..flights.flight import Flight, LoggedAlarm
from ..flights.peak_words import peak_sentences
from ..flights.series import Series, series_of
from ..store.episode import Episode
from ..words import elapsed, listed, share, signed
from .console import LEVEL_STYLES, table, text
from .wide_table import WideTable

_STYLES = LEVEL_STYLES | {findings.UNCHECKED: "bold yellow", findings.CLEAR: "bold green"}
_MOST_REPEATS = 12  # of one series; --json has them all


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
        yield from (text(_repeated(series)) for series in every if series.others)
        yield text("Times count from the start of the log. Row and timestamp are the file's own.", "dim")
        yield from (text(f"{fault}: {words}.") for fault, words in findings.meanings([flight]).items())
        yield ""
        yield from (_led(f"{listed(names, 12)}:", "bold", act) for act, names in actions(flight).items())
        yield ""
    if peaks := peak_sentences(flight):
        yield from map(text, peaks)
        yield ""
    yield from (text(sentence, "yellow") for sentence in flight.peaks.unapplied)
    shown = [s for s in flight.sampled if s.checked < WELL_CHECKED] if briefly else flight.channels
    if shown and flight.has_samples:
        yield from (_coverage(shown, flight.unread), "")
    if flight.part_statuses and not briefly:
        yield from (_coverage(flight.part_statuses, heading="Part"), "")
    if caution := findings.caution(flight):
        yield from (text(caution, "yellow"), "")


def _alarms(every: Sequence[Series]) -> WideTable:
    times, figures = (">Began", ">Raised", ">Cleared"), (">Size", ">Confidence", ">Row", "Timestamp")
    rows = WideTable(("Level", *times, "Channel", "Finding", *figures), ("Level", "Channel", "Finding"))
    for series in every:
        episode, style = series.worst, LEVEL_STYLES.get(series.worst.level, "")
        rows.add(
            text(episode.level, style),
            elapsed(episode.first.onset_s),
            elapsed(episode.raised_s),
            "still open" if episode.cleared_s is None else elapsed(episode.cleared_s),
            episode.named_channels,
            text(f"{findings.finding(episode)}{findings.times(series)}", style),
            signed(episode.lead.size, episode.lead.size_unit),
            share(episode.lead.confidence),
            "" if episode.first.row is None else str(episode.first.row),
            episode.first.timestamp or "",
            below=episode.summary,
        )
    return rows


def _repeated(series: Series) -> str:
    def when(episode: Episode[LoggedAlarm]) -> str:
        alarm = episode.first
        row, state = alarm.row is not None and f"row {alarm.row}", episode.cleared_s is None and "still open"
        details = ", ".join(detail for detail in (row, alarm.timestamp, state) if detail)
        return f"{elapsed(alarm.onset_s)} ({details})" if details else elapsed(alarm.onset_s)

    worst, others = series.worst, listed(list(map(when, series.others)), _MOST_REPEATS)
    again = "again" if worst is series.episodes[0] else "also"
    return f"{worst.subject} {worst.finding}, {repeats(series)}: {again} at {others}."


def _led(lead: str, style: str, words: str) -> Text:
    return Text(" ").join((text(lead, style), text(words)))


def _coverage(
    statuses: Sequence[ChannelStatus | PartStatus], unread: Sequence[str] = (), heading: str = "Channel"
) -> Table:
    rows = table(heading, ">Checked", "Why not the rest")
    for status in statuses:
        name = findings.name_of(status)
        checked = share(status.checked) if status.checked else "not checked"
        style = "dim" if name in unread else "yellow" if status.checked < WELL_CHECKED else ""
        rows.add_row(text(name), text(checked, style), text(status.reason or ""))
    return rows
