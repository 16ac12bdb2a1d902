"""The daemon's output, and what its subscribers have asked for."""

from collections import Counter

import zmq

from .sockets import Socket

# What a subscription to "" means: verdict/, alarm/ and health. By their initials, so that a client which
# also names one of them and later cancels that still gets it.
_EVERYTHING = (b"v", b"a", b"h")
_AT_A_TIME = 256  # subscriptions, so that a flood of them cannot keep the daemon from its work
_MORE, _READABLE = int(zmq.SNDMORE), int(zmq.POLLIN)  # pyzmq's enums are slow


class Publisher:
    """Over `sockets.publisher`. Topics under the `optional` prefixes go only to those who name them."""

    def __init__(self, socket: Socket, optional: tuple[bytes, ...] = ()) -> None:
        self.socket, self._optional = socket, optional
        self._subscribers: Counter[bytes] = Counter()
        self.asked: tuple[bytes, ...] = ()  # the subscriptions to optional topics

    def send(self, frames: list[bytes]) -> None:
        self.socket.send(frames[0], _MORE)
        self.socket.send(frames[1])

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
            if topic.startswith(self._optional):
                self._subscribers[topic] += 1 if joins else -1
                if self._subscribers[topic] <= 0:
                    del self._subscribers[topic]
        self.asked = tuple(self._subscribers)
