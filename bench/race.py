"""Times the contenders against each other on the same windows."""

import contextlib
import gc
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..edge.backends.protocol import Backend, BackendError, Window
from ..edge.backends.selftest import TOLERANCE
from ..stream.errors import InputError
from ..stream.ring import Ring
from .cases import Case
from .contenders import CONTENDERS

BATCHES = (1, 8, 64)
CHECKED_HOPS = 3  # a cold window, then two that reuse its work; they also warm every contender up
LEAST_HOPS = 10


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
    case: str
    contender: str
    reason: str


def run(cases: Iterable[Case], batches: Iterable[int], seconds: float) -> tuple[list[Result], list[Missing]]:
    """Race every contender that starts, for about `seconds` at each case and batch."""
    results, missing = [], []
    for case in cases:
        contenders = {}
        for name, start in CONTENDERS.items():
            try:
                contenders[name] = start(case.encoder, case.network)
            except BackendError as error:
                missing.append(Missing(case.name, name, str(error)))
        with _one_thread():
            for batch in batches if contenders else ():
                results += race(case, contenders, batch, seconds)
    return results, missing


def race(case: Case, contenders: Mapping[str, Backend], batch: int, seconds: float) -> list[Result]:
    """Raises InputError if the contenders' outputs differ: a time for a wrong answer means nothing."""
    hops, names = _hops(case, batch), list(contenders)
    for _ in range(CHECKED_HOPS):
        windows = next(hops)
        first, *others = (contenders[name].classify(windows) for name in names)
        for name, output in zip(names[1:], others, strict=True):
            if not (error := np.abs(output - first).max()) <= TOLERANCE:
                raise InputError(f"{case.name}, batch {batch}: {name} and {names[0]} differ by {error:.2g}")

    times: dict[str, list[int]] = {name: [] for name in names}
    deadline = time.perf_counter() + seconds
    gc.collect()
    for calls, windows in enumerate(hops, 1):
        for name in names:
            started = time.perf_counter_ns()
            contenders[name].classify(windows)
            times[name].append(time.perf_counter_ns() - started)
        names.append(names.pop(0))  # whoever goes first pays for fetching the new rows
        if calls >= LEAST_HOPS and time.perf_counter() > deadline:
            break
    percentiles = {name: (np.percentile(ns, [50, 99]) / 1000).round(1).tolist() for name, ns in times.items()}
    return [Result(case.name, name, batch, p50, p99, calls) for name, (p50, p99) in percentiles.items()]


def _hops(case: Case, batch: int) -> Iterator[list[Window]]:
    """The newest window of each of `batch` sources, which all move on by one hop each time."""
    span = case.encoder.span
    rings = [Ring(span, case.samples.shape[1]) for _ in range(batch)]
    starts = np.linspace(0, len(case.samples), batch, endpoint=False, dtype=int)
    while True:
        for ring, start in zip(rings, starts, strict=True):
            rows = start + ring.count + np.arange(case.hop if ring.count else span)
            ring.write(case.samples[rows % len(case.samples)])
        yield [(ring, ring.count) for ring in rings]


def _one_thread() -> contextlib.AbstractContextManager[object]:
    try:
        from threadpoolctl import threadpool_limits
    except ImportError:  # then the contender that needs it has not started either
        return contextlib.nullcontext()
    return threadpool_limits(1)
