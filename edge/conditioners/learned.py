"""The conditioner of a model trained on a user's runs. It knows of the machine only what they showed.

Each channel becomes its level, its fine and coarse detail, and the recent energy of each detail: a fault
often shows in the roughness of a signal, which is a hundredth of its swing. A window is foreign when a
channel's mean, spread, roughness or agreement with another lies outside the bounds learned in training.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import routine, subroutine
from ..bundle.encoders import Gadf
from ..bundle.manifest import Manifest
from .protocol import BRIDGED_ROWS, Conditioned, Doubt

LEVEL, FINE, COARSE, FINE_ENERGY, COARSE_ENERGY, IN_NOISE, RESIDUAL = range(7)
MEAN, SPREAD, ROUGHNESS, AGREEMENT = range(4)
STATISTICS = 4
GADF_LANES = 5  # for each channel
PARTNERS = 2
LEAST = 1e-4  # of a channel's scale: the spread and the roughness of a constant

_FEATURES = 7
_HELD, _FAST, _SLOW, _FINE_MEAN, _COARSE_MEAN, _MISSING_RUN, _SINCE_MISSING, _STARTED = range(8)
_FAST_RATE, _SLOW_RATE, _ENERGY_RATE = 0.4, 0.15, 0.2  # of exponential averages, a sample


def pgse_lanes(channels: int) -> int:
    """The signal and its residual, three lanes of its own, its partners' levels, and its number in binary."""
    return 5 + PARTNERS + (channels - 1).bit_length()


class LearnedConditioner:
    """Constants, each with a row for each channel: `scales`, the centre, the spread, and the mean size of a
    step and of a step in the residual; `regression`, weights that predict its level from the others';
    `partners`, the channels most like it; and `low` and `high`, the bounds of its statistics.
    """

    REMEMBERED = ("_state", "_recent", "_rows_seen")

    def __init__(self, manifest: Manifest, constants: dict[str, NDArray], channels: tuple[str, ...]) -> None:
        count = len(channels)
        self._hop, self._rows = manifest.hop, len(manifest.subjects(channels))
        self._scales = constants["scales"].reshape(count, 4)
        self._regression = constants["regression"].reshape(count, count)
        self._partners = constants["partners"].reshape(count, PARTNERS).astype(np.int64)
        self._low, self._high = (constants[name].reshape(count, STATISTICS) for name in ("low", "high"))
        if (
            not ((self._partners >= 0) & (self._partners < count)).all()
            or not (self._scales[:, 1:] > 0).all()
        ):
            raise ValueError("a partner or a scale is out of range")
        own = np.arange(count)
        if isinstance(manifest.encoder, Gadf):
            self._columns, self._numbers = np.arange(GADF_LANES * count), np.empty(0, np.float32)
        else:
            lanes = [lane * count + own for lane in (IN_NOISE, RESIDUAL, LEVEL, FINE_ENERGY, COARSE_ENERGY)]
            self._columns = np.concatenate([*lanes, *(LEVEL * count + self._partners.T)])
            bits = np.arange((count - 1).bit_length())[:, None]
            self._numbers = (2 * (own >> bits & 1) - 1).ravel().astype(np.float32)
        self.width = len(self._columns) + len(self._numbers)
        self._state = np.zeros((count, 8))
        self._recent = np.zeros((count, manifest.encoder.window))
        self._rows_seen = 0
        self.resume()

    def expect_filtered(self, ratio: float) -> None:
        """Filtering a faster source down leaves as little as 1 / √ratio of its noise, and smooths that."""
        if ratio > 1:
            self._low = self._low.copy()
            self._low[:, [SPREAD, ROUGHNESS]] -= math.log(1.5 * math.sqrt(ratio))

    def resume(self) -> None:
        self._state[:] = 0
        self._state[:, _MISSING_RUN] = BRIDGED_ROWS  # there is nothing to hold yet
        self._state[:, _SINCE_MISSING] = self._recent.shape[1]
        self._rows_seen = 0

    def process(self, samples: NDArray[np.float32]) -> Conditioned:
        features, statistics, missing = self.measure(samples)
        lanes = np.empty((len(samples), self.width), np.float32)
        lanes[:, : len(self._columns)] = features[:, self._columns]
        lanes[:, len(self._columns) :] = self._numbers
        foreign = np.count_nonzero((statistics < self._low) | (statistics > self._high), axis=2) > 0
        if self._rows == 1:
            foreign, missing = foreign.max(axis=1, keepdims=True), missing.max(axis=1, keepdims=True)
        doubts = np.where(missing, Doubt.MISSING, np.where(foreign, Doubt.FOREIGN, Doubt.NONE))
        return Conditioned(lanes, doubts.astype(np.uint8))

    def measure(self, samples: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray, NDArray[np.bool_]]:
        """Each row's features; and for each hop and channel, the statistics (NaN until a window is full)
        and whether samples are missing."""
        hops, count = len(samples) // self._hop, samples.shape[1]
        features = np.empty((len(samples), _FEATURES * count), np.float32)
        statistics, missing = np.full((hops, count, STATISTICS), np.nan), np.empty((hops, count), np.bool_)
        _measure(
            samples, self._hop, self._rows_seen, self._scales, self._regression, self._partners, self._state,
            self._recent, features, statistics, missing,
        )  # fmt: skip
        self._rows_seen += len(samples)
        return features, statistics, missing


@routine
def _measure(
    samples: NDArray[np.float32],
    hop: int,
    rows_seen: int,
    scales: NDArray,
    regression: NDArray,
    partners: NDArray[np.int64],
    states: NDArray,
    recent: NDArray,
    features: NDArray[np.float32],
    statistics: NDArray,
    missing: NDArray[np.bool_],
) -> None:
    count, window = recent.shape
    for t in range(len(samples)):
        slot = (rows_seen + t) % window
        for c in range(count):
            state, before = states[c], states[c, _HELD]
            if math.isfinite(samples[t, c]):
                state[_HELD], state[_MISSING_RUN] = (samples[t, c] - scales[c, 0]) / scales[c, 1], 0
                if not state[_STARTED]:
                    before = state[_FAST] = state[_SLOW] = state[_HELD]
                    state[_STARTED] = state[_FINE_MEAN] = state[_COARSE_MEAN] = 1
            else:
                state[_MISSING_RUN] += 1
            state[_SINCE_MISSING] = 0 if state[_MISSING_RUN] > BRIDGED_ROWS else state[_SINCE_MISSING] + 1
            level = recent[c, slot] = state[_HELD]
            state[_FAST] += _FAST_RATE * (level - state[_FAST])
            state[_SLOW] += _SLOW_RATE * (level - state[_SLOW])
            fine = _squashed((level - before) / scales[c, 2])
            coarse = _squashed((state[_FAST] - state[_SLOW]) / scales[c, 2])
            state[_FINE_MEAN] += _ENERGY_RATE * (abs(fine) - state[_FINE_MEAN])
            state[_COARSE_MEAN] += _ENERGY_RATE * (abs(coarse) - state[_COARSE_MEAN])
            features[t, LEVEL * count + c] = _squashed(level)
            features[t, FINE * count + c] = fine
            features[t, COARSE * count + c] = coarse
            features[t, FINE_ENERGY * count + c] = math.log(state[_FINE_MEAN] + 0.1)
            features[t, COARSE_ENERGY * count + c] = math.log(state[_COARSE_MEAN] + 0.1)
            features[t, IN_NOISE * count + c] = min(max(level / scales[c, 2], -6e4), 6e4)
        for c in range(count):
            residual = states[c, _HELD]
            for other in range(count):
                residual -= regression[c, other] * states[other, _HELD]
            features[t, RESIDUAL * count + c] = min(max(residual / scales[c, 3], -6e4), 6e4)
        if (t + 1) % hop == 0:
            for c in range(count):
                missing[t // hop, c] = states[c, _SINCE_MISSING] < window
                if rows_seen + t + 1 >= window:
                    _describe(recent[c], recent[partners[c, 0]], slot, statistics[t // hop, c])


@subroutine
def _squashed(x: float) -> float:
    """Nearly x up to 2, and growing as its square root beyond."""
    return x / math.sqrt(math.sqrt(1 + x * x / 4))


@subroutine
def _describe(own: NDArray, partner: NDArray, newest: int, statistics: NDArray) -> None:
    """Both are rings of one window, whose last sample is at `newest`."""
    window = len(own)
    mean = partner_mean = square = partner_square = product = 0.0
    for i in range(window):
        mean += own[i] / window
        partner_mean += partner[i] / window
    steps = -abs(own[newest] - own[(newest + 1) % window])
    for i in range(window):
        square += (own[i] - mean) ** 2 / window
        partner_square += (partner[i] - partner_mean) ** 2 / window
        product += (own[i] - mean) * (partner[i] - partner_mean) / window
        steps += abs(own[i] - own[i - 1])
    statistics[MEAN] = mean
    statistics[SPREAD] = math.log(math.sqrt(square) + LEAST)
    statistics[ROUGHNESS] = math.log(abs(steps) / window + LEAST)
    statistics[AGREEMENT] = product / (math.sqrt(square * partner_square) + LEAST**2)
