import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...edge.commands.options import Force
from .options import AsJson, show


def fit(
    files: Annotated[list[str], Argument(help="Healthy runs or flights of one machine, or folders of them.")],
    out: Annotated[Path, Option(metavar="M", help="The bundle to write, for --model.")],
    command: Annotated[
        str | None,
        Option(metavar="GLOB,...", help="The channels that command the others, where names do not show it."),
    ] = None,
    channels: Annotated[
        str | None, Option(metavar="GLOB,...", help="The channels to learn, such as 'EGT*,CHT*'.")
    ] = None,
    flight: Annotated[
        list[int] | None,
        Option(metavar="N", help="Of files of several flights, only this one. May be repeated."),
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Learn an actuator, a rig or an aircraft from its healthy runs, and write a model for it."""
    from ...edge.batch.folders import possible_logs
    from ...edge.bundle import save_bundle
    from ...edge.bundle.archive import MODEL
    from ...stream.overwriting import require_writable
    from ..fitting.fit import name_for
    from ..fitting.machines import fit_machine

    require_writable(out, MODEL, files, possible_logs(files), force)
    commands, chosen = (None if globs is None else globs.split(",") for globs in (command, channels))
    fitted = fit_machine(files, commands or (), name=name_for(out), channels=chosen, flights=flight or ())
    save_bundle(fitted.bundle, out, force)
    show(as_json, fitted.to_json(), fitted.describe())
    logging.getLogger("aeromon").info("wrote %s; use it with `aeromon replay FILE --model %s`", out, out)
