"""The daemon's alarms, in SQLite under its state folder."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime
from pathlib import Path

import platformdirs

from ..stream.errors import InputError
from .events import Alarm

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"AERO")
_DATABASE = "alarms.sqlite"

_SCHEMA = f"""
BEGIN;
CREATE TABLE alarms (
    id INTEGER PRIMARY KEY, source TEXT NOT NULL, channel TEXT, fault TEXT NOT NULL,
    onset_s REAL NOT NULL, raised_s REAL NOT NULL, cleared_s REAL, confidence REAL NOT NULL,
    size REAL, size_unit TEXT, raised_utc TEXT NOT NULL, cleared_utc TEXT
);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_COLUMNS = [*(field.name for field in fields(Alarm)), "raised_utc", "cleared_utc"]
_SELECT = f"SELECT {', '.join(_COLUMNS)} FROM alarms"
_SAVE = f"""
INSERT INTO alarms ({", ".join(_COLUMNS)}) VALUES ({", ".join(f":{column}" for column in _COLUMNS)})
ON CONFLICT (id) DO UPDATE SET
    cleared_s = excluded.cleared_s, confidence = excluded.confidence, cleared_utc = excluded.cleared_utc
"""


@dataclass(frozen=True)
class Record:
    """An alarm, with the UTC times (ISO 8601) at which the daemon received what raised and cleared it."""

    alarm: Alarm
    raised_utc: str
    cleared_utc: str | None


def default_state() -> Path:
    return platformdirs.user_state_path("aeromon", appauthor=False)


class Store:
    """The one writer of a state folder; `open_store` makes it."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._open = {record.alarm.id: record for record in _select(database, "WHERE cleared_s IS NULL")}
        self._unsaved: dict[int, Record] = {}
        self.next_id: int = database.execute("SELECT coalesce(max(id), 0) + 1 FROM alarms").fetchone()[0]
        self.error: str | None = None

    @property
    def open_alarms(self) -> tuple[Alarm, ...]:
        return tuple(record.alarm for record in self._open.values())

    def save(self, alarms: Iterable[tuple[Alarm, datetime]]) -> list[Record]:
        """Put `alarms`, each with its time of receipt, on disk in one transaction.

        A disk that fails must not silence an alarm: the records are returned all the same, `error`
        says what went wrong, and the next call tries them again.
        """
        records = []
        for alarm, received in alarms:
            stamp = received.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
            raised = self._open.pop(alarm.id, None)
            record = Record(alarm, raised.raised_utc if raised else stamp, None)
            if alarm.cleared_s is None:
                self._open[alarm.id] = record
            else:
                record = Record(alarm, record.raised_utc, stamp)
            self._unsaved[alarm.id] = record
            self.next_id = max(self.next_id, alarm.id + 1)
            records.append(record)
        if self._unsaved:
            self._write()
        return records

    def _write(self) -> None:
        rows = [
            {**asdict(record.alarm), "raised_utc": record.raised_utc, "cleared_utc": record.cleared_utc}
            for record in self._unsaved.values()
        ]
        try:
            with self._database:
                self._database.executemany(_SAVE, rows)
        except sqlite3.Error as error:
            self.error = str(error)
        else:
            self.error = None
            self._unsaved.clear()


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """Create or reopen the store in `folder`, and keep every other daemon out of it."""
    path = folder / _DATABASE
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _lock(stack.enter_context(closing(sqlite3.connect(folder / "daemon.lock", timeout=0))), folder)
            database = stack.enter_context(closing(sqlite3.connect(path, timeout=1)))
            if not _has_alarms(database, path):
                database.executescript(_SCHEMA)
            database.execute("PRAGMA journal_mode = WAL")  # a reader never holds up the daemon
            database.execute("PRAGMA synchronous = FULL")  # a commit survives a power cut
            store = Store(database)
        except OSError as error:
            raise InputError(f"{folder}: cannot keep state here ({error.strerror or error})") from None
        except sqlite3.Error as error:
            raise InputError(f"{path}: cannot open the alarm store ({error})") from None
        yield store


def read_alarms(folder: Path) -> list[Record]:
    """Every stored alarm, oldest first. A daemon may be running."""
    path = folder / _DATABASE
    try:
        if not path.is_file():
            raise InputError(f"{folder}: no daemon has kept its state here; name the folder with --state")
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            return _select(database) if _has_alarms(database, path) else []
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"{path}: cannot read the alarm store ({error})") from None


def _lock(lock: sqlite3.Connection, folder: Path) -> None:
    """SQLite's file lock is portable, and goes with the process however that ends."""
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise InputError(f"{folder}: in use by another daemon; give each its own --state") from None


def _has_alarms(database: sqlite3.Connection, path: Path) -> bool:
    """False for a database with nothing in it yet. Raises InputError for one that is not ours to read."""
    if not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
        return False
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{path}: not an aeromon alarm store")
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version != FORMAT_VERSION:
        raise InputError(f"{path}: store format {version}; this aeromon reads format {FORMAT_VERSION}")
    return True


def _select(database: sqlite3.Connection, where: str = "") -> list[Record]:
    rows = database.execute(f"{_SELECT} {where} ORDER BY id")
    return [Record(Alarm(*alarm), raised_utc, cleared_utc) for *alarm, raised_utc, cleared_utc in rows]
