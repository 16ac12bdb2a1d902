"""Where the daemon of a state folder can be reached, kept in that folder."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path

from ...stream.errors import InputError
from ...stream.transport.endpoints import Endpoint
from ...stream.whole_file import written_whole

FORMAT_VERSION = 1
ADDRESSES = "daemon.json"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Addresses:
    """`needs_key` if it admits only clients with CURVE keys. `metrics` is a port on 127.0.0.1."""

    listen: Endpoint
    publish: Endpoint
    metrics: int | None
    needs_key: bool


def leave_addresses(state: Path, addresses: Addresses) -> None:
    endpoints = {"listen": str(addresses.listen.nearby), "publish": str(addresses.publish.nearby)}
    try:
        with written_whole(state / ADDRESSES) as partial:
            partial.write_text(json.dumps({"format": FORMAT_VERSION} | vars(addresses) | endpoints))
    except OSError as error:  # a full disk is no reason to watch nothing
        log.warning("%s: cannot be written (%s)", state / ADDRESSES, error.strerror)


def find_daemon(state: Path) -> Addresses | None:
    """Where the folder's daemon is, or last was: only `health` shows that it runs. None if none has."""
    path = state / ADDRESSES
    try:
        found = json.loads(path.read_bytes())
        if found["format"] != FORMAT_VERSION:
            raise InputError(
                f"{path}: of format {found['format']}; this aeromon reads format {FORMAT_VERSION}"
            )
        listen, publish = Endpoint.parse(found["listen"]), Endpoint.parse(found["publish"])
        return Addresses(listen, publish, found["metrics"], found["needs_key"])
    except FileNotFoundError:
        return None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: cannot be read ({error})") from None
