"""An earlier release, taken from git, so that one run can measure it beside this one."""

import json
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..edge import __name__ as _EDGE
from ..edge.bundle import SHIPPED
from ..stream.csv_writer import write_csv
from ..stream.errors import InputError
from .cases import Case
from .job_times import cost_of
from .results import Result
from .servers import environment_of
from .traffic import LOG_S, made_flight


@contextmanager
def checked_out(revision: str) -> Iterator[Path]:
    """A folder in which `aeromon` is that revision of the checkout that this one runs from."""
    with TemporaryDirectory(prefix="aeromon-bench-") as folder:
        archive = Path(folder, "release.zip")
        command = "git", "archive", "--prefix=aeromon/", f"--output={archive}", "--end-of-options", revision
        try:
            subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, check=True)
        except (OSError, subprocess.CalledProcessError):
            raise InputError(f"--against needs git, and a checkout with the revision {revision!r}") from None
        with zipfile.ZipFile(archive) as files:
            files.extractall(folder)
        shutil.copy(Path(__file__).with_name("cpu_time.py"), Path(folder, "aeromon/bench"))
        yield Path(folder)


def race_of(release: Path, cases: Sequence[Case], seconds: float) -> list[Result]:
    """By the release's own benchmark, of the cases that it has."""
    shipped = {path.stem for path in Path(release, "aeromon/edge/models").iterdir()}
    cases = [case for case in cases if case.name in shipped or case.name not in SHIPPED]
    if not cases:
        return []
    options = "--json", "--part=race", f"--seconds={seconds}", *(f"--case={case.name}" for case in cases)
    command = sys.executable, "-Pm", _EDGE, "bench", *options
    done = subprocess.run(command, env=environment_of(release), capture_output=True, check=True)
    return [Result(**result) for result in json.loads(done.stdout)["results"]]


def first_replay_s(release: Path | None) -> float:
    """`aeromon replay` with no compiled kernel at hand, as after an install."""
    with TemporaryDirectory(prefix="aeromon-bench-") as folder:
        write_csv(made_flight(LOG_S), Path(folder, "flight.csv"))
        environment = environment_of(release)
        cost_of("replay flight.csv", Path(folder), "", environment)  # for the bytecode, which pip would make
        return cost_of("replay flight.csv", Path(folder), "", environment | {"NUMBA_CACHE_DIR": folder})[0]
