"""Whether a residual repeats itself along the travel, as that of a pitted screw or a chipped tooth does.

The travel is cut into places, for each way of moving. A visit's roughness is the mean residual in a place,
less that of the last few places, and less what healthy runs had there. Noise differs from one visit to the
next and damage does not, so the mean product of each visit with the earlier ones is the energy of the new
pattern alone. That shows a pattern which is far smaller than the noise.
"""

from collections.abc import Mapping
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import part
from ....kernels.structs import Doubles2, Doubles3, Record, Struct
from .expectation import Expectation

_EACH_WAY = 128
PLACES = 2 * _EACH_WAY
_REACH = 1.1  # half ranges from the middle
_MOVING = 0.5  # of the way, which is −1 to 1
_TRAIL = 0.3  # the share of a visit in the level that the next is taken from
_ROUGHEST = 3.0  # spreads
_EARLIER_VISITS = 6  # to one place, in its memory
_VISITS = 2 * PLACES  # in the score's memory: twice there and back
_UNPROVEN = 0.4  # of that memory, so that the first few products count for little


class _Pass(Record):
    """One target's."""

    total: float  # this and the next are of the visit in hand
    allowed: float
    trail: float  # this and the next are of the last few visits
    allowed_trail: float
    product: float  # this and the next two are means over visits
    weight: float
    allowance: float


class Patterns(Struct):
    """While it is being fitted, `tallies` has room for the sums from which `healthy` is learned."""

    REMEMBERED: ClassVar = {name: name for name in ("passes", "seen", "place", "rows")}
    healthy: Doubles3  # targets × PLACES × the roughness, and what each unit of context adds
    tallies: Doubles3  # targets × PLACES × TALLIES
    passes: Annotated[NDArray, _Pass, 1]
    seen: Doubles2  # PLACES × the mean roughness of each target, and then the visits
    place: int
    rows: int  # of the visit in hand

    def __init__(self, constants: Mapping[str, NDArray]) -> None:
        self.healthy, self.tallies = constants["patterns"], np.zeros((0, 0, 0))
        self.passes, self.seen = _Pass.zeros(len(self.healthy)), np.zeros((PLACES, len(self.healthy) + 1))

    def is_sound(self) -> bool:
        return 0 <= self.place < PLACES and self.rows >= 0


TALLIES = 6  # with c the context and r the roughness: the sums of 1, c, c², r, r c and r²


@part
def _end_visit(it: Patterns, context: float) -> None:
    seen = it.seen[it.place]
    visits = seen[-1]
    for k in range(len(it.passes)):
        own, healthy = it.passes[k], it.healthy[k, it.place]
        own.trail += _TRAIL * (own.total / it.rows - own.trail)
        rough = min(max(own.total / it.rows - own.trail, -_ROUGHEST), _ROUGHEST)
        if len(it.tallies):
            for j, term in enumerate((1.0, context, context**2, rough, rough * context, rough**2)):
                it.tallies[k, it.place, j] += term
        rough, weight = rough - healthy[0] - healthy[1] * context, visits / (visits + 1)
        own.product += (weight * rough * seen[k] - own.product) / _VISITS
        own.weight += (weight - own.weight) / _VISITS
        own.allowed_trail += _TRAIL * (own.allowed / it.rows - own.allowed_trail)
        allowed = min((own.allowed / it.rows - own.allowed_trail) ** 2, _ROUGHEST**2)
        own.allowance += (allowed - own.allowance) / _VISITS
        seen[k] += (rough - seen[k]) / (visits + 1)
    seen[-1], it.rows = min(visits + 1, _EARLIER_VISITS), 0


@part
def visit(it: Patterns, of: Expectation, t: int, way: float) -> None:
    """Take a row of the hop that `of` has just taken. With a `way` of 0, it is in no place."""
    share = min(max((of.expected[t, 0] + _REACH) / (2 * _REACH), 0.0), 0.999)
    place = int(share * _EACH_WAY) + _EACH_WAY * (way > 0)
    is_moving = abs(way) > _MOVING and of.habits.is_steered > 0 and of.periods[0] == 0
    if it.rows and (place != it.place or not is_moving):
        _end_visit(it, of.context)
    if is_moving:
        for k in range(len(it.passes)):
            own, weight = it.passes[k], 1 / of.spreads[t, k]
            own.total = own.total * (it.rows > 0) + (of.readings[t, k] - of.expected[t, k]) * weight
            own.allowed = own.allowed * (it.rows > 0) + of.allowances[t, k] * weight
        it.place, it.rows = place, it.rows + 1


@part
def forget_patterns(it: Patterns) -> None:
    for seen in it.seen:
        seen[-1] = 0.0
    for own in it.passes:
        own.product = own.weight = own.trail = 0.0
    it.rows = 0


@part
def pattern_of(it: Patterns, k: int) -> tuple[float, float]:
    """The energy of a target's new pattern, and that of its allowance's roughness, in squared spreads."""
    own = it.passes[k]
    return own.product / (own.weight + _UNPROVEN), own.allowance / (own.weight + _UNPROVEN)
