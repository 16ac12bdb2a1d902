"""The daemon's alarms and what it has learned, in SQLite under its state folder.

The daemon writes what the monitor says. What operators did is written by their own processes, which mark
the row as `unannounced` until a daemon has published it.
"""

import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

import msgspec
import platformdirs

from ...stream.errors import InputError
from ..events import Alarm
from ..faults import CAUTION, LEVELS, NO_DATA, STORE_LOST
from ..monitor.capacity import MAX_MEMORIES, MAX_MEMORY_BYTES
from ..words import counted, printable
from .addresses import ADDRESSES
from .alarm_ids import AlarmIds
from .salvage import Row, rows_on_disk, rows_through
from .schema import DATABASE, FORMAT_VERSION, columns_of, format_of, prepare, transaction, view_as_current
from .store_file import StoreFile, is_damage, is_disk_trouble

RAISED, ACKNOWLEDGED, SHELVED, CLEARED = "raised", "acknowledged", "shelved", "cleared"
OWN_SOURCE = "aeromon"  # of the alarms that the daemon raises about itself
_OPERATOR_WAITS_S = 10.0  # for the daemon's transaction
_REMOVAL_S = 0.3  # for whoever is deleting or replacing the folder to finish

_OF_ALARM = [field.name for field in fields(Alarm)]
_FILLED_IN = ("level", "episode", "summary")  # by `Alarm`, where a row of an older format lacks them
_COLUMNS = [*_OF_ALARM, "raised_utc", "cleared_utc", "ended_utc", "escalated_utc"]
_PLAIN = [*_COLUMNS, "acknowledged_utc", "note", "false_alarm"]
_SELECTED = [*_PLAIN, "shelved_until_utc"]
_SHELF = "CASE WHEN shelved_until_utc > :now THEN shelved_until_utc END"
_SELECT = f"SELECT {', '.join(_PLAIN)}, {_SHELF} FROM alarms"
# The first half is the index `listed`, word for word, so that the index is used.
_LISTED = """
(cleared_s IS NULL OR acknowledged_utc IS NULL) AND (ended_utc IS NULL OR acknowledged_utc IS NULL)
"""
_URGENCY = f"instr('{' '.join(reversed(LEVELS))}', {{}})".format
_AS_URGENT = f"{_URGENCY(f'coalesce(level, {CAUTION!r})')} >= {_URGENCY(':level')}"
_INHERITED = f"""
SELECT {{}} FROM alarms WHERE episode = :episode AND source = :source AND acknowledged_utc IS NOT NULL
    AND {_AS_URGENT} AND (cleared_s IS NULL OR (cleared_s >= :raised_s AND cleared_utc >= :raised_utc))
ORDER BY id DESC LIMIT 1
""".format
_UNLESS_ESCALATED = "{0} = CASE WHEN excluded.escalated_utc IS escalated_utc THEN {0} ELSE {1} END".format
# A new alarm lands on the shelf of the same finding on the same channel, unless it is more urgent.
# It shares the acknowledgement of an alarm of its episode that is as urgent, and stood as it was raised.
# One whose level has risen has to be seen again.
_SAVE = f"""
INSERT INTO alarms ({", ".join(_COLUMNS)}, shelved_until_utc, acknowledged_utc, note)
VALUES ({", ".join(f":{column}" for column in _COLUMNS)}, (
    SELECT max(shelved_until_utc) FROM alarms
    WHERE shelved_until_utc > :now AND source = :source AND channel IS :channel AND fault = :fault
        AND cause IS :cause AND {_AS_URGENT}
), ({_INHERITED("acknowledged_utc")}), ({_INHERITED("note")}))
ON CONFLICT (id) DO UPDATE SET
    cleared_s = excluded.cleared_s, confidence = excluded.confidence, cleared_utc = excluded.cleared_utc,
    ended_utc = excluded.ended_utc, size = excluded.size, size_unit = excluded.size_unit,
    level = excluded.level, episode = excluded.episode, summary = excluded.summary,
    beyond_s = excluded.beyond_s,
    escalated_utc = excluded.escalated_utc, {_UNLESS_ESCALATED("acknowledged_utc", "NULL")},
    {_UNLESS_ESCALATED("shelved_until_utc", "NULL")}, {_UNLESS_ESCALATED("false_alarm", 0)}
"""
_ANY_NEWS = """
SELECT 1 FROM alarms WHERE unannounced UNION ALL SELECT 1 FROM alarms WHERE shelved_until_utc <= ? LIMIT 1
"""
# Of two rows for a source, the later counts. 2440587.5 is the Julian day on which Unix time begins.
_HEARD = """
SELECT source, (max(julianday(raised_utc)) - 2440587.5) * 86400 AS unix_s FROM alarms
WHERE cleared_s IS NULL AND fault = ? GROUP BY source HAVING unix_s IS NOT NULL
UNION ALL SELECT source, unix_s FROM heard
"""
_FORGET = "DELETE FROM {} WHERE source NOT IN (SELECT source FROM memories)"
# A replaced row gets a new, highest rowid, so this drops those saved longest ago.
_PRUNE = """
DELETE FROM memories WHERE rowid <= (SELECT max(place) FROM (
    SELECT rowid AS place, count(*) OVER newer AS sources, sum(length(memory)) OVER newer AS bytes
    FROM memories WINDOW newer AS (ORDER BY rowid DESC)
) WHERE sources > ? OR bytes > ?)
"""


@dataclass(frozen=True)
class Record:
    """An alarm, when the daemon received what raised and cleared it, and what operators did about it.

    Times are UTC, as `stamp` writes them. `shelved_until_utc` is None once the shelf has ended.
    `ended_utc` is when its source said that it had finished, and None again once that has returned.
    `false_alarm` and `note` are an operator's judgement of it. `escalated_utc` is when its level last rose.
    """

    alarm: Alarm
    raised_utc: str
    cleared_utc: str | None
    acknowledged_utc: str | None = None
    shelved_until_utc: str | None = None
    ended_utc: str | None = None
    note: str | None = None
    false_alarm: bool = False
    escalated_utc: str | None = None

    @property
    def state(self) -> str:
        if self.alarm.cleared_s is not None:
            return CLEARED
        return SHELVED if self.shelved_until_utc else ACKNOWLEDGED if self.acknowledged_utc else RAISED

    @property
    def is_listed(self) -> bool:
        """Until it has been acknowledged, and has cleared or its source has finished."""
        return self.acknowledged_utc is None or (self.alarm.cleared_s is None and self.ended_utc is None)

    @property
    def is_unseen(self) -> bool:
        return not self.acknowledged_utc and not self.shelved_until_utc

    def handled_as(self, other: "Record") -> "Record":
        """With the operators' part of `other`, which may be of another moment in the alarm's life.

        What they did before its level rose does not count.
        """
        if (other.escalated_utc or "") < (self.escalated_utc or ""):
            return self
        return replace(
            self,
            acknowledged_utc=other.acknowledged_utc,
            shelved_until_utc=other.shelved_until_utc,
            note=other.note,
            false_alarm=other.false_alarm,
        )

    def escalated(self, utc: str) -> "Record":
        return replace(
            self, escalated_utc=utc, acknowledged_utc=None, shelved_until_utc=None, false_alarm=False
        )


def stamp(moment: datetime | None = None) -> str:
    """ISO 8601 in UTC, by default of now. Stamps sort as their times do."""
    utc = (moment or datetime.now(UTC)).astimezone(UTC)
    return utc.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def default_state() -> Path:
    return platformdirs.user_state_path("aeromon", appauthor=False)


class Store:
    """The daemon's side of the store, for one thread at a time. Methods raise sqlite3.Error.

    While the file cannot be opened or made, `error` says why, and a database in memory stands in for it.
    What is written meanwhile is not on disk, and has to be written again.
    """

    def __init__(self, file: StoreFile) -> None:
        self.error: str | None = None
        self._file, self.ids = file, AlarmIds(file.path.parent)
        self._stand_in: sqlite3.Connection | None = None
        self._aside: Path | None = None  # where the file goes, if the stand-in is to take its place
        self._damage: str | None = None
        self._changed: list[Record] = []  # by the transaction under way
        self._remembered: dict[str, bytes] = {}
        # No damage in mid-run can lose these: the open alarms, and the memories behind their diagnoses.
        self._open: dict[int, Record] = {}
        self._diagnoses: dict[str, set[int]] = {}  # of each source that has any open
        self._vital: dict[str, bytes] = {}
        file.lock()
        file.require_known_format()
        self.ids.survey()
        try:
            self._connect()
        except (OSError, sqlite3.Error) as error:
            if not is_disk_trouble(error):
                raise
            self.error, self._stand_in = _words(error), self._stand_in or self._salvaged()
        self.ids.skip(_highest_id(self._database))
        self.open_at_start = [r for r in select(self._database, "cleared_s IS NULL") if not is_own(r.alarm)]
        self._keep(self.open_at_start, self.memories() if self.open_at_start else {})

    def memories(self) -> dict[str, bytes]:
        return dict(self._database.execute("SELECT source, memory FROM memories"))

    def heard(self) -> dict[str, float]:
        """The Unix time at which each source was last heard, or else that of its latest open `no_data`."""
        return dict(self._database.execute(_HEARD, (NO_DATA,)))

    def undelivered(self) -> dict[int, str]:
        """The changes of alarms that `--on-alarm` has yet to be given, in the order of their numbers."""
        return dict(self._database.execute("SELECT number, change FROM undelivered ORDER BY number"))

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """The changes made inside it, by the methods below, are stored together or not at all."""
        if self._database.in_transaction:
            yield self._database
            return
        try:
            with self._noting_damage(), transaction(self._database) as database:
                yield database
            self._keep(self._changed, self._remembered)
            if self._changed and not self._stand_in:
                self._file.needs_checkpoint = True
                self.ids.note_stored(max(record.alarm.id for record in self._changed))
        finally:
            self._changed, self._remembered = [], {}
            self._file.note_own_change()

    def write(
        self, records: Collection[Record], memories: Mapping[str, bytes], heard: Mapping[str, float] = {}
    ) -> list[Record]:
        """Returns the records as stored, with what operators have done about them."""
        now = stamp()
        with self.transaction() as database:
            database.executemany(_SAVE, (_row(record) | {"now": now} for record in records))
            database.executemany("INSERT OR REPLACE INTO heard VALUES (?, ?)", heard.items())
            if memories:
                database.executemany("INSERT OR REPLACE INTO memories VALUES (?, ?)", memories.items())
                if database.execute(_PRUNE, (MAX_MEMORIES, MAX_MEMORY_BYTES)).rowcount:
                    for table in ("heard", "channel_lists"):
                        database.execute(_FORGET.format(table))
            stored = [select(database, "id = :id", id=record.alarm.id)[0] for record in records]
            self._changed += stored
            self._remembered |= memories
        return stored

    def list_channels(self, lists: Mapping[str, str]) -> None:
        with self.transaction() as database:
            database.executemany("INSERT OR REPLACE INTO channel_lists VALUES (?, ?)", lists.items())

    def queue(self, undelivered: Mapping[int, str], done: Iterable[int]) -> None:
        with self.transaction() as database:
            database.executemany("INSERT OR REPLACE INTO undelivered VALUES (?, ?)", undelivered.items())
            database.executemany("DELETE FROM undelivered WHERE number = ?", zip(done))

    def has_news(self) -> bool:
        with self._noting_damage():
            return bool(self._database.execute(_ANY_NEWS, (stamp(),)).fetchall())

    def take_news(self) -> list[Record]:
        """Each once: the alarms that operators have changed, and those whose shelves have ended.

        An alarm of the daemon's own comes here too: raised, and then cleared, since it tells of a past event.
        """
        if not self.has_news():
            return []
        now = stamp()
        with self.transaction() as database:
            database.execute(
                "UPDATE alarms SET shelved_until_utc = NULL, unannounced = 1 WHERE shelved_until_utc <= ?",
                (now,),
            )
            news = select(database, "unannounced")
            database.execute("UPDATE alarms SET unannounced = 0 WHERE unannounced")
            self._changed += news
            own = (record for record in news if is_own(record.alarm) and record.state != CLEARED)
            over = [replace(r, alarm=replace(r.alarm, cleared_s=0.0), cleared_utc=now) for r in own]
            return news + self.write(over, {})

    def checkpoint(self) -> None:
        """For an idle moment."""
        with suppress(sqlite3.Error), self._noting_damage():
            self._file.checkpoint()

    def mend(self) -> bool:
        """Make the store again if it is lost, or open it if that had failed. Says whether it did either."""
        try:
            if self._stand_in is None:
                if not (loss := self._loss_in_mid_run()):
                    return False
                self._rescue(loss)
            self._file.lock()
            self._connect()
        except (OSError, sqlite3.Error, InputError) as error:
            self.error = _words(error)
        return not self.error

    @property
    def _database(self) -> sqlite3.Connection:
        database = self._stand_in or self._file.connection
        assert database
        return database

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if is_damage(error) and not self._stand_in:
                self._damage = _damaged(error)
            raise

    def _keep(self, records: Collection[Record], memories: Mapping[str, bytes]) -> None:
        for record in records:
            alarm, diagnoses = record.alarm, self._diagnoses.setdefault(record.alarm.source, set())
            if record.state == CLEARED:
                self._open.pop(alarm.id, None)
                diagnoses.discard(alarm.id)
            else:
                self._open[alarm.id] = record
                diagnoses.update([alarm.id] if alarm.fault != NO_DATA else [])
            if not diagnoses:
                del self._diagnoses[alarm.source]
                self._vital.pop(alarm.source, None)
        self._vital |= {source: memory for source, memory in memories.items() if source in self._diagnoses}

    def _connect(self) -> None:
        if not self._aside and (loss := self._inspect()):
            self._rescue(loss)
        if self._aside or not self._file.path.exists():
            self._stand_in = self._stand_in or self._salvaged()
            self._file.replace(self._stand_in, self._aside or self._file.unused_name())
            self._aside = None
        self._file.open()
        self._stand_in, self.error = None, None
        self.ids.note_stored(_highest_id(self._database))

    def _loss_in_mid_run(self) -> str | None:
        self.error = None
        if self._file.has_gone():
            time.sleep(_REMOVAL_S)
            return "was deleted or replaced"
        # A change to the file that leaves no news is not an operator's.
        if not self._damage and self._file.was_changed() and not self.has_news():
            try:
                self._damage = self._inspect()
            except InputError:
                self._damage = "was overwritten"
            self._file.note_own_change()
        return self._damage

    def _inspect(self) -> str | None:
        """What is wrong with the file, in words. It is left as it is."""
        if not self._file.path.exists():
            has_run_before = not self._stand_in and self._file.path.with_name(ADDRESSES).exists()
            return "was deleted" if self.ids.highest_stored or has_run_before else None
        highest, missing = 0, {(r.alarm.id, r.raised_utc) for r in self._open.values()}
        try:
            with self._file.checked() as database:
                _as_current(database, self._file.path)
                for record in _selected(database, "TRUE", {}):
                    highest = record.alarm.id
                    missing.discard((highest, record.raised_utc))
                if columns_of(database, "undelivered"):
                    database.execute("SELECT change FROM undelivered").fetchall()  # is it all text?
        except sqlite3.Error as error:
            return _damaged(error) if is_damage(error) else None  # opening it will meet any other error too
        is_whole = self._stand_in or not missing
        return None if is_whole and highest >= self.ids.highest_stored else "had lost alarms"

    def _rescue(self, loss: str) -> None:
        """Gather what is left in a stand-in, and add the alarm that tells of it."""
        database, aside = self._salvaged(), self._file.unused_name()
        self.ids.survey()
        self.ids.skip(_highest_id(database), or_more=True)
        (count,) = database.execute("SELECT count(*) FROM alarms").fetchone()
        kept = f" What was there is set aside as {printable(str(aside))}." if self._file.remains() else ""
        reason = f"The alarm store {loss}.{kept} A new one has the {counted(count, 'alarm')} still readable."
        alarm = Alarm(next(self.ids), OWN_SOURCE, None, STORE_LOST, 0.0, 0.0, None, 1.0, reason=reason)
        with database:
            _insert(database, "alarms", _row(Record(alarm, stamp(), None)) | {"unannounced": 1})
        self._stand_in, self._aside, self._damage = database, aside, None

    def _salvaged(self) -> sqlite3.Connection:
        """A database in memory with every row that can still be had. The first found of each is kept."""
        database = sqlite3.connect(":memory:", check_same_thread=False)
        prepare(database, self._file.path)
        connection = self._stand_in or self._file.connection
        rows = chain(
            rows_through(connection) if connection else (),
            (("alarms", _row(record)) for record in self._open.values()),
            (("memories", {"source": s, "memory": memory}) for s, memory in self._vital.items()),
            () if self._file.has_gone() else rows_on_disk(self._file.copies, columns_of(database, "alarms")),
        )
        with database:
            for table, row in rows:
                with suppress(sqlite3.DatabaseError):
                    if table == "alarms" and (known := self._open.get(_record(row).alarm.id)):
                        row = row if row["raised_utc"] == known.raised_utc else _row(known)
                    _insert(database, table, row)
        return database


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """Create or reopen the store in `folder`, and keep every other daemon out of it."""
    with closing(StoreFile(folder)) as file:
        try:
            store = Store(file)
        except OSError as error:
            raise InputError(f"{folder}: cannot keep state here ({_words(error)})") from None
        except sqlite3.Error as error:
            raise InputError(f"{file.path}: cannot open the alarm store ({error})") from None
        with closing(store.ids):
            yield store


def is_own(alarm: Alarm) -> bool:
    return alarm.fault == STORE_LOST and alarm.source == OWN_SOURCE


def read_alarms(folder: Path, listed_only: bool = False) -> list[Record]:
    """Every stored alarm or only those still listed, oldest first. A daemon may be running."""
    with reading(folder) as database:
        return select(database, _LISTED if listed_only else "TRUE")


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """A store of any format, for `select`. A daemon may be running."""
    with existing(folder, "ro") as database:
        _as_current(database, folder / DATABASE)
        yield database


@contextmanager
def changing(folder: Path) -> Iterator[sqlite3.Connection]:
    """An operator's transaction. A daemon may be running."""
    with existing(folder, "rw") as database:
        prepare(database, folder / DATABASE)
        with transaction(database):
            yield database


def select(database: sqlite3.Connection, where: str, **values: object) -> list[Record]:
    return list(_selected(database, where, values))


def _selected(database: sqlite3.Connection, where: str, values: Row) -> Iterator[Record]:
    rows = database.execute(f"{_SELECT} WHERE {where} ORDER BY id", {"now": stamp(), **values})
    return (_record(dict(zip(_SELECTED, row, strict=True))) for row in rows)


def _as_current(database: sqlite3.Connection, path: Path) -> None:
    if (version := format_of(database, path)) < FORMAT_VERSION:
        view_as_current(database, version, _SELECTED)


def _record(row: Row) -> Record:
    """SQLite checks no value's type, so damage inside a row shows only here."""
    alarm = {key: value for key, value in row.items() if value is not None or key not in _FILLED_IN}
    try:
        return msgspec.convert(row | {"alarm": alarm, "false_alarm": bool(row.get("false_alarm"))}, Record)
    except msgspec.ValidationError as error:
        raise sqlite3.DatabaseError(f"alarm {row['id']} is garbled: {error}") from None


def _row(record: Record) -> Row:
    row = vars(record.alarm) | vars(record)
    del row["alarm"]
    return row


def _insert(database: sqlite3.Connection, table: str, row: Row) -> None:
    database.execute(f"INSERT OR IGNORE INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)


def _highest_id(database: sqlite3.Connection) -> int:
    return database.execute("SELECT coalesce(max(id), 0) FROM alarms").fetchone()[0]


def _damaged(error: sqlite3.Error) -> str:
    return f"was damaged ({printable(str(error)[:80])})"


def _words(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


@contextmanager
def existing(folder: Path, mode: str) -> Iterator[sqlite3.Connection]:
    path = folder / DATABASE
    try:
        if not path.is_file():
            raise InputError(f"{folder}: no daemon has kept its state here; name the folder with --state")
        address = f"{path.resolve().as_uri()}?mode={mode}"
        with closing(sqlite3.connect(address, _OPERATOR_WAITS_S, uri=True)) as database:
            yield database
    except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
        raise InputError(
            f"{path}: cannot {'read' if mode == 'ro' else 'change'} the alarm store ({error})"
        ) from None
