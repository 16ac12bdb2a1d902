from typing import Annotated

from typer import Argument, Option

from ...stream.transport.endpoints import Endpoint
from .options import Key, State


def dashboard(
    endpoint: Annotated[str | None, Argument(help="Where the daemon publishes, as for `watch`.")] = None,
    state: State = None,
    key: Key = None,
    host: Annotated[str, Option(metavar="IP", help="The loopback address to serve on.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free one.")] = 5752,
    read_only: Annotated[bool, Option("--read-only", help="Let nobody acknowledge or shelve.")] = False,
) -> None:
    """Show a daemon's sources, traces and alarms in a browser."""
    from ...stream.keys import load_client_key
    from ..dashboard.lookout import Lookout
    from ..dashboard.server import serve_dashboard

    lookout = Lookout(None if endpoint is None else Endpoint.parse(endpoint), state, load_client_key(key))
    serve_dashboard(lookout, host, port, read_only, lambda address: print(f"Dashboard: {address}"))
