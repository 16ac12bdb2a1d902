"""The daemon's hold on the store's files: it locks them, notices what befalls them, and replaces them."""

import errno
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path

from ...stream.errors import InputError
from .schema import DATABASE, prepare, require_known_format

_WAIT_MS = 2000  # for an operator's transaction
_CHECKPOINT_EVERY_S = 1.0  # at most
_PARTS = ("-shm", "-wal", "")  # of a database, after its name
_LOG_STARTS = (b"", bytes(3), bytes.fromhex("377f06"))  # empty, cut off by a power cut, or sound


class StoreFile:
    """Methods raise OSError, sqlite3.Error, and InputError for a store that is not ours to use."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / DATABASE
        self.connection: sqlite3.Connection | None = None
        self.needs_checkpoint = False
        self._draft, self._lock_path = folder / f"new-{DATABASE}", folder / "daemon.lock"
        self._lock: sqlite3.Connection | None = None
        self._folder_mode = 0o777
        self._inodes: dict[Path, int | None] = {}  # of the files that are held open
        self._written: list[object] = []
        self._checkpoint_at = 0.0

    @property
    def copies(self) -> tuple[Path, Path]:
        """The store, and the draft of a new one that a kill may have left."""
        return self.path, self._draft

    def lock(self) -> None:
        """Make the folder and keep other daemons out. SQLite's lock is portable, and ends with a process."""
        folder = self.path.parent
        if self._lock and _inode(self._lock_path) == self._inodes[self._lock_path]:
            return
        folder.mkdir(self._folder_mode, parents=True, exist_ok=True)
        self._folder_mode = folder.stat().st_mode
        lock = sqlite3.connect(self._lock_path, timeout=0, check_same_thread=False)
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            lock.close()
            if _code(error) == sqlite3.SQLITE_BUSY:
                raise InputError(f"{folder}: in use by another daemon; give each its own --state") from None
            raise
        if self._lock:
            self._lock.close()
        self._lock, self._inodes[self._lock_path] = lock, _inode(self._lock_path)

    def open(self) -> None:
        connection = sqlite3.connect(self.path, _WAIT_MS / 1000, check_same_thread=False)
        try:
            prepare(connection, self.path)
            connection.execute("SELECT max(id) FROM alarms").fetchall()  # which opens the other parts
        except BaseException:
            connection.close()
            raise
        self.connection = connection
        self._inodes |= {part: _inode(part) for part in _parts(self.path)}
        self.note_own_change()

    def close(self) -> None:
        for connection in filter(None, (self.connection, self._lock)):
            connection.close()

    def has_gone(self) -> bool:
        return any(_inode(path) != inode for path, inode in self._inodes.items())

    def was_changed(self) -> bool:
        return self._signature() != self._written

    def note_own_change(self) -> None:
        self._written = self._signature()

    def remains(self) -> list[Path]:
        return [part for part in _parts(self.path) if os.path.lexists(part)]

    @contextmanager
    def checked(self) -> Iterator[sqlite3.Connection]:
        """A connection that only reads, once every page has been found sound."""
        # SQLite would take an empty file for a new store, and pass over a garbled log without a word.
        if not self.path.stat().st_size:
            raise sqlite3.DatabaseError("the file is empty")
        if _head(_parts(self.path)[1], 3) not in _LOG_STARTS:
            raise sqlite3.DatabaseError("its write-ahead log is garbled")
        with closing(sqlite3.connect(f"{self.path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            try:
                (verdict,) = database.execute("PRAGMA integrity_check(1)").fetchone()
            except UnicodeDecodeError:  # SQLite's message quotes the garbled part of the schema
                verdict = "its schema is garbled"
            if verdict != "ok":
                raise sqlite3.DatabaseError(verdict.splitlines()[-1])
            yield database

    def checkpoint(self) -> None:
        """Move new alarms out of the write-ahead log, so that damage to that cannot lose them."""
        if self.connection and self.needs_checkpoint and time.monotonic() >= self._checkpoint_at:
            self._checkpoint_at = time.monotonic() + _CHECKPOINT_EVERY_S
            try:
                self.connection.execute("PRAGMA busy_timeout = 0")  # no alarm is to wait for a reader
                is_busy, *_ = self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
                self.needs_checkpoint = bool(is_busy)
            finally:
                self.note_own_change()
                self.connection.execute(f"PRAGMA busy_timeout = {_WAIT_MS}")

    def unused_name(self) -> Path:
        """For a store that is to be set aside."""
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        names = (self.path.with_name(f"alarms-damaged-{now}-{number}.sqlite") for number in count(1))
        return next(name for name in names if not any(map(os.path.lexists, _parts(name))))

    def require_known_format(self) -> None:
        require_known_format(_head(self.path, 100), self.path)

    def replace(self, content: sqlite3.Connection, aside: Path) -> None:
        """Make `content` the store. What was there is renamed, but only once the new file is complete."""
        self.require_known_format()
        self._discard_draft()
        try:
            with closing(sqlite3.connect(self._draft)) as draft:
                content.backup(draft)
                draft.execute("PRAGMA journal_mode = WAL")
        except sqlite3.Error:
            self._discard_draft()
            raise
        try:
            # Before the connection closes, which would otherwise merge the log into the damaged file.
            for part, moved in zip(_parts(self.path), _parts(aside), strict=True):
                with suppress(FileNotFoundError):
                    part.rename(moved)
        finally:
            if self.connection:
                self.connection.close()
            self.connection, self.needs_checkpoint = None, False
            self._inodes = {self._lock_path: self._inodes[self._lock_path]}
        self._draft.replace(self.path)

    def _discard_draft(self) -> None:
        for part in self.path.parent.glob(f"{self._draft.name}*"):
            part.unlink()

    def _signature(self) -> list[object]:
        return [
            status and (status.st_size, status.st_mtime_ns) for status in map(_stat, _parts(self.path)[1:])
        ]


def is_damage(error: sqlite3.Error) -> bool:
    """An error without a code is about a value that cannot be decoded."""
    if (code := _code(error)) is None:
        return type(error) in (sqlite3.DatabaseError, sqlite3.OperationalError)
    is_unreadable = code in (sqlite3.SQLITE_IOERR_READ, sqlite3.SQLITE_IOERR_SHORT_READ)
    return is_unreadable or code & 0xFF in (
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_NOTADB,
        sqlite3.SQLITE_ERROR,
    )


def is_disk_trouble(error: OSError | sqlite3.Error) -> bool:
    """Whether the disk is full or failing, which may pass. A lack of permission will not."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)
    return (_code(error) or 0) & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


def _code(error: sqlite3.Error) -> int | None:
    return getattr(error, "sqlite_errorcode", None)


@cache
def _parts(path: Path) -> list[Path]:
    return [path.with_name(path.name + ending) for ending in _PARTS]


def _stat(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None


def _inode(path: Path) -> int | None:
    return status.st_ino if (status := _stat(path)) else None


def _head(path: Path, size: int) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(size)
    return b""
