"""Our model beside MiniRocket, on the same windows and the same split of any labelled runs."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray
from rich.console import Group

from ...edge.bundle import Bundle, load_bundle
from ...edge.catalog import Catalog
from ...edge.terminal.console import table, text
from ...stream.errors import InputError
from ..data_options import DataOptions
from ..labelled.levels import window_scores
from ..labelled.run import Run
from ..labelled.study import Study, open_study
from ..scoring.accuracy import Share, balanced_share
from .minirocket import MiniRocket

log = logging.getLogger("aeromon")

OURS, ROCKET = "aeromon", "MiniRocket"
_ROCKET_WINDOWS = 3000  # to learn from; its ridge classifier takes time as their cube


@dataclass(frozen=True)
class Contender:
    """Shares of windows classed right. `balanced` is the mean over the classes."""

    balanced: Share
    by_class: dict[str, float]


@dataclass(frozen=True)
class RunsComparison:
    """Both are scored on the `windows` that the monitor judged; it found the `unjudged` foreign or broken.

    `lead` is ours less MiniRocket's, with its interval from resampling the same runs for both.
    """

    data: str
    method: str
    hold_out: str | None
    runs: int
    windows: int
    unjudged: int
    rocket_windows: int
    contenders: dict[str, Contender]
    lead: Share


def compare_on_runs(
    data: Path, options: DataOptions, seed: int = 0, budget: float = 1.0, model: Path | None = None
) -> RunsComparison:
    """Train both on the training runs and score them on the test runs.

    `model` is a bundle that `aeromon train` made from the same data and options, to save training again.
    """
    if not 0 < budget <= 100:
        raise InputError(f"--budget {budget}: give a scale above 0 and up to 100")
    study = open_study(data, options)
    bundle = load_bundle(model) if model else _trained(study, seed, budget)
    manifest = bundle.manifest
    seen_by_it = manifest.own_runs and manifest.own_runs.seen
    if (seen_by_it, manifest.classes) != (study.record.seen, study.classes):
        raise InputError(
            f"{model}: it was not trained on this split of {data}; give the options that train had"
        )
    window, classes = manifest.encoder.window, study.classes
    learned = _training_windows(study.split.training, classes, window, round(_ROCKET_WINDOWS * budget), seed)
    log.info("fitting MiniRocket to %d windows", len(learned[1]))
    rocket, catalog = MiniRocket(seed).fit(*learned), Catalog([bundle], "cpu")
    right = np.zeros((2, len(study.split.test), len(classes)))
    seen, possible = np.zeros(right.shape[1:]), 0
    for index, (run, trial) in enumerate(zip(study.split.test, study.trials(study.split.test), strict=True)):
        times, probabilities = window_scores(catalog, trial)
        ends = np.round(times / run.block.dt).astype(int) + 1
        whole = _whole(run, ends, window)
        possible += int(_whole(run, np.arange(0, run.block.rows + 1, manifest.hop), window).sum())
        if whole.any():
            x, truth = _windows(run, classes, ends[whole], window)
            worst = probabilities[
                whole, probabilities[whole, :, 0].argmin(axis=1)
            ]  # the least healthy channel
            seen[index] = np.bincount(truth, minlength=len(classes))
            for who, answers in enumerate((worst.argmax(axis=1), rocket.predict(x))):
                right[who, index] = np.bincount(truth, answers == truth, len(classes))
    if not seen.any():
        raise InputError(
            f"{data}: every test window is unlike the training runs, so none has a verdict to score"
        )
    return RunsComparison(
        data=data.name,
        method=manifest.encoder.kind,
        hold_out=options.hold_out,
        runs=len(seen),
        windows=int(seen.sum()),
        unjudged=possible - int(seen.sum()),
        rocket_windows=len(learned[1]),
        contenders={
            name: _scored(own, seen, classes) for name, own in zip((OURS, ROCKET), right, strict=True)
        },
        lead=balanced_share(right[0] - right[1], seen),
    )


def _trained(study: Study, seed: int, budget: float) -> Bundle:
    from ..making import make_bundle

    recipe = study.recipe(seed)
    schedule = replace(recipe.schedule, runs=max(8, round(recipe.schedule.runs * budget)))
    with TemporaryDirectory() as folder:
        out, validation = Path(folder, "model"), study.trials(study.split.validation)
        make_bundle(replace(recipe, schedule=schedule), validation, out, "aeromon compare runs")
        return load_bundle(out)


def _whole(run: Run, ends: NDArray, window: int) -> NDArray[np.bool_]:
    """Which of the windows lie within the run, and on one side of its onset."""
    return (ends >= window) & ((ends <= run.onset) | (ends >= run.onset + window))


def _windows(run: Run, classes: Sequence[str], ends: NDArray, window: int) -> tuple[NDArray, NDArray]:
    """Windows × channels × samples, a missing sample repeating the last as on board, and their classes."""
    data = run.block.data
    known = np.isfinite(data)
    last = np.maximum.accumulate(np.where(known, np.arange(len(data))[:, None], known.argmax(axis=0)), axis=0)
    held = np.take_along_axis(data, last, axis=0)
    x = np.stack([held[end - window : end].T for end in ends])
    return x, np.where(ends > run.onset, classes.index(run.label), 0)


def _training_windows(
    runs: Sequence[Run], classes: Sequence[str], window: int, count: int, seed: int
) -> tuple[NDArray, NDArray]:
    """As our network is shown them: each class equally, starting at any sample."""
    rng = np.random.default_rng(seed)
    parts = []
    for run in runs:
        share = -(-max(count, 1) // (len(classes) * sum(other.label == run.label for other in runs)))
        ends = np.flatnonzero(_whole(run, np.arange(run.block.rows + 1), window))
        parts.append(_windows(run, classes, rng.choice(ends, min(share, len(ends)), replace=False), window))
    return np.concatenate([x for x, _ in parts]), np.concatenate([labels for _, labels in parts])


def _scored(right: NDArray, seen: NDArray, classes: Sequence[str]) -> Contender:
    totals = zip(classes, right.sum(axis=0).tolist(), seen.sum(axis=0).tolist(), strict=True)
    return Contender(
        balanced_share(right, seen), {name: hits / total for name, hits, total in totals if total}
    )


def describe(comparison: RunsComparison) -> Group:
    contenders, lead = comparison.contenders.values(), comparison.lead
    rows = table("Windows right", *(f">{name}" for name in comparison.contenders))
    for name in comparison.contenders[OURS].by_class:
        rows.add_row(text(name), *(f"{one.by_class[name]:.1%}" for one in contenders))
    rows.add_row("mean of the classes", *(f"{one.balanced.value:.1%}" for one in contenders))
    rows.add_row(
        "95% interval, over runs",
        *(f"{one.balanced.low:.1%} to {one.balanced.high:.1%}" for one in contenders),
    )
    ahead = "Neither is clearly ahead"
    if comparison.runs > 1 and (lead.low > 0 or lead.high < 0):
        ahead = f"{OURS if lead.low > 0 else ROCKET} is ahead"
    points = f"{100 * lead.value:+.1f} points ({100 * lead.low:+.1f} to {100 * lead.high:+.1f})"
    held = f"all runs with {comparison.hold_out}" if comparison.hold_out else "whole runs"
    return Group(
        text(f"{comparison.data}, {comparison.method}, holding out {held}", "bold"),
        text(
            f"{comparison.windows:,} windows of {comparison.runs} test runs; the monitor would not judge "
            f"{comparison.unjudged:,} more. MiniRocket learned from {comparison.rocket_windows:,}."
        ),
        "",
        rows,
        "",
        text(f"{ahead}: {OURS} less {ROCKET} is {points}."),
    )
