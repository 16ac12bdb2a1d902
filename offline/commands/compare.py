from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...edge.commands.options import Force
from ...stream.errors import InputError
from ..data_options import DataOptions
from .options import AsJson, Seed, require, show, with_data_options


@with_data_options("flights")
def compare(
    what: Annotated[str, Argument(help="actuator or engine, for that paper's methods; optimisers; or runs.")],
    options: DataOptions,
    data: Annotated[Path | None, Argument(help="For runs: a folder or a table of labelled runs.")] = None,
    model: Annotated[
        Path | None, Option(metavar="M", help="For runs: a model already trained with the same options.")
    ] = None,
    seed: Seed = 0,
    budget: Annotated[
        float, Option(metavar="SCALE", help="Scales the runs, the training and the searches.")
    ] = 1.0,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the results here; the same command resumes from it.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Remake a paper's comparison, under its own protocol and on unseen runs, beside the baselines."""
    if what == "runs":
        if data is None or out:
            raise InputError("compare runs takes a folder or a table of labelled runs, and no --out")
        require(*(("train", "compare") if model is None else ("compare",)))
        from ..papers import own_runs

        on_runs = own_runs.compare_on_runs(data, options, seed, budget, model)
        show(as_json, asdict(on_runs), own_runs.describe(on_runs))
    elif data or model or options.words():
        raise InputError(f"{what} takes no data, --model or data options; those are for compare runs")
    elif what in ("actuator", "engine"):
        require("train", "compare")
        from ..papers.comparison import compare_paper
        from ..papers.tables import describe

        comparison = compare_paper(what, seed, budget, out, force)
        show(as_json, asdict(comparison), describe(comparison))
    elif what == "optimisers":
        _optimisers(seed, budget, out, as_json)
    else:
        raise InputError(
            f"{what}: nothing of that name to compare; choose actuator, engine, optimisers or runs"
        )


def _optimisers(seed: int, budget: float, out: Path | None, as_json: bool) -> None:
    if seed or out:
        raise InputError(
            "optimisers takes no --seed or --out: it runs seeds 0 to 29, or --budget times as many"
        )
    require("compare")
    from ..papers.budget import check_budget, scaled
    from ..swarm.benchmark import compare_optimisers

    check_budget(budget)
    table, races = compare_optimisers(scaled(30, budget))
    show(as_json, {"races": [asdict(race) for race in races]}, table)
