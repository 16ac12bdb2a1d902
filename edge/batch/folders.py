"""The files that folders stand for, and which of them were never meant as logs."""

# ruff: noqa: PTH110, PTH112 (where a folder may not be searched, the methods of Path raise)

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...stream.errors import InputError
from ..aircraft_file import is_aircraft_file

log = logging.getLogger(__name__)

_LOG_SUFFIXES = {
    ".csv", ".tsv", ".mat", ".mcap", ".parquet", ".xlsx", ".xls", ".ods", ".gz", ".bz2", ".xz", ".zst",
    ".jpi", ".ulg", ".tdms",
}  # fmt: skip
_MCAP = b"\x89MCAP"
_LOG_BEGINNINGS = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"MATLAB", b"PAR1", _MCAP)
_DOCUMENT_BEGINNINGS = (b"<", b"{", b"%PDF")
_HIDDEN = (".", "~$", "__MACOSX")  # the second is a workbook's lock
_HEAD_BYTES = 1 << 16


@dataclass(frozen=True)
class Listing:
    """`folders` has, for each of `files` that was not named itself, the folder that was."""

    files: tuple[str, ...]
    folders: Mapping[str, str]


def listing_of(paths: Sequence[str]) -> Listing:
    """Each file as given, and for a folder all below it that is not hidden, by name with 2 before 10."""
    files, folders = list[str](), dict[str, str]()
    for path in paths:
        if not os.path.isdir(path):
            files.append(path)
        elif found := [file for file in _walk(Path(path), set()) if not is_aircraft_file(Path(file))]:
            files += found
            folders |= dict.fromkeys(found, path)
        else:
            raise InputError(f"{path}: no log in this folder")
    named = set(paths)
    return Listing(tuple(files), {file: folder for file, folder in folders.items() if file not in named})


def possible_logs(paths: Iterable[str | Path | None]) -> Iterator[str]:
    """The files below the folders among `paths`, but for pages and other documents."""
    for folder in filter(os.path.isdir, filter(None, paths)):
        yield from (file for file in _walk(Path(folder), set()) if not _is_document(file))


def _is_document(file: str) -> bool:
    with suppress(OSError), Path(file).open("rb") as opened:
        return opened.read(_HEAD_BYTES).lstrip().startswith(_DOCUMENT_BEGINNINGS)
    return False


def _walk(folder: Path, seen: set[str]) -> Iterator[str]:
    """A folder that cannot be listed is given as it is, so that it fails as a bad file does."""
    try:
        entries = sorted(folder.iterdir(), key=_natural)
    except OSError:
        yield str(folder)
        return
    seen.add(os.path.realpath(folder))
    for entry in (entry for entry in entries if not entry.name.startswith(_HIDDEN)):
        if (real := os.path.realpath(entry)) in seen:
            log.info("%s: skipped, a link to what is already taken", entry)
        elif os.path.isdir(entry):
            yield from _walk(entry, seen)
        elif os.path.exists(entry) and not entry.is_file():
            log.info("%s: skipped, a pipe, socket or device", entry)
        else:
            seen.add(real)
            yield str(entry)


def _natural(path: Path) -> tuple[list[str], str]:
    return [part.zfill(20) for part in re.split(r"(\d+)", path.name.casefold())], path.name


def is_recording(path: str | Path) -> bool:
    """Whether the file begins as MCAP. A pipe is not looked into, since it can be read only once."""
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return file.read(len(_MCAP)) == _MCAP
    return False


def meant_as_log(file: str) -> bool:
    """For a file that could not be read: whether it is named or begins like a log, or is mostly figures."""
    if Path(file).suffix.lower() in _LOG_SUFFIXES:
        return True
    try:
        with Path(file).open("rb") as opened:
            head = opened.read(_HEAD_BYTES)
    except OSError:
        return True
    if head.lstrip().startswith(_DOCUMENT_BEGINNINGS):  # drawings, results and reports are full of figures
        return False
    figures, letters = len(re.findall(rb"\d", head)), len(re.findall(rb"[A-Za-z]", head))
    return head.startswith(_LOG_BEGINNINGS) or (figures > letters and 10 * figures > len(head))
