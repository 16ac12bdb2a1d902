"""What the network reads of a fitted servo. All is scaled by healthy running, so that servos look alike.

The first lanes have a value for each row: the command, the response, the two residuals and two speeds. The
other facts change only from hop to hop, so the four rows of a hop share them out, one each to a lane.
"""

import math
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import part
from ....kernels.simd import asinh, load, store
from ....kernels.structs import Floats1, Floats2, Record, Struct
from ....kernels.target import LANES as VECTOR
from ....kernels.target import whole_vectors
from .departures import (
    AVERAGES,
    COUNT,
    ENERGIES,
    JOINT,
    LASTING,
    SCORES,
    Departures,
    excitement,
    explained,
)
from .expectation import HOP, Expectation
from .following import Following

PLANES = ("command", "response", "response's residual", "effort's residual")  # the lanes that have a GADF
ROW_LANES, LANES = 6, 35
_FACTS = (LANES - ROW_LANES) * HOP
_BEATS, _GREATEST, _PEAK = (2 * SCORES + 2 * (JOINT + 6) + k for k in (3, 6, 11))  # the places of those facts
_IS_LASTING = np.isin(np.arange(SCORES), LASTING)


class _Rhythm(Record):
    """How the response has moved beside its expected value, and how regularly its residual changes sides."""

    trail: float
    expected_trail: float
    together: float  # the mean product of those two's movements, and the mean square of the second
    alone: float
    long_together: float
    long_alone: float
    side: float
    peak: float
    rows: float  # on this side
    half_period: float
    beats: float  # half periods in a row that were alike
    level: float  # the response's mean over the last hop, and its change from the hop before
    step: float
    novelty: float  # over the long memory


class ServoLanes(Struct):
    """`effort` is the target whose departures are shown. The four after it are the greatest departures."""

    REMEMBERED: ClassVar = {"rhythm": "rhythm", "effort": "effort"}
    rhythm: _Rhythm
    effort: int
    greatest_of_late: float
    greatest: float
    of_response: float
    of_effort: float
    values: Floats1  # the facts, and then each row's own lanes

    def __init__(self, targets: int) -> None:
        self.rhythm, self.effort, self._targets = _Rhythm.zeros(), min(targets - 1, 1), targets
        self.values = np.zeros(whole_vectors(LANES * HOP), np.float32)

    def is_sound(self) -> bool:
        return 0 <= self.effort < self._targets


def _fact(ring: NDArray[np.float32], place: int) -> NDArray[np.float32]:
    return np.sinh(ring[place % HOP :: HOP, ROW_LANES + place // HOP])


def greatest_departures(ring: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each hop of these ring rows, in healthy spreads."""
    return 2 * _fact(ring, _GREATEST)


def ringing(ring: NDArray[np.float32]) -> float:
    """The greatest regular swing of the response's residual in these ring rows, in healthy spreads."""
    return float(np.max(2 * _fact(ring, _PEAK), where=_fact(ring, _BEATS) > 3.5, initial=0))


@part
def _choose_effort(it: ServoLanes, found: Departures) -> None:
    """The one that has departed most. It also notes the greatest departures."""
    beating = min(it.rhythm.beats + 2, 1.5 * it.rhythm.peak)
    it.of_effort, it.greatest_of_late = 0.0, beating
    for k in range(len(found.departures)):
        own = found.distances[k]
        for j in range(SCORES):
            size = found.departures[k, j] if ENERGIES <= j < AVERAGES else abs(found.departures[k, j])
            own = max(own, size)
            if not _IS_LASTING[j]:
                it.greatest_of_late = max(it.greatest_of_late, size)
        if k == 0:
            it.of_response = max(own, beating)
        elif own > it.of_effort:
            it.effort, it.of_effort = k, own
    it.greatest = max(it.of_response, it.of_effort)


@part
def _write_rows(it: ServoLanes, of: Expectation, found: Departures, is_fresh: bool) -> None:
    rhythm, k, together, alone, level = it.rhythm, it.effort, 0.0, 0.0, 0.0
    if is_fresh:
        rhythm.trail = rhythm.level = of.readings[0, 0]
        rhythm.expected_trail = of.expected[0, 0]
    for t in range(HOP):
        reading, expected, weight = of.readings[t, 0], of.expected[t, 0], 1 / of.spreads[t, 0]
        moved, due = reading - rhythm.trail, expected - rhythm.expected_trail
        rhythm.trail, rhythm.expected_trail = rhythm.trail + 0.25 * moved, rhythm.expected_trail + 0.25 * due
        together, alone = together + moved * due * weight**2, alone + (due * weight) ** 2
        level += reading / HOP
        turns = 0.0 if of.periods[0] == 0 else of.commands[t]
        row = it.values[_FACTS + t * ROW_LANES :]
        row[0], row[1] = (of.commands[t] - turns) * of.habits.is_steered, reading - turns
        row[2], row[4], row[5] = (reading - expected) * weight / 2, moved * weight / 2, due * weight / 2
        row[3] = (of.readings[t, k] - of.expected[t, k]) / of.spreads[t, k] / 2 if k else 0.0

        swing = (moved - due) * weight
        rhythm.rows, rhythm.peak = rhythm.rows + 1, max(abs(swing), 0.98 * rhythm.peak)
        if swing * rhythm.side <= 0 and abs(swing) > max(1.0, 0.4 * rhythm.peak):
            is_alike = abs(rhythm.rows - rhythm.half_period) <= 1 + 0.25 * rhythm.half_period
            rhythm.beats = min(rhythm.beats + 1, 30.0) if is_alike else rhythm.beats / 3
            rhythm.side, rhythm.half_period, rhythm.rows = np.sign(swing), rhythm.rows, 0.0
    rhythm.level, rhythm.step = level, level - rhythm.level
    rhythm.novelty += found.memories[1] * (of.state.novelty - rhythm.novelty)
    rhythm.beats *= 1.0 if rhythm.rows < 2 * rhythm.half_period + 2 else 0.7
    rhythm.together += 0.4 * (together / HOP - rhythm.together)
    rhythm.alone += 0.4 * (alone / HOP - rhythm.alone)
    rhythm.long_together += found.memories[0] * (together / HOP - rhythm.long_together)
    rhythm.long_alone += found.memories[0] * (alone / HOP - rhythm.long_alone)


@part
def _write_facts(it: ServoLanes, of: Expectation, found: Departures, rule: Following) -> None:
    facts, k, rhythm, watch, at = it.values, it.effort, it.rhythm, rule.watch, 2 * SCORES
    for j in range(SCORES):
        facts[j], facts[SCORES + j] = found.departures[0, j] / 2, found.departures[k, j] / 2 * (k > 0)
    for memory in range(2):
        for j in range(JOINT):
            facts[at + j] = 2 * found.shares[memory, j]
        facts[at + 5], facts[at + 6] = 2 * explained(found, memory, 0, 2), 2 * explained(found, memory, 0, 4)
        for j in range(3):
            facts[at + 7 + j] = 2 * explained(found, memory, k, COUNT - 3 + j) * (k > 0)
        facts[at + 10] = 4 * excitement(found, memory)
        at += JOINT + 6
    facts[at], facts[at + 1] = 2 * (rhythm.together + 1) / (rhythm.alone + 1), rhythm.alone / 4
    facts[at + 2] = 2 * (rhythm.long_together + 1) / (rhythm.long_alone + 1)
    facts[_BEATS], facts[at + 4], facts[at + 5] = (
        rhythm.beats,
        rhythm.half_period / 4,
        min(rhythm.rows, 1e3) / 8,
    )
    facts[_GREATEST], facts[_GREATEST + 1] = it.greatest / 2, it.greatest_of_late / 2
    facts[at + 8] = 10 * (of.readings[HOP - 1, 0] - of.expected[HOP - 1, 0])
    facts[at + 9], facts[at + 10] = found.distances[0] / 2, found.distances[k] / 2 * (k > 0)
    facts[_PEAK] = rhythm.peak / 2
    facts[at + 12], facts[at + 13], facts[at + 14] = watch.waited / 4, watch.swings, watch.away_rows / 4
    facts[at + 15], facts[at + 16] = k > 0, rule.is_twin + of.habits.is_steered - 1
    facts[at + 17], facts[at + 18] = 0.1 / rule.dt, of.habits.settling / 4
    facts[at + 19] = of.weights[k, 6] - abs(of.weights[k, 5]) if k else 0.0  # above 0 if it has no sign
    # How far the healthy spreads can be trusted.
    facts[at + 20], facts[at + 21] = of.habits.looks / 10, 20 * of.habits.tolerance
    facts[at + 22], facts[at + 23] = of.state.novelty, 4 * of.distance
    facts[at + 24], facts[at + 25] = 100 * of.spreads[HOP - 1, 0], 10 * of.spreads[HOP - 1, k] * (k > 0)
    facts[at + 26], facts[at + 27] = 10 * found.unlikeness, 3 * rhythm.novelty
    # A jam and a slow runaway are both far from where they should be, and only this tells them apart.
    facts[at + 28] = rhythm.step / of.spread_weights[0, 0]
    facts[at + 29] = abs(facts[at + 28])


@part
def write_hop(
    it: ServoLanes, of: Expectation, found: Departures, rule: Following, is_fresh: bool, ring: Floats2
) -> None:
    """Fill the first rows of `ring`, from the hop that the others have just taken."""
    _write_rows(it, of, found, is_fresh)
    _choose_effort(it, found)
    _write_facts(it, of, found, rule)
    values = it.values
    for j in range(LANES * HOP):
        values[j] = min(max(values[j], -1e4), 1e4) if not math.isnan(values[j]) else 0.0
    for j in range(0, LANES * HOP, VECTOR):
        store(values, j, asinh(load(values, j)))
    for t in range(HOP):
        row = ring[t]
        for lane in range(ROW_LANES):
            row[lane] = values[_FACTS + t * ROW_LANES + lane]
        for lane in range(ROW_LANES, LANES):
            row[lane] = values[(lane - ROW_LANES) * HOP + t]
