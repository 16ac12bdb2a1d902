"""The hardware and the versions that a benchmark's figures belong to."""

import contextlib
import os
import platform
import re
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

from ..edge.backends.driver import first_card
from ..edge.backends.protocol import BackendError
from ..kernels.target import TARGET

_PACKAGES = (
    "aeromon",
    "numpy",
    "numba",
    "scipy",
    "onnxruntime",
    "pyts",
    "torch",
    "pyzmq",
    "cupy",
    "tensorrt",
    "pycuda",
)


def describe_machine() -> dict[str, Any]:
    try:
        gpu = str(first_card())
    except BackendError:
        gpu = None
    packages = {(package.name or "").lower(): package.version for package in metadata.distributions()}
    return {
        "processor": _first("/proc/cpuinfo", r"model name\s*: (.*)")
        or platform.processor()
        or platform.machine(),
        "vectors": TARGET.name,
        "cores": os.cpu_count(),
        "threads": 1,
        "clock": _clock(),
        "load": round(os.getloadavg()[0], 2) if hasattr(os, "getloadavg") else None,
        "gpu": gpu,
        "gpu_clocks": gpu and _gpu_clocks(),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "versions": {name: packages[name] for name in sorted(packages) if name.startswith(_PACKAGES)},
    }


def _first(path: str, pattern: str = r"(.+)") -> str | None:
    with contextlib.suppress(OSError):
        return next(iter(re.findall(pattern, Path(path).read_text())), None)
    return None


def _clock() -> str:
    """As the system states it. A virtual machine shows neither its boost nor a governor."""
    folder = "/sys/devices/system/cpu/cpu0/cpufreq"
    now, most_khz = _first("/proc/cpuinfo", r"cpu MHz\s*: (\d+)"), _first(f"{folder}/cpuinfo_max_freq")
    governor = _first(f"{folder}/scaling_governor")
    facts = (
        now and f"{now} MHz",
        most_khz and f"at most {most_khz[:-3]} MHz",
        governor and f"governor {governor}",
    )
    return ", ".join(filter(None, facts)) or "not stated"


def _gpu_clocks() -> str:
    query = "--query-gpu=clocks.sm,clocks.max.sm,clocks.mem,driver_version"
    try:
        answer = subprocess.check_output(
            ["nvidia-smi", query, "--format=csv,noheader"], text=True, timeout=20
        )
        now, most, memory, driver = answer.splitlines()[0].split(", ")
    except (OSError, subprocess.SubprocessError, IndexError, ValueError):
        return "not stated"
    return f"{now} before the run, at most {most}; memory {memory}; driver {driver}"


def resident_bytes(pid: int) -> int:
    import psutil  # here, since the race runs on machines with few packages

    return psutil.Process(pid).memory_info().rss
