"""A source's connection to a daemon: it numbers the messages, marks gaps, and outlives a restart."""

import atexit
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from types import TracebackType
from typing import Self

import numpy as np
import zmq
from zmq.utils.monitor import recv_monitor_message

from ..block import CLOCK_TOLERANCE_S, Block
from ..errors import InputError
from ..keys import ClientKey
from ..readers.limits import MAX_MISSING_ROWS
from . import sockets
from .endpoints import Endpoint
from .wire import Malformed, decode_samples, encode_samples

MESSAGE_VALUES = 1024  # 4 KiB: small enough that a full daemon holds the sender back, and drops nothing
RESENT_ROWS = 256  # of each rate group: a daemon knows so many again after a restart, and drops them
BUFFER_BYTES = 64 << 20
_BLOCK_BYTES = 400  # the Python objects around a waiting block
_MAX_JITTER_S = 0.5  # a clock that steps back further has been set
_JITTER_DECAY = 0.995  # for each block
_TICK_S = 0.05
_PARTING_S = 2.0  # for the rows that are still waiting when their program fails
_ENDINGS = zmq.EVENT_DISCONNECTED | zmq.EVENT_MONITOR_STOPPED
_EVENTS, _READABLE = int(zmq.EVENTS), int(zmq.POLLIN)  # pyzmq's enums are slow
_BACK = (
    "%s: the daemon is back, and the last %d rows go again; if it was killed, earlier ones that it had not "
    "judged are lost"
)

log = logging.getLogger(__name__)


def require_acceptable(block: Block) -> None:
    """A daemon cannot answer, so find out here what it would reject."""
    try:
        decode_samples(encode_samples(replace(block, data=block.data[:1]), 0))
    except Malformed as error:
        raise InputError(f"{block.source}: cannot be sent: {error}") from None


@dataclass
class _Tail:
    """The last messages of a rate group, each with its place among all the source's."""

    messages: deque[tuple[int, Block]] = field(default_factory=deque)
    rows: int = 0

    def add(self, place: int, message: Block) -> None:
        self.messages.append((place, message))
        self.rows += message.rows
        while self.rows > RESENT_ROWS:
            self.rows -= self.messages.popleft()[1].rows


class Link:
    """Blocks wait in a buffer for a thread that owns the socket, so no error or signal can split a message.

    Opening waits `wait_s` for the daemon. If it is later away for that long, `put` raises InputError unless
    the link `outlasts_outage`. No call waits longer than `stall_s` for a daemon that takes nothing.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        key: ClientKey | None,
        wait_s: float,
        outlasts_outage: Callable[[], bool] = lambda: False,
        stall_s: float = math.inf,
    ) -> None:
        if not 0 < wait_s < math.inf:
            raise InputError(f"the time to wait must be a positive number, not {wait_s}")
        self._endpoint, self._key, self._wait_s = endpoint, key, wait_s
        self._outlasts_outage, self._stall_s = outlasts_outage, stall_s
        self.messages = self.rows = 0  # that have been handed to the socket, not counting what was resent
        self._changed = threading.Condition()
        self._waiting: deque[Block] = deque()
        self._bytes = 0
        self._latest: dict[tuple[str, ...], Block] = {}  # by rate group, without its samples
        self._jitter_s = 0.0  # how far the clock has lately stepped back, and so may step ahead without a gap
        self._tails: dict[tuple[str, ...], _Tail] = {}
        self._again: deque[Block] = deque()
        self._away_since: float | None = time.monotonic()
        self._linger_s: float | None = None  # set to make the thread end
        self._failure: Exception | None = None
        self._is_open = True
        self._thread = threading.Thread(target=self._run, name="aeromon-link", daemon=True)
        self._thread.start()
        try:
            self._wait_until(lambda: self.is_connected, lambda: False)
        except BaseException:
            self._stop(0)
            raise
        atexit.register(self.abandon)

    @property
    def is_connected(self) -> bool:
        return self._away_since is None

    def put(self, blocks: Sequence[Block]) -> None:
        """Take all the blocks, once the buffer has room; or raise InputError and take none."""
        if not self._is_open:
            raise InputError(f"{self._endpoint}: the sender is closed")
        for block in blocks:
            if block.channels not in self._latest:
                require_acceptable(block)
        self._wait_until(lambda: self._bytes < BUFFER_BYTES, self._outlasts_outage)
        self._queue([message for block in blocks for message in _cut(self._with_gap(block))])

    def finish(self) -> None:
        """Say that the source has finished. What is put afterwards is a new run, with a clock of its own."""
        if self._latest:
            self._queue([replace(next(iter(self._latest.values())), is_last=True)])
        self._latest = {}

    def close(self) -> None:
        """Say that the source has finished, and return once everything has left."""
        if not self._is_open:
            return
        self.finish()
        if self._away_since is not None:
            self._away_since = time.monotonic()
        try:
            self._wait_until(lambda: self.is_connected and not (self._waiting or self._again), lambda: False)
        except BaseException:
            self._stop(0)
            raise
        self._stop(self._stall_s)
        if self._failure:
            raise self._failure

    def abandon(self) -> None:
        """End without saying so, which makes the daemon raise `no_data`. Waiting rows get a moment."""
        if self._is_open:
            with self._changed:
                self._changed.wait_for(lambda: not self._waiting or not self.is_connected, _PARTING_S)
            self._stop(_PARTING_S)
            if self._failure:
                log.warning("%s", self._failure)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if kind is None:
            self.close()
        else:
            self.abandon()

    def _with_gap(self, block: Block) -> Block:
        """Unmarked, a jump in time with unbroken `seq` would be taken for a step of the clock."""
        latest = self._latest.get(block.channels)
        if latest is None:
            self._latest = {k: v for k, v in self._latest.items() if set(k).isdisjoint(block.channels)}
            latest = self._latest[block.channels] = replace(
                block, data=block.data[:0].copy(), after_gap=False
            )
        late_s, latest.t0, latest.dt = block.t0 - latest.t0, block.end_s, block.dt
        is_gap = late_s > max(CLOCK_TOLERANCE_S, (MAX_MISSING_ROWS + 0.5) * block.dt) + 2 * self._jitter_s
        self._jitter_s = max(_JITTER_DECAY * self._jitter_s, -late_s if -late_s < _MAX_JITTER_S else 0)
        return replace(block, after_gap=True) if is_gap else block

    def _queue(self, messages: Sequence[Block]) -> None:
        with self._changed:
            self._waiting += messages
            self._bytes += sum(message.data.nbytes + _BLOCK_BYTES for message in messages)
            self._changed.notify_all()

    def _wait_until(self, is_done: Callable[[], bool], outlasts_outage: Callable[[], bool]) -> None:
        moved_at, messages = time.monotonic(), self.messages
        with self._changed:
            while True:
                now, away_since = time.monotonic(), self._away_since
                if self._failure:
                    raise self._failure
                if away_since is not None and now - away_since > self._wait_s and not outlasts_outage():
                    raise sockets.unanswered(self._endpoint, self._wait_s, self._key)
                if is_done():
                    return
                if messages != self.messages:
                    moved_at, messages = now, self.messages
                if now - moved_at > self._stall_s:
                    raise InputError(
                        f"{self._endpoint}: the daemon has taken no rows for {self._stall_s:g} s"
                    )
                self._changed.wait(_TICK_S)

    def _stop(self, linger_s: float) -> None:
        atexit.unregister(self.abandon)
        with self._changed:
            self._is_open, self._linger_s = False, linger_s
            self._changed.notify_all()
        while self._thread.is_alive():
            self._thread.join(_TICK_S)  # on Windows, Ctrl-C cannot end a wait without a limit
        if unsent := sum(message.rows for message in self._waiting):
            log.warning("%s: %d rows were not sent", self._endpoint, unsent)

    def _run(self) -> None:
        try:
            with (
                sockets.sender(self._endpoint, self._key) as out,
                out.get_monitor_socket(_ENDINGS) as endings,
            ):
                while self._linger_s is None:
                    self._turn(out, endings)
                self._flush(out, endings, self._linger_s)
        except Exception as error:  # the caller's thread raises it
            self._failure = error

    def _turn(self, out: sockets.Socket, endings: sockets.Socket) -> None:
        """A send goes nowhere once the daemon has unsubscribed. That shows at once, so the tail has it."""
        if not self.is_connected:
            out.poll(int(_TICK_S * 1000))
        with self._changed:
            if self.is_connected and not (self._again or self._waiting or self._linger_s is not None):
                self._changed.wait(_TICK_S)
            self._gather()
        self._heed(out, endings)
        if not self.is_connected or not (queue := self._again or self._waiting):
            return
        with suppress(zmq.Again):
            # What is resent takes the numbers before the next one, so that the daemon sees no loss.
            out.send_multipart(encode_samples(queue[0], self.messages - len(self._again)))
            with self._changed:
                self._count(queue)
                self._heed(out, endings)

    def _gather(self) -> None:
        """Rows that have queued up one by one go as one message, which costs both sides much less."""
        if len(self._waiting) < 2 or self._waiting[0].rows == _most_rows(self._waiting[0]):
            return
        parts = [self._waiting.popleft()]
        room = _most_rows(parts[0]) - parts[0].rows
        while self._waiting and self._waiting[0].rows <= room and _is_next(self._waiting[0], parts[-1]):
            parts.append(self._waiting.popleft())
            room -= parts[-1].rows
        self._bytes -= _BLOCK_BYTES * (len(parts) - 1)
        self._waiting.appendleft(replace(parts[0], data=np.concatenate([part.data for part in parts])))

    def _count(self, queue: deque[Block]) -> None:
        message = queue.popleft()
        if queue is self._waiting:
            self._bytes -= message.data.nbytes + _BLOCK_BYTES
            if message.channels not in self._tails:
                self._tails = {k: v for k, v in self._tails.items() if set(k).isdisjoint(message.channels)}
            self._tails.setdefault(message.channels, _Tail()).add(self.messages, message)
            if message.is_last and self._waiting:  # a run that has ended is not resent within the next
                self._tails = {}
            self.messages, self.rows = self.messages + 1, self.rows + message.rows
        if not self._waiting:
            self._changed.notify_all()

    def _heed(self, out: sockets.Socket, endings: sockets.Socket) -> None:
        """Take in the daemon's subscription coming and going."""
        while int(out.get(_EVENTS)) & _READABLE:
            has_joined = out.recv().startswith(sockets.SUBSCRIBE)
            while has_joined and endings.poll(0):
                endings.recv_multipart()
            if self.messages and has_joined:
                log.warning(_BACK, self._endpoint, RESENT_ROWS)
            elif not has_joined:
                log.warning("%s: the daemon has gone away; rows wait for it here, unjudged", self._endpoint)
            sent = sorted(entry for tail in self._tails.values() for entry in tail.messages)
            with self._changed:
                self._again = deque(message for _, message in sent if has_joined)
                self._away_since = None if has_joined else time.monotonic()
                self._changed.notify_all()

    def _flush(self, out: sockets.Socket, endings: sockets.Socket, linger_s: float) -> None:
        """ZeroMQ ends its lingering in the same way whether the queue was sent or thrown away."""
        if not linger_s or not self.is_connected:
            return
        began = time.monotonic()
        out.close(linger=-1 if linger_s == math.inf else math.ceil(linger_s * 1000))
        if recv_monitor_message(endings)["event"] == zmq.EVENT_DISCONNECTED:
            raise InputError(f"{self._endpoint}: the daemon went away before it had taken all the samples")
        if time.monotonic() - began >= linger_s:
            raise InputError(f"{self._endpoint}: the daemon did not take the last rows in {linger_s:g} s")


def _most_rows(block: Block) -> int:
    return min(RESENT_ROWS, max(1, MESSAGE_VALUES // len(block.channels)))


def _cut(block: Block) -> Sequence[Block]:
    return [block] if 0 < block.rows <= _most_rows(block) else list(block.split(_most_rows(block)))


def _is_next(block: Block, before: Block) -> bool:
    return (
        (block.channels, block.units, block.dt) == (before.channels, before.units, before.dt)
        and (block.context, block.limits) == (before.context, before.limits)
        and abs(block.t0 - before.end_s) < 1e-6 * block.dt
        and not (block.after_gap or block.is_last or before.is_last)
    )
