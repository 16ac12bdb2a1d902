"""Each method's hyperparameters: what they do to a recipe, and the file that holds them.

They set a recipe's first layers. Strides, padding, pools and any deeper layers stay the recipe's own.
A width of 0 leaves that layer out.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

import msgspec

from ...edge.bundle.encoders import Encoder, Gadf, PgseMap
from ...kernels.network import Activation
from ...stream.decoding import checked_fields
from ...stream.errors import InputError, trying
from ..design import Architecture, Blueprint, BranchDesign, ConvDesign, Optimiser, Recipe, Schedule
from .cost import network_cost

_LARGEST = 4096  # of any width, kernel or batch
_MAX_WEIGHTS = 50_000_000  # beyond this a bundle is too large to load


@dataclass(frozen=True)
class Fcnn:
    """The actuator paper's x1 to x19, in its order."""

    method: ClassVar[str] = "fcnn"
    image_filters_1: int
    image_filters_2: int
    image_filters_3: int
    signal_filters_1: int
    signal_filters_2: int
    image_kernel_1: int
    image_kernel_2: int
    image_kernel_3: int
    signal_kernel_1: int
    signal_kernel_2: int
    image_activation: Activation
    signal_activation: Activation
    flatten_activation: Activation
    hidden: int
    hidden_activation: Activation
    optimiser: Optimiser
    learning_rate: float
    dropout: float
    batch: int

    def __post_init__(self) -> None:
        _check_ranges(self)

    @classmethod
    def of(cls, blueprint: Blueprint) -> "Fcnn":
        architecture, schedule = blueprint.architecture, blueprint.schedule
        image, signal = _convs(architecture, "image", 3), _convs(architecture, "signal", 2)
        values: tuple[Any, ...] = (
            *(conv.filters for conv in image + signal),
            *(conv.kernel for conv in image + signal),
            *(image[0].activation, signal[0].activation, architecture.branches[0].activation),
            *((*architecture.hidden, 0)[0], architecture.activation),
            *(schedule.optimiser, schedule.learning_rate, architecture.dropout, schedule.batch),
        )
        return cls(*values)

    def applied_to(self, blueprint: Blueprint) -> Blueprint:
        if not isinstance(blueprint.encoder, Gadf):
            raise ValueError("they are for GADF and the FCNN, and this model uses the PGSE map")
        changes: dict[str, list[dict[str, Any]]] = {
            name: [
                {
                    "filters": getattr(self, f"{name}_filters_{number}"),
                    "kernel": getattr(self, f"{name}_kernel_{number}"),
                    "activation": getattr(self, f"{name}_activation"),
                }
                for number in range(1, depth + 1)
            ]
            for name, depth in (("image", 3), ("signal", 2))
        }
        branches = tuple(
            replace(_changed(branch, changes[branch.name]), activation=self.flatten_activation)
            for branch in blueprint.architecture.branches
        )
        hidden = _widths((self.hidden,), blueprint.architecture)
        architecture = Architecture(branches, hidden, self.hidden_activation, self.dropout)
        schedule = replace(
            blueprint.schedule, batch=self.batch, learning_rate=self.learning_rate, optimiser=self.optimiser
        )
        return replace(blueprint, architecture=architecture, schedule=schedule)


@dataclass(frozen=True)
class MapCnn:
    """The PGSE map's largest scale, which spans 2^`scales` samples, and its network."""

    method: ClassVar[str] = "pgse_map"
    scales: int
    map_filters_1: int
    map_filters_2: int
    trend_filters_1: int
    trend_filters_2: int
    hidden_1: int
    hidden_2: int
    learning_rate: float

    def __post_init__(self) -> None:
        _check_ranges(self)

    @classmethod
    def of(cls, blueprint: Blueprint) -> "MapCnn":
        assert isinstance(blueprint.encoder, PgseMap)
        architecture = blueprint.architecture
        values: tuple[Any, ...] = (
            blueprint.encoder.scales,
            *(conv.filters for name in ("map", "trend") for conv in _convs(architecture, name, 2)),
            *(*architecture.hidden, 0, 0)[:2],
            blueprint.schedule.learning_rate,
        )
        return cls(*values)

    def applied_to(self, blueprint: Blueprint) -> Blueprint:
        if not isinstance(blueprint.encoder, PgseMap):
            raise ValueError("they are for the PGSE map, and this model uses GADF and the FCNN")
        branches = tuple(
            _changed(branch, [{"filters": getattr(self, f"{branch.name}_filters_{n}")} for n in (1, 2)])
            for branch in blueprint.architecture.branches
        )
        hidden = _widths((self.hidden_1, self.hidden_2), blueprint.architecture)
        return replace(
            blueprint,
            encoder=replace(blueprint.encoder, scales=self.scales),
            architecture=replace(blueprint.architecture, branches=branches, hidden=hidden),
            schedule=replace(blueprint.schedule, learning_rate=self.learning_rate),
        )


Hyperparameters = Fcnn | MapCnn


@dataclass(frozen=True)
class _File:
    method: Literal["fcnn", "pgse_map"]
    hyperparameters: dict[str, Any]


def kind_for(encoder: Encoder) -> type[Hyperparameters]:
    return Fcnn if isinstance(encoder, Gadf) else MapCnn


def apply(hyperparameters: Hyperparameters, recipe: Recipe) -> Recipe:
    """The recipe with these hyperparameters, or an InputError if they do not suit it."""
    try:
        blueprint = hyperparameters.applied_to(recipe.blueprint)
        if (weights := network_cost(blueprint).weights) > _MAX_WEIGHTS:
            raise ValueError(f"the network would have {weights:,} weights")
        manifest = replace(recipe.manifest, encoder=blueprint.encoder)
    except ValueError as error:
        raise InputError(f"these hyperparameters do not suit {recipe.manifest.name}: {error}") from None
    return replace(
        recipe, manifest=manifest, architecture=blueprint.architecture, schedule=blueprint.schedule
    )


def to_json(hyperparameters: Hyperparameters) -> dict[str, Any]:
    return {"method": hyperparameters.method, "hyperparameters": asdict(hyperparameters)}


def load_hyperparameters(path: str | Path) -> Hyperparameters:
    """Those of a search's best.json. Keys other than `method` and `hyperparameters` are ignored."""
    with trying(path, "read the hyperparameters"):
        content = Path(path).read_bytes()
    try:
        file = msgspec.convert(json.loads(content), _File)
        kind = Fcnn if file.method == Fcnn.method else MapCnn
        return kind(**checked_fields(kind, file.hyperparameters, "hyperparameters"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not hyperparameters as `aeromon search` writes them ({error})") from None


def _check_ranges(hyperparameters: Hyperparameters) -> None:
    for field in fields(hyperparameters):
        name, value = field.name, getattr(hyperparameters, field.name)
        least = 0 if "filters" in name or "hidden" in name else 2 if name == "batch" else 1
        if field.type is int and not least <= value <= _LARGEST:
            raise ValueError(f"{name} is {value!r}, and must be from {least} to {_LARGEST}")
        if field.type is float and not (0 < value < 1 or (value == 0 and name == "dropout")):
            raise ValueError(f"{name} is {value!r}, and must be between 0 and 1")


def _convs(architecture: Architecture, name: str, count: int) -> list[ConvDesign]:
    """A branch's first `count` convolutions; those that it lacks have no filters."""
    convs = [conv for branch in architecture.branches if branch.name == name for conv in branch.convs]
    return (convs + [ConvDesign(0, 3, padding=min(1, convs[-1].padding) if convs else 0)] * count)[:count]


def _changed(branch: BranchDesign, changes: Sequence[dict[str, Any]]) -> BranchDesign:
    own = _convs(Architecture((branch,), ()), branch.name, len(changes))
    first = [replace(conv, **change) for conv, change in zip(own, changes, strict=True) if change["filters"]]
    return replace(branch, convs=(*first, *branch.convs[len(changes) :]))


def _widths(first: tuple[int, ...], architecture: Architecture) -> tuple[int, ...]:
    return (*filter(None, first), *architecture.hidden[len(first) :])


# The paper's Table 3, but for its learning rate of 0.36, which is implausible for Adam.
PAPER_FCNN = Fcnn(
    22, 28, 40, 18, 26, 3, 3, 2, 11, 7, "relu", "sigmoid", "sigmoid", 482, "sigmoid", "adam", 1e-3, 0.5, 50
)


def paper_blueprint(encoder: Gadf, classes: int, branches: Sequence[str] = ("signal", "image")) -> Blueprint:
    """The actuator paper's network, or one branch of it, for training on fixed windows."""
    bare = Architecture(tuple(BranchDesign(name, ()) for name in branches), ())
    once = Schedule(rounds=1, runs=1, ends=1, epochs=1, healthy_share=1)
    return PAPER_FCNN.applied_to(Blueprint(encoder, classes, bare, once))
