"""Recorded or simulated samples, sent to a daemon as a live source would send them."""

import heapq
import logging
import math
import time
from collections.abc import Iterator, Sequence

import zmq

from . import sockets
from .block import Block
from .endpoints import DEFAULT_WAIT_S, Endpoint
from .errors import InputError
from .wire import Malformed, decode_samples, encode_samples

_MESSAGE_S = 0.05  # of wall time between a paced group's messages
_MESSAGE_VALUES = 1024  # 4 KiB: small enough that a full daemon holds the sender back, and drops nothing

log = logging.getLogger(__name__)


def interleave(blocks: Sequence[Block], span_s: float) -> Iterator[Block]:
    """The samples in short blocks of at most `span_s` (or one row), in order of each one's last row."""

    def pieces(block: Block) -> Iterator[Block]:
        rows = min(span_s / block.dt + 1e-6, _MESSAGE_VALUES / len(block.channels))
        return block.split(max(1, int(rows)))

    return heapq.merge(*map(pieces, blocks), key=lambda piece: piece.end_s - piece.dt)


def send_blocks(
    blocks: Sequence[Block], endpoint: Endpoint, speed: float = 1.0, wait_s: float = DEFAULT_WAIT_S
) -> int:
    """Send one source's `blocks` at `speed` times real time, or at 0 as fast as the daemon takes them.

    Returns the number of messages, once the last has left. Raises InputError if no daemon answers
    within `wait_s`, at the start or after it has gone away.
    """
    if not 0 <= speed < math.inf:
        raise InputError(f"the speed must be 0 or a positive number, not {speed}")
    if not 0 < wait_s < math.inf:
        raise InputError(f"the time to wait must be a positive number, not {wait_s}")
    for block in blocks:
        _require_acceptable(block)
    first_s = min((block.t0 for block in blocks), default=0.0)
    sent = 0
    with sockets.sender(endpoint) as socket:
        _await_daemon(socket, endpoint, wait_s)
        started = time.monotonic()
        for piece in interleave(blocks, _MESSAGE_S * speed if speed else math.inf):
            if speed:
                _sleep_until(started + (piece.end_s - piece.dt - first_s) / speed)
            _send(socket, encode_samples(piece, sent), endpoint, wait_s)
            sent += 1
        socket.linger = -1  # only now, so that an error or Ctrl-C does not wait for the queue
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


def _await_daemon(socket: sockets.Socket, endpoint: Endpoint, wait_s: float) -> None:
    deadline = time.monotonic() + wait_s
    while time.monotonic() < deadline:
        if socket.poll(100) and socket.recv().startswith(b"\x01"):
            return
    raise InputError(f"{endpoint}: no daemon answered in {wait_s:g} s; start one with `aeromon run`")


def _send(socket: sockets.Socket, frames: list[bytes], endpoint: Endpoint, wait_s: float) -> None:
    while True:
        if socket.poll(0) and socket.recv().startswith(b"\x00"):
            _await_daemon(socket, endpoint, wait_s)
            log.warning("%s: the daemon went away and came back; samples in flight were lost", endpoint)
        try:
            socket.send_multipart(frames)
        except zmq.Again:
            continue
        return
