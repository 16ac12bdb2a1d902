"""All that happened to one source, in order: its blocks as they were fed, and marks between them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import msgpack
import numpy as np

from ..block import CLOCK_TOLERANCE_S, Block
from ..transport.wire import MAX_DT, MAX_T0, MIN_DT


@dataclass(frozen=True)
class Mark:
    """`value` is anything that MessagePack holds. With a `topic` it is a map, and viewers are shown it."""

    kind: str
    value: Any = None
    topic: str | None = None


Step = tuple[float, Block | Mark]  # with the Unix time of its turn: blocks of one turn were fed together


class Timeline:
    """Add `shift` to a source's time for one that begins as Unix time, and runs on where it steps back."""

    def __init__(self) -> None:
        self.shift = self.latest = 0.0
        self._ends: dict[tuple[str, ...], float] = {}

    def place(self, turn: float, block: Block) -> float:
        """The time of the block's first row."""
        end_s, due_s = block.end_s, self._ends.get(block.channels, -np.inf)
        if not self._ends or block.t0 + self.shift < due_s - max(CLOCK_TOLERANCE_S, block.dt):
            self.shift = max(self.latest - block.t0, turn - end_s)
        self._ends[block.channels] = end_s + self.shift
        self.latest = max(self.latest, end_s + self.shift)
        return block.t0 + self.shift


@dataclass(eq=False)
class Tape:
    """Each of `stretches` is a packed list of steps, and for each rate group a block of all the rows that
    the steps take in turn.

    A block is (turn, its group's place, seq, t0, dt, rows), and a mark (turn, kind, value).
    `origin_s` is the source's time at its earliest sample.
    """

    source: str
    origin_s: float = 0.0
    stretches: list[tuple[bytes, list[Block]]] = field(default_factory=list)

    def __iter__(self) -> Iterator[Step]:
        """Raises a ValueError, TypeError or LookupError for steps that no recorder wrote."""
        for steps, groups in self.stretches:
            taken = [0] * len(groups)
            for turn, what, *rest in msgpack.unpackb(steps, use_list=False):
                if not 0 <= turn <= MAX_T0 / 10:
                    raise ValueError("a time is out of range")
                if isinstance(what, str):
                    yield turn, Mark(what, rest[0])
                    continue
                (seq, t0, dt, rows), group = rest, groups[what]
                data = group.data[taken[what] : taken[what] + rows]
                # The pieces of a long message begin later than any message may.
                if not (0 < rows == len(data) and MIN_DT <= dt <= MAX_DT and abs(t0) <= 10 * MAX_T0):
                    raise ValueError("a block is out of range")
                taken[what] += rows
                yield turn, replace(group, t0=t0, dt=dt, data=data, seq=seq and int(seq))

    def shifted(self) -> Iterator[tuple[float, float, Block | Mark]]:
        """Each step, after what to add to the source's time for the time since its earliest sample."""
        timeline, first = Timeline(), None
        for turn, step in self:
            if isinstance(step, Block):
                timeline.place(turn, step)
                first = timeline.shift if first is None else first
            yield timeline.shift - (first or 0.0) - self.origin_s, turn, step
