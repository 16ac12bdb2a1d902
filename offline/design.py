"""A model before training: everything that is chosen rather than learned."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..edge.bundle.airframe import Airframe
from ..edge.bundle.encoders import Encoder
from ..edge.bundle.manifest import Manifest
from ..edge.conditioners.protocol import Hops
from ..kernels.network import Activation
from ..stream.channels.layout import Layout

IGNORED = -1
Optimiser = Literal["adam", "adagrad", "sgd"]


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
    """Convolutions over the encoder's input of this name, then a flatten or each filter's average.

    `activation` is one more, on what the convolutions give: that of the actuator paper's F¹ and F².
    The input's lanes that are `unread` get no weight.
    """

    name: str
    convs: tuple[ConvDesign, ...]
    average: bool = False
    activation: Activation = "none"
    unread: tuple[int, ...] = ()

    @property
    def activates(self) -> bool:
        """Whether `activation` changes anything: ReLU does not, after a ReLU or a sigmoid."""
        positive = bool(self.convs) and self.convs[-1].activation in ("relu", "sigmoid")
        return self.activation != "none" and not (self.activation == "relu" and positive)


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
    optimiser: Optimiser = "adam"


@dataclass(frozen=True)
class Blueprint:
    """The part of a recipe that hyperparameters change, with the number of classes. It holds no data."""

    encoder: Encoder
    classes: int
    architecture: Architecture
    schedule: Schedule


@dataclass(frozen=True, eq=False)
class Fit:
    """What `fit` would store of a machine's other runs."""

    aircraft: Airframe
    constants: dict[str, NDArray[np.float64]]
    layout: Layout


@dataclass(frozen=True, eq=False)
class Example:
    """A run to learn from. `labels[t, row]` is the class of the window ending at sample t, or IGNORED.

    The rest is for a model of any channels at any rate: what a monitor would tell its conditioner of other
    rate groups and of alarms.
    """

    channels: tuple[str, ...]
    samples: NDArray[np.float32]
    labels: NDArray[np.int8]
    dt: float = 1.0
    speeds: NDArray[np.float32] | None = None
    alarmed: NDArray[np.bool_] | None = None
    fit: Fit | None = None
    ratio: float = 1.0  # the source's rows to each of these
    hops: Hops | None = None  # what its conditioner made of it, if that was needed to label it


@dataclass(frozen=True, eq=False)
class Recipe:
    """`rarity` is taken from each class's logit after training, where faults are rarer in use than in it."""

    manifest: Manifest
    constants: dict[str, NDArray[np.float64]]
    architecture: Architecture
    schedule: Schedule
    draw: Callable[[np.random.Generator], Example]
    rarity: tuple[float, ...] = ()

    @property
    def blueprint(self) -> Blueprint:
        return Blueprint(self.manifest.encoder, len(self.manifest.classes), self.architecture, self.schedule)
