"""CUDA kernel launches as plain data, so that CuPy, PyCUDA or a test can carry them out."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

THREADS = 256  # in every block
WARPS = THREADS // 32
OPTIONS = ("--std=c++20",)  # for the compiler: records are initialised by their fields' names
FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Launch:
    """A kernel of the text `source`. Each takes its device addresses first, then its integers."""

    source: str
    function: str
    blocks: int
    addresses: tuple[int, ...]
    integers: tuple[int, ...] = ()

    @property
    def arguments(self) -> tuple[np.generic, ...]:
        return (*map(np.uint64, self.addresses), *map(np.int32, self.integers))


class Memory(Protocol):
    """Device memory that lives as long as this object does. Addresses are aligned to 256 bytes."""

    def allocate(self, floats: int) -> int: ...

    def upload(self, values: NDArray) -> int: ...


def cuda_source(file: str, **constants: object) -> str:
    """A file with `constants` defined and its headers written in, so a compiler's cache sees any change."""
    defined = {"THREADS": THREADS} | constants
    return "".join(f"#define {name} {_literal(value)}\n" for name, value in defined.items()) + _read(file)


def _read(file: str) -> str:
    text = (FOLDER / file).read_text(encoding="ascii")
    text = re.sub(r'^#include "(.+)"$', lambda match: _read(match[1]), text, flags=re.MULTILINE)
    guard = file.upper().replace(".", "_")
    return f"#ifndef {guard}\n#define {guard}\n{text}#endif\n"


def _literal(value: object) -> str:
    """A dict initialises a struct by the names of its fields, so the compiler checks that the two agree."""
    if isinstance(value, dict):
        return _literal([f".{name} = {_literal(field)}" for name, field in value.items()])
    if isinstance(value, list):
        return "{" + ", ".join(map(_literal, value)) + "}"
    if isinstance(value, float):
        return f"float({value!r})"
    return str(int(value) if isinstance(value, bool) else value)
