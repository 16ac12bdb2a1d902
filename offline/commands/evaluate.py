import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...edge.commands.options import Backend
from ...stream.errors import InputError
from ..data_options import DataOptions
from .options import Seed, require, with_data_options


@with_data_options("method", "window", "channels", "hold_out")
def evaluate(
    model: Annotated[str, Argument(help="A bundle's file or shipped name.")],
    options: DataOptions,
    data: Annotated[
        Path | None, Argument(help="A folder or a table of labelled runs. A shipped model needs none.")
    ] = None,
    runs: Annotated[int, Option(metavar="N", min=0, help="Simulated or injected runs of each fault.")] = 20,
    hours: Annotated[float, Option(metavar="H", min=0, max=10_000, help="Simulated healthy hours.")] = 2,
    seed: Seed = 0,
    backend: Backend = "auto",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Also write the scores and their pictures here.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object instead of tables.")] = False,
) -> None:
    """Score a model on runs that it has never seen."""
    from rich.console import Group

    from ...edge.bundle import load_bundle
    from ...edge.terminal import console, text
    from ..labelled.study import unseen_trials
    from ..progress import counting
    from ..scoring import evaluation
    from ..scoring.tables import describe
    from ..tasks import shipped_task

    bundle = load_bundle(model)
    if data:
        trials, which = unseen_trials(data, options, bundle.manifest)
    elif bundle.manifest.own_runs or options != DataOptions(options.flights):
        raise InputError(f"{model}: name the folder or the table of labelled runs after the model")
    else:
        trials, which = shipped_task(bundle.manifest.name, options.flights).test(runs, hours, seed), None
    if out:
        require("pictures")
        from ..scoring.pictures import prepare_folder, save_scores

        prepare_folder(out)
    scores = evaluation.evaluate(bundle, counting(trials, "runs scored"), backend)
    if as_json:
        print(json.dumps(asdict(scores) | ({"scored_on": which} if which else {})))
    else:
        console().print(Group(*([text(which)] if which else []), describe(scores)))
    if out:
        save_scores(scores, out)
