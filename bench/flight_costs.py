"""What a replay costs with all the shipped models, in this release or an earlier one."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ..stream.csv_writer import write_csv
from .job_times import cost_of
from .results import FlightCosts
from .servers import environment_of
from .traffic import LOG_S, made_flight

_SLOW_S = 6  # between the rows of an engine monitor's log
_RIG_S = 240  # times `seconds`


def flight_costs(seconds: float, release: Path | None = None) -> FlightCosts:
    flight, environment = made_flight(LOG_S), environment_of(release)
    with TemporaryDirectory(prefix="aeromon-bench-") as folder:

        def cpu_s(what: str) -> float:
            command = sys.executable, "-Pm", f"{__package__}.cpu_time", what
            return round(float(subprocess.check_output(command, cwd=folder, env=environment)), 3)

        write_csv(flight, Path(folder, "flight.csv"))
        write_csv(replace(flight, dt=_SLOW_S, data=flight.data[::_SLOW_S]), Path(folder, "slow.csv"))
        in_process = cpu_s("flight.csv"), cpu_s("slow.csv"), cpu_s(str(_RIG_S * seconds))
        runs = range(max(1, round(2 * seconds)))
        command_s = min(cost_of("replay flight.csv", Path(folder), "", environment)[0] for _ in runs)
    return FlightCosts(command_s, *in_process)
