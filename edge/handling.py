"""What an operator does about alarms. It goes into the store, from which a running daemon publishes it.

Each change takes all the alarms named or, with an InputError, none. It returns them as they now stand.
"""

import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain
from operator import attrgetter
from pathlib import Path

from ..stream.errors import InputError
from .store.database import Record, changing, select, stamp

MAX_SHELF = timedelta(days=30)  # so that no alarm is put away and forgotten
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = re.compile(
    r"\s*([0-9]{1,9}(?:\.[0-9]+)?)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)"
)

_ACKNOWLEDGE = "UPDATE alarms SET acknowledged_utc = :now, unannounced = 1 WHERE acknowledged_utc IS NULL"
_SHELVE = (
    "UPDATE alarms SET shelved_until_utc = ?1, unannounced = 1 WHERE id = ?2 AND shelved_until_utc IS NOT ?1"
)
_recurrence = attrgetter("alarm.source", "alarm.channel", "alarm.fault")


def acknowledge(state: Path, ids: Iterable[int]) -> list[Record]:
    """Say that the alarms have been seen. One that was acknowledged before keeps that time."""
    with changing(state) as database:
        records = _named(database, state, ids)
        database.executemany(
            f"{_ACKNOWLEDGE} AND id = :id", [{"now": stamp(), "id": r.alarm.id} for r in records]
        )
        return _named(database, state, (record.alarm.id for record in records))


def acknowledge_all(state: Path) -> list[Record]:
    """Every alarm that has not been acknowledged."""
    with changing(state) as database:
        unseen = select(database, "acknowledged_utc IS NULL")
        database.execute(_ACKNOWLEDGE, {"now": stamp()})
        return _named(database, state, (record.alarm.id for record in unseen))


def shelve(state: Path, ids: Iterable[int], span: timedelta) -> list[Record]:
    """Set the alarms aside for `span` from now, with any recurrence of the same fault on the same channel."""
    if not timedelta(0) < span <= MAX_SHELF:
        raise InputError(f"a shelf lasts more than 0 s, and at most {MAX_SHELF.days} days")
    return _set_shelves(state, ids, stamp(datetime.now(UTC) + span))


def unshelve(state: Path, ids: Iterable[int]) -> list[Record]:
    """End the alarms' shelves now, for their recurrences too."""
    return _set_shelves(state, ids, None)


def parse_ids(words: Sequence[str]) -> Iterator[int]:
    """Ids and ranges of them, as the table shows them."""
    ranges = []
    for word in ",".join(words).replace(",", " ").split() or [""]:
        match = re.fullmatch(r"([0-9]{1,19})(?:-([0-9]{1,19}))?", word)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise InputError(f"{word!r} is not an alarm's id, or a range such as 3-11")
        ranges.append(range(int(match[1]), int(match[2] or match[1]) + 1))
    return chain.from_iterable(ranges)


def parse_span(words: str) -> timedelta:
    """Such as 90s, 10m, 1h30m or 2d. A bare number could be any of them."""
    parts = _SPAN.findall(words.lower())
    if not parts or _SPAN.sub("", words.lower()).strip():
        raise InputError(
            f"{words!r} is not a length of time; give a number and a unit, as in 90s, 10m, 2h or 1d"
        )
    return timedelta(seconds=min(sum(float(number) * _SECONDS[unit[0]] for number, unit in parts), 1e12))


def _set_shelves(state: Path, ids: Iterable[int], until: str | None) -> list[Record]:
    with changing(state) as database:
        records = _named(database, state, ids)
        named = set(map(_recurrence, records))
        standing = select(database, "cleared_s IS NULL OR shelved_until_utc IS NOT NULL")
        alike = (record for record in chain(records, standing) if _recurrence(record) in named)
        database.executemany(_SHELVE, [(until, record.alarm.id) for record in alike])
        return _named(database, state, (record.alarm.id for record in records))


def _named(database: sqlite3.Connection, state: Path, ids: Iterable[int]) -> list[Record]:
    records = {}
    for number in ids:
        found = select(database, "id = :id", id=number) if 0 < number < 2**63 else []
        if not found:
            raise InputError(f"{state}: there is no alarm {number}; `aeromon alarms` lists them")
        records[number] = found[0]
    return list(records.values())
