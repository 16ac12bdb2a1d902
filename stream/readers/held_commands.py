"""A servo is judged a row at a time, so a command that is logged apart is held at its response's rate."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..channels.corrections import Role
from ..channels.servos import loads_in, servos_of
from .columns import ColumnMeaning
from .recording import Channel, Group

_STALE_ROWS = 3.5  # of its own; a command that is older has gone missing
_KEPT_ROWS = 1024  # for a live response whose rows come later than its command's
_SAME_TIME_S = 1e-6


class HeldCommands:
    """For the commands and loads of the `chosen` responses that names show. `moved` names those it moved."""

    def __init__(self, columns: Sequence[ColumnMeaning], chosen: Collection[str]) -> None:
        names, units = [column.stands_for for column in columns], [column.unit for column in columns]
        loads = loads_in(names, units)
        self._responses: dict[Channel, Channel] = {}
        for servo in servos_of(names, units):
            response = columns[servo.response]
            if servo.commands and response.role == Role.MONITORED and response.name in chosen:
                for c in (*servo.commands, *(c for c in servo.context if c in loads)):
                    if columns[c].role != Role.IGNORED:
                        self._responses.setdefault(columns[c].channel, response.channel)
        self._past: dict[Channel, Group] = {}
        self.moved: dict[str, None] = {}

    def beside_responses(self, groups: Sequence[Group]) -> tuple[Group, ...]:
        """The groups with each such column in its response's group. A later call may bring later rows."""
        rest = tuple(map(self._without_strays, groups))
        return tuple(self._with_held(group) for group in rest if group.channels)

    def _without_strays(self, group: Group) -> Group:
        kept = []
        for c, channel in enumerate(group.channels):
            if channel not in self._responses or self._responses[channel] in group.channels:
                kept.append(c)
                continue
            times, data = group.times, group.data[:, [c]]
            if past := self._past.get(channel):
                times, data = np.r_[past.times[-_KEPT_ROWS:], times], np.r_[past.data[-_KEPT_ROWS:], data]
            self._past[channel], self.moved[channel.name] = Group(group.dt, times, (channel,), data), None
        if len(kept) == len(group.channels):
            return group
        return Group(group.dt, group.times, tuple(group.channels[c] for c in kept), group.data[:, kept])

    def _with_held(self, group: Group) -> Group:
        own = set(group.channels)
        held = [lead for lead, response in self._responses.items() if response in own and lead not in own]
        if not held:
            return group
        data = np.column_stack([group.data, *(self._at(channel, group.times) for channel in held)])
        return replace(group, channels=(*group.channels, *held), data=data, left_out=None)

    def _at(self, channel: Channel, times: NDArray[np.float64]) -> NDArray[np.float32]:
        """Its latest reading at each time."""
        if (past := self._past.get(channel)) is None:
            return np.full(len(times), np.nan, np.float32)
        rows = np.searchsorted(past.times, times + _SAME_TIME_S) - 1
        is_fresh = (rows >= 0) & (times - past.times[rows] < _STALE_ROWS * past.dt)
        return np.where(is_fresh, past.data[rows, 0], np.float32(np.nan))
