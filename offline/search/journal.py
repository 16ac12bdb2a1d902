"""A search's folder: its settings, and each trial as soon as it has finished."""

import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from ...stream.errors import InputError, trying
from ...stream.overwriting import Output, begins, claim
from ..result_files import MARKED, save_json
from ..swarm.pso import EQUAL_PULLS
from .results import Result

_SETTINGS, _TRIALS = "settings.json", "trials.jsonl"
_UNMARKED_SETTINGS = rb'\{\s*"particles": \d+,\s*"iterations": \d+,\s*"seed": \d+,\s*"strategies"'  # 0.2.0's
_KEPT = {
    _SETTINGS: Output("the settings", begins(MARKED + b"|" + _UNMARKED_SETTINGS)),
    _TRIALS: Output("the trials", begins(rb'\{"iteration": \d+, "particle": \d+, "values": \{')),
}


def claim_search(folder: Path, force: bool = False) -> None:
    """Refuse, or with `force` remove, other files that have the names of those that a search keeps."""
    for name, output in _KEPT.items() if folder.is_dir() else ():
        claim(folder / name, output, force)


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._trials = folder / _TRIALS

    def settings(self) -> dict[str, Any]:
        path = self.folder / _SETTINGS
        try:
            return dict(json.loads(path.read_bytes())) if path.exists() else {}
        except (OSError, TypeError, ValueError) as error:
            raise InputError(f"{path}: damaged, or not a search's settings ({error})") from None

    def agree(self, settings: dict[str, Any]) -> None:
        """Keep these settings, and refuse them if the folder has trials that were made with others."""
        claim_search(self.folder)
        path, new = self.folder / _SETTINGS, json.loads(json.dumps(settings))
        old = self.settings()
        changed = [name for name in new if name in old and old[name] != new[name]]
        if changed and self._trials.exists():
            was = ", ".join(f"{name} {old[name]}" if len(str(old[name])) < 60 else name for name in changed)
            raise InputError(
                f"{self.folder}: holds a search with other settings ({was}); use those, or another folder"
            )
        save_json(old | new, path, output=_KEPT[_SETTINGS])

    def add(self, result: Result) -> None:
        document = asdict(result)
        if not math.isfinite(result.score.fitness):  # which JSON cannot say
            document["score"]["fitness"] = None
        with trying(self._trials, "write here"), self._trials.open("a", encoding="utf-8", newline="") as file:
            file.write(json.dumps(document) + "\n")
            file.flush()
            os.fsync(file.fileno())

    def read(self) -> list[Result]:
        """The trials so far. A last line that a kill cut short is dropped."""
        if not self._trials.exists():
            return []
        try:
            content = self._trials.read_bytes()
            whole = content[: content.rfind(b"\n") + 1]
            os.truncate(self._trials, len(whole))
            return [_result(json.loads(line)) for line in whole.splitlines()]
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{self._trials}: damaged, or not a search's trials ({error})") from None


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    """The folder, made if need be, for this search alone."""
    lock = FileLock(folder / ".aeromon.lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"{folder}: another search is running in this folder") from None
    except OSError as error:
        raise InputError(f"{folder}: cannot keep a search here ({error.strerror})") from None
    try:
        yield Journal(folder)
    finally:
        lock.release()


def default_swarm(folder: Path) -> str:
    """`balanced`, unless the folder's search began with MSPSO, which was the default of release 0.2.0."""
    with suppress(InputError):  # a file that is not a search's is refused, or replaced, when the search opens
        begun = Journal(folder).settings().get("strategies")
        if isinstance(begun, list) and EQUAL_PULLS not in begun:
            return "mspso"
    return "balanced"


def _result(document: dict[str, Any]) -> Result:
    if document["score"]["fitness"] is None:
        document["score"]["fitness"] = -math.inf
    return msgspec.convert(document, Result)
