from typing import Annotated

from typer import Argument

from ...stream.endpoints import DEFAULT_PUBLISH, DEFAULT_WAIT_S, Endpoint
from .options import Wait


def watch(
    endpoint: Annotated[str, Argument(help="Where the daemon publishes.")] = DEFAULT_PUBLISH,
    wait: Wait = DEFAULT_WAIT_S,
) -> None:
    """Follow a running daemon's channels and alarms."""
    from ..watch import watch_daemon

    watch_daemon(Endpoint.parse(endpoint), wait)
