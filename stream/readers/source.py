"""A file's content: unpacked, and decoded when a reader asks for text."""

import io
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO

from . import limits
from .packing import PIECE_BYTES, is_packed, unpacked
from .recording import Unreadable
from .tables.decoding import SAMPLE_BYTES, as_utf8, encoding_of
from .tables.sheet import Sheet
from .tables.workbook import is_workbook, sheet_text

_FOREIGN = {
    b"%PDF": "a PDF document, not a log",
    b"\x89HDF": "an HDF5 file; save the table as CSV",
    b"ARROW1": "an Arrow or Feather file; save the table as Parquet",
    b"\x28\xb5\x2f\xfd": "packed with zstd; unpack it, or use gzip, bzip2 or xz",
    b"7z\xbc\xaf": "a 7z archive; unpack it",
}
_HELD_PIECES = 8
_CUT_SHORT = "The archive is cut short, so only its start was read."


class Source:
    """`start` is enough of the content to know a format by. Without `content`, the file is read.

    `notes` say what was passed over so far. `size` is that of the content, or 0 if it is packed.
    """

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        self.path, self._given = path, content
        self.notes: tuple[str, ...] = ()
        with self._file() as file:
            if not file.seekable():  # a pipe can be read only once
                self._given = _whole(iter(lambda: file.read(PIECE_BYTES), b""))
        with self._file() as file:
            self.size = 0 if is_packed(file.read(8)) else file.seek(0, io.SEEK_END)
        limits.check_text(self.size)
        self._held: list[bytes] = []  # a small log is unpacked only once
        first = list(islice(self.pieces(), _HELD_PIECES + 1))
        self._held = first if len(first) <= _HELD_PIECES else []
        self.start = first[0][:SAMPLE_BYTES] if first else b""
        if not self.start:
            raise Unreadable("the archive is damaged or cut short" if self.notes else "the file is empty")

    def pieces(self) -> Iterator[bytes]:
        """The content from its start, without holding it."""
        if self._held:
            yield from self._held
            return
        size = 0
        with self._file() as file:
            try:
                for piece in unpacked(file):
                    limits.check_text(size := size + len(piece))
                    yield piece
            except EOFError:
                self.notes = (_CUT_SHORT,)

    def open(self) -> IO[bytes]:
        """The content as a file to seek in, which is held only if it has to be unpacked."""
        return self._file() if self.size else io.BytesIO(self.content)

    @cached_property
    def content(self) -> bytes:
        limits.check_bytes(self.size)
        return _whole(self.pieces())

    @cached_property
    def sheet(self) -> Sheet:
        """The content as delimited text."""
        return self.sheet_headed(None)

    def sheet_headed(self, is_heading: Callable[[str], bool] | None) -> Sheet:
        """As `sheet`, split at the first delimiter that bares such a heading."""
        if is_workbook(self.start):
            text, self.notes = sheet_text(self.content)
            content = text.encode(errors="replace")
            return Sheet(Source(self.path, content or b"\n").pieces, is_heading)
        for magic, what in _FOREIGN.items():
            if self.start.startswith(magic):
                raise Unreadable(what)
        if self.start.startswith((b"ustar\0", b"ustar  \0"), 257):
            raise Unreadable("a tar archive; unpack it")
        if (encoding := encoding_of(self.start)) is None:
            raise Unreadable(
                "binary data, or text in a rare encoding; a log in text should be saved as UTF-8"
            )

        def text_pieces() -> Iterator[bytes]:
            yield from as_utf8(self.pieces(), encoding)
            if self.notes:
                yield b"\0"  # the last line is damaged, even if it was cut within its last cell

        return Sheet(text_pieces, is_heading, self.size if encoding == "utf_8" else 0)

    def _file(self) -> IO[bytes]:
        try:
            return self.path.open("rb") if self._given is None else io.BufferedReader(io.BytesIO(self._given))
        except FileNotFoundError:
            raise Unreadable("no such file") from None
        except IsADirectoryError:
            raise Unreadable("a directory, not a log") from None
        except OSError as error:
            raise Unreadable(f"cannot read the file ({error.strerror or error})") from None


def _whole(pieces: Iterator[bytes]) -> bytes:
    content = io.BytesIO()
    for piece in pieces:
        limits.check_bytes(content.tell() + len(piece))
        content.write(piece)
    return content.getvalue()
