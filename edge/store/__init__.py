"""Alarms and learned state on disk."""

from .database import read_alarms

__all__ = ["read_alarms"]
