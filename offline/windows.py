"""Labelled runs to network inputs, through the monitor's own conditioner and encoder kernels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..edge.backends.encode import encode
from ..edge.conditioners.kinds import make_conditioner
from ..edge.conditioners.protocol import Doubt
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
    whole = len(example.samples) // hop * hop
    conditioner = make_conditioner(manifest, recipe.constants, example.channels)
    conditioned = conditioner.process(np.ascontiguousarray(example.samples[:whole], np.float32))
    lanes, doubts = conditioned.lanes, conditioned.doubts
    ends = np.arange(hop, whole + 1, hop)
    judged = (doubts == Doubt.NONE) & (ends >= manifest.warmup)[:, None]
    ring = np.concatenate((np.broadcast_to(lanes[0], (span, lanes.shape[1])), lanes))
    return ring, ends + span, np.where(judged, example.labels[ends - 1], IGNORED).astype(np.int8)


def sample_windows(recipe: Recipe, example: Example, count: int, rng: np.random.Generator) -> Windows:
    """The labelled rows of up to `count` windows. Those just after a label changes are drawn most."""
    ring, ends, labels = condition(recipe, example)
    usable = (labels != IGNORED).any(axis=1)
    began = ((labels > 0) & (labels != np.roll(labels, 1, axis=0))).any(axis=1)
    weights = usable * (1 + 4 * (np.convolve(began, np.ones(12))[: len(began)] > 0))
    count = min(count, int(usable.sum()))
    chosen = np.sort(rng.choice(len(ends), count, False, weights / weights.sum())) if count else ends[:0]
    windows = Windows(encode(recipe.manifest.encoder, ring, ends[chosen]), labels[chosen].ravel())
    return windows.select(windows.labels != IGNORED)
