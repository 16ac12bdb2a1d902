"""Labelled runs made ready: all checks passed, the split drawn and the window chosen."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...edge.bundle import SHIPPED
from ...edge.bundle.manifest import Manifest, OwnRuns
from ...edge.events import NORMAL
from ...stream.errors import InputError
from ..data_options import DataOptions
from ..design import Example, Recipe
from ..recipes import own
from ..scoring.trials import Trial
from .reading import LabelledRuns, read_runs
from .run import Run
from .split import Split, in_turns, split_runs, unseen
from .window import choose_window

log = logging.getLogger("aeromon")


@dataclass(frozen=True, eq=False)
class Study:
    name: str
    classes: tuple[str, ...]
    split: Split
    window: int
    method: str
    record: OwnRuns
    files: tuple[Path, ...]

    def recipe(self, seed: int) -> Recipe:
        return own.recipe(
            self.name, self.split.training, self.classes, self.window, self.method, self.record, seed
        )

    def trials(self, runs: Sequence[Run]) -> Iterator[Trial]:
        return (run.trial(by_channel=self.method == "pgse") for run in runs)

    def examples(self, recipe: Recipe, count: int) -> Iterator[Example]:
        """Validation runs, from each class in turn."""
        runs = in_turns(sorted(self.split.validation, key=lambda run: run.fingerprint), lambda run: run.label)
        return (own.example(recipe.manifest, run) for run in runs[:count])


def open_study(data: Path, options: DataOptions) -> Study:
    labelled, method = read_runs(data, options), options.method or "gadf"
    if method == "pgse" and any(run.channel for run in labelled.runs):
        _require_channels(labelled.runs, "other faults name theirs")
    split = split_runs(labelled.runs, options.hold_out)
    window = choose_window(split.training, labelled.runs, options.window)
    name = data.resolve().name.split(".")[0] or "own"
    _announce(labelled, split, window)
    record = _record(labelled, split, options)
    name = f"own-{name}" if name in SHIPPED else name
    return Study(name, labelled.classes, split, window, method, record, labelled.files)


def unseen_trials(data: Path, options: DataOptions, model: Manifest) -> tuple[Iterator[Trial], str | None]:
    """The runs in `data` that the model never saw, and a sentence that says which they are."""
    every = read_runs(data, options, model).runs
    runs = unseen(every, model.own_runs) if model.own_runs else list(every)
    if not runs:
        raise InputError(
            f"{data}: the model was trained or validated on all of this, so a score would flatter it"
        )
    by_channel = None not in model.subjects(runs[0].block.channels)
    if by_channel:
        _require_channels(runs, f"{model.name} gives a verdict for each")
    words = f"Scored on the {len(runs)} runs that the model never saw"
    if len(runs) < len(every):
        held = f" ({model.own_runs.hold_out})" if model.own_runs and model.own_runs.hold_out else ""
        words += f"{held}; the other {len(every) - len(runs)} served in training or validation"
    return (run.trial(by_channel) for run in runs), f"{words}."


def _require_channels(runs: Sequence[Run], reason: str) -> None:
    for run in runs:
        if run.label != NORMAL and not run.channel:
            raise InputError(f"{run.name}: its fault needs a channel in the labels table, since {reason}")


def _record(labelled: LabelledRuns, split: Split, options: DataOptions) -> OwnRuns:
    seen = (*split.training, *split.validation)
    return OwnRuns(
        healthy=labelled.healthy,
        label=options.label or labelled.label,
        run=options.run,
        hold_out=options.hold_out,
        passed_over=labelled.passed_over,
        training=tuple(run.name for run in split.training),
        validation=tuple(run.name for run in split.validation),
        test=tuple(run.name for run in split.test),
        seen=tuple(sorted({mark for run in seen for mark in (run.fingerprint, run.file_fingerprint)})),
        spared=tuple(run.fingerprint for run in split.test),
    )


def _announce(labelled: LabelledRuns, split: Split, window: int) -> None:
    """Every guess is said, so that a wrong one is seen before the training's minutes are spent."""
    counts, dt = Counter(run.label for run in labelled.runs), labelled.runs[0].block.dt
    log.info("runs of each class: %s", ", ".join(f"{name} {counts[name]}" for name in labelled.classes))
    if labelled.healthy != NORMAL:
        log.info("%s is the healthy class, which the monitor calls normal", labelled.healthy)
    log.info("signals, at %.4g Hz: %s", 1 / dt, ", ".join(labelled.signals.channels))
    if labelled.passed_over:
        log.info("not taken as signals: %s", ", ".join(labelled.passed_over))
    log.info(
        "%d runs to train, %d to validate and %d kept for evaluate; a window is %.4g s",
        len(split.training), len(split.validation), len(split.test), window * dt,
    )  # fmt: skip
