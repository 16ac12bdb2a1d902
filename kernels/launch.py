"""CUDA kernel launches as plain data, so that CuPy, PyCUDA or a test can carry them out."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

THREADS = 128  # in every block; reduce.cuh has the same number
FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Launch:
    """A kernel of `file`. Each takes its device addresses first, then its integers."""

    file: str
    function: str
    blocks: int
    addresses: tuple[int, ...]
    integers: tuple[int, ...]

    @property
    def arguments(self) -> tuple[np.generic, ...]:
        return (*map(np.uint64, self.addresses), *map(np.int32, self.integers))


class Memory(Protocol):
    """Device memory that lives as long as this object does. Addresses are aligned to 256 bytes."""

    def allocate(self, floats: int) -> int: ...

    def upload(self, values: NDArray) -> int: ...


def blocks_for(threads: int) -> int:
    return -(-threads // THREADS)


def cuda_source(file: str) -> str:
    """A .cu file with its headers written in, so that a compiler's cache notices a change to either."""
    text = (FOLDER / file).read_text(encoding="ascii")
    return re.sub(r'^#include "(.+)"$', lambda match: cuda_source(match[1]), text, flags=re.MULTILINE)
