"""Named values as points of the unit cube. Only decoding rounds, so no wide range outweighs the others."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .strategies import Array

Values = dict[str, Any]


@dataclass(frozen=True)
class Choice:
    """Each option has an equal part of the axis. For whole numbers, give a `range`."""

    options: Sequence[Any]

    def decode(self, x: float) -> Any:
        return self.options[min(int(x * len(self.options)), len(self.options) - 1)]

    def encode(self, value: Any) -> float:
        """The middle of the nearest option's part."""
        misses = [
            option != value if isinstance(value, str) else abs(option - value) for option in self.options
        ]
        return (misses.index(min(misses)) + 0.5) / len(self.options)


@dataclass(frozen=True)
class Logarithmic:
    """From `low` to `high`, in three significant figures."""

    low: float
    high: float

    def decode(self, x: float) -> float:
        return float(f"{self.low * (self.high / self.low) ** x:.3g}")

    def encode(self, value: float) -> float:
        return min(1, max(0, math.log(value / self.low) / math.log(self.high / self.low)))


Space = Mapping[str, Choice | Logarithmic]


def decode(space: Space, position: Array) -> Values:
    return {name: axis.decode(float(x)) for (name, axis), x in zip(space.items(), position, strict=True)}


def encode(space: Space, values: Values) -> list[float]:
    return [axis.encode(values[name]) for name, axis in space.items()]
