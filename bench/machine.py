"""The hardware and the versions that a benchmark's figures belong to."""

import contextlib
import os
import platform
from importlib import metadata
from pathlib import Path
from typing import Any

from ..edge.backends.driver import first_card
from ..edge.backends.protocol import BackendError
from ..kernels.target import TARGET

_PACKAGES = ("aeromon", "numpy", "numba", "onnxruntime", "cupy", "tensorrt")


def describe_machine() -> dict[str, Any]:
    try:
        gpu = str(first_card())
    except BackendError:
        gpu = None
    packages = {(package.name or "").lower(): package.version for package in metadata.distributions()}
    return {
        "processor": _processor(),
        "vectors": TARGET.name,
        "cores": os.cpu_count(),
        "threads": 1,
        "gpu": gpu,
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "versions": {name: packages[name] for name in sorted(packages) if name.startswith(_PACKAGES)},
    }


def _processor() -> str:
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
