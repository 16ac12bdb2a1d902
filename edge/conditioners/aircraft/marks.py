"""Lanes that remember what a sudden fault leaves behind, after the moment itself has passed."""

import math

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import routine
from ....stream.channels.layout import Layout
from . import channel_statistics, relations
from .scalars import ranked, squash

LANES = relations.LANES + 6
_JUMPED, _JUMPING, MISSED, _SIBLINGS_FROZEN, _OUTPACED, _STIRRED = range(relations.LANES, LANES)

_LAST, _STEP, _BUSY, _SUM, _SIZES, _ANCHOR, _FARTHEST, _THEIR_STEPS, _THEIR_TREND = range(9)
_LEAST_JUMP = 0.02  # of scale
_KEPT = 1 - 1 / 96  # a sample, so that a mark fades as its cause leaves the window


class Marks:
    """A jump is a step that neither the channel's siblings nor its engine's other gauges made with it. Their
    sum stands after a bias and cancels after a pulse. A frozen reading misses the moves expected of it, and
    sits out its siblings' steps and the changes of its engine's setting."""

    REMEMBERED = ("_state",)

    def __init__(self, layout: Layout) -> None:
        self._siblings = channel_statistics.nearest(layout.family, channel_statistics.MOST_SIBLINGS)
        self._neighbours = channel_statistics.nearest(np.array(layout.engines) + 1, 24)
        self._state = np.zeros((9, len(layout.family)))
        self.resume()

    def resume(self) -> None:
        self._state[_LAST] = np.nan

    def process(
        self, samples: NDArray[np.float32], observed: channel_statistics.Observed, lanes: NDArray[np.float32]
    ) -> None:
        _mark(
            samples, observed.facts, observed.expected, self._siblings, self._neighbours, self._state, lanes
        )


@routine
def _mark(
    samples: NDArray[np.float32],
    facts: NDArray,
    expected: NDArray[np.float32],
    siblings: NDArray[np.int64],
    neighbours: NDArray[np.int64],
    state: NDArray,
    lanes: NDArray[np.float32],
) -> None:
    channels, scratch = samples.shape[1], np.empty((2, channel_statistics.MOST_SIBLINGS))
    family_sizes = (siblings >= 0).sum(axis=1)
    for t in range(len(samples)):
        for c in range(channels):
            step = (samples[t, c] - state[_LAST, c]) / facts[t, channel_statistics.SCALE, c]
            state[_STEP, c] = min(max(step, -3.0), 3.0) if math.isfinite(step) else 0.0
            state[_BUSY, c] = max(
                0.6 * state[_BUSY, c], abs(state[_STEP, c]) - 3 * facts[t, channel_statistics.GRAIN, c]
            )
            if math.isfinite(samples[t, c]) or math.isnan(facts[t, channel_statistics.STEADY, c]):
                state[_LAST, c] = samples[t, c]
        for c in range(channels):
            count, jump = 0, state[_STEP, c]
            least = max(_LEAST_JUMP, 3 * facts[t, channel_statistics.GRAIN, c])
            if abs(jump) > least or lanes[t, channel_statistics.FROZEN, c] > 0.5:
                for other in siblings[c]:
                    if other >= 0 and math.isfinite(facts[t, channel_statistics.STEADY, other]):
                        scratch[0, count], scratch[1, count] = (
                            state[_STEP, other],
                            lanes[t, channel_statistics.FROZEN, other],
                        )
                        count += 1
            if count:
                lanes[t, _SIBLINGS_FROZEN, c] = ranked(scratch[1], count, count // 2)
                jump -= ranked(scratch[0], count, count // 2) * (jump != 0)
            if abs(jump) > least:
                busy = 0.0
                for other in neighbours[c]:
                    busy = max(busy, state[_BUSY, other]) if other >= 0 else busy
                jump /= 1 + (busy / abs(jump)) ** 2 * (4 if count < 2 else 1)
            else:
                jump = 0.0
            state[_SUM, c] = _KEPT * state[_SUM, c] + jump
            state[_SIZES, c] = _KEPT * state[_SIZES, c] + abs(jump)
            move = (expected[t, c] - state[_ANCHOR, c]) / facts[t, channel_statistics.SCALE, c]
            if state[_STEP, c] or not math.isfinite(move):
                state[_ANCHOR, c], state[_FARTHEST, c], move = expected[t, c], 0, 0.0
            state[_FARTHEST, c] = max(state[_FARTHEST, c], abs(move))
            if state[_STEP, c] or math.isnan(facts[t, channel_statistics.STEADY, c]):
                state[_THEIR_STEPS, c] = state[_THEIR_TREND, c] = 0
            else:
                for other in siblings[c]:
                    state[_THEIR_STEPS, c] += other >= 0 and state[_STEP, other] != 0
                state[_THEIR_TREND, c] = max(state[_THEIR_TREND, c], lanes[t, relations.OTHERS_TREND, c])
                if state[_THEIR_STEPS, c]:
                    lanes[t, _OUTPACED, c] = math.log1p(state[_THEIR_STEPS, c] / family_sizes[c])
                lanes[t, _STIRRED, c] = state[_THEIR_TREND, c]
            lanes[t, _JUMPED, c] = squash(15 * state[_SUM, c])
            lanes[t, _JUMPING, c] = squash(8 * state[_SIZES, c])
            lanes[t, MISSED, c] = squash(
                0.3 * state[_FARTHEST, c] / (facts[t, channel_statistics.GRAIN, c] + 0.003)
            )
