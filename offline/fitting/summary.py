"""A fit, told to whoever asked for it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from rich.console import RenderableType, group

from ...edge.events import Alarm
from ...edge.terminal.console import table, text
from ...edge.words import counted, elapsed, share
from .fit import Fitted


def to_json(fitted: Fitted) -> dict[str, Any]:
    def listed(alarms: Sequence[tuple[str, Alarm]]) -> list[dict[str, Any]]:
        keys = ("channel", "fault", "cause", "onset_s", "cleared_s")
        return [{"file": file} | {key: getattr(alarm, key) for key in keys} for file, alarm in alarms]

    return {
        "flights": fitted.flights, "hours": fitted.hours, "channels": list(map(asdict, fitted.channels)),
        "unlike": fitted.unlike, "faults": listed(fitted.faults), "alarms": listed(fitted.alarms),
    }  # fmt: skip


@group()
def describe(fitted: Fitted) -> Iterator[RenderableType]:
    yield from (text(f"Fitted on {counted(fitted.flights, 'flight')}, {fitted.hours:.1f} hours.", "bold"), "")
    rows = table(
        "Channel", "Can be checked", "Against", ">Time checked", ">Usual error", ">Rare error", ">Range"
    )
    for c in fitted.channels:
        sizes = (
            "" if size is None else f"{size:.3g}" if size < 1000 else f"{size:.0f}"
            for size in (c.typical, c.rare, c.range)
        )
        against = counted(c.siblings, "sibling") if c.siblings else "the other channels"
        style = {"well": "green", "fairly": ""}.get(c.grade, "yellow")
        rows.add_row(text(c.channel), text(c.grade, style), against, share(c.checked), *sizes)
    yield rows
    others, own = "a model of the other flights", "its own model, which flatters it: add flights"
    errors = "Errors are those of the expected value, in the channel's unit"
    yield text(f"{errors}, with each flight tried on {others if fitted.flights > 1 else own}.", "dim")
    if fitted.unlike:
        yield from ("", text("Unlike the rest", "bold yellow"))
        yield from (text(f"{file}: {why}.") for file, why in fitted.unlike.items())
    yield from _alarms("Faults in these flights, which were not learned", fitted.faults)
    yield from _alarms("Alarms that the model still raises on them", fitted.alarms)


def _alarms(heading: str, alarms: Sequence[tuple[str, Alarm]]) -> Iterator[RenderableType]:
    onsets: dict[tuple[str, str, str], list[float]] = {}
    for file, alarm in alarms:
        onsets.setdefault((file, str(alarm.channel), alarm.cause or alarm.fault), []).append(alarm.onset_s)
    if onsets:
        rows = table("File", "Channel", "Finding", ">First at", ">Times")
        for words, times in onsets.items():
            rows.add_row(*map(text, words), elapsed(min(times)), str(len(times)))
        yield from ("", text(heading, "bold"), rows)
