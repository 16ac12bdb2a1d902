"""A daemon, or a bare echo, as a process of its own with our two sockets connected to it."""

import ctypes
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import zmq

from ..edge import __name__ as _EDGE
from ..edge.backends.protocol import BackendError
from ..stream.transport.endpoints import free_endpoints
from ..stream.transport.sockets import Socket
from .machine import resident_bytes

# A subscriber and a publisher, joined inside libzmq: no Python runs for a message.
_ECHO = """
import sys, zmq
inward, outward = zmq.Context.instance().socket(zmq.SUB), zmq.Context.instance().socket(zmq.PUB)
inward.subscribe(b"")
inward.bind(sys.argv[2])
outward.bind(sys.argv[4])
zmq.proxy(inward, outward)
"""


@dataclass(frozen=True, eq=False)
class Server:
    """Messages go `out` and replies come `back`. `started` is by `time.perf_counter`."""

    process: subprocess.Popen[bytes]
    listen: str
    publish: str
    out: Socket
    back: Socket
    started: float
    log: Path

    def require_running(self) -> None:
        if self.process.poll() is not None:
            last_words = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise BackendError(
                last_words.removeprefix("aeromon: ") or f"exit status {self.process.returncode}"
            )

    def cpu_s(self) -> float:
        """Of all its threads. It is finer than psutil's, which counts in ticks."""
        if sys.platform != "linux":
            raise BackendError("only Linux gives another process's clock")
        clock = ctypes.c_int()
        if status := ctypes.CDLL(None).clock_getcpuclockid(self.process.pid, ctypes.byref(clock)):
            raise OSError(status, os.strerror(status))
        return time.clock_gettime(clock.value)

    def resident_mb(self) -> float:
        return resident_bytes(self.process.pid) / 1e6


@contextmanager
def daemon(backend: str, core: int | None = None, release: Path | None = None) -> Iterator[Server]:
    """`aeromon run` with its defaults, but for free ports and a new state folder."""
    with TemporaryDirectory(prefix="aeromon-bench-") as state:
        command = ("-m", _EDGE, "run", "--backend", backend, "--state", state)
        with _server(command, b"verdict/", core, release) as server:
            yield server


def environment_of(release: Path | None) -> dict[str, str]:
    """In which Python runs the `aeromon` in that folder, or this one."""
    return os.environ | ({"PYTHONPATH": str(release)} if release else {})


def echo() -> AbstractContextManager[Server]:
    return _server(("-c", _ECHO), b"", None, None)


@contextmanager
def on_cores(cores: set[int]) -> Iterator[None]:
    """This thread, and the threads and processes that it starts meanwhile."""
    if sys.platform != "linux":
        raise BackendError("only on Linux is a process held to its cores")
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


@contextmanager
def _server(
    arguments: tuple[str, ...], topic: bytes, core: int | None, release: Path | None
) -> Iterator[Server]:
    listen, publish = map(str, free_endpoints(2))
    command = [sys.executable, "-P", *arguments, "--listen", listen, "--publish", publish]
    with ExitStack() as stack:
        log = Path(stack.enter_context(TemporaryDirectory(prefix="aeromon-bench-"))) / "log"
        context = stack.enter_context(zmq.Context())
        out, back = (stack.enter_context(context.socket(kind)) for kind in (zmq.XPUB, zmq.SUB))
        for socket, endpoint in ((out, listen), (back, publish)):
            socket.hwm = socket.linger = 0  # without a limit, so that sending never waits and never drops
            socket.reconnect_ivl = 10
            socket.connect(endpoint)
        back.subscribe(topic)
        with log.open("wb") as output, ExitStack() if core is None else on_cores({core}):
            started = time.perf_counter()
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment_of(release)
            )
        stack.enter_context(process)
        stack.callback(process.kill)
        yield Server(process, listen, publish, out, back, started, log)
