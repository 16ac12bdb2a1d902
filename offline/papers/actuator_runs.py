"""The actuator paper's windows: six channels as shares of full scale, with no conditioner."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from ...edge.events import NORMAL
from ...stream.simulators.scenario import CHANNELS, FAULTS, Fault, simulate
from ...stream.simulators.signals import RATE_HZ
from ..seeds import scoring_seed, training_seed
from .budget import scaled
from .splits import Cuts, Split, gather, split_at_random

CLASSES = (NORMAL, *FAULTS["eha"])
WINDOW = 576
LANES = 6
_FULL_SCALE = np.array([channel.high for channel in CHANNELS["eha"][:LANES]], np.float32)
_ROWS = 1600
_COMMAND_ROWS = 200
_STARTS = _ROWS - WINDOW
_SEVERITIES = (0, 1 / 3, 2 / 3, 1)  # the paper's four levels of each fault
_MOVING_M = 0.02
_SETTLING_ROWS = 100  # a run begins with the load suddenly applied


def paper_split(seed: int, budget: float) -> Split:
    """25 runs of one series of steps; 1,024 overlapping windows of each class, split 7 : 1 : 2 at random."""
    rng = np.random.default_rng((seed, 0))
    steps = np.repeat(rng.uniform(-0.15, 0.15, _ROWS // _COMMAND_ROWS), _COMMAND_ROWS)
    each = scaled(_STARTS // len(_SEVERITIES), min(budget, 1))

    def windows() -> Iterator[tuple[NDArray, int, int]]:
        for label in range(len(CLASSES)):
            for severity in _SEVERITIES if label else (0,):
                run = training_seed(rng)
                lanes = _run(run, label, severity, steps)
                count = each if label else each * len(_SEVERITIES)
                for start in np.arange(count) * _STARTS // count:
                    yield lanes[:, start : start + WINDOW], label, run

    return split_at_random(gather(windows(), rng), (0.7, 0.1))


def unseen_split(seed: int, budget: float) -> Split:
    """Every run has its own unit, commands and severity, and gives windows to one part only."""
    return Split(
        _new_runs(np.random.default_rng((seed, 1)), training_seed, scaled(200, budget), 8),
        _new_runs(np.random.default_rng((seed, 2)), training_seed, scaled(30, budget), 2),
        _new_runs(np.random.default_rng((seed, 3)), scoring_seed, scaled(70, budget), 3),
    )


def moving(cuts: Cuts) -> NDArray[np.bool_]:
    """The windows in which the rod travels over 20 mm. At rest only leaks can be seen."""
    return np.ptp(cuts.lanes[:, 0], axis=1) * _FULL_SCALE[0] > _MOVING_M


def _new_runs(
    rng: np.random.Generator, draw_seed: Callable[[np.random.Generator], int], runs: int, each: int
) -> Cuts:
    def windows() -> Iterator[tuple[NDArray, int, int]]:
        for label in list(range(len(CLASSES))) * runs:
            run = draw_seed(rng)
            lanes = _run(run, label, rng.random())
            for start in rng.integers(_SETTLING_ROWS, _STARTS + 1, each):
                yield lanes[:, start : start + WINDOW], label, run

    return gather(windows(), rng)


def _run(seed: int, label: int, severity: float, commands: NDArray | None = None) -> NDArray[np.float32]:
    faults = [Fault(CLASSES[label], 0, severity)] if label else []
    return (simulate("eha", _ROWS / RATE_HZ, seed, faults, commands).block.data[:, :LANES] / _FULL_SCALE).T
