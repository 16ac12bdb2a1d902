"""Writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def written_whole(path: str | Path) -> Iterator[Path]:
    """A temporary path to write to, which becomes `path` on success and is removed on failure.

    A link is written through, and a file that is replaced keeps its permissions. A pipe or a device
    cannot be replaced, so it is handed over as it is.
    """
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".aeromon-{os.urandom(6).hex()}.partial")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file
        with suppress(OSError):
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    finally:
        with suppress(OSError):
            partial.unlink()


def sync_names(folder: Path) -> None:
    """Where a folder can be synced, which on Windows and some network disks it cannot.

    A disk that is failing shows in the next write.
    """
    with suppress(OSError):
        opened = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(opened)
        finally:
            os.close(opened)
