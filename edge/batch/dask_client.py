"""The way to a Dask scheduler."""

import logging
from importlib import import_module

from distributed import Client, KilledWorker
from distributed.comm import get_address_host_port
from distributed.deploy import Cluster

from ...stream.errors import InputError

_CONNECT_S = 10


def client_of(cluster: str | Cluster) -> Client:
    # It logs a traceback for what it raises.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        if isinstance(cluster, str):
            get_address_host_port(cluster)  # a client with a malformed address hangs as it closes
        return Client(cluster, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{cluster}: no Dask scheduler answers there ({error})") from None


def await_worker(client: Client, module: str, extras: str) -> None:
    """Wait for a worker, and refuse one that cannot import `module` for want of our `extras`."""
    if not client.nthreads():
        logging.getLogger("aeromon").info("waiting for a worker to join the scheduler")
        client.wait_for_workers(1)
    try:
        client.submit(_import, module, pure=False).result()
    except (ImportError, RuntimeError, KilledWorker) as error:
        raise InputError(
            f"{client.scheduler.address}: the scheduler and each worker need aeromon[{extras}] ({error})"
        ) from None


def _import(module: str) -> None:
    import_module(module)
