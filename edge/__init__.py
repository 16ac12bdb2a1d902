"""What runs on board."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .replay import diagnose

__all__ = ["diagnose"]


def __getattr__(name: str) -> Any:
    """The monitor takes a second to import, which `--help` must not wait for."""
    if name != "diagnose":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .replay import diagnose

    return diagnose
