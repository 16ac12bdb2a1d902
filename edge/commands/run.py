from pathlib import Path
from typing import Annotated

from typer import Option

from ...stream.transport.endpoints import DEFAULT_LISTEN, DEFAULT_PUBLISH, Endpoint
from ..config import DEFAULT_RECORD_MIB, load_config
from .options import Models, State


def run(
    listen: Annotated[
        str | None, Option(metavar="EP", help=f"Where sources send samples. [default: {DEFAULT_LISTEN}]")
    ] = None,
    publish: Annotated[
        str | None, Option(metavar="EP", help=f"Where alarms are published. [default: {DEFAULT_PUBLISH}]")
    ] = None,
    models: Models = None,
    backend: Annotated[
        str | None, Option(metavar="B", help="tensorrt, cuda or cpu. [default: auto, the first that works]")
    ] = None,
    state: State = None,
    keys: Annotated[
        Path | None, Option(metavar="DIR", help="From `aeromon keys`: encrypt, and admit only its clients.")
    ] = None,
    metrics: Annotated[
        int | None, Option(metavar="PORT", min=1, max=65535, help="Serve Prometheus metrics on 127.0.0.1.")
    ] = None,
    record_mib: Annotated[
        int | None,
        Option(metavar="N", min=0, help=f"Disk for recordings; 0 for none. [default: {DEFAULT_RECORD_MIB}]"),
    ] = None,
    on_alarm: Annotated[
        str | None,
        Option(metavar="COMMAND", help="Run it, with no shell, for each change of an alarm: JSON on stdin."),
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="F.toml", help="Any of these options, and channel names and units.")
    ] = None,
) -> None:
    """Run the daemon: diagnose live samples until stopped."""
    from ..startup import run_daemon
    from ..store.database import default_state

    loaded = load_config(config)
    given = loaded.run
    run_daemon(
        given.listen if listen is None else Endpoint.parse(listen),
        given.publish if publish is None else Endpoint.parse(publish),
        state or given.state or default_state(),
        models or given.model,
        backend or given.backend,
        loaded,
        keys or given.keys,
        metrics or given.metrics,
        given.record_mib if record_mib is None else record_mib,
        given.on_alarm if on_alarm is None else on_alarm,
    )
