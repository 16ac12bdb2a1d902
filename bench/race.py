"""Times the contenders against each other on the same windows."""

import gc
import time
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ..edge.backends.protocol import Window
from ..edge.backends.selftest import TOLERANCE
from ..stream.ring import Ring
from .cases import Case
from .results import Disagreement, Report, Result, Spread

CHECKED_HOPS = 3  # a cold window, then two that reuse its work; they also warm every contender up
LEAST_CALLS = 5
TURN_S = 0.025

Output = NDArray | Mapping[str, NDArray]
Contender = Callable[[Sequence[Window]], Output]  # from host memory to host memory


def race(case: Case, contenders: Mapping[str, Contender], batch: int, seconds: float, report: Report) -> None:
    """Share `seconds` among those whose outputs equal the first's. A time for a wrong answer means nothing.

    Whoever has had the least time takes the next short turn, so that all meet the same machine.
    """
    hops: dict[str, Iterator[list[Window]]] = {}
    expected: list[NDArray] = []
    for name, contender in contenders.items():
        with report.trying(case.name, name):
            stream = _hops(case, batch)
            outputs = [_flat(contender(next(stream))) for _ in range(CHECKED_HOPS)]
            expected = expected or outputs
            if not (error := np.abs(np.subtract(outputs, expected)).max()) <= TOLERANCE:
                raise Disagreement(
                    f"at batch {batch} it differs from {next(iter(hops), name)} by {error:.2g}"
                )
            hops[name] = stream

    times: dict[str, list[float]] = {name: [] for name in hops}
    spent, share = dict.fromkeys(hops, 0.0), seconds / max(len(hops), 1)
    gc.collect(1)
    while waiting := [name for name in hops if spent[name] < share or len(times[name]) < LEAST_CALLS]:
        name = min(waiting, key=spent.__getitem__)
        contender, turn = contenders[name], time.perf_counter()
        for windows in hops[name]:
            started = time.perf_counter()
            contender(windows)
            times[name].append((ended := time.perf_counter()) - started)
            if ended - turn >= min(TURN_S, share):
                break
        spent[name] += ended - turn
    for name, spread in zip(times, map(Spread.of, times.values()), strict=True):
        report.results.append(Result(case.name, name, batch, spread.p50_us, spread.p99_us, spread.samples))


def _flat(output: Output) -> NDArray:
    arrays = [output[name] for name in sorted(output)] if isinstance(output, Mapping) else [output]
    return np.concatenate(arrays, axis=None)


def _hops(case: Case, batch: int) -> Iterator[list[Window]]:
    """The newest window of each of `batch` sources, which all move on by one hop each time."""
    span, rows = case.encoder.span, case.encoder.span
    rings = [Ring(max(span, case.hop), case.samples.shape[1]) for _ in range(batch)]
    starts = np.linspace(0, len(case.samples), batch, endpoint=False, dtype=int).tolist()
    looped = case.samples[np.arange(len(case.samples) + max(span, case.hop)) % len(case.samples)]
    while True:
        for ring, start in zip(rings, starts, strict=True):
            ring.write(looped[(start + ring.count) % len(case.samples) :][:rows])
        yield [(ring, ring.count) for ring in rings]
        rows = case.hop
