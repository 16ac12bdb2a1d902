"""Listening to a daemon."""

import time
from collections.abc import Collection, Iterator
from pathlib import Path

from ..stream.errors import InputError
from ..stream.keys import ClientKey
from ..stream.transport import sockets
from ..stream.transport.endpoints import Endpoint
from ..stream.transport.wire import Malformed
from .daemon.messages import Message, decode
from .store.addresses import find_daemon
from .store.database import default_state

_TICK_S = 0.2


def follow(
    endpoint: Endpoint, topics: Collection[str], key: ClientKey | None = None
) -> Iterator[Message | None]:
    """The daemon's messages, for ever, and None whenever there has been none for a moment.

    The caller may change `topics` between two messages.
    """
    subscribed: set[str] = set()
    with sockets.subscriber(endpoint, key) as socket:
        while True:
            for topic in subscribed.symmetric_difference(topics):
                (socket.unsubscribe if topic in subscribed else socket.subscribe)(topic)
                subscribed ^= {topic}
            try:
                yield decode(socket.recv_multipart()) if socket.poll(int(1000 * _TICK_S)) else None
            except Malformed as error:
                raise InputError(f"{endpoint}: {error}") from None


def await_daemon(
    messages: Iterator[Message | None], endpoint: Endpoint, wait_s: float, key: ClientKey | None = None
) -> Message:
    deadline = time.monotonic() + wait_s
    while time.monotonic() < deadline:
        if message := next(messages):
            return message
    raise sockets.unanswered(endpoint, wait_s, key)


def usual_state(endpoint: Endpoint) -> Path | None:
    """The user's own state folder, if its daemon is the one that publishes at `endpoint`."""
    usual = find_daemon(default_state())
    return default_state() if usual and usual.publish == endpoint else None
