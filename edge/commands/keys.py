from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def keys(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where the keys are kept.")],
    clients: Annotated[
        list[str] | None,
        Option("--client", metavar="NAME", help="A client to allow. May be repeated. [default: client]"),
    ] = None,
) -> None:
    """Make the CURVE keys that any address beyond loopback needs."""
    from ...stream.keys import make_keys
    from ..words import printable

    files = make_keys(folder, clients or ["client"])
    print(printable(f"Start the daemon with --keys {folder}"))
    for file in files:
        print(printable(f"Move {file} to its client, and give it there as --key"))
