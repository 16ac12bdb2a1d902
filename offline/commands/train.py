import logging
import shlex
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Option

from ...edge.commands.options import Force
from ...edge.faults import SERVO
from ..data_options import DataOptions
from .options import Data, Seed, require, with_data_options


@with_data_options()
def train(
    data: Data,
    options: DataOptions,
    out: Annotated[Path, Option(metavar="M", help="The bundle to write.")],
    seed: Seed = 0,
    params: Annotated[
        Path | None, Option(metavar="F.json", help="Hyperparameters, as `aeromon search` writes them.")
    ] = None,
    force: Force = False,
) -> None:
    """Train a model and write its bundle. After a kill, the same command resumes."""
    require("train")
    from ...edge.batch.folders import possible_logs
    from ...edge.bundle.archive import MODEL
    from ...edge.terminal.console import console
    from ...stream.overwriting import require_writable
    from ..making import make_bundle, make_part_bundle, make_servo_bundle
    from ..scoring.engine_tables import describe_engines
    from ..scoring.tables import describe
    from ..search.hyperparameters import apply, load_hyperparameters
    from ..servos.tables import describe_servos
    from ..tasks import open_task

    require_writable(out, MODEL, [params], chain([data], possible_logs([data, options.flights])), force)
    hyperparameters = load_hyperparameters(params) if params else None
    task = open_task(data, options)
    require_writable(out, MODEL, task.files, force=force)  # a table of runs may name logs anywhere
    recipe = apply(hyperparameters, task.recipe(seed)) if hyperparameters else task.recipe(seed)
    words = ["aeromon", "train", Path(data).name or data, "--seed", str(seed), *options.words()]
    words += [*(("--params", params.name) if params else ()), "--out", out.name]
    if recipe.manifest.conditioner == SERVO:
        scores = describe_servos([make_servo_bundle(recipe, out, shlex.join(words), force)])
    elif recipe.manifest.of_parts:
        scores = describe_engines(make_part_bundle(recipe, task.flights(), out, shlex.join(words), force))
    else:
        scores = describe(make_bundle(recipe, task.validation(), out, shlex.join(words), force))
    logging.getLogger("aeromon").info("wrote %s; these scores are on its validation runs", out)
    console().print(scores)
