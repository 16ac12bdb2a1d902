"""The vector unit that the Numba kernels are compiled for."""

import os
import platform
from dataclasses import dataclass

import numpy as np
from llvmlite import binding
from numpy.typing import NDArray

CACHE_LINE = 16  # floats


@dataclass(frozen=True)
class Target:
    """`lanes` floats fill one of the `registers` vector registers."""

    name: str
    lanes: int
    registers: int


TARGETS = {
    target.name: target
    for target in (
        Target("avx512", 16, 32),
        Target("avx2", 8, 16),
        Target("neon", 4, 32),
        Target("sse", 4, 16),
    )
}


def _detect() -> Target:
    # LLVM splits or widens vectors as it must, so any target runs, more slowly, on any processor.
    # That is how the tests reach every width on one machine.
    if forced := TARGETS.get(os.environ.get("AEROMON_VECTOR", "")):
        return forced
    if platform.machine().lower() in ("aarch64", "arm64"):
        return TARGETS["neon"]
    features = os.environ.get("NUMBA_CPU_FEATURES")  # what Numba is told to compile for, if not this host
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    enabled = features.split(",")
    return TARGETS["avx512" if "+avx512f" in enabled else "avx2" if "+avx" in enabled else "sse"]


TARGET = _detect()
LANES = TARGET.lanes


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def whole_vectors(floats: int) -> int:
    """`floats` rounded up to a multiple of the vector width."""
    return -(-floats // LANES) * LANES


def aligned_zeros(floats: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line, so that no whole vector straddles two."""
    memory = np.zeros(floats + CACHE_LINE, np.float32)
    return memory[-(memory.__array_interface__["data"][0] // 4) % CACHE_LINE :][:floats]
