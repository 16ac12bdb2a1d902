import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...edge.commands.options import Backend
from .options import Flights, Seed, require


def evaluate(
    model: Annotated[str, Argument(help="A bundle's file or shipped name.")],
    runs: Annotated[int, Option(metavar="N", min=0, help="Simulated or injected runs of each fault.")] = 20,
    hours: Annotated[float, Option(metavar="H", min=0, max=10_000, help="Simulated healthy hours.")] = 2,
    seed: Seed = 0,
    flights: Flights = None,
    backend: Backend = "auto",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Also write the scores and their pictures here.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object instead of tables.")] = False,
) -> None:
    """Score a model on runs that it has never seen."""
    from ...edge.bundle import load_bundle
    from ...edge.terminal import console
    from ..progress import counting
    from ..scoring import evaluation
    from ..scoring.tables import describe
    from ..tasks import shipped_task

    bundle = load_bundle(model)
    trials = shipped_task(bundle.manifest.name, flights).test(runs, hours, seed)
    if out:
        require("train", "matplotlib")
        from ..scoring.pictures import prepare_folder, save_scores

        prepare_folder(out)
    scores = evaluation.evaluate(bundle, counting(trials, "runs scored"), backend)
    if as_json:
        print(json.dumps(asdict(scores)))
    else:
        console().print(describe(scores))
    if out:
        save_scores(scores, out)
