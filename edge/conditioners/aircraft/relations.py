"""Each quantity of an engine as its other quantities imply it, by a regression learned as the flight goes.

A quantity is a lone channel, or the median of an engine's siblings. Its features are x, x² and a fast and a
slow average of x. One covariance C of all the features gives every regression at once. With d the features
less their mean, P = (C + ridge)⁻¹ and u = P d, for the block B of one quantity's features:

    its residual, given the rest     r = (P_BB)⁻¹ u_B        with variance (P_BB)⁻¹
    how novel the rest are           d·u − u_B·r             their squared Mahalanobis distance

A vast ridge on a block takes a missing or faulty quantity out of the others' regressions, and leaves its
own as it was. A sibling's gap g to its family's median is expected to be mean(g) + (P cov(g, d))·d.

Samples are learned only after a delay, so a drift piles up in the residual, and an alarm comes in time to
put the expected values in their place.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import routine, subroutine
from ....stream.channels.layout import Layout
from . import channel_statistics
from .scalars import ranked, squash

(
    _MISFIT, _SHIFT, _NOVELTY, _SPREAD, _GAP_MISFIT, _GAP_SPREAD, _SURPRISE, _PARTNERS_MISFIT, TREND,
    OTHERS_TREND, _OTHERS, _EXPERIENCE, _STILLNESS,
) = range(channel_statistics.LANES, channel_statistics.LANES + 13)  # fmt: skip
LANES = _STILLNESS + 1

_BLOCK = 4  # features of a quantity
_MOST_QUANTITIES = 12  # in one regression, whose cost is their square
_TICK_S = 2.0  # between the samples that are learned
_DELAY_S, _DELAY_ROWS = 240.0, 56  # whichever is longer: a drift takes about that to raise its alarm
_MEMORY_S = 3 * 3600.0
_TICKS_A_SOLVE = 8
_RIDGE, _VAST = 1e-3, 1e4  # in squared scales; the first was best on the training flights
_DEPARTED = 0.05  # of scale: half of the least fault

# The rows of `Relations._clock`, of `_quantities` and of `_channels`.
_ROWS, _QUEUED, _LEARNED, _SECONDS = range(4)
_STARTED, _USABLE, _SCALE, _UNIT, _RESIDUAL, _NOVEL, _USUAL, _VARIANCE = range(8)
_GAP_MEAN, _GAP_SQUARE, _GAP_KNOWN, _GAP_VARIANCE, _GAP, _GAP_ERROR, _SLOW, _WORST, _FAULTY = range(9)


@dataclass(frozen=True, eq=False)
class Moments:
    """Of `seconds` of samples: each regression's features, and each channel's gap with them."""

    seconds: float
    mean: NDArray[np.float64]
    covariance: NDArray[np.float64]
    gap_mean: NDArray[np.float64]
    gap_variance: NDArray[np.float64]
    gap_covariance: NDArray[np.float64]


class Relations:
    REMEMBERED = (
        "_clock", "_features", "_mean", "_covariance", "_precision", "_inverses", "_quantities", "_channels",
        "_crossed", "_gap_weights", "_queue", "_gap_queue",
    )  # fmt: skip

    def __init__(self, layout: Layout, hop: int, dt: float) -> None:
        self._hop, self._dt, self._tick = hop, dt, max(1, round(_TICK_S / dt))
        self.family = np.array(layout.family)
        self._members = _table(
            [np.flatnonzero(self.family == f).tolist() for f in range(max(layout.family) + 1)]
        )
        self._members = np.ascontiguousarray(self._members[:, : channel_statistics.MOST_SIBLINGS + 1])
        self._partners = channel_statistics.nearest(layout.place, channel_statistics.MOST_SIBLINGS)
        self._heads, self._slots = _quantities(layout)
        count, (regressions, most) = len(self.family), self._heads.shape
        size, delay = _BLOCK * most, round(max(_DELAY_S / dt, _DELAY_ROWS) / self._tick)
        self._clock = np.zeros(4)
        self._features, self._mean = np.zeros((2, regressions, size))
        self._covariance, self._precision = np.zeros((2, regressions, size, size))
        self._inverses = np.zeros((regressions, most, _BLOCK, _BLOCK))
        self._quantities = np.zeros((8, regressions, most))
        self._channels = np.zeros((9, count))
        self._crossed, self._gap_weights = np.zeros((2, count, size))
        # What waits to be learned: as read, and as expected.
        self._queue, self._gap_queue = np.zeros((delay, 2, regressions, size)), np.zeros((delay, 2, count))

    def is_sound(self) -> bool:
        learned, queued = self._clock[_LEARNED], self._clock[_QUEUED]
        return 0 <= learned <= queued <= min(learned + len(self._queue) + 1, 2**53)

    @property
    def regression_of(self) -> NDArray[np.int64]:
        return self._slots[:, 0]

    def finish(self) -> Moments:
        """Learn what still waits. A quantity or a gap that was never read has a mean of NaN."""
        while self._clock[_LEARNED] < self._clock[_QUEUED]:
            _learn(
                self._tick * self._dt, self._clock, self._queue, self._gap_queue, self._slots, self._mean,
                self._covariance, self._precision, self._inverses, self._quantities, self._channels,
                self._crossed, np.empty_like(self._mean), np.empty(self._mean.shape[1]),
            )  # fmt: skip
        started = np.repeat(self._quantities[_STARTED] > 0, _BLOCK, axis=1)
        gap_mean = np.where(self._channels[_GAP_KNOWN] > 0, self._channels[_GAP_MEAN], np.nan)
        return Moments(
            float(self._clock[_SECONDS]), np.where(started, self._mean, np.nan), self._covariance.copy(),
            gap_mean, self._channels[_GAP_SQUARE].copy(), self._crossed.copy(),
        )  # fmt: skip

    def assume(self, moments: Moments) -> None:
        self._clock[_SECONDS] = moments.seconds
        self._mean[:], self._covariance[:] = np.nan_to_num(moments.mean), moments.covariance
        self._quantities[_STARTED] = -1.0 * np.isfinite(moments.mean[:, ::_BLOCK])  # known, and not yet read
        self._channels[_GAP_KNOWN] = np.isfinite(moments.gap_mean)
        self._channels[_GAP_MEAN] = np.nan_to_num(moments.gap_mean)
        self._channels[_GAP_SQUARE], self._crossed[:] = moments.gap_variance, moments.gap_covariance

    def distrust(self, faulty: NDArray[np.bool_]) -> None:
        newly = faulty & (self._channels[_FAULTY] == 0)
        self._channels[_FAULTY] = faulty
        for c in np.flatnonzero(newly).tolist():
            self._gap_queue[:, 0, c], self._channels[_WORST, c] = self._gap_queue[:, 1, c], 0
            if faulty[(self._slots == self._slots[c]).all(axis=1)].all():
                regression, slot, _ = self._slots[c]
                block = self._queue[:, :, regression, _BLOCK * slot : _BLOCK * (slot + 1)]
                block[:, 0] = block[:, 1]

    def process(
        self, observed: channel_statistics.Observed, fitted: bool, lanes: NDArray[np.float32]
    ) -> NDArray[np.bool_]:
        """Writes its lanes, betters `observed.expected`, and says at each hop which channels stand apart."""
        departed = np.empty(observed.doubts.shape, np.bool_)
        _relate(
            observed.facts, self._hop, self._dt, self._tick, fitted, self.family, self._members,
            self._partners, self._heads, self._slots, self._clock, self._features, self._mean,
            self._covariance, self._precision, self._inverses, self._quantities, self._channels,
            self._crossed, self._gap_weights, self._queue, self._gap_queue, lanes, observed.expected,
            departed,
        )  # fmt: skip
        return departed


def _table(rows: list[list[int]]) -> NDArray[np.int64]:
    table = np.full((len(rows), max(map(len, rows), default=0)), -1)
    for padded, row in zip(table, rows, strict=True):
        padded[: len(row)] = row
    return table


def _quantities(layout: Layout) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """A channel of each quantity of each regression; and each channel's regression, its quantity there,
    and whether that is its family's median."""
    engines_of = defaultdict(set)
    for family, engine in zip(layout.family, layout.engines, strict=True):
        engines_of[family].add(engine)
    by_engine: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for c, (family, engine) in enumerate(zip(layout.family, layout.engines, strict=True)):
        by_engine[engine][family if family >= 0 and len(engines_of[family]) == 1 else -1 - c].append(c)
    heads: list[list[int]] = []
    slots = np.zeros((len(layout.family), 3), np.int64)
    for quantities in (list(found.values()) for found in by_engine.values()):
        for part in np.array_split(np.arange(len(quantities)), -(-len(quantities) // _MOST_QUANTITIES)):
            for slot, q in enumerate(part):
                slots[quantities[q]] = len(heads), slot, len(quantities[q]) > 1
            heads.append([quantities[q][0] for q in part])
    return _table(heads), slots


@routine
def _relate(
    facts: NDArray,
    hop: int,
    dt: float,
    tick: int,
    fitted: bool,
    family: NDArray[np.int64],
    members: NDArray[np.int64],
    partners: NDArray[np.int64],
    heads: NDArray[np.int64],
    slots: NDArray[np.int64],
    clock: NDArray,
    features: NDArray,
    mean: NDArray,
    covariance: NDArray,
    precision: NDArray,
    inverses: NDArray,
    quantities: NDArray,
    channels: NDArray,
    crossed: NDArray,
    gap_weights: NDArray,
    queue: NDArray,
    gap_queue: NDArray,
    lanes: NDArray[np.float32],
    expected: NDArray[np.float32],
    departed: NDArray[np.bool_],
) -> None:
    regressions, size = features.shape
    centres, scratch = np.empty((len(members), 3)), np.empty(max(size, members.shape[1]))
    pulls, implied, shifts = (
        np.empty((regressions, size)),
        np.empty((regressions, size)),
        np.empty(features.shape),
    )
    fast, slow = min(dt / min(15.0, 15 * math.sqrt(dt)), 1.0), dt / 150
    for t in range(len(facts)):
        steady, scale = facts[t, channel_statistics.STEADY], facts[t, channel_statistics.SCALE]
        _find_centres(steady, scale, channels[_FAULTY], members, scratch, centres)
        due = clock[_ROWS] % (tick * _TICKS_A_SOLVE) == 0
        for m in range(regressions):
            changed = _take(
                m,
                steady,
                scale,
                family,
                heads,
                slots,
                centres,
                channels,
                fast,
                slow,
                features,
                mean,
                quantities,
            )
            if due or changed:
                _solve(m, covariance[m], precision[m], inverses[m], quantities, scratch)
                _solve_gaps(m, slots, precision[m], crossed, channels, gap_weights)
            _pull(m, features[m], mean[m], precision[m], quantities, shifts[m], pulls[m])
            _imply(m, features[m], mean[m], inverses[m], quantities, shifts[m], pulls[m], implied[m])
        _measure_gaps(steady, family, slots, centres, gap_weights, shifts, channels)
        for c in range(len(family)):
            apart = _write(
                c, facts[t], fitted, slow, heads, slots, partners, features, quantities, channels, lanes[t]
            )
            lanes[t, _EXPERIENCE, c] = 0.5 * math.log1p(clock[_SECONDS] / 60)
            residual = quantities[_RESIDUAL, slots[c, 0], slots[c, 1]]
            if lanes[t, channel_statistics.SIBLINGS, c] == 0:
                expected[t, c] = steady[c] - residual + quantities[_USUAL, slots[c, 0], slots[c, 1]]
            elif slots[c, 2] and abs(lanes[t, _SHIFT, c]) > 1 and lanes[t, _NOVELTY, c] < 1.5:
                expected[t, c] -= residual  # the whole family has moved, and the rest of the engine has not
            departed[t // hop, c] = apart
        clock[_ROWS] += 1
        if clock[_ROWS] % tick == 0:
            # Until the queue has filled, half of what has been seen is learned.
            if clock[_LEARNED] < max(clock[_QUEUED] + 1 - len(queue), clock[_QUEUED] // 2):
                _learn(
                    tick * dt, clock, queue, gap_queue, slots, mean, covariance, precision, inverses,
                    quantities, channels, crossed, pulls, scratch,
                )  # fmt: skip
            newest = int(clock[_QUEUED]) % len(queue)
            _enqueue(
                features, implied, scale, partners, quantities, channels, queue[newest], gap_queue[newest]
            )
            clock[_QUEUED] += 1


@subroutine
def _find_centres(
    steady: NDArray, scale: NDArray, faulty: NDArray, members: NDArray, scratch: NDArray, centres: NDArray
) -> None:
    """Each family's median, how many trusted members made it (with none, the faulty do), and its scale."""
    for f in range(len(members)):
        centres[f, 0], centres[f, 1] = math.nan, 0
        for any_will_do in range(2):
            count = 0
            for c in members[f]:
                if c >= 0 and math.isfinite(steady[c]) and (any_will_do or not faulty[c]):
                    scratch[count], centres[f, 2] = steady[c], scale[c]
                    count += 1
            if count:
                centres[f, 0] = 0.5 * (ranked(scratch, count, count // 2) + scratch[(count - 1) // 2])
                centres[f, 1] = 0 if any_will_do else count
                break


@subroutine
def _take(
    m: int,
    steady: NDArray,
    scale: NDArray,
    family: NDArray,
    heads: NDArray,
    slots: NDArray,
    centres: NDArray,
    channels: NDArray,
    fast: float,
    slow: float,
    features: NDArray,
    mean: NDArray,
    quantities: NDArray,
) -> bool:
    """Bring a regression's features up to date. True if a quantity has become usable, or ceased to be."""
    changed = False
    for q in range(heads.shape[1]):
        c, at = heads[m, q], _BLOCK * q
        if c < 0:
            continue
        value = centres[family[c], 0] if slots[c, 2] else steady[c]
        usable = (
            centres[family[c], 1] > 0 if slots[c, 2] else math.isfinite(value) and not channels[_FAULTY, c]
        )
        if math.isfinite(value):
            features[m, at], features[m, at + 1] = value, value * value
            if quantities[_STARTED, m, q] <= 0 or usable > quantities[_USABLE, m, q]:
                features[m, at + 2] = features[m, at + 3] = value  # so that no fault lingers in the averages
            features[m, at + 2] += fast * (value - features[m, at + 2])
            features[m, at + 3] += slow * (value - features[m, at + 3])
            if quantities[_STARTED, m, q] == 0:
                for i in range(at, at + _BLOCK):
                    mean[m, i] = features[m, i]
            changed |= quantities[_STARTED, m, q] <= 0
            quantities[_STARTED, m, q] = 1
            quantities[_SCALE, m, q] = centres[family[c], 2] if slots[c, 2] else scale[c]
        changed |= usable != quantities[_USABLE, m, q]
        quantities[_USABLE, m, q] = usable
    return changed


@subroutine
def _solve(
    m: int,
    covariance: NDArray,
    precision: NDArray,
    inverses: NDArray,
    quantities: NDArray,
    units: NDArray,
) -> None:
    """P and each (P_BB)⁻¹, inverted in units of scale and kept in the channels' own."""
    size = len(covariance)
    for i in range(size):
        q = i // _BLOCK
        unit = quantities[_UNIT, m, q] = quantities[_SCALE, m, q] if quantities[_STARTED, m, q] > 0 else 1.0
        units[i] = unit * unit if i % _BLOCK == 1 else unit
    for i in range(size):
        for j in range(size):
            started = min(quantities[_STARTED, m, i // _BLOCK], quantities[_STARTED, m, j // _BLOCK]) > 0
            precision[i, j] = covariance[i, j] / (units[i] * units[j]) if started else 0.0
        # The last term keeps the matrix invertible in float64 where a wild reading has been learned.
        precision[i, i] += (_RIDGE if quantities[_USABLE, m, i // _BLOCK] else _VAST) + 1e-9 * precision[i, i]
    _invert(precision)
    for q in range(len(inverses)):
        at = _BLOCK * q
        for i in range(_BLOCK):
            for j in range(_BLOCK):
                inverses[q, i, j] = precision[at + i, at + j]
        _invert(inverses[q])
        ridge = _RIDGE if quantities[_USABLE, m, q] else _VAST
        quantities[_VARIANCE, m, q] = max(inverses[q, 0, 0] - ridge, 0.0) + 0.01**2
        for i in range(_BLOCK):
            for j in range(_BLOCK):
                inverses[q, i, j] *= units[at + i] * units[at + j]
    for i in range(size):
        for j in range(size):
            precision[i, j] /= units[i] * units[j]


@subroutine
def _invert(matrix: NDArray) -> None:
    """Gauss-Jordan, in place. A positive definite matrix needs no pivoting."""
    for k in range(len(matrix)):
        row, pivot = matrix[k], 1 / matrix[k, k]
        row[k] = 1
        for j in range(len(row)):
            row[j] *= pivot
        for i in range(len(matrix)):
            if i != k:
                other, factor = matrix[i], matrix[i, k]
                other[k] = 0
                for j in range(len(row)):
                    other[j] -= factor * row[j]


@subroutine
def _multiply(symmetric: NDArray, vector: NDArray, out: NDArray) -> None:
    for j in range(len(symmetric)):
        out[j] = 0
    for i in range(len(symmetric)):
        row, weight = symmetric[i], vector[i]
        for j in range(len(row)):
            out[j] += weight * row[j]


@subroutine
def _dot(left: NDArray, right: NDArray) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@subroutine
def _solve_gaps(
    m: int, slots: NDArray, precision: NDArray, crossed: NDArray, channels: NDArray, weights: NDArray
) -> None:
    """Each gap's weights on the features, and the variance that they leave."""
    for c in range(len(slots)):
        if slots[c, 0] == m and channels[_GAP_KNOWN, c]:
            _multiply(precision, crossed[c], weights[c])
            channels[_GAP_VARIANCE, c] = max(channels[_GAP_SQUARE, c] - _dot(crossed[c], weights[c]), 0.0)


@subroutine
def _pull(
    m: int, features: NDArray, mean: NDArray, precision: NDArray, quantities: NDArray, d: NDArray, u: NDArray
) -> None:
    """d, limited so that a wild reading spoils nothing beyond repair, and u = P d."""
    for i in range(len(features)):
        unit = quantities[_UNIT, m, i // _BLOCK] * (quantities[_STARTED, m, i // _BLOCK] > 0)
        limit = 400 * unit * unit if i % _BLOCK == 1 else 20 * unit
        d[i] = min(max(features[i] - mean[i], -limit), limit)
    _multiply(precision, d, u)


@subroutine
def _imply(
    m: int,
    features: NDArray,
    mean: NDArray,
    inverses: NDArray,
    quantities: NDArray,
    d: NDArray,
    u: NDArray,
    implied: NDArray,
) -> None:
    """Each quantity's features as the others imply them, its residual, and the others' novelty."""
    distance = _dot(d, u)
    for q in range(len(inverses)):
        at, own = _BLOCK * q, 0.0
        for i in range(_BLOCK):
            residual = _dot(inverses[q, i], u[at:])
            own += residual * u[at + i]
            implied[at + i] = mean[at + i] + d[at + i] - residual
        quantities[_RESIDUAL, m, q] = features[at] - implied[at]
        quantities[_NOVEL, m, q] = max(distance - own, 0.0)


@subroutine
def _measure_gaps(
    steady: NDArray,
    family: NDArray,
    slots: NDArray,
    centres: NDArray,
    weights: NDArray,
    shifts: NDArray,
    channels: NDArray,
) -> None:
    """Each gap and its departure from the expected; for one that cannot be measured, the expected and 0."""
    for c in range(len(family)):
        f = family[c]
        if f < 0:
            continue
        usual = channels[_GAP_MEAN, c] + _dot(weights[c], shifts[slots[c, 0]])
        gap = steady[c] - centres[f, 0]
        if not math.isfinite(gap) or centres[f, 1] + channels[_FAULTY, c] < 2:
            gap = usual
        elif centres[f, 1] == 2 and not channels[_FAULTY, c]:  # the median of two lies halfway
            gap *= 2
        if not channels[_GAP_KNOWN, c] and gap != usual:
            channels[_GAP_KNOWN, c] = 1
            channels[_GAP_MEAN, c] = usual = gap
        channels[_GAP, c], channels[_GAP_ERROR, c] = gap, gap - usual


@subroutine
def _write(
    c: int,
    facts: NDArray,
    fitted: bool,
    slow: float,
    heads: NDArray,
    slots: NDArray,
    partners: NDArray,
    features: NDArray,
    quantities: NDArray,
    channels: NDArray,
    lanes: NDArray,
) -> bool:
    """The channel's lanes. True if it stands apart from what is expected of it."""
    steady, scale, m, q = (
        facts[channel_statistics.STEADY, c],
        facts[channel_statistics.SCALE, c],
        slots[c, 0],
        slots[c, 1],
    )
    if not math.isfinite(steady):
        channels[_SLOW, c] = 0
        return False
    misfit, gap = quantities[_RESIDUAL, m, q] / scale, channels[_GAP_ERROR, c] / scale
    shift = misfit - quantities[_USUAL, m, q] / scale
    spread = math.sqrt(quantities[_VARIANCE, m, q]) * quantities[_UNIT, m, q] / scale
    gap_spread = math.sqrt(channels[_GAP_VARIANCE, c] / scale**2 + 0.005**2)
    others, trend = 0, 0.0
    for k in range(heads.shape[1]):
        if k != q and quantities[_USABLE, m, k]:
            others += 1
            trend += min(
                abs(features[m, _BLOCK * k] - features[m, _BLOCK * k + 3]) / quantities[_UNIT, m, k], 0.5
            )
    compared, novelty = lanes[channel_statistics.SIBLINGS, c] > 0, quantities[_NOVEL, m, q]
    surprise = (gap / gap_spread if compared else misfit / spread) / math.sqrt(1 + novelty / (8 * others + 8))
    channels[_SLOW, c] += slow * (steady - channels[_SLOW, c]) if channels[_SLOW, c] else steady
    lanes[_MISFIT, c], lanes[_SHIFT, c] = squash(10 * misfit), squash(10 * shift)
    lanes[_NOVELTY, c], lanes[_SPREAD, c] = 0.5 * math.log1p(novelty), squash(30 * spread)
    lanes[_GAP_MISFIT, c], lanes[_GAP_SPREAD, c] = squash(20 * gap), compared * squash(40 * gap_spread)
    lanes[_SURPRISE, c] = squash(0.3 * surprise)
    lanes[TREND, c] = squash(10 * (steady - channels[_SLOW, c]) / scale)
    lanes[OTHERS_TREND, c], lanes[_OTHERS, c] = squash(20 * trend / max(others, 1)), min(others, 6) / 3
    lanes[_STILLNESS, c] = squash(facts[channel_statistics.STILLNESS, c])
    lanes[_PARTNERS_MISFIT, c] = squash(
        20 * _partners_misfit(c, partners, facts[channel_statistics.SCALE], channels)
    )

    together = not compared or (slots[c, 2] and abs(shift) > 4 * _DEPARTED)
    away = abs(shift) if together else abs(lanes[channel_statistics.RESIDUAL, c]) / 100
    channels[_WORST, c] = max(channels[_WORST, c], min(away, 1.0)) * channels[_FAULTY, c]
    return away > max(_DEPARTED, 0.4 * channels[_WORST, c]) or (fitted and abs(surprise) > 4)


@subroutine
def _partners_misfit(c: int, partners: NDArray, scale: NDArray, channels: NDArray) -> float:
    count, total = 0, 0.0
    for other in partners[c]:
        if other >= 0 and scale[other] > 0:
            count += 1
            total += min(abs(channels[_GAP_ERROR, other]) / scale[other], 0.3)
    return total / max(count, 1)


@subroutine
def _enqueue(
    features: NDArray,
    implied: NDArray,
    scale: NDArray,
    partners: NDArray,
    quantities: NDArray,
    channels: NDArray,
    entry: NDArray,
    gap_entry: NDArray,
) -> None:
    for m in range(len(features)):
        for i in range(features.shape[1]):
            expected = implied[m, i] if quantities[_STARTED, m, i // _BLOCK] > 0 else math.nan
            entry[0, m, i] = features[m, i] if quantities[_USABLE, m, i // _BLOCK] else expected
            entry[1, m, i] = expected
    for c in range(len(partners)):
        # A whole engine at another setting than its siblings says nothing of how their gauges agree.
        apart = (
            partners.shape[1] > 1
            and partners[c, 1] >= 0
            and _partners_misfit(c, partners, scale, channels) > 0.08
        )
        gap_entry[1, c] = channels[_GAP, c] - channels[_GAP_ERROR, c] if channels[_GAP_KNOWN, c] else math.nan
        gap_entry[0, c] = channels[_GAP, c]
        if apart or channels[_FAULTY, c] or not channels[_GAP_KNOWN, c]:
            gap_entry[0, c] = gap_entry[1, c]


@routine
def _learn(
    tick_s: float,
    clock: NDArray,
    queue: NDArray,
    gap_queue: NDArray,
    slots: NDArray,
    mean: NDArray,
    covariance: NDArray,
    precision: NDArray,
    inverses: NDArray,
    quantities: NDArray,
    channels: NDArray,
    crossed: NDArray,
    pulls: NDArray,
    d: NDArray,
) -> None:
    """Welford's update with the oldest sample; and the residual that it has now, as the usual one of late."""
    size, oldest = mean.shape[1], int(clock[_LEARNED]) % len(queue)
    entry, gaps = queue[oldest, 0], gap_queue[oldest, 0]
    clock[_LEARNED] += 1
    clock[_SECONDS] = min(clock[_SECONDS] + tick_s, _MEMORY_S)
    rate, usual_rate = tick_s / clock[_SECONDS], max(1 / clock[_LEARNED], tick_s / 60)
    for m in range(len(mean)):
        for i in range(size):
            if math.isnan(entry[m, i]):
                entry[m, i] = mean[m, i]
        _pull(m, entry[m], mean[m], precision[m], quantities, d, pulls[m])
        for q in range(inverses.shape[1]):
            if quantities[_USABLE, m, q]:
                residual = _dot(inverses[m, q, 0], pulls[m, _BLOCK * q :])
                quantities[_USUAL, m, q] += usual_rate * (residual - quantities[_USUAL, m, q])
        for i in range(size):
            mean[m, i] += rate * d[i]
            row, weight = covariance[m, i], rate * d[i]
            for j in range(size):
                row[j] = (1 - rate) * (row[j] + weight * d[j])
        for c in range(len(slots)):
            if slots[c, 0] == m and math.isfinite(gaps[c]):
                limit = 2 * quantities[_UNIT, m, slots[c, 1]]
                gap = min(max(gaps[c] - channels[_GAP_MEAN, c], -limit), limit)
                channels[_GAP_MEAN, c] += rate * gap
                channels[_GAP_SQUARE, c] = (1 - rate) * (channels[_GAP_SQUARE, c] + rate * gap * gap)
                for j in range(size):
                    crossed[c, j] = (1 - rate) * (crossed[c, j] + rate * gap * d[j])
