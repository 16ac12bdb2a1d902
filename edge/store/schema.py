"""The alarm store's tables in each of its formats, and the way from one format to the next."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...stream.errors import InputError
from ..faults import NO_DATA, PLANT

DATABASE = "alarms.sqlite"
_APPLICATION_ID = int.from_bytes(b"AERO")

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
        "CREATE TABLE channel_lists (source TEXT PRIMARY KEY, channels TEXT NOT NULL)",
        "CREATE TABLE undelivered (number INTEGER PRIMARY KEY, change TEXT NOT NULL)",
        # An old alarm has no level or summary here, and gets those of its fault as it is read.
        *(f"ALTER TABLE alarms ADD COLUMN {name} TEXT" for name in ("cause", "part", "level", "summary")),
        "ALTER TABLE alarms ADD COLUMN episode INTEGER",
        "ALTER TABLE alarms ADD COLUMN beyond_s REAL",
        "ALTER TABLE alarms ADD COLUMN escalated_utc TEXT",
        "UPDATE alarms SET episode = old_episode(id)",
        "CREATE INDEX episodes ON alarms (episode)",
    ),
)
FORMAT_VERSION = len(_MIGRATIONS)


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    """It takes the write lock first, so that it waits for another writer instead of failing halfway."""
    with database:
        database.execute("BEGIN IMMEDIATE")
        yield database


def prepare(database: sqlite3.Connection, path: Path) -> None:
    """Bring the store up to our format, wholly or not at all."""
    is_old = format_of(database, path) < FORMAT_VERSION
    database.execute("PRAGMA journal_mode = WAL")  # a reader never holds up the daemon
    database.execute("PRAGMA synchronous = FULL")  # a commit survives a power cut
    if is_old:
        with transaction(database):
            version = format_of(database, path)
            _define_old_episode(database, version)
            for migration in _MIGRATIONS[version:]:
                for statement in migration:
                    database.execute(statement)
            database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def view_as_current(database: sqlite3.Connection, version: int, columns: Iterable[str]) -> None:
    """Give an older store these columns of `alarms` in a view in memory, and leave its file as it is."""
    _define_old_episode(database, version)
    present = {name: name for name in columns_of(database, "alarms")}
    present["episode"] = "old_episode(id)" if version else "NULL"
    selected = ", ".join(f"{present.get(name, 'NULL')} AS {name}" for name in columns)
    database.execute("PRAGMA temp_store = MEMORY")
    rows = "FROM main.alarms" if version else "WHERE FALSE"  # an empty file has no table yet
    database.execute(f"CREATE TEMP VIEW alarms AS SELECT {selected} {rows}")


def _define_old_episode(database: sqlite3.Connection, version: int) -> None:
    """The SQL function that gives the episode of an alarm of format 1 or 2.

    A diagnosis that replaced another kept its onset, and was stamped as that one cleared. The alarms of one
    `plant` were stamped alike.
    """
    earlier: dict[int, int] = {}  # for an alarm's id, an earlier one of its episode
    seen: dict[tuple[object, ...], int] = {}

    def first(id: int) -> int:
        while id in earlier:
            id = earlier[id]
        return id

    columns = "id, source, channel, fault, onset_s, raised_utc, cleared_utc"
    query = f"SELECT {columns} FROM alarms WHERE fault != ? ORDER BY id"
    for row in database.execute(query, (NO_DATA,)) if version else ():
        id, source, channel, fault, onset_s, raised_utc, cleared_utc = row
        replaced = seen.pop((source, channel, onset_s, raised_utc), id)
        beside = seen.setdefault((source, raised_utc), id) if fault == PLANT else id
        oldest, *others = sorted({id, first(replaced), first(beside)})
        earlier |= dict.fromkeys(others, oldest)
        seen[source, channel, onset_s, cleared_utc] = id
    database.create_function("old_episode", 1, first)


def format_of(database: sqlite3.Connection, path: Path) -> int:
    """0 for a database with nothing in it yet. Raises InputError for one that is not ours to read."""
    if not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
        return 0
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID or version < 1:
        raise InputError(f"{path}: not an aeromon alarm store")
    _refuse_newer(version, path)
    return version


def require_known_format(header: bytes, path: Path) -> None:
    """By the file's first bytes, for a store that SQLite cannot open."""
    if int.from_bytes(header[68:72]) == _APPLICATION_ID:
        _refuse_newer(int.from_bytes(header[60:64]), path)


def columns_of(database: sqlite3.Connection, table: str) -> list[str]:
    return [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", (table,))]


def _refuse_newer(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: store format {version} is newer than this aeromon, which reads up to {FORMAT_VERSION}; "
            "upgrade it"
        )
