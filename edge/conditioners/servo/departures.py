"""The long memory of a fitted servo: how its residuals have behaved, in units of their healthy spread.

Each cause leaves a residual of its own shape: a lag that of the speed, a wrong gain that of the position,
play that of the direction last moved in. So each residual is projected on such signatures (a score test),
over the last few seconds and over the last half minute. Its energy is followed too, in three bands, and so
is the pattern that it makes along the travel.
"""

import math
from collections.abc import Mapping
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from ....kernels.dot import dot
from ....kernels.jit import part
from ....kernels.structs import Doubles1, Doubles2, Doubles3, Record, Struct
from .expectation import HOP, Expectation
from .patterns import PLACES, Patterns, forget_patterns, pattern_of, visit

SIGNATURES = (
    "offset",
    "position",
    "speed",
    "recent",
    "play",
    "acceleration",
    "error",
    "way",
    "moving",
    "own",
)
COUNT = len(SIGNATURES)
_WAY = SIGNATURES.index("way")
_MOVEMENTS = tuple(map(SIGNATURES.index, ("position", "speed", "acceleration", "way")))
JOINT = 5  # the first signatures are also fitted together, to tell which of them explains the residual
BANDS = 3
# A target's scores: the projections and then the energies, each by memory; its two latest averages; and
# its pattern.
ENERGIES = 2 * COUNT
AVERAGES = ENERGIES + 3 * BANDS
PATTERN = AVERAGES + 2
SCORES = PATTERN + 1
LASTING = (*range(COUNT, ENERGIES), *range(AVERAGES - BANDS, AVERAGES), PATTERN)  # those of the long memory
_PAIRS = JOINT * (JOINT + 1) // 2
# A target's sums: the projections, the signatures' squares, the bands' energies, and these two.
_ENERGY, ALLOWANCE = 2 * COUNT + BANDS, 2 * COUNT + BANDS + 1
_CROSS = ALLOWANCE + 1  # and the products of the JOINT signatures
_SUMS = _CROSS + _PAIRS
_LEAST_ENERGY = 0.02  # so that a reading with no noise has a logarithm
# A healthy pattern, in squared spreads, for each half range of context or each neper of unlikeness. It was
# chosen on Cranfield's healthy tests and on simulated servos.
_PATTERN_DOUBT = 0.08
_GROSS, _SOUND_MEMORIES = 4.0, 2.0  # spreads, and short memories
_GLITCH = 6.0  # spreads; a residual beyond it is believed only as it lasts


class _ExpectedMotion(Record):
    """Of the expected response."""

    last: float
    speed: float
    pace: float
    trail: float
    play: float
    sound_hops: float  # in which it has moved since the last gross departure


class _Residual(Record):
    last: float
    quick: float
    slow: float


class Departures(Struct):
    """`memories` are the shares that one hop has in the short memory and in the long one."""

    REMEMBERED: ClassVar = {name: name for name in ("motion", "residuals", "sums", "flashes", "patterns")}
    memories: Doubles1
    usual: Doubles2  # targets × sums, in healthy running
    centres: Doubles2  # this and the next are targets × SCORES
    spreads: Doubles2
    whitening: Doubles3  # of each target's LASTING departures

    patterns: Patterns
    motion: _ExpectedMotion
    residuals: Annotated[NDArray, _Residual, 1]
    signature: Doubles1
    latest: Doubles2  # the sums of the last hop
    flashes: Doubles2  # the bands' energies over a hop or two
    sums: Doubles3  # memories × targets × sums
    scores: Doubles2  # before they are scaled
    departures: Doubles2  # and after
    distances: Doubles1  # of those that last, together (Mahalanobis's)
    shares: Doubles2  # memories × JOINT, of the response's residual
    unlikeness: float  # how far its movements over the long memory are from the fitted mix of them, in nepers
    work: Doubles2
    lasting: Doubles1

    def __init__(self, constants: Mapping[str, NDArray]) -> None:
        self.memories, self.usual = constants["memories"], constants["usual"]
        self.centres, self.spreads = constants["score_centres"], constants["score_spreads"]
        self.whitening, targets = constants["score_whitening"], len(constants["weights"])
        if self.memories.shape != (2,) or any(
            constants[name].shape != values.shape for name, values in self.unscaled(targets).items()
        ):
            raise ValueError("what it learned of a servo's residuals does not fit its channels")
        self.patterns, self.motion = Patterns(constants), _ExpectedMotion.zeros()
        self.residuals, self.signature = _Residual.zeros(targets), np.zeros(COUNT)
        self.latest, self.sums = np.zeros((targets, _SUMS)), np.zeros((2, targets, _SUMS))
        self.flashes = self.usual[:, 2 * COUNT : _ENERGY].copy()
        self.sums[:, :, 2 * COUNT : ALLOWANCE] = self.usual[:, 2 * COUNT : ALLOWANCE]
        self.scores, self.departures = np.zeros((2, targets, SCORES))
        self.distances, self.lasting = np.zeros(targets), np.zeros(len(LASTING))
        self.shares, self.work = np.zeros((2, JOINT)), np.zeros((JOINT, JOINT + 1))

    @staticmethod
    def unscaled(targets: int) -> dict[str, NDArray]:
        """The constants with which to start learning the true ones."""
        return {
            "usual": np.ones((targets, _SUMS)),
            "score_centres": np.zeros((targets, SCORES)),
            "score_spreads": np.ones((targets, SCORES)),
            "score_whitening": np.zeros((targets, len(LASTING), len(LASTING))),
            "patterns": np.zeros((targets, PLACES, 2)),
        }


@part
def _sign(it: Departures, of: Expectation, t: int, is_fresh: bool) -> None:
    motion, w, expected = it.motion, it.signature, of.expected[t, 0]
    if is_fresh:
        motion.last = motion.trail = expected
        motion.speed = motion.pace = motion.play = 0.0
    step, settling = expected - motion.last, of.habits.settling
    motion.last, motion.play = expected, min(max(motion.play + 25 * step, -1.0), 1.0)
    motion.speed += 0.5 * (step - motion.speed)
    motion.pace += (motion.speed - motion.pace) / (4 + settling)
    motion.trail += (expected - motion.trail) / (4 + 2 * settling)
    way = motion.speed / math.sqrt(motion.speed**2 + of.habits.creep**2)
    w[0], w[1], w[2], w[3] = 1.0, expected * (of.periods[0] == 0), motion.speed, expected - motion.trail
    w[4], w[5], w[6] = (
        motion.play,
        motion.speed - motion.pace,
        (of.commands[t] - expected) * of.habits.is_steered,
    )
    w[7], w[8], w[9] = way, abs(way), abs(w[5])


@part
def _add_row(it: Departures, of: Expectation, t: int, k: int) -> None:
    residual, sums, w, weight = it.residuals[k], it.latest[k], it.signature, 1 / of.spreads[t, k]
    limit = _GLITCH + 2 * abs(residual.last)
    r = residual.last = min(max((of.readings[t, k] - of.expected[t, k]) * weight, -limit), limit)
    residual.quick += 0.4 * (r - residual.quick)
    residual.slow += 0.08 * (r - residual.slow)
    if k:
        w[COUNT - 1] = of.expected[t, k]
    for j in range(COUNT):
        sums[j] += w[j] * weight * r
        sums[COUNT + j] += (w[j] * weight) ** 2
    sums[2 * COUNT] += (r - residual.quick) ** 2
    sums[2 * COUNT + 1] += (residual.quick - residual.slow) ** 2
    sums[2 * COUNT + 2] += residual.slow**2
    sums[_ENERGY] += r**2
    sums[ALLOWANCE] += (of.allowances[t, k] * weight) ** 2
    at = _CROSS
    for i in range(0 if k else JOINT):
        for j in range(i + 1):
            sums[at] += w[i] * w[j] * weight**2
            at += 1


@part
def _remember(it: Departures, of: Expectation) -> None:
    """The long memory fades slowly at rest."""
    moving = min(0.15 + 3 * of.state.activity / of.habits.usual_speed, 1.0) if of.habits.is_steered else 1.0
    for k in range(len(it.latest)):
        latest, short, long = it.latest[k], it.sums[0, k], it.sums[1, k]
        for j in range(_SUMS):
            latest[j] /= HOP
            short[j] += it.memories[0] * (latest[j] - short[j])
            long[j] += it.memories[1] * moving * (latest[j] - long[j])
        for band in range(BANDS):
            it.flashes[k, band] += 0.5 * (latest[2 * COUNT + band] - it.flashes[k, band])


@part
def _forgive(it: Departures, of: Expectation) -> None:
    """A gross trouble would take minutes to fade, so it is forgotten once the servo has moved soundly."""
    motion, now, lasting = it.motion, 0.0, 0.0
    for k in range(len(it.latest)):
        now, lasting = max(now, it.latest[k, _ENERGY]), max(lasting, it.sums[1, k, _ENERGY])
    moves = abs(motion.speed) > of.habits.creep or not of.habits.is_steered
    is_sound = now < min(_GROSS**2, lasting / 2)
    motion.sound_hops = (motion.sound_hops + moves) * is_sound
    if lasting > _GROSS**2 and motion.sound_hops * it.memories[0] > _SOUND_MEMORIES:
        forget_patterns(it.patterns)
        for sums in it.sums:
            for k in range(len(sums)):
                for j in range(_SUMS):
                    sums[k, j] = it.usual[k, j] * (j >= COUNT)


@part
def _scale(it: Departures, k: int, at: int, score: float, allowed: float) -> None:
    """`allowed` is the square of what the score may be for want of knowledge."""
    it.scores[k, at] = score
    it.departures[k, at] = (score - it.centres[k, at]) / math.sqrt(it.spreads[k, at] ** 2 + allowed)


@part
def _score(it: Departures, of: Expectation, k: int) -> None:
    usual, now = it.usual[k], it.latest[k, ALLOWANCE]
    # A healthy residual may have more energy than in fitting, by this share.
    rougher = 0.4 * min(of.distance, 1.0) + 1.5 * (1 - of.habits.is_steered)
    for memory in range(2):
        sums = it.sums[memory, k]
        for j in range(COUNT):
            # Noise grows as the root of the information, and a healthy change of the servo in step with it.
            x = sums[COUNT + j] / usual[COUNT + j]
            square = usual[COUNT + j] * (x * x + x + 0.1)
            allowed = sums[COUNT + j] * sums[ALLOWANCE] / square
            _scale(it, k, memory * COUNT + j, sums[j] / math.sqrt(square), allowed)
    for memory in range(3):
        allowance = it.sums[memory - 1, k, ALLOWANCE] if memory else now
        for band in range(BANDS):
            energy = it.sums[memory - 1, k, 2 * COUNT + band] if memory else it.flashes[k, band]
            extra = allowance * (0.02, 0.2, 1.0)[band] / (usual[2 * COUNT + band] + _LEAST_ENERGY)
            at = ENERGIES + memory * BANDS + band
            _scale(it, k, at, math.log(energy + _LEAST_ENERGY), 0.0)
            if it.departures[k, at] > 0:
                excused = math.log(1 + 4 * extra + rougher) / it.spreads[k, at]
                it.departures[k, at] = max(it.departures[k, at] - excused, 0.0)
    _scale(it, k, AVERAGES, it.residuals[k].quick, now)
    _scale(it, k, AVERAGES + 1, it.residuals[k].slow, now)
    pattern, allowance = pattern_of(it.patterns, k)
    allowed = (allowance / 2) ** 2 + _PATTERN_DOUBT**2 * (of.distance**2 + it.unlikeness**2)
    _scale(it, k, PATTERN, pattern, allowed)
    it.departures[k, PATTERN] = max(it.departures[k, PATTERN], 0.0)
    for j, at in enumerate(LASTING):
        it.lasting[j] = it.departures[k, at] if j < COUNT else max(it.departures[k, at], 0.0)
    total = 0.0
    for j in range(len(LASTING)):  # the whitening is triangular
        total += dot(it.lasting[: j + 1], it.whitening[k, j]) ** 2
    it.distances[k] = math.sqrt(total)


@part
def _share_out(it: Departures, memory: int) -> None:
    """Least squares on the JOINT signatures. A share is the signed size of a term, over the residual's."""
    sums, a, at = it.sums[memory, 0], it.work, _CROSS
    for i in range(JOINT):
        for j in range(i + 1):
            a[i, j] = a[j, i] = sums[at]
            at += 1
        a[i, i], a[i, JOINT] = 1.01 * a[i, i] + 1e-3 * it.usual[0, COUNT + i], sums[i]
    for i in range(JOINT):
        inverse = 1 / a[i, i]
        for below in range(i + 1, JOINT):
            factor = a[below, i] * inverse
            for j in range(i + 1, JOINT + 1):
                a[below, j] -= factor * a[i, j]
    for i in range(JOINT - 1, -1, -1):
        for j in range(i + 1, JOINT):
            a[i, JOINT] -= a[i, j] * a[j, JOINT]
        a[i, JOINT] /= a[i, i]
        it.shares[memory, i] = a[i, JOINT] * math.sqrt(sums[COUNT + i] / (sums[_ENERGY] + _LEAST_ENERGY))


@part
def explained(it: Departures, memory: int, k: int, j: int) -> float:
    """The correlation of a target's residual with one signature."""
    sums = it.sums[memory, k]
    return sums[j] / math.sqrt(
        (sums[COUNT + j] + 1e-3 * it.usual[k, COUNT + j]) * (sums[_ENERGY] + _LEAST_ENERGY)
    )


@part
def excitement(it: Departures, memory: int) -> float:
    """How much the servo should have moved of late, where 1 is usual."""
    return it.sums[memory, 0, COUNT + 2] / it.usual[0, COUNT + 2]


@part
def _unlikeness(it: Departures) -> float:
    sums, usual, total = it.sums[1, 0], it.usual[0], 0.0
    for j in _MOVEMENTS:
        share = (sums[COUNT + j] / usual[COUNT + j] + 1e-9) / (sums[COUNT] / usual[COUNT] + 1e-9)
        total += math.log(share + 0.01) ** 2
    return math.sqrt(total / len(_MOVEMENTS))


@part
def depart(it: Departures, of: Expectation, is_fresh: bool, counts: bool) -> None:
    """Take the hop that `of` has just taken. One that does not count leaves the memories as they are."""
    for k in range(len(it.latest)):
        for j in range(_SUMS):
            it.latest[k, j] = 0.0
        if is_fresh or not counts:
            it.residuals[k].last = it.residuals[k].quick = it.residuals[k].slow = 0.0
    for t in range(HOP):
        _sign(it, of, t, is_fresh and t == 0)
        for k in range(len(it.latest) if counts else 0):
            _add_row(it, of, t, k)
        visit(it.patterns, of, t, it.signature[_WAY] * counts)
    if counts:
        _remember(it, of)
        _forgive(it, of)
        it.unlikeness = _unlikeness(it)
        for k in range(len(it.latest)):
            _score(it, of, k)
        _share_out(it, 0)
        _share_out(it, 1)
