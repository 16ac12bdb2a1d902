"""A reading that has stood far longer than on any flight that was fitted, while its siblings moved.

The network is shy of this, since among all machines many a healthy gauge stands as long. A lone
channel is left to the network: a regulated pressure stands for minutes, whatever is expected of it.
"""

import math
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import part
from ....kernels.structs import Doubles1, Record, Struct, by_field
from ..protocol import Finding, Standing
from .row import CurrentRow

_TOO_LONG = 1.6  # times the longest stillness, and times the channel's patience
_MISSED = 0.6  # in its lane: the expected value has moved by two and a half steps, which is no dither
_LEAST_ROWS = 160  # so that the network has had its say, which may be `open` or `short`
_IDLE, _ARMED, _FOUND = 0, 1, 2  # the stages of a stillness


class _Spell(Record):
    stage: float
    stillness: float  # at the last hop
    rows: float


class Stillness(Struct):
    """Only a stillness that began with the engine running and the channel sound counts."""

    REMEMBERED: ClassVar = {"_state": "stored"}
    hop: int
    patience: Doubles1
    spells: Annotated[NDArray, _Spell, 1]

    def __init__(self, patience: NDArray[np.float64], hop: int) -> None:
        self.patience, self.hop, self.spells = patience, hop, _Spell.zeros(len(patience))
        self.stored = by_field(self.spells)


@part
def find_stuck(stillness: Stillness, row: CurrentRow, k: int, standing: int) -> None:
    """At the end of a hop, for one channel."""
    c = row.columns[k]
    spell, facts, lanes = stillness.spells[k], row.facts[c], row.lanes[c]
    if facts.stillness <= spell.stillness:
        spell.stage, spell.rows = _ARMED, 0
    spell.stillness, spell.rows = facts.stillness, spell.rows + stillness.hop
    # With no speed to go by, as for the speed itself, a reading near its peak shows a running engine.
    turning = lanes.speed > 0 if lanes.speed != -1 else lanes.share_of_peak > 1
    if spell.stage == _ARMED and (
        row.status[c].is_faulty or not turning or standing & Standing.STOPPED.value
    ):
        spell.stage = _IDLE
    overdue = facts.stillness > stillness.patience[k] * _TOO_LONG and spell.rows > _LEAST_ROWS
    if spell.stage == _ARMED and overdue and lanes.siblings > 0 and lanes.missed > _MISSED:
        spell.stage = _FOUND
    if spell.stage == _FOUND and math.isfinite(facts.steady):
        row.status[c].finding = Finding.STUCK.value
