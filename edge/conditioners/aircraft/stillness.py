"""A reading that has stood far longer than on any flight that was fitted, when it should have moved.

The network is shy of this, since among all machines many a healthy gauge stands as long. It should have
moved if its siblings did, or if it tells of a running engine's setting, which never quite rests. Any other
lone channel is left to the network: a regulated pressure stands for minutes, whatever is expected of it.
"""

import math
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import part
from ....kernels.structs import Bools1, Doubles1, Record, Struct, by_field
from ....stream.channels.quantities import Quantity
from ..protocol import Finding, Standing
from .channel_statistics import AT_REST
from .row import CurrentRow
from .scalars import squash

_TOO_LONG, _TOO_LONG_ALONE = 1.6, 3.0  # times the longest stillness, and times the channel's patience
_MISSED = 0.75  # in its lane: the expected value has moved by three steps, which is no dither or dead band
_RESTLESS = (Quantity.SPEED, Quantity.POWER, Quantity.FUEL_FLOW)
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
    is_restless: Bools1
    spells: Annotated[NDArray, _Spell, 1]

    def __init__(self, patience: NDArray[np.float64], quantities: tuple[Quantity, ...], hop: int) -> None:
        self.patience, self.hop, self.spells = patience, hop, _Spell.zeros(len(patience))
        self.stored, self.is_restless = by_field(self.spells), np.isin(quantities, _RESTLESS)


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
    if lanes.siblings > 0:
        too_long, should_move = _TOO_LONG, lanes.missed > _MISSED
    else:
        is_at_rest = lanes.level < squash(2 * AT_REST - 1)
        too_long, should_move = _TOO_LONG_ALONE, stillness.is_restless[k] and not is_at_rest
    overdue = facts.stillness > stillness.patience[k] * too_long and spell.rows > _LEAST_ROWS
    if spell.stage == _ARMED and overdue and should_move:
        spell.stage = _FOUND
    if spell.stage == _FOUND and math.isfinite(facts.steady):
        row.status[c].finding = Finding.STUCK.value
