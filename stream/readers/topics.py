"""An autopilot's log as a recording.

Such a log holds many topics, each a series of messages under the stamps of a busy scheduler. A topic is put
on an even grid at its own rate: each tick takes the nearest message, and a tick with none near it is missing.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from ..origins import Trail
from . import limits
from .recording import BLANK, UNSTEADY, Channel, Group, Recording, Unreadable
from .tables.clock import Times

_REACH = 0.75  # of a step: more than jitter moves a message, and less than a lost one leaves
_LONE_STEPS = 20  # a stamp so far from both of its neighbours is damaged, or of no use
_LONGEST_S = 7 * 86400  # from the middle of a log
_ROUNDING = 0.005  # of a rate, to give it two digits
_SAME_RATE = 0.1  # among the instances of a topic
_LISTED = 8


@dataclass(frozen=True, eq=False)
class Topic:
    """One instance's messages. The instances of one `name` share a rate group where they share a rate.

    `stamps` are seconds on the log's one clock. `rows` are the messages' lines, in a file that has lines.
    """

    name: str
    stamps: Times
    fields: Mapping[Channel, NDArray]
    rows: NDArray[np.intp] | None = None

    def instances(self, numbers: NDArray, prefix: str) -> list["Topic"]:
        """A topic for each of the `numbers` of the messages. Its channels begin with `prefix[number].`."""
        topics = []
        for number in np.unique(numbers[(numbers >= 0) & (numbers < 256)]):
            own = np.flatnonzero(numbers == number)
            fields = {
                replace(channel, name=f"{prefix}[{number:g}].{channel.name.rpartition('.')[2]}"): values[own]
                for channel, values in self.fields.items()
            }
            topics.append(
                Topic(self.name, self.stamps[own], fields, None if self.rows is None else self.rows[own])
            )
        return topics


def recording_of_topics(
    topics: Iterable[Topic], notes: Sequence[str] = (), epoch_s: float | None = None
) -> Recording:
    """`epoch_s` is the time since 1970, in UTC, at which the stamps were 0."""
    topics = _without_unfitted([topic for topic in topics if len(topic.stamps) and topic.fields])
    if not topics:
        raise Unreadable("it holds no samples")
    limits.check_cells(sum(len(topic.stamps) * len(topic.fields) for topic in topics))
    middle = float(np.median(max(topics, key=lambda topic: len(topic.stamps)).stamps))
    steady: dict[tuple[str, float], list[tuple[Topic, NDArray[np.intp]]]] = defaultdict(list)
    unread: dict[Channel, str] = {}
    for topic in topics:
        messages = _in_order(topic.stamps, middle)
        if (dt := _step(topic.stamps[messages])) is None:
            unread |= dict.fromkeys(topic.fields, UNSTEADY)
            continue
        alike = (step for name, step in steady if name == topic.name and abs(step / dt - 1) < _SAME_RATE)
        steady[topic.name, next(alike, dt)].append((topic, messages))
    if not steady:
        raise Unreadable("too short a log: none of its messages come at a steady rate")
    every = [member for members in steady.values() for member in members]
    watched = [(topic, messages) for topic, messages in every if any(c.monitored for c in topic.fields)]
    start = min(topic.stamps[messages[0]] for topic, messages in every)
    groups = [_group(members, dt, start) for (_, dt), members in steady.items()]
    placed = {channel for group in groups for channel in group.channels}
    unread = {c: unread.get(c, BLANK) for topic in topics for c in topic.fields if c not in placed}
    if strays := sum(len(topic.stamps) - len(messages) for topic, messages in watched):
        notes = (*notes, f"Messages left out for a time that repeats or is out of order: {strays}.")
    started = None
    if epoch_s is not None and 6e8 < epoch_s + start < 4.2e9:  # from 1989 to 2103
        started = datetime(1970, 1, 1) + timedelta(seconds=epoch_s + start)
    return Recording(tuple(group for group in groups if group.channels), tuple(notes), None, started, unread)


def damage_notes(stretches: Sequence[tuple[int, int]], size: int) -> tuple[str, ...]:
    """On the stretches of bytes that hold no message. A file that is mostly damage is refused."""
    # A logger that loses power may leave the rest of the room that it had reserved.
    within = [(start, end) for start, end in stretches if end < size]
    lost = sum(end - start for start, end in within)
    if 2 * lost > size:
        raise Unreadable(
            f"mostly damaged: {lost:,} of its {size:,} bytes hold no message, from byte {within[0][0]:,}"
        )
    notes = [
        f"The file is cut short: it has no whole message after byte {start:,}."
        for start, _ in stretches[len(within) :]
    ]
    if within:
        places = ", ".join(f"{start:,}" for start, _ in within[:_LISTED]) + (
            ", …" if within[_LISTED:] else ""
        )
        notes.insert(0, f"Damaged bytes left out: {lost:,}, at byte {places}.")
    return tuple(notes)


def _without_unfitted(topics: list[Topic]) -> list[Topic]:
    """A message has fields for sensors that are not fitted, and slots for absent motors. Those stay 0.

    Such a field is still monitored where its own motor and the same field of another motor have readings.
    """
    live = {
        c.name
        for topic in topics
        for c, values in topic.fields.items()
        if c.monitored and (np.abs(values) > 0).any()
    }
    owners, kinds = {name.rpartition(".")[0] for name in live}, {_kind(name) for name in live}

    def judged(channel: Channel) -> Channel:
        is_fitted = channel.name.rpartition(".")[0] in owners and _kind(channel.name) in kinds
        return replace(channel, monitored=channel.monitored and is_fitted)

    return [
        replace(topic, fields={judged(c): values for c, values in topic.fields.items()}) for topic in topics
    ]


def _kind(name: str) -> str:
    return re.sub(r"\d+(?=\]?\.)", "", name)


def _in_order(stamps: Times, middle: float) -> NDArray[np.intp]:
    """The messages whose stamps can be believed, and rise."""
    kept = np.flatnonzero(np.abs(stamps - middle) < _LONGEST_S)
    steps = np.abs(np.diff(stamps[kept]))
    if not steps.any():
        return kept[:1]
    is_near = steps <= _LONE_STEPS * np.median(steps[steps > 0])
    kept = kept[np.r_[is_near, False] | np.r_[False, is_near]]
    return kept[np.diff(np.maximum.accumulate(stamps[kept]), prepend=-np.inf) > 0]


def _step(stamps: Times) -> float | None:
    """None for a topic that is written only when something happens."""
    steps = np.diff(stamps)
    if len(steps) < 2:
        return None
    typical = np.median(steps)
    ordinary = steps[(steps > 0.25 * typical) & (steps < 1.75 * typical)]
    if 2 * len(ordinary) <= len(steps):
        return None
    rate = 1 / ordinary.mean()
    rounded = float(f"{rate:.2g}")
    return 1 / (rounded if abs(rounded / rate - 1) < _ROUNDING else float(f"{rate:.3g}"))


def _group(members: list[tuple[Topic, NDArray[np.intp]]], dt: float, start: float) -> Group:
    first = min(topic.stamps[messages[0]] for topic, messages in members)
    placed = [_nearest((topic.stamps[messages] - first) / dt) for topic, messages in members]
    every = np.unique(np.concatenate([ticks for ticks, _ in placed]))
    fields = [{c: v for c, v in topic.fields.items() if not np.isnan(v).all()} for topic, _ in members]
    channels = tuple(channel for own in fields for channel in own)
    limits.check_cells(len(every) * len(channels))
    data = np.full((len(every), len(channels)), np.nan, np.float32, order="F")
    columns, trails = iter(data.T), []
    for (topic, messages), (ticks, nearest), own in zip(members, placed, fields, strict=True):
        rows, taken = np.searchsorted(every, ticks), messages[nearest]
        with np.errstate(over="ignore", invalid="ignore"):
            for values, column in zip(own.values(), columns, strict=False):
                column[rows] = values[taken]
        lines = taken + 1 if topic.rows is None else topic.rows[taken]
        trails += [Trail.of(tuple(c.name for c in own), dt, first - start + ticks * dt, lines)] if own else []
    return Group(dt, first - start + every * dt, channels, data, tuple(trails))


def _nearest(places: Times) -> tuple[Times, NDArray[np.intp]]:
    """The whole numbers that have one of the rising `places` within reach, and the nearest to each."""
    ticks = np.unique(np.r_[np.floor(places), np.ceil(places)])
    ticks = ticks[(ticks >= round(places[0])) & (ticks <= round(places[-1]))]
    nearest = np.searchsorted((places[:-1] + places[1:]) / 2, ticks)
    is_near = np.abs(places[nearest] - ticks) <= _REACH
    return ticks[is_near], nearest[is_near]
