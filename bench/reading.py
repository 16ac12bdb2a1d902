"""How fast a large plain CSV is read beside `pyarrow.csv` alone, and in how much memory.

`aeromon bench --part reading` measures an hour, which is 250 MB of text in the temporary folder, and
`python -m aeromon.bench.reading HOURS` any other length.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

CHANNELS, RATE_HZ = 8, 1000
_MINUTE_ROWS = 60 * RATE_HZ
_ROUNDS = 3


@dataclass(frozen=True)
class Reading:
    """Times are the best of a few rounds, taken in turn. Start-up is the memory after reading a small log."""

    hours: float
    samples_bytes: int
    read_log_s: float
    pyarrow_s: float
    start_up_bytes: int
    peak_bytes: int

    @property
    def times_pyarrow(self) -> float:
        return self.read_log_s / self.pyarrow_s

    @property
    def times_samples(self) -> float:
        """The peak memory above start-up, in units of the samples as float32."""
        return (self.peak_bytes - self.start_up_bytes) / self.samples_bytes

    def __str__(self) -> str:
        return (
            f"Reading {self.hours:g} h of {CHANNELS} channels at {RATE_HZ} Hz took {self.read_log_s:.2f} s, "
            f"{self.times_pyarrow:.2f} times as long as pyarrow.csv. Memory peaked at start-up "
            f"({self.start_up_bytes / 1e6:.0f} MB) and {self.times_samples:.2f} times the samples."
        )


def write_log(path: Path, minutes: int) -> None:
    """Slow waves with noise, to four decimals."""
    import pyarrow as pa
    from pyarrow import csv

    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(",".join(["time", *(f"sensor {i + 1}" for i in range(CHANNELS))]).encode() + b"\n")
        for minute in range(minutes):
            times = (minute * _MINUTE_ROWS + np.arange(_MINUTE_ROWS)) / RATE_HZ
            waves = [10 * np.sin(times / (i + 1)) + rng.normal(0, 0.1, len(times)) for i in range(CHANNELS)]
            table = pa.table({str(i): column.round(4) for i, column in enumerate([times, *waves])})
            csv.write_csv(table, file, csv.WriteOptions(include_header=False))


def measure(hours: float = 1.0) -> Reading:
    """In a fresh process, whose peak memory is then that of reading alone."""
    minutes = max(1, round(hours * 60))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.csv")
        write_log(path, minutes)
        code = f"from {__spec__.name} import _measure_here; _measure_here({str(path)!r})"
        figures = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    return Reading(minutes / 60, minutes * _MINUTE_ROWS * CHANNELS * 4, *figures)


def _measure_here(path: str) -> None:
    from pyarrow import csv

    from ..stream.readers.detect import read_log

    small = Path(path).with_name("small.csv")
    small.write_text("time,a\n0,1\n1,2\n")
    read_log(small)
    start_up = _peak_bytes()
    read_log(path)
    peak = _peak_bytes()
    rounds = [(_seconds(read_log, path), _seconds(csv.read_csv, path)) for _ in range(_ROUNDS)]
    print(json.dumps([*np.min(rounds, axis=0), start_up, peak]))


def _seconds(read: Callable[[str], object], path: str) -> float:
    began = time.perf_counter()
    read(path)
    return time.perf_counter() - began


def _peak_bytes() -> int:
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset
    if sys.platform == "linux":  # whose `ru_maxrss` starts from that of the parent
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    print(measure(*map(float, sys.argv[1:2])))
