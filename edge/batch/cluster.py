"""Files replayed by the workers of a Dask scheduler, which read no file of this machine."""

import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import partial
from pathlib import Path

import dask
from distributed import Client, Future, KilledWorker, as_completed

from ...stream.readers.limits import MAX_BYTES
from ..bundle import SHIPPED, load_bundle
from ..flights.flight import Failure
from .dask_client import await_worker, client_of
from .job import Job, Outcome

_AHEAD = 2  # files sent for each of the workers' threads, so that none waits and no memory fills
_NO_SIZE_WARNING = {"distributed.admin.large-graph-warning-threshold": 2 * MAX_BYTES}


def on_cluster(job: Job, files: Sequence[str], address: str) -> Iterator[tuple[int, Outcome]]:
    """Each file's place and outcome, as they finish."""
    bundles = (load_bundle(m) if isinstance(m, str | Path) and m not in SHIPPED else m for m in job.models)
    job = replace(job, models=tuple(bundles))
    with dask.config.set(_NO_SIZE_WARNING), client_of(address) as client:
        await_worker(client, "aeromon.edge.flights.replaying", "cluster")
        undone = set(range(len(files)))
        try:
            for place, outcome in _outcomes(client, job, files):
                undone.remove(place)
                yield place, outcome
        except (CancelledError, OSError):  # what was done still makes a table and a report
            for place in sorted(undone):
                yield place, Failure(files[place], f"{files[place]}: the scheduler at {address} was lost")


def _outcomes(client: Client, job: Job, files: Sequence[str]) -> Iterator[tuple[int, Outcome]]:
    waiting, running = deque(enumerate(files)), as_completed(loop=client.loop)
    places: dict[Future, int] = {}
    while waiting or places:
        if waiting and len(places) < _AHEAD * max(1, sum(client.nthreads().values())):
            place, file = waiting.popleft()
            if isinstance(content := _content(file), Failure):
                yield place, content
            else:  # carried by the task, not scattered, so that it outlives the worker that had it
                future = client.submit(partial(_replay, job, file, Path(file).name, content), pure=False)
                places[future] = place
                running.add(future)
        else:
            place = places.pop(future := next(running))
            try:
                yield place, future.result()
            except KilledWorker:
                yield place, Failure(files[place], f"{files[place]}: each worker that was given it stopped")


def _content(file: str) -> bytes | Failure:
    """A byte past the limit is enough for the reader to refuse it."""
    try:
        with Path(file).open("rb") as opened:
            return opened.read(MAX_BYTES + 1)
    except OSError as error:
        return Failure(file, f"{file}: cannot read the file ({error.strerror or error})", unreadable=True)


def _replay(job: Job, file: str, name: str, content: bytes) -> Outcome:
    """`name` comes from the client, whose paths may be another system's."""
    with tempfile.TemporaryDirectory(prefix="aeromon-") as folder:
        copy = Path(folder) / name  # a config knows a source by its file's name
        copy.write_bytes(content)
        outcome = job.replay(str(copy))
    if isinstance(outcome, Failure):
        return replace(outcome, file=file, message=outcome.message.replace(str(copy), file))
    return replace(outcome, file=file)
