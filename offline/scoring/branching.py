"""A healthy flight through the monitor once, with a branch at the onset of each trial."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...edge.catalog import Catalog
from ...edge.events import Alarm, Event, Refusal, Update
from ...edge.faults import ADVISORY, NO_DATA
from ...edge.monitor import Monitor
from ...stream.block import Block
from ...stream.errors import InputError
from .injections import AFTER_ONSET_S

_STEP_S = 30.0  # an update carries no time, so one that makes an advisory urgent is dated to within this
_FIRST_BRANCH_ID = 1_000_000  # above any alarm of the healthy flight


@dataclass(frozen=True)
class Heard:
    """An alarm as it was left, at its most urgent level. `at_s` is when it was raised or became urgent."""

    alarm: Alarm
    at_s: float

    @property
    def is_urgent(self) -> bool:
        return self.alarm.level != ADVISORY

    @property
    def kind(self) -> tuple[object, ...]:
        return self.alarm.channel, self.alarm.fault, self.alarm.cause, self.is_urgent


def between(blocks: Iterable[Block], start_s: float, end_s: float) -> list[Block]:
    """The rows that were taken from `start_s` on and before `end_s`, without a copy."""
    found = []
    for block in blocks:
        first, last = np.clip(
            np.ceil((np.array((start_s, end_s)) - block.t0) / block.dt - 1e-6), 0, block.rows
        )
        if first < last:
            t0, rows = block.t0 + float(first) * block.dt, block.data[int(first) : int(last)]
            found.append(replace(block, t0=t0, data=rows, after_gap=block.after_gap and not first))
    return found


class _Listener:
    """Feeds one source's blocks to a monitor, numbered as a sender would, and keeps its alarms."""

    def __init__(self, monitor: Monitor, seq: int = 0) -> None:
        self.monitor, self.seq, self.heard = monitor, seq, dict[int, Heard]()

    def feed(self, blocks: Sequence[Block], until_s: float) -> None:
        numbered = [replace(block, seq=seq) for seq, block in enumerate(blocks, self.seq)]
        self.seq += len(numbered)
        for event in self.monitor.feed(*numbered):
            self._take(event, until_s)

    def _take(self, event: Event, now_s: float) -> None:
        if isinstance(event, Refusal):
            raise InputError(f"{event.source}: {event.text}")
        alarm = event.alarm if isinstance(event, Update) else event
        # A channel that stops is truly reported, and is no concern of these scores.
        if isinstance(alarm, Alarm) and alarm.fault != NO_DATA:
            before = self.heard.get(alarm.id)
            if before and before.is_urgent == (alarm.level != ADVISORY):
                self.heard[alarm.id] = Heard(alarm, before.at_s)
            elif before and before.is_urgent:
                self.heard[alarm.id] = Heard(replace(alarm, level=before.alarm.level), before.at_s)
            else:
                self.heard[alarm.id] = Heard(alarm, now_s if isinstance(event, Update) else alarm.raised_s)


def branch(
    catalog: Catalog, blocks: Sequence[Block], trials: Sequence[tuple[float, Sequence[Block]]]
) -> tuple[list[Heard], list[list[Heard]]]:
    """The healthy flight's alarms, and for each trial those of its ten minutes that the healthy flight lacks.

    A trial is its onset and the flight's blocks as they are from then on. It begins from a checkpoint of the
    healthy flight's monitor, and so raises what a replay of the whole faulty flight would.
    """
    source, healthy = blocks[0].source, _Listener(Monitor(catalog, verdicts=False))
    branches, done_s = dict[int, list[Heard]](), -math.inf
    for index, (onset_s, faulty) in sorted(enumerate(trials), key=lambda trial: trial[1][0]):
        healthy.feed(between(blocks, done_s, done_s := onset_s), onset_s)
        memory, alarms = healthy.monitor.checkpoint(source)
        memories = {source: memory} if memory else {}
        trial = _Listener(Monitor(catalog, _FIRST_BRANCH_ID, alarms, False, memories=memories), healthy.seq)
        for start_s, end_s in itertools.pairwise(onset_s + np.arange(0, AFTER_ONSET_S + 1, _STEP_S)):
            trial.feed(between(faulty, start_s, end_s), float(end_s))
        branches[index] = list(trial.heard.values())
    healthy.feed(between(blocks, done_s, math.inf), max(block.end_s for block in blocks))
    usual = list(healthy.heard.values())
    return usual, [news(branches[index], usual, onset_s) for index, (onset_s, _) in enumerate(trials)]


def news(heard: Iterable[Heard], usual: Sequence[Heard], onset_s: float) -> list[Heard]:
    """Those of the ten minutes after the onset whose like the healthy flight did not have then, in order."""
    end_s = onset_s + AFTER_ONSET_S
    had = {
        h.kind
        for h in usual
        if h.alarm.raised_s <= end_s and (h.alarm.cleared_s is None or h.alarm.cleared_s >= onset_s)
    }
    return sorted(
        (h for h in heard if onset_s <= h.at_s <= end_s and h.kind not in had), key=lambda h: h.at_s
    )
