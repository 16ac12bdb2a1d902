import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...stream.errors import InputError
from ..data_options import DataOptions
from .options import Seed, require, with_data_options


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
    as_json: Annotated[bool, Option("--json", help="Print one JSON object instead of tables.")] = False,
) -> None:
    """Remake a paper's comparison, under its own protocol and on unseen runs, beside the baselines."""
    if what == "runs":
        if data is None or out:
            raise InputError("compare runs takes a folder or a table of labelled runs, and no --out")
        _runs(data, options, seed, budget, model, as_json)
    elif data or model or options.words():
        raise InputError(f"{what} takes no data, --model or data options; those are for compare runs")
    elif what in ("actuator", "engine"):
        _paper(what, seed, budget, out, as_json)
    elif what == "optimisers":
        _optimisers(seed, budget, out, as_json)
    else:
        raise InputError(
            f"{what}: nothing of that name to compare; choose actuator, engine, optimisers or runs"
        )


def _runs(
    data: Path, options: DataOptions, seed: int, budget: float, model: Path | None, as_json: bool
) -> None:
    require(*(("train", "compare") if model is None else ("compare",)))
    from ...edge.terminal.console import console
    from ..papers.own_runs import compare_on_runs, describe

    comparison = compare_on_runs(data, options, seed, budget, model)
    if as_json:
        print(json.dumps(asdict(comparison)))
    else:
        console().print(describe(comparison))


def _paper(name: str, seed: int, budget: float, out: Path | None, as_json: bool) -> None:
    require("train", "compare")
    from ...edge.terminal.console import console
    from ..papers.comparison import compare_paper
    from ..papers.tables import describe

    comparison = compare_paper(name, seed, budget, out)
    if as_json:
        print(json.dumps(asdict(comparison)))
    else:
        console().print(describe(comparison))


def _optimisers(seed: int, budget: float, out: Path | None, as_json: bool) -> None:
    if seed or out:
        raise InputError(
            "optimisers takes no --seed or --out: it runs seeds 0 to 29, or --budget times as many"
        )
    require("compare")
    from ...edge.terminal.console import console
    from ..papers.budget import check_budget, scaled
    from ..swarm.benchmark import compare_optimisers

    check_budget(budget)
    table, races = compare_optimisers(scaled(30, budget))
    if as_json:
        print(json.dumps({"races": [asdict(race) for race in races]}))
    else:
        console().print(table)
