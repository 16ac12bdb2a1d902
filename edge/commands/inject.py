"""`aeromon inject`: a recorded flight with a fault of a sensor, an engine or a servo put into it."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..faults import CAUSES, SERVO_CAUSES, choices
from .options import FlightNumber, Force

log = logging.getLogger(__name__)

_FAULTS = (
    f"Of a sensor: {choices(lambda kind: kind.injectable)}. Of an engine: {', '.join(CAUSES)}. "
    f"Of a servo: {', '.join(SERVO_CAUSES)}."
)
_CHANNEL = "Its name, in any case, with or without its unit. It may pick the engine's part or the servo."


def inject(
    file: Annotated[Path, Argument(metavar="FILE", help="A log in any format.", readable=False)],
    fault: Annotated[str, Option("--fault", "--cause", metavar="F", help=_FAULTS)],
    onset: Annotated[float, Option(metavar="S", help="When it begins, in seconds since the first sample.")],
    out: Annotated[Path, Option(metavar="F.csv", help="Write the flight to this file, as plain CSV.")],
    channel: Annotated[str | None, Option(metavar="C", help=_CHANNEL)] = None,
    engine: Annotated[int | None, Option(metavar="N", help="The engine in trouble; a left one is 1.")] = None,
    cylinder: Annotated[int | None, Option(metavar="N", help="The cylinder in trouble.")] = None,
    severity: Annotated[float, Option(metavar="0..1", help="Its size, from mild to severe.")] = 0.5,
    seed: Annotated[int, Option(metavar="N", help="Draws its particulars, such as sign and speed.")] = 0,
    flight: FlightNumber = None,
    force: Force = False,
) -> None:
    """Put a fault of a sensor, an engine or a servo into a recorded flight."""
    from ...stream.spoiling import spoil_file

    made = spoil_file(
        file, out, fault, channel, onset, severity, seed, force, flight, engine=engine, cylinder=cylinder
    )
    what = f"{fault} on {made.part or made.channel} from {made.onset_s:.10g} s, severity {severity:g}"
    what += f" ({made.size})" if made.size else ""
    samples = f"samples of {made.channel}" if made.part else "samples"
    log.info("%s has %s: %d %s changed, by up to %.4g", out, what, made.changed, samples, made.largest)
