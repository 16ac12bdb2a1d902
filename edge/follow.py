"""Listening to a daemon."""

import time
from collections.abc import Iterator, Sequence

from ..stream import sockets
from ..stream.endpoints import Endpoint
from ..stream.errors import InputError
from ..stream.keys import ClientKey
from ..stream.wire import Malformed
from .messages import Message, decode

_TICK_S = 0.2


def follow(
    endpoint: Endpoint, topics: Sequence[str], key: ClientKey | None = None
) -> Iterator[Message | None]:
    """The daemon's messages, for ever, and None whenever there has been none for a moment."""
    with sockets.subscriber(endpoint, key) as socket:
        for topic in topics:
            socket.subscribe(topic)
        while True:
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
