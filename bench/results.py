"""What a run of the benchmark found. These fields are the keys of its JSON."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..edge.backends.protocol import BackendError, describe
from .reading import Reading

LATE_US = 10_000  # the p99 up to which a core carries its sources
COMPARED_SOURCES = (10, 100, 1000)  # for the cost of one
HUNDREDS = 300  # sources, with which that cost is held against an earlier release's


@dataclass(frozen=True)
class Result:
    """`calls` says how far to trust the percentiles: below 100, p99 is about the worst call."""

    case: str
    contender: str
    batch: int
    p50_us: float
    p99_us: float
    calls: int


@dataclass(frozen=True)
class Missing:
    """`refused` is True for a contender that ran and gave other outputs."""

    case: str
    contender: str
    reason: str
    refused: bool = False


@dataclass(frozen=True)
class Spread:
    samples: int
    p50_us: float
    p99_us: float
    p99_9_us: float
    worst_us: float

    @classmethod
    def of(cls, seconds: ArrayLike) -> "Spread":
        """Each percentile is a time that was seen: the next one up, where there are too few."""
        times = 1e6 * np.asarray(seconds)
        return cls(times.size, *np.percentile(times, [50, 99, 99.9, 100], method="higher").round(1).tolist())


@dataclass(frozen=True)
class Paced:
    """One daemon's run: its start, then its verdicts, and the echoes that were sent between them."""

    case: str
    backend: str
    start_s: float
    verdicts: Spread
    echoes: Spread


@dataclass(frozen=True)
class Stages:
    case: str
    backend: str
    p50_us: dict[str, float]


@dataclass(frozen=True)
class Load:
    """A daemon on one core with so many sources. `cpu_us` is its processor time for each message."""

    case: str
    sources: int
    verdicts: Spread
    cpu_us: float
    resident_mb: float


@dataclass(frozen=True)
class Replay:
    case: str
    channels: int
    log_s: float
    took_s: float


@dataclass(frozen=True)
class FlightCosts:
    """Seconds for a piston flight as a command, and then processor seconds in a process that is warm: for the
    same flight, for it with a row in 6 s, and for an hour of 8 channels at 1 kHz."""

    command_s: float
    at_1_hz_s: float
    at_6_s_s: float
    hour_at_1_khz_s: float


@dataclass(frozen=True)
class Threaded:
    """The median time of a step over so many sources, on one thread and on two."""

    case: str
    sources: int
    one_us: float
    two_us: float


@dataclass(frozen=True)
class JobTime:
    """Its figures are for the input that `small` describes and, if there is one, for ten times as much."""

    name: str
    small: str
    took_s: tuple[float, ...]
    peak_mb: tuple[float, ...]


@dataclass
class Limits:
    """`multiply_adds` are those of one source's window in each case, were nothing shared or left out."""

    multiply_adds_per_s: float | None = None
    multiply_adds: dict[str, int] = field(default_factory=dict)
    empty_graph_us: float | None = None


@dataclass
class Report:
    """`earlier` has the same figures of the release that git knows as `against`."""

    machine: dict[str, Any]
    results: list[Result] = field(default_factory=list)
    missing: list[Missing] = field(default_factory=list)
    limits: Limits = field(default_factory=Limits)
    engine_build_s: dict[str, float] = field(default_factory=dict)
    paced: list[Paced] = field(default_factory=list)
    stages: list[Stages] = field(default_factory=list)
    loads: list[Load] = field(default_factory=list)
    replays: list[Replay] = field(default_factory=list)
    flights: FlightCosts | None = None
    threaded: list[Threaded] = field(default_factory=list)
    jobs: list[JobTime] = field(default_factory=list)
    first_replay_s: float | None = None
    reading: Reading | None = None
    against: str | None = None
    earlier: "Report | None" = None
    took_s: float = 0.0

    def result(self, case: str, contender: str, batch: int = 1) -> Result | None:
        return next(
            (r for r in self.results if (r.case, r.contender, r.batch) == (case, contender, batch)), None
        )

    @contextlib.contextmanager
    def trying(self, case: str, contender: str) -> Iterator[None]:
        """Whatever stops the block is listed as the reason why this is missing, and the run goes on."""
        try:
            yield
        except ModuleNotFoundError as error:
            self.missing.append(
                Missing(case, contender, f"{str(error.name).partition('.')[0]} is not installed")
            )
        except Exception as error:  # drivers and peers raise types of their own
            self.missing.append(Missing(case, contender, describe(error), isinstance(error, Disagreement)))


class Disagreement(BackendError):
    """A contender's outputs are not those of the first."""
