"""The engine paper's windows: one sensor each, as the lanes of the shipped model's conditioner."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from ...edge.bundle import Bundle, load_bundle
from ...edge.conditioners.engine import EngineConditioner
from ...edge.events import NORMAL
from ...stream.simulators.scenario import CHANNELS, FAULTS, Fault, simulate
from ...stream.simulators.signals import RATE_HZ
from ..seeds import scoring_seed, training_seed
from .budget import scaled
from .splits import Cuts, Split, gather, split_at_random

CLASSES = (NORMAL, *FAULTS["engine"])
LANES = 5  # the conditioner's first; every method is offered the same
SIGNAL, RESIDUAL, LEVEL, SPREAD, JUMPS = range(LANES)
WINDOW = 1000
SPAN = 1525  # the window, and before it the history that a map of nine scales looks back over
_SENSORS = CHANNELS["engine"]
_ROWS = 4000
_SHOWN = 2  # noises; a window in which the fault never moves the reading this far does not hold it


def paper_split(seed: int, budget: float) -> Split:
    """500 windows of each class with the lever still, the fault beginning inside; 30% are for the test."""
    rng, bundle = np.random.default_rng((seed, 0)), load_bundle("engine")

    def windows() -> Iterator[tuple[NDArray, int, int]]:
        for label in list(range(len(CLASSES))) * scaled(500, min(budget, 1), 4):
            run, sensor = training_seed(rng), int(rng.integers(len(_SENSORS)))
            onset_s = (SPAN - WINDOW) / RATE_HZ + rng.uniform(1, 6)
            faults = [Fault(CLASSES[label], onset_s, rng.random(), _SENSORS[sensor].name)] if label else []
            block = simulate("engine", SPAN / RATE_HZ, run, faults, np.full(SPAN, rng.random())).block
            yield _conditioned(bundle, block.data, sensor), label, run

    return split_at_random(gather(windows(), rng), (0.6, 0.1))


def unseen_split(seed: int, budget: float) -> Split:
    """Runs with throttle moves, and faults both new and standing. A run gives windows to one part only."""
    return Split(
        _new_runs(np.random.default_rng((seed, 1)), training_seed, scaled(500, budget), 2),
        _new_runs(np.random.default_rng((seed, 2)), training_seed, scaled(50, budget), 2),
        _new_runs(np.random.default_rng((seed, 3)), scoring_seed, scaled(100, budget), 2),
    )


def _new_runs(
    rng: np.random.Generator, draw_seed: Callable[[np.random.Generator], int], runs: int, each: int
) -> Cuts:
    """Half of the healthy sensors have a faulty neighbour, which may spoil their residuals."""
    bundle = load_bundle("engine")

    def windows() -> Iterator[tuple[NDArray, int, int]]:
        for label in list(range(len(CLASSES))) * runs:
            run, (sensor, neighbour) = draw_seed(rng), rng.permutation(len(_SENSORS))[:2]
            name = CLASSES[label] if label else str(rng.choice(FAULTS["engine"]))
            channel = _SENSORS[sensor if label else neighbour].name
            fault = Fault(name, rng.uniform(13.25, 20), rng.random(), channel)
            healthy = simulate("engine", _ROWS / RATE_HZ, run).block.data
            faulty = simulate("engine", _ROWS / RATE_HZ, run, [fault]).block.data
            lanes = _conditioned(bundle, faulty if label or rng.random() < 0.5 else healthy, sensor)
            shown = np.abs(faulty - healthy)[:, sensor] > _SHOWN * _SENSORS[sensor].noise
            for end in rng.integers(fault.row + 2 * round(RATE_HZ), _ROWS + 1, each):
                if not label or shown[end - WINDOW : end].any():
                    yield lanes[:, end - SPAN : end], label, run

    return gather(windows(), rng)


def _conditioned(bundle: Bundle, samples: NDArray[np.float32], sensor: int) -> NDArray[np.float32]:
    conditioner = EngineConditioner(bundle.manifest, bundle.constants, bundle.manifest.channels)
    return conditioner.process(samples).lanes[:, sensor :: len(_SENSORS)].T[:LANES].copy()
