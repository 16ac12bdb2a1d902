"""What the offline commands share."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Option

from ...stream.errors import InputError

Seed = Annotated[int, Option(metavar="N", min=0, max=2**30, help="The same seed gives the same result.")]
Flights = Annotated[
    Path | None, Option(metavar="DIR", help="For generic: the folder of the flights in docs/models.md.")
]


def require(extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise InputError(f'this needs {module}: in the checkout, run pip install ".[{extra}]"')
