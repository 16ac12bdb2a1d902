"""What `peaks_of` finds. A flight holds these, so this module must not import compiled code."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Peak:
    """`unit` is "" if the log states none and its readings show none."""

    channel: str
    value: float
    unit: str
    t_s: float


@dataclass(frozen=True)
class EnginePeaks:
    """The coolant stands in for a head, but has no time above 400 °F. That is of any of the heads."""

    name: str
    hottest_head: Peak | None
    hottest_oil: Peak | None
    lowest_oil_pressure: Peak | None
    above_400f_s: float | None


@dataclass(frozen=True)
class LimitLine:
    """A limit or a caution level, to draw. `value` is as the channel is logged."""

    channel: str
    value: float
    words: str
    level: str


@dataclass(frozen=True)
class Peaks:
    """`limits` has a sentence for each limit that applied, with its origin, and for each that could not.

    The latter are `unapplied` too.
    """

    engines: tuple[EnginePeaks, ...] = ()
    limits: tuple[str, ...] = ()
    unapplied: tuple[str, ...] = ()
    lines: tuple[LimitLine, ...] = ()
