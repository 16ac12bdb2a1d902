"""The recorder's one thread that touches the disk."""

import math
import queue
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from .container import Draft, opening
from .rotation import Rotation

SLOW = "the disk is not keeping up"
SLOW_S = 1.0  # what has waited longer would be lost in a power cut, against the promise


@dataclass(frozen=True)
class Batch:
    """Chunks for file number `part` of a `run`, which is a series of files with nothing missing between."""

    run: str
    part: int
    drafts: list[Draft]
    weight: int
    made_at: float


class Spooler:
    """A run ends at its first failure: it becomes the `failed_run`, and the rest of it is thrown away."""

    def __init__(self, rotation: Rotation) -> None:
        self.failed_run: str | None = None
        self._rotation = rotation
        self._failure: str | None = None
        self._batches: queue.SimpleQueue[Batch | None] = queue.SimpleQueue()
        self._submitted = self._done = 0
        self._working_on = math.inf  # when that batch was made
        self._file: tuple[str, int] | None = None
        self._thread = threading.Thread(target=self._work, name="recorder")

    def submit(self, batch: Batch) -> None:
        self._submitted += batch.weight
        self._batches.put(batch)

    @property
    def waiting(self) -> int:
        """The weight of the batches that are not yet on disk."""
        return self._submitted - self._done

    @property
    def error(self) -> str | None:
        is_slow = time.monotonic() - self._working_on > SLOW_S
        return self._failure or (SLOW if is_slow else None)

    def __enter__(self) -> "Spooler":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._batches.put(None)
        self._thread.join()

    def _work(self) -> None:
        with suppress(OSError):  # the first write will say what is wrong
            self._rotation.mend()
        while batch := self._batches.get():
            self._working_on = batch.made_at
            if batch.run != self.failed_run:
                self._write(batch)
            self._working_on, self._done = math.inf, self._done + batch.weight
        with suppress(OSError):
            self._rotation.close()

    def _write(self, batch: Batch) -> None:
        content = b"".join(draft.packed() for draft in batch.drafts)
        try:
            if self._file == (batch.run, batch.part):
                self._rotation.append(content)
            else:
                self._rotation.begin(opening(run=batch.run, part=batch.part) + content)
            self._file, self._failure = (batch.run, batch.part), None
        except OSError as error:
            self._failure, self.failed_run = error.strerror or str(error), batch.run
