"""Each aircraft's flights and findings, told at a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType, group
from rich.padding import Padding
from rich.text import Text

from ..fleet import MOST_FINDINGS, Aircraft
from ..flights import findings
from ..flights.logbook import GONE, FleetFinding
from ..words import counted, duration, listed, share
from .console import LEVEL_STYLES, text
from .wide_table import WideTable


@group()
def fleet_summary(fleet: Sequence[Aircraft], not_replayed: Sequence[str] = ()) -> Iterator[RenderableType]:
    for aircraft in fleet:
        yield from _aircraft(aircraft)
    if not_replayed:
        yield text(f"Not replayed: {listed(not_replayed, 12)}.", "bold yellow")


def _aircraft(aircraft: Aircraft) -> Iterator[RenderableType]:
    yield text(f"Fleet table: {counted(len(aircraft.flights), 'flight')} in {aircraft.origin}", "bold")
    yield _flights(aircraft)
    yield from map(text, [*findings.brief_runs(aircraft.flights), *aircraft.unread()])
    if aircraft.flights[1:]:
        if aircraft.news():
            yield text("! marks a trend, or a channel or part with alarms in several flights.", "dim")
        yield from ("", text(aircraft.verdict(), "bold"))
        for finding in aircraft.findings[:MOST_FINDINGS]:
            yield from ("", *_finding(aircraft, finding))
        if rest := aircraft.findings[MOST_FINDINGS:]:
            yield text(f"And {len(rest)} more, which --fleet --json lists.", "dim")
        for effect in aircraft.work_effects:
            yield from ("", text(f"Work on {effect.work.date}: {effect.work.note}", "bold"))
            yield _indented(text(effect.words))
    yield ""


def _flights(aircraft: Aircraft) -> WideTable:
    dated = any(flight.started for flight in aircraft.flights)
    rows = WideTable((*["Date"] * dated, "File", ">Length", ">Checked", "Result", "Found"), ("Date", "File"))
    for place, flight in enumerate(aircraft.flights):
        if not findings.is_brief(flight):
            checked, tone = findings.checked(flight), findings.tone(flight)
            rows.add(
                *[findings.date(flight)] * dated,
                aircraft.name_of(flight),
                duration(flight.duration_s),
                text(share(checked), "yellow" * (checked < findings.WELL_CHECKED)),
                text(tone, LEVEL_STYLES.get(tone, "yellow" * (tone == findings.UNCHECKED))),
                ", ".join(f"{words}{' !' * again}" for words, _, again in aircraft.alarms(place)),
            )
    return rows


def _finding(aircraft: Aircraft, finding: FleetFinding) -> Iterator[RenderableType]:
    style = "bold" if finding.state == GONE else LEVEL_STYLES.get(finding.level, "")
    lead = text(f"{finding.level.capitalize()}, {finding.state}:", style)
    yield Text(" ").join((lead, text(finding.sentence)))
    for milestone in finding.milestones:
        when = milestone.day if milestone.place is None else aircraft.dated_name(milestone.place)
        yield _indented(text(f"{milestone.label}{f' {when}' if when else ''}: {milestone.words}"))
    if finding.state != GONE:
        yield _indented(text(finding.advice))


def _indented(words: Text) -> Padding:
    return Padding(words, (0, 0, 0, 2), expand=False)
