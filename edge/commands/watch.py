from typing import Annotated

from typer import Argument

from ...stream.transport.endpoints import DEFAULT_PUBLISH, DEFAULT_WAIT_S, Endpoint
from .options import Key, State, Wait


def watch(
    endpoint: Annotated[
        str | None,
        Argument(help=f"Where the daemon publishes. [default: that of --state, or {DEFAULT_PUBLISH}]"),
    ] = None,
    state: State = None,
    key: Key = None,
    wait: Wait = DEFAULT_WAIT_S,
) -> None:
    """Follow a running daemon's channels and alarms."""
    from ...stream.keys import load_client_key
    from ..terminal.watch import watch_daemon

    watch_daemon(None if endpoint is None else Endpoint.parse(endpoint), wait, state, load_client_key(key))
