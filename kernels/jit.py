"""How our Numba functions are compiled and cached."""

import functools
import logging
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from .target import TARGET

# No fastmath: it deletes NaN checks, and would let a result depend on where a loop was cut.
# No runtime: a kernel cannot allocate, and its slices count no references.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INNER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
_PART_OPTIONS: dict[str, Any] = _INNER_OPTIONS | {"forceinline": True}

# Numba's cache watches only the file that defines a kernel. These are the other files compiled into one.
_CALLEES = ("jit.py", "limits.py", "simd.py", "target.py", "tile.py")
_STAMP = zlib.crc32(b"".join(Path(__file__).with_name(name).read_bytes() for name in _CALLEES))


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls, on first use, and keep the result on disk if possible."""
    function.__qualname__ += f"_{TARGET.name}_{_STAMP:08x}"  # Numba names the cache file after this
    return _cached(function, _OPTIONS)


def routine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `kernel`, for scalar code that may allocate, and that calls compiled code of its own file only."""
    return _cached(function, {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True})


def subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only routines call. It cannot allocate, so its arrays count no references."""
    return numba.njit(**_INNER_OPTIONS)(function)


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Callable[..., Any]:
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        _warn_uncached()
        return numba.njit(**options)(function)


def part(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call."""
    return numba.njit(**_PART_OPTIONS)(function)


@functools.cache
def _warn_uncached() -> None:
    logging.getLogger("aeromon").warning(
        "kernels are compiled at every start: set NUMBA_CACHE_DIR to a writable folder to keep them"
    )
