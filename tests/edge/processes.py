"""The `aeromon` command as a real process, and a daemon to talk to."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import msgpack
import zmq

from aeromon.stream.transport.endpoints import free_endpoints

ROOT = Path(__file__).parents[2]
COMMAND = (sys.executable, "-m", "aeromon.edge")
PATIENCE_S = 300  # only so that a hang fails; a cold cache on a busy machine is slow


def aeromon(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, **options)


def json_lines(*arguments):
    result = aeromon(*arguments, "--json")
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def assert_refused(result, *words):
    """Status 2 and one line, which names the thing and the cause."""
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    (line,) = result.stderr.splitlines()
    assert all(str(word) in line for word in words), line


@contextmanager
def running(*arguments, command=COMMAND, **options):
    with subprocess.Popen([*command, *map(str, arguments)], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(stream, words):
    lines = []
    for line in stream:
        lines.append(line)
        if words in line:
            return "".join(lines)
    raise AssertionError(f"{words!r} never came:\n{''.join(lines)}")


class Daemon:
    """Seen as a third party sees it: through pyzmq and msgpack alone."""

    def __init__(self, process, listen, publish, state, context, client):
        self.process, self.listen, self.publish, self.state = process, str(listen), str(publish), state
        self.messages = []
        self._context = context
        self._back = self.connect(zmq.SUB, client | {zmq.SUBSCRIBE: b""}, self.publish)
        self.until_health()
        self._out = self.connect(zmq.XPUB, client | {zmq.XPUB_NODROP: 1})
        self._out.recv()

    def connect(self, kind, options, endpoint=None):
        socket = self._context.socket(kind)
        for option, value in options.items():
            socket.set(option, value)
        socket.connect(endpoint or self.listen)
        return socket

    def send(self, frames):
        self._out.send_multipart(frames)

    def until(self, topic, condition=lambda _: True):
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            assert self.process.poll() is None, self.log
            if self._back.poll(100):
                got, message = self._receive()
                if got == topic and condition(message):
                    return message
        raise AssertionError(f"no such message on {topic}\n{self.log}")

    def until_health(self, condition=lambda _: True):
        return self.until("health", condition)

    def catch_up(self):
        while self._back.poll(0):
            self._receive()
        self.until_health(lambda health: not health["backlog"])

    def _receive(self):
        topic, body = self._back.recv_multipart()
        self.messages.append((topic.decode(), msgpack.unpackb(body)))
        return self.messages[-1]

    def until_silent(self, *sources):
        return self.until_health(
            lambda health: all(health["sources"].get(name, {}).get("state") == "silent" for name in sources)
        )

    def on(self, topic):
        return [message for got, message in self.messages if got == topic]

    @property
    def log(self):
        return self.state.with_suffix(".log").read_text()


@contextmanager
def daemon_in(state, *more, client=None, **launch):
    """`client` are options for our own sockets, and `launch` for `running`."""
    listen, publish = free_endpoints(2)
    options = ("--listen", listen, "--publish", publish, "--state", state, "--backend", "cpu")
    context = zmq.Context()
    with (
        state.with_suffix(".log").open("w") as log,
        running("run", *options, *more, stderr=log, **launch) as process,
    ):
        try:
            yield Daemon(process, listen, publish, state, context, client or {})
        finally:
            context.destroy(linger=0)
