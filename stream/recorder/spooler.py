"""The recorder's one thread that touches the disk."""

import math
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from .container import Draft, opening
from .rotation import Rotation

SLOW = "the disk is not keeping up"
SLOW_S = 1.0  # what has waited longer would be lost in a power cut, against the promise


@dataclass(frozen=True)
class Batch:
    """Chunks for file number `part` of a `run`, which is a series of files with nothing missing between.

    The file stays open until its batch that `is_last`, which may come after the next file's first.
    """

    run: str
    part: int
    drafts: list[Draft]
    weight: int
    made_at: float
    is_last: bool


class Spooler:
    """A run ends at its first failure: it becomes the `failed_run`, and the rest of it is thrown away."""

    def __init__(self, rotation: Rotation) -> None:
        self.failed_run: str | None = None
        self._rotation = rotation
        self._failure: str | None = None
        self._batches: queue.SimpleQueue[Batch | None] = queue.SimpleQueue()
        self._submitted = self._done = 0
        self._working_on = math.inf  # when that batch was made
        self._run: str | None = None
        self._numbers: dict[int, int] = {}  # of the run's open files, by their parts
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
            del batch  # or its chunks would be held until the next comes
        self._close_all()

    def _write(self, batch: Batch) -> None:
        content = b"".join(self._chunks(batch.drafts))
        if batch.run != self._run:
            self._close_all()
            self._run = batch.run
        try:
            if content:
                self._add(batch, content)
                self._failure = None
            if batch.is_last and batch.part in self._numbers:
                self._rotation.close(self._numbers.pop(batch.part))
        except OSError as error:
            self._close_all()
            self._failure, self.failed_run = error.strerror or str(error), batch.run

    def _chunks(self, drafts: list[Draft]) -> Iterator[bytes]:
        """With rests between them unless more wait, so that on a busy core no verdict waits for them all."""
        rest_s = 0.0
        for draft in drafts:
            time.sleep(rest_s if self._batches.empty() else 0)
            began = time.thread_time()
            yield draft.packed()
            rest_s = 2 * (time.thread_time() - began)

    def _add(self, batch: Batch, content: bytes) -> None:
        if batch.part in self._numbers:
            self._rotation.append(self._numbers[batch.part], content)
        else:
            first = opening(run=batch.run, part=batch.part) + content
            self._numbers[batch.part] = self._rotation.begin(first)

    def _close_all(self) -> None:
        self._rotation.close_all()
        self._numbers.clear()
