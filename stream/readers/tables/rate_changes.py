"""A table whose rate changes on the way, as when a monitor logs faster while the pilot leans.

It is read at its main rate, the one that lasts longest, and faster rows are thinned to that. A long
stretch keeps a rate of its own if it is slower, or if thinning would cost most of the table's rows.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..recording import Channel, Group
from .clock import Times, UnevenRows, pieces, simplest
from .rates import rate_groups

_RUN = 8  # steps in a row show a rate
_SAME = 1.3  # two steps within this factor are of one rate
_LONG_ROWS = 200  # fewer are too few for a monitor to learn a new rate from
_LISTED = 5


def steady_groups(
    stamps: Times, channels: tuple[Channel, ...], data: NDArray[np.float32], lines: NDArray[np.intp]
) -> tuple[tuple[Group, ...], tuple[str, ...]]:
    """As `rate_groups`, and notes on any change of rate. `stamps` are seconds, and `lines` count from 1."""
    try:
        groups = rate_groups(stamps, channels, data, lines)
    except UnevenRows:
        if changing := _changing(stamps, channels, data, lines):
            return changing
        raise
    if len(groups) == 1 and len(groups[0].times) == len(stamps) and _leaves_its_rate(stamps, groups[0]):
        return _changing(stamps, channels, data, lines) or (groups, ())
    return groups, ()


def _leaves_its_rate(stamps: Times, group: Group) -> bool:
    """Whether a run of rows was taken for missing ones, or early rows for a clock that is a little faster."""
    for piece in pieces(len(stamps), overlap=8 * _RUN):
        steps = np.diff(stamps[piece]) / group.dt
        slow, fast = steps > _SAME, (steps > 0) & (steps < 1 / _SAME)
        if np.count_nonzero(slow) >= _RUN and len(_runs(slow, _RUN)):
            return True
        if fast.any():
            ahead, usual = group.times[piece] - stamps[piece], np.median(steps)
            is_exact = np.isclose(steps, usual).mean() > 0.5 and steps.min() >= 0
            held_up_s = (steps[slow & (steps < _RUN)] - 1).sum() * group.dt
            lead_s = np.ptp(ahead) if usual > 1.005 else ahead[-1] - ahead[0] - held_up_s
            if is_exact and lead_s > usual * group.dt:
                return True
            # Rows that were held up and then come in a burst leave the clock where it was.
            for start, end in _runs(fast, _RUN // 2):
                if ahead[end] - ahead[max(0, start - 8 * _RUN) : start + 1].max() > 2 * group.dt:
                    return True
    return False


def _runs(marked: NDArray[np.bool_], least: int) -> NDArray[np.intp]:
    """The start and end of each run of at least so many."""
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)
    return edges[edges[:, 1] - edges[:, 0] >= least]


def _changing(
    stamps: Times, channels: tuple[Channel, ...], data: NDArray[np.float32], lines: NDArray[np.intp]
) -> tuple[tuple[Group, ...], tuple[str, ...]] | None:
    """None unless the rows are in order, and keep to a few rates."""
    import pandas as pd

    steps = np.diff(stamps)
    if len(steps) < _RUN or np.count_nonzero(steps < 0) > 2 + len(steps) / 100:
        return None
    times = np.r_[0, np.maximum(steps, 0).cumsum()]
    ticks = np.flatnonzero(np.diff(times, prepend=-1))  # rows that share a stamp share its time evenly
    steps = np.diff(np.interp(np.arange(len(times)), ticks, times[ticks]))
    times = np.r_[0, steps.cumsum()]
    paces = pd.Series(steps).rolling(_RUN + 1, min_periods=1, center=True).median().to_numpy()
    rates = _rates(steps, paces)
    if not rates:
        return None
    main, dts = rates[0], np.full(len(times), rates[0])
    loses_most = np.maximum(0, 1 - steps / main).sum() > len(steps) / 2
    notes = []
    for dt in rates[1:]:
        for start, end in _runs(_near(paces, dt), _LONG_ROWS if dt < main else 4 * _RUN):
            if dt > main or loses_most:
                dts[start : end + (end == len(steps))] = dt
                notes.append(f"Rows come every {dt:g} s {_span(times, start, end)}, and are read so.")
    kept, placed = np.zeros(len(times), bool), times.copy()
    for start, end in pairwise([0, *np.flatnonzero(np.diff(dts)) + 1, len(times)]):
        rows, on_ticks = thinned(times[start:end] - times[start], dts[start])
        kept[start + rows], placed[start + rows] = True, times[start] + on_ticks
    notes = notes[:_LISTED]
    if left_out := np.count_nonzero(~kept):
        spans = [_span(times, *run) for run in _runs(paces < dts[:-1] / _SAME, _RUN // 2)]
        where = ", ".join(spans[:_LISTED]) + " and later" * bool(spans[_LISTED:]) or "here and there"
        notes.append(f"Rows come faster {where}; {left_out} are left out, to keep one every {main:g} s.")
    own = {dt: np.flatnonzero(kept & (dts == dt)) for dt in sorted(rates)}
    first, *more = (
        Group.on_rows(dt, placed[r], channels, data[r], lines[r]) for dt, r in own.items() if len(r)
    )
    return (replace(first, left_out=data[~kept]), *more), tuple(notes)


def _near(steps: Times, dt: float) -> NDArray[np.bool_]:
    return (steps > dt / _SAME) & (steps < dt * _SAME)


def _rates(steps: Times, paces: Times) -> list[float]:
    """The steps that the table keeps to, the one that lasts longest first. None, if it keeps to none."""
    rates: list[float] = []
    left, steady_s = paces > 0, 0.0
    while left.any() and len(rates) < 4:
        distinct, counts = np.unique(np.round(np.log(paces[left]), 1), return_counts=True)
        near = left & _near(paces, float(np.exp(distinct[(counts * np.exp(distinct)).argmax()])))
        pace = float(np.median(paces[near]))
        own = steps[near & (np.abs(steps - pace) < 0.15 * pace)]
        if len(own):
            rates.append(simplest(float(own.mean()), max(1e-3, 3 * own.std() / pace / len(own) ** 0.5)))
            steady_s += np.count_nonzero(np.abs(paces[near] - pace) < 0.05 * pace) * pace
        left &= ~near
    return rates if steady_s > 0.7 * paces.sum() else []


def thinned(times: Times, dt: float) -> tuple[NDArray[np.intp], Times]:
    """The row nearest to each tick that has one, and that tick. Ticks keep to the rows, which may drift."""
    counts = np.diff(times, prepend=0) / dt
    counts = np.where(np.abs(counts - 1) < 0.15, 1, counts).cumsum() + 1e-6
    ticks = np.round(counts)
    order = np.lexsort((np.abs(counts - ticks), ticks))
    rows = order[np.diff(ticks[order], prepend=-1) > 0]
    return rows, ticks[rows] * dt


def _span(times: Times, start: int, end: int) -> str:
    return f"from {times[start]:.0f} s to {times[end]:.0f} s"
