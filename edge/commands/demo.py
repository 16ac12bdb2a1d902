from pathlib import Path
from typing import Annotated

from typer import Option

from .options import Backend

_STAY_S = 45  # for a person to open the dashboard and try it


def demo(
    backend: Backend = "auto",
    seed: Annotated[int, Option(metavar="N", min=0, help="Chooses the two machines and their day.")] = 1,
    speed: Annotated[float, Option(metavar="X", help="Times real time, from 0.1 to 20.")] = 1.0,
    stay: Annotated[
        float | None,
        Option(metavar="S", help=f"Stream this much longer. [default: {_STAY_S} on a terminal, else 0]"),
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Replace the last reports, instead of numbering new ones.")
    ] = False,
) -> None:
    """See two simulated faults diagnosed live, and a made-up flight's report."""
    from ..demo import run_demo, summary
    from ..terminal.console import console

    screen = console()
    if stay is None:
        stay = _STAY_S if screen.is_terminal else 0
    screen.print(summary(run_demo(screen, backend, seed, speed, stay, Path(), force)))
