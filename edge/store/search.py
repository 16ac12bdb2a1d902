"""Stored alarms by source, time and status."""

from collections.abc import Callable, Collection
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

from ...stream.errors import InputError
from .database import ACKNOWLEDGED, CLEARED, RAISED, SHELVED, Record, read_alarms, stamp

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
    if unknown := [status for status in statuses if status not in _STATUSES]:
        raise InputError(f"{unknown[0]!r} is not a status; choose from {', '.join(_STATUSES)}")
    first, last = since and stamp(since), until and stamp(until)
    if first and last and first > last:
        raise InputError(f"--since ({first}) is later than --until ({last})")

    def matches(record: Record) -> bool:
        name = record.alarm.source
        return (
            (first or "") <= record.raised_utc <= (last or record.raised_utc)
            and (not sources or any(name == glob or fnmatchcase(name, glob) for glob in sources))
            and (not statuses or any(_STATUSES[status](record) for status in statuses))
        )

    return list(filter(matches, read_alarms(state)))
