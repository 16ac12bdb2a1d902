"""The aircraft that a model was fitted to, and which of a source's channels are its."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ...stream.channels.naming import plain_name
from ...stream.decoding import Number

RATE_RATIO = 1.25  # noise and stillness were learned by the sample; some recorders run a tenth slow


@dataclass(frozen=True)
class FittedGroup:
    """`stands_for` are its channels' names as they were spelled out in fitting, if any of them was."""

    channels: tuple[str, ...]
    units: tuple[str, ...]
    dt: Number
    stands_for: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not (len(self.channels) == len(self.units) > 0 and 0 < self.dt < math.inf):
            raise ValueError("a fitted group needs channels, their units and a rate")
        if len(self.stands_for) not in (0, len(self.channels)):
            raise ValueError("a fitted group's channels must each stand for one name")

    @property
    def known_as(self) -> tuple[str, ...]:
        """The names whose layout its experience was gathered in."""
        return self.stands_for or self.channels

    def find(self, channels: Sequence[str]) -> dict[int, int]:
        """Its own column for each of theirs that it knows: by name, or else by a unique plain name."""
        exact = {name: c for c, name in enumerate(self.channels)}
        plain = {plain_name(name): c for name, c in exact.items()}
        ours, theirs = Counter(map(plain_name, self.channels)), Counter(map(plain_name, channels))
        return {
            c: exact[name] if name in exact else plain[plain_name(name)]
            for c, name in enumerate(channels)
            if name in exact or ours[plain_name(name)] == theirs[plain_name(name)] == 1
        }


@dataclass(frozen=True)
class Airframe:
    """`flights` names the files that it was fitted on, and `fingerprints` marks their samples."""

    groups: tuple[FittedGroup, ...]
    flights: tuple[str, ...] = ()
    fingerprints: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.groups:
            raise ValueError("an aircraft needs channels")

    def match(self, channels: Sequence[str], dt: float) -> tuple[int, dict[int, int]]:
        """The group of this rate that knows the most of the channels, and what it finds."""
        found = [g.find(channels) if 1 / RATE_RATIO < dt / g.dt < RATE_RATIO else {} for g in self.groups]
        best = max(range(len(found)), key=lambda group: len(found[group]))
        return best, found[best]

    def group_of(self, channels: Sequence[str], dt: float) -> tuple[int, list[int]]:
        """For channels that it has matched: their group, and the column there of each."""
        group, found = self.match(channels, dt)
        return group, [found[c] for c in range(len(channels))]

    def units_of(self, channels: Sequence[str], dt: float) -> tuple[str, ...]:
        group, columns = self.group_of(channels, dt)
        return tuple(self.groups[group].units[c] for c in columns)

    def misfit(self, channels: Sequence[str], dt: float) -> str | None:
        """Why not, unless it knows half of these channels, or they hold half of one of its groups."""
        group, found = self.match(channels, dt)
        if 2 * len(found) >= min(len(channels), len(self.groups[group].channels)):
            return None
        if known := [
            g for g in self.groups if 2 * len(g.find(channels)) >= min(len(channels), len(g.channels))
        ]:
            return f"it was fitted at {1 / known[0].dt:.4g} Hz, not {1 / dt:.4g} Hz"
        return f"it was fitted to another aircraft's channels, such as {self.groups[0].channels[0]}"
