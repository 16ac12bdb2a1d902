"""Unpacking a compressed log as it is read."""

import bz2
import gzip
import io
import lzma
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, Any, cast

from . import limits
from .recording import Unreadable

ZIP = b"PK\x03\x04"
_STREAMS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "content.xml"}  # of xlsx, and of ods
_LOCAL_HEADER = struct.Struct("<6xHH16xHH")  # a member's flags, method, and lengths of name and extras
PIECE_BYTES = 1 << 20
_LAYERS = 2  # a gzipped log, zipped to be sent


def is_packed(start: bytes) -> bool:
    return start.startswith((ZIP, *_STREAMS))


def unpacked(file: IO[bytes]) -> Iterator[bytes]:
    """What a gzip, bzip2 or xz file or a zip of one log holds. Anything else, a workbook too, is itself.

    Of a file that is cut short, all that can be had comes before the EOFError.
    """
    with _damage_named():
        for _ in range(_LAYERS):
            start = file.peek(8)  # type: ignore[attr-defined]
            if start.startswith(ZIP):
                file = _only_member(file)
            elif unpack := next((f for magic, f in _STREAMS.items() if start.startswith(magic)), None):
                file = unpack(file)
        parts, size = [], 0
        try:
            while part := file.read1(PIECE_BYTES - size):  # type: ignore[attr-defined]
                parts.append(part)
                if (size := size + len(part)) == PIECE_BYTES:
                    yield b"".join(parts)
                    parts, size = [], 0
        except EOFError:
            yield b"".join(parts)
            raise
        yield b"".join(parts)


def pieces_of_zip(content: bytes) -> Iterator[tuple[str, bytes]]:
    """Each member's name and content, a piece at a time."""
    with _damage_named(EOFError), zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                while piece := file.read(PIECE_BYTES):
                    yield member.filename, piece


@contextmanager
def _damage_named(also: type[Exception] = OSError) -> Iterator[None]:
    try:
        yield
    except (
        OSError,
        ValueError,
        struct.error,
        lzma.LZMAError,
        zlib.error,
        zipfile.BadZipFile,
        also,
    ) as error:
        raise Unreadable(f"the archive is damaged or cut short ({error})") from None
    except RuntimeError:
        raise Unreadable("the archive has a password, or is packed in a rare way; unpack it") from None


def _only_member(file: IO[bytes]) -> IO[bytes]:
    if not isinstance(file, io.BufferedReader):  # a zip is read from its end, which a stream has to reach
        content = file.read(limits.MAX_BYTES + 1)
        limits.check_bytes(len(content))
        file = io.BufferedReader(io.BytesIO(content))
    try:
        archive = zipfile.ZipFile(file)
    except zipfile.BadZipFile:
        if member := _first_member(file):
            return member
        raise
    names, size = archive.namelist(), sum(member.file_size for member in archive.infolist())
    if _WORKBOOK_PARTS & set(names):
        limits.check_bytes(size)
        file.seek(0)
        return file
    limits.check_text(size)
    if "xl/workbook.bin" in names:
        raise Unreadable("a binary workbook (xlsb); save it as xlsx")
    # macOS adds .DS_Store, and a ._ twin of each file.
    files = [name for name in names if name[-1:] != "/" and PurePosixPath(name).name[:1] != "."]
    if len(files) != 1:
        raise Unreadable(f"a zip archive of {len(files)} files, not of one log; unpack it")
    return archive.open(files[0])


def _first_member(file: IO[bytes]) -> IO[bytes] | None:
    """Of a zip that has lost the list at its end. None for a workbook, which is of no use in part."""
    file.seek(0)
    flags, method, name_bytes, extra_bytes = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
    name = file.read(name_bytes + extra_bytes)[:name_bytes]
    if flags & 1 or method != zipfile.ZIP_DEFLATED or name.endswith((b".xml", b".rels", b"/", b"mimetype")):
        return None
    member = zipfile.ZipInfo()
    member.compress_type, member.compress_size, member.file_size = method, 1 << 62, 1 << 62
    return cast(IO[bytes], zipfile.ZipExtFile(file, "r", member))
