"""The scores on real engines, for reading in a terminal."""

from collections.abc import Iterator, Mapping

from rich.console import RenderableType, group
from rich.table import Table

from ...edge.terminal.console import table, text
from ...edge.words import counted
from .engines import EngineScores
from .tallies import TOTAL_LOSS_S, Card, Rate, Tallies, Tally


@group()
def describe_engines(scores: EngineScores) -> Iterator[RenderableType]:
    ours, limits = scores.monitor, scores.limits
    yield text(f"{counted(len(scores.flights), 'flight')}, taken as healthy", "bold")
    rows = table("Score", ">aeromon", ">Limit checker")
    beside = dict(_headlines(limits, names=False)) if limits else {}
    for label, cell in _headlines(ours, names=True):
        rows.add_row(label, text(cell), text(beside.get(label, "")))
    yield from ("", rows)
    if not limits or limits.quiet.hours < ours.quiet.hours:
        yield text("The limit checker is scored only on aircraft with another flight to tune it on.", "dim")
    yield from _divided("Cause", "On a probe", ours.troubles, limits.troubles if limits else None)
    yield from _divided(
        "Sensor fault", "As the engine", ours.sensor_faults, limits.sensor_faults if limits else None, 2
    )
    rows = table("Type", ">Hours", ">False episodes", ">An hour", ">Limit checker")
    for kind, rate in ours.quiet_by_type.items():
        theirs = (
            f"{limits.quiet_by_type[kind].an_hour:.2f}" if limits and kind in limits.quiet_by_type else ""
        )
        rows.add_row(text(kind), f"{rate.hours:.1f}", str(rate.episodes), f"{rate.an_hour:.2f}", theirs)
    yield from ("", rows)
    if scores.false_episodes:
        yield ""
        yield text("Episodes with nothing injected; look at the traces before you call one false", "bold")
        yield from (text(f"{e.flight}: {'; '.join(e.alarms)}") for e in scores.false_episodes)


def _headlines(card: Card, names: bool) -> Iterator[tuple[str, str]]:
    """A limit checker names nothing."""

    def share(count: int, runs: int) -> str:
        return f"{count / runs:.1%} of {runs}" if runs else ""

    def rate(quiet: Rate) -> str:
        return f"{quiet.an_hour:.2f} ({quiet.episodes} in {quiet.hours:.1f} h)"

    troubles, faults, losses = card.troubles.overall, card.sensor_faults.overall, card.total_losses
    yield "Engine troubles found in 10 minutes", share(troubles.found, troubles.runs)
    yield f"  total losses of power found in {TOTAL_LOSS_S:g} s", share(losses.in_time, losses.runs)
    if names:
        yield "  cause named", share(troubles.named, troubles.runs)
        yield "  cause named first", share(troubles.named_first, troubles.runs)
        yield "  left blamed on a probe", share(troubles.left_mistaken, troubles.runs)
        yield "  ever blamed on a probe", share(troubles.mistaken, troubles.runs)
    yield "Sensor faults found in 10 minutes", share(faults.found, faults.runs)
    if names:
        yield "  named", share(faults.named, faults.runs)
        yield "  named first", share(faults.named_first, faults.runs)
        yield "  left called an engine trouble", share(faults.left_mistaken, faults.runs)
        yield "  ever called an engine trouble", share(faults.mistaken, faults.runs)
    yield "False episodes an hour, advisories aside", rate(card.quiet)
    yield "  on the worst type", f"{card.worst_type}: {rate(card.quiet_by_type[card.worst_type])}"


def _divided(
    kind: str, mistake: str, ours: Tallies, limits: Tallies | None, most: int | None = None
) -> Iterator[RenderableType]:
    """The first `most` of the ways to divide the runs. The JSON has them all."""
    headings = {"by_kind": kind, "by_type": f"{kind}s by type", "by_shape": "Shape", "by_size": "Size"}
    for division, heading in list(headings.items())[:most] if ours.overall.runs else ():
        yield from ("", _tallies(heading, mistake, getattr(ours, division), getattr(limits, division, {})))


def _tallies(heading: str, mistake: str, ours: Mapping[str, Tally], limits: Mapping[str, Tally]) -> Table:
    def shares(tally: Tally, *counts: int) -> list[str]:
        delay = "" if tally.delay_s is None else f"{tally.delay_s:.0f} s"
        return [f"{tally.found / tally.runs:.0%}", delay, *(f"{count / tally.runs:.0%}" for count in counts)]

    columns = "Runs", "Found", "Delay", "Named", "First", f"{mistake}: left", "Ever", "Limits found", "Delay"
    rows = table(heading, *(f">{column}" for column in columns))
    for name, tally in ours.items():
        cells = shares(tally, tally.named, tally.named_first, tally.left_mistaken, tally.mistaken)
        rows.add_row(text(name), str(tally.runs), *cells, *(shares(limits[name]) if name in limits else ()))
    return rows
