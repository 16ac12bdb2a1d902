"""Bringing the daemon up and down."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..stream.errors import InputError
from ..stream.keys import load_daemon_keys
from ..stream.transport.endpoints import Endpoint
from .config import DEFAULT_RECORD_MIB, Config
from .daemon.alarm_command import found_command
from .daemon.caches import keep_caches_writable
from .daemon.log_lines import throttled_log
from .daemon.signals import on_stop, stopping_within
from .store.addresses import Addresses, leave_addresses
from .store.database import open_store

STOP_WITHIN_S = 1.5  # of the last sign of life; then as if killed, which loses nothing that was published


def run_daemon(
    listen: Endpoint,
    publish: Endpoint,
    state: Path,
    models: Sequence[str | Path] = (),
    backend: str = "auto",
    config: Config | None = None,
    keys: Path | None = None,
    metrics: int | None = None,
    record_mib: int = DEFAULT_RECORD_MIB,
    on_alarm: str | Sequence[str] | None = None,
) -> None:
    """Serve until SIGTERM or SIGINT. It listens only once everything is compiled.

    `keys` is a folder from `make_keys`, and `metrics` a port on loopback for Prometheus.
    Recordings take at most `record_mib` of the state folder; with 0 none is made.
    `on_alarm` is a command, or its words, which gets each change of an alarm as JSON on stdin.
    """
    if listen == publish:
        raise InputError(f"{listen}: cannot both listen and publish on one endpoint")
    command = () if on_alarm is None else found_command(on_alarm)
    curve = None if keys is None else load_daemon_keys(keys)
    for endpoint in (listen, publish):
        if curve is None:
            endpoint.require_local("--keys")
        endpoint.require_free()
    addresses = Addresses(listen, publish, metrics, curve is not None)
    with stopping_within(STOP_WITHIN_S) as stops, open_store(state) as store:
        with on_stop(lambda _: os._exit(0)):  # a compiler cannot be interrupted, and nothing is unsaved
            leave_addresses(state, addresses)
            keep_caches_writable(state)
            from .daemon.service import (  # seconds of imports, which a port in use need not wait for
                prepare,
                serve,
            )

            catalog = prepare(models, backend, config)
        with throttled_log():
            serve(catalog, store, state, addresses, curve, stops, record_mib << 20, command)
