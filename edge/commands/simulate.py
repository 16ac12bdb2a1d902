import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...stream.errors import InputError
from ...stream.transport.endpoints import DEFAULT_WAIT_S, Endpoint
from ..faults import SERVO_CAUSES, choices
from .options import Force, Hardware, Key, Rate, Six, Speed, To, Wait

log = logging.getLogger(__name__)


def _faults(plant: str) -> str:
    return f"{plant}: {choices(lambda kind: kind.simulator == plant)}."


_FAULTS = f"{_faults('eha')} {_faults('engine')} servo: {', '.join(SERVO_CAUSES)}."


def simulate(
    plant: Annotated[str, Argument(help="eha, the paper's actuator; servo, any other; or engine.")],
    seconds: Annotated[float, Option(metavar="S", help="How long the run lasts.")] = 60.0,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same samples.")] = 0,
    fault: Annotated[str | None, Option(metavar="F", help=_FAULTS)] = None,
    onset: Annotated[float | None, Option(metavar="S", help="When the fault begins.")] = None,
    channel: Annotated[str | None, Option(metavar="C", help="Its sensor. [default: a seeded draw]")] = None,
    severity: Annotated[float | None, Option(metavar="0..1", help="Its size. [default: 0.5]")] = None,
    hardware: Hardware = 0,
    six: Six = False,
    rate: Rate = 100.0,
    out: Annotated[Path | None, Option(metavar="F.csv", help="Write the samples to this file.")] = None,
    force: Force = False,
    to: To = None,
    speed: Speed = None,
    source: Annotated[str | None, Option(metavar="NAME", help="With --to: send under this name.")] = None,
    key: Key = None,
    wait: Wait = DEFAULT_WAIT_S,
) -> None:
    """Simulate an actuator or an engine, healthy or with a fault."""
    if (out is None) == (to is None):
        raise InputError("give one of --out F.csv and --to EP")
    if to is None and (speed, source, key) != (None, None, None):
        raise InputError("--speed, --source and --key go with --to")
    if fault is None and (onset, channel, severity) != (None, None, None):
        raise InputError("--onset, --channel and --severity go with --fault")
    if fault is not None and onset is None:
        raise InputError("--fault needs --onset, the second at which it begins")
    endpoint = None if to is None else Endpoint.parse(to)

    from ...stream.csv_writer import CSV, write_csv
    from ...stream.keys import load_client_key
    from ...stream.overwriting import require_writable
    from ...stream.sender import send_blocks
    from ...stream.simulators import actuator, scenario

    if out is not None:
        require_writable(out, CSV, force=force)
    faults = []
    if fault is not None and onset is not None:
        faults.append(scenario.Fault(fault, onset, 0.5 if severity is None else severity, channel))
    if plant == scenario.SERVO and not six:
        run = scenario.simulate_servo(seconds, seed, faults, hardware, rate)
    else:
        bench = actuator.Bench(actuator.other_hardware(hardware), six, rate)
        run = scenario.simulate(plant, seconds, seed, faults, bench=bench)
    if out is not None:
        write_csv(run.block, out, force)
    elif endpoint is not None:
        block = run.block if source is None else replace(run.block, source=source)
        send_blocks([block], endpoint, 1.0 if speed is None else speed, wait, load_client_key(key))
    for made in run.faults:
        where = f" on {made.channel}" if made.channel else ""
        log.info("%s had %s%s from %g s, severity %g", plant, made.name, where, made.onset_s, made.severity)
