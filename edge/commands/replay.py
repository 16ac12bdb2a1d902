import json
import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ...stream.endpoints import DEFAULT_WAIT_S, Endpoint
from ...stream.errors import InputError
from .options import Backend, ConfigFile, Models, Speed, To, Wait

log = logging.getLogger(__name__)


def replay(
    files: Annotated[list[str], Argument(help="Flight logs; `inspect` describes one.")],
    models: Models = None,
    backend: Backend = "auto",
    config: ConfigFile = None,
    channels: Annotated[
        str | None, Option(metavar="GLOB,...", help="The channels to check, such as 'EGT*,CHT*'.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="One object a line, one for each file.")] = False,
    to: To = None,
    speed: Speed = None,
    wait: Wait = DEFAULT_WAIT_S,
) -> None:
    """Say what went wrong in recorded flights."""
    globs = None if channels is None else channels.split(",")
    if to is None:
        if speed is not None:
            raise InputError("--speed goes with --to")
        _diagnose(files, models or [], backend, config, globs, as_json)
    elif len(files) > 1 or models or backend != "auto" or config or as_json:
        raise InputError(
            "--to sends one file, and leaves --model, --backend, --config and --json to the daemon"
        )
    else:
        _send(files[0], globs, Endpoint.parse(to), 1.0 if speed is None else speed, wait)


def _diagnose(
    files: list[str],
    models: list[str],
    backend: str,
    config: Path | None,
    globs: list[str] | None,
    as_json: bool,
) -> None:
    from ..catalog import Catalog
    from ..config import load_config
    from ..debrief import debrief
    from ..replay import replay_file
    from ..terminal import console

    catalog = Catalog(models, backend, load_config(config))
    if backend != "auto":
        _ = catalog.backend  # one that cannot start is one error, not one for each file
    failed = False
    for file in files:
        try:
            flight = replay_file(file, catalog, globs)
        except InputError as error:
            log.error("%s", error)
            failed = True
        else:
            if as_json:
                print(json.dumps(flight.to_json()))
            else:
                console().print(debrief(flight))
    if failed:
        raise Exit(2)


def _send(file: str, globs: list[str] | None, endpoint: Endpoint, speed: float, wait_s: float) -> None:
    from ...stream.readers.detect import read_log
    from ...stream.sender import send_blocks

    sent = send_blocks(read_log(file, globs).blocks, endpoint, speed, wait_s)
    log.info("%s: sent to %s in %d messages", file, endpoint, sent)
