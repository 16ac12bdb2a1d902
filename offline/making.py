"""From a recipe to a bundle on disk."""

import logging
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

from ..edge.bundle import Bundle, save_bundle
from ..edge.bundle.archive import MODEL
from ..stream.overwriting import claim, require_writable
from .calibration import with_onset_lags
from .design import Recipe
from .export import export
from .labelled.levels import with_alarm_levels
from .scoring.evaluation import Evaluation, evaluate
from .scoring.trials import Trial
from .training import CHECKPOINT, train

log = logging.getLogger("aeromon")


def make_bundle(
    recipe: Recipe, validation: Iterable[Trial], out: Path, command: str, force: bool = False
) -> Evaluation:
    """Train, calibrate the alarms, and save with the validation scores. After a kill, it resumes."""
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    require_writable(out, MODEL, force=force)
    claim(checkpoint, CHECKPOINT, force)
    bundle = export(recipe, train(recipe, checkpoint))
    log.info("checking on the validation runs")
    trials = list(validation)
    if recipe.manifest.own_runs:
        bundle = with_alarm_levels(bundle, trials)
    bundle = with_onset_lags(bundle, trials)
    evaluation = evaluate(bundle, trials, "cpu")
    save_bundle(_signed(bundle, evaluation, command), out, force)
    checkpoint.unlink(missing_ok=True)
    return evaluation


def _signed(bundle: Bundle, evaluation: Evaluation, command: str) -> Bundle:
    scores = {
        "windows_right": evaluation.accuracy and evaluation.accuracy.balanced.value,
        "alarms": asdict(evaluation.overall),
    }
    return replace(bundle, manifest=replace(bundle.manifest, command=command, scores={"validation": scores}))
