"""A fit of servos, told to whoever asked for it."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from rich.console import RenderableType, group

from ...edge.terminal.console import table, text
from ...edge.words import counted, duration, figure, listed
from .fit import FittedServos

_ENOUGH_RUNS, _ENOUGH_S = 3, 120


def to_json(fitted: FittedServos) -> dict[str, Any]:
    channels = list(map(asdict, fitted.grades))
    return {"runs": fitted.runs, "seconds": fitted.seconds, "channels": channels, "left_out": fitted.left_out}


@group()
def describe(fitted: FittedServos) -> Iterator[RenderableType]:
    yield from (
        text(f"Fitted on {counted(fitted.runs, 'run')}, {duration(fitted.seconds)} in all.", "bold"),
        "",
    )
    rows = table(
        "Part", "Channel", "Predicted from", ">Explained", ">Usual error", "Smallest fault that it could see"
    )
    for grade in fitted.grades:
        sizes = (f"{cause} {figure(float(f'{s.value:.2g}'), s.unit)}" for cause, s in grade.smallest.items())
        cells = grade.part, grade.channel, listed(grade.follows, 4), f"{min(grade.explained, 0.999):.1%}"
        rows.add_row(*map(text, (*cells, figure(grade.error, grade.unit), ", ".join(sizes))))
    yield rows
    yield text(
        "Errors are on running that was held out. The smallest faults are estimates, for like running.", "dim"
    )
    if fitted.runs < _ENOUGH_RUNS or fitted.seconds < _ENOUGH_S:
        advice = "More runs, from other days and of every test that it will do, would make it surer."
        yield text(advice, "yellow")
    yield from (text(f"Not fitted: {why}.", "yellow") for why in fitted.left_out.values())
