"""The root of the command line: which commands exist, and how any of them ends."""

import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib.metadata import EntryPoint, entry_points, version
from typing import Annotated

import typer

from ..stream.errors import InputError
from .daemon.log_lines import OneLine

GROUP = "aeromon.commands"
BUILT_IN = (
    "demo", "replay", "run", "send", "simulate", "inject", "watch", "alarms", "ack", "shelve", "keys",
    "dashboard", "inspect", "doctor",
)  # fmt: skip

log = logging.getLogger("aeromon")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"aeromon {version('aeromon')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Find faults in actuator and engine-sensor signals, live or in a recorded flight."""


def build_app(arguments: Sequence[str]) -> typer.Typer:
    """The command that `arguments` call for; all of them only if they name none."""
    commands = {name: EntryPoint(name, f"{__package__}.commands.{name}:{name}", GROUP) for name in BUILT_IN}
    called = arguments[0] if arguments else ""
    if called not in commands:
        commands |= {entry.name: entry for entry in entry_points(group=GROUP) if entry.name not in commands}
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(_root)
    for name in [called] if called in commands else commands:
        try:
            app.command(name)(commands[name].load())
        except (ImportError, AttributeError) as error:
            problem = f"the command {name} cannot be loaded ({error})"
            if name == called:
                raise InputError(problem) from None
            log.warning("%s", problem)
    return app


def main() -> None:
    gc.set_threshold(20_000)  # imports leave no garbage, and looking for it takes a tenth of their time
    handler = logging.StreamHandler()
    handler.setFormatter(OneLine())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Line by line, so that a pipe follows a live command and a closed one is noticed at once.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        build_app(sys.argv[1:])(prog_name="aeromon")
    except InputError as error:
        log.error("%s", error)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        _forget_closed_pipe()
        gc.freeze()  # or Python searches all the libraries' objects for garbage as it exits


def _forget_closed_pipe() -> None:
    """Python flushes stdout once more as it exits, and would complain there."""
    try:
        if sys.__stdout__ is not None:
            sys.__stdout__.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
