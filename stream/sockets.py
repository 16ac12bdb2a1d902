"""ZeroMQ sockets, each set up for its side of the wire. The daemon binds and everything else connects."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import zmq

from .endpoints import Endpoint
from .wire import MAX_BODY_BYTES

# Messages that ZeroMQ holds for each connection. In: a tenth of a second of the fastest Python
# sender, for the moments when the daemon is not reading. Out: the verdicts of four hours of flight,
# so that a subscriber which reads only after its burst still finds every alarm.
INPUT_QUEUE = 8192
OUTPUT_QUEUE = 65536
_SENDER_QUEUE = 256
_STALLED_SUBSCRIBER_MS = 120_000
_FAREWELL_MS = 500

Socket = zmq.Socket[bytes]
_Options = dict[int, int | bytes]


@contextmanager
def _open(kind: int, endpoint: Endpoint, options: _Options, *, bind: bool) -> Iterator[Socket]:
    if bind:
        endpoint.require_free()
    with zmq.Context() as context, context.socket(kind) as socket:
        for option, value in ({zmq.LINGER: 0, zmq.IPV6: int(endpoint.is_ipv6)} | options).items():
            socket.set(option, value)
        try:
            (socket.bind if bind else socket.connect)(str(endpoint))
        except zmq.ZMQError as error:
            raise endpoint.unusable(error.errno or 0) from None
        yield socket


def listener(endpoint: Endpoint) -> AbstractContextManager[Socket]:
    """The daemon's input. It takes every topic, so that a mistyped one is counted.

    A frame past `MAXMSGSIZE` costs the sender its connection and is never seen, so that limit lies
    above the protocol's: a message that is merely too large is rejected like any other.
    """
    options: _Options = {zmq.RCVHWM: INPUT_QUEUE, zmq.MAXMSGSIZE: 2 * MAX_BODY_BYTES}
    return _open(zmq.SUB, endpoint, {**options, zmq.SUBSCRIBE: b""}, bind=True)


def publisher(endpoint: Endpoint) -> AbstractContextManager[Socket]:
    """The daemon's output. It never blocks, and hangs up on a subscriber that has stopped reading."""
    options: _Options = {
        zmq.SNDHWM: OUTPUT_QUEUE,
        zmq.TCP_MAXRT: _STALLED_SUBSCRIBER_MS,
        zmq.LINGER: _FAREWELL_MS,
    }
    return _open(zmq.PUB, endpoint, {**options, zmq.MAXMSGSIZE: 1024}, bind=True)


def sender(endpoint: Endpoint) -> AbstractContextManager[Socket]:
    """A client's output. It blocks rather than drop, and reads the daemon's subscription coming and going."""
    options: _Options = {zmq.XPUB_NODROP: 1, zmq.SNDHWM: _SENDER_QUEUE, zmq.IMMEDIATE: 1}
    return _open(zmq.XPUB, endpoint, {**options, zmq.SNDTIMEO: 100}, bind=False)


def subscriber(endpoint: Endpoint) -> AbstractContextManager[Socket]:
    """A client's input, subscribed to nothing yet."""
    return _open(zmq.SUB, endpoint, {zmq.RCVHWM: OUTPUT_QUEUE}, bind=False)
