"""Keeps a long-running process's memory near what it is using. Beyond glibc, the C heap is left as it is."""

import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def settle() -> None:
    """Once, when everything has been loaded."""
    gc.freeze()  # a full collection would walk all of Numba's objects while verdicts wait
    if _GLIBC:  # which otherwise learns to keep the memory of large messages
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 2 << 20)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 8 << 20)  # or each of the recorder's chunks would need new pages


def give_back() -> None:
    """Return freed pages to the system. By itself, glibc returns only those at the end of a heap."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
