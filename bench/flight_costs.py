"""What a replay costs with all the shipped models, in this release or an earlier one."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ..stream.csv_writer import write_csv
from .job_times import cost_of
from .reading import write_log
from .results import FlightCosts
from .servers import environment_of
from .traffic import LOG_S, made_flight

_SLOW_S = 6  # between the rows of an engine monitor's log
_RIG_MINUTES = 4  # times `seconds`


def flight_costs(seconds: float, release: Path | None = None) -> FlightCosts:
    flight, environment = made_flight(LOG_S), environment_of(release)
    minutes, runs = max(1, round(_RIG_MINUTES * seconds)), min(max(1, round(3 * seconds)), 5)
    with TemporaryDirectory(prefix="aeromon-bench-") as folder:

        def cpu_s(log: str, runs: int) -> float:
            command = sys.executable, "-Pm", f"{__package__}.cpu_time", log, str(runs), "slow.csv"
            return round(float(subprocess.check_output(command, cwd=folder, env=environment)), 3)

        write_csv(flight, Path(folder, "flight.csv"))
        write_csv(replace(flight, dt=_SLOW_S, data=flight.data[::_SLOW_S]), Path(folder, "slow.csv"))
        write_log(Path(folder, "rig.csv"), minutes)
        hour_s = round(cpu_s("rig.csv", 1) * 60 / minutes, 1)
        in_process = cpu_s("flight.csv", runs), cpu_s("slow.csv", runs), hour_s
        command_s = min(cost_of("replay flight.csv", Path(folder), "", environment)[0] for _ in range(runs))
    return FlightCosts(command_s, *in_process)
