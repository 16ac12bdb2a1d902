"""Rows placed in time and sorted into rate groups as they come, by the rules for a whole table."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..block import Block
from ..log import in_runs
from .detect import blocks_of
from .held_commands import HeldCommands
from .limits import MAX_MISSING_ROWS
from .recording import Channel, Group, Unreadable
from .tables.clock import ClockFit, Times, fit_of, recorder_fit_of, restarts
from .tables.rates import rate_groups, skips_rows

Samples = NDArray[np.float32]

_ROUGH_ROWS = 32  # show the rate of a jittered clock
_KEPT_ROWS = 1024  # the rate is fitted again to these
_NEW_RATE = 0.1  # once so many rows have given the rate, a smaller change is only drift
_SLOW_VALUES = 4  # show whether a column is slower than its table
_SLOW_WAIT_S, _SLOW_WAIT_ROWS = 4.5, 16  # for those, at the start
_DOUBT_S = 2.0  # of wall time, for the rows that tell a gap from a stray stamp; under the daemon's silence


def shows_its_rates(stamps: Times, data: Samples) -> bool:
    """Whether these first rows of a table are enough."""
    steps, present = np.diff(stamps), ~np.isnan(data)
    is_steady = len(steps) >= 2 and np.ptp(steps) < 0.02 * steps.min()
    if not is_steady and (len(stamps) < _ROUGH_ROWS or np.count_nonzero(steps) < 3):
        return False
    has_holes = (np.logical_or.accumulate(present) & ~present).any(axis=0)
    may_be_slow = (has_holes & (present.sum(axis=0) < _SLOW_VALUES)).any()
    return not may_be_slow or (float(np.ptp(stamps)) >= _SLOW_WAIT_S and len(stamps) >= _SLOW_WAIT_ROWS)


class _LiveGroup:
    """The `columns` of one rate. Its rows wait only while their clock may have skipped some."""

    def __init__(
        self, columns: list[int], stamps: Times, data: Samples, fit: ClockFit, start_s: float
    ) -> None:
        self.columns, self.fit = columns, fit
        self._start_s, self._count = start_s, 0
        self._past, self._stamps, self._data = stamps[:0], stamps[:0], data[:0]
        self._fitted, self._refit_in = len(stamps), len(stamps) + min(len(stamps), _KEPT_ROWS)
        self._doubted_at, self._first_s = math.inf, stamps[0]

    @property
    def due_s(self) -> float:
        return self._start_s + self._count * self.fit.dt

    def time_of(self, stamp: float) -> float:
        return self.due_s - self.fit.dt + stamp - self._past[-1]

    def add(self, stamps: Times, data: Samples) -> None:
        self._stamps, self._data = np.concatenate([self._stamps, stamps]), np.concatenate([self._data, data])
        self._refit_in -= len(stamps)
        if self._refit_in <= 0:
            self._refit(np.concatenate([self._past, self._stamps])[-_KEPT_ROWS:])

    def _refit(self, stamps: Times) -> None:
        self._refit_in = len(stamps)
        with suppress(Unreadable):
            fit = recorder_fit_of(stamps) if self.fit.in_whole_seconds else fit_of(stamps)[0]
            if self._fitted < _KEPT_ROWS or abs(fit.dt / self.fit.dt - 1) > _NEW_RATE:
                if fit.dt != self.fit.dt:
                    self._start_s, self._count = self.due_s, 0
                self.fit, self._fitted = fit, len(stamps)

    def take(self, now: float) -> tuple[Times, Samples, list[float]]:
        """The times and rows that are no longer in doubt, and when runs begin. A `now` of ∞ takes all."""
        if not len(self._stamps):
            return self._stamps, self._data, []
        before = self._past[-2 * self.fit.reach :]
        stamps = np.concatenate([before, self._stamps])
        missing = self.fit.missing_rows(stamps - stamps[0])[len(before) :]
        skips = np.flatnonzero(missing)
        runs = restarts(stamps, self._first_s, self.fit.dt) - len(before)
        runs = runs[(runs >= 0) & (not self.fit.in_whole_seconds)]
        doubted = np.union1d(skips[skips > len(missing) - self.fit.reach], runs[runs == len(missing) - 1])
        rows = doubted[0] if len(doubted) and now < self._doubted_at + _DOUBT_S else len(missing)
        if rows:
            self._doubted_at = math.inf
        if rows < len(missing):
            self._doubted_at = min(self._doubted_at, now)
        slots, data = self._count + np.arange(rows) + missing[:rows].cumsum(), self._data[:rows]
        begun_s = self._start_s + slots[runs[runs < rows]] * self.fit.dt
        if rows and 0 < missing[0] <= MAX_MISSING_ROWS:
            slots, data = np.r_[self._count, slots], np.vstack([np.full_like(data[:1], np.nan), data])
        self._count = int(slots[-1]) + 1 if rows else self._count
        self._past = np.concatenate([self._past, self._stamps[:rows]])[-_KEPT_ROWS:]
        self._stamps, self._data = self._stamps[rows:], self._data[rows:]
        return self._start_s + slots * self.fit.dt, data, begun_s.tolist()


class _Turns:
    """Joins the rows of columns that are sampled at one rate, but in turn."""

    def __init__(self, columns: list[int], dt: float) -> None:
        self._columns, self._dt = columns, dt
        self._stamp = -math.inf
        self._row: Samples | None = None

    def joined(self, stamps: Times, data: Samples, is_last: bool) -> tuple[Times, Samples]:
        done = []
        for stamp, row in zip(stamps, data, strict=True):
            if self._row is not None and not 0 <= stamp - self._stamp < 0.95 * self._dt:
                done.append((self._stamp, self._row))
                self._row = None
            if self._row is None:
                self._stamp, self._row = stamp, row
            self._row = np.fmax(self._row, row)
            if not np.isnan(self._row[self._columns]).any():
                done.append((self._stamp, self._row))
                self._row = None
        if is_last and self._row is not None:
            done.append((self._stamp, self._row))
        rows = np.array([row for _, row in done], np.float32).reshape(-1, data.shape[1])
        return np.array([stamp for stamp, _ in done]), rows


class LiveRates:
    """The first rows give the groups, and are then added like any others. Times begin at `start_s`.

    A column that is still blank goes with the fastest group, until its values show that it is slower.
    """

    def __init__(
        self, channels: tuple[Channel, ...], stamps: Times, data: Samples, is_recorder: bool, start_s: float
    ) -> None:
        self._channels = channels
        self._groups: list[_LiveGroup] = []
        self._turns: dict[_LiveGroup, _Turns] = {}
        self._unseen = np.zeros(len(channels), bool)
        self._recent = stamps[:0], data[:0]
        if is_recorder:
            self._groups.append(_LiveGroup([], stamps, data, recorder_fit_of(stamps), start_s))
        else:
            self._unseen = (~np.isnan(data)).sum(axis=0) < _SLOW_VALUES
            for group in rate_groups(stamps, channels, data, np.arange(len(stamps))):
                self._open(group, stamps, data, start_s + group.times[0])
        self._regroup()

    @property
    def due_s(self) -> float:
        return max(group.due_s for group in self._groups)

    def blocks(
        self, source: str, chosen: set[str], commands: HeldCommands, stamps: Times, data: Samples, now: float
    ) -> list[Block]:
        """What can go now, of these rows and earlier ones, in the `chosen` channels."""
        taken, restarted = list[Group](), dict[Channel, list[float]]()
        present = ~np.isnan(data)
        for group in self._groups:
            own = present[:, group.columns].any(axis=1)
            if turns := self._turns.get(group):
                group.add(*turns.joined(stamps[own], data[own], now == math.inf))
            else:
                own |= ~present.any(axis=1) & (group is self._groups[0])
                group.add(stamps[own], data[own])
            times, rows, runs = group.take(now)
            if len(times):
                channels = tuple(self._channels[column] for column in group.columns)
                taken.append(Group(group.fit.dt, times, channels, rows[:, group.columns]))
                restarted |= dict.fromkeys(channels, runs)
        if self._unseen.any() and len(stamps):
            self._find_slower(stamps, data)
        return [
            block
            for held in commands.beside_responses(taken)
            for block in in_runs(list(blocks_of(source, held, chosen)), restarted[held.channels[0]])
        ]

    def _open(self, group: Group, stamps: Times, data: Samples, start_s: float) -> None:
        columns = [self._channels.index(channel) for channel in group.channels]
        own = ~np.isnan(data[:, columns]).all(axis=1)
        turns = _Turns(columns, group.dt) if own.sum() > 1.5 * len(group.times) else None
        stamps = turns.joined(stamps[own], data[own], True)[0] if turns else stamps[own]
        fit = ClockFit(group.dt, 4, group.dt / 2)
        with suppress(Unreadable):
            fit = fit_of(stamps)[0]._replace(dt=group.dt) if len(stamps) > 1 else fit
        self._groups.append(_LiveGroup(columns, stamps, data, fit, start_s))
        if turns:
            self._turns[self._groups[-1]] = _Turns(columns, group.dt)

    def _regroup(self) -> None:
        slower = {column for group in self._groups[1:] for column in group.columns}
        self._groups[0].columns = [c for c in range(len(self._channels)) if c not in slower]
        self._unseen[list(slower)] = False

    def _find_slower(self, stamps: Times, data: Samples) -> None:
        is_news = not np.isnan(data[:, self._unseen]).all()
        stamps = np.concatenate([self._recent[0], stamps])[-_KEPT_ROWS:]
        data = np.concatenate([self._recent[1], data])[-_KEPT_ROWS:]
        self._recent = stamps, data
        if not is_news:
            return
        present = ~np.isnan(data)
        shown = np.flatnonzero(self._unseen & (present.sum(axis=0) >= _SLOW_VALUES))
        if any(skips_rows(present[:, column]) for column in shown):
            fastest, unseen = self._groups[0], {self._channels[c] for c in np.flatnonzero(self._unseen)}
            with suppress(Unreadable):
                for group in rate_groups(stamps, self._channels, data, np.arange(len(stamps)))[1:]:
                    if own := tuple(channel for channel in group.channels if channel in unseen):
                        due = stamps[0] + group.times[-1] + group.dt
                        self._open(replace(group, channels=own), stamps, data, fastest.time_of(due))
            self._regroup()
        self._unseen[shown] = False
