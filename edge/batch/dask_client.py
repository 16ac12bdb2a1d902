"""The way to a Dask scheduler."""

import logging

from distributed import Client
from distributed.comm import get_address_host_port
from distributed.deploy import Cluster

from ...stream.errors import InputError

_CONNECT_S = 10


def client_of(cluster: str | Cluster) -> Client:
    logging.getLogger("distributed.client").setLevel(
        logging.CRITICAL
    )  # it logs a traceback for what it raises
    try:
        if isinstance(cluster, str):
            get_address_host_port(cluster)  # a client with a malformed address hangs as it closes
        return Client(cluster, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{cluster}: no Dask scheduler answers there ({error})") from None


def await_worker(client: Client) -> None:
    if not client.nthreads():
        logging.getLogger("aeromon").info("waiting for a worker to join the scheduler")
        client.wait_for_workers(1)
