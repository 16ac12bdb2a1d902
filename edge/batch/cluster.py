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

from ...stream.errors import InputError
from ...stream.readers.limits import MAX_BYTES
from ..aircraft_file import AircraftFile
from ..bundle import SHIPPED, load_bundle
from ..config import Config
from ..flights.flight import Failure
from .dask_client import await_worker, client_of
from .job import Answer, Job, Outcome, Portion, Task, failed, file_of

_AHEAD = 2  # files sent for each of the workers' threads, so that none waits and no memory fills
_NO_SIZE_WARNING = {"distributed.admin.large-graph-warning-threshold": 2 * MAX_BYTES}


def on_cluster(job: Job, tasks: Sequence[Task], address: str) -> Iterator[tuple[int, Answer]]:
    """Each task's place and answer, as they finish."""
    bundles = (load_bundle(m) if isinstance(m, str | Path) and m not in SHIPPED else m for m in job.models)
    job = replace(job, models=tuple(bundles))
    with dask.config.set(_NO_SIZE_WARNING), client_of(address) as client:
        await_worker(client, "aeromon.edge.flights.replaying", "cluster")
        undone = set(range(len(tasks)))
        try:
            for place, outcome in _answers(client, job, tasks):
                undone.remove(place)
                yield place, outcome
        except (CancelledError, OSError):  # what was done still makes a table and a report
            for place in sorted(undone):
                yield place, failed(tasks[place], f"the scheduler at {address} was lost")


def _answers(client: Client, job: Job, tasks: Sequence[Task]) -> Iterator[tuple[int, Answer]]:
    waiting, running = deque(enumerate(tasks)), as_completed(loop=client.loop)
    places: dict[Future, int] = {}
    while waiting or places:
        if waiting and len(places) < _AHEAD * max(1, sum(client.nthreads().values())):
            place, task = waiting.popleft()
            if isinstance(content := _content(file := file_of(task), job), Failure):
                yield place, content
            else:  # carried by the task, not scattered, so that it outlives the worker that had it
                future = client.submit(partial(_replay, job, task, Path(file).name, *content), pure=False)
                places[future] = place
                running.add(future)
        else:
            place = places.pop(future := next(running))
            try:
                yield place, future.result()
            except KilledWorker:
                yield place, failed(tasks[place], "each worker that was given it stopped")


def _content(file: str, job: Job) -> tuple[bytes, AircraftFile] | Failure:
    """The log, and its aircraft's file. A byte past the limit is enough for the reader to refuse it."""
    try:
        with Path(file).open("rb") as opened:
            aircraft = (job.config or Config()).beside(file).aircraft_for(Path(file).name)
            return opened.read(MAX_BYTES + 1), aircraft
    except InputError as error:
        return Failure(file, str(error), unreadable=True)
    except OSError as error:
        return Failure(file, f"{file}: cannot read the file ({error.strerror or error})", unreadable=True)


def _replay(job: Job, task: Task, name: str, content: bytes, aircraft: AircraftFile) -> Answer:
    """`name` comes from the client, whose paths may be another system's."""
    with tempfile.TemporaryDirectory(prefix="aeromon-") as folder:
        copy = Path(folder) / name  # a config knows a source by its file's name
        copy.write_bytes(content)
        answer = job.replay(str(copy) if isinstance(task, str) else task._replace(file=str(copy)), aircraft)
    file = file_of(task)

    def renamed(outcome: Outcome) -> Outcome:
        if isinstance(outcome, Failure):
            return replace(outcome, file=file, message=outcome.message.replace(str(copy), file))
        return replace(outcome, file=file)

    if isinstance(answer, Portion):
        return answer._replace(file=file)
    return list(map(renamed, answer)) if isinstance(answer, list) else renamed(answer)
