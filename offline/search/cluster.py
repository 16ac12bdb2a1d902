"""Runs trials on Dask workers: processes of this machine, or those of a scheduler."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager

import dask
from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster, as_completed

from ...edge.batch.dask_client import await_worker, client_of
from ...stream.errors import InputError
from ..swarm.space import Values
from .loop import Runner
from .results import Objective, Score

_USUAL_WORKERS = 4  # at most, since each holds a copy of the windows
_ANY_LOOPBACK_PORT = "127.0.0.1:0"
# Dask has glibc hand back memory as soon as it is freed, so each step would fault its tensors in anew.
_KEEP_FREED_MEMORY = {
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 1 << 29,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 1 << 25,
}


@contextmanager
def connect(workers: int | None = None, scheduler: str | None = None) -> Iterator[Client]:
    """A client of `scheduler`, or else of `workers` new processes that listen on loopback only."""
    with dask.config.set(_KEEP_FREED_MEMORY), ExitStack() as stack:
        cluster = scheduler or stack.enter_context(
            LocalCluster(
                n_workers=workers or min(CPU_COUNT, _USUAL_WORKERS),
                threads_per_worker=1,
                memory_limit=0,  # nothing could be spilled: each trial needs all of the windows
                host="127.0.0.1",
                # With no address Dask still serves its health pages, and on every interface.
                dashboard_address=_ANY_LOOPBACK_PORT,
                worker_dashboard_address=None,
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
        )
        yield stack.enter_context(client_of(cluster))


def on_workers(client: Client, objective: Objective) -> Runner:
    """The objective, with its data, is sent once; the workers read no file of this machine."""
    await_worker(client, "aeromon.offline.search.objective", "train,cluster")
    [shared] = client.scatter([objective], broadcast=True, hash=False)

    def run(trials: Sequence[Values], bars: tuple[float, ...]) -> Iterator[tuple[int, Score]]:
        try:
            futures = [client.submit(_score, shared, values, bars, pure=False) for values in trials]
            for future in as_completed(futures, loop=client.loop):
                yield futures.index(future), future.result()
        except (CancelledError, KilledWorker, ConnectionError) as error:
            raise InputError(
                f"the workers or their scheduler were lost ({type(error).__name__}); the same command resumes"
            ) from None

    return run


def _score(objective: Objective, values: Values, bars: tuple[float, ...]) -> Score:
    return objective(values, bars)
