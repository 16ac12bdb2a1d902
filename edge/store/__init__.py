"""Alarms and learned state on disk."""

from .database import read_alarms
from .search import find_alarms

__all__ = ["find_alarms", "read_alarms"]
