"""A file's content: unpacked, and decoded when a reader asks for text."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from . import limits
from .recording import Unreadable
from .sheet import Sheet

_PACKED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_FOREIGN = {
    b"%PDF": "a PDF document, not a log",
    b"PK\x03\x04": "a zip archive or a workbook; unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Office document; save the sheet as CSV",
    b"PAR1": "a Parquet file; save the table as CSV",
    b"\x89HDF": "an HDF5 file; save the table as CSV",
    b"\x28\xb5\x2f\xfd": "packed with zstd; unpack it, or use gzip, bzip2 or xz",
}
# A log has too few letters to tell code pages apart: among all of them, "°C" passes for Japanese.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_PIECE_BYTES = 4 << 20


class Source:
    def __init__(self, path: Path) -> None:
        self.content = _unpacked(_read(path))
        if not self.content:
            raise Unreadable("the file is empty")

    @cached_property
    def sheet(self) -> Sheet:
        """The content as delimited text."""
        return Sheet(self.text)

    @cached_property
    def text(self) -> str:
        from charset_normalizer import from_bytes

        for magic, what in _FOREIGN.items():
            if self.content.startswith(magic):
                raise Unreadable(what)
        decoded = from_bytes(self.content, cp_isolation=_ENCODINGS).best()
        if decoded is None:
            raise Unreadable(
                "binary data, or text in a rare encoding; a log in text should be saved as UTF-8"
            )
        return str(decoded)


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > limits.MAX_BYTES:
            raise Unreadable(_too_large())
        with path.open("rb") as file:
            return _within_limit(file)
    except FileNotFoundError:
        raise Unreadable("no such file") from None
    except IsADirectoryError:
        raise Unreadable("a directory, not a log") from None
    except OSError as error:
        raise Unreadable(f"cannot read the file ({error.strerror or error})") from None


def _unpacked(content: bytes) -> bytes:
    for magic, unpack in _PACKED.items():
        if content.startswith(magic):
            try:
                with unpack(io.BytesIO(content)) as file:
                    return _within_limit(file)
            except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
                raise Unreadable(f"the archive is damaged or cut short ({error})") from None
    return content


def _within_limit(file: io.BufferedIOBase) -> bytes:
    content = io.BytesIO()
    while piece := file.read(_PIECE_BYTES):
        if content.tell() + len(piece) > limits.MAX_BYTES:
            raise Unreadable(_too_large())
        content.write(piece)
    return content.getvalue()


def _too_large() -> str:
    return f"larger than the limit of {limits.MAX_BYTES >> 20} MiB (unpacked); split it"
