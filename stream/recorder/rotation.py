"""The folder of recordings: numbered files, within a budget, of which those around an alarm go last."""

import errno
import os
import re
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ..readers.limits import MAX_BYTES
from ..whole_file import sync_names
from .container import DAMAGE, MAGIC, READABLE_FORMATS, Index, about, sound_length

ALARMS, SILENCES = "alarms", "silences"  # the topics that make a file worth keeping
SPARE_BYTES = 32 << 20  # of the disk are left free, for the alarm store
_WORTH = {"": 0, f"-{SILENCES}": 1, f"-{ALARMS}": 2}
_NAME = re.compile(rf"([0-9]{{6,18}})-([0-9]{{8}}T[0-9]{{6}}Z)({'|'.join(_WORTH)})\.mcap")
_BLOCK_BYTES = 4096


@dataclass(frozen=True)
class _Closed:
    path: Path
    size: int
    worth: int


class Rotation:
    """For one thread. Methods raise OSError, after which the open files are to be closed as they stand."""

    def __init__(self, folder: Path, budget_bytes: int) -> None:
        self._folder, self._budget = folder, budget_bytes
        self._closed: dict[int, _Closed] = {}
        self._closed_bytes = 0
        self._open: dict[int, tuple[Path, Index]] = {}
        self._due: dict[Path, Path] = {}  # the names that closed files are yet to get

    def begin(self, content: bytes) -> int:
        """Start the next file, and give its number. It gets its name only once it can be read."""
        self._folder.mkdir(exist_ok=True)
        self._survey()
        number = max((*self._closed, *self._open), default=0) + 1
        self._make_room(len(content), 0, number)
        draft = self._folder / ".opening"
        path = self._folder / f"{number:06}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}.mcap"
        try:
            draft.touch()
            _write(draft, 0, content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        self._open[number] = (path, index := Index())
        index.note(content)
        sync_names(self._folder)
        return number

    def append(self, number: int, content: bytes) -> None:
        path, index = self._open[number]
        self._make_room(len(content), index.length, number)
        _write(path, index.length, content)
        index.note(content)

    def close(self, number: int) -> None:
        path, index = self._open.pop(number)
        self._seal(path, index, index.length)
        self._survey()

    def close_all(self) -> None:
        """As far as the disk allows."""
        for number in list(self._open):
            with suppress(OSError):
                self.close(number)

    def mend(self) -> None:
        """Give the last two files, if they were cut off, the index and the name that they would have had."""
        self._survey()
        for number in sorted(self._closed)[-2:]:
            if number in self._closed:
                self._mend(self._closed[number])
                self._survey()

    def _mend(self, cut: _Closed) -> None:
        if cut.size > MAX_BYTES:
            return
        with cut.path.open("rb") as file:
            file.seek(max(0, cut.path.stat().st_size - len(MAGIC)))
            if file.read() == MAGIC:
                return
        content, index = cut.path.read_bytes(), Index()
        if about(content).get("format") in READABLE_FORMATS and (sound := sound_length(content, MAX_BYTES)):
            with suppress(*DAMAGE):
                index.note(content[:sound])
                self._seal(cut.path, index, 0)

    def _seal(self, path: Path, index: Index, uncounted: int) -> None:
        """The name comes first: it needs no room, and says whether to keep the file."""
        endings = {f"-{topic.rpartition('/')[2]}" for topic in index.topics} & _WORTH.keys()
        stem = "-".join(path.stem.split("-")[:2])
        self._due[path] = path.with_stem(stem + max(endings, key=_WORTH.__getitem__, default=""))
        path = self._rename(path)
        ending = index.ending()
        self._make_room(len(ending), uncounted)
        _write(path, index.length, ending)

    def _rename(self, path: Path) -> Path:
        """Where the file now is. Windows refuses while another program has it open, so it is tried again."""
        try:
            renamed = path.replace(self._due[path])
        except PermissionError:
            return path
        except FileNotFoundError:
            renamed = path
        del self._due[path]
        sync_names(self._folder)
        return renamed

    def _survey(self) -> None:
        """Files may have been moved away. Those with other names are the user's."""
        for path in list(self._due):
            self._rename(path)
        self._closed = {}
        for match in _names_in(self._folder):
            if (number := int(match[1])) not in self._open:
                path = self._folder / match[0]
                worth = _WORTH[(_NAME.fullmatch(self._due.get(path, path).name) or match)[3]]
                self._closed[number] = _Closed(path, _blocks(path.stat().st_size), worth)
        self._closed_bytes = sum(file.size for file in self._closed.values())

    def _make_room(self, size: int, length: int, growing: int | None = None) -> None:
        """For a file to grow from `length`. Whatever else fills the disk costs none that is worth keeping."""
        others = (index.length for number, (_, index) in self._open.items() if number != growing)
        needed = _blocks(length + size) + sum(map(_blocks, others))
        if needed > self._budget:
            raise OSError(errno.EFBIG, "the budget is too small for so many sources")
        while self._closed_bytes + needed > self._budget:
            if not self._closed:
                self._survey()
                raise OSError(errno.EACCES, "the older recordings cannot be deleted")
            self._delete(min(self._closed, key=self._worth))
        while shutil.disk_usage(self._folder).free < SPARE_BYTES + size:
            number = min(self._closed, key=self._worth, default=None)
            if number is None or self._worth(number)[0]:
                raise OSError(errno.ENOSPC, "the disk is full")
            self._delete(number)

    def _worth(self, number: int) -> tuple[int, int]:
        """A file is worth as much as its neighbours. The latest may be what leads up to an alarm."""
        if number + 1 not in self._closed and number == max(self._closed):
            return len(_WORTH), number
        near = (self._closed.get(n) for n in (number - 1, number, number + 1))
        return max(file.worth for file in near if file), number

    def _delete(self, number: int) -> None:
        """On Windows, a file that another program has open stays, and counts, until the next survey."""
        file = self._closed.pop(number)
        with suppress(PermissionError):
            file.path.unlink(missing_ok=True)
            self._closed_bytes -= file.size


def recordings_in(folder: Path) -> list[tuple[float, int, Path]]:
    """For each file, the Unix time at which it began, its number and its path. The earliest is first."""
    files = []
    for match in _names_in(folder):
        with suppress(ValueError):  # its name only looks like a time
            files.append((datetime.fromisoformat(match[2]).timestamp(), int(match[1]), folder / match[0]))
    return sorted(files)


def _names_in(folder: Path) -> list[re.Match[str]]:
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208
    return list(filter(None, map(_NAME.fullmatch, names)))


def _blocks(size: int) -> int:
    return size + -size % _BLOCK_BYTES


def _write(path: Path, offset: int, content: bytes) -> None:
    """Opened each time, so that a file which has been deleted is missed."""
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)
        file.truncate()
        os.fsync(file.fileno())
