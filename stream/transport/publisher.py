"""The daemon's output, and what its subscribers have asked for."""

from collections import Counter

import zmq.backend

from .sockets import Socket

# What a subscription to "" means: verdict/, alarm/ and health. By their initials, so that a client which
# also names one of them and later cancels that still gets it.
_EVERYTHING = (b"v", b"a", b"h")
_AT_A_TIME = 256  # subscriptions, so that a flood of them cannot keep the daemon from its work
_MORE, _READABLE = int(zmq.SNDMORE), int(zmq.POLLIN)  # pyzmq's enums are slow
_send = zmq.backend.Socket.send  # and so is the Python around this


class Publisher:
    """Over `sockets.publisher`. Topics under the `optional` prefixes go only to those who name them."""

    def __init__(self, socket: Socket, optional: tuple[bytes, ...] = ()) -> None:
        self.socket, self._optional = socket, optional
        self._subscribers: Counter[bytes] = Counter()
        self._prefixes: tuple[bytes, ...] = ()
        self.asked: tuple[bytes, ...] = ()  # the subscriptions to optional topics

    def is_wanted(self, topic: str) -> bool:
        """Whether anyone subscribes to it. A message that nobody would get need not be made."""
        return topic.encode().startswith(self._prefixes)

    def send(self, frames: list[bytes]) -> None:
        _send(self.socket, frames[0], _MORE)
        _send(self.socket, frames[1])

    def admit(self) -> None:
        """Put into effect the subscriptions that have come and gone."""
        for _ in range(_AT_A_TIME):
            if not int(self.socket.get(zmq.EVENTS)) & _READABLE:
                break
            request = self.socket.recv()
            if request[:1] not in (b"\x00", b"\x01"):
                continue
            joins, topic = request[0], request[1:]
            for prefix in (topic,) if topic else _EVERYTHING:
                self.socket.set(zmq.SUBSCRIBE if joins else zmq.UNSUBSCRIBE, prefix)
                self._subscribers[prefix] += 1 if joins else -1
                if self._subscribers[prefix] <= 0:
                    del self._subscribers[prefix]
        self._prefixes = tuple(self._subscribers)
        self.asked = tuple(prefix for prefix in self._prefixes if prefix.startswith(self._optional))
