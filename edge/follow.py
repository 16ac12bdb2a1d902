"""Listening to a daemon."""

import time
from collections.abc import Collection, Iterator
from pathlib import Path

import zmq

from ..stream.errors import InputError
from ..stream.keys import ClientKey
from ..stream.transport import sockets
from ..stream.transport.endpoints import Endpoint
from ..stream.transport.wire import Malformed
from .daemon.messages import Message, decode
from .store.addresses import find_daemon
from .store.database import default_state

_TICK_S = 0.2


class Parting:
    """The connection has ended, so whatever the daemon last said of its sources no longer holds."""


Heard = Message | Parting | None


def follow(
    endpoint: Endpoint, topics: Collection[str], key: ClientKey | None = None, partings: bool = False
) -> Iterator[Heard]:
    """The daemon's messages, for ever, and None whenever there has been none for a moment.

    The caller may change `topics` between two messages. With `partings`, it is told when the daemon goes.
    """
    subscribed: set[str] = set()
    with (
        sockets.subscriber(endpoint, key) as socket,
        socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as ends,
    ):
        while True:
            for topic in subscribed.symmetric_difference(topics):
                (socket.unsubscribe if topic in subscribed else socket.subscribe)(topic)
                subscribed ^= {topic}
            ready = dict(zmq.zmq_poll([(socket, zmq.POLLIN), (ends, zmq.POLLIN)], int(1000 * _TICK_S)))
            try:
                if socket in ready:
                    yield decode(socket.recv_multipart())
                else:
                    yield Parting() if ready and ends.recv_multipart() and partings else None
            except Malformed as error:
                raise InputError(f"{endpoint}: {error}") from None


def await_daemon(
    messages: Iterator[Heard], endpoint: Endpoint, wait_s: float, key: ClientKey | None = None
) -> Message:
    deadline = time.monotonic() + wait_s
    while time.monotonic() < deadline:
        if isinstance(message := next(messages), Message):
            return message
    raise sockets.unanswered(endpoint, wait_s, key)


def usual_state(endpoint: Endpoint) -> Path | None:
    """The user's own state folder, if its daemon is the one that publishes at `endpoint`."""
    usual = find_daemon(default_state())
    return default_state() if usual and usual.publish == endpoint else None
