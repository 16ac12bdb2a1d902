"""Blocks in, events out."""

from .monitor import Monitor

__all__ = ["Monitor"]
