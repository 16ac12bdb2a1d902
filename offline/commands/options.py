"""What the offline commands share."""

import inspect
import json
import sys
from collections.abc import Callable
from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ...stream.errors import InputError
from ..data_options import DataOptions

_EXTRAS = {
    "train": ("torch", "matplotlib"),
    "pictures": ("matplotlib",),
    "cluster": ("distributed", "filelock"),
    "compare": ("sklearn", "sktime_cython", "optuna"),
}

Data = Annotated[str, Argument(help="eha, engine, generic, or a folder or a table of labelled runs.")]
Seed = Annotated[int, Option(metavar="N", min=0, max=2**30, help="The same seed gives the same result.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object instead of tables.")]


def _option(kind: type, metavar: str, meaning: str) -> Any:
    return Annotated[kind | None, Option(metavar=metavar, help=meaning)]


_DATA_OPTIONS = {
    "flights": _option(Path, "DIR", "For generic: healthy flights. To train, those in docs/models.md."),
    "method": _option(str, "gadf|pgse", "For your own runs: the encoding. [default: gadf]"),
    "window": _option(float, "S", "Seconds that one verdict sees; let it cover a cycle of the machine."),
    "label": _option(str, "COLUMN", "The column of class names; 'file' takes them from the files' names."),
    "run": _option(str, "COLUMN,...", "The columns that together tell one run from another."),
    "channels": _option(str, "GLOB,...", "The columns that are signals. [default: those that vary in a run]"),
    "healthy": _option(str, "CLASS", "The healthy class. [default: normal, healthy, ok or the like]"),
    "hold_out": _option(str, "COLUMN=VALUE", "Test on these runs, such as load=40, and not on a fifth."),
}


def with_data_options(*without: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command an option for each field of `DataOptions`, which it takes whole as `options`."""
    shown = {name: option for name, option in _DATA_OPTIONS.items() if name not in without}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def typed(**values: Any) -> None:
            options = DataOptions(**{name: values.pop(name) for name in shown})
            command(options=options, **values)

        keyword = inspect.Parameter.KEYWORD_ONLY
        own = inspect.signature(command).parameters
        parameters = [parameter.replace(kind=keyword) for name, parameter in own.items() if name != "options"]
        parameters += [inspect.Parameter(n, keyword, default=None, annotation=a) for n, a in shown.items()]
        vars(typed)["__signature__"] = inspect.Signature(parameters)
        typed.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return typed

    return decorate


def show(as_json: bool, document: Any, for_people: Any) -> None:
    from ...edge.terminal.console import console

    if as_json:
        print(json.dumps(document))
    else:
        console().print(for_people)


def require(*extras: str) -> None:
    """Refuse at once, and once, if any of these extras is not installed."""
    if missing := [module for extra in extras for module in _EXTRAS[extra] if find_spec(module) is None]:
        install = f'{sys.executable} -m pip install ".[{",".join(extras)}]"'
        raise InputError(f"this needs {', '.join(missing)}: in the checkout, run {install}")
