"""Which files hold the runs, and what their folders, their names or a labels table say of their classes."""

import logging
import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from ...stream.errors import InputError
from .listing import Entry, read_listing

log = logging.getLogger("aeromon")

_PACKED = (".gz", ".bz2", ".xz")
_LOGS = (".csv", ".tsv", ".txt", ".dat", ".log", ".mat")
_PROSE = re.compile(r"read ?me|licen[cs]e|notes?|citation", re.IGNORECASE)
_LISTING = re.compile(r"labels?|index|metadata|manifest", re.IGNORECASE)
_WORD = re.compile(r"[^\s_.()#-]+")
_NUMBERING = re.compile(r"(?:run|test|trial|rep|take|seed|no)\d*|\d+", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Layout:
    """Each entry is labelled by `origin`, unless `by_column` and its file has a label column."""

    root: Path
    entries: list[Entry]
    origin: str
    by_column: bool


def class_key(name: str) -> str:
    """Names with the same key are one class: `Pump leak` and `pump_leak`."""
    return re.sub(r"(?<=.)[\s_-]+", " ", unicodedata.normalize("NFKC", name).strip().casefold())


def find_layout(data: Path, label: str | None, known: Collection[str]) -> Layout:
    """Paths label the runs if some name one of the `known` classes. `label` is as for `--label`."""
    if not data.exists():
        raise InputError(f"{data}: no such folder or table; the shipped models are eha, engine and generic")
    root, files = (data, _logs_in(data)) if data.is_dir() else (data.parent, [data])
    if label not in ("file", "folder") or not data.is_dir():
        for table in (f for f in files if f == data or (f.parent == data and _LISTING.fullmatch(_stem(f)))):
            if (entries := read_listing(table, label)) is not None:
                return Layout(root, entries, table.name, False)
    if label in ("file", "folder"):
        names = [_stem(file) if label == "file" else file.resolve().parent.name for file in files]
        return Layout(root, list(map(Entry, files, names)), f"the {label} names", False)
    keys = set(map(class_key, known))
    namings = list(_namings(root, files))
    origin, names = max(namings, key=lambda naming: sum(class_key(name) in keys for name in naming[1]))
    by_column = label is not None or keys.isdisjoint(map(class_key, names))
    return Layout(root, list(map(Entry, files, names)), origin, by_column)


def _logs_in(folder: Path) -> list[Path]:
    files = sorted(
        Path(parent, name)
        for parent, name in _walk(folder)
        if not name.startswith((".", "~$")) and not _PROSE.fullmatch(name.split(".")[0])
    )
    logs = [file for file in files if _unpacked(file).suffix.lower() in _LOGS]
    others = [file.name for file in sorted(set(files) - set(logs))]
    if not logs:
        held = f"; save {others[0]} and its like as CSV" if others else ""
        raise InputError(f"{folder}: no logs ({', '.join(_LOGS)}) in this folder{held}")
    if others:
        log.info("%s: %d files are not logs, such as %s", folder, len(others), others[0])
    return logs


def _walk(folder: Path) -> Iterator[tuple[str, str]]:
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        yield from ((parent, name) for name in names)


def _unpacked(file: Path) -> Path:
    return file.with_suffix("") if file.suffix.lower() in _PACKED else file


def _stem(file: Path) -> str:
    return _unpacked(file).stem


def _namings(root: Path, files: list[Path]) -> Iterator[tuple[str, list[str]]]:
    """The ways in which paths may name classes, likeliest first."""
    folders = [file.relative_to(root).parent.parts for file in files]
    for depth in range(min(map(len, folders))):
        yield "the folder names", [parts[depth] for parts in folders]
    words = [_unnumbered(_stem(file)) for file in files]
    yield "the file names", ["_".join(own) for own in words]
    shared = set(words[0]).intersection(*words)
    yield "the file names", ["_".join([word for word in own if word not in shared] or own) for own in words]
    if not any(_stem(file).isdigit() for file in files):
        yield "the file names", list(map(_stem, files))
    if any(folders):  # some logs lie loose beside the class folders
        yield "the folder names", [(*parts, "")[0] for parts in folders]


def _unnumbered(stem: str) -> list[str]:
    """`leak_03` and `leak3` are of class `leak`, but `leak2_03` is of `leak2`."""
    words = _WORD.findall(stem) or [stem]
    kept = [word for word in words if not _NUMBERING.fullmatch(word)]
    if len(kept) == len(words):
        kept[-1] = kept[-1].rstrip("0123456789")
    return kept or ["run"]
