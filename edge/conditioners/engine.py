"""The engine's conditioner: each sensor in units of its noise, beside its gap to what the others imply.

A sensor is predicted by a ridge regression on the other sensors' recent logarithms (a gas path is
close to a product of powers). One bad sensor would spoil every prediction that uses it, so the
bundle holds a regression for each set of up to two sensors left out, and after every hop the set
that best explains the rest takes over.
"""

import functools
import math
from itertools import combinations
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...kernels.dot import dot
from ...kernels.jit import part
from ...kernels.structs import (
    Bools2,
    Doubles1,
    Doubles2,
    Doubles4,
    Floats3,
    Ints1,
    Record,
    Single,
    by_field,
)
from ...stream.channels.quantities import Quantity, quantity_of
from ..bundle.manifest import Manifest
from .protocol import BRIDGED_ROWS, FINEST_STEP, Conditioner, Doubt, Standing, write_lanes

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
_SIDE = 8  # samples on each side of a step
_STEP_MEMORY = 1 - 1 / 12_000  # a sample


class _Lanes(Record):
    signal: Single  # in units of noise
    residual: Single
    share_of_range: Single
    spread: Single  # of a healthy residual
    jumps: Single
    unusual: Single  # the residual's move from this engine's usual one
    calm_unusual: Single  # the same, averaged over calm moments
    steps: Single  # the sum of those that the signal has taken


LANES = len(_Lanes.FIELDS)


class _Rating(Record):
    """The regressions see ln(x − origin) − centre. Healthy readings lie from `least` to `most`."""

    low: float
    high: float
    noise: float
    origin: float
    centre: float
    least: float
    most: float


class _Reading(Record):
    held: float
    missing_run: float
    since_missing: float
    believed: float  # hops in which it has made sense
    started: float  # samples since a break, up to a hop
    slope: float
    standing: float  # the lane `calm_unusual`
    stepping: float  # the step that is under way
    stepped: float


class _Check(Record):
    """Of one sensor in the present hop."""

    unusable: bool
    gap: float  # from its prediction


@functools.cache
def exclusions(channels: int) -> NDArray[np.bool_]:
    """Sets × channels: none, each one and each pair left out."""
    sets = [chosen for size in range(3) for chosen in combinations(range(channels), size)]
    return np.array([[c in chosen for c in range(channels)] for chosen in sets])


def feature_count(channels: int) -> int:
    return 1 + len(RATES) * channels + channels * (channels + 1) // 2


@part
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


@part
def unrest(averages: NDArray, left_out: NDArray[np.bool_], but: int) -> float:
    """How fast the engine is changing, by the trusted sensors other than `but`."""
    total = 0.0
    for c in range(len(left_out)):
        if c != but and not left_out[c]:
            total += abs(averages[0, c] - averages[1, c]) + 0.5 * abs(averages[1, c] - averages[2, c])
    return total


class EngineConditioner(Conditioner):
    """Constants: `sensors`, with a row for each field of `_Rating`; `weights`, sets × 2 × channels ×
    features; and `spreads`, the same by 2: a healthy hop's mean residual is about spreads[0] + spreads[1] ×
    unrest, in units of noise."""

    REMEMBERED: ClassVar = {
        "_averages": "averages", "_state": "stored_readings", "_recent": "recent", "_usual": "usual",
        "_chosen": "chosen",
    }  # fmt: skip
    predicts = learns_health = True
    sets: Bools2
    weights: Doubles4
    spreads: Doubles4
    ratings: Annotated[NDArray, _Rating, 1]
    idling: Doubles1  # each reading at idle, if it is a lever or a speed; otherwise infinite
    readings: Annotated[NDArray, _Reading, 1]
    averages: Doubles2
    recent: Doubles2  # each signal's last samples
    usual: Doubles1  # the usual features, then the usual logarithms, then their weight
    chosen: Ints1  # the set in use
    # The rest is of the present hop: each row's features and then logarithms, and their means.
    rows: Doubles2
    means: Doubles1
    checks: Annotated[NDArray, _Check, 1]
    lanes: Annotated[NDArray, _Lanes, 2]
    lane_values: Floats3

    def __init__(self, manifest: Manifest, constants: dict[str, NDArray], channels: tuple[str, ...]) -> None:
        count, features = len(channels), feature_count(len(channels))
        super().__init__(manifest, channels, LANES * count)
        self.sets = exclusions(count)
        self.weights = constants["weights"].reshape(len(self.sets), 2, count, features)
        self.spreads = constants["spreads"].reshape(len(self.sets), 2, count, 2)
        self.ratings = _Rating.over(constants["sensors"].reshape(len(_Rating.FIELDS), count).T.copy())
        quantities = [quantity_of(name) for name in manifest.channels]
        self.abrupt_shares[~np.isin(quantities, Quantity.LEVER)], least = FINEST_STEP, self.ratings["least"]
        self.idling = np.where(np.isin(quantities, Quantity.SPEED), least, np.inf)
        self.idling = np.where(
            np.isin(quantities, Quantity.LEVER), least + 10 * self.ratings["noise"], self.idling
        )
        self.readings, self.checks = _Reading.zeros(count), _Check.zeros(count)
        self.readings["held"] = self.ratings["origin"] + np.exp(self.ratings["centre"])
        self.stored_readings = by_field(self.readings)
        self.averages, self.recent = np.zeros((len(RATES), count)), np.zeros((count, 2 * _SIDE))
        self.usual, self.chosen = np.zeros(features + count + 1), np.zeros(1, np.int64)
        self.rows, self.means = np.zeros((self.hop, features + count)), np.zeros(features + count)
        self.lane_values = np.zeros((self.hop, count, LANES), np.float32)
        self.lanes = _Lanes.over(self.lane_values)

    def is_sound(self) -> bool:
        return 0 <= int(self.chosen[0]) < len(self.sets)

    @staticmethod
    @part
    def condition(engine: "EngineConditioner") -> bool:
        for c in range(len(engine.readings) if engine.hops.fresh else 0):
            engine.readings[c].started, engine.readings[c].since_missing = 0, engine.window
        for h in range(engine.hops.count):
            _read(engine, h * engine.hop)
            misfit = _choose(engine)
            if engine.chosen[0] == 0:
                _learn_usual(engine.usual, engine.means, unrest(engine.averages, engine.sets[0], -1))
            _predict(engine, h * engine.hop)
            if misfit < _EXPLAINED:
                _believe(engine)
            _doubt(engine, engine.hops.doubts[h])
            _find_standings(engine, engine.hops.standings[h])
            for row in range(engine.hop):
                for c in range(len(engine.readings)):
                    write_lanes(engine.hops, h * engine.hop + row, c, engine.lane_values[row, c], LANES)
        return True


@part
def _read(engine: EngineConditioner, first: int) -> None:
    """Take in a hop: the lanes that need no prediction, and the regressions' inputs."""
    hop, averages, means, samples = engine.hop, engine.averages, engine.means, engine.hops.samples
    channels, features = len(engine.readings), engine.weights.shape[3]
    for j in range(len(means)):
        means[j] = 0
    for c in range(channels):
        engine.checks[c].unusable = False
    for i in range(hop):
        row = engine.rows[i]
        for c in range(channels):
            reading, rating, lanes = engine.readings[c], engine.ratings[c], engine.lanes[i, c]
            before = reading.held
            engine.checks[c].unusable |= not _hold(samples[first + i, c], rating, reading)
            log = row[features + c] = math.log(reading.held - rating.origin) - rating.centre
            if reading.started == 0:
                before = reading.held
            if reading.started < hop:  # the averages begin as a plain mean, not as one noisy sample
                for k in range(len(RATES)):
                    averages[k, c] += (log - averages[k, c]) / (reading.started + 1)
                reading.started += reading.missing_run == 0
            # A sensor's lag keeps true changes smooth, so a step beyond the recent slope is a fault's.
            jump = (reading.held - before) / rating.noise - reading.slope
            reading.slope += 0.3 * jump if abs(jump) < 5 else math.copysign(1.5, jump)
            lanes.jumps = math.copysign(min(max(abs(jump) - 4, 0.0), 20.0), jump)
            lanes.signal = (reading.held - rating.low) / rating.noise
            _follow_steps(lanes.signal, engine.recent[c], reading)
            lanes.steps = min(max(reading.stepped / 5, -3.0), 3.0)
            lanes.share_of_range = 2 * (reading.held - rating.low) / (rating.high - rating.low) - 1
        advance_features(row[features:], averages, row)
        for j in range(len(means)):
            means[j] += row[j] / hop
    for c in range(channels):
        engine.checks[c].unusable |= engine.readings[c].missing_run > BRIDGED_ROWS


@part
def _hold(value: float, rating: _Rating, reading: _Reading) -> bool:
    """Hold a reading, clipped to the sensor's range; False if it lay well outside."""
    reading.missing_run = 0 if math.isfinite(value) else reading.missing_run + 1
    reading.since_missing = 0 if reading.missing_run > BRIDGED_ROWS else reading.since_missing + 1
    if reading.missing_run:
        return True
    reading.held = min(max(value, rating.low), rating.high)
    return abs(reading.held - value) <= 0.02 * (rating.high - rating.low)


@part
def _follow_steps(signal: float, recent: NDArray, reading: _Reading) -> None:
    """Remember a step after it has left the window, since only that tells a small bias from a drift.

    A line is fitted on each side of the middle of the recent samples. A step is a gap between the lines
    while both fit; the corner of a true move bends one of them.
    """
    for i in range(2 * _SIDE - 1):
        recent[i] = recent[i + 1] if reading.started > 1 else signal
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
    reading.stepped *= _STEP_MEMORY
    # White noise of 1 gives a gap of 1 and a bend of 0.22.
    if gap**2 > 20 * max(misfit, 1.0) and misfit < 5 and abs(bend) < 0.6:
        reading.stepping = gap if abs(gap) > abs(reading.stepping) else reading.stepping
    else:
        reading.stepped += reading.stepping
        reading.stepping = 0


@part
def _choose(engine: EngineConditioner) -> float:
    """Take the set whose absence best explains this hop's means, and give its cost."""
    sets, spreads, means = engine.sets, engine.spreads, engine.means
    current, least = engine.chosen[0], math.inf
    channels, features = len(engine.readings), engine.weights.shape[3]
    for s in range(len(sets)):
        cost = 0.0 if s == current else _LOYALTY
        for c in range(channels):
            cost += _SUSPICION if sets[s, c] else 1e4 * engine.checks[c].unusable
        for c in range(channels):
            if cost >= least:
                break
            if sets[s, c]:
                continue
            moving = unrest(engine.averages, sets[s], c)
            noises_per_log = (engine.readings[c].held - engine.ratings[c].origin) / engine.ratings[c].noise
            for kind in range(2):
                gap = (means[features + c] - dot(engine.weights[s, kind, c], means)) * noises_per_log
                misfit = gap / (spreads[s, kind, c, 0] + spreads[s, kind, c, 1] * moving)
                cost += _WORST_MISFIT * math.log1p(misfit**2 / _WORST_MISFIT) / 2
        if cost < least:
            engine.chosen[0], least = s, cost
    return least


@part
def _learn_usual(usual: NDArray, means: NDArray, moving: float) -> None:
    """Average the calm hops in which no sensor is suspect.

    The regressions are linear, so these means give this engine's usual residual under any of them.
    """
    weight = 1 / (1 + (moving / _CALM) ** 2)
    # Quick at first and then very slow, so that a fault too slight to suspect is not soon made usual.
    usual[-1] = min(usual[-1] + weight * (1 + usual[-1] / 15), _USUAL_HOPS)
    for i in range(len(means)):
        usual[i] += weight / usual[-1] * (means[i] - usual[i])


@part
def _predict(engine: EngineConditioner, first: int) -> None:
    """Each sensor's expected value under the chosen set, and the lanes of its gap to that."""
    best, features, reconstructed = engine.chosen[0], engine.weights.shape[3], engine.hops.expected
    for c in range(len(engine.readings)):
        reading, rating, weights = engine.readings[c], engine.ratings[c], engine.weights[best, LEVEL, c]
        spreads = engine.spreads[best, LEVEL, c]
        spread = spreads[0] + spreads[1] * unrest(engine.averages, engine.sets[best], c)
        expected, habit = 0.0, engine.usual[features + c] - dot(weights, engine.usual)
        usual_ratio, log_spread, pull = math.exp(habit), math.log(spread), 0.0015 / (1 + (spread / 6) ** 2)
        for i in range(engine.hop):
            row, lanes = engine.rows[i], engine.lanes[i, c]
            expected = math.exp(min(dot(weights, row), 5.0) + rating.centre)
            reconstructed[first + i, c] = min(
                max(rating.origin + expected * usual_ratio, rating.low), rating.high
            )
            gap = math.exp(row[features + c] + rating.centre) - expected
            lanes.residual, lanes.spread = gap / rating.noise, log_spread
            lanes.unusual = min(max((gap - habit * expected) / rating.noise / 5, -4.0), 4.0)
            reading.standing += pull * min(max(lanes.unusual - reading.standing, -1.0), 1.0)
            lanes.calm_unusual = reading.standing
        engine.checks[c].gap = abs(reading.held - rating.origin - expected)


@part
def _believe(engine: EngineConditioner) -> None:
    """Until a sensor has made sense for a while, it is more likely in another unit than faulty.

    It makes sense when it agrees with the rest at a healthy value. So does a fault from the first
    sample, if it is the only sensor in doubt and sits at a rail or within a bias of its prediction.
    """
    left_out, doubted = engine.sets[engine.chosen[0]], 0
    for c in range(len(left_out)):
        reading = engine.readings[c]
        doubted += (
            reading.believed < _PROVEN and not _agrees(engine, c) and reading.missing_run <= BRIDGED_ROWS
        )
    for c in range(len(left_out)):
        reading, rating, check = engine.readings[c], engine.ratings[c], engine.checks[c]
        at_rail = min(reading.held - rating.low, rating.high - reading.held) <= 0.021 * (
            rating.high - rating.low
        )
        faulty = left_out[c] and not check.unusable and (at_rail or check.gap < _FOREIGN_GAP * rating.noise)
        if _agrees(engine, c) or (doubted == 1 and faulty):
            reading.believed = min(reading.believed + 1, _PROVEN)
        elif reading.believed < _PROVEN:
            reading.believed = max(reading.believed - 1, 0.0)


@part
def _agrees(engine: EngineConditioner, c: int) -> bool:
    rating = engine.ratings[c]
    healthy = rating.least - 5 * rating.noise <= engine.readings[c].held <= rating.most + 5 * rating.noise
    return healthy and not engine.sets[engine.chosen[0], c] and not engine.checks[c].unusable


@part
def _doubt(engine: EngineConditioner, doubts: NDArray[np.int8]) -> None:
    lost, missing = 0, False
    for c in range(len(doubts)):
        lost += engine.checks[c].unusable or engine.readings[c].believed < _PROVEN
        missing |= engine.readings[c].missing_run > BRIDGED_ROWS
    for c in range(len(doubts)):
        if engine.readings[c].since_missing < engine.window or (lost > 2 and missing):
            doubts[c] = Doubt.MISSING.value
        elif lost > 2 or engine.readings[c].believed != _PROVEN:
            doubts[c] = Doubt.FOREIGN.value
        else:
            doubts[c] = Doubt.NONE.value


@part
def _find_standings(engine: EngineConditioner, standings: NDArray[np.int8]) -> None:
    """It has been shut down if its lever is closed and its speeds are below idle, while some other sensor,
    such as the inlet's, still has a healthy reading."""
    is_off, is_alive = True, False
    for c in range(len(standings)):
        held, rating = engine.readings[c].held, engine.ratings[c]
        is_off &= held <= engine.idling[c]
        is_alive |= engine.idling[c] == math.inf and rating.least <= held <= rating.most
    for c in range(len(standings)):
        standings[c] = Standing.SHUT_DOWN.value * (is_off and is_alive)
