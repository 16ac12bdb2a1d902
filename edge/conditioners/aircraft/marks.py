"""Lanes that remember what a sudden fault leaves behind, after the moment itself has passed."""

import math
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import part
from ....kernels.structs import Doubles2, Ints2, Record, Struct, by_field
from ....stream.channels.layout import Layout
from .channel_statistics import MOST_SIBLINGS, nearest
from .row import CurrentRow
from .scalars import ranked, squash

_LEAST_JUMP = 0.02  # of scale
_KEPT = 1 - 1 / 96  # a sample, so that a mark fades as its cause leaves the window


class _Mark(Record):
    last: float  # reading
    step: float
    busy: float  # its recent steps, beyond its noise
    sum: float  # of its jumps
    sizes: float
    anchor: float  # what was expected of it when it last moved
    farthest: float  # that this has gone since
    their_steps: float  # its siblings', since it last moved
    their_trend: float


class Marks(Struct):
    """A jump is a step that neither the channel's siblings nor its engine's other gauges made with it. Their
    sum stands after a bias and cancels after a pulse. A frozen reading misses the moves expected of it, and
    sits out its siblings' steps and the changes of its engine's setting."""

    REMEMBERED: ClassVar = {"_state": "stored"}
    siblings: Ints2
    neighbours: Ints2
    marks: Annotated[NDArray, _Mark, 1]
    scratch: Doubles2

    def __init__(self, layout: Layout) -> None:
        self.siblings = nearest(layout.family, MOST_SIBLINGS)
        self.neighbours = nearest(np.array(layout.engines) + 1, 24)
        self.marks, self.scratch = _Mark.zeros(len(layout.family)), np.zeros((2, MOST_SIBLINGS))
        self.stored, self.marks["last"] = by_field(self.marks), np.nan


@part
def resume(state: Marks) -> None:
    for c in range(len(state.marks)):
        state.marks[c].last = math.nan


@part
def mark(state: Marks, row: CurrentRow) -> None:
    for c in range(len(state.marks)):
        own, facts, reading = state.marks[c], row.facts[c], row.status[c].reading
        step = (reading - own.last) / facts.scale
        own.step = min(max(step, -3.0), 3.0) if math.isfinite(step) else 0.0
        own.busy = max(0.6 * own.busy, abs(own.step) - 3 * facts.grain)
        if math.isfinite(reading) or math.isnan(facts.steady):
            own.last = reading
    for c in range(len(state.marks)):
        own, lanes, jump = state.marks[c], row.lanes[c], _jump(state, row, c)
        own.sum, own.sizes = _KEPT * own.sum + jump, _KEPT * own.sizes + abs(jump)
        lanes.jumped, lanes.jumping = squash(15 * own.sum), squash(8 * own.sizes)
        _follow_stillness(state, row, c)


@part
def _jump(state: Marks, row: CurrentRow, c: int) -> float:
    marks, scratch, count, jump = state.marks, state.scratch, 0, state.marks[c].step
    least = max(_LEAST_JUMP, 3 * row.facts[c].grain)
    for k in range(state.siblings.shape[1] if abs(jump) > least or row.lanes[c].frozen > 0.5 else 0):
        other = state.siblings[c, k]
        if other >= 0 and math.isfinite(row.facts[other].steady):
            scratch[0, count], scratch[1, count] = marks[other].step, row.lanes[other].frozen
            count += 1
    if count:
        row.lanes[c].siblings_frozen = ranked(scratch[1], count, count // 2)
        jump -= ranked(scratch[0], count, count // 2) * (jump != 0)
    if not abs(jump) > least:
        return 0.0
    busy = 0.0
    for k in range(state.neighbours.shape[1]):
        if state.neighbours[c, k] >= 0:
            busy = max(busy, marks[state.neighbours[c, k]].busy)
    return jump / (1 + (busy / abs(jump)) ** 2 * (4 if count < 2 else 1))


@part
def _follow_stillness(state: Marks, row: CurrentRow, c: int) -> None:
    own, lanes, facts, expected = state.marks[c], row.lanes[c], row.facts[c], row.status[c].expected
    move = (expected - own.anchor) / facts.scale
    if own.step or not math.isfinite(move):
        own.anchor, own.farthest, move = expected, 0, 0.0
    own.farthest = max(own.farthest, abs(move))
    lanes.missed = squash(0.3 * own.farthest / (facts.grain + 0.003))
    if own.step or math.isnan(facts.steady):
        own.their_steps = own.their_trend = 0
        return
    family_size = 0
    for k in range(state.siblings.shape[1]):
        if state.siblings[c, k] >= 0:
            family_size += 1
            own.their_steps += state.marks[state.siblings[c, k]].step != 0
    own.their_trend = lanes.stirred = max(own.their_trend, lanes.others_trend)
    if own.their_steps:
        lanes.outpaced = math.log1p(own.their_steps / family_size)
