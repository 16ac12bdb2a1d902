"""Stored alarms by source, time and status, and stored episodes a page at a time."""

from collections.abc import Callable, Collection
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

from ...stream.errors import InputError
from .alarm_list import Entry, grouped
from .database import ACKNOWLEDGED, CLEARED, RAISED, SHELVED, Record, read_alarms, reading, select, stamp

MOST_SEARCHED = 10_000  # alarms for one page, so that a search which finds nothing still ends soon
_EPISODES_AT_ONCE = 100
_LAST_ID = 2**63 - 1  # that SQLite holds
_BEFORE = """
episode IN (SELECT DISTINCT episode FROM alarms WHERE episode < :before ORDER BY episode DESC LIMIT :count)
"""
_STATUSES: dict[str, Callable[[Record], bool]] = {
    RAISED: lambda record: record.state == RAISED,
    ACKNOWLEDGED: lambda record: record.state == ACKNOWLEDGED,
    SHELVED: lambda record: record.state == SHELVED,
    CLEARED: lambda record: record.state == CLEARED,
    "open": lambda record: record.state != CLEARED,
    "ended": lambda record: record.state != CLEARED and bool(record.ended_utc),
    "false": lambda record: record.false_alarm,
}


def find_alarms(
    state: Path,
    sources: Collection[str] = (),
    since: datetime | None = None,
    until: datetime | None = None,
    statuses: Collection[str] = (),
) -> list[Record]:
    """Oldest first, those raised from `since` to `until`, of any of the `sources` and any of the `statuses`.

    A source is a name or a glob. A status is a state, or `open`, `ended` or `false`.
    """
    tests = list(map(status_test, statuses))
    first, last = since and stamp(since), until and stamp(until)
    if first and last and first > last:
        raise InputError(f"--since ({first}) is later than --until ({last})")

    def matches(record: Record) -> bool:
        name = record.alarm.source
        return (
            (first or "") <= record.raised_utc <= (last or record.raised_utc)
            and (not sources or any(name == glob or fnmatchcase(name, glob) for glob in sources))
            and (not tests or any(test(record) for test in tests))
        )

    return list(filter(matches, read_alarms(state)))


def status_test(status: str) -> Callable[[Record], bool]:
    if status not in _STATUSES:
        raise InputError(f"{status!r} is not a status; choose from {', '.join(_STATUSES)}")
    return _STATUSES[status]


def find_episodes(
    state: Path, is_wanted: Callable[[Entry], bool], most: int, before: int | None = None
) -> tuple[list[Entry], int | None]:
    """The newest of the episodes numbered below `before`, and the `before` of the next page, if there is one.

    A page ends early once MOST_SEARCHED alarms have been looked at.
    """
    found, searched, before = list[Entry](), 0, min(before or _LAST_ID, _LAST_ID)
    with reading(state) as database:
        while records := select(database, _BEFORE, before=before, count=_EPISODES_AT_ONCE):
            if searched >= MOST_SEARCHED:
                return found, before
            searched += len(records)
            for entry in sorted(grouped(records), key=lambda entry: entry.number, reverse=True):
                if is_wanted(entry):
                    if len(found) == most:
                        return found, before
                    found.append(entry)
                before = entry.number
    return found, None


def episode_of(state: Path, alarm_id: int) -> list[Record]:
    """Every alarm of the episode that this one is in; none if there is no such alarm."""
    with reading(state) as database:
        return select(
            database, "episode = (SELECT episode FROM alarms WHERE id = :id)", id=min(alarm_id, _LAST_ID)
        )
