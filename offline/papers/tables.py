"""A comparison, for reading in a terminal."""

from collections.abc import Iterator

from rich.console import RenderableType, group
from rich.table import Table

from ...edge.terminal.console import table, text
from ..scoring.accuracy import Share
from .results import Comparison, Row
from .study import PROTOCOLS


@group()
def describe(comparison: Comparison) -> Iterator[RenderableType]:
    title = f"The {comparison.paper} paper, simulated: seed {comparison.seed}, budget {comparison.budget:g}"
    yield from (text(title, "bold"), "", _accuracies(comparison.rows))
    yield text("Windows right, as the mean of the classes; in brackets, the 95% interval over runs.")
    yield ""
    yield from (text(finding, "bold") for finding in comparison.findings)
    for protocol, windows in comparison.windows.items():
        yield from ("", text(f"{PROTOCOLS[protocol].capitalize()}: {windows}."))
        budgets = table("Method", "Inputs", ">CPU", "Budget")
        for row in comparison.rows:
            if figure := row.figures.get(protocol):
                budgets.add_row(*map(text, (row.method, row.inputs, f"{figure.cpu_s:.0f} s", figure.note)))
        yield budgets
    yield ""
    yield from map(text, comparison.notes)


def _accuracies(rows: list[Row]) -> Table:
    moving = any(figure.moving for row in rows for figure in row.figures.values())
    scores = (">Published", ">Paper's protocol", ">Unseen runs", *[">Moving only"] * moving)
    accuracies = table("Method", "Inputs", *scores)
    for row in rows:
        cells = ["not run"]
        if row.figures:
            paper, unseen = row.figures["paper"], row.figures["unseen"]
            intervals = map(_interval, filter(None, (unseen.accuracy, unseen.moving)))
            cells = [f"{paper.accuracy.value:.1%}", *intervals]
        accuracies.add_row(*map(text, (row.method, row.inputs, row.published, *cells)))
    return accuracies


def _interval(share: Share) -> str:
    return f"{share.value:.1%} ({100 * share.low:.1f} to {100 * share.high:.1f})"
