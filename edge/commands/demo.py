from typing import Annotated

from typer import Option

from .options import Backend


def demo(
    backend: Backend = "auto",
    seed: Annotated[int, Option(metavar="N", min=0, help="Chooses the two machines and their day.")] = 1,
    speed: Annotated[float, Option(metavar="X", help="Times real time, from 0.1 to 20.")] = 1.0,
) -> None:
    """See two simulated faults diagnosed on a live stream."""
    from ..demo import run_demo, summary
    from ..terminal import console

    screen = console()
    screen.print(summary(run_demo(screen, backend, seed, speed)))
