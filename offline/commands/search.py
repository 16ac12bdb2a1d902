import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from ...edge.commands.options import Force
from ...stream.errors import InputError
from ..data_options import DataOptions
from .options import Data, Seed, require, with_data_options


@with_data_options()
def search(
    data: Data,
    out: Annotated[Path, Option(metavar="DIR", help="For best.json, front.png and every trial.")],
    options: DataOptions,
    swarm: Annotated[
        str | None,
        Option(
            metavar="balanced|mspso|pso",
            help="MSPSO with equal pulls, the paper's MSPSO, or standard PSO. [default: balanced]",
        ),
    ] = None,
    without: Annotated[
        list[str] | None,
        Option(metavar="STRATEGY", help="Leave out initialisation, inertia, hybrid or boundary. Repeatable."),
    ] = None,
    inertia_gain: Annotated[
        float, Option(metavar="X", help="How strongly MSPSO's inertia follows a change in fitness.")
    ] = 1.0,
    particles: Annotated[int, Option(metavar="N", min=2, max=1000, help="Trials in each iteration.")] = 8,
    iterations: Annotated[int, Option(metavar="N", min=1, max=10_000, help="Counting the first.")] = 5,
    windows: Annotated[
        int, Option(metavar="N", min=16, max=1_000_000, help="Training windows, shared by all trials.")
    ] = 12_000,
    samples: Annotated[
        int, Option(metavar="N", min=16, help="A trial's budget: windows shown, counting repeats.")
    ] = 60_000,
    ranges: Annotated[
        str, Option(metavar="compact|paper", help="For on board, or the actuator paper's.")
    ] = "compact",
    cost_weight: Annotated[
        float, Option(metavar="X", help="The error is multiplied by the relative cost to this power.")
    ] = 0.1,
    max_mb: Annotated[float, Option(metavar="X", help="Try no network whose bundle would be larger.")] = 1.0,
    max_cost: Annotated[
        float, Option(metavar="X", help="Try none with more than X times the recipe's multiply-adds.")
    ] = 2.0,
    prune: Annotated[bool, Option(help="Stop a trial that is below the median of earlier ones.")] = True,
    seed: Seed = 0,
    workers: Annotated[
        int | None,
        Option(metavar="N", min=1, max=256, help="Local processes. [default: one a core, up to 4]"),
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDR", help="Run the trials on this Dask scheduler's workers instead.")
    ] = None,
    force: Force = False,
) -> None:
    """Search for a model's hyperparameters, for `train --params`. After a kill, the same command resumes."""
    require("train", "cluster")
    from ..search.journal import default_swarm
    from ..swarm.pso import SwarmSettings, strategies_of

    strategies = strategies_of(default_swarm(out) if swarm is None else swarm, without or ())
    settings = SwarmSettings(particles, iterations, seed, strategies, inertia_gain)
    if workers and scheduler:
        raise InputError("--workers starts local processes, and --scheduler uses others: give only one")
    from ...edge.terminal.console import console
    from ..search.front import front_table
    from ..search.tuning import Terms, tune
    from ..tasks import open_task

    terms = Terms(windows, samples, ranges, cost_weight, max_mb, max_cost, prune)
    results = tune(open_task(data, options), out, settings, terms, workers, scheduler, force)
    logging.getLogger("aeromon").info("wrote %s and front.png; the front is:", out / "best.json")
    console().print(front_table(results))
