"""Bringing the daemon up and down."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from ..stream import sockets
from ..stream.endpoints import Endpoint
from ..stream.errors import InputError
from ..stream.inbox import Inbox
from .config import Config
from .signals import on_stop
from .store import open_store

log = logging.getLogger(__name__)


def run_daemon(
    listen: Endpoint,
    publish: Endpoint,
    state: Path,
    models: Sequence[str | Path] = (),
    backend: str = "auto",
    config: Config | None = None,
) -> None:
    """Serve until SIGTERM or SIGINT. It listens only once everything is compiled."""
    if listen == publish:
        raise InputError(f"{listen}: cannot both listen and publish on one endpoint")
    listen.require_free()
    publish.require_free()
    stops: list[int] = []
    with open_store(state) as store, on_stop(stops.append):
        with on_stop(lambda _: os._exit(0)):  # a compiler cannot be interrupted, and nothing is unsaved
            from .catalog import Catalog  # seconds of imports, which a port in use need not wait for
            from .daemon import Daemon
            from .monitor import Monitor

            catalog = Catalog(models, backend, config)
            catalog.start()
        monitor = Monitor(catalog, first_alarm_id=store.next_id, resume=store.open_alarms)
        with sockets.publisher(publish) as output, sockets.listener(listen) as source:
            log.info("listening on %s, publishing on %s, alarms in %s", listen, publish, state)
            inbox = Inbox(source)
            Daemon(inbox, output, monitor, catalog, store).serve(until=lambda: bool(stops))
        log.info("stopped after %d messages, with %d unread", inbox.tally.received, inbox.backlog)
