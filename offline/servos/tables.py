"""The scores of servos, for reading in a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType, group

from ...edge.faults import SERVO_CAUSES
from ...edge.terminal.console import table, text
from ...edge.words import counted
from .scoring import CauseScore, ServoScores


@group()
def describe_servos(every: Sequence[ServoScores]) -> Iterator[RenderableType]:
    for scores in every:
        rows = table("Trouble", ">Runs", ">Found", ">Named", ">Named at first", ">Median delay", ">In time")
        can_name = {cause: cause in SERVO_CAUSES for cause in scores.by_cause}
        for cause, score in scores.by_cause.items():
            rows.add_row(
                text(cause), *_cells(score, can_name[cause], "periods" if cause == "oscillation" else "s")
            )
        rows.add_row("all", *_cells(scores.overall, all(can_name.values()), ""))
        healthy = f"{counted(scores.healthy_runs, 'run')}, {scores.healthy_hours:.3g} healthy hours"
        yield from (
            text(scores.title, "bold"),
            rows,
            text(f"False alarms: {scores.false_alarms} in {healthy}."),
            "",
        )
    yield text(
        "In time is within 1 s, for a jam from when it should have moved, or within three periods.", "dim"
    )


def _cells(score: CauseScore, can_name: bool, unit: str) -> tuple[str, ...]:
    def share(count: int | None) -> str:
        return "" if count is None or not score.runs else f"{count / score.runs:.1%}"

    named = (share(count if can_name else None) for count in (score.named, score.named_first))
    delay = "" if score.delay is None else f"{score.delay:.2f} {unit}"
    return str(score.runs), share(score.found), *named, delay, share(score.in_time)
