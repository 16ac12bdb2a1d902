"""What any channel shows of itself within minutes.

Each channel's noise and range, its gap to each sibling, and which channels it moves with are learned as
the flight goes. The lanes are in units that have been learned, so the channel's own do not matter.
"""

import math
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ....kernels.jit import part
from ....kernels.structs import Doubles2, Doubles3, Ints1, Ints2, Record, Struct
from ...bundle.manifest import Manifest
from ..protocol import BRIDGED_ROWS, Doubt
from .row import CurrentRow, Lanes
from .scalars import ranked, squash

LANES = 18  # the first of `Lanes`
# The fields that hold from flight to flight.
LASTING = ("low", "high", "longest", "quantum", "noise", "power", "jumps", "restless")
_NOISE_AT = LASTING.index("noise")
_REVIEWS_KEPT = 3  # so that the oldest is from before the onset of any sudden fault
_MEDIAN_OF = 5  # so that a pulse of two samples does not stretch the range
MOST_SIBLINGS = 11  # the nearest columns, so that cost grows in step with the channels
_MOST_COMPANIONS = 32
_FORGETTING = 0.002  # a sample
_UNLEARNED_GAP = 0.06  # of scale; the least fault is 10% of range, and must not be learned as normal
AT_REST = 0.1  # of the range: standing this low is a stopped engine, and says nothing of a running one
_LARGEST = 1e30  # beyond this a reading is only "huge"


class _Channel(Record):
    held: float
    step: float
    seen: float  # samples
    missing_run: float
    stale: float
    low: float
    high: float
    quantum: float  # its least step
    noise: float
    own_scale: float
    scale: float  # which it shares with its siblings
    walk: float
    pace: float  # its recent steps
    power: float  # the mean square of its pace
    drift: float
    still: float
    jumps: float
    gap: float
    raw: float
    last_step: float
    restless: float  # the share of its samples that differ from the last
    steady: float
    run: float  # samples without a change
    longest: float
    known: float  # the samples that other flights count for
    distrusted: float
    weakness: float  # 1 / power


class _Pair(Record):
    """The gap between two siblings is `offset`, which moves by `slope` times the sibling's step."""

    offset: float
    slope: float
    var_offset: float
    covariance: float
    var_slope: float


def nearest(groups: ArrayLike, most: int) -> NDArray[np.int64]:
    """For each channel, the nearest other columns of its group, padded with −1. Group −1 is none."""
    group, columns = np.asarray(groups)[:, None], np.arange(np.size(groups))
    distance = np.where((group == group.T) & (group >= 0), np.abs(columns - columns[:, None]), 0).astype(
        float
    )
    distance[distance == 0] = np.inf
    order = np.argsort(distance, axis=1, kind="stable")[:, : min(most, np.isfinite(distance).sum(1).max())]
    return np.ascontiguousarray(np.where(np.isfinite(np.take_along_axis(distance, order, 1)), order, -1))


class ChannelStatistics(Struct):
    """`family` and `place` number each channel's siblings and partners, or are −1. Gaps between siblings
    are learned at the same pace in seconds whatever `dt` is."""

    REMEMBERED: ClassVar = {
        "_memory": "values",
        "_pairs": "pairs",
        "_together": "together",
        "_earlier": "earlier",
    }
    warmup: int
    dt: float
    values: Doubles2  # for each channel its record, and then its recent readings
    channels: Annotated[NDArray, _Channel, 1]
    recent: Annotated[NDArray, np.float64, 2, "A"]
    lasting_columns: Ints1  # of `values`
    earlier: Doubles3  # those columns at the last reviews, oldest first
    siblings: Ints2
    partners: Ints2
    companions: Ints2
    pairs: Annotated[NDArray, _Pair, 2]
    together: Doubles2  # the covariance of its pace with each companion's
    scratch: Doubles2

    def __init__(self, manifest: Manifest, family: ArrayLike, place: ArrayLike, dt: float = 1.0) -> None:
        count, names = np.size(family), _Channel.FIELDS
        self.warmup, self.dt, self.values = manifest.warmup, dt, np.zeros((count, len(names) + _MEDIAN_OF))
        self.channels, self.recent = _Channel.over(self.values), self.values[:, len(names) :]
        self.lasting_columns = np.array([names.index(name) for name in LASTING])
        self.earlier = np.zeros((_REVIEWS_KEPT, count, len(LASTING)))
        self.companions = nearest(np.zeros(count), _MOST_COMPANIONS)
        self.together, self.scratch = np.zeros(self.companions.shape), np.zeros((2, MOST_SIBLINGS + 1))
        self.regroup(family, place)

    def regroup(self, family: ArrayLike, place: ArrayLike) -> None:
        self.siblings, self.partners = nearest(family, MOST_SIBLINGS), nearest(place, MOST_SIBLINGS)
        self.pairs = _Pair.zeros(*self.siblings.shape)

    @property
    def lasting(self) -> NDArray[np.float64]:
        """For each channel its LASTING fields and then `together`; NaN for one that was never read."""
        learned = np.hstack((self.values[:, self.lasting_columns], self.together))
        return np.where(self.channels["seen"][:, None] > 0, learned, np.nan)

    def assume(self, lasting: NDArray[np.float64]) -> None:
        """Begin with what `lasting` was on other flights."""
        known = np.isfinite(lasting[:, 0])
        self.earlier[:, known] = lasting[known, : len(LASTING)]
        self.values[:, self.lasting_columns] = self.earlier[0]
        self.together[known] = lasting[known, len(LASTING) :]
        self.channels["known"][known] = 1 / _FORGETTING


@part
def resume(statistics: ChannelStatistics) -> None:
    for c in range(len(statistics.channels)):
        statistics.channels[c].missing_run = BRIDGED_ROWS + 1


@part
def distrust(statistics: ChannelStatistics, row: CurrentRow) -> None:
    """Nothing is learned from a faulty channel, and what its fault has taught already is undone."""
    values, earlier, columns = statistics.values, statistics.earlier, statistics.lasting_columns
    for c in range(len(values)):
        own, is_faulty = statistics.channels[c], row.status[c].is_faulty
        undoes = is_faulty and own.distrusted == 0 and earlier[0, c, _NOISE_AT] > 0
        own.distrusted = is_faulty
        for k in range(len(columns)):
            if undoes:
                values[c, columns[k]] = earlier[0, c, k]
            for review in range(_REVIEWS_KEPT):
                is_now = undoes or review == _REVIEWS_KEPT - 1
                earlier[review, c, k] = values[c, columns[k]] if is_now else earlier[review + 1, c, k]


@part
def observe(statistics: ChannelStatistics, row: CurrentRow) -> None:
    """From the row's readings, make its facts, its first lanes, its expected values and its doubts."""
    channels, count = statistics.channels, len(row.lanes)
    for c in range(count):
        _learn_own(row.status[c].reading, channels[c], statistics.recent[c], statistics.scratch[0])
    for c in range(count):
        _write_own(statistics, c, row.lanes[c])
    for c in range(count):
        _compare_siblings(statistics, c, row.lanes[c])
        _compare_companions(statistics, c, row.lanes[c])
    for c in range(count):
        own, lanes, facts, status = channels[c], row.lanes[c], row.facts[c], row.status[c]
        _write_surroundings(statistics, c, lanes)
        residual = own.gap if lanes.siblings else own.drift
        lanes.residual = 100 * min(max(residual, -30.0), 30.0)
        status.expected = math.nan if own.stale else own.held - residual * own.scale
        facts.steady, facts.scale = math.nan if own.stale else own.steady, own.scale
        facts.stillness = own.run / (own.longest + 4)
        facts.grain = max(own.noise, own.quantum) / (own.scale + 1 / _LARGEST)
        if own.seen == 0 or own.missing_run > BRIDGED_ROWS:
            status.doubt = Doubt.MISSING.value
        elif own.seen < statistics.warmup:
            status.doubt = Doubt.TOO_SHORT.value
        else:
            status.doubt = (
                Doubt.CONSTANT.value if own.quantum == 0 and lanes.siblings == 0 else Doubt.NONE.value
            )


@part
def _learn_own(sample: float, own: _Channel, recent: NDArray, scratch: NDArray) -> None:
    """Take in one reading: its step, and the channel's noise, range and scale."""
    own.last_step, own.step = own.step, 0
    if not math.isfinite(sample):
        own.missing_run += 1
        own.stale = own.seen == 0 or own.missing_run > BRIDGED_ROWS
        return
    value = min(max(float(sample), -_LARGEST), _LARGEST)
    if own.seen + own.known == 0:
        own.low = own.high = value
    if own.seen == 0 or own.missing_run > BRIDGED_ROWS:  # no step across a gap
        own.held = value
        for i in range(_MEDIAN_OF):
            recent[i] = value
    own.missing_run = own.stale = 0
    own.step, own.held = value - own.held, value
    own.seen += 1
    size = abs(own.step)
    # How many changes a reading that stands still has missed, at the rate that it used to change.
    own.still = 0 if size else own.still + own.restless
    recent[int(own.seen) % _MEDIAN_OF] = value
    for i in range(_MEDIAN_OF):
        scratch[i] = recent[i]
    own.steady = ranked(scratch, _MEDIAN_OF, _MEDIAN_OF // 2)
    peak = 0.0
    if not own.distrusted:
        _learn_noise_and_range(own, size)
        peak = abs(own.steady)
    own.run = 0 if size else own.run + 1
    peak = max(abs(own.low), abs(own.high), peak)
    # Early in a flight the range says little, and the level or the noise is the better guess at it.
    grain = max(own.noise, min(own.quantum, 0.05 * peak))
    own.own_scale = max(own.high - own.low, 0.3 * peak, 15 * grain, 1 / _LARGEST)


@part
def _learn_noise_and_range(own: _Channel, size: float) -> None:
    seen = own.seen + own.known
    young = 1 / seen
    if size and own.held - own.step > (1 - AT_REST) * own.low + AT_REST * own.high:
        own.longest = max(own.longest, own.run)
    own.restless += max(young, 5 * _FORGETTING) * ((size > 0) - own.restless)
    if size and (own.quantum == 0 or size < own.quantum):
        own.quantum = size
    if seen > 16:
        size = min(size, 3 * own.noise + own.quantum)
    own.noise += max(young, _FORGETTING) * (size - own.noise)
    # The range follows slowly, so that a reading beyond anything seen shows as such for a while.
    own.low += max(young, 0.02) * min(own.steady - own.low, 0.0)
    own.high += max(young, 0.02) * max(own.steady - own.high, 0.0)


@part
def _write_own(statistics: ChannelStatistics, c: int, lanes: Lanes) -> None:
    channels, siblings, scratch = statistics.channels, statistics.siblings, statistics.scratch[0]
    own = channels[c]
    if own.seen == 0:
        return
    # Siblings share the median scale, which one broken member cannot stretch.
    scratch[0], count = own.own_scale, 1
    for k in range(siblings.shape[1]):
        if _is_reference(channels, siblings[c, k]):
            scratch[count] = channels[siblings[c, k]].own_scale
            count += 1
    scale = own.scale = max(ranked(scratch, count, count // 2), 0.3 * own.own_scale)
    value, step, span = own.held, own.step, own.high - own.low
    reach = max(scale, 0.3 * abs(value), 0.3 * abs(value - step))
    grain = max(own.noise, min(0.5 * own.quantum, 0.02 * reach), reach / 2000)
    # Steps are summed, each in the noise of its day, so that a revised noise moves nothing already
    # written. The slight leak keeps the sum within float32's precision for ever.
    own.walk = (1 - 1e-5) * own.walk + step / grain
    own.pace += 0.3 * (step / reach - own.pace)
    rate = 0.0 if own.distrusted else _FORGETTING
    own.power += rate * (_tame(own.pace) ** 2 - own.power)
    own.weakness = 1 / (own.power + 1e-9)
    own.jumps += rate * (min(abs(step) / reach, 0.3) ** 2 - own.jumps)
    peak = max(abs(own.low), abs(own.high), 0.3 * scale)
    lanes.signal = own.walk
    lanes.level = squash((2 * value - own.low - own.high) / max(span, 0.3 * scale))
    lanes.share_of_peak = squash(2 * value / peak)
    lanes.noise_to_scale = 0.5 * math.log(200 * grain / reach)
    lanes.range_to_scale = min(span / scale, 2.0)
    lanes.siblings = min(count - 1, 3) / 2
    lanes.frozen = 0.5 * math.log1p(own.still)
    lanes.jerk = squash(30 * abs(step - own.last_step) / reach)
    lanes.age = min(own.seen, 300.0) / 150
    lanes.jumpiness = squash(150 * math.sqrt(own.jumps))


@part
def _compare_siblings(statistics: ChannelStatistics, c: int, lanes: Lanes) -> None:
    """The gap to the siblings, as it stands and less what a Kalman filter has learned to expect."""
    channels, siblings, scratch = statistics.channels, statistics.siblings, statistics.scratch
    dt = statistics.dt
    own = channels[c]
    if own.seen == 0 or own.stale:
        own.gap = own.raw = 0
        return
    count, scale = 0, own.scale
    wander, error = dt * (3e-4 * scale) ** 2, (0.15 * scale) ** 2 / dt  # wide, as errors last tens of seconds
    for k in range(siblings.shape[1]):
        other = siblings[c, k]
        if other < 0 or channels[other].stale:
            continue
        pair, gap = statistics.pairs[c, k], own.held - channels[other].held
        if pair.var_slope == 0:
            pair.offset, pair.var_offset, pair.var_slope = gap, (0.03 * scale) ** 2, 0.1**2
        step = channels[other].step
        pair.offset += pair.slope * step
        pair.var_offset += step * (2 * pair.covariance + step * pair.var_slope) + wander
        pair.covariance += step * pair.var_slope
        pair.var_slope += 1e-4 * dt * (0.1**2 - pair.var_slope)
        surprise = gap - pair.offset
        trusted = not (own.distrusted or channels[other].distrusted)
        if trusted and abs(surprise) < _UNLEARNED_GAP * scale:
            variance = pair.var_offset + error
            gain, slope_gain = pair.var_offset / variance, pair.covariance / variance
            pair.offset += gain * surprise
            pair.slope = min(max(pair.slope + slope_gain * surprise, -0.5), 0.5)
            pair.var_slope = max(pair.var_slope - slope_gain * pair.covariance, 1e-6)
            pair.covariance *= 1 - gain
            pair.var_offset *= 1 - gain
        elif abs(gap) < 0.5 * _UNLEARNED_GAP * scale:  # they agree now, so what was learned was a fault
            pair.offset += min(0.05 * dt, 1.0) * surprise
        if _is_reference(channels, other):
            scratch[0, count], scratch[1, count] = surprise, gap
            count += 1
    # Nearly the least of the gaps: a channel has departed only if it has left nearly all the others.
    own.gap = _ranked_by_size(scratch[0], count, (count - 1) // 3) / scale if count else 0.0
    own.raw = _ranked_by_size(scratch[1], count, (count - 1) // 3) / scale if count else 0.0
    lanes.raw_gap = squash(10 * own.raw)


@part
def _compare_companions(statistics: ChannelStatistics, c: int, lanes: Lanes) -> None:
    """How much of the channel's movement the channels that usually move with it account for."""
    channels, companions, together = statistics.channels, statistics.companions, statistics.together
    own = channels[c]
    weights, expected, moving, anyone = 0.02, 0.0, 0.0, 0.0
    pace, rate = own.pace, 0.0 if own.distrusted else _FORGETTING
    tamed, own_weakness = _tame(pace), own.weakness
    for k in range(companions.shape[1]):
        other = np.uint64(companions[c, k])  # unsigned, or each use would test for an index from the end
        if channels[other].distrusted:
            continue
        theirs = channels[other].pace
        shared = together[c, k] = together[c, k] + rate * (tamed * _tame(theirs) - together[c, k])
        slope = shared * channels[other].weakness
        weight = (slope * shared * own_weakness) ** 2
        weights += weight
        expected += weight * min(max(slope, -3.0), 3.0) * theirs
        moving += weight * abs(theirs)
        anyone += min(abs(theirs), 0.05)
    own.drift = 0.99 * own.drift + pace - expected / weights
    lanes.unexplained = squash(10 * own.drift)
    lanes.companions_moving = squash(200 * moving / weights)
    lanes.others_moving = squash(400 * anyone / max(companions.shape[1], 1))


@part
def _write_surroundings(statistics: ChannelStatistics, c: int, lanes: Lanes) -> None:
    """Whether the siblings, or the other sensors in the same place, have departed too."""
    channels, siblings, partners = statistics.channels, statistics.siblings, statistics.partners
    scratch = statistics.scratch[0]
    count = 0
    for k in range(siblings.shape[1]):
        if siblings[c, k] >= 0:
            scratch[count] = max(abs(channels[siblings[c, k]].gap), abs(channels[siblings[c, k]].raw))
            count += 1
    if count:
        lanes.family_discord = squash(20 * ranked(scratch, count, count // 2))
    count, departed = 0, 0.0
    for k in range(partners.shape[1]):
        if partners[c, k] >= 0:
            count += 1
            departed += squash(20 * abs(channels[partners[c, k]].gap))
    lanes.partners = min(count, 4) / 2
    lanes.partners_departed = departed / max(count, 1)


@part
def _is_reference(channels: NDArray, other: int) -> bool:
    return other >= 0 and not (channels[other].stale or channels[other].distrusted)


@part
def _tame(pace: float) -> float:
    """Limited, so that one jump does not decide which channels move together."""
    return min(max(pace, -0.01), 0.01)


@part
def _ranked_by_size(values: NDArray, count: int, rank: int) -> float:
    for i in range(rank + 1):
        for j in range(i + 1, count):
            if abs(values[j]) < abs(values[i]):
                values[i], values[j] = values[j], values[i]
    return values[rank]
