"""What compiled code tells Python of a step: the few rows whose standing changed."""

from typing import NamedTuple

import numpy as np

from ...kernels.jit import part
from ...kernels.structs import Doubles2, Struct

LOST, REGAINED = -1, -2  # in place of a class, for a channel's samples
RESUMED, LAPSED = -3, -4  # and for a row's checking; its doubt is taken away from LAPSED


class Change(NamedTuple):
    """At this hop, a verdict row's diagnosis became the class `fault`, which is 0 for health; or a channel's
    samples were LOST or REGAINED; or the row's checking LAPSED or RESUMED. The evidence began at `since_s`.

    A hop of −1 is the break before the hops. One that `is_review` changes nothing: the diagnosis still
    stands, and is to be measured again.
    """

    hop: int
    row: int
    fault: int
    since_s: float
    confidence: float
    is_review: bool = False


class Changes(Struct):
    """Where compiled code notes them. Its caller sees that there is room."""

    noted: Doubles2
    count: int

    def __init__(self, room: int) -> None:
        self.noted = np.zeros((room, len(Change._fields)))

    def between(self, first: int, last: int) -> list[Change]:
        return [
            Change(int(hop), int(row), int(fault), since_s, confidence, bool(is_review))
            for hop, row, fault, since_s, confidence, is_review in self.noted[first:last].tolist()
        ]


@part
def note(changes: Changes, hop: int, row: int, fault: int, since_s: float, confidence: float) -> None:
    noted = changes.noted[changes.count]
    noted[0], noted[1], noted[2], noted[3], noted[4] = hop, row, fault, since_s, confidence
    noted[5] = False
    changes.count += 1
