"""A model before training: everything that is chosen rather than learned."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..edge.manifest import Manifest
from ..kernels.network import Activation

IGNORED = -1


@dataclass(frozen=True)
class ConvDesign:
    filters: int
    kernel: int
    stride: int = 1
    padding: int = 0
    pool: int = 2
    activation: Activation = "relu"


@dataclass(frozen=True)
class BranchDesign:
    """Convolutions over the encoder's input of this name, then a flatten or each filter's average."""

    name: str
    convs: tuple[ConvDesign, ...]
    average: bool = False


@dataclass(frozen=True)
class Architecture:
    branches: tuple[BranchDesign, ...]
    hidden: tuple[int, ...]
    activation: Activation = "relu"
    dropout: float = 0.0


@dataclass(frozen=True)
class Schedule:
    """Each round draws `runs` new runs, takes `ends` windows from each, and trains on them for `epochs`.

    Of the healthy rows it keeps `healthy_share`, and those that the network so far takes for faults.
    """

    rounds: int
    runs: int
    ends: int
    epochs: int
    healthy_share: float
    batch: int = 256
    learning_rate: float = 3e-3


@dataclass(frozen=True, eq=False)
class Example:
    """A run to learn from. `labels[t, row]` is the class of the window that ends with sample t, or IGNORED."""

    channels: tuple[str, ...]
    samples: NDArray[np.float32]
    labels: NDArray[np.int8]


@dataclass(frozen=True, eq=False)
class Recipe:
    manifest: Manifest
    constants: dict[str, NDArray[np.float64]]
    architecture: Architecture
    schedule: Schedule
    draw: Callable[[np.random.Generator], Example]
