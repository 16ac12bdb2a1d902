"""Standard test functions. Each takes points as rows and is least, with the value 0, at the origin."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .strategies import Array


def sphere(z: Array) -> Array:
    return (z**2).sum(axis=-1)


def rosenbrock(z: Array) -> Array:
    x = z + 1
    return (100 * (x[..., 1:] - x[..., :-1] ** 2) ** 2 + (1 - x[..., :-1]) ** 2).sum(axis=-1)


def rastrigin(z: Array) -> Array:
    return (z**2 + 10 * (1 - np.cos(2 * np.pi * z))).sum(axis=-1)


def ackley(z: Array) -> Array:
    bowl = 20 * (1 - np.exp(-0.2 * np.sqrt((z**2).mean(axis=-1))))
    return bowl + np.e - np.exp(np.cos(2 * np.pi * z).mean(axis=-1))


@dataclass(frozen=True)
class Landscape:
    """A function and the width of its usual domain."""

    function: Callable[[Array], Array]
    width: float

    def shifted(self, dimensions: int, seed: int) -> Callable[[Array], Array]:
        """On the unit cube, with its optimum anywhere in [0.1, 0.9]: a taste for the centre gains nothing."""
        optimum = np.random.default_rng((seed, 1)).uniform(0.1, 0.9, dimensions)
        return lambda positions: self.function((positions - optimum) * self.width)


LANDSCAPES = {
    "sphere": Landscape(sphere, 10.24),
    "rosenbrock": Landscape(rosenbrock, 4.096),
    "rastrigin": Landscape(rastrigin, 10.24),
    "ackley": Landscape(ackley, 65.536),
}
