"""What an operator does about alarms. It goes into the store, from which a running daemon publishes it.

Each change takes all the alarms named or, with an InputError, none. It returns them as they now stand.
"""

import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from itertools import chain
from operator import attrgetter
from pathlib import Path

from ..stream.errors import InputError
from .store.database import Record, changing, select, stamp

MAX_SHELF = timedelta(days=30)  # so that no alarm is put away and forgotten
MAX_NOTE = 2000  # characters
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = re.compile(
    r"\s*([0-9]{1,9}(?:\.[0-9]+)?)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)"
)
_TIME = re.compile(
    r"(?P<day>today|yesterday|[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2})?[t\s]*"
    r"(?:(?<![0-9])(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2})(?P<part>\.[0-9]+)?)?)?"
    r"\s*(?:z|utc)?(?P<offset>[-+][0-9]{2}(?::?[0-9]{2})?)?"
)

_ACKNOWLEDGE = """
UPDATE alarms SET acknowledged_utc = ?1, false_alarm = ?2, note = ?3, unannounced = 1
WHERE id = ?4 AND (acknowledged_utc, false_alarm, note) IS NOT (?1, ?2, ?3)
"""
_ACKNOWLEDGE_EARLIER = """
UPDATE alarms SET acknowledged_utc = ?, unannounced = 1
WHERE episode = ? AND id < ? AND acknowledged_utc IS NULL AND cleared_s IS NOT NULL
"""
_UNACKNOWLEDGE = """
UPDATE alarms SET acknowledged_utc = NULL, false_alarm = 0, unannounced = 1
WHERE episode = ? AND acknowledged_utc = ?
"""
_SHELVE = (
    "UPDATE alarms SET shelved_until_utc = ?1, unannounced = 1 WHERE id = ?2 AND shelved_until_utc IS NOT ?1"
)
_number = attrgetter("alarm.id")
_recurrence = attrgetter("alarm.source", "alarm.channel", "alarm.fault", "alarm.cause")


def acknowledge(
    state: Path, ids: Iterable[int], false_alarm: bool | None = None, note: str | None = None
) -> list[Record]:
    """Say that the alarms have been seen, and so those of their episodes that came earlier and have cleared.

    One that was acknowledged before keeps that time. `false_alarm` says whether those named were wrong.
    A `note` replaces the last one, and "" removes it. None leaves either as it is.
    """
    with changing(state) as database:
        now = stamp()
        records = _acknowledge(database, state, _named(database, state, ids), now, false_alarm, note)
        latest = {record.alarm.episode: record.alarm.id for record in sorted(records, key=_number)}
        database.executemany(_ACKNOWLEDGE_EARLIER, [(now, *pair) for pair in latest.items()])
        return records


def acknowledge_all(state: Path, false_alarm: bool | None = None, note: str | None = None) -> list[Record]:
    """Every alarm that has not been acknowledged."""
    with changing(state) as database:
        unseen = select(database, "acknowledged_utc IS NULL")
        return _acknowledge(database, state, unseen, stamp(), false_alarm, note)


def unacknowledge(state: Path, ids: Iterable[int]) -> list[Record]:
    """Take back each alarm's acknowledgement, from every alarm of its episode that shares it.

    They are no longer marked as false. Their notes stay.
    """
    with changing(state) as database:
        records = _named(database, state, ids)
        database.executemany(_UNACKNOWLEDGE, {(r.alarm.episode, r.acknowledged_utc) for r in records})
        return _named(database, state, map(_number, records))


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


def parse_time(words: str, as_end: bool = False) -> datetime:
    """Such as 2026-03-14, 2026-03-14 12:30, 12:30, yesterday, or 2h for that long ago. UTC unless it says.

    It is the start of the day, minute or second that is named, or `as_end` the last moment of that.
    """
    now, text = datetime.now(UTC), words.strip().lower()
    with suppress(InputError):
        return now - min(parse_span(text.removesuffix("ago")), now - datetime.fromtimestamp(0, UTC))
    with suppress(ValueError, OverflowError):
        if (match := _TIME.fullmatch(text)) and (match["day"] or match["hour"]):
            named = {None: now, "today": now, "yesterday": now - timedelta(days=1)}.get(match["day"])
            day = named.date() if named else date(*map(int, re.findall("[0-9]+", match["day"])))
            clock = f"{match['hour'] or 0:0>2}:{match['minute'] or '00'}:{match['second'] or '00'}"
            start = datetime.fromisoformat(f"{day}T{clock}{match['part'] or ''}{match['offset'] or 'Z'}")
            length_s = 0 if match["part"] else 1 if match["second"] else 60 if match["hour"] else 86400
            return (start + timedelta(seconds=max(length_s - 0.001, 0) if as_end else 0)).astimezone(UTC)
    if text == "now":
        return now
    raise InputError(f"{words!r} is not a time; write it as 2026-03-14, 2026-03-14 12:30, 12:30, today or 2h")


def _acknowledge(
    database: sqlite3.Connection,
    state: Path,
    records: Sequence[Record],
    now: str,
    false_alarm: bool | None,
    note: str | None,
) -> list[Record]:
    if note and len(note) > MAX_NOTE:
        raise InputError(f"the note has {len(note):,} characters, and may have {MAX_NOTE:,}")
    if note and re.search(r"[\ud800-\udfff]", note):  # which stand for bytes that could not be decoded
        raise InputError("the note is not text in this terminal's encoding")
    for record in records:
        is_false = record.false_alarm if false_alarm is None else false_alarm
        remark = record.note if note is None else note or None
        database.execute(_ACKNOWLEDGE, (record.acknowledged_utc or now, is_false, remark, record.alarm.id))
    return _named(database, state, (record.alarm.id for record in records))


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
