"""aeromon bench"""

import logging
import math
from typing import Annotated

import typer

from ..stream.errors import InputError


def bench(
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object instead of a table.")
    ] = False,
    case: Annotated[
        list[str] | None,
        typer.Option(help="eha, engine, generic or paper-fcnn; may be repeated. Default: all."),
    ] = None,
    seconds: Annotated[float, typer.Option(help="Time spent on each case at each batch size.")] = 2.0,
) -> None:
    """Time the backends beside NumPy with ONNX Runtime."""
    from .cases import CASES, load_case
    from .machine import describe_machine
    from .race import BATCHES, run
    from .report import Report

    if not 0 <= seconds < math.inf:
        raise InputError("--seconds must be finite and not negative")
    cases = [load_case(name) for name in dict.fromkeys(case or CASES)]
    logging.getLogger("aeromon").info("timing for about %.0f s", len(cases) * len(BATCHES) * seconds)
    report = Report(describe_machine(), *run(cases, BATCHES, seconds))
    print(report.to_json() if as_json else report.to_text())
