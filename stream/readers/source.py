"""A file's content: unpacked, and decoded when a reader asks for text."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from . import limits
from .packing import unpacked, within_limit
from .recording import Unreadable
from .tables.sheet import Sheet
from .tables.workbook import is_workbook, sheet_text

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

_FOREIGN = {
    b"%PDF": "a PDF document, not a log",
    b"\x89HDF": "an HDF5 file; save the table as CSV",
    b"ARROW1": "an Arrow or Feather file; save the table as Parquet",
    b"\x28\xb5\x2f\xfd": "packed with zstd; unpack it, or use gzip, bzip2 or xz",
    b"7z\xbc\xaf": "a 7z archive; unpack it",
}
# A log has too few letters to tell code pages apart: among all of them, "°C" passes for Japanese.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


class Source:
    """`notes` say what was passed over on the way to `text`. Without `content`, the file is read."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        self.path = path
        self.content = unpacked(_read(path) if content is None else content)
        self.notes: tuple[str, ...] = ()
        self.start = self.content[: 1 << 16]  # enough to know a format by
        if not self.content:
            raise Unreadable("the file is empty")

    @cached_property
    def sheet(self) -> Sheet:
        """The content as delimited text."""
        return Sheet(self.text)

    @cached_property
    def text(self) -> str:
        if is_workbook(self.content):
            text, self.notes = sheet_text(self.content)
            return text
        for magic, what in _FOREIGN.items():
            if self.content.startswith(magic):
                raise Unreadable(what)
        if self.content.startswith((b"ustar\0", b"ustar  \0"), 257):
            raise Unreadable("a tar archive; unpack it")
        if (decoded := decoding_of(self.content)) is None:
            raise Unreadable(
                "binary data, or text in a rare encoding; a log in text should be saved as UTF-8"
            )
        return str(decoded)


def decoding_of(content: bytes) -> "CharsetMatch | None":
    from charset_normalizer import from_bytes

    return from_bytes(content, cp_isolation=_ENCODINGS).best()


def _read(path: Path) -> bytes:
    try:
        limits.check_bytes(path.stat().st_size)
        with path.open("rb") as file:
            return within_limit(file)
    except FileNotFoundError:
        raise Unreadable("no such file") from None
    except IsADirectoryError:
        raise Unreadable("a directory, not a log") from None
    except OSError as error:
        raise Unreadable(f"cannot read the file ({error.strerror or error})") from None
