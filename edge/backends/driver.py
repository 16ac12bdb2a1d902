"""The NVIDIA driver, asked directly, so that a card can be named before any GPU package is installed."""

import ctypes
import sys
from dataclasses import dataclass

from .protocol import BackendError

_LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_MAJOR, _MINOR = 75, 76  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_*


@dataclass(frozen=True)
class Card:
    """`architecture` is 75 for sm_75, and `cuda` the newest major version of CUDA that the driver runs."""

    name: str
    architecture: int
    cuda: int

    def __str__(self) -> str:
        return f"{self.name}, sm_{self.architecture}, driver for CUDA {self.cuda}"


def first_card() -> Card:
    """Raises BackendError if there is no driver or no card."""
    try:
        library = ctypes.CDLL(_LIBRARY)
    except OSError:
        raise BackendError("no NVIDIA driver") from None

    def call(function: str, *arguments: object) -> None:
        if status := getattr(library, function)(*arguments):
            raise BackendError(f"the NVIDIA driver finds no usable GPU ({function} gives error {status})")

    def number(function: str, *arguments: int) -> int:
        result = ctypes.c_int()
        call(function, ctypes.byref(result), *arguments)
        return result.value

    call("cuInit", 0)
    device, name = number("cuDeviceGet", 0), ctypes.create_string_buffer(256)
    call("cuDeviceGetName", name, len(name), device)
    major, minor = (number("cuDeviceGetAttribute", which, device) for which in (_MAJOR, _MINOR))
    return Card(name.value.decode(), 10 * major + minor, number("cuDriverGetVersion") // 1000)
