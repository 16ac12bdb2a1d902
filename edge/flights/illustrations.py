"""What a report shows of a flight's samples: small enough to keep for a whole fleet."""

from collections.abc import Mapping
from dataclasses import dataclass

from .images import Image
from .traces import Curve


@dataclass(frozen=True, eq=False)
class Plot:
    start_s: float
    end_s: float
    reading: Curve
    siblings: tuple[Curve, ...] = ()
    expected: Curve | None = None


@dataclass(frozen=True, eq=False)
class Closeup:
    """One alarm: its channel, or each channel of a machine, and the `encoding`'s images if it has any."""

    plots: tuple[Plot, ...]
    encoding: str | None
    images: tuple[Image, ...]


@dataclass(frozen=True, eq=False)
class Illustrations:
    """`timeline` has whole-flight plots, and `closeups` go by alarm id."""

    timeline: tuple[Plot, ...]
    closeups: Mapping[int, Closeup]
