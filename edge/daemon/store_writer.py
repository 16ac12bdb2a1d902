"""The daemon's one thread that touches the store, so that no verdict waits for a disk."""

import json
import math
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count

from ..monitor.capacity import MAX_MEMORIES, MAX_MEMORY_BYTES
from ..store.channel_lists import KnownChannel, as_stored
from ..store.database import Record, Store
from .alarm_command import AlarmCommand
from .messages import alarm_fields

_LOOK_EVERY_S = 0.1  # for what operators have done, and for a lost store
_RETRY_S = 0.5  # after a failure, unless a new alarm comes sooner


@dataclass(frozen=True)
class Receipt:
    """Every submission up to `ticket` has been tried. `stored` is empty if that failed."""

    ticket: int
    stored: dict[int, Record]
    news: list[Record]


@dataclass
class _Unwritten:
    records: dict[int, Record] = field(default_factory=dict)
    heard: dict[str, float] = field(default_factory=dict)
    channel_lists: dict[str, str] = field(default_factory=dict)
    undelivered: dict[int, str] = field(default_factory=dict)
    delivered: list[int] = field(default_factory=list)


class StoreWriter:
    """What cannot be written is tried again until it is. `error` says why, meanwhile.

    Each change of an alarm goes to the `command` once it is stored, or has failed to be. It is queued in
    the same transaction, so that no kill comes between the two. `on_mended` follows `Store.mend`.
    """

    def __init__(
        self, store: Store, command: AlarmCommand | None = None, on_mended: Callable[[], None] = lambda: None
    ) -> None:
        self.receipts: deque[Receipt] = deque()
        self.error = store.error
        self.busy_since = math.inf
        self.command, self._store, self._on_mended = command, store, on_mended
        self._submitted: list[tuple[list[Record], Mapping[str, bytes], Mapping[str, float], bool]] = []
        self._channel_lists: dict[str, str] = {}  # submitted too
        self._unwritten = _Unwritten()
        self._memories: dict[str, bytes] = {}  # unwritten too, the oldest first
        self._ticket = self._tried = 0
        self._retry_at = -math.inf
        self._stopping = False
        self._lock, self._wake = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._work, name="writer")
        missed = store.undelivered() if command else {}
        self._numbers = count(max(missed, default=0) + 1)
        if command:
            command.give(missed)

    def submit(
        self,
        records: list[Record],
        memories: Mapping[str, bytes],
        heard: Mapping[str, float],
        is_news: bool = True,
    ) -> int:
        """Have all written in one transaction; memories alone wait for the next. Returns a ticket.

        Only news goes to the command.
        """
        with self._lock:
            self._submitted.append((records, memories, heard, is_news))
            self._ticket += 1
            if records:
                self._wake.set()
            return self._ticket

    def list_channels(self, source: str, channels: Iterable[KnownChannel]) -> None:
        """It is written with the next submission, if not before."""
        stored = as_stored(channels)
        with self._lock:
            self._channel_lists[source] = stored

    def __enter__(self) -> "StoreWriter":
        self._store.ids.reserve()
        self._thread.start()
        if self.command:
            self.command.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Everything submitted is tried first."""
        self._stopping = True
        self._wake.set()
        self._thread.join()
        if self.command:
            self.command.stop()
            self._take_turn()

    def _work(self) -> None:
        is_last = False
        while not is_last:
            self._wake.wait(_LOOK_EVERY_S)
            self._wake.clear()
            is_last, self.busy_since = self._stopping, time.monotonic()
            self._take_turn()
            self.busy_since = math.inf

    def _take_turn(self) -> None:
        ticket, fresh = self._gather()
        if self.error and not fresh and not self._stopping and time.monotonic() < self._retry_at:
            return
        if self._store.mend():
            self._on_mended()
        self._store.ids.reserve()
        stored, news, changes = self._write(fresh)
        self._retry_at = time.monotonic() + _RETRY_S
        if news or ticket > self._tried:
            self.receipts.append(Receipt(ticket, stored, news))
            self._tried = ticket
        if self.command and changes:
            self.command.give(changes)
        if not self._wake.is_set() and not stored:
            self._store.checkpoint()

    def _gather(self) -> tuple[int, list[Record]]:
        """Add what has come since the last turn to what is unwritten. Gives the alarms' changes among it."""
        with self._lock:
            ticket, submitted, self._submitted = self._ticket, self._submitted, []
            self._unwritten.channel_lists |= self._channel_lists
            self._channel_lists.clear()
        fresh, unwritten = list[Record](), self._unwritten
        for records, memories, heard, is_news in submitted:
            fresh += records if is_news else ()
            unwritten.records |= {record.alarm.id: record for record in records}
            unwritten.heard |= heard
            for source, memory in memories.items():
                self._memories.pop(source, None)
                self._memories[source] = memory
        excess = sum(map(len, self._memories.values())) - MAX_MEMORY_BYTES
        while excess > 0 or len(self._memories) > MAX_MEMORIES:  # the store would not keep these either
            unwritten.heard.pop(oldest := next(iter(self._memories)), None)
            unwritten.channel_lists.pop(oldest, None)
            excess -= len(self._memories.pop(oldest))
        while self.command and self.command.done:
            unwritten.delivered.append(number := self.command.done.popleft())
            unwritten.undelivered.pop(number, None)
        return ticket, fresh

    def _write(self, fresh: list[Record]) -> tuple[dict[int, Record], list[Record], dict[int, str]]:
        """The alarms as stored, the news, and the changes for the command."""
        store, unwritten, error = self._store, self._unwritten, self._store.error
        # Memories are large, so a disk that has no room for them may yet have it for the alarms.
        tries: list[dict[str, bytes]] = [self._memories, {}] if self._memories else [{}]
        for memories in tries:
            try:
                if not (memories or any(vars(unwritten).values()) or store.has_news()):
                    self.error = error
                    return {}, [], {}
                with store.transaction():
                    store.list_channels(unwritten.channel_lists)
                    written = store.write(unwritten.records.values(), memories, unwritten.heard)
                    stored, news = {record.alarm.id: record for record in written}, store.take_news()
                    changes = self._numbered([*(r.handled_as(stored[r.alarm.id]) for r in fresh), *news])
                    store.queue(unwritten.undelivered | changes, unwritten.delivered)
            except sqlite3.Error as failure:
                error = error or str(failure)
                continue
            if store.error:  # it went no further than the stand-in
                unwritten.undelivered |= changes
            else:
                self._unwritten = _Unwritten()
                memories.clear()
            self.error = error
            return stored, news, changes
        self.error, changes = error, self._numbered(fresh)
        unwritten.undelivered |= changes
        return {}, [], changes

    def _numbered(self, records: Iterable[Record]) -> dict[int, str]:
        return {next(self._numbers): json.dumps(alarm_fields(r)) for r in records} if self.command else {}
