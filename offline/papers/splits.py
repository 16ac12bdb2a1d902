"""Labelled windows, before any encoding, and their division for training, validation and test."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Cuts:
    """`lanes` is windows × lanes × samples. `runs` holds the simulator's seed for each window's run."""

    lanes: NDArray[np.float32]
    labels: NDArray[np.int8]
    runs: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.labels)

    def select(self, rows: NDArray | slice) -> "Cuts":
        return Cuts(self.lanes[rows], self.labels[rows], self.runs[rows])


@dataclass(frozen=True, eq=False)
class Split:
    """`train` is in random order, so its first windows are a fair sample of it."""

    train: Cuts
    validation: Cuts
    test: Cuts

    def __str__(self) -> str:
        parts = {"training": self.train, "validation": self.validation, "test": self.test}
        return ", ".join(
            f"{len(cuts):,} {name} windows of {len(np.unique(cuts.runs)):,} runs"
            for name, cuts in parts.items()
        )


def gather(windows: Iterable[tuple[NDArray, int, int]], rng: np.random.Generator) -> Cuts:
    """Each window's lanes, label and run, shuffled."""
    listed = list(windows)
    lanes, labels, runs = zip(*(listed[i] for i in rng.permutation(len(listed))), strict=True)
    return Cuts(np.array(lanes, np.float32), np.array(labels, np.int8), np.array(runs, np.int64))


def split_at_random(cuts: Cuts, shares: Sequence[float]) -> Split:
    """Shuffled windows, whatever their runs, by the shares for training and validation; the rest is test."""
    first, second = (round(share * len(cuts)) for share in np.cumsum(shares))
    return Split(*(cuts.select(part) for part in (slice(first), slice(first, second), slice(second, None))))
