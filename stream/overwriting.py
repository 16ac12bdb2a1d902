"""The one guard between a command's output and a file that should not be lost."""

import os
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .errors import InputError, trying


@dataclass(frozen=True)
class Output:
    """A kind of file that we write. For messages, `name` is like "the report" and `ours` like "a page".

    `is_ours` judges by the content. A file with one of the `suffixes` is replaced whatever it holds.
    """

    name: str
    ours: str
    is_ours: Callable[[Path], bool]
    suffixes: tuple[str, ...] = ()


def require_writable(
    path: str | Path, output: Output, inputs: Iterable[str | Path] = (), found: Iterable[str | Path] = ()
) -> None:
    """Refuse, before the work, a place that cannot be written and a file that should not be replaced.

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
        is_ours = not path.stat().st_size or output.is_ours(path)
    if any(_is_same(path, other) for other in (*inputs, *(() if is_ours else found))):
        raise InputError(f"{path}: an input, which {output.name} would replace; choose another name")
    if not is_ours and path.suffix.lower() not in output.suffixes:  # as after `--report *.csv`
        raise InputError(f"{path}: not {output.ours}, and it would be lost; choose another name")
    if not os.access(path, os.W_OK):
        raise InputError(f"{path}: cannot write {output.name} (permission denied)")


def _is_same(path: Path, other: str | Path) -> bool:
    with suppress(OSError, ValueError):  # an input may be missing, or be a title and no path at all
        return path.samefile(other)
    return False
