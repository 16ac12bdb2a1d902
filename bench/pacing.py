"""Sends messages on a fixed schedule and times their replies.

No message waits for an earlier one's reply, and each is timed from when it was due, not from when it left.
So a stall counts against every message that it delays, whichever side stalled.
"""

import gc
import select
import time
from collections.abc import Mapping, Sequence
from operator import itemgetter

import msgpack
import zmq

from ..edge.backends.protocol import BackendError
from .servers import Server
from .traffic import PRIMING_HOPS, Message, Traffic

PATIENCE_S = 30.0  # with no reply at all
_START_PATIENCE_S = 600.0  # a small board compiles for minutes
_LOOK_S = 0.1
_MORE, _EVENTS, _READABLE = int(zmq.SNDMORE), int(zmq.EVENTS), int(zmq.POLLIN)  # pyzmq's enums are slow


def first_reply(server: Server, traffic: Traffic) -> float:
    """Seconds from the server's start to its reply to a whole window. After it, no message can be missed."""
    listening = False
    while time.perf_counter() - server.started < _START_PATIENCE_S:
        server.require_running()
        if listening := listening or bool(server.out.poll(int(1000 * _LOOK_S))):
            server.out.send_multipart(traffic.next(0, PRIMING_HOPS).frames)
            if server.back.poll(int(1000 * _LOOK_S)):  # or it was published before we had joined
                return time.perf_counter() - server.started
    raise BackendError(f"no reply within {_START_PATIENCE_S:g} s of the start")


def exchange(schedules: Mapping[Server, Sequence[Message]], spin_s: float = 0.0) -> dict[Server, list[float]]:
    """Each server's times to reply. The `spin_s` before a message are spent awake, to send it on time."""
    plan = sorted(
        ((m.due_s, server, m) for server, some in schedules.items() for m in some), key=itemgetter(0)
    )[::-1]
    descriptors = {server.back.fileno(): server for server in schedules}
    awaited: dict[tuple[Server, bytes, int], float] = {}
    times: dict[Server, list[float]] = {server: [] for server in schedules}
    stirred = list(schedules)
    gc.disable()
    try:
        start = heard = time.perf_counter() + 0.01
        while plan or awaited:
            for server in stirred:
                while server.back.get(_EVENTS) & _READABLE:  # type: ignore[operator]
                    topic, heard, body = server.back.recv(), time.perf_counter(), server.back.recv()
                    key = server, topic.partition(b"/")[2], msgpack.unpackb(body)["seq"]
                    if key in awaited:
                        times[server].append(heard - awaited.pop(key))
            while plan and start + plan[-1][0] <= time.perf_counter():
                due_s, server, message = plan.pop()
                server.out.send(message.frames[0], _MORE)
                server.out.send(message.frames[1])
                awaited[server, message.source.encode(), message.seq] = start + due_s
            wait_s = start + plan[-1][0] - spin_s - time.perf_counter() if plan else _LOOK_S * bool(awaited)
            # Unlike zmq.poll, which counts whole milliseconds.
            stirred = [descriptors[d] for d in select.select(descriptors, [], [], max(wait_s, 0))[0]]
            if not (plan or stirred) and awaited:
                for server in schedules:
                    server.require_running()
                if time.perf_counter() - heard > PATIENCE_S:
                    raise BackendError(f"{len(awaited)} messages were never answered")
    finally:
        gc.enable()
    return times
