"""From a task to its best hyperparameters, in a folder."""

import logging
import math
from dataclasses import asdict, dataclass
from pathlib import Path

from ...edge.bundle.encoders import Gadf
from ...stream.errors import InputError
from ..design import Blueprint, Recipe
from ..result_files import PICTURE, RESULTS, prepare_folder, save_json
from ..swarm.pso import SwarmSettings
from ..swarm.space import Space
from ..tasks import Task
from .cluster import connect, on_workers
from .cost import network_cost, weights_within
from .dataset import fingerprint, shared_windows
from .front import draw_front
from .hyperparameters import kind_for, to_json
from .journal import claim_search, open_journal
from .loop import run_search
from .objective import NetworkTrial
from .ranges import PAPER_FCNN_RANGES, compact_ranges
from .results import Result, best

log = logging.getLogger("aeromon")


@dataclass(frozen=True)
class Terms:
    """What each trial gets and how it is judged. `max_cost` is in multiples of the recipe's multiply-adds."""

    windows: int
    samples: int
    ranges: str = "compact"
    cost_weight: float = 0.1
    max_mb: float = 1.0
    max_cost: float = 2.0
    prune: bool = True

    def __post_init__(self) -> None:
        if self.ranges not in ("compact", "paper"):
            raise InputError(f"{self.ranges}: the ranges are compact or paper")
        if self.windows < 16 or self.samples < 16:
            raise InputError("a trial needs at least 16 windows and 16 samples")
        if not (0 <= self.cost_weight <= 10 and 0 < self.max_mb < 250 and 1 <= self.max_cost < math.inf):
            raise InputError(
                "--cost-weight is from 0 to 10, --max-mb from 0 to 250, and --max-cost 1 or more"
            )


def tune(
    task: Task,
    out: Path,
    swarm: SwarmSettings,
    terms: Terms,
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
) -> list[Result]:
    """Search from the recipe's own design, and write best.json and front.png. Call it again to resume."""
    with open_journal(out) as journal:
        prepare_folder(out, {"best.json": RESULTS, "front.png": PICTURE}, task.files, force)
        claim_search(out, force)
        journal.agree(asdict(swarm) | asdict(terms))
        recipe = task.recipe(swarm.seed)
        space, kind = _space(recipe, terms), kind_for(recipe.manifest.encoder)
        journal.agree({"model": recipe.manifest.name, "design": design_text(recipe.blueprint)})
        with connect(workers, scheduler) as client:
            trial = _trial(task, recipe, terms)
            journal.agree({"data_checksum": fingerprint(trial.training, trial.validation)})
            own, runner = asdict(kind.of(recipe.blueprint)), on_workers(client, trial)
            del trial
            results = run_search(space, runner, swarm, start=own, journal=journal, prune=terms.prune)
        chosen = best(results)
        report = {
            "model": recipe.manifest.name,
            "search": asdict(swarm) | asdict(terms),
            "best": _summary(chosen),
            "recipe": _summary(results[0]),
        }
        save_json(to_json(kind(**chosen.values)) | report, out / "best.json", force)
        draw_front(results, out / "front.png", force)
    return results


def design_text(blueprint: Blueprint) -> str:
    """What a resumed search must match. It omits unused fields that release 0.2.0 did not save."""
    return repr(blueprint).replace(", unread=()", "")


def _space(recipe: Recipe, terms: Terms) -> Space:
    if terms.ranges == "compact":
        return compact_ranges(recipe.manifest.encoder)
    if not isinstance(recipe.manifest.encoder, Gadf):
        raise InputError(f"the paper's ranges are the FCNN's, and {recipe.manifest.name} uses the PGSE map")
    return PAPER_FCNN_RANGES


def _trial(task: Task, recipe: Recipe, terms: Terms) -> NetworkTrial:
    """The recipe's own design is always allowed, so there is always a result."""
    own = network_cost(recipe.blueprint)
    if own.weights > (room := weights_within(terms.max_mb * 1e6, recipe)):
        log.warning("the recipe's own network may pass %g MB; no trial will be larger than it", terms.max_mb)
    log.info("making the windows")
    training, validation = shared_windows(task, recipe, terms.windows)
    log.info("%d windows to train on and %d to validate on", len(training), len(validation))
    return NetworkTrial(
        recipe.blueprint,
        training,
        validation,
        terms.samples,
        recipe.manifest.seed,
        terms.cost_weight,
        max_weights=max(room, own.weights),
        max_multiply_adds=int(terms.max_cost * own.multiply_adds),
    )


def _summary(result: Result) -> dict[str, float | None]:
    score = result.score
    return {"fitness": score.fitness, "accuracy": score.accuracy} | (asdict(score.cost) if score.cost else {})
