"""Periodic work, done a little at a time between messages, so that it delays no verdict."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

Steps = Iterator[None]  # a generator that yields wherever it may be interrupted


@dataclass
class _Chore:
    period_s: float
    begin: Callable[[], Steps | None]
    due: float


class Chores:
    """Those under way take turns. None begins again before it has finished."""

    def __init__(self) -> None:
        self._resting: list[_Chore] = []
        self._under_way: deque[tuple[_Chore, Steps]] = deque()
        self._next_due = math.inf

    def every(self, period_s: float, begin: Callable[[], Steps | None]) -> None:
        """`begin` is a generator function, or a plain one that is over in a moment. It is first due now."""
        self._rest(_Chore(period_s, begin, time.monotonic()))

    def hasten(self, begin: Callable[[], Steps | None]) -> None:
        """Make that chore due now, unless it is under way."""
        for chore in self._resting:
            if chore.begin == begin:
                chore.due = self._next_due = min(self._next_due, time.monotonic())

    @property
    def idle_s(self) -> float:
        """How long there is nothing to do."""
        return 0.0 if self._under_way else max(0.0, self._next_due - time.monotonic())

    def work(self, for_s: float) -> None:
        now = time.monotonic()
        if now >= self._next_due:
            chores, self._resting, self._next_due = self._resting, [], math.inf
            for chore in chores:
                if now < chore.due:
                    self._rest(chore)
                else:
                    chore.due = max(chore.due, now - chore.period_s / 2) + chore.period_s
                    self._under_way.append((chore, chore.begin() or iter(())))
        while self._under_way:
            chore, steps = turn = self._under_way.popleft()
            if next(steps, True):
                self._rest(chore)
            else:
                self._under_way.append(turn)
            if time.monotonic() - now >= for_s:
                return

    def _rest(self, chore: _Chore) -> None:
        self._resting.append(chore)
        self._next_due = min(self._next_due, chore.due)
