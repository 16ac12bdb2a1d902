"""Bytes as UTF-8, whatever their encoding, with their damage still to be seen."""

import codecs
import re
from collections.abc import Iterable, Iterator

SAMPLE_BYTES = 1 << 16
# A log has too few letters to tell code pages apart: among all of them, "°C" passes for Japanese.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_DAMAGE = re.compile(rb"\0\0\0\0|\xff\xff\xff\xff|[\x01-\x08\x0e-\x19\x1b-\x1f]")
_WIDE_DAMAGE = re.compile(rb"\0\0\0\0|[^\0]{32}")  # a table in UTF-16 has a NUL in nearly every character


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("aeromon_cp1252", _as_cp1252)


def encoding_of(start: bytes) -> str | None:
    """By the lines before any damage. `start` may end within a character."""
    from charset_normalizer import from_bytes

    start = start[:SAMPLE_BYTES]
    is_wide = b"\0" in start[:8] or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if damage := (_WIDE_DAMAGE if is_wide else _DAMAGE).search(start):
        end = damage.start()
        # Random bytes may have begun a little before the first that is surely not text.
        start = start[: max(end - 64, start.find(b"\n", 0, end) + 1) if b"\n" in start[:end] else None]
    start = start[: len(start) // 4 * 4 if is_wide else start.rfind(b"\n") + 1 or None]
    if start.isascii() and not is_wide:
        return "utf_8"
    found = from_bytes(start, cp_isolation=_ENCODINGS).best()
    return found.encoding.replace("ascii", "utf_8") if found else None


def decoder_of(encoding: str) -> codecs.IncrementalDecoder:
    """A log that begins as ASCII may turn out to be Windows-1252."""
    return codecs.getincrementaldecoder(encoding)("aeromon_cp1252" if encoding == "utf_8" else "replace")


def as_utf8(pieces: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    decoder, is_wide = decoder_of(encoding), encoding.startswith(("utf_16", "utf_32"))
    for piece in pieces:
        if not is_wide and piece.isascii() and not decoder.getstate()[0]:
            yield piece
        else:
            text = decoder.decode(piece)
            # Random bytes are nearly all characters of UTF-16, so the few that are not must mark the line.
            yield (text.replace("\ufffd", "\0") if is_wide else text).encode()
