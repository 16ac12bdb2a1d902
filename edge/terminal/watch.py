"""Following a daemon in the terminal."""

import time
from pathlib import Path

from ...stream.errors import InputError
from ...stream.keys import ClientKey
from ...stream.transport.endpoints import DEFAULT_PUBLISH, Endpoint
from ..daemon.signals import on_stop
from ..follow import await_daemon, follow, usual_state
from ..store import read_alarms
from ..store.addresses import find_daemon
from .console import console
from .live_table import LiveTable, showing


def watch_daemon(
    endpoint: Endpoint | None, wait_s: float, state: Path | None = None, key: ClientKey | None = None
) -> None:
    """Until Ctrl-C or SIGTERM. Once it has answered, the daemon may go and come back.

    Where its `state` folder is known, the alarms already listed there are shown too.
    """
    endpoint = endpoint or (_publisher_of(state, wait_s) if state else Endpoint.parse(DEFAULT_PUBLISH))
    messages = follow(endpoint, ("health", "alarm/", "update/"), key, partings=True)
    first = await_daemon(messages, endpoint, wait_s, key)
    state = state or usual_state(endpoint)
    listed = read_alarms(state, listed_only=True) if state else []
    stops: list[int] = []
    with on_stop(stops.append), showing(LiveTable(), console()) as show:
        for message in (*listed, first):
            show(message)
        while not stops:
            show(next(messages))


def _publisher_of(state: Path, wait_s: float) -> Endpoint:
    deadline = time.monotonic() + wait_s
    while not (found := find_daemon(state)):
        if time.monotonic() > deadline:
            raise InputError(f"{state}: no daemon has run here; start one with `aeromon run --state {state}`")
        time.sleep(0.1)
    return found.publish
