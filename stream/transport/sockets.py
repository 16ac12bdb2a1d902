"""ZeroMQ sockets, each set up for its side of the wire. The daemon binds and everything else connects."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

import zmq
from zmq.utils import z85

from ..errors import InputError
from ..keys import ClientKey, DaemonKeys
from .endpoints import Endpoint
from .wire import MAX_BODY_BYTES

# Messages that ZeroMQ holds for each connection. In: few, since they may be large. But when a sender on
# ipc:// exits, ZeroMQ discards what it has not read yet, so there it holds 0.1 s of the fastest.
_TCP_INPUT_QUEUE, _IPC_INPUT_QUEUE = 64, 8192
# Out: the verdicts of four hours, so that a subscriber which reads only after its burst finds every alarm.
OUTPUT_QUEUE = 65536
_SENDER_QUEUE = 256
_STALLED_SUBSCRIBER_MS = 120_000
_FAREWELL_MS = 250
_ZAP = "inproc://zeromq.zap.01"

SUBSCRIBE, UNSUBSCRIBE = b"\x01", b"\x00"  # to every topic
Socket = zmq.Socket[bytes]
_Options = dict[int, int | bytes]

log = logging.getLogger(__name__)


@contextmanager
def _open(
    kind: int, endpoint: Endpoint, options: _Options, keys: DaemonKeys | ClientKey | None, *, bind: bool
) -> Iterator[Socket]:
    if keys is None:
        endpoint.require_local("--keys" if bind else "--key")
    if bind:
        endpoint.require_free()
    options = {zmq.LINGER: 0, zmq.IPV6: int(endpoint.is_ipv6)} | options
    with zmq.Context() as context, ExitStack() as stack:
        if bind and hasattr(os, "SCHED_BATCH"):
            # On a busy core ZeroMQ's thread then waits for the end of a turn, and sends its messages at once.
            context.set(zmq.THREAD_SCHED_POLICY, os.SCHED_BATCH)
        if isinstance(keys, DaemonKeys):
            stack.enter_context(_admitting(context, keys.allowed))
            options |= {zmq.CURVE_SECRETKEY: keys.secret, zmq.CURVE_SERVER: 1, zmq.ZAP_DOMAIN: b"aeromon"}
        elif keys is not None:
            options |= {zmq.CURVE_PUBLICKEY: keys.public, zmq.CURVE_SECRETKEY: keys.secret}
            options[zmq.CURVE_SERVERKEY] = keys.server
        socket = stack.enter_context(context.socket(kind))
        for option, value in options.items():
            socket.set(option, value)
        try:
            (socket.bind if bind else socket.connect)(str(endpoint))
        except zmq.ZMQError as error:
            raise endpoint.unusable(error.errno or 0) from None
        yield socket


@contextmanager
def _admitting(context: "zmq.Context[Socket]", allowed: frozenset[bytes]) -> Iterator[None]:
    """CURVE alone would admit any client that knows the daemon's public key, so this outlives the socket.

    It answers ZeroMQ's authentication requests (ZAP, RFC 27). pyzmq's own thread for that needs an event
    loop that Windows does not give it.
    """

    def answer(requests: Socket) -> None:
        while len(request := requests.recv_multipart()) > 1:
            version, number, _domain, _address, _identity, mechanism, *credentials = request
            key = z85.encode(credentials[0]) if mechanism == b"CURVE" else b""
            if key not in allowed:
                log.warning("refused a client whose key is not allowed: %s", key.decode())
            requests.send_multipart([version, number, b"200" if key in allowed else b"400", b"", b"", b""])

    with context.socket(zmq.REP) as requests, context.socket(zmq.REQ) as stop:
        requests.linger = stop.linger = 0
        requests.bind(_ZAP)
        stop.connect(_ZAP)
        thread = threading.Thread(target=answer, args=(requests,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.send(b"")
            thread.join()


@contextmanager
def listener(endpoint: Endpoint, keys: DaemonKeys | None = None) -> Iterator[Socket]:
    """The daemon's input. It takes every topic, so that a mistyped one is counted.

    A frame past `MAXMSGSIZE` costs the sender its connection and is never seen, so that limit lies
    above the protocol's: a message that is merely too large is rejected like any other. It is an XSUB,
    which unlike a SUB still gives what was on its way when it unsubscribed.
    """
    queue = _TCP_INPUT_QUEUE if endpoint.path is None else _IPC_INPUT_QUEUE
    options: _Options = {zmq.RCVHWM: queue, zmq.MAXMSGSIZE: 2 * MAX_BODY_BYTES}
    with _open(zmq.XSUB, endpoint, options, keys, bind=True) as socket:
        socket.send(SUBSCRIBE)
        yield socket


def publisher(endpoint: Endpoint, keys: DaemonKeys | None = None) -> AbstractContextManager[Socket]:
    """For a `Publisher`. It never blocks, and hangs up on a subscriber that has stopped reading."""
    options: _Options = {
        zmq.XPUB_MANUAL: 1,
        zmq.SNDHWM: OUTPUT_QUEUE,
        zmq.TCP_MAXRT: _STALLED_SUBSCRIBER_MS,
        zmq.LINGER: _FAREWELL_MS,
    }
    return _open(zmq.XPUB, endpoint, {**options, zmq.MAXMSGSIZE: 1024}, keys, bind=True)


def sender(endpoint: Endpoint, key: ClientKey | None = None) -> AbstractContextManager[Socket]:
    """A client's output. It blocks rather than drop, and reads the daemon's subscription coming and going."""
    options: _Options = {zmq.XPUB_NODROP: 1, zmq.SNDHWM: _SENDER_QUEUE, zmq.IMMEDIATE: 1}
    return _open(zmq.XPUB, endpoint, {**options, zmq.SNDTIMEO: 100}, key, bind=False)


def subscriber(endpoint: Endpoint, key: ClientKey | None = None) -> AbstractContextManager[Socket]:
    """A client's input, subscribed to nothing yet."""
    return _open(zmq.SUB, endpoint, {zmq.RCVHWM: OUTPUT_QUEUE}, key, bind=False)


def unanswered(endpoint: Endpoint, wait_s: float, key: ClientKey | None) -> InputError:
    """A daemon says nothing to a client that it refuses, so the two cannot be told apart."""
    keys = "see that it has --keys and allows this one" if key else "give --key if it has keys"
    return InputError(
        f"{endpoint}: no daemon answered in {wait_s:g} s; start one with `aeromon run`, or {keys}"
    )
