"""The one guard between a command's output and a file that should not be lost.

Without `force`, a file is replaced only if it carries our mark or if nothing is lost: it is empty, or
already holds the bytes to be written. An input is never replaced.
"""

import filecmp
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from .errors import InputError, trying
from .whole_file import written_whole

_HEAD_BYTES = 1 << 17  # of a file, within which its mark lies


@dataclass(frozen=True)
class Output:
    """A kind of file that we write. `name` is for messages, and is like "the report".

    `recognises` is true of every such file, by its content. If the kind `has_mark`, it is true of no other.
    """

    name: str
    recognises: Callable[[Path], bool]
    has_mark: bool = True


def begins(pattern: bytes) -> Callable[[Path], bool]:
    """Recognises the files whose start matches this regular expression."""

    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(pattern, file.read(_HEAD_BYTES), re.DOTALL))

    return recognises


def require_writable(
    path: str | Path,
    output: Output,
    inputs: Iterable[str | Path | None] = (),
    found: Iterable[str | Path] = (),
    force: bool = False,
) -> None:
    """Refuse, before the work, a place that cannot be written and a file that is sure not to be replaced.

    `found` are inputs that were not named, but lie in a folder that was. An earlier output may be among them.
    """
    path, folder = Path(path), Path(os.path.realpath(path)).parent
    with trying(path, f"write {output.name}"):
        if path.is_dir():
            raise InputError(f"{path}: a folder, and {output.name} is one file; give that file's name")
        if path.exists() and not path.is_file():  # a pipe or a device
            return
        if not folder.is_dir():
            raise InputError(f"{path}: cannot write {output.name}, since there is no folder {folder}")
        tempfile.TemporaryFile(dir=folder).close()
        if not path.exists():
            return
        is_foreign = _has_content(path) and not output.recognises(path)
    if any(other and _is_same(path, other) for other in chain(inputs, found if is_foreign else ())):
        raise InputError(f"{path}: an input, which {output.name} would replace; choose another name")
    if not os.access(path, os.W_OK):
        raise InputError(f"{path}: cannot write {output.name} (permission denied)")
    if is_foreign and not force:
        raise _would_be_lost(path, output)


@contextmanager
def writing(path: str | Path, output: Output, force: bool = False) -> Iterator[Path]:
    """A temporary path to write to, which then becomes `path` if the file that is there may be replaced."""
    path = Path(path)
    with trying(path, f"write {output.name}"), written_whole(path) as partial:
        yield partial
        if force or not _has_content(path) or (output.has_mark and output.recognises(path)):
            return
        if not filecmp.cmp(path, partial, shallow=False):
            raise _would_be_lost(path, output)


def claim(path: Path, output: Output, force: bool = False) -> None:
    """For a file that work resumes from: afterwards it is ours, or is not there."""
    require_writable(path, output, force=force)
    with trying(path, f"write {output.name}"):
        if path.is_file() and not output.recognises(path):
            path.unlink()


def _would_be_lost(path: Path, output: Output) -> InputError:
    why = f"is not marked as {output.name} of an earlier run" if output.has_mark else "holds something else"
    return InputError(f"{path}: {why}, and would be lost; write elsewhere, or give --force to replace it")


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _is_same(path: Path, other: str | Path) -> bool:
    with suppress(OSError, ValueError):  # an input may be missing, or be a title and no path at all
        return path.samefile(other)
    return False
