"""At a high rate the network glances at each round's last window, and reads the rest only if need be.

A round is half a window long, so the glance holds all its samples, a spike of one among them too. If the
glance agrees with each row's standing diagnosis, it stands for the whole round. Otherwise every window is
judged, as at a low rate, and so is every round while evidence for a change is being gathered.
"""

from typing import Any

import numpy as np

from ...kernels.jit import part
from ...kernels.simd import copy
from ...kernels.structs import Floats2, Ints1, Struct
from ..conditioners.protocol import Doubt
from .rules import is_gathering, upholds
from .track import Track

_BEGUN, _GLANCED, _READ = STAGES = range(3)


class Glances(Struct):
    """The `count` windows that go to the network next, of a step with so many `windows` and `rows`.

    `found` takes its answers, and `places` has the row of the step's probabilities for each row of those.
    """

    count: int
    handles: Ints1
    ends: Ints1
    rows: int
    found: Floats2
    places: Ints1

    def __init__(self, windows: int, rows: int, classes: int) -> None:
        self.handles, self.ends = np.zeros((2, windows), np.int64)
        self.found, self.places = np.zeros((rows, classes), np.float32), np.zeros(rows, np.int64)


def advance(glances: Glances, step: Any, stage: int) -> int:
    """For `Step` to compile: take the network's answers, choose the next windows, and count their rows."""
    probabilities, classes, window = step.probabilities, step.probabilities.shape[1], 0
    for row in range(0 if stage == _BEGUN else glances.rows):
        copy(glances.found, row * classes, probabilities, glances.places[row] * classes, classes)
    glances.count = glances.rows = 0
    for i in range(0 if stage == _READ else step.count):
        track, at, rest = step.tracks[i], step.entries[i].first_probability, -1
        for h in range(step.entries[i].hops):
            rest += track.is_judged[h]
        size, is_calm = track.network_rows, track.intake.takes_rounds and not is_gathering(track.evidence)
        if stage == _BEGUN:
            for k in range(max(rest, 0) if is_calm else 0, rest + 1):
                _choose(glances, step, window + k, at + k * size, size)
        elif is_calm and rest > 0:
            is_enough = _is_enough(track, probabilities[at + rest * size :])
            for k in range(rest):
                if is_enough:
                    last, here = (at + rest * size) * classes, (at + k * size) * classes
                    copy(probabilities, last, probabilities, here, size * classes)
                else:
                    _choose(glances, step, window + k, at + k * size, size)
        window += rest + 1
    return glances.rows


@part
def _choose(glances: Glances, step: Any, window: int, place: int, size: int) -> None:
    glances.handles[glances.count], glances.ends[glances.count] = step.handles[window], step.ends[window]
    for row in range(size):
        glances.places[glances.rows + row] = place + row
    glances.count += 1
    glances.rows += size


@part
def _is_enough(track: Track, glance: Floats2) -> bool:
    """Whether the glance upholds the diagnosis of every row that has a verdict in the round."""
    for row in range(len(track.latest)):
        for h in range(0 if upholds(track.evidence, row, glance[row]) else track.hops.count):
            if track.hops.doubts[h, row] == Doubt.NONE.value:
                return False
    return True
