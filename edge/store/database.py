"""The daemon's alarms and what it has learned, in SQLite under its state folder.

The daemon writes what the monitor says. What operators did is written by their own processes, which mark
the row as `unannounced` until a daemon has published it.
"""

import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import platformdirs

from ...stream.errors import InputError
from ..events import Alarm
from ..faults import NO_DATA
from ..monitor.capacity import MAX_MEMORIES, MAX_MEMORY_BYTES

RAISED, ACKNOWLEDGED, SHELVED, CLEARED = "raised", "acknowledged", "shelved", "cleared"
_APPLICATION_ID = int.from_bytes(b"AERO")
_DATABASE = "alarms.sqlite"
_DAEMON_WAITS_S, _OPERATOR_WAITS_S = 2.0, 10.0  # for each other's transactions

# Each entry takes a store from the format of its index to the next; 0 is an empty file.
_MIGRATIONS = (
    (
        """CREATE TABLE alarms (
            id INTEGER PRIMARY KEY, source TEXT NOT NULL, channel TEXT, fault TEXT NOT NULL,
            onset_s REAL NOT NULL, raised_s REAL NOT NULL, cleared_s REAL, confidence REAL NOT NULL,
            size REAL, size_unit TEXT, raised_utc TEXT NOT NULL, cleared_utc TEXT
        )""",
        f"PRAGMA application_id = {_APPLICATION_ID}",
    ),
    (
        "ALTER TABLE alarms ADD COLUMN acknowledged_utc TEXT",
        "ALTER TABLE alarms ADD COLUMN shelved_until_utc TEXT",
        "ALTER TABLE alarms ADD COLUMN unannounced INTEGER NOT NULL DEFAULT 0",
        "CREATE INDEX shelves ON alarms (shelved_until_utc) WHERE shelved_until_utc IS NOT NULL",
        "CREATE INDEX news ON alarms (id) WHERE unannounced",
        "CREATE INDEX listed ON alarms (id) WHERE cleared_s IS NULL OR acknowledged_utc IS NULL",
        "CREATE TABLE memories (source TEXT NOT NULL UNIQUE, memory BLOB NOT NULL)",
    ),
    (
        "ALTER TABLE alarms ADD COLUMN reason TEXT",
        "ALTER TABLE alarms ADD COLUMN ended_utc TEXT",
        "ALTER TABLE alarms ADD COLUMN false_alarm INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE alarms ADD COLUMN note TEXT",
        "CREATE TABLE heard (source TEXT PRIMARY KEY, unix_s REAL NOT NULL)",
    ),
)
FORMAT_VERSION = len(_MIGRATIONS)

_OF_ALARM = [field.name for field in fields(Alarm)]
_COLUMNS = [*_OF_ALARM, "raised_utc", "cleared_utc", "ended_utc"]
_SELECT = f"""
SELECT {", ".join(_OF_ALARM)}, raised_utc, cleared_utc, acknowledged_utc,
    CASE WHEN shelved_until_utc > :now THEN shelved_until_utc END, ended_utc, note, false_alarm
FROM alarms
"""
# The first half is the index `listed`, word for word, so that the index is used.
_LISTED = """
(cleared_s IS NULL OR acknowledged_utc IS NULL) AND (ended_utc IS NULL OR acknowledged_utc IS NULL)
"""
# A new alarm lands on the shelf of the same fault on the same channel, if there is one.
_SAVE = f"""
INSERT INTO alarms ({", ".join(_COLUMNS)}, shelved_until_utc)
VALUES ({", ".join(f":{column}" for column in _COLUMNS)}, (
    SELECT max(shelved_until_utc) FROM alarms
    WHERE shelved_until_utc > :now AND source = :source AND channel IS :channel AND fault = :fault
))
ON CONFLICT (id) DO UPDATE SET
    cleared_s = excluded.cleared_s, confidence = excluded.confidence, cleared_utc = excluded.cleared_utc,
    ended_utc = excluded.ended_utc
"""
_ANY_NEWS = """
SELECT 1 FROM alarms WHERE unannounced UNION ALL SELECT 1 FROM alarms WHERE shelved_until_utc <= ? LIMIT 1
"""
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
    `false_alarm` and `note` are an operator's judgement of it.
    """

    alarm: Alarm
    raised_utc: str
    cleared_utc: str | None
    acknowledged_utc: str | None = None
    shelved_until_utc: str | None = None
    ended_utc: str | None = None
    note: str | None = None
    false_alarm: bool = False

    @property
    def state(self) -> str:
        if self.alarm.cleared_s is not None:
            return CLEARED
        return SHELVED if self.shelved_until_utc else ACKNOWLEDGED if self.acknowledged_utc else RAISED

    @property
    def is_listed(self) -> bool:
        """Until it has been acknowledged, and has cleared or its source has finished."""
        return self.acknowledged_utc is None or (self.alarm.cleared_s is None and self.ended_utc is None)


def stamp(moment: datetime | None = None) -> str:
    """ISO 8601 in UTC, by default of now. Stamps sort as their times do."""
    utc = (moment or datetime.now(UTC)).astimezone(UTC)
    return utc.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def default_state() -> Path:
    return platformdirs.user_state_path("aeromon", appauthor=False)


class Store:
    """The daemon's side of the store, for one thread at a time. Methods raise sqlite3.Error."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.open_at_start = select(database, "cleared_s IS NULL")
        self.first_id: int = database.execute("SELECT coalesce(max(id), 0) + 1 FROM alarms").fetchone()[0]

    def memories(self) -> dict[str, bytes]:
        return dict(self._database.execute("SELECT source, memory FROM memories"))

    def heard(self) -> dict[str, float]:
        """The Unix time at which each source was last heard, or else that of its latest open `no_data`."""
        silences = (record for record in self.open_at_start if record.alarm.fault == NO_DATA)
        guessed = {r.alarm.source: datetime.fromisoformat(r.raised_utc).timestamp() for r in silences}
        return guessed | dict(self._database.execute("SELECT source, unix_s FROM heard"))

    def write(
        self, records: Collection[Record], memories: Mapping[str, bytes], heard: Mapping[str, float] = {}
    ) -> list[Record]:
        """In one transaction. Returns the records as stored, with what operators have done about them."""
        now = stamp()
        with transaction(self._database) as database:
            database.executemany(_SAVE, [vars(r.alarm) | vars(r) | {"now": now} for r in records])
            database.executemany("INSERT OR REPLACE INTO heard VALUES (?, ?)", heard.items())
            if memories:
                database.executemany("INSERT OR REPLACE INTO memories VALUES (?, ?)", memories.items())
                if database.execute(_PRUNE, (MAX_MEMORIES, MAX_MEMORY_BYTES)).rowcount:
                    database.execute("DELETE FROM heard WHERE source NOT IN (SELECT source FROM memories)")
            return [select(database, "id = :id", id=record.alarm.id)[0] for record in records]

    def take_news(self) -> list[Record]:
        """Each once: the alarms that operators have changed, and those whose shelves have ended."""
        now = (stamp(),)
        if not self._database.execute(_ANY_NEWS, now).fetchall():
            return []
        with transaction(self._database) as database:
            database.execute(
                "UPDATE alarms SET shelved_until_utc = NULL, unannounced = 1 WHERE shelved_until_utc <= ?",
                now,
            )
            news = select(database, "unannounced")
            database.execute("UPDATE alarms SET unannounced = 0 WHERE unannounced")
        return news


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """Create or reopen the store in `folder`, and keep every other daemon out of it."""
    path = folder / _DATABASE
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _lock(stack.enter_context(closing(sqlite3.connect(folder / "daemon.lock", timeout=0))), folder)
            database = stack.enter_context(
                closing(sqlite3.connect(path, _DAEMON_WAITS_S, check_same_thread=False))
            )
            _prepare(database, path)
            store = Store(database)
        except OSError as error:
            raise InputError(f"{folder}: cannot keep state here ({error.strerror or error})") from None
        except sqlite3.Error as error:
            raise InputError(f"{path}: cannot open the alarm store ({error})") from None
        yield store


def read_alarms(folder: Path, listed_only: bool = False) -> list[Record]:
    """Every stored alarm or only those still listed, oldest first. A daemon may be running."""
    with _existing(folder, "ro") as database:
        version = _version(database, folder / _DATABASE)
        if 0 < version < FORMAT_VERSION:
            _view_as_current(database)
        return select(database, _LISTED if listed_only else "TRUE") if version else []


@contextmanager
def changing(folder: Path) -> Iterator[sqlite3.Connection]:
    """An operator's transaction. A daemon may be running."""
    with _existing(folder, "rw") as database:
        _prepare(database, folder / _DATABASE)
        with transaction(database):
            yield database


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    """It takes the write lock first, so that it waits for another writer instead of failing halfway."""
    with database:
        database.execute("BEGIN IMMEDIATE")
        yield database


def select(database: sqlite3.Connection, where: str, **values: object) -> list[Record]:
    rows = database.execute(f"{_SELECT} WHERE {where} ORDER BY id", {"now": stamp(), **values})
    return [_record(*row) for row in rows]


def _record(*row: Any) -> Record:
    alarm, (*rest, false_alarm) = Alarm(*row[: len(_OF_ALARM)]), row[len(_OF_ALARM) :]
    return Record(alarm, *rest, bool(false_alarm))  # type: ignore[call-arg]


def _view_as_current(database: sqlite3.Connection) -> None:
    """For this connection alone, give an older store the columns that it lacks, empty. Nothing is written."""
    present = {name for (name,) in database.execute("SELECT name FROM pragma_table_info('alarms')")}
    wanted = [field.name for field in (*fields(Alarm), *fields(Record)[1:])]
    columns = ", ".join(name if name in present else f"NULL AS {name}" for name in wanted)
    database.execute("PRAGMA temp_store = MEMORY")
    database.execute(f"CREATE TEMP VIEW alarms AS SELECT {columns} FROM main.alarms")


@contextmanager
def _existing(folder: Path, mode: str) -> Iterator[sqlite3.Connection]:
    path = folder / _DATABASE
    try:
        if not path.is_file():
            raise InputError(f"{folder}: no daemon has kept its state here; name the folder with --state")
        address = f"{path.resolve().as_uri()}?mode={mode}"
        with closing(sqlite3.connect(address, _OPERATOR_WAITS_S, uri=True)) as database:
            yield database
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"{path}: cannot {'read' if mode == 'ro' else 'change'} the alarm store ({error})"
        ) from None


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    """Bring the store up to our format, wholly or not at all."""
    is_old = _version(database, path) < FORMAT_VERSION
    database.execute("PRAGMA journal_mode = WAL")  # a reader never holds up the daemon
    database.execute("PRAGMA synchronous = FULL")  # a commit survives a power cut
    if is_old:
        with transaction(database):
            for migration in _MIGRATIONS[_version(database, path) :]:
                for statement in migration:
                    database.execute(statement)
            database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _lock(lock: sqlite3.Connection, folder: Path) -> None:
    """SQLite's file lock is portable, and goes with the process however that ends."""
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise InputError(f"{folder}: in use by another daemon; give each its own --state") from None


def _version(database: sqlite3.Connection, path: Path) -> int:
    """0 for a database with nothing in it yet. Raises InputError for one that is not ours to read."""
    if not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
        return 0
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID or version < 1:
        raise InputError(f"{path}: not an aeromon alarm store")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: store format {version} is newer than this aeromon, which reads up to {FORMAT_VERSION}; "
            "upgrade it"
        )
    return version
