"""Following a daemon in the terminal."""

from ..stream.endpoints import Endpoint
from .board import Board, showing
from .follow import await_daemon, follow
from .signals import on_stop
from .terminal import console


def watch_daemon(endpoint: Endpoint, wait_s: float) -> None:
    """Until Ctrl-C or SIGTERM. Once it has answered, the daemon may go and come back."""
    messages = follow(endpoint, ("health", "alarm/"))
    first = await_daemon(messages, endpoint, wait_s)
    stops: list[int] = []
    with on_stop(stops.append), showing(Board(), console()) as show:
        show(first)
        while not stops:
            show(next(messages))
