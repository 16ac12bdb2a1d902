"""The windows that all of a search's trials share."""

import zlib
from dataclasses import replace
from itertools import repeat

import numpy as np

from ...edge.bundle.encoders import PgseMap
from ...stream.errors import InputError
from ..design import Recipe
from ..progress import counting
from ..tasks import Task
from ..training import collected
from ..windows import Windows, sample_windows
from .ranges import largest_scale

_WINDOWS_PER_VALIDATION_RUN = 10  # or more, where there are few runs
_MOST_EMPTY_RUNS = 200  # in a row


def shared_windows(task: Task, recipe: Recipe, count: int) -> tuple[Windows, Windows]:
    """`count` training windows, drawn as `train` draws them, and up to a quarter as many to validate on."""
    if isinstance(encoder := recipe.manifest.encoder, PgseMap):
        widest = replace(encoder, scales=largest_scale(encoder))
        recipe = replace(recipe, manifest=replace(recipe.manifest, encoder=widest))
    rng = np.random.default_rng(recipe.manifest.seed)
    validation = _validation(task, recipe, count // 4, rng)
    return _training(recipe, count, rng), validation


def fingerprint(*sets: Windows) -> int:
    """Tells a resumed search that the data has changed."""
    checksum = 0
    for windows in sets:
        for values in (*windows.inputs.values(), windows.labels):
            checksum = zlib.crc32(np.ascontiguousarray(values).data, checksum)
    return checksum


def _training(recipe: Recipe, count: int, rng: np.random.Generator) -> Windows:
    shapes, schedule = recipe.manifest.encoder.shapes, recipe.schedule
    inputs = {name: np.empty((count, *shape), np.float16) for name, shape in shapes.items()}
    labels, filled, empty = np.empty(count, np.int8), 0, 0
    runs = counting(map(recipe.draw, repeat(rng)), "training runs encoded")
    while filled < count:
        windows = sample_windows(recipe, next(runs), schedule.ends, rng)
        kept = (windows.labels != 0) | (rng.random(len(windows)) < schedule.healthy_share)
        windows = windows.select(np.flatnonzero(kept)[: count - filled])
        for name, values in windows.inputs.items():
            inputs[name][filled:][: len(windows)] = values
        labels[filled:][: len(windows)] = windows.labels
        filled, empty = filled + len(windows), 0 if len(windows) else empty + 1
        if empty > _MOST_EMPTY_RUNS:
            raise InputError(f"{recipe.manifest.name}: its training runs give no labelled windows")
    return Windows(inputs, labels)


def _validation(task: Task, recipe: Recipe, count: int, rng: np.random.Generator) -> Windows:
    """No class takes more than an equal part of `count`."""
    runs = list(task.examples(recipe, max(20, count // _WINDOWS_PER_VALIDATION_RUN)))
    encoded = counting(runs, "validation runs encoded")
    windows = collected(sample_windows(recipe, run, -(-count // len(runs)), rng) for run in encoded)
    if len(classes := np.unique(windows.labels)) < 2:
        name = recipe.manifest.name
        raise InputError(f"{name}: its validation runs give windows of fewer than two classes")
    each = max(1, count // len(classes))
    rows = [rng.permutation(np.flatnonzero(windows.labels == label))[:each] for label in classes]
    return windows.select(np.sort(np.concatenate(rows)))
