"""Traces and pictures for a screen, made only while someone subscribes to them."""

import time
from collections.abc import Sequence
from itertools import islice

import numpy as np

from ...stream.block import Block
from ...stream.thinning import Envelope
from ...stream.transport.publisher import Publisher
from ..events import Event
from ..monitor import Monitor
from ..monitor.calls import Call, Feed
from .messages import PICTURE, TRACE, Sight, Trace, encode
from .periodic_tasks import Steps

TRACE_EVERY_S = 0.25
TRACE_POINTS = 16  # of a channel in one message
PICTURE_EVERY_S = 1.0
MAX_PICTURES = 32  # in one round


class Views:
    def __init__(self, publisher: Publisher, monitor: Monitor) -> None:
        self._publisher, self._monitor = publisher, monitor
        self._fresh: dict[tuple[str, tuple[str, ...]], list[Block]] = {}

    def witness(self, call: Call, _events: list[Event]) -> None:
        if self._publisher.asked and isinstance(call, Feed):
            for block in call.blocks:
                if (TRACE + block.source.encode()).startswith(self._publisher.asked):
                    self._fresh.setdefault((block.source, block.channels), []).append(block)

    def send_traces(self) -> Steps:
        fresh, self._fresh = self._fresh, {}
        for blocks in fresh.values():
            self._publisher.send(encode(_trace(blocks)))
            yield

    def send_pictures(self) -> Steps:
        asked = tuple(topic for topic in self._publisher.asked if topic.startswith(PICTURE))
        left = MAX_PICTURES
        for source in self._monitor.sources if asked else ():
            folder = PICTURE + f"{source}/".encode()
            wanted = folder.startswith(asked) or any(topic.startswith(folder) for topic in asked)
            if left and wanted and source in self._monitor.sources:
                names = (status.channel for status in self._monitor.status(source))
                for channel in list(
                    islice((n for n in names if (folder + n.encode()).startswith(asked)), left)
                ):
                    left -= 1
                    # The source may have gone between two steps.
                    if source in self._monitor.sources and (seen := self._monitor.picture(source, channel)):
                        self._publisher.send(encode(Sight(**vars(seen), source=source, channel=channel)))
                    yield
            yield


def _trace(blocks: Sequence[Block]) -> Trace:
    data = np.concatenate([block.data for block in blocks])
    times = np.concatenate([block.t0 + block.dt * np.arange(block.rows) for block in blocks])
    runs, last = Envelope.of_samples(times, data).in_runs(TRACE_POINTS), blocks[-1]
    t = tuple(runs.t.tolist())
    return Trace(last.source, last.channels, last.units, last.dt, t, runs.low, runs.high, time.time())
