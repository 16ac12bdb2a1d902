"""Sorting a table's columns into rate groups.

In a sparse table, each channel is filled only at its own rate. Such a channel is not mostly missing:
it is slower, and gets a group of its own.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..recording import UNSTEADY, Channel, Group, Unreadable
from .clock import Times, fit_clock, pieces, run_on

_SAME_RATE = 0.01
_PACE_ROWS = 8


def rate_groups(
    stamps: Times, channels: tuple[Channel, ...], data: NDArray[np.float32], lines: NDArray[np.intp]
) -> tuple[Group, ...]:
    holed = np.zeros(len(channels), bool)
    for piece in pieces(len(data)):
        if (missing := np.isnan(data[piece])).any():
            holed |= missing.any(axis=0)
    sparse = [column for column in np.flatnonzero(holed).tolist() if skips_rows(~np.isnan(data[:, column]))]
    if not sparse:
        return (Group.on_rows(*fit_clock(stamps), channels, data, lines),)
    stamps, present = run_on(stamps - stamps[0]), ~np.isnan(data)

    def group(rows: NDArray[np.bool_], columns: list[int]) -> Group:
        dt, times = fit_clock(stamps[rows])
        start = max(0.0, float(np.median((stamps[rows] - times)[:32]))) if not rows[0] else 0.0
        own = tuple(channels[i] for i in columns)
        return Group.on_rows(dt, times + start, own, data.take(columns, axis=1)[rows], lines[rows])

    alike: dict[bytes, list[int]] = defaultdict(list)
    for column in sparse:
        alike[np.packbits(present[:, column]).tobytes()].append(column)
    groups, slow = [], []
    for columns in alike.values():
        rows = present[:, columns[0]]
        if _keeps_pace(np.flatnonzero(rows)) or _is_regular(np.diff(stamps[rows])):
            try:
                groups.append(group(rows, columns))
            except Unreadable:
                continue  # scattered samples stay on the table's own rows
            slow += columns
    if rest := sorted(set(range(len(channels))) - set(slow)):
        only_slow = present[:, slow].any(axis=1) & ~present[:, rest].any(axis=1)
        try:
            groups.insert(0, group(~only_slow | _on_grid(stamps), rest))
        except Unreadable:
            # A few events among the steady channels of a recorder have no rate, and must not cost the rest.
            if not groups or present[:, rest].sum(axis=0).max() > len(stamps) / 2:
                raise
    by_rate: list[list[Group]] = []
    for part in sorted(groups, key=lambda part: part.dt):
        if by_rate and part.dt < by_rate[-1][0].dt * (1 + _SAME_RATE):
            by_rate[-1].append(part)
        else:
            by_rate.append([part])
    return tuple(parts[0] if len(parts) == 1 else _merged(parts, channels) for parts in by_rate)


def scattered(channels: tuple[Channel, ...], groups: tuple[Group, ...]) -> dict[Channel, str]:
    """The channels that `rate_groups` left out, each with the reason."""
    placed = {channel for group in groups for channel in group.channels}
    return {channel: UNSTEADY for channel in channels if channel not in placed}


def skips_rows(present: NDArray[np.bool_]) -> bool:
    steps = np.count_nonzero(present) - 1
    return bool(steps >= 2 and 2 * np.count_nonzero(present[1:] & present[:-1]) <= steps)


def _keeps_pace(rows: NDArray[np.intp]) -> bool:
    """Evenly spaced, or as evenly as the rows allow: 4 Hz on a 10 Hz grid skips one row and two in turn."""
    spans = rows[_PACE_ROWS:] - rows[:-_PACE_ROWS]
    even = len(spans) > _PACE_ROWS and (np.abs(spans - np.median(spans)) <= 1).mean() >= 0.8
    return bool(even) or _is_regular(np.diff(rows))


def _on_grid(stamps: Times) -> NDArray[np.bool_]:
    """The rows that are ticks of the table's own rate, not put between two of them by a slow channel."""
    steps = np.diff(stamps)
    tick = np.median(steps)
    return _is_regular(steps) & (np.r_[tick, steps] + np.r_[steps, tick] > 1.5 * tick)


def _is_regular(steps: NDArray) -> bool:
    typical = np.median(steps)
    return bool(typical > 0 and (np.abs(steps - typical) <= 0.2 * typical).mean() >= 0.8)


def _merged(parts: list[Group], order: tuple[Channel, ...]) -> Group:
    """Channels sampled at one rate but in turn share rows, which moves each by less than a sample."""
    dt = max(parts, key=lambda part: len(part.times)).dt
    first = min(part.times[0] for part in parts)
    slots = [
        np.round((part.times - part.times[0]) / part.dt) + np.floor((part.times[0] - first) / dt + 0.01)
        for part in parts
    ]
    every = np.unique(np.concatenate(slots))
    members = {channel for part in parts for channel in part.channels}
    place = {channel: i for i, channel in enumerate(c for c in order if c in members)}
    data = np.full((len(every), len(place)), np.nan, np.float32)
    for part, rows in zip(parts, slots, strict=True):
        data[np.ix_(np.searchsorted(every, rows), [place[c] for c in part.channels])] = part.data
    trails = tuple(
        replace(trail, times=first + rows[trail.samples] * dt)
        for part, rows in zip(parts, slots, strict=True)
        for trail in part.trails
    )
    return Group(dt, first + every * dt, tuple(place), data, trails)
