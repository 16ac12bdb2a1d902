from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...edge.commands.options import Backend, Force, Rate, Six
from ...edge.faults import SERVO
from ...stream.errors import InputError
from ..data_options import DataOptions
from .options import AsJson, Seed, require, show, with_data_options

_ENGINES, _SERVOS = "engines", "servos"


@with_data_options("method", "window", "channels")
def evaluate(
    model: Annotated[
        str,
        Argument(
            help="A bundle's file or shipped name, `engines` for all the models of an engine, or `servos`."
        ),
    ],
    options: DataOptions,
    data: Annotated[
        Path | None, Argument(help="A folder or a table of labelled runs. A shipped model needs none.")
    ] = None,
    runs: Annotated[int, Option(metavar="N", min=0, help="Simulated or injected runs of each fault.")] = 20,
    hours: Annotated[float, Option(metavar="H", min=0, max=10_000, help="Simulated healthy hours.")] = 2,
    seed: Seed = 0,
    fit: Annotated[
        bool, Option("--fit", help="Score models fitted on other flights, or on other runs of eha.")
    ] = False,
    split: Annotated[
        str | None,
        Option(
            metavar="NAME", help="For engines, among the public flights: validation, test, look or blind."
        ),
    ] = None,
    designs: Annotated[
        int, Option(metavar="N", min=0, help="For eha: score it on each of so many other actuators.")
    ] = 0,
    six: Six = False,
    rate: Rate = 100.0,
    backend: Backend = "auto",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Also write the scores and their pictures here.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Score a model on runs that it has never seen."""
    from rich.console import Group, RenderableType

    from ...edge.bundle import load_bundle
    from ...edge.catalog import Catalog
    from ...edge.terminal.console import text
    from ...stream.simulators.actuator import USUAL_BENCH, Bench
    from ..aircraft.flights import split_flights
    from ..labelled.study import unseen_trials
    from ..progress import counting
    from ..result_files import RESULTS, prepare_folder, save_json
    from ..scoring import evaluation, tables
    from ..scoring.actuators import score_actuators
    from ..scoring.engine_tables import describe_engines
    from ..scoring.engines import CAUSES, flights_to_score, score_engines
    from ..scoring.flown import GARMIN_KINDS, score_flights
    from ..servos.recorded import score_servos
    from ..servos.scoring import Examiner
    from ..servos.tables import describe_servos
    from ..tasks import shipped_task

    bundle = None if model == _ENGINES else load_bundle(SERVO if model == _SERVOS else model)
    bench, is_eha = Bench(six=six, rate_hz=rate), bundle and bundle.manifest.conditioner == "actuator"
    on_bench = designs or bench != USUAL_BENCH or (fit and is_eha)
    if on_bench and (data or not is_eha):
        raise InputError(f"{model}: --designs, --six and --rate are for eha, on simulated runs")
    if bundle and bundle.manifest.parts:
        raise InputError(
            f"{model}: is fitted; `aeromon inject` and `aeromon replay` will try it on your runs"
        )
    if bundle and bundle.manifest.conditioner == SERVO:
        if out:
            prepare_folder(out, {"scores.json": RESULTS}, [model, data], force)
        every = score_servos(Examiner(bundle, backend), data, runs, hours, seed)
        document = {"scores": list(map(asdict, every))}
        if out:
            save_json(document, out / "scores.json", force)
        show(as_json, document, describe_servos(every))
        return
    if bundle is None or bundle.manifest.of_parts:
        if not (folder := options.flights or data):
            raise InputError(f"{model}: is scored on healthy flights; name them with --flights")
        if out:
            prepare_folder(out, {"scores.json": RESULTS}, [model, data], force)
        catalog = Catalog([bundle] if bundle else [], backend)
        causes = [cause for cause in CAUSES if bundle is None or cause in bundle.manifest.classes]
        tested, seen = flights_to_score(folder, catalog, split, options.left_out)
        found = score_engines(catalog, tested, seen, runs, seed, causes, fit)
        if out:
            save_json(asdict(found), out / "scores.json", force)
        show(as_json, asdict(found), describe_engines(found))
        return
    if split:
        raise InputError(f"{model}: --split is for {_ENGINES}, cylinder and powerplant")
    manifest, any_channels = bundle.manifest, not bundle.manifest.channels
    flights = options.flights or (data if manifest.aircraft else None)
    if out:
        require("pictures")
        from ..scoring.pictures import FILES, save_scores

        prepare_folder(out, FILES, [model, data], force)
    more: dict[str, object]
    shown: RenderableType
    if on_bench:
        scores = score_actuators(bundle, bench, designs, fit, runs, hours, seed, backend)
        more, shown = {}, tables.describe(scores)
    elif any_channels and flights:
        if fit and manifest.aircraft:
            raise InputError(f"{model}: is fitted already; --fit goes with generic")
        tested, seen = split_flights(flights, manifest, options.left_out, GARMIN_KINDS)
        scores, flown = score_flights(bundle, tested, seen, runs, seed, backend, fit)
        name = f"{manifest.name}, fitted" if fit else manifest.name
        more, shown = {"flights": asdict(flown)}, tables.describe_flights(name, flown)
    elif any_channels and (fit or not data):
        raise InputError(f"{model}: is scored on healthy flights; name them with --flights")
    elif fit or options.hold_out:
        raise InputError(f"{model}: --fit and --hold-out are for generic, with --flights")
    else:
        if data:
            trials, which = unseen_trials(data, options, manifest)
        elif manifest.own_runs or options != DataOptions(options.flights):
            raise InputError(f"{model}: name the folder or the table of labelled runs after the model")
        else:
            trials, which = shipped_task(manifest.name).test(runs, hours, seed), None
        scores = evaluation.evaluate(bundle, counting(trials, "runs scored"), backend)
        more = {"scored_on": which} if which else {}
        shown = Group(*([text(which)] if which else []), tables.describe(scores))
    if out:
        save_scores(scores, out, force)
    show(as_json, asdict(scores) | more, shown)
