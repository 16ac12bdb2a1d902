"""`aeromon inject`: a recorded flight with a sensor fault put into it."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..faults import choices
from .options import FlightNumber, Force

log = logging.getLogger(__name__)


def inject(
    file: Annotated[Path, Argument(metavar="FILE", help="A log in any format.", readable=False)],
    fault: Annotated[str, Option(metavar="F", help=f"{choices(lambda kind: kind.injectable)}.")],
    channel: Annotated[str, Option(metavar="C", help="Its name, in any case, with or without its unit.")],
    onset: Annotated[float, Option(metavar="S", help="When it begins, in seconds since the first sample.")],
    out: Annotated[Path, Option(metavar="F.csv", help="Write the flight to this file, as plain CSV.")],
    severity: Annotated[float, Option(metavar="0..1", help="Its size, against the channel's range.")] = 0.5,
    seed: Annotated[int, Option(metavar="N", help="Draws its sign, period and spikes.")] = 0,
    flight: FlightNumber = None,
    force: Force = False,
) -> None:
    """Put a sensor fault into one channel of a recorded flight."""
    from ...stream.spoiling import spoil_file

    made = spoil_file(file, out, fault, channel, onset, severity, seed, force, flight)
    what = f"{fault} on {made.channel} from {made.onset_s:.10g} s, severity {severity:g}"
    log.info("%s has %s: %d samples changed, by up to %.4g", out, what, made.changed, made.largest)
