"""The messages of healthy plants, and when each is due."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..edge.bundle import load_bundle
from ..stream.block import Block
from ..stream.simulators.scenario import simulate
from ..stream.simulators.signals import DT
from ..stream.transport.wire import encode_samples

PERIOD_S = 25 * DT  # between a source's messages. Each is one hop, so that it completes a window
PACED_SOURCES = 25  # which, taking turns, make a message every 10 ms
# Enough that the network runs on every later hop, and that a source has touched all its memory.
PRIMING_HOPS = 24
_RUN_S = 300
_APART_ROWS = 7  # between the sources' starts in the run
LOG_S = 7200
# Each channel at idle and at full power, its noise, and the step to which it is logged.
_GAUGES = {
    "RPM": (900, 2600, 6, 10),
    "MAP": (12, 28, 0.08, 0.1),
    "Oil Press": (45, 78, 0.5, 1),
    "Oil Temp": (150, 195, 0.2, 1),
    **{f"EGT{i}": (1050 + 9 * i, 1380 + 12 * i, 2.5, 1) for i in range(1, 7)},
    **{f"CHT{i}": (250 + 4 * i, 350 + 5 * i, 0.4, 1) for i in range(1, 7)},
}


class Message(NamedTuple):
    due_s: float
    source: str
    seq: int
    frames: list[bytes]


def made_flight(seconds: int) -> Block:
    """A six-cylinder engine whose power is set anew every few minutes."""
    rng, (idle, full, noise, step) = np.random.default_rng(0), np.array(list(_GAUGES.values())).T
    settings_s = np.arange(0, seconds + 300, 300)
    power = np.interp(np.arange(seconds), settings_s, rng.uniform(0.3, 1, len(settings_s)))[:, None]
    readings = idle + power * (full - idle) + noise * rng.standard_normal((seconds, len(_GAUGES)))
    return Block("flight", 0.0, 1.0, tuple(_GAUGES), (step * np.round(readings / step)).astype(np.float32))


class Traffic:
    """Sources play one run, each from its own start. The actuator never rests: that skips the network."""

    def __init__(self, plant: str) -> None:
        stroke_m = 0.1 * np.sin(np.arange(0, _RUN_S, DT) * 2 * np.pi / 5)
        if plant == "generic":  # its log has a row a second, and is sent faster than it was flown
            self._run = made_flight(LOG_S)
        else:
            self._run = simulate(plant, _RUN_S, 1, commands=stroke_m if plant == "eha" else None).block
        self._hop = load_bundle(plant).manifest.hop
        self._messages: Counter[int] = Counter()
        self._rows: Counter[int] = Counter()

    def next(self, source: int, hops: int = 1, due_s: float = 0.0) -> Message:
        name, seq, first, rows = f"s{source}", self._messages[source], self._rows[source], hops * self._hop
        self._messages[source], self._rows[source] = seq + 1, first + rows
        data = self._run.data.take(
            _APART_ROWS * source % (self._run.rows // 2) + first + np.arange(rows), axis=0, mode="wrap"
        )
        block = replace(self._run, source=name, t0=first * self._run.dt, data=data)
        return Message(due_s, name, seq, encode_samples(block, seq))

    def priming(self, sources: range) -> list[Message]:
        return [self.next(source, PRIMING_HOPS) for source in sources]

    def evenly(self, seconds: float) -> list[Message]:
        return self._rounds(PERIOD_S * np.arange(PACED_SOURCES) / PACED_SOURCES, seconds)

    def independently(self, sources: int, seconds: float) -> list[Message]:
        """At random phases, so that messages bunch as those of unrelated sources do."""
        return self._rounds(np.random.default_rng(0).uniform(0, PERIOD_S, sources), seconds)

    def _rounds(self, phases_s: np.ndarray, seconds: float) -> list[Message]:
        return [
            self.next(source, due_s=turn * PERIOD_S + float(phases_s[source]))
            for turn in range(max(1, round(seconds / PERIOD_S)))
            for source in np.argsort(phases_s).tolist()
        ]
