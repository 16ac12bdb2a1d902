"""Labelled runs to network inputs, through the monitor's own conditioner and encoder kernels."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..edge.backends.encode import encode
from ..edge.backends.protocol import Backend
from ..edge.conditioners.choose import make_conditioner
from ..edge.conditioners.protocol import Doubt
from ..stream.ring import Ring
from .design import IGNORED, Example, Recipe


@dataclass(frozen=True, eq=False)
class Windows:
    """Network inputs by name, and the class of each row."""

    inputs: dict[str, NDArray]
    labels: NDArray[np.int8]

    def __len__(self) -> int:
        return len(self.labels)

    def select(self, rows: NDArray | slice) -> "Windows":
        return Windows({name: values[rows] for name, values in self.inputs.items()}, self.labels[rows])


def condition(recipe: Recipe, example: Example) -> tuple[NDArray[np.float32], NDArray, NDArray[np.int8]]:
    """The ring as the monitor would fill it, each hop's end in it, and the labels of what it would judge."""
    manifest = recipe.manifest
    hop, span = manifest.hop, manifest.encoder.span
    constants = recipe.constants
    if example.fit:
        manifest, constants = replace(manifest, aircraft=example.fit.aircraft), example.fit.constants
    if (hops := example.hops) is None:
        conditioner = make_conditioner(manifest, constants, example.channels, example.ratio, example.dt)
        hops = conditioner.process(example.samples, example.speeds, example.alarmed)
    ends = np.arange(hop, len(hops.lanes) + 1, hop)
    judged = (hops.doubts == Doubt.NONE) & (ends >= manifest.warmup)[:, None]
    ring = np.concatenate([np.repeat(hops.lanes[:1], span, axis=0), hops.lanes])
    return ring, ends + span, np.where(judged, example.labels[ends - 1], IGNORED).astype(np.int8)


class _Whole(Ring):
    """A ring that holds all of a run, without a copy."""

    def __init__(self, rows: NDArray[np.float32]) -> None:
        self.capacity, self.width = rows.shape
        self.counter, self.storage, self.readers = np.array([len(rows)]), rows, {}


def sample_windows(
    recipe: Recipe,
    example: Example,
    count: int,
    rng: np.random.Generator,
    healthy_share: float | None = None,
    judge: Backend | None = None,
) -> Windows:
    """The labelled rows of up to `count` windows. Those just after a label changes are drawn most.

    With a `healthy_share`, that much of the healthy rows is kept, and those that `judge` takes for faults.
    """
    ring, ends, labels = condition(recipe, example)
    usable = (labels != IGNORED).any(axis=1)
    began = ((labels > 0) & (labels != np.roll(labels, 1, axis=0))).any(axis=1)
    weights = usable * (1 + 4 * (np.convolve(began, np.ones(12))[: len(began)] > 0))
    count = min(count, int(usable.sum()))
    chosen = np.sort(rng.choice(len(ends), count, False, weights / weights.sum())) if count else ends[:0]
    windows = Windows(encode(recipe.manifest.encoder, ring, ends[chosen]), labels[chosen].ravel())
    rows = np.flatnonzero(windows.labels != IGNORED)
    if healthy_share is None:
        return windows.select(rows)
    chance = np.where(windows.labels == 0, healthy_share, 1.0)
    if judge and len(rows):
        whole = _Whole(ring)
        chance += 5 * (1 - judge.classify([(whole, end) for end in ends[chosen].tolist()])[:, 0])
    return windows.select(rows[rng.random(len(rows)) < chance[rows]])
