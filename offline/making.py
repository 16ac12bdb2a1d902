"""From a recipe to a bundle on disk."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from ..edge.bundle import Bundle, save_bundle
from ..edge.bundle.archive import MODEL
from ..edge.catalog import Catalog
from ..stream.overwriting import claim, require_writable
from .calibration import with_onset_lags
from .design import Recipe
from .export import export
from .healthy import HealthyFlight
from .labelled.levels import with_alarm_levels
from .scoring.engines import EngineScores, score_engines
from .scoring.evaluation import Evaluation, evaluate
from .scoring.trials import Trial
from .servos.scoring import Examiner, ServoScores, score_simulated
from .training import CHECKPOINT, train

log = logging.getLogger("aeromon")
_RUNS = 5  # of each cause on each aircraft type, for a model of parts
_SERVOS, _SERVO_HOURS, _SERVO_SEED = 40, 5, 999


def make_bundle(
    recipe: Recipe, validation: Iterable[Trial], out: Path, command: str, force: bool = False
) -> Evaluation:
    """Train, calibrate the alarms, and save with the validation scores. After a kill, it resumes."""
    bundle, trials = _trained(recipe, out, force), list(validation)
    if recipe.manifest.own_runs:
        bundle = with_alarm_levels(bundle, trials)
    bundle = with_onset_lags(bundle, trials)
    evaluation = evaluate(bundle, trials, "cpu")
    right = evaluation.accuracy and evaluation.accuracy.balanced.value
    _save(bundle, {"windows_right": right, "alarms": asdict(evaluation.overall)}, out, command, force)
    return evaluation


def make_part_bundle(
    recipe: Recipe, validation: Sequence[HealthyFlight], out: Path, command: str, force: bool = False
) -> EngineScores:
    """The same for a model of parts, which is scored beside the shipped models, as it will run."""
    bundle = _trained(recipe, out, force)
    causes = bundle.manifest.classes[1:]
    scores = score_engines(Catalog([bundle], "cpu"), validation, runs=_RUNS, causes=causes)
    _save(bundle, {"troubles": asdict(scores.monitor.troubles.overall)}, out, command, force)
    return scores


def make_servo_bundle(recipe: Recipe, out: Path, command: str, force: bool = False) -> ServoScores:
    """The same for the model of a servo, which is scored on new servos of every kind."""
    bundle = _trained(recipe, out, force)
    scores = score_simulated(Examiner(bundle, "cpu"), _SERVOS, _SERVO_HOURS, _SERVO_SEED, kind=None)
    _save(bundle, {"troubles": asdict(scores.overall)}, out, command, force)
    return scores


def _checkpoint(out: Path) -> Path:
    return out.with_name(f"{out.name}.checkpoint")


def _trained(recipe: Recipe, out: Path, force: bool) -> Bundle:
    require_writable(out, MODEL, force=force)
    claim(_checkpoint(out), CHECKPOINT, force)
    bundle = export(recipe, train(recipe, _checkpoint(out)))
    log.info("checking on the validation runs")
    return bundle


def _save(bundle: Bundle, scores: dict[str, object], out: Path, command: str, force: bool) -> None:
    manifest = replace(bundle.manifest, command=command, scores={"validation": scores})
    save_bundle(replace(bundle, manifest=manifest), out, force)
    _checkpoint(out).unlink(missing_ok=True)
