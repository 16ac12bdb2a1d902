"""Keeps a long-running process's memory near what it is using. Beyond glibc, the C heap is left as it is."""

import ctypes
import gc
import platform

_M_MMAP_THRESHOLD = -3  # from glibc's malloc.h
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def settle() -> None:
    """Once, when everything has been loaded."""
    gc.freeze()  # a full collection would walk all of Numba's objects while verdicts wait
    if _GLIBC:  # which otherwise learns to keep the memory of large messages
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 1 << 20)


def give_back() -> None:
    """Return freed pages to the system. By itself, glibc returns only those at the end of a heap."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
