"""Where a message's time goes: the daemon's work without its sockets, on the same schedule."""

import time

import numpy as np
from numpy.typing import NDArray

from ..edge.backends.protocol import Backend, BackendError
from ..edge.catalog import Catalog
from ..edge.daemon.messages import encode_verdict
from ..edge.events import Verdict
from ..edge.monitor import Monitor
from ..stream.ring import Ring
from ..stream.transport.wire import decode_samples
from .results import Stages
from .traffic import PACED_SOURCES, Traffic

STAGES = ("decode", "condition", "inference", "evidence", "pack")


class _Clocked(Backend):
    def __init__(self, backend: Backend) -> None:
        super().__init__(backend.encoder, backend.classes)
        self.name, self._backend, self.marks = backend.name, backend, list[float]()

    def attach(self, ring: Ring) -> int:
        return self._backend.attach(ring)

    def run(self, handles: NDArray[np.int64], ends: NDArray[np.int64], out: NDArray[np.float32]) -> None:
        self.marks.append(time.perf_counter())
        self._backend.run(handles, ends, out)
        self.marks.append(time.perf_counter())


def stages(plant: str, backend: str, seconds: float) -> Stages:
    catalog, traffic = Catalog([plant], backend), Traffic(plant)
    clocked = catalog.models[0].backend = _Clocked(catalog.models[0].backend)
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
