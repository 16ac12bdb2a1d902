"""Periodic work, done a little at a time between messages, so that it delays no verdict."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

Steps = Iterator[None]  # a generator that yields wherever it may be interrupted


@dataclass
class _Task:
    period_s: float
    begin: Callable[[], Steps | None]
    due: float


class PeriodicTasks:
    """Those under way take turns. None begins again before it has finished."""

    def __init__(self) -> None:
        self._resting: list[_Task] = []
        self._under_way: deque[tuple[_Task, Steps]] = deque()
        self._next_due = math.inf

    def every(self, period_s: float, begin: Callable[[], Steps | None]) -> None:
        """`begin` is a generator function, or a plain one that is over in a moment. It is first due now."""
        self._rest(_Task(period_s, begin, time.monotonic()))

    def hasten(self, begin: Callable[[], Steps | None]) -> None:
        """Make that task due now, unless it is under way."""
        for task in self._resting:
            if task.begin == begin:
                task.due = self._next_due = min(self._next_due, time.monotonic())

    @property
    def idle_s(self) -> float:
        """How long there is nothing to do."""
        return 0.0 if self._under_way else max(0.0, self._next_due - time.monotonic())

    def work(self, for_s: float) -> None:
        now = time.monotonic()
        if now >= self._next_due:
            tasks, self._resting, self._next_due = self._resting, [], math.inf
            for task in tasks:
                if now < task.due:
                    self._rest(task)
                else:
                    task.due = max(task.due, now - task.period_s / 2) + task.period_s
                    self._under_way.append((task, task.begin() or iter(())))
        while self._under_way:
            task, steps = turn = self._under_way.popleft()
            if next(steps, True):
                self._rest(task)
            else:
                self._under_way.append(turn)
            if time.monotonic() - now >= for_s:
                return

    def _rest(self, task: _Task) -> None:
        self._resting.append(task)
        self._next_due = min(self._next_due, task.due)
