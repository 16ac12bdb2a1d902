"""The fit of a rig with no command, told to whoever asked for it."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from rich.console import RenderableType, group

from ...edge.terminal.console import table, text
from ...edge.words import counted, duration, figure, share
from .rig import FittedRig

_JUDGED = {"level": "by its level", "trend": "by its trend", "context": "not at all: it is context"}


def to_json(fitted: FittedRig) -> dict[str, Any]:
    channels, hours = list(map(asdict, fitted.channels)), fitted.seconds / 3600
    return {"runs": fitted.runs, "hours": hours, "channels": channels, "left_out": fitted.left_out}


@group()
def describe(fitted: FittedRig) -> Iterator[RenderableType]:
    length = f"{counted(fitted.runs, 'run')}, {duration(fitted.seconds)}"
    yield from (text(f"Fitted a rig with no command on {length}.", "bold"), "")
    rows = table(
        "Channel", "Judged", ">Healthy level", ">Spread", ">The others explain", ">Smallest step seen"
    )
    for c in fitted.channels:
        level, spread, step = (
            "" if size is None else figure(size, c.unit) for size in (c.level, c.spread, c.smallest_step)
        )
        rows.add_row(*map(text, (c.channel, _JUDGED[c.role], level, spread, share(c.explained), step)))
    yield rows
    yield text("Smaller steps are seen when several channels move at once.", "dim")
    yield text("If a channel commands the others, name it with --command.", "dim")
    yield from (
        text(f"{channel} was not learned: {why}.", "yellow") for channel, why in fitted.left_out.items()
    )
