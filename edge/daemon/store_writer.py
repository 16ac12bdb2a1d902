"""The daemon's one thread that touches the store, so that no verdict waits for a disk."""

import math
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..store.database import Record, Store

_LOOK_EVERY_S = 0.1  # for what operators have done


@dataclass(frozen=True)
class Receipt:
    """Every submission up to `ticket` has been tried. `stored` is empty if that failed."""

    ticket: int
    stored: dict[int, Record]
    news: list[Record]


class StoreWriter:
    """Alarms that cannot be written are tried again until they are. `error` says why, meanwhile."""

    def __init__(self, store: Store) -> None:
        self.receipts: deque[Receipt] = deque()
        self.error: str | None = None
        self.busy_since = math.inf
        self._store = store
        self._records: dict[int, Record] = {}
        self._memories: dict[str, bytes] = {}
        self._heard: dict[str, float] = {}
        self._ticket = self._tried = 0
        self._stopping = False
        self._lock, self._wake = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._work, name="writer")

    def submit(
        self, records: Iterable[Record], memories: Mapping[str, bytes], heard: Mapping[str, float]
    ) -> int:
        """Have all written in one transaction; memories alone wait for the next. Returns a ticket."""
        with self._lock:
            self._records.update((record.alarm.id, record) for record in records)
            self._memories.update(memories)
            self._heard.update(heard)
            self._ticket += 1
            if self._records:
                self._wake.set()
            return self._ticket

    def __enter__(self) -> "StoreWriter":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Everything submitted is tried first."""
        self._stopping = True
        self._wake.set()
        self._thread.join()

    def _work(self) -> None:
        is_last = False
        while not is_last:
            self._wake.wait(_LOOK_EVERY_S)
            self._wake.clear()
            is_last, self.busy_since = self._stopping, time.monotonic()
            self._write()
            self.busy_since = math.inf

    def _write(self) -> None:
        with self._lock:
            ticket, records, memories, heard = self._ticket, self._records, self._memories, self._heard
            self._records, self._memories, self._heard = {}, {}, {}
        stored, news = [], []
        try:
            if records or memories or heard:
                stored = self._store.write(records.values(), memories, heard)
            news = self._store.take_news()
            if records or memories or news:
                self.error = None
        except sqlite3.Error as error:
            self.error = str(error)
            with self._lock:  # without the memories, which are large, and will be made again
                self._records = records | self._records
        if news or ticket > self._tried:
            self.receipts.append(Receipt(ticket, {record.alarm.id: record for record in stored}, news))
            self._tried = ticket
