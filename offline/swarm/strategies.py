"""MSPSO's four strategies, on the unit cube. Numbers in brackets are the actuator paper's equations."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

INERTIA_RANGE = (0.4, 0.8)  # c2 of (13) turns negative below 0.3
DIVERSITY_FLOOR = 0.03  # α of (15); the paper gives 0.01 to 0.05
FIRST_HYBRID_RATE = 0.5  # ph0 of (16), which the paper leaves out
MAX_HALVINGS = 20


def stratified(particles: int, dimensions: int, rng: np.random.Generator) -> Array:
    """Positions such that each of `particles` equal parts of each axis holds one: a Latin hypercube."""
    parts = rng.permuted(np.tile(np.arange(particles), (dimensions, 1)), axis=1).T
    return (parts + rng.random((particles, dimensions))) / particles


def adaptive(fitness: Array, before: Array, gain: float = 1.0) -> tuple[Array, Array, Array]:
    """Each particle's ω, c1 and c2 from the relative change k in its fitness, (11) to (13).

    k is divided by the magnitude of the earlier fitness, so that a rise is a rise whatever the sign, and is
    0 where there is no telling. `gain` multiplies it, since the paper's ω hardly leaves 0.5.
    """
    known = np.isfinite(fitness) & np.isfinite(before)
    now, then = np.where(known, fitness, 0), np.where(known, before, 0)
    change = (now - then) / np.maximum(np.abs(then), 1e-12)
    inertia = np.clip(0.5 + 0.5 * np.tanh(gain * change / 2), *INERTIA_RANGE)  # the logistic function
    return inertia, 1.7 * np.cos(inertia) / inertia - 0.4, 3.3 * inertia * np.sin(inertia) - 0.3


def diversity(positions: Array) -> float:
    """The mean distance to the centroid (14)."""
    return float(np.linalg.norm(positions - positions.mean(axis=0), axis=1).mean())


def hybridised(
    positions: Array, velocities: Array, progress: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The swarm after random pairs are replaced by their children, (16) and (17); `progress` is t / T.

    Children lie between their parents, and fly at their parents' speeds along the sum of their velocities.
    """
    pairs = round(len(positions) * FIRST_HYBRID_RATE * (1 - progress) ** 2 / 2)
    positions, velocities = positions.copy(), velocities.copy()
    for pair in rng.permutation(len(positions))[: 2 * pairs].reshape(pairs, 2):
        share = rng.random()
        positions[pair] = share * positions[pair] + (1 - share) * positions[pair[::-1]]
        together = velocities[pair].sum(axis=0)
        if (length := np.linalg.norm(together)) > 0:
            velocities[pair] = np.outer(np.linalg.norm(velocities[pair], axis=1), together / length)
    return positions, velocities


def shortened(positions: Array, terms: Array) -> Array:
    """The three `terms` of the velocity (7), the largest halved on each axis until the step stays inside."""
    terms = terms.copy()
    for _ in range(MAX_HALVINGS):
        reached = positions + terms.sum(axis=0)
        particle, axis = np.nonzero((reached < 0) | (reached > 1))
        if not len(particle):
            break
        terms[np.abs(terms[:, particle, axis]).argmax(axis=0), particle, axis] /= 2
    return terms
