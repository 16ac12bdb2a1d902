"""The flight recorder: every call on the monitor, and what it raised, on its way to the disk.

A call costs an append to a list. The lists are encoded between messages, and another thread writes them.

A file has a checkpoint of each of its sources. To take them all at once would delay verdicts, so sources
move to the next file a few at a time, and the one that they are leaving stays open for the others.
"""

import math
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple
from itertools import chain

from ...stream.block import Block
from ...stream.recorder.container import Draft
from ...stream.recorder.rotation import ALARMS, SILENCES
from ...stream.recorder.spooler import SLOW, Batch, Spooler
from ...stream.recorder.tape import Mark, Step
from ...stream.recorder.topics import MAX_TOPICS, Topics
from ..events import Alarm, Event, Notice, Refusal, Verdict
from ..faults import NO_DATA
from ..monitor import Monitor
from ..monitor.calls import Accept, Call, Feed, Finish, Forget, Order, Retire, Silence
from .periodic_tasks import Steps

FLUSH_EVERY_S = 0.5  # which leaves the disk the other half of the second that may be lost
MAX_WAITING_BYTES = 32 << 20  # apart from checkpoints, of which a file has one for each source
BEGIN, ALARM = "begin", "alarm"
CALLS: dict[str, type[Order]] = {
    "silence": Silence, "forget": Forget, "retire": Retire, "finish": Finish, "accept": Accept,
}  # fmt: skip
_ALARM_KEYS = ("channel", "fault", "cause", "part", "level", "summary")
_KINDS = {call: kind for kind, call in CALLS.items()}
_ROW_BYTES, _BLOCK_BYTES, _MARK_BYTES = 47, 40, 400  # besides the samples
_LADEN_BYTES = 1 << 20
_CHUNK_BYTES = 128 << 10  # encoded between two turns: a fraction of a millisecond
_USUAL_BYTES = 16 << 10  # more than a live source brings between two flushes
_AT_ONCE_BYTES = 1 << 20  # of checkpoints, and then a byte of them for each of samples
_LINGER_S = 5.0  # for sources that have yet to move, and may have fallen silent
_FILE_BYTES, _FILE_S = 128 << 20, 3600
_RETRY_S = (2.0, 64.0)  # at first, and at most: each try takes new checkpoints


class _File:
    """`begun` are the sources that have a checkpoint in it. `bytes` are about the rest, uncompressed."""

    def __init__(self, run: str, part: int) -> None:
        self.run, self.part, self.topics = run, part, Topics()
        self.pending: defaultdict[str, list[Step]] = defaultdict(list)
        self.begun: set[str] = set()
        self.began_at = self.used_at = time.monotonic()
        self.bytes = self.flushed_bytes = self.checkpoint_bytes = 0

    def take(self) -> dict[str, list[Step]]:
        pending, self.pending, self.flushed_bytes = self.pending, defaultdict(list), self.bytes
        return pending

    def is_full(self, budget_bytes: int) -> bool:
        """Small files let an alarm keep little else, and large ones spend less on checkpoints."""
        most = min(max(budget_bytes // 64, 8 * self.checkpoint_bytes), budget_bytes // 16, _FILE_BYTES)
        is_old = time.monotonic() - self.began_at > _FILE_S
        return self.bytes >= max(most, self.checkpoint_bytes) or is_old or len(self.topics) > MAX_TOPICS // 4


class Recorder:
    """Call `prepare` before each call on `monitor`, `witness` after it, and `flush` as a task."""

    def __init__(self, spooler: Spooler, monitor: Monitor, budget_bytes: int) -> None:
        self._spooler, self._monitor, self._budget = spooler, monitor, budget_bytes
        self._files = [_File(uuid.uuid4().hex, 0)]  # calls go to the last; there is none during a pause
        self._leaving: _File | None = None  # or to the one before, for its sources that have yet to move
        self._allowed_bytes = 0  # of checkpoints in the last, for those to move
        self._flushing: Steps = iter(())
        self._paused_for: str | None = None
        self._retry_s, self._retry_at = _RETRY_S[0], -math.inf

    @property
    def error(self) -> str | None:
        return self._spooler.error or self._paused_for

    @property
    def is_laden(self) -> bool:
        """Whether to flush early: in a burst, half a second of samples is many megabytes."""
        if not self._files:
            return False
        file = self._files[-1]
        is_large = file.bytes - file.flushed_bytes > _LADEN_BYTES + _USUAL_BYTES * len(file.pending)
        return is_large and not self._spooler.waiting

    def prepare(self, call: Call) -> None:
        """A file has each source's state as it was before its first call, so that it replays alone."""
        if not self._files:
            return
        file, leaving = self._files[-1], self._leaving
        for about in call.blocks if isinstance(call, Feed) else (call,):
            if about.source in file.begun:
                continue
            if leaving and about.source in leaving.begun and file.checkpoint_bytes > self._allowed_bytes:
                leaving.used_at = time.monotonic()
            else:
                self._begin(about.source, file)

    def _begin(self, source: str, file: _File) -> None:
        file.begun.add(source)
        memory, alarms = self._monitor.checkpoint(source)
        file.pending[source].append((time.time(), Mark(BEGIN, (memory, list(map(astuple, alarms))))))
        file.bytes += _MARK_BYTES * (1 + len(alarms))
        if source in self._monitor.watched:
            file.checkpoint_bytes += len(memory or b"")
        else:  # there is no bound on how many such sources a file has
            file.bytes += len(memory or b"")

    def witness(self, call: Call, events: list[Event]) -> None:
        if not self._files:
            return
        turn = time.time()
        news = [event for event in events if not isinstance(event, Verdict)]
        if isinstance(call, Feed):
            refused = [event.source for event in news if isinstance(event, Refusal)] if news else ()
            for block in call.blocks:
                if block.source not in refused or self._was_taken(block):
                    size = _BLOCK_BYTES + len(block.data) * (_ROW_BYTES + 6 * len(block.channels))
                    self._add(block.source, (turn, block), size)
        else:
            self._add(call.source, (turn, Mark(_KINDS[type(call)], astuple(call)[1:])), 0)
        for event in news:
            if isinstance(event, Alarm | Notice):
                self._add(event.source, (turn, _mark_of(event)), _MARK_BYTES)
        if (file := self._files[-1]).begun and file.is_full(self._budget):
            self._files.append(_File(file.run, file.part + 1))
            # Both files must fit the budget, with their checkpoints and as many bytes again of samples.
            self._leaving = file if file.checkpoint_bytes < self._budget // 5 else None
            self._allowed_bytes, file.used_at = _AT_ONCE_BYTES, time.monotonic()

    def _add(self, source: str, step: Step, size: int) -> None:
        file = self._files[-1]
        if self._leaving:
            self._allowed_bytes += size
            file = file if source in file.begun else self._leaving
        file.pending[source].append(step)
        file.bytes += size

    def _was_taken(self, block: Block) -> bool:
        """A replay has one source, so it would not refuse what passed a limit of the whole daemon."""
        known = self._monitor.watched.get(block.source)
        return set(chain(*known.groups) if known else ()).issuperset(block.channels)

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
            if (leaving := self._leaving) and (
                leaving.begun <= self._files[-1].begun or time.monotonic() - leaving.used_at > _LINGER_S
            ):
                self._leaving = None
            files, self._files = self._files, self._files[-2 if self._leaving else -1 :]
            # All are taken now and written in order, so that no cut can leave a hole between two files.
            try:
                for batch, file, pending in [(self._batch(file), file, file.take()) for file in files]:
                    yield from self._encode(batch, file.topics, pending)
            except OverflowError as error:
                self._pause(str(error))

    def _batch(self, file: _File) -> Batch:
        weight, is_last = 1 + file.bytes - file.flushed_bytes, file not in self._files
        return Batch(file.run, file.part, [], weight, time.monotonic(), is_last)

    def _encode(self, batch: Batch, topics: Topics, pending: dict[str, list[Step]]) -> Steps:
        drafts, sources = batch.drafts, list(reversed(pending))

        def some(draft: Draft) -> Iterator[tuple[str, list[Step]]]:
            while sources and draft.size < _CHUNK_BYTES:
                yield sources[-1], pending.pop(sources.pop())

        while sources:
            drafts.append(Draft())
            topics.write(drafts[-1], some(drafts[-1]))
            yield
        if drafts or batch.is_last:
            self._spooler.submit(batch)

    def _pause(self, cause: str) -> None:
        now = time.monotonic()
        is_again = now - self._retry_at < _RETRY_S[1]
        self._retry_s = min(2 * self._retry_s, _RETRY_S[1]) if is_again else _RETRY_S[0]
        self._files, self._leaving, self._paused_for, self._retry_at = [], None, cause, now + self._retry_s


def _mark_of(event: Alarm | Notice) -> Mark:
    """An alarm's `open` is a number, so that it can be plotted."""
    if isinstance(event, Notice):
        return Mark("notice", {"text": event.text}, "notices")
    fields = {key: getattr(event, key) or "" for key in _ALARM_KEYS}
    figures = {key: float(getattr(event, key)) for key in ("onset_s", "raised_s", "confidence")}
    topic = SILENCES if event.fault == NO_DATA else ALARMS
    return Mark(
        ALARM,
        {"id": event.id, "episode": event.episode, **fields, "open": int(event.cleared_s is None), **figures},
        topic,
    )
