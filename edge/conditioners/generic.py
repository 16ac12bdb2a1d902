"""The conditioner for channels of which nothing is known but their names.

It learns as the flight goes each channel's noise and range, its gap to each sibling (the channels
named alike), and which channels it moves with. Everything is counted in samples and written in
units that it has learned, so neither the rate nor the size of a unit matters.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import routine, subroutine
from ..manifest import Manifest
from ..naming import families
from .protocol import BRIDGED_ROWS, Conditioned, Doubt

LANES = 18
(
    _SIGNAL, _RESIDUAL, _LEVEL, _SHARE_OF_PEAK, _RAW_GAP, _NOISE_TO_SCALE, _RANGE_TO_SCALE, _SIBLINGS,
    _FAMILY_DISCORD, _COMPANIONS_MOVING, _OTHERS_MOVING, _FROZEN, _AGE, _PARTNERS_DEPARTED, _PARTNERS,
    _JUMPINESS, _UNEXPLAINED, _JERK,
) = range(LANES)  # fmt: skip

# A channel's memory.
(
    _HELD, _STEP, _SEEN, _MISSING_RUN, _STALE, _LOW, _HIGH, _QUANTUM, _NOISE, _OWN_SCALE, _SCALE, _WALK,
    _PACE, _POWER, _DRIFT, _STILL, _JUMPS, _GAP, _RAW, _LAST_STEP, _RESTLESS, _RECENT,
) = range(22)  # fmt: skip
_MEDIAN_OF = 5  # so that a pulse of two samples does not stretch the range
# A pair of siblings' memory: gap = offset, which moves by slope × the sibling's step; their covariance.
_OFFSET, _SLOPE, _VAR_OFFSET, _COVARIANCE, _VAR_SLOPE = range(5)

_MOST_SIBLINGS = 11  # the nearest columns, so that cost grows in step with the channels
_MOST_COMPANIONS = 32
_FORGETTING = 0.002  # a sample
_UNLEARNED_GAP = 0.06  # of scale; the least fault is 10% of range, and must not be learned as normal
_LARGEST = 1e30  # beyond this a reading is only "huge"


def _nearest(eligible: NDArray[np.bool_], most: int) -> NDArray[np.int64]:
    """For each channel, the nearest other columns that are eligible, padded with −1."""
    columns = np.arange(len(eligible))
    distance = np.where(eligible, np.abs(columns - columns[:, None]), 0).astype(float)
    distance[distance == 0] = np.inf
    order = np.argsort(distance, axis=1, kind="stable")[:, : min(most, np.isfinite(distance).sum(1).max())]
    return np.where(np.isfinite(np.take_along_axis(distance, order, 1)), order, -1)


class GenericConditioner:
    REMEMBERED = ("_memory", "_pairs", "_together")

    def __init__(self, manifest: Manifest, constants: dict[str, NDArray], channels: tuple[str, ...]) -> None:
        count = len(channels)
        self.width = LANES * count
        self._hop, self._warmup = manifest.hop, manifest.warmup
        family, place = (np.array(numbers)[:, None] for numbers in families(channels))
        self._siblings = _nearest((family == family.T) & (family >= 0), _MOST_SIBLINGS)
        self._partners = _nearest((place == place.T) & (place >= 0), _MOST_SIBLINGS)
        self._companions = _nearest(np.ones((count, count), bool), _MOST_COMPANIONS)
        self._memory = np.zeros((count, _RECENT + _MEDIAN_OF))
        self._pairs = np.zeros((*self._siblings.shape, 5))
        self._together = np.zeros(self._companions.shape)

    def resume(self) -> None:
        self._memory[:, _MISSING_RUN] = BRIDGED_ROWS + 1

    def process(self, samples: NDArray[np.float32]) -> Conditioned:
        lanes = np.zeros((len(samples), LANES, samples.shape[1]), np.float32)
        doubts = np.empty((len(samples) // self._hop, samples.shape[1]), np.uint8)
        expected = np.empty(samples.shape, np.float32)
        _condition(
            samples, self._hop, self._warmup, self._siblings, self._partners, self._companions,
            self._memory, self._pairs, self._together, lanes, doubts, expected,
        )  # fmt: skip
        return Conditioned(lanes.reshape(len(samples), self.width), doubts, expected)


@routine
def _condition(
    samples: NDArray[np.float32],
    hop: int,
    warmup: int,
    siblings: NDArray[np.int64],
    partners: NDArray[np.int64],
    companions: NDArray[np.int64],
    memory: NDArray,
    pairs: NDArray,
    together: NDArray,
    lanes: NDArray[np.float32],
    doubts: NDArray[np.uint8],
    expected: NDArray[np.float32],
) -> None:
    channels = samples.shape[1]
    scratch = np.empty((2, max(_MOST_SIBLINGS + 1, _MEDIAN_OF)))
    for t in range(len(samples)):
        for c in range(channels):
            _learn_own(samples[t, c], memory, c, scratch[0])
        for c in range(channels):
            _write_own(memory, c, siblings, scratch[0], lanes[t])
        for c in range(channels):
            _compare_siblings(memory, c, siblings, pairs, scratch, lanes[t])
            _compare_companions(memory, c, companions, together, lanes[t])
        for c in range(channels):
            _write_surroundings(memory, c, siblings, partners, scratch[0], lanes[t])
            residual = memory[c, _GAP] if lanes[t, _SIBLINGS, c] else memory[c, _DRIFT]
            lanes[t, _RESIDUAL, c] = 100 * min(max(residual, -30.0), 30.0)
            expected[t, c] = (
                math.nan if memory[c, _STALE] else memory[c, _HELD] - residual * memory[c, _SCALE]
            )
            if (t + 1) % hop == 0:
                if memory[c, _SEEN] == 0 or memory[c, _MISSING_RUN] > BRIDGED_ROWS:
                    doubts[t // hop, c] = Doubt.MISSING
                elif memory[c, _SEEN] < warmup:
                    doubts[t // hop, c] = Doubt.TOO_SHORT
                elif memory[c, _QUANTUM] == 0 and lanes[t, _SIBLINGS, c] == 0:
                    doubts[t // hop, c] = Doubt.CONSTANT
                else:
                    doubts[t // hop, c] = Doubt.NONE


@subroutine
def _learn_own(sample: float, memory: NDArray, c: int, scratch: NDArray) -> None:
    """Take in one reading: its step, and the channel's noise, range and scale."""
    memory[c, _LAST_STEP], memory[c, _STEP] = memory[c, _STEP], 0
    if not math.isfinite(sample):
        memory[c, _MISSING_RUN] += 1
        memory[c, _STALE] = memory[c, _SEEN] == 0 or memory[c, _MISSING_RUN] > BRIDGED_ROWS
        return
    value = min(max(float(sample), -_LARGEST), _LARGEST)
    if memory[c, _SEEN] == 0:
        memory[c, _LOW] = memory[c, _HIGH] = value
    if memory[c, _SEEN] == 0 or memory[c, _MISSING_RUN] > BRIDGED_ROWS:  # no step across a gap
        memory[c, _HELD] = value
        for i in range(_MEDIAN_OF):
            memory[c, _RECENT + i] = value
    memory[c, _MISSING_RUN] = memory[c, _STALE] = 0
    memory[c, _STEP], memory[c, _HELD] = value - memory[c, _HELD], value
    memory[c, _SEEN] += 1
    size, young = abs(memory[c, _STEP]), 1 / memory[c, _SEEN]
    # How many changes a reading that stands still has missed, at the rate that it used to change.
    memory[c, _STILL] = 0 if size else memory[c, _STILL] + memory[c, _RESTLESS]
    memory[c, _RESTLESS] += max(young, 5 * _FORGETTING) * ((size > 0) - memory[c, _RESTLESS])
    if size and (memory[c, _QUANTUM] == 0 or size < memory[c, _QUANTUM]):
        memory[c, _QUANTUM] = size
    if memory[c, _SEEN] > 16:
        size = min(size, 3 * memory[c, _NOISE] + memory[c, _QUANTUM])
    memory[c, _NOISE] += max(young, _FORGETTING) * (size - memory[c, _NOISE])

    memory[c, _RECENT + int(memory[c, _SEEN]) % _MEDIAN_OF] = value
    for i in range(_MEDIAN_OF):
        scratch[i] = memory[c, _RECENT + i]
    steady = _ranked(scratch, _MEDIAN_OF, _MEDIAN_OF // 2)
    # The range follows slowly, so that a reading beyond anything seen shows as such for a while.
    memory[c, _LOW] += max(young, 0.02) * min(steady - memory[c, _LOW], 0.0)
    memory[c, _HIGH] += max(young, 0.02) * max(steady - memory[c, _HIGH], 0.0)
    peak = max(abs(memory[c, _LOW]), abs(memory[c, _HIGH]), abs(steady))
    # Early in a flight the range says little, and the level or the noise is the better guess at it.
    grain = max(memory[c, _NOISE], min(memory[c, _QUANTUM], 0.05 * peak))
    memory[c, _OWN_SCALE] = max(memory[c, _HIGH] - memory[c, _LOW], 0.3 * peak, 15 * grain, 1 / _LARGEST)


@subroutine
def _write_own(memory: NDArray, c: int, siblings: NDArray, scratch: NDArray, lanes: NDArray) -> None:
    if memory[c, _SEEN] == 0:
        return
    # Siblings share the median scale, which one broken member cannot stretch.
    scratch[0], count = memory[c, _OWN_SCALE], 1
    for k in range(siblings.shape[1]):
        if siblings[c, k] >= 0 and not memory[siblings[c, k], _STALE]:
            scratch[count] = memory[siblings[c, k], _OWN_SCALE]
            count += 1
    scale = memory[c, _SCALE] = max(_ranked(scratch, count, count // 2), 0.3 * memory[c, _OWN_SCALE])
    value, step, span = memory[c, _HELD], memory[c, _STEP], memory[c, _HIGH] - memory[c, _LOW]
    reach = max(scale, 0.3 * abs(value), 0.3 * abs(value - step))
    grain = max(memory[c, _NOISE], min(0.5 * memory[c, _QUANTUM], 0.02 * reach), reach / 2000)
    # Steps are summed, each in the noise of its day, so that a revised noise moves nothing already
    # written. The slight leak keeps the sum within float32's precision for ever.
    memory[c, _WALK] = (1 - 1e-5) * memory[c, _WALK] + step / grain
    memory[c, _PACE] += 0.3 * (step / reach - memory[c, _PACE])
    memory[c, _POWER] += _FORGETTING * (_tame(memory[c, _PACE]) ** 2 - memory[c, _POWER])
    memory[c, _JUMPS] += _FORGETTING * (min(abs(step) / reach, 0.3) ** 2 - memory[c, _JUMPS])
    peak = max(abs(memory[c, _LOW]), abs(memory[c, _HIGH]), 0.3 * scale)
    lanes[_SIGNAL, c] = memory[c, _WALK]
    lanes[_LEVEL, c] = _squash((2 * value - memory[c, _LOW] - memory[c, _HIGH]) / max(span, 0.3 * scale))
    lanes[_SHARE_OF_PEAK, c] = _squash(2 * value / peak)
    lanes[_NOISE_TO_SCALE, c] = 0.5 * math.log(200 * grain / reach)
    lanes[_RANGE_TO_SCALE, c] = min(span / scale, 2.0)
    lanes[_SIBLINGS, c] = min(count - 1, 3) / 2
    lanes[_FROZEN, c] = 0.5 * math.log1p(memory[c, _STILL])
    lanes[_JERK, c] = _squash(30 * abs(step - memory[c, _LAST_STEP]) / reach)
    lanes[_AGE, c] = min(memory[c, _SEEN], 300.0) / 150
    lanes[_JUMPINESS, c] = _squash(150 * math.sqrt(memory[c, _JUMPS]))


@subroutine
def _compare_siblings(
    memory: NDArray, c: int, siblings: NDArray, pairs: NDArray, scratch: NDArray, lanes: NDArray
) -> None:
    """The gap to the siblings, as it stands and less what a Kalman filter has learned to expect."""
    if memory[c, _SEEN] == 0 or memory[c, _STALE]:
        memory[c, _GAP] = memory[c, _RAW] = 0
        return
    count, scale = 0, memory[c, _SCALE]
    for k in range(siblings.shape[1]):
        other = siblings[c, k]
        if other < 0 or memory[other, _STALE]:
            continue
        pair, gap = pairs[c, k], memory[c, _HELD] - memory[other, _HELD]
        if pair[_VAR_SLOPE] == 0:
            pair[_OFFSET], pair[_VAR_OFFSET], pair[_VAR_SLOPE] = gap, (0.03 * scale) ** 2, 0.1**2
        step = memory[other, _STEP]
        pair[_OFFSET] += pair[_SLOPE] * step
        pair[_VAR_OFFSET] += step * (2 * pair[_COVARIANCE] + step * pair[_VAR_SLOPE]) + (3e-4 * scale) ** 2
        pair[_COVARIANCE] += step * pair[_VAR_SLOPE]
        pair[_VAR_SLOPE] += 1e-4 * (0.1**2 - pair[_VAR_SLOPE])
        surprise = gap - pair[_OFFSET]
        if abs(surprise) < _UNLEARNED_GAP * scale:
            variance = pair[_VAR_OFFSET] + (0.15 * scale) ** 2  # wide, as errors last tens of samples
            pair[_OFFSET] += pair[_VAR_OFFSET] / variance * surprise
            pair[_SLOPE] = min(max(pair[_SLOPE] + pair[_COVARIANCE] / variance * surprise, -0.5), 0.5)
            pair[_VAR_SLOPE] = max(pair[_VAR_SLOPE] - pair[_COVARIANCE] ** 2 / variance, 1e-6)
            pair[_COVARIANCE] *= 1 - pair[_VAR_OFFSET] / variance
            pair[_VAR_OFFSET] *= 1 - pair[_VAR_OFFSET] / variance
        elif abs(gap) < 0.5 * _UNLEARNED_GAP * scale:  # they agree now, so what was learned was a fault
            pair[_OFFSET] += 0.05 * surprise
        scratch[0, count], scratch[1, count] = surprise / scale, gap / scale
        count += 1
    # Nearly the least of the gaps: a channel has departed only if it has left nearly all the others.
    memory[c, _GAP] = _ranked_by_size(scratch[0], count, (count - 1) // 3) if count else 0.0
    memory[c, _RAW] = _ranked_by_size(scratch[1], count, (count - 1) // 3) if count else 0.0
    lanes[_RAW_GAP, c] = _squash(10 * memory[c, _RAW])


@subroutine
def _compare_companions(
    memory: NDArray, c: int, companions: NDArray, together: NDArray, lanes: NDArray
) -> None:
    """How much of the channel's movement the channels that usually move with it account for."""
    weights, expected, moving, anyone = 0.02, 0.0, 0.0, 0.0
    pace = memory[c, _PACE]
    for k in range(companions.shape[1]):
        other = companions[c, k]
        theirs, power = memory[other, _PACE], memory[other, _POWER] + 1e-9
        together[c, k] += _FORGETTING * (_tame(pace) * _tame(theirs) - together[c, k])
        weight = (together[c, k] ** 2 / (power * (memory[c, _POWER] + 1e-9))) ** 2
        weights += weight
        expected += weight * min(max(together[c, k] / power, -3.0), 3.0) * theirs
        moving += weight * abs(theirs)
        anyone += min(abs(theirs), 0.05) / companions.shape[1]
    memory[c, _DRIFT] = 0.99 * memory[c, _DRIFT] + pace - expected / weights
    lanes[_UNEXPLAINED, c] = _squash(10 * memory[c, _DRIFT])
    lanes[_COMPANIONS_MOVING, c] = _squash(200 * moving / weights)
    lanes[_OTHERS_MOVING, c] = _squash(400 * anyone)


@subroutine
def _write_surroundings(
    memory: NDArray, c: int, siblings: NDArray, partners: NDArray, scratch: NDArray, lanes: NDArray
) -> None:
    """Whether the siblings, or the other sensors in the same place, have departed too."""
    count = 0
    for k in range(siblings.shape[1]):
        if siblings[c, k] >= 0:
            scratch[count] = max(abs(memory[siblings[c, k], _GAP]), abs(memory[siblings[c, k], _RAW]))
            count += 1
    if count:
        lanes[_FAMILY_DISCORD, c] = _squash(20 * _ranked(scratch, count, count // 2))
    count, departed = 0, 0.0
    for k in range(partners.shape[1]):
        if partners[c, k] >= 0:
            count += 1
            departed += _squash(20 * abs(memory[partners[c, k], _GAP]))
    lanes[_PARTNERS, c] = min(count, 4) / 2
    lanes[_PARTNERS_DEPARTED, c] = departed / max(count, 1)


@subroutine
def _squash(value: float) -> float:
    """Linear near zero, and never beyond ±4."""
    return value / (1 + 0.25 * abs(value))


@subroutine
def _tame(pace: float) -> float:
    """Limited, so that one jump does not decide which channels move together."""
    return min(max(pace, -0.01), 0.01)


@subroutine
def _ranked(values: NDArray, count: int, rank: int) -> float:
    """The value of this rank, from 0, among the first `count`, which are reordered."""
    for i in range(rank + 1):
        for j in range(i + 1, count):
            values[i], values[j] = min(values[i], values[j]), max(values[i], values[j])
    return values[rank]


@subroutine
def _ranked_by_size(values: NDArray, count: int, rank: int) -> float:
    for i in range(rank + 1):
        for j in range(i + 1, count):
            if abs(values[j]) < abs(values[i]):
                values[i], values[j] = values[j], values[i]
    return values[rank]
