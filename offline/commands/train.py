import logging
import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from ..data_options import DataOptions
from .options import Data, Seed, require, with_data_options


@with_data_options()
def train(
    data: Data,
    options: DataOptions,
    out: Annotated[Path, Option(metavar="M", help="The bundle to write.")],
    seed: Seed = 0,
) -> None:
    """Train a model and write its bundle. After a kill, the same command resumes."""
    require("train", "torch")
    from ...edge.terminal import console
    from ..making import make_bundle
    from ..scoring.tables import describe
    from ..tasks import open_task

    task = open_task(data, options)
    words = ["aeromon", "train", Path(data).name, "--seed", str(seed), *options.words()]
    evaluation = make_bundle(
        task.recipe(seed), task.validation(), out, shlex.join([*words, "--out", out.name])
    )
    logging.getLogger("aeromon").info("wrote %s; these scores are on its validation runs", out)
    console().print(describe(evaluation))
