"""What the daemon publishes, in order: an alarm once it is on disk, and then what came after it.

Only the alarm's own source, and `health`, wait for the disk.
"""

import logging
import time
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from ...stream.transport.publisher import Publisher
from ..events import Alarm, Update
from ..faults import LEVELS
from ..store.alarm_list import log_alarms
from ..store.database import ACKNOWLEDGED, RAISED, SHELVED, Record, is_own, stamp
from ..store.episode import urgency
from .health import Latency
from .messages import Revision, encode
from .store_writer import Receipt, StoreWriter

DISK_PATIENCE_S = 2.0  # after which an alarm that nobody hears is worse than one that is not stored yet
UPDATE_EVERY_S = 2.0  # so a worsening alarm costs the disk and the wire no more than this
_LATENCIES_KEPT = 4096

log = logging.getLogger(__name__)


@dataclass
class _Held:
    """Alarms on their way to the disk, and the messages behind them, each with its samples' arrival."""

    ticket: int
    since: float
    records: list[Record]
    are_updates: bool
    behind: list[tuple[list[bytes], float | None]] = field(default_factory=list)


class Outbox:
    """`still_open` are the alarms left from an earlier run.

    `open_by_state`, `open_by_level` and `has_alarm` go by the open alarms that are listed. `acknowledged`
    gets each open alarm once it is known to have been acknowledged, and is for the caller to empty.
    """

    def __init__(self, publisher: Publisher, writer: StoreWriter, still_open: Iterable[Record]) -> None:
        self._publisher, self._writer = publisher, writer
        self._held: deque[_Held] = deque()
        self._last_held: dict[str, _Held] = {}  # of each source that has any
        self._open: dict[str, dict[int, Record]] = {}  # of each source that has any
        self._updated: dict[int, Alarm] = {}  # by id, those whose latest updates have yet to be stored
        self._listed: Counter[str] = Counter()  # how many of those are listed
        self.acknowledged: deque[Alarm] = deque()
        self.open_by_state = dict.fromkeys((RAISED, ACKNOWLEDGED, SHELVED), 0)
        self.open_by_level = Counter(dict.fromkeys(LEVELS, 0))
        self.latencies_s: deque[float] = deque(maxlen=_LATENCIES_KEPT)
        for record in still_open:
            self._track(record)

    def announce(
        self,
        events: Iterable[tuple[Alarm | Update, datetime]],
        memories: Mapping[str, bytes],
        heard: Mapping[str, float] = {},
    ) -> None:
        """Store the alarms, each with its time of receipt, together with `memories`; then publish them.

        `heard` has the Unix time at which each of those sources was last heard. An update waits for
        `send_updates`, unless it raises the level.
        """
        records: list[Record] = []
        for event, received in events:
            alarm, utc = event.alarm if isinstance(event, Update) else event, stamp(received)
            known = self._known(alarm) or Record(alarm, utc, None)
            record = replace(known, alarm=alarm, cleared_utc=None if alarm.cleared_s is None else utc)
            if has_risen := urgency(alarm.level) < urgency(known.alarm.level):
                record = record.escalated(utc)
            self._track(record)
            self._updated.pop(alarm.id, None)
            if not isinstance(event, Update):
                records.append(record)
            elif has_risen:
                self._submit(records, memories, heard)  # its raising may be among them
                self._submit([record], {}, {}, are_updates=True)
                records, memories, heard = [], {}, {}
                log.error("alarm %d is now a %s: %s: %s", alarm.id, alarm.level, alarm.source, alarm.summary)
            else:
                self._updated[alarm.id] = alarm
        self._submit(records, memories, heard)

    def send_updates(self) -> None:
        """Store the latest update of each alarm, and then publish it."""
        updated, self._updated = self._updated.values(), {}
        if records := [record for alarm in updated if (record := self._known(alarm))]:
            self._submit(records, {}, {}, are_updates=True, is_news=False)

    def set_ended(self, source: str, has_ended: bool) -> None:
        """The source has said that it has finished, or is sending again. Its open alarms say so.

        That is news only of an acknowledged one, which leaves the list or comes back. Another would be
        published as `raised` a second time.
        """
        if has_ended:
            self.send_updates()
        ended_utc, standing = stamp() if has_ended else None, self._open.get(source, {}).values()
        changed = [replace(r, ended_utc=ended_utc) for r in standing if bool(r.ended_utc) != has_ended]
        for record in changed:
            self._track(record)
        if changed:
            self._writer.submit([r for r in changed if not r.acknowledged_utc], {}, {}, is_news=False)
            self._submit([r for r in changed if r.acknowledged_utc], {}, {})

    def _submit(
        self,
        records: list[Record],
        memories: Mapping[str, bytes],
        heard: Mapping[str, float],
        are_updates: bool = False,
        is_news: bool = True,
    ) -> None:
        ticket = self._writer.submit(records, memories, heard, is_news)
        if records:
            self._held.append(_Held(ticket, time.monotonic(), records, are_updates))
            self._last_held |= {record.alarm.source: self._held[-1] for record in records}

    def send_verdict(self, frames: list[bytes], source: str, arrived_at: float) -> None:
        if held := self._last_held.get(source):
            held.behind.append((frames, arrived_at))
        else:
            self._send(frames, arrived_at)

    def send_health(self, frames: list[bytes]) -> None:
        if self._held:
            self._held[-1].behind.append((frames, None))
        else:
            self._send(frames, None)

    def release(self) -> None:
        """Publish what has reached the disk or waited too long for it, and what operators have done."""
        while self._writer.receipts:
            self._settle(self._writer.receipts.popleft())
        while self._held and (self._is_disk_slow or time.monotonic() - self._held[0].since > DISK_PATIENCE_S):
            self._let_go({})

    @property
    def is_waiting(self) -> bool:
        return bool(self._held)

    @property
    def is_health_wanted(self) -> bool:
        return self._publisher.is_wanted("health")

    def has_alarm(self, source: str) -> bool:
        return self._listed[source] > 0

    @property
    def on_alarm_error(self) -> str | None:
        return self._writer.command.error if self._writer.command else None

    @property
    def store_error(self) -> str | None:
        return self._writer.error or ("the disk is not keeping up" if self._is_disk_slow else None)

    @property
    def latency_us(self) -> Latency | None:
        ordered = 1e6 * np.sort(self.latencies_s)
        if not len(ordered):
            return None
        return Latency(*ordered[[len(ordered) // 2, len(ordered) * 99 // 100, -1]].tolist())

    @property
    def _is_disk_slow(self) -> bool:
        return time.monotonic() - self._writer.busy_since > DISK_PATIENCE_S

    def _settle(self, receipt: Receipt) -> None:
        while self._held and self._held[0].ticket <= receipt.ticket:
            self._let_go(receipt.stored)
        # An alarm that has cleared since the store was read is not to be published as open again.
        self._publish([r for r in receipt.news if r.cleared_utc or self._known(r.alarm) or is_own(r.alarm)])

    def _let_go(self, stored: Mapping[int, Record]) -> None:
        held = self._held.popleft()
        records = [record.handled_as(stored.get(record.alarm.id, record)) for record in held.records]
        self._publish(records, held.are_updates)
        for frames, arrived_at in held.behind:
            self._send(frames, arrived_at)
        for source in {record.alarm.source for record in held.records}:
            if self._last_held[source] is held:
                del self._last_held[source]

    def _publish(self, records: list[Record], are_updates: bool = False) -> None:
        for record in records:
            if known := self._known(record.alarm):
                self._track(known.handled_as(record))
            self._publisher.send(encode(Revision(record) if are_updates else record))
        if not are_updates:
            log_alarms(records)

    def _send(self, frames: list[bytes], arrived_at: float | None) -> None:
        self._publisher.send(frames)
        if arrived_at is not None:
            self.latencies_s.append(time.monotonic() - arrived_at)

    def _track(self, record: Record) -> None:
        alarm, source = record.alarm, record.alarm.source
        standing = self._open.setdefault(source, {})
        if before := standing.pop(alarm.id, None):
            self._count(before, -1)
        if alarm.cleared_s is None:
            standing[alarm.id] = record
            self._count(record, 1)
            if record.acknowledged_utc and not (before and before.acknowledged_utc):
                self.acknowledged.append(alarm)
        elif not standing:
            del self._open[source], self._listed[source]

    def _count(self, record: Record, step: int) -> None:
        if record.is_listed:
            self.open_by_state[record.state] += step
            self.open_by_level[record.alarm.level] += step
            self._listed[record.alarm.source] += step

    def _known(self, alarm: Alarm) -> Record | None:
        """Its record, while it is open."""
        return self._open.get(alarm.source, {}).get(alarm.id)
