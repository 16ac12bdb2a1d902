"""Unpacking a compressed log, within the limit on size."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, Any

from . import limits
from .recording import Unreadable

ZIP = b"PK\x03\x04"
_STREAMS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "content.xml"}  # of xlsx, and of ods
_PIECE_BYTES = 4 << 20
_LAYERS = 2  # a gzipped log, zipped to be sent


def is_packed(start: bytes) -> bool:
    return start.startswith((ZIP, *_STREAMS))


def unpacked(content: bytes) -> bytes:
    """What a gzip, bzip2 or xz file or a zip of one log holds. Anything else, a workbook too, is itself."""
    with _damage_named():
        for _ in range(_LAYERS):
            if content.startswith(ZIP):
                content = _only_member(content)
            elif unpack := next((f for magic, f in _STREAMS.items() if content.startswith(magic)), None):
                with unpack(io.BytesIO(content)) as file:
                    content = within_limit(file)
    return content


def within_limit(file: IO[bytes]) -> bytes:
    content = io.BytesIO()
    while piece := file.read(_PIECE_BYTES):
        limits.check_bytes(content.tell() + len(piece))
        content.write(piece)
    return content.getvalue()


def pieces_of_zip(content: bytes) -> Iterator[tuple[str, bytes]]:
    """Each member's name and content, a piece at a time."""
    with _damage_named(), zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                while piece := file.read(_PIECE_BYTES):
                    yield member.filename, piece


@contextmanager
def _damage_named() -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        raise Unreadable(f"the archive is damaged or cut short ({error})") from None
    except RuntimeError:
        raise Unreadable("the archive has a password, or is packed in a rare way; unpack it") from None


def _only_member(content: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        names = archive.namelist()
        if _WORKBOOK_PARTS & set(names):
            return content
        if "xl/workbook.bin" in names:
            raise Unreadable("a binary workbook (xlsb); save it as xlsx")
        # macOS adds .DS_Store, and a ._ twin of each file.
        files = [name for name in names if name[-1:] != "/" and PurePosixPath(name).name[:1] != "."]
        if len(files) != 1:
            raise Unreadable(f"a zip archive of {len(files)} files, not of one log; unpack it")
        with archive.open(files[0]) as file:
            return within_limit(file)
