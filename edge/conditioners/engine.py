"""The engine's conditioner: each sensor in units of its noise, beside its gap to what the others imply.

A sensor is predicted by a ridge regression on the other sensors' recent logarithms (a gas path is
close to a product of powers). One bad sensor would spoil every prediction that uses it, so the
bundle holds a regression for each set of up to two sensors left out, and after every hop the set
that best explains the rest takes over.
"""

import math
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import routine, subroutine
from ..bundle.manifest import Manifest
from .protocol import BRIDGED_ROWS, Conditioned, Doubt

# Signal; residual; level; the residual's healthy spread; jumps; the residual's move from this engine's
# usual; the same, averaged over calm moments; and the sum of the steps that the signal has taken.
LANES = 8
_SIGNAL, _RESIDUAL, _SHARE_OF_RANGE, _SPREAD, _JUMPS, _UNUSUAL, _CALM_UNUSUAL, _STEPS = range(LANES)
RATES = (0.1, 0.02, 0.005)  # of each sensor's exponential averages, a sample
LEVEL, CHANGE = 0, 1  # a CHANGE regression also knows the sensor's own slowest average

_SUSPICION = 12.0  # the squared misfit that leaving out one more sensor must explain
_LOYALTY = 6.0  # and by this much a new set must beat the one in use
_WORST_MISFIT = 100.0  # so that one wild sensor weighs no more than a clearly wrong one
_CALM = 0.3  # the unrest at which a hop counts half
_USUAL_HOPS = 1200.0
_PROVEN = 6  # hops of making sense
_EXPLAINED = 70.0  # a cost below this leaves nothing gross unexplained
_FOREIGN_GAP = 80.0  # noises; the largest bias is 50
_HELD, _MISSING_RUN, _SINCE_MISSING, _BELIEVED, _STARTED, _SLOPE, _STANDING, _STEPPING, _STEPPED = range(9)
_SIDE = 8  # samples on each side of a step
_STEP_MEMORY = 1 - 1 / 12_000  # a sample


def exclusions(channels: int) -> NDArray[np.bool_]:
    """Sets × channels: none, each one and each pair left out."""
    sets = [chosen for size in range(3) for chosen in combinations(range(channels), size)]
    return np.array([[c in chosen for c in range(channels)] for chosen in sets])


def feature_count(channels: int) -> int:
    return 1 + len(RATES) * channels + channels * (channels + 1) // 2


@subroutine
def advance_features(logs: NDArray, averages: NDArray, features: NDArray) -> None:
    """Take in one row of centred logarithms. Features are 1, the averages, and products of the fastest."""
    channels = len(logs)
    features[0] = 1.0
    for k in range(len(RATES)):
        for c in range(channels):
            averages[k, c] += RATES[k] * (logs[c] - averages[k, c])
            features[1 + k * channels + c] = averages[k, c]
    index = 1 + len(RATES) * channels
    for c in range(channels):
        for other in range(c + 1):
            features[index] = averages[0, c] * averages[0, other]
            index += 1


@subroutine
def unrest(averages: NDArray, left_out: NDArray[np.bool_], but: int) -> float:
    """How fast the engine is changing, by the trusted sensors other than `but`."""
    total = 0.0
    for c in range(len(left_out)):
        if c != but and not left_out[c]:
            total += abs(averages[0, c] - averages[1, c]) + 0.5 * abs(averages[1, c] - averages[2, c])
    return total


class EngineConditioner:
    """Constants: `sensors`, whose rows are low, high, noise, origin, centre (the regressions see
    ln(x − origin) − centre) and the least and most of healthy readings;
    `weights`, sets × 2 × channels × features; and `spreads`, the same by 2:
    a healthy hop's mean residual is about spreads[0] + spreads[1] × unrest, in units of noise."""

    REMEMBERED = ("_averages", "_state", "_recent", "_usual", "_chosen")

    def __init__(self, manifest: Manifest, constants: dict[str, NDArray], channels: tuple[str, ...]) -> None:
        count = len(channels)
        self.width = LANES * count
        self._hop, self._window = manifest.hop, manifest.encoder.window
        self._sets = exclusions(count)
        self._sensors = constants["sensors"].reshape(7, count)
        self._weights = constants["weights"].reshape(len(self._sets), 2, count, feature_count(count))
        self._spreads = constants["spreads"].reshape(len(self._sets), 2, count, 2)
        self._averages = np.zeros((len(RATES), count))
        self._state = np.zeros((9, count))
        self._recent = np.zeros((count, 2 * _SIDE))
        self._state[_HELD] = self._sensors[3] + np.exp(self._sensors[4])
        self._usual = np.zeros(feature_count(count) + count + 1)  # features, logarithms, their weight
        self._chosen = np.zeros(1, np.int64)
        self.resume()

    def is_sound(self) -> bool:
        return 0 <= int(self._chosen[0]) < len(self._sets)

    def resume(self) -> None:
        self._state[_STARTED] = 0
        self._state[_SINCE_MISSING] = self._window

    def process(self, samples: NDArray[np.float32]) -> Conditioned:
        lanes = np.empty((len(samples), LANES, samples.shape[1]), np.float32)
        doubts = np.empty((len(samples) // self._hop, samples.shape[1]), np.uint8)
        reconstructed = np.empty(samples.shape, np.float32)
        _condition(
            samples, self._hop, self._window, self._sets, self._sensors, self._weights, self._spreads,
            self._averages, self._state, self._recent, self._usual, self._chosen, lanes, doubts,
            reconstructed,
        )  # fmt: skip
        return Conditioned(lanes.reshape(len(samples), self.width), doubts, reconstructed)


@routine
def _condition(
    samples: NDArray[np.float32],
    hop: int,
    window: int,
    sets: NDArray[np.bool_],
    sensors: NDArray,
    weights: NDArray,
    spreads: NDArray,
    averages: NDArray,
    state: NDArray,
    recent: NDArray,
    usual: NDArray,
    chosen: NDArray[np.int64],
    lanes: NDArray[np.float32],
    doubts: NDArray[np.uint8],
    reconstructed: NDArray[np.float32],
) -> None:
    channels = samples.shape[1]
    low, high, noise, origin, centre = sensors[0], sensors[1], sensors[2], sensors[3], sensors[4]
    features = np.empty((hop, weights.shape[3]))
    logs = np.empty((hop, channels))
    mean_features, mean_logs = np.empty(weights.shape[3]), np.empty(channels)
    unusable, in_range = np.empty(channels, np.bool_), np.empty(channels, np.bool_)
    gaps = np.empty(channels)
    for h in range(len(doubts)):
        in_range[:] = True
        for i in range(hop):
            t = h * hop + i
            for c in range(channels):
                before = state[_HELD, c]
                in_range[c] &= _take(samples[t, c], low[c], high[c], state[:, c])
                logs[i, c] = math.log(state[_HELD, c] - origin[c]) - centre[c]
                if state[_STARTED, c] == 0:
                    before = state[_HELD, c]
                if state[_STARTED, c] < hop:  # the averages begin as a plain mean, not as one noisy sample
                    for k in range(len(RATES)):
                        averages[k, c] += (logs[i, c] - averages[k, c]) / (state[_STARTED, c] + 1)
                    state[_STARTED, c] += state[_MISSING_RUN, c] == 0
                # A sensor's lag keeps true changes smooth, so a step beyond the recent slope is a fault's.
                jump = (state[_HELD, c] - before) / noise[c] - state[_SLOPE, c]
                state[_SLOPE, c] += 0.3 * jump if abs(jump) < 5 else math.copysign(1.5, jump)
                lanes[t, _JUMPS, c] = math.copysign(min(max(abs(jump) - 4, 0.0), 20.0), jump)
                lanes[t, _SIGNAL, c] = (state[_HELD, c] - low[c]) / noise[c]
                _follow_steps(lanes[t, _SIGNAL, c], recent[c], state[:, c])
                lanes[t, _STEPS, c] = min(max(state[_STEPPED, c] / 5, -3.0), 3.0)
                lanes[t, _SHARE_OF_RANGE, c] = 2 * (state[_HELD, c] - low[c]) / (high[c] - low[c]) - 1
            advance_features(logs[i], averages, features[i])
        _column_means(features, mean_features)
        _column_means(logs, mean_logs)
        for c in range(channels):
            unusable[c] = state[_MISSING_RUN, c] > BRIDGED_ROWS or not in_range[c]
        best, misfit = _choose(
            chosen[0], sets, unusable, weights, spreads, mean_features, mean_logs, averages, sensors, state
        )
        chosen[0] = best
        if best == 0:
            _learn_usual(usual, mean_features, mean_logs, unrest(averages, sets[0], -1))
        for c in range(channels):
            spread = spreads[best, LEVEL, c, 0] + spreads[best, LEVEL, c, 1] * unrest(averages, sets[best], c)
            expected, habit = 0.0, usual[len(mean_features) + c] - _dot(weights[best, LEVEL, c], usual)
            usual_ratio, log_spread, pull = (
                math.exp(habit),
                math.log(spread),
                0.0015 / (1 + (spread / 6) ** 2),
            )
            for i in range(hop):
                t = h * hop + i
                expected = math.exp(min(_dot(weights[best, LEVEL, c], features[i]), 5.0) + centre[c])
                reconstructed[t, c] = min(max(origin[c] + expected * usual_ratio, low[c]), high[c])
                gap = math.exp(logs[i, c] + centre[c]) - expected
                lanes[t, _RESIDUAL, c] = gap / noise[c]
                lanes[t, _SPREAD, c] = log_spread
                lanes[t, _UNUSUAL, c] = min(max((gap - habit * expected) / noise[c] / 5, -4), 4)
                state[_STANDING, c] += pull * min(max(lanes[t, _UNUSUAL, c] - state[_STANDING, c], -1.0), 1.0)
                lanes[t, _CALM_UNUSUAL, c] = state[_STANDING, c]
            gaps[c] = abs(state[_HELD, c] - origin[c] - expected)
        if misfit < _EXPLAINED:
            _believe(sets[best], unusable, gaps, sensors, state)
        lost = 0
        for c in range(channels):
            lost += unusable[c] or state[_BELIEVED, c] < _PROVEN
        for c in range(channels):
            if state[_SINCE_MISSING, c] < window:
                doubts[h, c] = Doubt.MISSING
            elif lost > 2:
                doubts[h, c] = Doubt.MISSING if state[_MISSING_RUN].max() > BRIDGED_ROWS else Doubt.FOREIGN
            else:
                doubts[h, c] = Doubt.NONE if state[_BELIEVED, c] == _PROVEN else Doubt.FOREIGN


@subroutine
def _believe(
    left_out: NDArray[np.bool_], unusable: NDArray[np.bool_], gaps: NDArray, sensors: NDArray, state: NDArray
) -> None:
    """Until a sensor has made sense for a while, it is more likely in another unit than faulty.

    It makes sense when it agrees with the rest at a healthy value. So does a fault from the first
    sample, if it is the only sensor in doubt and sits at a rail or within a bias of its prediction.
    """
    low, high, noise, least, most = sensors[0], sensors[1], sensors[2], sensors[5], sensors[6]

    def agrees(c: int) -> bool:
        healthy = least[c] - 5 * noise[c] <= state[_HELD, c] <= most[c] + 5 * noise[c]
        return healthy and not left_out[c] and not unusable[c]

    doubted = 0
    for c in range(len(gaps)):
        doubted += state[_BELIEVED, c] < _PROVEN and not agrees(c) and state[_MISSING_RUN, c] <= BRIDGED_ROWS
    for c in range(len(gaps)):
        at_rail = min(state[_HELD, c] - low[c], high[c] - state[_HELD, c]) <= 0.021 * (high[c] - low[c])
        faulty = left_out[c] and not unusable[c] and (at_rail or gaps[c] < _FOREIGN_GAP * noise[c])
        if agrees(c) or (doubted == 1 and faulty):
            state[_BELIEVED, c] = min(state[_BELIEVED, c] + 1, _PROVEN)
        elif state[_BELIEVED, c] < _PROVEN:
            state[_BELIEVED, c] = max(state[_BELIEVED, c] - 1, 0)


@subroutine
def _follow_steps(signal: float, recent: NDArray, state: NDArray) -> None:
    """Remember a step after it has left the window, since only that tells a small bias from a drift.

    A line is fitted on each side of the middle of the recent samples. A step is a gap between the lines
    while both fit; the corner of a true move bends one of them.
    """
    for i in range(2 * _SIDE - 1):
        recent[i] = recent[i + 1] if state[_STARTED] > 1 else signal
    recent[-1] = signal
    middle, moment = (_SIDE - 1) / 2, _SIDE * (_SIDE**2 - 1) / 12
    gap = bend = misfit = 0.0
    for side in range(2):
        total = tilt = square = 0.0
        for i in range(_SIDE):
            value = recent[side * _SIDE + i] - signal
            total, tilt, square = total + value, tilt + value * (i - middle), square + value**2
        sign = 2 * side - 1
        gap += sign * total / _SIDE - _SIDE / 2 * tilt / moment
        bend += sign * tilt / moment
        misfit += (square - total**2 / _SIDE - tilt**2 / moment) / (2 * _SIDE - 4)
    state[_STEPPED] *= _STEP_MEMORY
    # White noise of 1 gives a gap of 1 and a bend of 0.22.
    if gap**2 > 20 * max(misfit, 1.0) and misfit < 5 and abs(bend) < 0.6:
        state[_STEPPING] = gap if abs(gap) > abs(state[_STEPPING]) else state[_STEPPING]
    else:
        state[_STEPPED] += state[_STEPPING]
        state[_STEPPING] = 0


@subroutine
def _learn_usual(usual: NDArray, features: NDArray, logs: NDArray, moving: float) -> None:
    """Average the calm hops in which no sensor is suspect.

    The regressions are linear, so these means give this engine's usual residual under any of them.
    """
    weight = 1 / (1 + (moving / _CALM) ** 2)
    # Quick at first and then very slow, so that a fault too slight to suspect is not soon made usual.
    usual[-1] = min(usual[-1] + weight * (1 + usual[-1] / 15), _USUAL_HOPS)
    for i in range(len(usual) - 1):
        value = features[i] if i < len(features) else logs[i - len(features)]
        usual[i] += weight / usual[-1] * (value - usual[i])


@subroutine
def _take(value: float, low: float, high: float, state: NDArray) -> bool:
    """Hold a reading, clipped to the sensor's range; False if it lay well outside."""
    state[_MISSING_RUN] = 0 if math.isfinite(value) else state[_MISSING_RUN] + 1
    state[_SINCE_MISSING] = 0 if state[_MISSING_RUN] > BRIDGED_ROWS else state[_SINCE_MISSING] + 1
    if state[_MISSING_RUN]:
        return True
    state[_HELD] = min(max(value, low), high)
    return abs(state[_HELD] - value) <= 0.02 * (high - low)


@subroutine
def _choose(
    current: int,
    sets: NDArray[np.bool_],
    unusable: NDArray[np.bool_],
    weights: NDArray,
    spreads: NDArray,
    features: NDArray,
    logs: NDArray,
    averages: NDArray,
    sensors: NDArray,
    state: NDArray,
) -> tuple[int, float]:
    """The set whose absence best explains this hop's means, and its cost."""
    best, least = current, math.inf
    for s in range(len(sets)):
        cost = 0.0 if s == current else _LOYALTY
        for c in range(len(logs)):
            cost += _SUSPICION if sets[s, c] else 1e4 * unusable[c]
        for c in range(len(logs)):
            if cost >= least:
                break
            if sets[s, c]:
                continue
            moving = unrest(averages, sets[s], c)
            noises_per_log = (state[_HELD, c] - sensors[3, c]) / sensors[2, c]
            for kind in (LEVEL, CHANGE):
                gap = (logs[c] - _dot(weights[s, kind, c], features)) * noises_per_log
                misfit = gap / (spreads[s, kind, c, 0] + spreads[s, kind, c, 1] * moving)
                cost += _WORST_MISFIT * math.log1p(misfit**2 / _WORST_MISFIT) / 2
        if cost < least:
            best, least = s, cost
    return best, least


@subroutine
def _column_means(rows: NDArray, means: NDArray) -> None:
    means[:] = 0
    for i in range(len(rows)):
        for j in range(len(means)):
            means[j] += rows[i, j] / len(rows)


@subroutine
def _dot(a: NDArray, b: NDArray) -> float:
    """Over the length of `a`. Four sums, so that each addition need not wait for the last."""
    s0 = s1 = s2 = s3 = 0.0
    whole = len(a) // 4 * 4
    for i in range(0, whole, 4):
        s0, s1 = s0 + a[i] * b[i], s1 + a[i + 1] * b[i + 1]
        s2, s3 = s2 + a[i + 2] * b[i + 2], s3 + a[i + 3] * b[i + 3]
    for i in range(whole, len(a)):
        s0 += a[i] * b[i]
    return s0 + s1 + s2 + s3
