"""Through a real daemon: its start, its latency beside an echo's, and the sources that one core carries."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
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


def paced(plant: str, backend: str, seconds: float) -> Paced:
    return paced_in_turn(plant, backend, seconds, [None])[0]


def paced_in_turn(plant: str, backend: str, seconds: float, releases: Sequence[Path | None]) -> list[Paced]:
    """The daemon of each release, or of this one for None, and an echo take turns on one machine."""
    with ExitStack() as stack:
        echo = stack.enter_context(servers.echo())
        traffics, starts_s = {echo: Traffic(plant)}, {}
        first_reply(echo, traffics[echo])
        for release in releases:
            daemon = stack.enter_context(servers.daemon(backend, None, release))
            traffic = traffics[daemon] = Traffic(plant)
            starts_s[daemon] = round(first_reply(daemon, traffic), 2)
            exchange({daemon: traffic.priming(range(1, PACED_SOURCES))})
        for daemon in starts_s:
            exchange({daemon: traffics[daemon].evenly(0)})
        turn_s = PERIOD_S / PACED_SOURCES / len(traffics)
        schedules = {
            server: [
                message._replace(due_s=message.due_s + k * turn_s) for message in traffic.evenly(seconds)
            ]
            for k, (server, traffic) in enumerate(traffics.items())
        }
        times = exchange(schedules, _SPIN_S)
    return [
        Paced(plant, backend, s, Spread.of(times[d]), Spread.of(times[echo])) for d, s in starts_s.items()
    ]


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
