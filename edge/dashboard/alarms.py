"""The alarms to list: those in the daemon's store, and those published that the store does not show."""

from pathlib import Path

from ...stream.errors import InputError
from ..faults import NO_DATA
from ..store import read_alarms
from ..store.alarm_list import Entry, grouped
from ..store.database import ACKNOWLEDGED, CLEARED, RAISED, SHELVED, Record

MAX_HEARD = 20_000  # a fault and a silence on each channel of a full daemon
_ORDER = (RAISED, CLEARED, ACKNOWLEDGED, SHELVED)  # a cleared alarm is listed only while it is unseen

_Key = tuple[int, str]  # an id alone is unique only within one state folder


class Alarms:
    """`error` says why the store could not be read; what was last read from it stays listed."""

    def __init__(self) -> None:
        self.error: str | None = None
        self._stored: dict[_Key, Record] = {}
        self._heard: dict[_Key, Record] = {}
        self._entries: list[Entry] | None = None

    def hear(self, record: Record) -> None:
        key, self._entries = _key(record), None
        self._heard[key] = record
        if not record.is_listed and key not in self._stored:
            del self._heard[key]
        elif len(self._heard) > MAX_HEARD:
            del self._heard[next(iter(self._heard))]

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
        heard = {key: r for key, r in self._heard.items() if _is_news(r, known.get(key))}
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


def _is_news(heard: Record, stored: Record | None) -> bool:
    return heard.is_listed if stored is None else heard.state == CLEARED != stored.state


def _rank(record: Record) -> tuple[int, bool, int]:
    state = SHELVED if record.shelved_until_utc else record.state
    return _ORDER.index(state), record.alarm.fault == NO_DATA, -record.alarm.id
