"""The stored alarms as a table."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType, group

from ..faults import ADVISORY, OUTAGES
from ..store.alarm_list import grouped, readable
from ..store.database import ACKNOWLEDGED, RAISED, Record, is_own
from ..words import counted, share
from .console import LEVEL_STYLES, text
from .wide_table import WideTable

_STYLES = {RAISED: "bold red", ACKNOWLEDGED: "red"}


def style_of(record: Record) -> str:
    is_quiet = record.shelved_until_utc or not record.is_listed
    if record.alarm.level == ADVISORY and not is_quiet:
        return LEVEL_STYLES[ADVISORY]
    return "dim" if is_quiet else _STYLES.get(record.state, "yellow")


@group()
def alarm_table(
    records: Sequence[Record], everything: bool, is_search: bool = False
) -> Iterator[RenderableType]:
    """Without `everything`, those that are no longer listed are only counted."""
    shown = [record for record in records if everything or record.is_listed]
    what = (">Id", "Level", "Raised (UTC)", "Source", "Channel", "Finding")
    rows = WideTable((*what, ">Onset", ">Size", ">Confidence", "State"))
    for entry in (entries := grouped(shown)):
        record, alarm = entry.record, entry.record.alarm
        confidence = "" if alarm.fault in OUTAGES else share(alarm.confidence)
        cells = [entry.ids, alarm.level, readable(record.raised_utc), alarm.source, entry.channels]
        cells.append(entry.episode.finding)
        cells += ["", "", ""] if is_own(alarm) else [f"{alarm.onset_s:.1f} s", entry.size, confidence]
        rows.add(*cells, text(entry.standing, style_of(record)))
    none = f"No alarms are {'listed' if records else 'stored'}. `aeromon watch` shows what is being checked."
    yield rows if shown else text(f"No {'listed ' * bool(records)}alarm matches." if is_search else none)
    yield from (text(f"{entry.ids}: {entry.remarks}") for entry in entries)
    if done := len(records) - len(shown):
        yield text(f"--all also shows {counted(done, 'alarm')} acknowledged and no longer listed.", "dim")
