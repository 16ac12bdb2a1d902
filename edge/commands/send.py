import logging
import threading
from contextlib import nullcontext
from typing import Annotated

from typer import Argument, Option

from ...stream.transport.endpoints import DEFAULT_LISTEN, DEFAULT_WAIT_S, Endpoint
from ..daemon.signals import on_stop
from .options import ConfigFile, FlightNumber, Key, Wait

log = logging.getLogger(__name__)


def send(
    file: Annotated[str, Argument(metavar="FILE|-", help="A log, or - for the rows that come on stdin.")],
    follow: Annotated[
        bool, Option("--follow", help="Go on as the file grows or is rotated, until stopped.")
    ] = False,
    to: Annotated[str, Option(metavar="EP", help="Where the daemon listens.")] = DEFAULT_LISTEN,
    source: Annotated[
        str | None, Option(metavar="NAME", help="Send under this name. [default: the file's, or stdin]")
    ] = None,
    channels: Annotated[
        str | None, Option(metavar="GLOB,...", help="The channels to send, such as 'EGT*,CHT*'.")
    ] = None,
    flight: FlightNumber = None,
    config: ConfigFile = None,
    key: Key = None,
    wait: Wait = DEFAULT_WAIT_S,
) -> None:
    """Send rows to the daemon from a file, a growing file or a pipe."""
    from ...stream.log_sender import is_live, send_log
    from ..config import load_config

    stop = threading.Event()

    def ask_to_stop(_signal: int) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    globs = None if channels is None else channels.split(",")
    with on_stop(ask_to_stop) if is_live(file, follow) else nullcontext():
        rows = send_log(
            file,
            Endpoint.parse(to),
            follow=follow,
            source=source,
            channels=globs,
            flight=flight,
            corrections=load_config(config).corrections,
            key=key,
            wait_s=wait,
            stop=stop,
        )
    log.info("%s: sent %d rows to %s", "stdin" if file == "-" else file, rows, to)
