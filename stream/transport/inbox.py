"""The daemon's backlog: messages leave the socket at once, and are handed on a little at a time.

A PUB client drops what its peer does not take, and ZeroMQ bounds its queues in messages, not bytes.
So the socket is kept empty, and the waiting is done here, where bytes are counted.
"""

import math
import time
from collections import OrderedDict, deque
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import zmq

from ..block import Block
from .sockets import UNSUBSCRIBE, Socket
from .wire import MAX_BODY_BYTES, TOO_LARGE, Malformed, decode_samples

BACKLOG_BYTES = 64 << 20
_OVERHEAD_BYTES = 192  # the Python objects around a waiting message
_QUEUE_BYTES = 1024  # and around a topic's queue
_CONNECTION_BYTES = 1 << 30  # that ZeroMQ may be left to hold for a sender that is held back
_SMALL_BYTES = 8 << 10  # such a message need not pass through the backlog
_COPIED_BYTES = 64 << 10
_FLOOD_S = 1.0
_LULL_MS, _BURST = 1, 32  # after so many messages, ZeroMQ's thread is given a moment to bring more
_FAREWELL_S = 0.1  # without a message, after which no more are on their way
_DRAIN_S = 0.05  # so that a flood cannot keep the daemon from its work
_TURN_VALUES = 8192  # samples × channels handed on at once: milliseconds of work
_MESSAGE_VALUES = 128  # what a message costs however small it is, in the same coin
_TRACKED_SOURCES = 16_384  # more than a daemon watches
_NOBLOCK, _READABLE = int(zmq.NOBLOCK), int(zmq.POLLIN)  # pyzmq's enums are slow

_Frames = tuple[Any, ...]  # bytes, but for a large body, which is a memoryview


class Arrival(NamedTuple):
    """`block` is all of `message`, or one piece of a long one. `at` is when it came, by `time.monotonic`.

    `block.seq` counts a source's blocks, not its messages, and skips a number where the sender's broke.
    Only a block that `is_last` may have no rows.
    """

    block: Block
    at: float
    message: Block
    is_first: bool


@dataclass
class Tally:
    """Messages since the start. `received` are those dealt with, including the `rejected`.

    `lost` are the gaps in `seq`, and `dropped` found the backlog full.
    """

    received: int = 0
    lost: int = 0
    rejected: int = 0
    dropped: int = 0
    last_rejection: str | None = None

    def reject(self, reason: str, messages: int = 1) -> None:
        self.rejected += messages
        self.last_rejection = reason


@dataclass
class _Queue:
    """One topic's messages as (time of arrival, size, frames), and the pieces left of the first."""

    messages: deque[tuple[float, int, _Frames]] = field(default_factory=deque)
    pieces: list[Arrival] = field(default_factory=list)


class Inbox:
    """Sources take turns, so one source's burst does not hold up another's live samples."""

    def __init__(self, socket: Socket, capacity_bytes: int = BACKLOG_BYTES) -> None:
        self.tally = Tally()
        self.backlog = 0
        self.most_bytes = 0  # that have waited at once, since its reader last zeroed it
        self.socket = socket
        self._capacity = capacity_bytes
        self._bytes = 0
        self._queues: OrderedDict[bytes, _Queue] = OrderedDict()
        self._due: dict[
            str, tuple[int, int]
        ] = {}  # each source's next `seq` and number, the latest heard last
        self._most_held_bytes = _CONNECTION_BYTES // int(socket.get(zmq.RCVHWM))  # of one message
        self._large_at = self._emptied_at = self._busy_at = -math.inf

    def take(self, wait_s: float = 0.0) -> list[Arrival]:
        """The next few blocks, each source's in order. Waits up to `wait_s` if there are none."""
        if wait_s and not self._queues:
            self.socket.poll(int(wait_s * 1000))
        arrivals: list[Arrival] = []
        values = self._receive(arrivals)
        while self._queues and values < _TURN_VALUES:
            arrival = self._next()
            if arrival is not None:
                arrivals.append(arrival)
            values += max(_MESSAGE_VALUES, arrival.block.data.size if arrival else 0)
        return arrivals

    def close(self) -> None:
        """Tell the senders to stop. What they have sent can be taken until the inbox `is_spent`."""
        self.socket.send(UNSUBSCRIBE)
        self._busy_at = time.monotonic()

    @property
    def is_spent(self) -> bool:
        return not self.backlog and self._emptied_at - self._busy_at > _FAREWELL_S

    def lag_s(self, now: float) -> float:
        """How long the oldest waiting message has waited."""
        return now - min((queue.messages[0][0] for queue in self._queues.values()), default=now)

    def heard_until(self, source: str) -> float:
        """The time up to which everything that `source` sent has been handed on."""
        return -math.inf if f"samples/{source}".encode() in self._queues else self._emptied_at

    def _receive(self, arrivals: list[Arrival]) -> int:
        """Empty the socket. Small messages that have nothing to wait for go to `arrivals`, and their values
        are counted; the others go into the backlog.

        When the backlog is full, stop, which holds senders back. Where ZeroMQ's queue is long, that would
        let it pile up gigabytes of large messages, so while those are coming, read on and drop them.
        The others then have a little more room, so that other sources carry on.
        """
        now = started = time.monotonic()
        receive, values, before_burst = self.socket.recv, 0, self.backlog
        while now - started < _DRAIN_S and (self._bytes < self._capacity or now - self._large_at < _FLOOD_S):
            try:
                last = receive(_NOBLOCK, False)
            except zmq.Again:
                if self.backlog - before_burst >= _BURST and self.socket.poll(_LULL_MS):
                    continue
                self._emptied_at = now
                break
            before: _Frames = ()
            size = _OVERHEAD_BYTES + len(last)
            while last.more:
                if len(before) < 2:  # a third frame is enough to be rejected
                    before += (last.bytes,)
                last = receive(0, False)
                size += len(last)
            now = self._busy_at = time.monotonic()
            if size <= _SMALL_BYTES and values < _TURN_VALUES and not self._queues:
                self.tally.received += 1
                arrivals += self._pieces(now, (*before, last.bytes))
                values += max(_MESSAGE_VALUES, size // 4)
                # A live message comes alone, and pyzmq takes several times as long to raise Again as to poll.
                if len(arrivals) == 1 and not zmq.zmq_poll([(self.socket, _READABLE)], 0):
                    self._emptied_at = now
                    break
                continue
            if is_large := len(last) > self._most_held_bytes:
                self._large_at = now
            if len(last) > MAX_BODY_BYTES:
                self.tally.received += 1
                self.tally.reject(TOO_LARGE)
            elif (
                self._bytes >= self._capacity * (1 if is_large else 1.25) and now - self._large_at < _FLOOD_S
            ):
                self.tally.dropped += 1
            else:  # Copying a large body lets ZeroMQ pile up more. A small one shares its read buffer.
                self._keep(
                    now, size, (*before, last.buffer if size > _COPIED_BYTES and before else last.bytes)
                )
        return values

    def _keep(self, at: float, size: int, frames: _Frames) -> None:
        if frames[0] not in self._queues:
            self._queues[frames[0]] = _Queue()
            self._bytes += _QUEUE_BYTES
        self._queues[frames[0]].messages.append((at, size, frames))
        self._bytes += size
        self.backlog += 1
        self.most_bytes = max(self.most_bytes, self._bytes)

    def _next(self) -> Arrival | None:
        topic, queue = self._queues.popitem(last=False)
        at, size, frames = queue.messages[0]
        if not queue.pieces:
            queue.pieces = self._pieces(at, frames)[::-1]
            queue.messages[0] = (at, size, ())
        arrival = queue.pieces.pop() if queue.pieces else None
        if not queue.pieces:
            queue.messages.popleft()
            self._bytes -= size
            self.backlog -= 1
            self.tally.received += 1
        if queue.messages:
            self._queues[topic] = queue
        else:
            self._bytes -= _QUEUE_BYTES
        return arrival

    def _pieces(self, at: float, frames: _Frames) -> list[Arrival]:
        """A `seq` that does not advance is a restart, not a loss."""
        try:
            message = decode_samples(frames)
        except Malformed as error:
            self.tally.reject(str(error))
            return []
        seq_due, number = self._due.pop(message.source, (message.seq or 0, 0))
        seq = seq_due if message.seq is None else message.seq
        if seq != seq_due or message.after_gap:
            self.tally.lost += max(0, seq - seq_due)
            number += 1
        if 0 < message.data.size <= _TURN_VALUES:
            arrivals = [
                Arrival(message if number == seq else replace(message, seq=number), at, message, True)
            ]
        else:
            pieces = enumerate(message.split(_TURN_VALUES // max(len(message.channels), 1)))
            arrivals = [Arrival(replace(piece, seq=number + i), at, message, i == 0) for i, piece in pieces]
        if message.is_last:
            return arrivals or [Arrival(message, at, message, True)]
        self._due[message.source] = seq + 1, number + len(arrivals)
        if len(self._due) > _TRACKED_SOURCES:
            del self._due[next(iter(self._due))]
        return arrivals
