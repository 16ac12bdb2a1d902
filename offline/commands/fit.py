import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...edge.commands.options import Force
from .options import AsJson, show


def fit(
    files: Annotated[list[str], Argument(help="Healthy flights of one aircraft, or folders of them.")],
    out: Annotated[Path, Option(metavar="M", help="The bundle to write, for --model.")],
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
    """Learn one aircraft from its healthy flights, and write a model for it."""
    from ...edge.batch.folders import possible_logs
    from ...edge.bundle import save_bundle
    from ...edge.bundle.archive import MODEL
    from ...stream.overwriting import require_writable
    from ..fitting import fit, summary
    from ..healthy import read_flights

    require_writable(out, MODEL, files, possible_logs(files), force)
    flights = read_flights(files, None if channels is None else channels.split(","), flight or ())
    fitted = fit.fit(flights, fit.name_for(out))
    save_bundle(fitted.bundle, out, force)
    show(as_json, summary.to_json(fitted), summary.describe(fitted))
    logging.getLogger("aeromon").info("wrote %s; use it with `aeromon replay FILE --model %s`", out, out)
