"""Through a real daemon: its start, its latency beside an echo's, and the sources that one core carries."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..edge.backends.protocol import BackendError
from . import servers
from .pacing import exchange, first_reply
from .results import COMPARED_SOURCES, HUNDREDS, LATE_US, Load, Paced, Spread
from .traffic import PACED_SOURCES, PERIOD_S, Traffic

SOURCES = (10, 100, 200, 300, 500, 700, 1000, 1400, 2000, 2800, 4000)
_SPIN_S = 0.0003  # more than a timer is usually late
_LONGER = 4  # a short step that one stall made late goes on, and the stall still counts
_ROOM_MB = 3  # of free memory for each source, or so many are not tried


def paced(plant: str, backend: str, seconds: float, release: Path | None = None) -> Paced:
    """Each echo falls halfway between two of the daemon's messages, so that both meet the same machine."""
    traffic, echoed = Traffic(plant), Traffic(plant)
    with servers.echo() as echo:
        first_reply(echo, echoed)
        with servers.daemon(backend, None, release) as daemon:
            start_s = first_reply(daemon, traffic)
            exchange({daemon: traffic.priming(range(1, PACED_SOURCES))})
            exchange({daemon: traffic.evenly(0)})
            late_s = PERIOD_S / PACED_SOURCES / 2
            between = [message._replace(due_s=message.due_s + late_s) for message in echoed.evenly(seconds)]
            times = exchange({daemon: traffic.evenly(seconds), echo: between}, _SPIN_S)
    return Paced(plant, backend, round(start_s, 2), Spread.of(times[daemon]), Spread.of(times[echo]))


def loads(
    plant: str, seconds: float, counts: Sequence[int] = SOURCES, release: Path | None = None
) -> Iterator[Load]:
    """More and more sources, with all the daemon's threads on one core and the senders on the others."""
    if sys.platform != "linux":
        raise BackendError("only on Linux is a daemon held to one core")
    *others, core = sorted(os.sched_getaffinity(0))
    traffic, primed, is_late = Traffic(plant), 1, False
    free_mb = int(re.findall(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text())[0]) / 1000
    with servers.on_cores(set(others or [core])), servers.daemon("cpu", core, release) as daemon:
        first_reply(daemon, traffic)
        for count in counts:
            if is_late and count not in (*COMPARED_SOURCES, HUNDREDS):
                continue
            if count * _ROOM_MB > free_mb:
                raise BackendError(f"too little memory is free for {count} sources")
            exchange({daemon: traffic.priming(range(primed, count))})
            exchange({daemon: traffic.independently(count, 0)})
            primed, before_s = count, daemon.cpu_s()
            times = exchange({daemon: traffic.independently(count, seconds)})[daemon]
            if not is_late and Spread.of(times).p50_us <= LATE_US < Spread.of(times).p99_us:
                times += exchange({daemon: traffic.independently(count, _LONGER * seconds)})[daemon]
            verdicts, cpu_us = Spread.of(times), 1e6 * (daemon.cpu_s() - before_s) / len(times)
            is_late |= verdicts.p99_us > LATE_US
            yield Load(plant, count, verdicts, round(cpu_us, 1), round(daemon.resident_mb(), 1))
