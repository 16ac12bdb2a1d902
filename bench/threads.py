"""A step over many sources on one thread and on two, in this process."""

import statistics
import time

from ..edge.backends.protocol import BackendError
from ..edge.catalog import Catalog
from ..edge.monitor import Monitor
from ..kernels.target import usable_cores
from ..stream.transport.wire import decode_samples
from .results import Threaded
from .traffic import Traffic

SOURCES = 256
_LEAST_STEPS = 5


def threaded(plant: str, seconds: float, sources: int = SOURCES) -> Threaded:
    """Two monitors take turns with the same blocks, a hop of each source at a time."""
    if usable_cores() < 2:
        raise BackendError("there is only one core")
    catalog, traffic = Catalog([plant], "cpu"), Traffic(plant)
    times = {Monitor(catalog, verdicts=False, threads=threads): list[float]() for threads in (1, 2)}
    messages, (alone, _) = traffic.priming(range(sources)), times.values()
    while len(alone) <= _LEAST_STEPS or sum(alone[1:]) < seconds / 2:
        blocks = [decode_samples(message.frames) for message in messages]
        for monitor, its_times in times.items():
            began = time.perf_counter()
            monitor.feed(*blocks)
            its_times.append(time.perf_counter() - began)
        messages = traffic.independently(sources, 0)
    one_us, two_us = (round(1e6 * statistics.median(some[1:]), 1) for some in times.values())
    return Threaded(plant, sources, one_us, two_us)
