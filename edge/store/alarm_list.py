"""The one list of alarms behind the terminal, the report and the dashboard: merged, ordered and grouped."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from ...stream.errors import InputError
from ..events import Alarm
from ..faults import NO_DATA, OUTAGES
from ..monitor.capacity import MAX_OFFLINE_ALARMS
from ..words import channel_names, signed
from .database import ACKNOWLEDGED, CLEARED, RAISED, SHELVED, Record, is_own, read_alarms

MAX_HEARD = MAX_OFFLINE_ALARMS
_ORDER = (RAISED, CLEARED, ACKNOWLEDGED, SHELVED)  # a cleared alarm is listed only while it is unseen

_Key = tuple[int, str]  # an id alone is unique only within one state folder
_T = TypeVar("_T")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """One alarm, or the `no_data` alarms that one silence raised and that stand alike."""

    records: tuple[Record, ...]

    @property
    def ids(self) -> str:
        """As `parse_ids` reads them: 3-11,14."""
        numbers = enumerate(sorted(record.alarm.id for record in self.records))
        runs = ([n for _, n in run] for _, run in groupby(numbers, lambda pair: pair[1] - pair[0]))
        return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else f"{run[0]}" for run in runs)

    @property
    def channels(self) -> str:
        if is_own(self.records[0].alarm):
            return "the daemon"
        return channel_names([r.alarm.channel for r in sorted(self.records, key=lambda r: r.alarm.id)])

    @property
    def size(self) -> str:
        return signed(self.records[0].alarm.size, self.records[0].alarm.size_unit)

    @property
    def standing(self) -> str:
        record = self.records[0]
        words = [f"cleared {readable(record.cleared_utc)}" if record.cleared_utc else "still open"]
        if record.ended_utc and not record.cleared_utc:
            words = [f"still open, source finished {readable(record.ended_utc)}"]
        if record.acknowledged_utc:
            words.append("acknowledged as false" if record.false_alarm else "acknowledged")
        elif record.cleared_utc:
            words.append("unseen")
        if record.shelved_until_utc:
            words.append(f"shelved until {readable(record.shelved_until_utc)}")
        return ", ".join(words)

    @property
    def remarks(self) -> str:
        """The monitor's reason and an operator's note."""
        record = self.records[0]
        return "; ".join(filter(None, (record.alarm.reason, record.note and f"note: {record.note}")))

    def __str__(self) -> str:
        alarm, remarks = self.records[0].alarm, self.remarks and f" ({self.remarks})"
        what = f"{self.ids}  {alarm.source}, {self.channels}: {alarm.fault}"
        if self.size:
            what += f" of {self.size}"
        if self.records[0].state == RAISED and not self.records[0].ended_utc:
            delay = f", raised {alarm.raised_s - alarm.onset_s:.1f} s later" if alarm.fault != NO_DATA else ""
            when = "" if is_own(alarm) else f", began at {alarm.onset_s:.1f} s{delay}"
            return f"ALARM {what}{when}{remarks}"
        return f"alarm {what}, {self.standing}{remarks}"


class AlarmList:
    """The alarms that need attention: those in a daemon's store, and those heard that it does not show.

    `error` says why the store could not be read; what was last read from it stays listed.
    """

    def __init__(self) -> None:
        self.error: str | None = None
        self._stored: dict[_Key, Record] = {}
        self._heard: dict[_Key, Record] = {}
        self._entries: list[Entry] | None = None

    def hear(self, record: Record) -> bool:
        """Whether it was news. What happens as we start comes from the store, and again from the wire."""
        key = _key(record)
        known = self._heard.get(key) or self._stored.get(key)
        if known and (record == known or known.state == CLEARED != record.state):
            return False
        self._heard[key], self._entries = record, None
        if not record.is_listed and key not in self._stored:
            del self._heard[key]
        elif len(self._heard) > MAX_HEARD:  # a tenth goes at once, so that a flood is seldom sorted
            kept = sorted(self._heard.values(), key=_rank)[: MAX_HEARD * 9 // 10]
            self._heard = {_key(r): r for r in kept}
        return True

    def read(self, state: Path | None) -> None:
        """The store has the last word on every alarm whose raising and clearing have reached it."""
        try:
            stored = {_key(r): r for r in (read_alarms(state, listed_only=True) if state else ())}
            known = stored
            if state and any(r.is_listed and key not in stored for key, r in self._heard.items()):
                known = {_key(r): r for r in read_alarms(state)}
        except InputError as error:
            self.error = str(error)
            return
        heard = {key: r for key, r in self._heard.items() if _is_ahead(r, known.get(key))}
        if (stored, heard) != (self._stored, self._heard):
            self._stored, self._heard, self._entries = stored, heard, None
        self.error = None

    @property
    def entries(self) -> list[Entry]:
        """The most urgent first."""
        if self._entries is None:
            listed = (record for record in (self._stored | self._heard).values() if record.is_listed)
            self._entries = grouped(sorted(listed, key=_rank))
        return self._entries

    def is_stored(self, entry: Entry) -> bool:
        """Only then can it be acknowledged or shelved."""
        return _key(entry.records[0]) in self._stored

    @property
    def open(self) -> list[Record]:
        return [record for entry in self.entries for record in entry.records if record.state != CLEARED]


def _key(record: Record) -> _Key:
    return record.alarm.id, record.raised_utc


def _is_ahead(heard: Record, stored: Record | None) -> bool:
    if stored is None:
        return heard.is_listed
    has_returned = bool(stored.ended_utc) and not heard.ended_utc
    return stored.state != CLEARED and (heard.state == CLEARED or has_returned)


def _rank(record: Record) -> tuple[int, bool, int]:
    state = SHELVED if record.shelved_until_utc else record.state
    return _ORDER.index(state), record.alarm.fault == NO_DATA, -record.alarm.id


def grouped(records: Iterable[Record]) -> list[Entry]:
    """In the order of each entry's first record, which has an alarm once however often it is given."""

    def standing(r: Record) -> tuple[Alarm, Hashable]:
        handling = bool(r.acknowledged_utc), r.shelved_until_utc, r.false_alarm, r.note
        return r.alarm, (r.raised_utc, r.cleared_utc, r.ended_utc, handling)

    distinct = {(_key(record), record.state): record for record in records}.values()
    # A daemon stamps a silence's alarms alike, however far apart they are on the source's clock.
    return [Entry(records) for records in with_silences_joined(distinct, standing, math.inf)]


def with_silences_joined(
    items: Iterable[_T], standing: Callable[[_T], tuple[Alarm, Hashable]], within_s: float
) -> list[tuple[_T, ...]]:
    """Each item alone, but for the outages of a source's channels that began and ended together, alike.

    `standing` gives an item's alarm, and whatever else those of one silence must share.
    """

    def at_once(one_s: float | None, other_s: float | None) -> bool:
        return one_s == other_s if one_s is None or other_s is None else abs(one_s - other_s) <= within_s

    joined: list[dict[str | None, _T]] = []
    recent = defaultdict[Hashable, list[tuple[Alarm, dict[str | None, _T]]]](list)
    for item in items:
        alarm, shared = standing(item)
        silences = recent[alarm.source, alarm.reason, shared] if alarm.fault in OUTAGES else []
        silences[:] = [(first, own) for first, own in silences if at_once(first.raised_s, alarm.raised_s)]
        for first, own in silences:
            if alarm.channel not in own and at_once(first.cleared_s, alarm.cleared_s):
                own[alarm.channel] = item
                break
        else:
            joined.append({alarm.channel: item})
            silences.append((alarm, joined[-1]))
    return [tuple(own.values()) for own in joined]


def log_alarms(records: Iterable[Record]) -> None:
    """A silence has a lower level than a fault, so that a flood of silences hides no fault."""
    for entry in grouped(records):
        record = entry.records[0]
        if record.state == RAISED and not record.ended_utc:
            log.log(logging.WARNING if record.alarm.fault == NO_DATA else logging.ERROR, "%s", entry)
        else:
            log.info("%s", entry)


def readable(utc: str) -> str:
    return utc.partition(".")[0].replace("T", " ")
