"""Regroups blocks of any length into whole hops, so that how they were cut cannot matter."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...stream.block import Block


class Hops(NamedTuple):
    """Whole hops of samples, with the time and message of each hop's last sample.

    `fresh` says that they do not follow the hops before. Every `most_hops` hops are a round, which no
    Hops overruns, and `opening` says that these begin one.
    """

    samples: NDArray[np.float32]
    times: NDArray[np.float64]
    seqs: list[int | None]
    fresh: bool
    opening: bool


class Intake:
    REMEMBERED = ("_staged", "_count", "_fresh", "_round_rows")

    def __init__(self, hop: int, most_hops: int, columns: tuple[int, ...]) -> None:
        run = range(columns[0], columns[-1] + 1)  # a slice is copied several times faster than a selection
        self._hop = hop
        self._columns = slice(run.start, run.stop) if tuple(run) == tuple(columns) else np.array(columns)
        self._staged = np.zeros((hop * most_hops, len(columns)), np.float32)
        self._count = self._round_rows = 0
        self._fresh = True
        self._waiting: deque[tuple[Block, bool]] = deque()

    def is_sound(self) -> bool:
        whole_hops = self._round_rows % self._hop == 0
        return 0 <= self._count < self._hop and 0 <= self._round_rows < len(self._staged) and whole_hops

    def put(self, block: Block, follows: bool) -> None:
        """Queue a block, which is read in place: take all hops before its data changes."""
        self._waiting.append((block, follows))

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def take(self) -> Hops | None:
        """The next run of hops, or None once less than a hop is left. A break drops that remainder."""
        if not self._count and len(self._waiting) == 1:
            block, follows = self._waiting[0]
            if len(block.data) == self._hop:  # as a live message is, which need not be staged
                self._waiting.clear()
                samples = np.array(block.data[:, self._columns], np.float32, order="C")
                self._fresh |= not follows
                return self._hand_out(samples, [block.t0 + (self._hop - 1) * block.dt], [block.seq])
        times: list[float] = []
        seqs: list[int | None] = []
        room = len(self._staged) - self._round_rows
        while self._waiting and self._count < room:
            block, follows = self._waiting[0]
            if not follows:
                if times:
                    break
                self._count, self._fresh = 0, True
            rows = min(block.rows, room - self._count)
            self._staged[self._count : self._count + rows] = block.data[:rows, self._columns]
            for row in range((-self._count - 1) % self._hop, rows, self._hop):
                times.append(block.t0 + row * block.dt)
                seqs.append(block.seq)
            self._count += rows
            if rows == block.rows:
                self._waiting.popleft()
            else:
                self._waiting[0] = replace(block, t0=block.t0 + rows * block.dt, data=block.data[rows:]), True
        if not times:
            return None
        whole = len(times) * self._hop
        samples = self._staged[:whole].copy()
        if self._count > whole:
            self._staged[: self._count - whole] = self._staged[whole : self._count]
        self._count -= whole
        return self._hand_out(samples, times, seqs)

    def _hand_out(self, samples: NDArray[np.float32], times: list[float], seqs: list[int | None]) -> Hops:
        hops = Hops(samples, np.array(times), seqs, self._fresh, not self._round_rows)
        self._round_rows, self._fresh = (self._round_rows + len(samples)) % len(self._staged), False
        return hops
