"""The one list of alarms behind the terminal, the report and the dashboard: merged, ordered and grouped."""

import logging
import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

from ...stream.errors import InputError
from ..events import Alarm
from ..faults import ADVISORY, NO_DATA
from ..monitor.capacity import MAX_OFFLINE_ALARMS
from ..words import signed
from .database import ACKNOWLEDGED, CLEARED, RAISED, SHELVED, Record, is_own, read_alarms
from .episode import Episode, in_episodes, urgency

MAX_HEARD = MAX_OFFLINE_ALARMS
_ORDER = (RAISED, CLEARED, ACKNOWLEDGED, SHELVED)  # a cleared alarm is listed only while it is unseen

_Key = tuple[int, str]  # an id alone is unique only within one state folder

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """The alarms of one episode, or the outages that one silence raised and that stand alike."""

    records: tuple[Record, ...]

    @property
    def number(self) -> int:
        return min(record.alarm.episode for record in self.records)

    @cached_property
    def episode(self) -> Episode[Alarm]:
        return Episode(tuple(sorted((record.alarm for record in self.records), key=lambda alarm: alarm.id)))

    @cached_property
    def record(self) -> Record:
        """The episode as one alarm: its worst, open while any is, and unseen while any that stands is."""
        if not self.records[1:]:
            return self.records[0]
        ids = {alarm.id for alarm in self.episode.standing}
        standing = [record for record in self.records if record.alarm.id in ids]
        handling = min(standing, key=lambda record: (not record.is_unseen, _rank(record)))
        last = max(self.records, key=lambda record: (record.state != CLEARED, record.cleared_utc or ""))
        return replace(
            handling,
            alarm=replace(self.episode.lead, cleared_s=last.alarm.cleared_s),
            raised_utc=min(record.raised_utc for record in self.records),
            cleared_utc=last.cleared_utc,
            ended_utc=last.ended_utc,
        )

    @property
    def ids(self) -> str:
        """As `parse_ids` reads them: 3-11,14."""
        numbers = enumerate(sorted(record.alarm.id for record in self.records))
        runs = ([n for _, n in run] for _, run in groupby(numbers, lambda pair: pair[1] - pair[0]))
        return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else f"{run[0]}" for run in runs)

    @property
    def channels(self) -> str:
        return "the daemon" if is_own(self.record.alarm) else self.episode.named_channels

    @property
    def size(self) -> str:
        return signed(self.record.alarm.size, self.record.alarm.size_unit)

    @property
    def standing(self) -> str:
        record = self.record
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
        """The summary, with the monitor's reason if that says more, and an operator's note."""
        summary, reason, note = self.episode.summary, self.record.alarm.reason or "", self.record.note
        more = "; ".join(filter(None, ("" if reason in summary else reason, note and f"note: {note}")))
        return f"{summary} ({more})" if more else summary

    @property
    def heading(self) -> str:
        what = f"{self.ids}  {self.record.alarm.source}, {self.channels}: {self.episode.finding}"
        return f"{what} of {self.size}" if self.size else what

    def told(self, opening: str) -> str:
        return f"{opening}. {self.episode.level.capitalize()}: {self.remarks}"

    def __str__(self) -> str:
        alarm = self.record.alarm
        if self.record.state != RAISED or self.record.ended_utc:
            return self.told(f"alarm {self.heading}, {self.standing}")
        delay = f", raised {alarm.raised_s - alarm.onset_s:.1f} s later" if alarm.fault != NO_DATA else ""
        when = "" if is_own(alarm) else f", began at {alarm.onset_s:.1f} s{delay}"
        return self.told(f"ALARM {self.heading}{when}")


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
            entries = grouped(sorted(listed, key=lambda record: (record.raised_utc, record.alarm.id)))
            self._entries = sorted(entries, key=lambda entry: _rank(entry.record))
        return self._entries

    def is_stored(self, entry: Entry) -> bool:
        """Only then can it be acknowledged or shelved."""
        return all(_key(record) in self._stored for record in entry.records)

    @property
    def open(self) -> list[Record]:
        return [record for entry in self.entries for record in entry.records if record.state != CLEARED]


def _key(record: Record) -> _Key:
    return record.alarm.id, record.raised_utc


def _is_ahead(heard: Record, stored: Record | None) -> bool:
    if stored is None:
        return heard.is_listed
    # A source's end and its return are published only for an alarm that has been acknowledged.
    has_returned = bool(stored.ended_utc and heard.acknowledged_utc) and not heard.ended_utc
    is_worse = _extent(heard.alarm) > _extent(stored.alarm)
    return stored.state != CLEARED and (heard.state == CLEARED or has_returned or is_worse)


def _extent(alarm: Alarm) -> tuple[int, float]:
    return -urgency(alarm.level), abs(alarm.size or 0)


def _rank(record: Record) -> tuple[bool, int, int, bool, int]:
    state = SHELVED if record.shelved_until_utc else record.state
    alarm = record.alarm
    return state == SHELVED, urgency(alarm.level), _ORDER.index(state), alarm.fault == NO_DATA, -alarm.id


def grouped(records: Iterable[Record]) -> list[Entry]:
    """In the order of each entry's first record, which has an alarm once however often it is given."""

    def standing(r: Record) -> tuple[Alarm, Hashable]:
        handling = bool(r.acknowledged_utc), r.shelved_until_utc, r.false_alarm, r.note
        return r.alarm, (r.raised_utc, r.cleared_utc, r.ended_utc, handling)

    distinct = {(_key(record), record.state): record for record in records}.values()
    # A daemon stamps a silence's alarms alike, however far apart they are on the source's clock.
    return [Entry(records) for records in in_episodes(list(distinct), standing, math.inf)]


def log_alarms(records: Iterable[Record]) -> None:
    """A silence or an advisory has a lower priority than a fault, so that a flood of them hides no fault."""
    for entry in grouped(records):
        record = entry.record
        if record.state == RAISED and not record.ended_utc:
            is_minor = record.alarm.fault == NO_DATA or record.alarm.level == ADVISORY
            log.log(logging.WARNING if is_minor else logging.ERROR, "%s", entry)
        else:
            log.info("%s", entry)


def readable(utc: str) -> str:
    return utc.partition(".")[0].replace("T", " ")
