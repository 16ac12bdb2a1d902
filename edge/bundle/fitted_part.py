"""A part of a machine that a model was fitted to, and the channels that tell of it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from numpy.typing import NDArray

from ...stream.decoding import Number
from .airframe import FittedGroup

# An `error` is a response that is logged as its difference from the first command. A `sensor` is left to a
# model of sensors as well.
PartRole = Literal["response", "error", "effort", "command", "twin", "context", "sensor"]
_RATE_RATIO = 1.1  # within it, a source is taken to have the fitted rate
_JUDGED = ("response", "error", "effort")


@dataclass(frozen=True)
class FittedPart:
    """`name` is for people. A faster source is averaged down to `rate_hz`."""

    name: str
    channels: tuple[str, ...]
    units: tuple[str, ...]
    roles: tuple[PartRole, ...]
    rate_hz: Number

    def __post_init__(self) -> None:
        if not (len(self.channels) == len(self.units) == len(self.roles) > 0):
            raise ValueError("a fitted part needs a unit and a role for each channel")
        if not 0 < self.rate_hz < math.inf:
            raise ValueError("a fitted part needs a rate")

    @property
    def judged(self) -> tuple[int, ...]:
        """The places of the channels whose health it judges. It only reads the others."""
        return tuple(c for c, role in enumerate(self.roles) if role in _JUDGED)

    def find(self, channels: Sequence[str]) -> dict[str, int]:
        """Where those of its channels are that these include, in its own order."""
        found = FittedGroup(self.channels, self.units, 1 / self.rate_hz).find(channels)
        return {self.channels[found[c]]: c for c in sorted(found, key=found.__getitem__)}

    def ratio(self, dt: float) -> float:
        """A source's samples to each of its rows."""
        ratio = 1 / dt / self.rate_hz
        return 1 if 1 / _RATE_RATIO < ratio < _RATE_RATIO else ratio

    def misfit(self, channels: Sequence[str], dt: float) -> str | None:
        found = self.find(channels)
        if missing := [channel for channel in self.channels if channel not in found]:
            return f"for its {self.name}, no channel is named {', '.join(missing)} (a --config can map names)"
        if not 1 <= self.ratio(dt) < math.inf:
            return f"its {self.name} needs {self.rate_hz:.4g} Hz or more, not {1 / dt:.4g} Hz"
        return None


def averaging_for(rate_hz: float) -> int:
    """How many of a servo's samples make one row: rows come at about 50 to 125 Hz at most."""
    return max(round(rate_hz / min(max(5 * math.sqrt(rate_hz), 50), 125)), 1)


def stored_constants(each: Iterable[Mapping[str, NDArray]]) -> dict[str, NDArray]:
    """Those of a bundle's parts, in their order, under the names that they have in it."""
    return {f"{number}.{name}": values for number, own in enumerate(each) for name, values in own.items()}


def constants_of(number: int, stored: Mapping[str, NDArray]) -> dict[str, NDArray]:
    return {key.partition(".")[2]: values for key, values in stored.items() if key.startswith(f"{number}.")}
