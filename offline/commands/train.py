import logging
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .options import Flights, Seed, require


def train(
    data: Annotated[str, Argument(help="eha, engine or generic.")],
    out: Annotated[Path, Option(metavar="M", help="The bundle to write.")],
    seed: Seed = 0,
    flights: Flights = None,
) -> None:
    """Train a model and write its bundle. After a kill, the same command resumes."""
    require("train", "torch")
    from ...edge.terminal import console
    from ..making import make_bundle
    from ..scoring.tables import describe
    from ..tasks import shipped_task

    task = shipped_task(data, flights)
    words = ["aeromon", "train", data, "--seed", str(seed), *(("--flights", "DIR") if flights else ())]
    evaluation = make_bundle(
        task.recipe(seed), task.validation(), out, shlex.join([*words, "--out", out.name])
    )
    logging.getLogger("aeromon").info("wrote %s; these scores are on its validation runs", out)
    console().print(describe(evaluation))
