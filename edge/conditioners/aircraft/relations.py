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
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import kernel, part
from ....kernels.structs import Doubles1, Doubles2, Doubles3, Doubles4, Ints1, Ints2, Record, Struct, by_field
from ....stream.channels.layout import Layout
from .channel_statistics import MOST_SIBLINGS, nearest
from .row import CurrentRow
from .scalars import ranked, squash

BLOCK = 4  # features of a quantity
_MOST_QUANTITIES = 12  # in one regression, whose cost is their square
_TICK_S = 2.0  # between the samples that are learned
_DELAY_S, _DELAY_ROWS = 240.0, 56  # whichever is longer: a drift takes about that to raise its alarm
_MEMORY_S = 3 * 3600.0
_TICKS_A_SOLVE = 8
_SLOW_S = 150.0  # of the slow averages
_RIDGE, _VAST = 1e-3, 1e4  # in squared scales; the first was best on the training flights
_DEPARTED = 0.05  # of scale: half of the least fault


class _Clock(Record):
    rows: float
    queued: float  # ticks
    learned: float
    seconds: float  # that what has been learned counts for


class _Quantity(Record):
    started: float  # 1 once it has been read; until then −1 if other flights knew it, or else 0
    usable: float
    scale: float
    unit: float  # its scale at the last solve
    residual: float
    novelty: float  # of the others
    usual: float  # residual
    variance: float


class _Gap(Record):
    """A channel's gap to its family's median, and the rest of what is kept of it."""

    mean: float
    square: float
    known: float
    variance: float  # that the features leave
    now: float
    error: float
    slow: float  # an average of its reading
    worst: float  # of its departure, while it is faulty
    faulty: float


class _Slot(Record):
    """Where a channel is a quantity."""

    regression: int
    quantity: int
    is_median: int  # of its family


class _Centre(Record):
    median: float
    trusted: int  # the members that made it; with none, the faulty ones do
    scale: float


@dataclass(frozen=True, eq=False)
class Moments:
    """Of `seconds` of samples: each regression's features, and each channel's gap with them."""

    seconds: float
    mean: NDArray[np.float64]
    covariance: NDArray[np.float64]
    gap_mean: NDArray[np.float64]
    gap_variance: NDArray[np.float64]
    gap_covariance: NDArray[np.float64]


class Relations(Struct):
    """Most arrays have an entry for each regression. A queue has two for a tick: as read, and as expected."""

    REMEMBERED: ClassVar = {
        "_clock": "clock", "_features": "features", "_mean": "mean", "_covariance": "covariance",
        "_precision": "precision", "_inverses": "inverses", "_quantities": "stored_quantities",
        "_channels": "stored_gaps", "_crossed": "crossed", "_gap_weights": "gap_weights", "_queue": "queue",
        "_gap_queue": "gap_queue",
    }  # fmt: skip
    dt: float
    tick: int  # rows
    fitted: bool
    family: Ints1
    members: Ints2  # of each family
    partners: Ints2
    heads: Ints2  # a channel of each quantity
    slots: Annotated[NDArray, _Slot, 1]
    centres: Annotated[NDArray, _Centre, 1]
    clock: _Clock
    quantities: Annotated[NDArray, _Quantity, 2]
    features: Doubles2
    mean: Doubles2
    covariance: Doubles3
    precision: Doubles3
    inverses: Doubles4
    shifts: Doubles2  # d
    pulls: Doubles2  # u
    implied: Doubles2
    gaps: Annotated[NDArray, _Gap, 1]
    crossed: Doubles2  # each gap's covariance with the features
    gap_weights: Doubles2
    queue: Doubles4
    gap_queue: Doubles3
    scratch: Doubles1

    def __init__(self, layout: Layout, dt: float) -> None:
        self.dt, self.tick, self.family = dt, max(1, round(_TICK_S / dt)), np.array(layout.family)
        families = (np.flatnonzero(self.family == f).tolist() for f in range(max(layout.family) + 1))
        self.members = _table([members[: MOST_SIBLINGS + 1] for members in families])
        self.partners, (self.heads, self.slots) = nearest(layout.place, MOST_SIBLINGS), _quantities(layout)
        count, (regressions, most) = len(self.family), self.heads.shape
        size, delay = BLOCK * most, round(max(_DELAY_S / dt, _DELAY_ROWS) / self.tick)
        self.clock, self.centres = _Clock.zeros(), _Centre.zeros(len(self.members))
        self.quantities, self.gaps = _Quantity.zeros(regressions, most), _Gap.zeros(count)
        self.stored_quantities, self.stored_gaps = by_field(self.quantities), by_field(self.gaps)
        self.features, self.mean, self.shifts, self.pulls, self.implied = np.zeros((5, regressions, size))
        self.covariance, self.precision = np.zeros((2, regressions, size, size))
        self.inverses = np.zeros((regressions, most, BLOCK, BLOCK))
        self.crossed, self.gap_weights = np.zeros((2, count, size))
        self.queue, self.gap_queue = np.zeros((delay, 2, regressions, size)), np.zeros((delay, 2, count))
        self.scratch = np.zeros(max(size, MOST_SIBLINGS + 1))

    def is_sound(self) -> bool:
        learned, queued = float(self.clock["learned"]), float(self.clock["queued"])
        return 0 <= learned <= queued <= min(learned + len(self.queue) + 1, 2**53)

    def finish(self) -> Moments:
        """Learn what still waits. A quantity or a gap that was never read has a mean of NaN."""
        _learn_all(self)
        started = np.repeat(self.quantities["started"] > 0, BLOCK, axis=1)
        gap_mean = np.where(self.gaps["known"] > 0, self.gaps["mean"], np.nan)
        return Moments(
            float(self.clock["seconds"]), np.where(started, self.mean, np.nan), self.covariance.copy(),
            gap_mean, self.gaps["square"].copy(), self.crossed.copy(),
        )  # fmt: skip

    def assume(self, moments: Moments) -> None:
        self.fitted, self.clock["seconds"] = True, moments.seconds
        self.mean[:], self.covariance[:] = np.nan_to_num(moments.mean), moments.covariance
        self.quantities["started"] = -1.0 * np.isfinite(moments.mean[:, ::BLOCK])
        self.gaps["known"], self.gaps["mean"] = np.isfinite(moments.gap_mean), np.nan_to_num(moments.gap_mean)
        self.gaps["square"], self.crossed[:] = moments.gap_variance, moments.gap_covariance


def _table(rows: list[list[int]]) -> NDArray[np.int64]:
    table = np.full((len(rows), max(map(len, rows), default=0)), -1)
    for padded, row in zip(table, rows, strict=True):
        padded[: len(row)] = row
    return table


def _quantities(layout: Layout) -> tuple[NDArray[np.int64], NDArray]:
    """A channel of each quantity of each regression, and each channel's slot."""
    engines_of = defaultdict(set)
    for family, engine in zip(layout.family, layout.engines, strict=True):
        engines_of[family].add(engine)
    by_engine: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for c, (family, engine) in enumerate(zip(layout.family, layout.engines, strict=True)):
        by_engine[engine][family if family >= 0 and len(engines_of[family]) == 1 else -1 - c].append(c)
    heads: list[list[int]] = []
    slots = _Slot.zeros(len(layout.family))
    for quantities in (list(found.values()) for found in by_engine.values()):
        for some in np.array_split(np.arange(len(quantities)), -(-len(quantities) // _MOST_QUANTITIES)):
            for slot, q in enumerate(some):
                slots[quantities[q]] = len(heads), slot, len(quantities[q]) > 1
            heads.append([quantities[q][0] for q in some])
    return _table(heads), slots


@part
def distrust(relations: Relations, row: CurrentRow) -> None:
    """What waits to be learned of a newly faulty channel or quantity is replaced by what was expected."""
    slots, queue, gap_queue = relations.slots, relations.queue, relations.gap_queue
    for c in range(len(slots)):
        gap, m, q = relations.gaps[c], slots[c].regression, slots[c].quantity
        is_new = is_whole = row.status[c].is_faulty and gap.faulty == 0
        gap.faulty, gap.worst = row.status[c].is_faulty, 0.0 if is_new else gap.worst
        for other in range(len(slots) if is_new else 0):
            is_whole &= (
                row.status[other].is_faulty or slots[other].regression != m or slots[other].quantity != q
            )
        for tick in range(len(queue) if is_new else 0):
            gap_queue[tick, 0, c] = gap_queue[tick, 1, c]
            for i in range(BLOCK * q, BLOCK * (q + is_whole)):
                queue[tick, 0, m, i] = queue[tick, 1, m, i]


@part
def relate(relations: Relations, row: CurrentRow) -> None:
    """Write its lanes, better each expected value, and say which channels stand apart."""
    clock, dt = relations.clock, relations.dt
    _find_centres(relations, row)
    due = clock.rows % (relations.tick * _TICKS_A_SOLVE) == 0
    for m in range(len(relations.heads)):
        if _take(relations, row, m) or due:
            _solve(relations, m)
        _pull(relations, m, relations.features[m], relations.shifts[m])
        _imply(relations, m)
    _measure_gaps(relations, row)
    experience = 0.5 * math.log1p(clock.seconds / 60)
    for c in range(len(relations.slots)):
        slot, lanes, status = relations.slots[c], row.lanes[c], row.status[c]
        quantity = relations.quantities[slot.regression, slot.quantity]
        status.is_apart, lanes.experience = _write(relations, row, c, dt / _SLOW_S), experience
        if lanes.siblings == 0:
            status.expected = row.facts[c].steady - quantity.residual + quantity.usual
        elif slot.is_median and abs(lanes.shift) > 1 and lanes.novelty < 1.5:
            status.expected -= (
                quantity.residual
            )  # the whole family has moved, and the rest of the engine has not
    clock.rows += 1
    if clock.rows % relations.tick == 0:
        # Until the queue has filled, half of what has been seen is learned.
        if clock.learned < max(clock.queued + 1 - len(relations.queue), clock.queued // 2):
            _learn(relations)
        _enqueue(relations, row)


@part
def _find_centres(relations: Relations, row: CurrentRow) -> None:
    members, scratch = relations.members, relations.scratch
    for f in range(len(members)):
        centre = relations.centres[f]
        centre.median, centre.trusted = math.nan, 0
        for any_will_do in range(2):
            count = 0
            for k in range(members.shape[1]):
                c = members[f, k]
                if (
                    c >= 0
                    and math.isfinite(row.facts[c].steady)
                    and (any_will_do or not relations.gaps[c].faulty)
                ):
                    scratch[count], centre.scale = row.facts[c].steady, row.facts[c].scale
                    count += 1
            if count:
                centre.median = 0.5 * (ranked(scratch, count, count // 2) + scratch[(count - 1) // 2])
                centre.trusted = 0 if any_will_do else count
                break


@part
def _take(relations: Relations, row: CurrentRow, m: int) -> bool:
    """Bring a regression's features up to date. True if a quantity has become usable, or ceased to be."""
    features, dt, changed = relations.features[m], relations.dt, False
    fast, slow = min(dt / min(15.0, 15 * math.sqrt(dt)), 1.0), dt / _SLOW_S
    for q in range(relations.heads.shape[1]):
        c, at, quantity = relations.heads[m, q], BLOCK * q, relations.quantities[m, q]
        if c < 0:
            continue
        value, scale = row.facts[c].steady, row.facts[c].scale
        usable = math.isfinite(value) and not relations.gaps[c].faulty
        if relations.slots[c].is_median:
            centre = relations.centres[relations.family[c]]
            value, scale, usable = centre.median, centre.scale, centre.trusted > 0
        if math.isfinite(value):
            features[at], features[at + 1] = value, value * value
            if quantity.started <= 0 or usable > quantity.usable:
                features[at + 2] = features[at + 3] = value  # so that no fault lingers in the averages
            features[at + 2] += fast * (value - features[at + 2])
            features[at + 3] += slow * (value - features[at + 3])
            for i in range(at, at + BLOCK * (quantity.started == 0)):
                relations.mean[m, i] = features[i]
            changed |= quantity.started <= 0
            quantity.started, quantity.scale = 1, scale
        changed |= usable != quantity.usable
        quantity.usable = usable
    return changed


@part
def _solve(relations: Relations, m: int) -> None:
    """P and each (P_BB)⁻¹, inverted in units of scale and kept in the channels' own. Then each gap's weights
    on the features, and the variance that they leave."""
    covariance, precision, units = relations.covariance[m], relations.precision[m], relations.scratch
    quantities, size = relations.quantities[m], len(covariance)
    for i in range(size):
        quantity = quantities[i // BLOCK]
        unit = quantity.unit = quantity.scale if quantity.started > 0 else 1.0
        units[i] = unit * unit if i % BLOCK == 1 else unit
    for i in range(size):
        for j in range(size):
            started = quantities[i // BLOCK].started > 0 and quantities[j // BLOCK].started > 0
            precision[i, j] = covariance[i, j] / (units[i] * units[j]) if started else 0.0
        # The last term keeps the matrix invertible in float64 where a wild reading has been learned.
        precision[i, i] += (_RIDGE if quantities[i // BLOCK].usable else _VAST) + 1e-9 * precision[i, i]
    _invert(precision)
    for q in range(len(quantities)):
        at, inverse = BLOCK * q, relations.inverses[m, q]
        for i in range(BLOCK):
            for j in range(BLOCK):
                inverse[i, j] = precision[at + i, at + j]
        _invert(inverse)
        quantities[q].variance = (
            max(inverse[0, 0] - (_RIDGE if quantities[q].usable else _VAST), 0.0) + 0.01**2
        )
        for i in range(BLOCK):
            for j in range(BLOCK):
                inverse[i, j] *= units[at + i] * units[at + j]
    for i in range(size):
        for j in range(size):
            precision[i, j] /= units[i] * units[j]
    for c in range(len(relations.gaps)):
        gap, crossed, weights = relations.gaps[c], relations.crossed[c], relations.gap_weights[c]
        if relations.slots[c].regression == m and gap.known:
            _multiply(precision, crossed, weights)
            gap.variance = max(gap.square - _dot(crossed, weights, 0), 0.0)


@part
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


@part
def _multiply(symmetric: NDArray, vector: NDArray, out: NDArray) -> None:
    for j in range(len(symmetric)):
        out[j] = 0
    for i in range(len(symmetric)):
        row, weight = symmetric[i], vector[i]
        for j in range(len(row)):
            out[j] += weight * row[j]


@part
def _dot(left: NDArray, right: NDArray, start: int) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[start + i]
    return total


@part
def _pull(relations: Relations, m: int, features: NDArray, d: NDArray) -> None:
    """d, limited so that a wild reading spoils nothing beyond repair, and u = P d."""
    for i in range(len(features)):
        quantity = relations.quantities[m, i // BLOCK]
        unit = quantity.unit * (quantity.started > 0)
        limit = 400 * unit * unit if i % BLOCK == 1 else 20 * unit
        d[i] = min(max(features[i] - relations.mean[m, i], -limit), limit)
    _multiply(relations.precision[m], d, relations.pulls[m])


@part
def _imply(relations: Relations, m: int) -> None:
    """Each quantity's features as the others imply them, its residual, and the others' novelty."""
    d, u, implied = relations.shifts[m], relations.pulls[m], relations.implied[m]
    distance = _dot(d, u, 0)
    for q in range(relations.heads.shape[1]):
        at, own, quantity = BLOCK * q, 0.0, relations.quantities[m, q]
        for i in range(BLOCK):
            residual = _dot(relations.inverses[m, q, i], u, at)
            own += residual * u[at + i]
            implied[at + i] = relations.mean[m, at + i] + d[at + i] - residual
        quantity.residual = relations.features[m, at] - implied[at]
        quantity.novelty = max(distance - own, 0.0)


@part
def _measure_gaps(relations: Relations, row: CurrentRow) -> None:
    """Each gap and its departure from the expected; for one that cannot be measured, the expected and 0."""
    for c in range(len(relations.gaps)):
        if relations.family[c] < 0:
            continue
        gap, centre = relations.gaps[c], relations.centres[relations.family[c]]
        usual = gap.mean + _dot(relations.gap_weights[c], relations.shifts[relations.slots[c].regression], 0)
        now = row.facts[c].steady - centre.median
        if not math.isfinite(now) or centre.trusted + gap.faulty < 2:
            now = usual
        elif centre.trusted == 2 and not gap.faulty:  # the median of two lies halfway
            now *= 2
        if not gap.known and now != usual:
            gap.known = 1
            gap.mean = usual = now
        gap.now, gap.error = now, now - usual


@part
def _write(relations: Relations, row: CurrentRow, c: int, slow: float) -> bool:
    """The channel's lanes. True if it stands apart from what is expected of it."""
    slot, gap, lanes = relations.slots[c], relations.gaps[c], row.lanes[c]
    steady, scale = row.facts[c].steady, row.facts[c].scale
    if not math.isfinite(steady):
        gap.slow = 0
        return False
    quantities, features = relations.quantities[slot.regression], relations.features[slot.regression]
    own = quantities[slot.quantity]
    misfit, error = own.residual / scale, gap.error / scale
    shift = misfit - own.usual / scale
    spread = math.sqrt(own.variance) * own.unit / scale
    gap_spread = math.sqrt(gap.variance / scale**2 + 0.005**2)
    others, trend = 0, 0.0
    for k in range(len(quantities)):
        if k != slot.quantity and quantities[k].usable:
            others += 1
            trend += min(abs(features[BLOCK * k] - features[BLOCK * k + 3]) / quantities[k].unit, 0.5)
    compared = lanes.siblings > 0
    surprise = (error / gap_spread if compared else misfit / spread) / math.sqrt(
        1 + own.novelty / (8 * others + 8)
    )
    gap.slow += slow * (steady - gap.slow) if gap.slow else steady
    lanes.misfit, lanes.shift = squash(10 * misfit), squash(10 * shift)
    lanes.novelty, lanes.spread = 0.5 * math.log1p(own.novelty), squash(30 * spread)
    lanes.gap_misfit, lanes.gap_spread = squash(20 * error), compared * squash(40 * gap_spread)
    lanes.surprise, lanes.trend = squash(0.3 * surprise), squash(10 * (steady - gap.slow) / scale)
    lanes.others_trend, lanes.others = squash(20 * trend / max(others, 1)), min(others, 6) / 3
    lanes.stillness = squash(row.facts[c].stillness)
    lanes.partners_misfit = squash(20 * _partners_misfit(relations, row, c))

    together = not compared or (slot.is_median and abs(shift) > 4 * _DEPARTED)
    away = abs(shift) if together else abs(lanes.residual) / 100
    # It rises slowly, or a change of power would lift it so far that the fault itself seemed small.
    gap.worst = (gap.worst + min(slow, 1.0) * max(min(away, 1.0) - gap.worst, 0.0)) * gap.faulty
    return away > max(_DEPARTED, 0.4 * gap.worst) or (relations.fitted and abs(surprise) > 4)


@part
def _partners_misfit(relations: Relations, row: CurrentRow, c: int) -> float:
    count, total = 0, 0.0
    for k in range(relations.partners.shape[1]):
        other = relations.partners[c, k]
        if other >= 0 and row.facts[other].scale > 0:
            count += 1
            total += min(abs(relations.gaps[other].error) / row.facts[other].scale, 0.3)
    return total / max(count, 1)


@part
def _enqueue(relations: Relations, row: CurrentRow) -> None:
    newest, partners = int(relations.clock.queued) % len(relations.queue), relations.partners
    entry, gap_entry = relations.queue[newest], relations.gap_queue[newest]
    relations.clock.queued += 1
    for m in range(entry.shape[1]):
        for i in range(entry.shape[2]):
            quantity = relations.quantities[m, i // BLOCK]
            expected = relations.implied[m, i] if quantity.started > 0 else math.nan
            entry[0, m, i] = relations.features[m, i] if quantity.usable else expected
            entry[1, m, i] = expected
    for c in range(len(partners)):
        # A whole engine at another setting than its siblings says nothing of how their gauges agree.
        apart = partners.shape[1] > 1 and partners[c, 1] >= 0 and _partners_misfit(relations, row, c) > 0.08
        gap = relations.gaps[c]
        expected = gap.now - gap.error if gap.known else math.nan
        gap_entry[0, c] = expected if apart or gap.faulty or not gap.known else gap.now
        gap_entry[1, c] = expected


@kernel
def _learn_all(relations: Relations) -> None:
    while relations.clock.learned < relations.clock.queued:
        _learn(relations)


@part
def _learn(relations: Relations) -> None:
    """Welford's update with the oldest sample; and the residual that it has now, as the usual one of late."""
    clock, d, size = relations.clock, relations.scratch, relations.mean.shape[1]
    tick_s = relations.tick * relations.dt
    oldest = int(clock.learned) % len(relations.queue)
    clock.learned += 1
    clock.seconds = min(clock.seconds + tick_s, _MEMORY_S)
    rate, usual_rate = tick_s / clock.seconds, max(1 / clock.learned, tick_s / 60)
    for m in range(len(relations.mean)):
        entry, mean, quantities = relations.queue[oldest, 0, m], relations.mean[m], relations.quantities[m]
        for i in range(size):
            entry[i] = mean[i] if math.isnan(entry[i]) else entry[i]
        _pull(relations, m, entry, d)
        for q in range(len(quantities)):
            if quantities[q].usable:
                residual = _dot(relations.inverses[m, q, 0], relations.pulls[m], BLOCK * q)
                quantities[q].usual += usual_rate * (residual - quantities[q].usual)
        for i in range(size):
            mean[i] += rate * d[i]
            _blend(relations.covariance[m, i], rate, rate * d[i], d)
        for c in range(len(relations.gaps)):
            gap, slot, learned = relations.gaps[c], relations.slots[c], relations.gap_queue[oldest, 0, c]
            if slot.regression == m and math.isfinite(learned):
                limit = 2 * quantities[slot.quantity].unit
                shift = min(max(learned - gap.mean, -limit), limit)
                gap.mean += rate * shift
                gap.square = (1 - rate) * (gap.square + rate * shift * shift)
                _blend(relations.crossed[c], rate, rate * shift, d)


@part
def _blend(covariances: NDArray, rate: float, weight: float, d: NDArray) -> None:
    for j in range(len(covariances)):
        covariances[j] = (1 - rate) * (covariances[j] + weight * d[j])
