"""A replayed flight, told to a pilot or a mechanic."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from .events import NORMAL, UNKNOWN
from .findings import MEANINGS, channel_name
from .naming import families
from .replay import Flight
from .terminal import counted, elapsed, share, table, text

_WELL_CHECKED = 0.5


def debrief(flight: Flight) -> Group:
    return Group(*_parts(flight))


def _parts(flight: Flight) -> Iterator[RenderableType]:
    yield text(flight.file, "bold")
    yield text(
        f"{elapsed(flight.duration_s)} long, {counted(len(flight.channels), 'channel')}, "
        f"model {' and '.join(flight.models)} on {flight.backend}"
    )
    yield from ("", _headline(flight), "")
    if flight.alarms:
        yield from (_alarms(flight), text("Times are minutes and seconds since the start of the log.", "dim"))
        explained = MEANINGS.keys() - flight.own_faults
        for fault in dict.fromkeys(alarm.fault for alarm in flight.alarms if alarm.fault in explained):
            yield text(f"{fault}: {MEANINGS[fault]}.")
        yield ""
    yield from (_coverage(flight), "", *_cautions(flight))


def _cautions(flight: Flight) -> Iterator[RenderableType]:
    """What the alarms and the shares checked might be taken to rule out, and do not."""
    open_faults = {alarm.fault for alarm in flight.alarms if alarm.cleared_s is None}
    if late := sorted({status.state for status in flight.channels} - {NORMAL, UNKNOWN, *open_faults}):
        words = (
            f"The log's last window looks like {' and '.join(late)}, with too little evidence for an alarm."
        )
        yield from (text(words, "yellow"), "")
    general = [status.channel for status in flight.channels if status.model == "generic"]
    if alone := [name for name, family in zip(general, families(general)[0], strict=True) if family < 0]:
        yield text(f"With no sibling to compare with, only sudden faults can be seen on: {', '.join(alone)}.")
        yield from (
            text("There a slow loss goes unseen, and an alarm may clear while its offset remains."),
            "",
        )


def _headline(flight: Flight) -> Text:
    """Never the alarms without how much was checked."""
    checked = fmean(status.checked for status in flight.channels)
    skipped = sum(not status.checked for status in flight.channels)
    if not checked and not flight.alarms:
        reason = Counter(status.reason for status in flight.channels).most_common(1)[0][0]
        return text(
            f"Not checked: {reason}. This log says nothing about the machine's health.", "bold yellow"
        )
    coverage = f"Channels were checked {share(checked)} of the time"
    coverage += f", and {skipped} of {len(flight.channels)} not at all." if skipped else "."
    if flight.alarms:
        touched = counted(len({alarm.channel for alarm in flight.alarms}), "channel")
        where = "" if flight.alarms[0].channel is None else f" on {touched}"
        return text(f"{counted(len(flight.alarms), 'alarm')}{where}. {coverage}", "bold red")
    if checked < _WELL_CHECKED:
        return text(f"Mostly not checked, and no alarms in the rest. {coverage}", "bold yellow")
    return text(f"No alarms. {coverage}", "bold green")


def _alarms(flight: Flight) -> Table:
    rows = table(">Began", ">Raised", ">Cleared", "Channel", "Finding", ">Size", ">Confidence")
    for alarm in flight.alarms:
        rows.add_row(
            elapsed(alarm.onset_s),
            elapsed(alarm.raised_s),
            "still open" if alarm.cleared_s is None else elapsed(alarm.cleared_s),
            text(channel_name(alarm.channel)),
            text(alarm.fault, "red"),
            text(
                "" if alarm.size is None else f"{alarm.size:+g} {alarm.size_unit}".replace(" /", "/").strip()
            ),
            share(alarm.confidence),
        )
    return rows


def _coverage(flight: Flight) -> Table:
    rows = table("Channel", ">Checked", "Why not the rest")
    for status in flight.channels:
        checked = share(status.checked) if status.checked else "not checked"
        style = "yellow" if status.checked < _WELL_CHECKED else ""
        rows.add_row(text(status.channel), text(checked, style), text(status.reason or ""))
    return rows
