"""aeromon bench"""

import logging
import math
import sys
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated

from typer import Option

from ..edge.commands.options import Force
from ..edge.daemon.signals import on_stop
from ..stream.errors import InputError

_USUAL_FOLDER = Path("bench-results")


def bench(
    as_json: Annotated[bool, Option("--json", help="Print one JSON object instead of tables.")] = False,
    case: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="eha, engine, cylinder, powerplant, servo, generic, paper-fcnn, gadf, pgse-curve, pgse-map "
            "or a model's file; may be repeated. [default: all]",
        ),
    ] = None,
    part: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="race, daemon, sources, replay, flights, reading, or commands, which takes four minutes "
            "more; may be repeated. [default: the first five]",
        ),
    ] = None,
    against: Annotated[
        str | None, Option(metavar="REV", help="In a git checkout: time this revision too, and compare.")
    ] = None,
    seconds: Annotated[
        float,
        Option(metavar="S", help="Time for each case at each batch size; the other parts scale with it."),
    ] = 1.5,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help=f"Where to write tables, JSON and a plot. [default: {_USUAL_FOLDER}; with --json, nowhere]",
        ),
    ] = None,
    force: Force = False,
) -> None:
    """Time aeromon beside its peers and its targets, in about four minutes."""
    from ..offline.result_files import prepare_folder
    from .cases import CASES, load_case
    from .report import FILES, save, to_json
    from .suite import PARTS, USUAL_PARTS, run
    from .tables import to_markdown

    if not 0 <= seconds < math.inf:
        raise InputError("--seconds must be finite and not negative")
    if unknown := [name for name in part or () if name not in PARTS]:
        raise InputError(f"unknown part {unknown[0]!r}; choose from {', '.join(PARTS)}")
    cases = [load_case(name) for name in dict.fromkeys(case or CASES)]
    folder, log = out or (None if as_json else _USUAL_FOLDER), logging.getLogger("aeromon")
    try:  # now, and not after minutes of work
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()
    except OSError as error:
        if out:
            raise InputError(f"{out}: cannot write the results here ({error.strerror})") from None
        log.warning(
            "%s: %s, so the results are only printed; --out names another folder", folder, error.strerror
        )
        folder = None
    if folder:
        prepare_folder(folder, FILES, case or (), force)
    with on_stop(lambda signal: sys.exit(128 + signal)):  # by unwinding, which ends the daemons
        report = run(cases, part or USUAL_PARTS, seconds, against)
    if folder:
        save(report, folder, force)
        log.info("the results are in %s", folder)
    print(to_json(report) if as_json else to_markdown(report))
