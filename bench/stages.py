"""Where a message's time goes: the daemon's work without its sockets, on the same schedule."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..edge.backends.protocol import Backend, BackendError, Window
from ..edge.catalog import Catalog
from ..edge.daemon.messages import encode_verdict
from ..edge.events import Verdict
from ..edge.monitor import Monitor
from ..stream.transport.wire import decode_samples
from .results import Stages
from .traffic import PACED_SOURCES, Traffic

STAGES = ("decode", "condition", "inference", "evidence", "pack")


@dataclass
class _Clocked:
    backend: Backend
    name: str
    marks: list[float] = field(default_factory=list)

    def classify(self, windows: Sequence[Window]) -> NDArray[np.float32]:
        self.marks.append(time.perf_counter())
        probabilities = self.backend.classify(windows)
        self.marks.append(time.perf_counter())
        return probabilities


def stages(plant: str, backend: str, seconds: float) -> Stages:
    catalog, traffic = Catalog([plant], backend), Traffic(plant)
    clocked = catalog.models[0].backend = _Clocked(catalog.models[0].backend, backend)
    monitor, rows = Monitor(catalog), []
    monitor.feed(*(decode_samples(message.frames) for message in traffic.priming(range(PACED_SOURCES))))
    messages, start = traffic.evenly(seconds), time.perf_counter()
    for message in messages:
        time.sleep(max(start + message.due_s - time.perf_counter(), 0))
        marks = clocked.marks = [time.perf_counter()]
        block = decode_samples(message.frames)
        marks.append(time.perf_counter())
        events = monitor.feed(block)
        marks.append(time.perf_counter())
        for event in events:
            if isinstance(event, Verdict):
                encode_verdict(event, block.seq)
        rows.append([*marks, time.perf_counter()])
    if any(len(row) != len(STAGES) + 1 for row in rows):
        raise BackendError("some messages never reached the network, so their times would flatter it")
    medians_us = (1e6 * np.median(np.diff(rows), axis=0)).round(1).tolist()
    return Stages(plant, backend, dict(zip(STAGES, medians_us, strict=True)))
