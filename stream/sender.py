"""Recorded or simulated samples, sent to a daemon as a live source would send them."""

import heapq
import logging
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import zmq
from zmq.utils.monitor import recv_monitor_message

from .block import Block
from .errors import InputError
from .keys import ClientKey
from .transport import sockets
from .transport.endpoints import DEFAULT_WAIT_S, Endpoint
from .transport.wire import Malformed, decode_samples, encode_samples

_IN_STEP_S = 1.0  # rate groups are judged by each other's readings, so none may run further ahead
_MESSAGE_S = 0.05  # of wall time between a paced group's messages
_MESSAGE_VALUES = 1024  # 4 KiB: small enough that a full daemon holds the sender back, and drops nothing
_ENDINGS = zmq.EVENT_DISCONNECTED | zmq.EVENT_MONITOR_STOPPED

log = logging.getLogger(__name__)


def interleave(blocks: Sequence[Block], span_s: float) -> Iterator[Block]:
    """The samples in short blocks of at most `span_s` (or one row), in order of each one's last row."""
    if len({block.channels for block in blocks}) > 1:
        span_s = min(span_s, _IN_STEP_S)

    def pieces(block: Block) -> Iterator[Block]:
        rows = min(span_s / block.dt + 1e-6, _MESSAGE_VALUES / len(block.channels))
        return block.split(max(1, int(rows)))

    return heapq.merge(*map(pieces, blocks), key=lambda piece: piece.end_s - piece.dt)


def send_blocks(
    blocks: Sequence[Block],
    endpoint: Endpoint,
    speed: float = 1.0,
    wait_s: float = DEFAULT_WAIT_S,
    key: ClientKey | None = None,
) -> int:
    """Send one source's `blocks` at `speed` times real time, or at 0 as fast as the daemon takes them.

    Returns the number of messages, once the last has left. Raises InputError if no daemon answers
    within `wait_s`, at the start or after it has gone away, or if it goes before the last has left.
    """
    if not 0 <= speed < math.inf:
        raise InputError(f"the speed must be 0 or a positive number, not {speed}")
    if not 0 < wait_s < math.inf:
        raise InputError(f"the time to wait must be a positive number, not {wait_s}")
    for block in blocks:
        _require_acceptable(block)
    first_s = min((block.t0 for block in blocks), default=0.0)
    sent = 0
    with sockets.sender(endpoint, key) as socket, socket.get_monitor_socket(_ENDINGS) as endings:
        link = _Link(socket, endings, endpoint, wait_s, key)
        link.await_daemon()
        started = time.monotonic()
        for piece in interleave(blocks, _MESSAGE_S * speed if speed else math.inf):
            if speed:
                _sleep_until(started + (piece.end_s - piece.dt - first_s) / speed)
            link.send(encode_samples(piece, sent))
            sent += 1
        link.flush()
    return sent


def _require_acceptable(block: Block) -> None:
    """A daemon cannot answer, so find out here what it would reject."""
    try:
        for first_row in block.split(1):
            decode_samples(encode_samples(first_row, 0))
            return
    except Malformed as error:
        raise InputError(f"{block.source}: cannot be sent: {error}") from None


def _sleep_until(due: float) -> None:
    while (left := due - time.monotonic()) > 0:
        time.sleep(min(left, 60))


@dataclass(frozen=True)
class _Link:
    """`endings` tells of each time that `socket` loses its connection, and of its closing."""

    socket: sockets.Socket
    endings: sockets.Socket
    endpoint: Endpoint
    wait_s: float
    key: ClientKey | None

    def await_daemon(self) -> None:
        deadline = time.monotonic() + self.wait_s
        while time.monotonic() < deadline:
            joined = self.socket.poll(100) and self.socket.recv().startswith(b"\x01")
            while self.endings.poll(0):
                self.endings.recv_multipart()
            if joined:
                return
        raise sockets.unanswered(self.endpoint, self.wait_s, self.key)

    def send(self, frames: list[bytes]) -> None:
        while True:
            if self.socket.poll(0) and self.socket.recv().startswith(b"\x00"):
                self.await_daemon()
                log.warning(
                    "%s: the daemon went away and came back; samples in flight were lost", self.endpoint
                )
            try:
                self.socket.send_multipart(frames)
            except zmq.Again:
                continue
            return

    def flush(self) -> None:
        """ZeroMQ ends its lingering in the same way whether the queue was sent or thrown away."""
        self.socket.close(linger=-1)  # only now, so that an error or Ctrl-C does not wait for the queue
        if recv_monitor_message(self.endings)["event"] == zmq.EVENT_DISCONNECTED:
            raise InputError(f"{self.endpoint}: the daemon went away before it had taken all the samples")
