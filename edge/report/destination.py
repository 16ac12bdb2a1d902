"""Where a report may be written."""

import os
from collections.abc import Iterable
from pathlib import Path

from ...stream.errors import InputError


def require_writable(path: Path, inputs: Iterable[str | Path], found: Iterable[str] = ()) -> None:
    """Refuse what cannot be written, and what should not be replaced.

    `found` are the files of a folder of logs. An earlier report may be among them, and may be replaced.
    """
    target = Path(os.path.realpath(path))
    try:
        if path.is_dir():
            raise InputError(f"{path}: a folder; the report is one file, such as {path / 'report.html'}")
        if path.exists() and not path.is_file():  # a pipe or a device
            return
        if not target.parent.is_dir():
            raise InputError(f"{path}: cannot write the report, since there is no folder {target.parent}")
        if not os.access(target.parent, os.W_OK | os.X_OK) or (
            path.exists() and not os.access(path, os.W_OK)
        ):
            raise InputError(f"{path}: cannot write the report (permission denied)")
        if not path.exists():
            return
        with path.open("rb") as file:
            head = file.read(64).lstrip().lower()
    except OSError as error:
        raise InputError(f"{path}: cannot write the report ({error.strerror or error})") from None
    is_page = not head or head.startswith((b"<!doctype html", b"<html"))
    if any(os.path.realpath(name) == str(target) for name in (*inputs, *(() if is_page else found))):
        raise InputError(f"{path}: an input, which the report would replace; choose another name")
    if not is_page and path.suffix.lower() not in (".html", ".htm"):  # as after `--report *.csv`
        raise InputError(
            f"{path}: not a page, and the report would replace it; give a name such as report.html"
        )
