"""Times each of the jobs as a process of its own, on a small input and on one ten times as large."""

import logging
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ..edge import __name__ as _EDGE
from ..edge.backends.protocol import BackendError
from ..edge.events import Alarm
from ..edge.store.database import Record, open_store, stamp
from ..stream.block import Block
from ..stream.csv_writer import write_csv
from ..stream.transport.endpoints import free_endpoints
from . import servers
from .jobs import JOBS, Job
from .made_download import made_download
from .results import JobTime, Report
from .traffic import made_flight

SCALES = (1, 10)


def time_jobs(report: Report, jobs: Sequence[Job] = JOBS) -> None:
    """Each follows an untimed run on inputs of its own, which compiles what it needs."""
    with ExitStack() as stack:
        daemon = stack.enter_context(servers.daemon("cpu"))
        folders = [
            (scale, Path(stack.enter_context(TemporaryDirectory(prefix="aeromon-bench-"))))
            for scale in (1, *SCALES)
        ]
        fields = {"listen": daemon.listen, "publish": daemon.publish, "names": made_flight(1).channels}
        for scale, folder in folders:
            _make_inputs(folder, scale)
        for job in jobs:
            logging.getLogger("aeromon").info("timing %s", job.name)
            with report.trying("commands", job.name):
                _, *costs = [
                    cost_of(job.run.format(n=scale, free=free_endpoints(2), **fields), folder, job.until)
                    for scale, folder in folders[: 3 if job.small else 2]
                ]
                report.jobs.append(JobTime(job.name, job.small, *zip(*costs, strict=True)))


def cost_of(
    run: str, folder: Path, until: str = "", environment: dict[str, str] | None = None
) -> tuple[float, float]:
    """Seconds, and the peak megabytes of its largest process."""
    run, _, piped = (run, "", "") if run.startswith("from ") else run.partition(" < ")
    arguments = ("-c", run) if run.startswith("from ") else ("-m", _EDGE, *run.split())
    stopwatch = sys.executable, "-I", Path(__file__).with_name("stopwatch.py"), until
    done = subprocess.run(
        [*stopwatch, sys.executable, "-uP", *arguments],
        cwd=folder,
        env=environment,
        input=(folder / piped).read_text() if piped else "",
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise BackendError(done.stderr.strip().removeprefix("aeromon: "))
    took_s, peak_mb = map(float, done.stdout.split())
    return round(took_s, 2), round(peak_mb)


def _make_inputs(folder: Path, scale: int) -> None:
    flight, rng = made_flight(3600 * scale), np.random.default_rng(0)
    write_csv(flight, folder / "flight.csv")
    np.save(folder / "flight.npy", flight.data)
    (folder / "download.jpi").write_bytes(made_download(60 * scale))
    (folder / "flights").mkdir()
    for number, block in enumerate(flight.split(1200 * scale)):
        write_csv(block, folder / "flights" / f"{number}.csv")
    for label, hertz in (("normal", 2), ("worn", 3)):
        (folder / "runs" / label).mkdir(parents=True)
        for number in range(6):
            waves = np.sin(2 * np.pi * hertz * np.arange(1000 * scale)[:, None] / 100 + rng.uniform(0, 6, 3))
            samples = rng.normal(waves, 0.2).astype(np.float32)
            write_csv(Block("", 0, 0.01, ("x", "y", "z"), samples), folder / "runs" / label / f"{number}.csv")
    alarms = (Alarm(i + 1, f"s{i // 10}", f"EGT{i % 10}", "bias", i, i, None, 1) for i in range(1000 * scale))
    with open_store(folder / "state") as store:
        store.write([Record(alarm, stamp(), None) for alarm in alarms], {})
