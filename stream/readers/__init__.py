"""Recorded logs, read into blocks."""
