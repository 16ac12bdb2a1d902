"""What any channel shows of itself within minutes.

Each channel's noise and range, its gap to each sibling, and which channels it moves with are learned as
the flight goes. The lanes are in units that have been learned, so the channel's own do not matter.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ....kernels.jit import routine, subroutine
from ...bundle.manifest import Manifest
from ..protocol import BRIDGED_ROWS, Doubt
from .scalars import ranked, squash

LANES = 18
(
    _SIGNAL, RESIDUAL, LEVEL, SHARE_OF_PEAK, _RAW_GAP, _NOISE_TO_SCALE, RANGE_TO_SCALE, SIBLINGS,
    _FAMILY_DISCORD, _COMPANIONS_MOVING, _OTHERS_MOVING, FROZEN, _AGE, _PARTNERS_DEPARTED, _PARTNERS,
    _JUMPINESS, _UNEXPLAINED, _JERK,
) = range(LANES)  # fmt: skip
STEADY, SCALE, STILLNESS, GRAIN = range(4)

# A channel's memory.
(
    _HELD, _STEP, _SEEN, _MISSING_RUN, _STALE, _LOW, _HIGH, _QUANTUM, _NOISE, _OWN_SCALE, _SCALE, _WALK,
    _PACE, _POWER, _DRIFT, _STILL, _JUMPS, _GAP, _RAW, _LAST_STEP, _RESTLESS, _STEADY, _RUN, _LONGEST,
    _KNOWN, _DISTRUSTED, _WEAKNESS, _RECENT,
) = range(28)  # fmt: skip
_LASTING = [_LOW, _HIGH, _LONGEST, _QUANTUM, _NOISE, _POWER, _JUMPS, _RESTLESS]
LOW, HIGH, LONGEST, QUANTUM = range(4)  # of those
_REVIEWS_KEPT = 3  # so that the oldest is from before the onset of any sudden fault
_MEDIAN_OF = 5  # so that a pulse of two samples does not stretch the range
# A pair of siblings' memory: gap = offset, which moves by slope × the sibling's step; their covariance.
_OFFSET, _SLOPE, _VAR_OFFSET, _COVARIANCE, _VAR_SLOPE = range(5)

MOST_SIBLINGS = 11  # the nearest columns, so that cost grows in step with the channels
_MOST_COMPANIONS = 32
_FORGETTING = 0.002  # a sample
_UNLEARNED_GAP = 0.06  # of scale; the least fault is 10% of range, and must not be learned as normal
_LARGEST = 1e30  # beyond this a reading is only "huge"


def nearest(groups: ArrayLike, most: int) -> NDArray[np.int64]:
    """For each channel, the nearest other columns of its group, padded with −1. Group −1 is none."""
    group, columns = np.asarray(groups)[:, None], np.arange(np.size(groups))
    distance = np.where((group == group.T) & (group >= 0), np.abs(columns - columns[:, None]), 0).astype(
        float
    )
    distance[distance == 0] = np.inf
    order = np.argsort(distance, axis=1, kind="stable")[:, : min(most, np.isfinite(distance).sum(1).max())]
    return np.ascontiguousarray(np.where(np.isfinite(np.take_along_axis(distance, order, 1)), order, -1))


class Habits:
    """`family` and `place` number each channel's siblings and partners, or are −1. Gaps between siblings
    are learned at the same pace in seconds whatever `dt` is."""

    REMEMBERED = ("_memory", "_pairs", "_together", "_earlier")

    def __init__(self, manifest: Manifest, family: ArrayLike, place: ArrayLike, dt: float = 1.0) -> None:
        self._hop, self._warmup, self._dt = manifest.hop, manifest.warmup, dt
        count = np.size(family)
        self._companions = nearest(np.zeros(count), _MOST_COMPANIONS)
        self._memory = np.zeros((count, _RECENT + _MEDIAN_OF))
        self._together = np.zeros(self._companions.shape)
        self._earlier = np.zeros((_REVIEWS_KEPT, count, len(_LASTING)))
        self.regroup(family, place)

    def regroup(self, family: ArrayLike, place: ArrayLike) -> None:
        self._siblings, self._partners = nearest(family, MOST_SIBLINGS), nearest(place, MOST_SIBLINGS)
        self._pairs = np.zeros((*self._siblings.shape, 5))

    @property
    def lasting(self) -> NDArray[np.float64]:
        """What holds from flight to flight, a row for each channel; NaN for one that was never read."""
        learned = np.hstack((self._memory[:, _LASTING], self._together))
        return np.where(self._memory[:, [_SEEN]] > 0, learned, np.nan)

    def assume(self, lasting: NDArray[np.float64]) -> None:
        """Begin with what `lasting` was on other flights."""
        known = np.isfinite(lasting[:, 0])
        self._earlier[:, known] = lasting[known, : len(_LASTING)]
        self._memory[:, _LASTING], self._together[known] = self._earlier[0], lasting[known, len(_LASTING) :]
        self._memory[known, _KNOWN] = 1 / _FORGETTING

    def distrust(self, faulty: NDArray[np.bool_]) -> None:
        """Nothing is learned from a faulty channel, and what its fault has taught already is undone."""
        newly = (
            faulty & (self._memory[:, _DISTRUSTED] == 0) & (self._earlier[0, :, _LASTING.index(_NOISE)] > 0)
        )
        if newly.any():
            self._memory[np.ix_(newly, _LASTING)] = self._earlier[:, newly] = self._earlier[0, newly]
        self._memory[:, _DISTRUSTED] = faulty
        self._earlier[:-1], self._earlier[-1] = self._earlier[1:], self._memory[:, _LASTING]

    def resume(self) -> None:
        self._memory[:, _MISSING_RUN] = BRIDGED_ROWS + 1

    def process(self, samples: NDArray[np.float32], lanes: NDArray[np.float32]) -> "Observed":
        """Writes the first LANES of `lanes`, which is rows × lanes × channels and begins as zeros."""
        doubts = np.empty((len(samples) // self._hop, samples.shape[1]), np.uint8)
        expected, facts = np.empty(samples.shape, np.float32), np.empty((len(samples), 4, samples.shape[1]))
        _condition(
            samples, self._hop, self._warmup, self._dt, self._siblings, self._partners, self._companions,
            self._memory, self._pairs, self._together, lanes, doubts, expected, facts,
        )  # fmt: skip
        return Observed(doubts, expected, facts)


@dataclass(frozen=True, eq=False)
class Observed:
    """`facts` is rows × (STEADY, SCALE, STILLNESS, GRAIN) × channels: the reading without its pulses, NaN
    when missing; the size by which its faults are judged; how long it has stood, beside the longest before;
    and its noise or resolution, as a share of that size."""

    doubts: NDArray[np.uint8]
    expected: NDArray[np.float32]
    facts: NDArray[np.float64]


@routine
def _condition(
    samples: NDArray[np.float32],
    hop: int,
    warmup: int,
    dt: float,
    siblings: NDArray[np.int64],
    partners: NDArray[np.int64],
    companions: NDArray[np.int64],
    memory: NDArray,
    pairs: NDArray,
    together: NDArray,
    lanes: NDArray[np.float32],
    doubts: NDArray[np.uint8],
    expected: NDArray[np.float32],
    facts: NDArray,
) -> None:
    channels = samples.shape[1]
    scratch = np.empty((2, max(MOST_SIBLINGS + 1, _MEDIAN_OF)))
    for t in range(len(samples)):
        for c in range(channels):
            _learn_own(samples[t, c], memory, c, scratch[0])
        for c in range(channels):
            _write_own(memory, c, siblings, scratch[0], lanes[t])
        for c in range(channels):
            _compare_siblings(memory, c, siblings, pairs, dt, scratch, lanes[t])
            _compare_companions(memory, c, companions, together, lanes[t])
        for c in range(channels):
            _write_surroundings(memory, c, siblings, partners, scratch[0], lanes[t])
            residual = memory[c, _GAP] if lanes[t, SIBLINGS, c] else memory[c, _DRIFT]
            lanes[t, RESIDUAL, c] = 100 * min(max(residual, -30.0), 30.0)
            expected[t, c] = (
                math.nan if memory[c, _STALE] else memory[c, _HELD] - residual * memory[c, _SCALE]
            )
            facts[t, STEADY, c] = math.nan if memory[c, _STALE] else memory[c, _STEADY]
            facts[t, SCALE, c] = memory[c, _SCALE]
            facts[t, STILLNESS, c] = memory[c, _RUN] / (memory[c, _LONGEST] + 4)
            facts[t, GRAIN, c] = max(memory[c, _NOISE], memory[c, _QUANTUM]) / (
                memory[c, _SCALE] + 1 / _LARGEST
            )
            if (t + 1) % hop == 0:
                if memory[c, _SEEN] == 0 or memory[c, _MISSING_RUN] > BRIDGED_ROWS:
                    doubts[t // hop, c] = Doubt.MISSING
                elif memory[c, _SEEN] < warmup:
                    doubts[t // hop, c] = Doubt.TOO_SHORT
                elif memory[c, _QUANTUM] == 0 and lanes[t, SIBLINGS, c] == 0:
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
    if memory[c, _SEEN] + memory[c, _KNOWN] == 0:
        memory[c, _LOW] = memory[c, _HIGH] = value
    if memory[c, _SEEN] == 0 or memory[c, _MISSING_RUN] > BRIDGED_ROWS:  # no step across a gap
        memory[c, _HELD] = value
        for i in range(_MEDIAN_OF):
            memory[c, _RECENT + i] = value
    memory[c, _MISSING_RUN] = memory[c, _STALE] = 0
    memory[c, _STEP], memory[c, _HELD] = value - memory[c, _HELD], value
    memory[c, _SEEN] += 1
    size = abs(memory[c, _STEP])
    # How many changes a reading that stands still has missed, at the rate that it used to change.
    memory[c, _STILL] = 0 if size else memory[c, _STILL] + memory[c, _RESTLESS]
    memory[c, _RECENT + int(memory[c, _SEEN]) % _MEDIAN_OF] = value
    for i in range(_MEDIAN_OF):
        scratch[i] = memory[c, _RECENT + i]
    memory[c, _STEADY] = ranked(scratch, _MEDIAN_OF, _MEDIAN_OF // 2)
    peak = 0.0
    if not memory[c, _DISTRUSTED]:
        _learn_noise_and_range(memory, c, size)
        peak = abs(memory[c, _STEADY])
    memory[c, _RUN] = 0 if size else memory[c, _RUN] + 1
    peak = max(abs(memory[c, _LOW]), abs(memory[c, _HIGH]), peak)
    # Early in a flight the range says little, and the level or the noise is the better guess at it.
    grain = max(memory[c, _NOISE], min(memory[c, _QUANTUM], 0.05 * peak))
    memory[c, _OWN_SCALE] = max(memory[c, _HIGH] - memory[c, _LOW], 0.3 * peak, 15 * grain, 1 / _LARGEST)


@subroutine
def _learn_noise_and_range(memory: NDArray, c: int, size: float) -> None:
    seen = memory[c, _SEEN] + memory[c, _KNOWN]
    young = 1 / seen
    # Standing still at the bottom of the range is a stopped engine, and says nothing of a running one.
    if size and memory[c, _HELD] - memory[c, _STEP] > 0.9 * memory[c, _LOW] + 0.1 * memory[c, _HIGH]:
        memory[c, _LONGEST] = max(memory[c, _LONGEST], memory[c, _RUN])
    memory[c, _RESTLESS] += max(young, 5 * _FORGETTING) * ((size > 0) - memory[c, _RESTLESS])
    if size and (memory[c, _QUANTUM] == 0 or size < memory[c, _QUANTUM]):
        memory[c, _QUANTUM] = size
    if seen > 16:
        size = min(size, 3 * memory[c, _NOISE] + memory[c, _QUANTUM])
    memory[c, _NOISE] += max(young, _FORGETTING) * (size - memory[c, _NOISE])
    # The range follows slowly, so that a reading beyond anything seen shows as such for a while.
    memory[c, _LOW] += max(young, 0.02) * min(memory[c, _STEADY] - memory[c, _LOW], 0.0)
    memory[c, _HIGH] += max(young, 0.02) * max(memory[c, _STEADY] - memory[c, _HIGH], 0.0)


@subroutine
def _write_own(memory: NDArray, c: int, siblings: NDArray, scratch: NDArray, lanes: NDArray) -> None:
    if memory[c, _SEEN] == 0:
        return
    # Siblings share the median scale, which one broken member cannot stretch.
    scratch[0], count = memory[c, _OWN_SCALE], 1
    for k in range(siblings.shape[1]):
        if _is_reference(memory, siblings[c, k]):
            scratch[count] = memory[siblings[c, k], _OWN_SCALE]
            count += 1
    scale = memory[c, _SCALE] = max(ranked(scratch, count, count // 2), 0.3 * memory[c, _OWN_SCALE])
    value, step, span = memory[c, _HELD], memory[c, _STEP], memory[c, _HIGH] - memory[c, _LOW]
    reach = max(scale, 0.3 * abs(value), 0.3 * abs(value - step))
    grain = max(memory[c, _NOISE], min(0.5 * memory[c, _QUANTUM], 0.02 * reach), reach / 2000)
    # Steps are summed, each in the noise of its day, so that a revised noise moves nothing already
    # written. The slight leak keeps the sum within float32's precision for ever.
    memory[c, _WALK] = (1 - 1e-5) * memory[c, _WALK] + step / grain
    memory[c, _PACE] += 0.3 * (step / reach - memory[c, _PACE])
    rate = 0.0 if memory[c, _DISTRUSTED] else _FORGETTING
    memory[c, _POWER] += rate * (_tame(memory[c, _PACE]) ** 2 - memory[c, _POWER])
    memory[c, _WEAKNESS] = 1 / (memory[c, _POWER] + 1e-9)
    memory[c, _JUMPS] += rate * (min(abs(step) / reach, 0.3) ** 2 - memory[c, _JUMPS])
    peak = max(abs(memory[c, _LOW]), abs(memory[c, _HIGH]), 0.3 * scale)
    lanes[_SIGNAL, c] = memory[c, _WALK]
    lanes[LEVEL, c] = squash((2 * value - memory[c, _LOW] - memory[c, _HIGH]) / max(span, 0.3 * scale))
    lanes[SHARE_OF_PEAK, c] = squash(2 * value / peak)
    lanes[_NOISE_TO_SCALE, c] = 0.5 * math.log(200 * grain / reach)
    lanes[RANGE_TO_SCALE, c] = min(span / scale, 2.0)
    lanes[SIBLINGS, c] = min(count - 1, 3) / 2
    lanes[FROZEN, c] = 0.5 * math.log1p(memory[c, _STILL])
    lanes[_JERK, c] = squash(30 * abs(step - memory[c, _LAST_STEP]) / reach)
    lanes[_AGE, c] = min(memory[c, _SEEN], 300.0) / 150
    lanes[_JUMPINESS, c] = squash(150 * math.sqrt(memory[c, _JUMPS]))


@subroutine
def _compare_siblings(
    memory: NDArray, c: int, siblings: NDArray, pairs: NDArray, dt: float, scratch: NDArray, lanes: NDArray
) -> None:
    """The gap to the siblings, as it stands and less what a Kalman filter has learned to expect."""
    if memory[c, _SEEN] == 0 or memory[c, _STALE]:
        memory[c, _GAP] = memory[c, _RAW] = 0
        return
    count, scale = 0, memory[c, _SCALE]
    wander, error = dt * (3e-4 * scale) ** 2, (0.15 * scale) ** 2 / dt  # wide, as errors last tens of seconds
    for k in range(siblings.shape[1]):
        other = siblings[c, k]
        if other < 0 or memory[other, _STALE]:
            continue
        pair, gap = pairs[c, k], memory[c, _HELD] - memory[other, _HELD]
        if pair[_VAR_SLOPE] == 0:
            pair[_OFFSET], pair[_VAR_OFFSET], pair[_VAR_SLOPE] = gap, (0.03 * scale) ** 2, 0.1**2
        step = memory[other, _STEP]
        pair[_OFFSET] += pair[_SLOPE] * step
        pair[_VAR_OFFSET] += step * (2 * pair[_COVARIANCE] + step * pair[_VAR_SLOPE]) + wander
        pair[_COVARIANCE] += step * pair[_VAR_SLOPE]
        pair[_VAR_SLOPE] += 1e-4 * dt * (0.1**2 - pair[_VAR_SLOPE])
        surprise = gap - pair[_OFFSET]
        trusted = not (memory[c, _DISTRUSTED] or memory[other, _DISTRUSTED])
        if trusted and abs(surprise) < _UNLEARNED_GAP * scale:
            variance = pair[_VAR_OFFSET] + error
            gain, slope_gain = pair[_VAR_OFFSET] / variance, pair[_COVARIANCE] / variance
            pair[_OFFSET] += gain * surprise
            pair[_SLOPE] = min(max(pair[_SLOPE] + slope_gain * surprise, -0.5), 0.5)
            pair[_VAR_SLOPE] = max(pair[_VAR_SLOPE] - slope_gain * pair[_COVARIANCE], 1e-6)
            pair[_COVARIANCE] *= 1 - gain
            pair[_VAR_OFFSET] *= 1 - gain
        elif abs(gap) < 0.5 * _UNLEARNED_GAP * scale:  # they agree now, so what was learned was a fault
            pair[_OFFSET] += min(0.05 * dt, 1.0) * surprise
        if _is_reference(memory, other):
            scratch[0, count], scratch[1, count] = surprise, gap
            count += 1
    # Nearly the least of the gaps: a channel has departed only if it has left nearly all the others.
    memory[c, _GAP] = _ranked_by_size(scratch[0], count, (count - 1) // 3) / scale if count else 0.0
    memory[c, _RAW] = _ranked_by_size(scratch[1], count, (count - 1) // 3) / scale if count else 0.0
    lanes[_RAW_GAP, c] = squash(10 * memory[c, _RAW])


@subroutine
def _compare_companions(
    memory: NDArray, c: int, companions: NDArray, together: NDArray, lanes: NDArray
) -> None:
    """How much of the channel's movement the channels that usually move with it account for."""
    weights, expected, moving, anyone = 0.02, 0.0, 0.0, 0.0
    pace, rate = memory[c, _PACE], 0.0 if memory[c, _DISTRUSTED] else _FORGETTING
    tamed, own_weakness = _tame(pace), memory[c, _WEAKNESS]
    for k in range(companions.shape[1]):
        other = np.uint64(companions[c, k])  # unsigned, or each use would test for an index from the end
        if memory[other, _DISTRUSTED]:
            continue
        theirs = memory[other, _PACE]
        shared = together[c, k] = together[c, k] + rate * (tamed * _tame(theirs) - together[c, k])
        slope = shared * memory[other, _WEAKNESS]
        weight = (slope * shared * own_weakness) ** 2
        weights += weight
        expected += weight * min(max(slope, -3.0), 3.0) * theirs
        moving += weight * abs(theirs)
        anyone += min(abs(theirs), 0.05)
    memory[c, _DRIFT] = 0.99 * memory[c, _DRIFT] + pace - expected / weights
    lanes[_UNEXPLAINED, c] = squash(10 * memory[c, _DRIFT])
    lanes[_COMPANIONS_MOVING, c] = squash(200 * moving / weights)
    lanes[_OTHERS_MOVING, c] = squash(400 * anyone / max(companions.shape[1], 1))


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
        lanes[_FAMILY_DISCORD, c] = squash(20 * ranked(scratch, count, count // 2))
    count, departed = 0, 0.0
    for k in range(partners.shape[1]):
        if partners[c, k] >= 0:
            count += 1
            departed += squash(20 * abs(memory[partners[c, k], _GAP]))
    lanes[_PARTNERS, c] = min(count, 4) / 2
    lanes[_PARTNERS_DEPARTED, c] = departed / max(count, 1)


@subroutine
def _is_reference(memory: NDArray, other: int) -> bool:
    return other >= 0 and not (memory[other, _STALE] or memory[other, _DISTRUSTED])


@subroutine
def _tame(pace: float) -> float:
    """Limited, so that one jump does not decide which channels move together."""
    return min(max(pace, -0.01), 0.01)


@subroutine
def _ranked_by_size(values: NDArray, count: int, rank: int) -> float:
    for i in range(rank + 1):
        for j in range(i + 1, count):
            if abs(values[j]) < abs(values[i]):
                values[i], values[j] = values[j], values[i]
    return values[rank]
