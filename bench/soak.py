"""`python -m aeromon.bench.soak`: days of healthy samples through a real daemon, as fast as it takes them.

The days are sorties, of an engine and an actuator in turn, each of a machine with a seed of its own. Prints
one JSON object, and exits with 1 if the daemon's memory was not flat, or anything was lost. For Linux.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

import zmq

from ..edge.daemon.health import Health
from ..edge.daemon.messages import decode
from ..edge.faults import NO_DATA
from ..edge.store import read_alarms
from ..stream.simulators.scenario import simulate
from ..stream.transport import sockets
from ..stream.transport.endpoints import free_endpoints
from ..stream.transport.wire import encode_samples
from .machine import describe_machine, resident_bytes

FLAT_WITHIN = 0.05
PLANTS = ("engine", "eha")
_MESSAGE_ROWS = 200
_AHEAD = 1500  # messages not yet counted in `health`: 10 MB at most, so that the backlog is not what we weigh
_SETTLING = 1 / 7  # of the run, in which the budget and the allocator's pools fill


class _Link:
    def __init__(self, process: "subprocess.Popen[bytes]", out: sockets.Socket, back: sockets.Socket) -> None:
        self._process, self._out, self._back = process, out, back
        self.sent, self.troubles = 0, Counter[str]()
        back.subscribe("health")
        self.health = self._next_health()
        out.recv()

    def _next_health(self) -> Health:
        while not self._back.poll(1000):
            if self._process.poll() is not None:
                raise RuntimeError(f"the daemon stopped with status {self._process.returncode}")
        health = decode(self._back.recv_multipart())
        assert isinstance(health, Health)
        self.troubles.update(filter(None, (health.store_error, health.recorder_error)))
        return health

    def until(self, condition: Callable[[Health], bool]) -> None:
        while not condition(self.health):
            self.health = self._next_health()

    def send(self, frames: list[bytes]) -> None:
        self.until(lambda health: self.sent - health.received < _AHEAD)
        self._out.poll(None, zmq.POLLOUT)
        self._out.send_multipart(frames)
        self.sent += 1

    def resident_mib(self) -> float:
        return round(resident_bytes(self._process.pid) / 2**20, 1)


@contextmanager
def _daemon(state: Path, record_mib: int) -> Iterator[_Link]:
    listen, publish = free_endpoints(2)
    options = ("--listen", listen, "--publish", publish, "--state", state, "--record-mib", record_mib)
    command = [sys.executable, "-m", "aeromon.edge", "run", "--backend", "cpu", *map(str, options)]
    with (
        subprocess.Popen(command) as process,
        sockets.sender(listen) as out,
        sockets.subscriber(publish) as back,
    ):
        try:
            yield _Link(process, out, back)
        finally:
            process.terminate()


def soak(sorties: int, sortie_s: float, seed: int, record_mib: int) -> dict[str, Any]:
    """Memory is read after each pair of sorties, once the daemon has judged them."""
    resident, checked, began = [], dict.fromkeys(PLANTS, 1.0), time.monotonic()
    with tempfile.TemporaryDirectory(prefix="aeromon-soak-") as folder:
        with _daemon(Path(folder), record_mib) as link:
            for number, plant in zip(range(sorties), cycle(PLANTS)):
                for seq, piece in enumerate(
                    simulate(plant, sortie_s, seed + number).block.split(_MESSAGE_ROWS)
                ):
                    link.send(encode_samples(piece, seq))
                link.until(lambda health: health.received == link.sent)
                checked[plant] = min(
                    checked[plant], *(c.checked for c in link.health.sources[plant].channels)
                )
                if plant == PLANTS[-1]:
                    resident.append(link.resident_mib())
                    print(f"soak: {number + 1} of {sorties} sorties, {resident[-1]} MiB", file=sys.stderr)
        alarms = [record.alarm for record in read_alarms(Path(folder))]
        files = sorted(Path(folder, "recordings").glob("*.mcap"))
        recorded_mib = sum(file.stat().st_size for file in files) / 2**20
    settled = resident[max(0, round(_SETTLING * len(resident)) - 1) :]
    return {
        "machine": describe_machine(),
        "days": sorties * sortie_s / 86_400,
        "wall_s": round(time.monotonic() - began),
        "daemon_cpu_s": round(os.times().children_user + os.times().children_system),
        "messages": link.sent,
        "not_judged": link.health.lost + link.health.rejected + link.health.dropped,
        "least_checked": checked,
        "disk_troubles_s": link.troubles,
        "resident_mib": resident,
        "spread": round(max(settled) / min(settled) - 1, 4),
        "false_alarms": [vars(alarm) for alarm in alarms if alarm.fault != NO_DATA],
        "no_data_alarms": sum(alarm.fault == NO_DATA for alarm in alarms),  # each plant rests in its turn
        "recordings": {
            "made": int(files[-1].name.split("-")[0]),
            "kept": len(files),
            "mib": round(recorded_mib),
        },
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=float, default=7)
    parser.add_argument("--sortie-hours", type=float, default=4)
    parser.add_argument("--seed", type=int, default=7_000_000)
    parser.add_argument("--record-mib", type=int, default=256)
    given = parser.parse_args()
    if not (0 < given.sortie_hours <= min(24, 12 * given.days) and given.record_mib > 0 and given.seed >= 0):
        parser.error("the days must hold two sorties of at most 24 hours, and there must be room to record")
    sorties = round(24 * given.days / given.sortie_hours)
    result = soak(sorties, 3600 * given.sortie_hours, given.seed, given.record_mib)
    print(json.dumps(result))
    return int(result["spread"] > FLAT_WITHIN or result["not_judged"] > 0)


if __name__ == "__main__":
    sys.exit(main())
