"""Other `aeromon` commands as child processes, none of which outlives its `with` block."""

import subprocess
import sys
from pathlib import Path

from ...stream.errors import InputError

_GRACE_S = 3.0


class Children:
    """Each child's output goes to a file in `folder`, and is shown only if the child fails."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._started: list[tuple[str, subprocess.Popen[bytes], Path]] = []

    def start(self, name: str, *arguments: object) -> None:
        path = self._folder / f"{len(self._started)}.log"
        command = [sys.executable, "-P", "-m", "aeromon.edge", *map(str, arguments)]
        with path.open("wb") as output:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        self._started.append((name, process, path))

    def require_running(self) -> None:
        for name, process, path in self._started:
            if process.poll() is not None:
                last_words = path.read_text(errors="replace").strip().rpartition("\n")[2]
                cause = last_words.removeprefix("aeromon: ") if process.returncode > 0 else ""
                raise InputError(f"the {name} stopped: {cause or f'exit status {process.returncode}'}")

    def __enter__(self) -> "Children":
        return self

    def __exit__(self, *_: object) -> None:
        for _name, process, _path in reversed(self._started):
            process.terminate()
        for _name, process, _path in self._started:
            try:
                process.wait(_GRACE_S)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
