"""The conditioner of a model trained on a user's runs. It knows of the machine only what they showed.

Each channel becomes its level, its fine and coarse detail, and the recent energy of each detail: a fault
often shows in the roughness of a signal, which is a hundredth of its swing. A window is foreign when a
channel's mean, spread, roughness or agreement with another lies outside the bounds learned in training.
"""

import math
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import part
from ...kernels.structs import Doubles2, Doubles3, Floats1, Ints1, Ints2, Record, Single
from ..bundle.encoders import Gadf
from ..bundle.manifest import Manifest
from .protocol import BRIDGED_ROWS, Conditioner, Doubt

GADF_LANES = 5  # for each channel: the first of its features
PARTNERS = 2
LEAST = 1e-4  # of a channel's scale: the spread and the roughness of a constant
_FAST_RATE, _SLOW_RATE, _ENERGY_RATE = 0.4, 0.15, 0.2  # of exponential averages, a sample


class Statistics(Record):
    """Of one channel's window. The spread and the roughness are logarithms."""

    mean: float
    spread: float
    roughness: float
    agreement: float  # its correlation with its first partner


class _Features(Record):
    level: Single
    fine: Single
    coarse: Single
    fine_energy: Single
    coarse_energy: Single
    in_noise: Single
    residual: Single


class _Scale(Record):
    centre: float
    spread: float
    step: float  # the mean size of one
    residual_step: float


class _Level(Record):
    held: float
    fast: float
    slow: float
    fine_mean: float
    coarse_mean: float
    missing_run: float
    since_missing: float
    started: float


def pgse_lanes(channels: int) -> int:
    """The signal and its residual, three lanes of its own, its partners' levels, and its number in binary."""
    return 5 + PARTNERS + (channels - 1).bit_length()


class LearnedConditioner(Conditioner):
    """Constants, each with a row for each channel: `scales`; `regression`, weights that predict its level
    from the others'; `partners`, the channels most like it; and `low` and `high`, the bounds of its
    statistics.
    """

    REMEMBERED: ClassVar = {"_state": "levels", "_recent": "recent", "_rows_seen": "rows_seen"}
    scales: Annotated[NDArray, _Scale, 1]
    regression: Doubles2
    partners: Ints2
    bounds: Doubles3  # low, then high
    levels: Annotated[NDArray, _Level, 1]
    recent: Doubles2  # each channel's window, as a ring
    rows_seen: int
    statistics: Annotated[NDArray, Statistics, 2]  # hops × channels; the last row serves for all later hops
    statistic_values: Doubles3
    features: Annotated[NDArray, _Features, 1]
    sources: Ints1  # for each ring column, its place in `values`
    values: Floats1  # the features, and then the bits of the channels' numbers

    def __init__(self, manifest: Manifest, constants: dict[str, NDArray], channels: tuple[str, ...]) -> None:
        count, names = len(channels), _Features.FIELDS
        own, size = np.arange(count), count * len(names)
        self.scales = _Scale.over(constants["scales"].reshape(count, len(_Scale.FIELDS)))
        self.regression = constants["regression"].reshape(count, count)
        self.partners = constants["partners"].reshape(count, PARTNERS).astype(np.int64)
        self.bounds = np.stack(
            [constants[end].reshape(count, len(Statistics.FIELDS)) for end in ("low", "high")]
        )
        if not (
            np.isin(self.partners, own).all() and (constants["scales"].reshape(count, -1)[:, 1:] > 0).all()
        ):
            raise ValueError("a partner or a scale is out of range")
        bits = 2 * (own >> np.arange((count - 1).bit_length())[:, None] & 1).ravel() - 1
        if isinstance(manifest.encoder, Gadf):
            columns = [own * len(names) + lane for lane in range(GADF_LANES)]
        else:
            lanes = ("in_noise", "residual", "level", "fine_energy", "coarse_energy")
            columns = [own * len(names) + names.index(lane) for lane in lanes]
            columns += [*(self.partners.T * len(names) + names.index("level")), size + np.arange(len(bits))]
        self.sources = np.concatenate(columns)
        self.values = np.append(np.zeros(size), bits).astype(np.float32)
        super().__init__(manifest, channels, len(self.sources))
        self.features = _Features.over(self.values[:size].reshape(count, -1))
        self.levels, self.recent = _Level.zeros(count), np.zeros((count, self.window))
        self.keep_statistics(1)

    def keep_statistics(self, hops: int) -> None:
        """Training reads those of a whole run. They are NaN until a window is full."""
        self.statistic_values = np.full((max(hops, 1), *self.bounds.shape[1:]), np.nan)
        self.statistics = Statistics.over(self.statistic_values)

    def expect_filtered(self, ratio: float) -> None:
        """Filtering a faster source down leaves as little as 1 / √ratio of its noise, and smooths that."""
        for name in ("spread", "roughness"):
            Statistics.over(self.bounds[0])[name] -= math.log(1.5 * math.sqrt(ratio))

    @staticmethod
    @part
    def condition(learned: "LearnedConditioner") -> bool:
        hops, sources, values = learned.hops, learned.sources, learned.values
        if hops.fresh:
            _resume(learned)
        for t in range(hops.count * learned.hop):
            _measure(learned, hops.samples[t])
            for column in range(len(sources)):
                hops.lanes[hops.first_row + t, column] = values[sources[column]]
            if (t + 1) % learned.hop == 0:
                _doubt(learned, t // learned.hop)
        return True


@part
def _resume(learned: LearnedConditioner) -> None:
    learned.rows_seen = 0
    for c in range(len(learned.levels)):
        level = learned.levels[c]
        level.held = level.fast = level.slow = level.fine_mean = level.coarse_mean = level.started = 0
        level.missing_run, level.since_missing = BRIDGED_ROWS, learned.window  # there is nothing to hold yet


@part
def _measure(learned: LearnedConditioner, samples: NDArray[np.float32]) -> None:
    levels, slot = learned.levels, learned.rows_seen % learned.window
    learned.rows_seen += 1
    for c in range(len(levels)):
        level, scale, features, before = levels[c], learned.scales[c], learned.features[c], levels[c].held
        if math.isfinite(samples[c]):
            level.held, level.missing_run = (samples[c] - scale.centre) / scale.spread, 0
            if not level.started:
                before = level.fast = level.slow = level.held
                level.started = level.fine_mean = level.coarse_mean = 1
        else:
            level.missing_run += 1
        level.since_missing = 0 if level.missing_run > BRIDGED_ROWS else level.since_missing + 1
        learned.recent[c, slot] = level.held
        level.fast += _FAST_RATE * (level.held - level.fast)
        level.slow += _SLOW_RATE * (level.held - level.slow)
        fine = _squashed((level.held - before) / scale.step)
        coarse = _squashed((level.fast - level.slow) / scale.step)
        level.fine_mean += _ENERGY_RATE * (abs(fine) - level.fine_mean)
        level.coarse_mean += _ENERGY_RATE * (abs(coarse) - level.coarse_mean)
        features.level, features.fine, features.coarse = _squashed(level.held), fine, coarse
        features.fine_energy = math.log(level.fine_mean + 0.1)
        features.coarse_energy = math.log(level.coarse_mean + 0.1)
        features.in_noise = min(max(level.held / scale.step, -6e4), 6e4)
    for c in range(len(levels)):
        residual = levels[c].held
        for other in range(len(levels)):
            residual -= learned.regression[c, other] * levels[other].held
        learned.features[c].residual = min(max(residual / learned.scales[c].residual_step, -6e4), 6e4)


@part
def _doubt(learned: LearnedConditioner, h: int) -> None:
    """The whole machine is in doubt if any channel is, and missing samples outrank foreign ones."""
    doubts, kept = learned.hops.doubts[h], min(h, len(learned.statistics) - 1)
    values, bounds, recent = learned.statistic_values[kept], learned.bounds, learned.recent
    for row in range(len(doubts)):
        doubts[row] = Doubt.NONE.value
    for c in range(len(values)):
        row = min(c, len(doubts) - 1)
        if learned.levels[c].since_missing < learned.window:
            doubts[row] = Doubt.MISSING.value
        if learned.rows_seen >= learned.window and doubts[row] == Doubt.NONE.value:
            newest = (learned.rows_seen - 1) % learned.window
            _describe(recent[c], recent[learned.partners[c, 0]], newest, learned.statistics[kept, c])
            for k in range(values.shape[1]):
                if values[c, k] < bounds[0, c, k] or values[c, k] > bounds[1, c, k]:
                    doubts[row] = Doubt.FOREIGN.value


@part
def _squashed(x: float) -> float:
    """Nearly x up to 2, and growing as its square root beyond."""
    return x / math.sqrt(math.sqrt(1 + x * x / 4))


@part
def _describe(own: NDArray, partner: NDArray, newest: int, statistics: Statistics) -> None:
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
    statistics.mean = mean
    statistics.spread = math.log(math.sqrt(square) + LEAST)
    statistics.roughness = math.log(abs(steps) / window + LEAST)
    statistics.agreement = product / (math.sqrt(square * partner_square) + LEAST**2)
