"""One trial: a network trained on fixed windows, and its accuracy weighed against its cost."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import torch

from ...edge.bundle.encoders import PgseMap
from ..design import Blueprint
from ..networks import Classifier
from ..swarm.space import Values
from ..training import fit, predict
from ..windows import Windows
from .cost import Cost, network_cost
from .hyperparameters import kind_for
from .results import Score, infeasible

CHECKS = 4  # on the validation windows, evenly through a trial
_LEAST_ERROR = 0.001  # added to the error, so that cost still counts among networks that make none
_TORCH = threading.Lock()


@dataclass(frozen=True, eq=False)
class NetworkTrial:
    """An objective over the hyperparameters of `blueprint`'s method. It holds all that a worker needs.

    Every trial sees `samples` windows, in the order that `seed` gives. Windows of a PGSE map must have
    the most scales that any trial will. With no `cost_weight` the fitness is the accuracy, as in the papers.
    """

    blueprint: Blueprint
    training: Windows
    validation: Windows
    samples: int
    seed: int = 0
    cost_weight: float = 0.0
    max_weights: int | None = None
    max_multiply_adds: int | None = None

    def __call__(self, values: Values, bars: tuple[float, ...] = ()) -> Score:
        try:
            blueprint = kind_for(self.blueprint.encoder)(**values).applied_to(self.blueprint)
            cost = network_cost(blueprint)
        except ValueError as error:
            return infeasible(str(error))
        if self.max_weights is not None and cost.weights > self.max_weights:
            return infeasible(f"it has {cost.weights:,} weights, and {self.max_weights:,} fit", cost)
        if self.max_multiply_adds is not None and cost.multiply_adds > self.max_multiply_adds:
            return infeasible(f"it takes more than {self.max_multiply_adds:,} multiply-adds", cost)
        with _repeatable():
            return self._train(blueprint, cost, bars)

    def fitness(self, accuracy: float, cost: Cost) -> float:
        """One minus the error, which is scaled by the cost relative to the blueprint's own."""
        price = cost.relative_to(network_cost(self.blueprint)) ** self.cost_weight
        return 1 + _LEAST_ERROR - (1 + _LEAST_ERROR - accuracy) * price

    def _train(self, blueprint: Blueprint, cost: Cost, bars: tuple[float, ...]) -> Score:
        encoder, training, validation = blueprint.encoder, self.training, self.validation
        if isinstance(encoder, PgseMap):
            training, validation = (with_scales(w, encoder.scales) for w in (training, validation))
        torch.manual_seed(self.seed)
        model = Classifier(blueprint.architecture, encoder.shapes, blueprint.classes)
        accuracies: list[float] = []

        def hopeless(checks: int) -> bool:
            accuracies.append(balanced_accuracy(model, validation))
            return checks <= len(bars) and self.fitness(accuracies[-1], cost) < bars[checks - 1]

        samples = max(2, self.samples // CHECKS)
        fit(model, training, replace(blueprint.schedule, epochs=CHECKS), samples, self.seed, hopeless)
        curve = tuple(self.fitness(accuracy, cost) for accuracy in accuracies)
        return Score(
            curve[-1], "finished" if len(curve) == CHECKS else "stopped", curve, accuracies[-1], cost
        )


def balanced_accuracy(model: torch.nn.Module, windows: Windows) -> float:
    """The mean, over the classes present, of the share of their windows classed right."""
    right = predict(model, windows).argmax(axis=1) == windows.labels
    return float(np.mean([right[windows.labels == label].mean() for label in np.unique(windows.labels)]))


def with_scales(windows: Windows, scales: int) -> Windows:
    """PGSE maps as an encoder with fewer scales gives them. Only the entropy plane depends on the rest."""
    if windows.inputs["map"].shape[2] == scales:
        return windows
    maps = windows.inputs["map"][:, :, :scales].copy()
    for part in torch.from_numpy(maps).split(1024):
        spectrum = part[:, 0].float().sinh() + 1e-6
        shares = spectrum / spectrum.sum(1, keepdim=True)
        part[:, 1] = -5 * shares * shares.log()
    return Windows(windows.inputs | {"map": maps}, windows.labels)


@contextmanager
def _repeatable() -> Iterator[None]:
    """One trial at a time on one thread: PyTorch's generator is the process's, and threads reorder sums."""
    with _TORCH:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
