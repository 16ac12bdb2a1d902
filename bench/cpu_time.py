"""Prints the processor time for a log, `cpu_time.py LOG`, or for an hour at 1 kHz, `cpu_time.py SECONDS`.

The hour is reckoned from so many seconds. This file uses only calls that every release has, since it is
copied into an earlier one to time that too.
"""

import sys
import time
from collections.abc import Callable

import numpy as np

from ..edge.catalog import Catalog
from ..edge.monitor import Monitor
from ..edge.replay import replay_file
from ..stream.block import Block

_RATE_HZ, _CHANNELS, _BLOCK_ROWS = 1000, 8, 10_000


def _cpu_s(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def _of_log(path: str, catalog: Catalog) -> float:
    """The least of several, since the first loads the program and the models."""
    return min(_cpu_s(lambda: replay_file(path, catalog)) for _ in range(5))


def _of_a_rig(seconds: float, catalog: Catalog) -> float:
    """Slow waves and noise, after a block that is not timed."""
    rng, monitor = np.random.default_rng(0), Monitor(catalog, verdicts=False)
    hertz, names = rng.uniform(0.05, 0.5, _CHANNELS), tuple(f"signal {letter}" for letter in "abcdefgh")
    times, took_s = np.arange(_BLOCK_ROWS)[:, None] / _RATE_HZ, []
    for number in range(1 + max(1, round(seconds * _RATE_HZ / _BLOCK_ROWS))):
        t0 = number * _BLOCK_ROWS / _RATE_HZ
        samples = rng.normal(10 + np.sin(2 * np.pi * hertz * (t0 + times)), 0.05).astype(np.float32)
        block = Block("rig", t0, 1 / _RATE_HZ, names, samples)
        took_s.append(_cpu_s(lambda: monitor.feed(block)))  # noqa: B023
    return float(np.mean(took_s[1:])) * 3600 * _RATE_HZ / _BLOCK_ROWS


if __name__ == "__main__":
    what, catalog = sys.argv[1], Catalog(backend="cpu")
    print(_of_log(what, catalog) if what.endswith(".csv") else _of_a_rig(float(what), catalog))
