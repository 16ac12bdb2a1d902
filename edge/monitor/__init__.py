"""Blocks in, events out."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .monitor import Monitor

__all__ = ["Monitor"]


def __getattr__(name: str) -> Any:
    """Numba takes half a second to import, which a reader of `capacity` must not wait for."""
    if name != "Monitor":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .monitor import Monitor

    return Monitor
