"""The flight recorder: every call on the monitor, and what it raised, on its way to the disk.

A call costs an append to a list. The lists are encoded between messages, and another thread writes them.
"""

import math
import time
import uuid
from collections import defaultdict
from dataclasses import astuple
from itertools import chain

from ..stream.block import Block
from ..stream.recorder.container import Draft
from ..stream.recorder.rotation import ALARMS, SILENCES
from ..stream.recorder.spooler import SLOW, Batch, Spooler
from ..stream.recorder.tape import Mark, Step
from ..stream.recorder.topics import MAX_TOPICS, Topics
from .calls import Call, Feed, Forget, Retire, Silence
from .chores import Steps
from .events import NO_DATA, Alarm, Event, Notice, Refusal, Verdict
from .roster import Roster

FLUSH_EVERY_S = 0.5  # which leaves the disk the other half of the second that may be lost
MAX_WAITING_BYTES = 32 << 20  # apart from checkpoints, of which a file has one for each source
BEGIN, ALARM = "begin", "alarm"
CALLS: dict[str, type[Silence | Forget | Retire]] = {"silence": Silence, "forget": Forget, "retire": Retire}
_KINDS = {call: kind for kind, call in CALLS.items()}
_ROW_BYTES, _BLOCK_BYTES, _MARK_BYTES = 47, 40, 400  # besides the samples
_CHUNK_BYTES = 1 << 20
_FILE_BYTES, _FILE_S = 128 << 20, 3600
_RETRY_S = (2.0, 64.0)  # at first, and at most: each try takes new checkpoints


class _File:
    """`begun` are the sources that have a checkpoint in it. `bytes` are about the rest, uncompressed."""

    def __init__(self, run: str, part: int) -> None:
        self.run, self.part, self.topics = run, part, Topics()
        self.pending: defaultdict[str, list[Step]] = defaultdict(list)
        self.begun: set[str] = set()
        self.began_at = time.monotonic()
        self.bytes = self.flushed_bytes = self.checkpoint_bytes = 0

    def is_full(self, budget_bytes: int) -> bool:
        """Small files let an alarm keep little else, and large ones spend less on checkpoints."""
        most = min(max(budget_bytes // 64, 8 * self.checkpoint_bytes), budget_bytes // 16, _FILE_BYTES)
        is_old = time.monotonic() - self.began_at > _FILE_S
        return self.bytes >= max(most, self.checkpoint_bytes) or is_old or len(self.topics) > MAX_TOPICS // 4


class Recorder:
    """Call `prepare` before each call on `monitor`, `witness` after it, and `flush` as a chore."""

    def __init__(self, spooler: Spooler, monitor: Roster, budget_bytes: int) -> None:
        self._spooler, self._monitor, self._budget = spooler, monitor, budget_bytes
        self._files = [_File(uuid.uuid4().hex, 0)]  # calls go to the last; there is none during a pause
        self._flushing: Steps = iter(())
        self._paused_for: str | None = None
        self._retry_s, self._retry_at = _RETRY_S[0], -math.inf

    @property
    def error(self) -> str | None:
        return self._spooler.error or self._paused_for

    def prepare(self, call: Call) -> None:
        """A file has each source's state as it was before its first call, so that it replays alone."""
        if not self._files:
            return
        if (file := self._files[-1]).is_full(self._budget):
            self._files.append(file := _File(file.run, file.part + 1))
        for source in [block.source for block in call.blocks] if isinstance(call, Feed) else [call.source]:
            if source not in file.begun:
                file.begun.add(source)
                memory, alarms = self._monitor.checkpoint(source)
                file.pending[source].append((time.time(), Mark(BEGIN, (memory, list(map(astuple, alarms))))))
                file.bytes += _MARK_BYTES * (1 + len(alarms))
                if self._monitor.is_watching(source):
                    file.checkpoint_bytes += len(memory or b"")
                else:  # there is no bound on how many such sources a file has
                    file.bytes += len(memory or b"")

    def witness(self, call: Call, events: list[Event]) -> None:
        if not self._files:
            return
        turn, file = time.time(), self._files[-1]
        news = [event for event in events if not isinstance(event, Verdict)]
        if isinstance(call, Feed):
            refused = {event.source for event in news if isinstance(event, Refusal)}
            for block in call.blocks:
                if block.source not in refused or self._was_taken(block):
                    file.pending[block.source].append((turn, block))
                    file.bytes += _BLOCK_BYTES + len(block.data) * (_ROW_BYTES + 6 * len(block.channels))
        else:
            file.pending[call.source].append((turn, Mark(_KINDS[type(call)], astuple(call)[1:])))
        for event in news:
            if isinstance(event, Alarm | Notice):
                file.pending[event.source].append((turn, _mark_of(event)))
                file.bytes += _MARK_BYTES

    def _was_taken(self, block: Block) -> bool:
        """A replay has one source, so it would not refuse what passed a limit of the whole daemon."""
        statuses = self._monitor.status(block.source) if self._monitor.is_watching(block.source) else ()
        return {status.channel for status in statuses}.issuperset(block.channels)

    def flush(self) -> Steps:
        self._flushing = self._flush()
        return self._flushing

    def finish(self) -> None:
        """The flush that is under way, and a last one."""
        for _ in chain(self._flushing, self._flush()):
            pass

    def _flush(self) -> Steps:
        if not self._files:
            if time.monotonic() >= self._retry_at and not self._spooler.waiting:
                self._files, self._paused_for = [_File(uuid.uuid4().hex, 0)], None
        elif self._files[0].run == self._spooler.failed_run or self._spooler.waiting > MAX_WAITING_BYTES:
            self._pause(self._spooler.error or SLOW)
        else:
            files, self._files = self._files, self._files[-1:]
            try:
                for file in files:
                    yield from self._encode(file)
            except OverflowError as error:
                self._pause(str(error))

    def _encode(self, file: _File) -> Steps:
        pending, file.pending = file.pending, defaultdict(list)
        weight, file.flushed_bytes = 1 + file.bytes - file.flushed_bytes, file.bytes
        made_at, drafts = time.monotonic(), list[Draft]()
        for source, steps in pending.items():
            if not drafts or drafts[-1].size > _CHUNK_BYTES:
                drafts.append(Draft())
            file.topics.write(drafts[-1], source, steps)
            yield
        if drafts:
            self._spooler.submit(Batch(file.run, file.part, drafts, weight, made_at))

    def _pause(self, cause: str) -> None:
        now = time.monotonic()
        is_again = now - self._retry_at < _RETRY_S[1]
        self._retry_s = min(2 * self._retry_s, _RETRY_S[1]) if is_again else _RETRY_S[0]
        self._files, self._paused_for, self._retry_at = [], cause, now + self._retry_s


def _mark_of(event: Alarm | Notice) -> Mark:
    """An alarm's `open` is a number, so that it can be plotted."""
    if isinstance(event, Notice):
        return Mark("notice", {"text": event.text}, "notices")
    fields = {"id": event.id, "channel": event.channel or "", "fault": event.fault}
    figures = {key: float(getattr(event, key)) for key in ("onset_s", "raised_s", "confidence")}
    topic = SILENCES if event.fault == NO_DATA else ALARMS
    return Mark(ALARM, {**fields, "open": int(event.cleared_s is None), **figures}, topic)
