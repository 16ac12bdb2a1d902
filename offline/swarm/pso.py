"""A particle swarm that maximises over the unit cube. With no strategy it is PSO; with all four, MSPSO."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...stream.errors import InputError
from . import strategies
from .strategies import Array

STRATEGIES = ("initialisation", "inertia", "hybrid", "boundary")
# Our repair of MSPSO. Equation 13 makes the pull towards the swarm's best a third of standard PSO's, so the
# particles slow down and gather before they reach the optimum. This keeps standard PSO's pulls instead.
EQUAL_PULLS = "equal_pulls"
SWARMS = {"balanced": (*STRATEGIES, EQUAL_PULLS), "mspso": STRATEGIES, "pso": ()}
# Clerc and Kennedy's constriction, the usual constants of standard PSO; neither paper gives its own.
INERTIA, PULL = 0.7298, 1.49618


@dataclass(frozen=True)
class SwarmSettings:
    """`iterations` counts the scoring of the first positions, so there are particles × iterations trials."""

    particles: int
    iterations: int
    seed: int = 0
    strategies: tuple[str, ...] = STRATEGIES
    inertia_gain: float = 1.0

    def __post_init__(self) -> None:
        if self.particles < 2 or self.iterations < 1:
            raise InputError("a swarm needs at least two particles and one iteration")
        _check_names([name for name in self.strategies if name != EQUAL_PULLS])
        if not 0 <= self.inertia_gain < math.inf:
            raise InputError("the inertia gain must be finite and not negative")


def strategies_of(swarm: str, without: Sequence[str] = ()) -> tuple[str, ...]:
    """Those of one of the `SWARMS`, less the ones named."""
    _check_names(without)
    if swarm not in SWARMS:
        raise InputError(f"{swarm}: the swarm is balanced, mspso or pso")
    if swarm == "pso" and without:
        raise InputError("standard PSO has no strategy to leave out; --without is for the other swarms")
    return tuple(name for name in SWARMS[swarm] if name not in without)


def _check_names(names: Sequence[str]) -> None:
    for name in names:
        if name not in STRATEGIES:
            raise InputError(f"{name}: not a strategy; MSPSO's are {', '.join(STRATEGIES)}")


class Swarm:
    """`ask` for the positions, score them, `tell` their fitness, and again. `start` is the first particle.

    A position that cannot be scored has fitness −∞ or NaN. The same settings and the same fitness
    give the same positions, so a search resumes by telling the old scores again.
    """

    positions: Array
    velocities: Array

    def __init__(self, dimensions: int, settings: SwarmSettings, start: ArrayLike | None = None) -> None:
        self.settings, self.iteration = settings, 0
        self._rng = np.random.default_rng(settings.seed)
        self._scatter(dimensions)
        if start is not None:
            self.positions[0] = start
        self.best_positions = self.positions.copy()
        self.best_fitness = np.full(settings.particles, -np.inf)
        self._fitness = self.best_fitness.copy()

    def ask(self) -> Array:
        return self.positions.copy()

    def tell(self, fitness: ArrayLike) -> None:
        scores = np.array(fitness, np.float64)
        if scores.shape != self._fitness.shape:
            raise ValueError(f"expected one fitness for each of {len(self._fitness)} particles")
        scores[np.isnan(scores)] = -np.inf
        better = scores >= self.best_fitness
        self.best_positions[better], self.best_fitness[better] = self.positions[better], scores[better]
        before, self._fitness = self._fitness, scores
        self.iteration += 1
        if self.best_fitness.max() == -np.inf:  # nothing to fly towards
            self._scatter(self.positions.shape[1])
            return
        if self._uses("hybrid") and self._collapsed():
            self.positions, self.velocities = strategies.hybridised(
                self.positions, self.velocities, min(1, self.iteration / self.settings.iterations), self._rng
            )
        self._move(before)

    def _uses(self, strategy: str) -> bool:
        return strategy in self.settings.strategies

    def _scatter(self, dimensions: int) -> None:
        shape = (self.settings.particles, dimensions)
        even = self._uses("initialisation")
        self.positions = strategies.stratified(*shape, self._rng) if even else self._rng.random(shape)
        self.velocities = (self._rng.random(shape) - self.positions) / 2
        self._first_diversity = strategies.diversity(self.positions)

    def _collapsed(self) -> bool:
        return strategies.diversity(self.positions) <= strategies.DIVERSITY_FLOOR * self._first_diversity

    def _move(self, fitness_before: Array) -> None:
        """v = ω v + c1 r1 (own best − x) + c2 r2 (swarm's best − x). A wall absorbs what still reaches it."""
        weights = np.array([[INERTIA], [PULL], [PULL]])
        if self._uses("inertia"):
            weights = np.array(strategies.adaptive(self._fitness, fitness_before, self.settings.inertia_gain))
        if self._uses(EQUAL_PULLS):
            weights[1:] = PULL
        leader = self.best_positions[self.best_fitness.argmax()]
        r1, r2 = self._rng.random((2, *self.positions.shape))
        pulls = (r1 * (self.best_positions - self.positions), r2 * (leader - self.positions))
        terms = weights[:, :, None] * np.array((self.velocities, *pulls))
        if self._uses("boundary"):
            terms = strategies.shortened(self.positions, terms)
        velocities = terms.sum(axis=0)
        reached = self.positions + velocities
        self.positions = reached.clip(0, 1)
        self.velocities = np.where(reached == self.positions, velocities, 0)
