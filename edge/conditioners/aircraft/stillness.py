"""A reading that has stood far longer than on any flight that was fitted, while its siblings moved.

The network is shy of this, since among all machines many a healthy gauge stands as long. A lone
channel is left to the network: a regulated pressure stands for minutes, whatever is expected of it.
"""

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import routine
from ..protocol import Standing
from . import channel_statistics, marks
from .impossible import FINDINGS

_STUCK = FINDINGS.index("stuck")
_TOO_LONG = 1.6  # times the longest stillness, and times the channel's patience, which makes it 2 or more
_MISSED = 0.6  # in its lane: the expected value has moved by two and a half steps, which is no dither
_LEAST_ROWS = 160  # so that the network has had its say, which may be `open` or `short`
_IDLE, _ARMED, _FOUND = range(3)


class Stillness:
    """Only a stillness that began with the engine running and the channel sound counts."""

    REMEMBERED = ("_state",)

    def __init__(self, columns: NDArray[np.int64], patience: NDArray[np.float64], hop: int) -> None:
        self._columns, self._patience, self._hop = columns, patience, hop
        self._state = np.zeros((3, len(columns)))

    def add_findings(
        self,
        lanes: NDArray[np.float32],
        facts: NDArray[np.float64],
        speeds: NDArray[np.float32],
        standings: NDArray[np.uint8],
        faulty: NDArray[np.bool_],
        findings: NDArray[np.int8],
    ) -> None:
        _find(
            lanes,
            facts,
            speeds,
            standings,
            faulty,
            self._columns,
            self._patience,
            self._hop,
            self._state,
            findings,
        )


@routine
def _find(
    lanes: NDArray[np.float32],
    facts: NDArray,
    speeds: NDArray[np.float32],
    standings: NDArray[np.uint8],
    faulty: NDArray[np.bool_],
    columns: NDArray[np.int64],
    patience: NDArray,
    hop: int,
    state: NDArray,
    findings: NDArray[np.int8],
) -> None:
    stages, before, rows = state[0], state[1], state[2]
    for h in range(len(findings)):
        t = (h + 1) * hop - 1
        for k, c in enumerate(columns):
            stillness = facts[t, channel_statistics.STILLNESS, c]
            if stillness <= before[k]:
                stages[k], rows[k] = _ARMED, 0
            before[k], rows[k] = stillness, rows[k] + hop
            # With no speed to go by, as for the speed itself, a reading near its peak shows a running engine.
            turning = (
                speeds[t, k] > 0 if speeds[t, k] != -1 else lanes[t, channel_statistics.SHARE_OF_PEAK, c] > 1
            )
            if stages[k] == _ARMED and (faulty[c] or not turning or standings[h, k] & Standing.STOPPED.value):
                stages[k] = _IDLE
            overdue = stillness > patience[k] * _TOO_LONG and rows[k] > _LEAST_ROWS
            left_behind = lanes[t, channel_statistics.SIBLINGS, c] > 0 and lanes[t, marks.MISSED, c] > _MISSED
            if stages[k] == _ARMED and overdue and left_behind:
                stages[k] = _FOUND
            if stages[k] == _FOUND and np.isfinite(facts[t, channel_statistics.STEADY, c]):
                findings[h, k] = _STUCK
