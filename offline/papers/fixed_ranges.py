"""The FCNN with fixed ranges: every window is scaled alike, so its level and its size reach the network.

The lanes, the layers and the ranges of the search were chosen on validation runs.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...edge.backends.encode import encode
from ...edge.bundle.encoders import Gadf
from ..design import Architecture, Blueprint, BranchDesign, ConvDesign, Schedule
from ..swarm.space import Choice, Logarithmic, Space
from .actuator_runs import CLASSES, LANES, WINDOW
from .splits import Cuts

_AVERAGED = 4  # samples, which halves the noise
_STEPS = WINDOW // _AVERAGED
_LINEAR_LEVEL = 0.05  # of a channel's spread, about its noise; a level is logarithmic beyond this
_LEVEL_RANGE = 6.0  # asinh(10 / _LINEAR_LEVEL), so an image clips only beyond ten spreads
_GADF = Gadf(_STEPS, 5 * LANES, size=16, low=(-_LEVEL_RANGE,) * LANES, high=(_LEVEL_RANGE,) * LANES)
_MIRROR = np.array([-1, -1, -1, 1, -1, -1], np.float32)[:, None]  # only the accumulator has no direction

_SIGNAL = (ConvDesign(48, 4, stride=2, pool=1), ConvDesign(48, 3), ConvDesign(96, 3))
_IMAGE = (ConvDesign(16, 3, stride=2, pool=1), ConvDesign(16, 3))
# Each filter is averaged, since a fault may show at any moment of the window.
BLUEPRINT = Blueprint(
    _GADF,
    len(CLASSES),
    Architecture(
        (BranchDesign("signal", _SIGNAL, average=True), BranchDesign("image", _IMAGE, average=True)),
        hidden=(64,),
        dropout=0.4,
    ),
    Schedule(rounds=1, runs=1, ends=1, epochs=1, healthy_share=1, batch=128, learning_rate=6e-3),
)
# A trial is too short to overfit, so it would choose too little dropout if it could.
RANGES: Space = {
    **{f"image_filters_{n}": Choice((8, 16, 24)) for n in (1, 2)},
    **{f"signal_filters_{n}": Choice((32, 48, 64)) for n in (1, 2)},
    **{f"image_kernel_{n}": Choice((2, 3)) for n in (1, 2)},
    "signal_kernel_1": Choice(range(2, 7)),
    "signal_kernel_2": Choice(range(2, 6)),
    "hidden": Choice(range(32, 129, 16)),
    "learning_rate": Logarithmic(3e-3, 1.5e-2),
    "dropout": Choice((0.3, 0.4, 0.5)),
    "batch": Choice((64, 128)),
}


class FixedRanges:
    """An encoding whose scales come from the healthy training windows. Each channel gives five lanes.

    They are its level, its departure from the window's mean, its rate, and two of the levels and rates
    whitened together. Speed, flow and velocity move almost as one, and whitening enlarges the small
    differences between them, which is where most faults show. The images are those of the levels.
    """

    def __init__(self, train: Cuts) -> None:
        healthy = _views(train.lanes[train.labels == 0]).transpose(1, 0, 2).reshape(3 * LANES, -1)
        self._centre, self._spread = healthy.mean(axis=1)[:, None], healthy.std(axis=1)[:, None]
        variances, axes = np.linalg.eigh(np.corrcoef(healthy[: 2 * LANES]))
        self._whitening = (axes / np.sqrt(variances) @ axes.T).astype(np.float32)

    def __call__(self, windows: NDArray[np.float32]) -> dict[str, NDArray]:
        views = (_views(windows) - self._centre) / self._spread
        levels, rates, departures = np.split(views, 3, axis=1)
        whitened = self._whitening @ views[:, : 2 * LANES]
        lanes = np.hstack((np.arcsinh(levels / _LINEAR_LEVEL), departures, rates, np.arcsinh(whitened)))
        rows = lanes.transpose(0, 2, 1).reshape(-1, _GADF.lanes)
        return encode(_GADF, rows, _STEPS * np.arange(1, len(windows) + 1))


def mirrored(cuts: Cuts) -> Cuts:
    """The windows, and then each as it would be if the rod had moved the other way."""
    twice = cuts.select(np.tile(np.arange(len(cuts)), 2))
    return replace(twice, lanes=np.concatenate((cuts.lanes, cuts.lanes * _MIRROR)))


def _views(windows: NDArray[np.float32]) -> NDArray[np.float32]:
    levels = windows.reshape(len(windows), LANES, _STEPS, _AVERAGED).mean(axis=3)
    return np.hstack((levels, np.gradient(levels, axis=2), levels - levels.mean(axis=2, keepdims=True)))
