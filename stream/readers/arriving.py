"""The bytes of a pipe or of a growing file, as they arrive. An empty piece says that a new file begins."""

import logging
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import FileIO
from pathlib import Path

from ..errors import trying

NEW_FILE = b""
_PIECE_BYTES = 1 << 14
_PIECES = 512  # read ahead, and taken at once
_TURN_S = 0.02  # between looks at a file, and at least between batches, which cost milliseconds each
_LAST_WORDS_S = 0.3  # a logger that got the same Ctrl-C may still be writing
_MARK_BYTES = 256

log = logging.getLogger(__name__)


def piped(path: Path | None) -> Iterator[bytes]:
    """Standard input, or a named pipe or device, to its end."""
    with trying(path or "stdin", "be read"), FileIO(path or 0, closefd=path is not None) as file:
        while (piece := file.read(_PIECE_BYTES)) != b"":
            if piece is None:  # whoever made the pipe has told it not to block
                time.sleep(_TURN_S)
            else:
                yield piece


def followed(path: Path) -> Iterator[bytes]:
    """A file from its start and for ever, and then each file that takes its name.

    The `mark` is the last bytes read. Where they are no longer in their place, the file has begun again.
    """
    position, mark = 0, b""
    if not path.exists():
        log.info("%s: waiting for the file to appear", path)
    with trying(path, "read the file"):
        while True:
            with _once_there(path) as file:
                while True:
                    is_replaced = _is_replaced(file, path)  # asked first, so that its last rows are read
                    file.seek(position - len(mark))
                    content = file.read(len(mark) + _PIECE_BYTES)
                    if not content.startswith(mark):
                        position, mark = 0, b""
                        yield NEW_FILE
                    elif piece := content[len(mark) :]:
                        position, mark = position + len(piece), content[-_MARK_BYTES:]
                        yield piece
                    elif is_replaced:
                        break
                    else:
                        time.sleep(_TURN_S)


def _once_there(path: Path) -> FileIO:
    while True:
        with suppress(FileNotFoundError):
            return FileIO(path, opener=_open_shared)
        time.sleep(_TURN_S)


def _open_shared(path: str, flags: int) -> int:
    """On Windows a file that is open in the usual way cannot be renamed, which would stop its logger."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        share_all = 7  # FILE_SHARE_READ, _WRITE and _DELETE
        handle = _winapi.CreateFile(
            str(path), _winapi.GENERIC_READ, share_all, 0, _winapi.OPEN_EXISTING, 0, 0
        )
        return msvcrt.open_osfhandle(handle, flags)
    return os.open(path, flags)


def _is_replaced(file: FileIO, path: Path) -> bool:
    """Not while the new file is empty, since a logger writes on to the old one until it is told."""
    with suppress(FileNotFoundError):
        named = path.stat()
        return named.st_size > 0 and not os.path.samestat(named, os.fstat(file.fileno()))
    return False


class ReadAhead:
    """Reads `pieces` on a thread from now on, since Windows cannot wait on a pipe for a limited time."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self.has_ended = False
        self._queue: queue.Queue[bytes | Exception | None] = queue.Queue(_PIECES)
        threading.Thread(target=self._read, args=(pieces,), name="aeromon-read", daemon=True).start()

    def batches(self, is_stopping: Callable[[], bool]) -> Iterator[list[bytes]]:
        """All that has come since the last batch, or after a moment an empty one."""
        last_s = _LAST_WORDS_S
        while not self.has_ended and last_s > 0:
            began, batch = time.monotonic(), list[bytes]()
            with suppress(queue.Empty):
                while len(batch) < _PIECES and not self.has_ended:
                    piece = self._queue.get(not batch, 5 * _TURN_S)
                    if isinstance(piece, Exception):
                        yield batch
                        raise piece
                    self.has_ended = piece is None
                    batch += [] if piece is None else [piece]
            taken = time.monotonic()
            yield batch
            time.sleep(max(0.0, taken + _TURN_S - time.monotonic()))
            last_s -= (time.monotonic() - began) * is_stopping()

    def _read(self, pieces: Iterator[bytes]) -> None:
        try:
            for piece in pieces:
                self._queue.put(piece)
            self._queue.put(None)
        except Exception as error:
            self._queue.put(error)
