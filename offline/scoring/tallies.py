"""Trials and false episodes added up: over all, and for each cause, size and aircraft type."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .judging import Run

TOTAL_LOSS_S = 30.0  # within which a total loss of power must be found
_SIZES = ("small", "medium", "large")  # the thirds of each shape's range of sizes


@dataclass(frozen=True)
class Tally:
    """How many of `runs` were found, and so on, as `Run` defines them. `delay_s` is the median."""

    runs: int
    found: int
    named: int
    named_first: int
    mistaken: int
    left_mistaken: int
    delay_s: float | None

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "Tally":
        delays = [run.delay_s for run in runs if run.delay_s is not None]
        flags = ("named", "named_first", "mistaken", "left_mistaken")
        named, first, mistaken, left = (sum(getattr(run, flag) for run in runs) for flag in flags)
        return cls(
            len(runs), len(delays), named, first, mistaken, left, float(np.median(delays)) if delays else None
        )


@dataclass(frozen=True)
class Tallies:
    """`by_kind` is by cause, or by sensor fault. `by_shape` and `by_size` divide each of those."""

    overall: Tally
    by_kind: dict[str, Tally]
    by_type: dict[str, Tally]
    by_shape: dict[str, Tally]
    by_size: dict[str, Tally]

    @classmethod
    def of(cls, runs: Sequence[Run], kinds: Sequence[str]) -> "Tallies":
        def by(name_of: Callable[[Run], str], ordered: Sequence[Run]) -> dict[str, Tally]:
            groups: dict[str, list[Run]] = {}
            for run in ordered:
                groups.setdefault(name_of(run), []).append(run)
            return {name: Tally.of(group) for name, group in groups.items()}

        shaped = sorted(
            (run for run in runs if run.shape), key=lambda run: (kinds.index(run.what), run.shape)
        )
        sized = sorted(runs, key=lambda run: (kinds.index(run.what), run.is_total, run.severity))
        return cls(
            Tally.of(runs),
            by(lambda run: run.what, sized),
            by(lambda run: run.type, runs),
            by(lambda run: f"{run.what}: {run.shape}", shaped),
            by(
                lambda run: f"{run.what}: {'total' if run.is_total else _SIZES[int(3 * run.severity)]}", sized
            ),
        )


@dataclass(frozen=True)
class TotalLosses:
    """`in_time` were found within 30 s. `slowest_s` is the longest delay of those that were found at all."""

    runs: int
    in_time: int
    slowest_s: float | None

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "TotalLosses":
        losses = [run for run in runs if run.is_total]
        delays = [run.delay_s for run in losses if run.delay_s is not None]
        return cls(len(losses), sum(delay <= TOTAL_LOSS_S for delay in delays), max(delays, default=None))


@dataclass(frozen=True)
class FalseEpisode:
    flight: str
    type: str
    raised_s: float
    alarms: tuple[str, ...]
    summary: str


@dataclass(frozen=True)
class Rate:
    hours: float
    episodes: int
    an_hour: float


@dataclass(frozen=True)
class Card:
    """The scores of the monitor, or of the limit checker. Advisories are no false episodes."""

    troubles: Tallies
    total_losses: TotalLosses
    sensor_faults: Tallies
    quiet: Rate
    quiet_by_type: dict[str, Rate]
    worst_type: str


def is_miss(run: Run) -> bool:
    """Whether it falls short in any way that the targets count."""
    is_late = run.is_total and (run.delay_s is None or run.delay_s > TOTAL_LOSS_S)
    is_wrong = run.left_mistaken if run.shape else run.mistaken or not run.named_first
    return is_late or is_wrong or not run.named
