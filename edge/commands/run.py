from typing import Annotated

from typer import Option

from ...stream.endpoints import DEFAULT_LISTEN, DEFAULT_PUBLISH, Endpoint
from .options import Backend, ConfigFile, Models, State


def run(
    listen: Annotated[str, Option(metavar="EP", help="Where sources send samples.")] = DEFAULT_LISTEN,
    publish: Annotated[str, Option(metavar="EP", help="Where alarms are published.")] = DEFAULT_PUBLISH,
    models: Models = None,
    backend: Backend = "auto",
    state: State = None,
    config: ConfigFile = None,
) -> None:
    """Run the daemon: diagnose live samples until stopped."""
    endpoints = Endpoint.parse(listen), Endpoint.parse(publish)

    from ..config import load_config
    from ..startup import run_daemon
    from ..store import default_state

    run_daemon(*endpoints, state or default_state(), models or (), backend, load_config(config))
