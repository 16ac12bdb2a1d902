"""Latency beside the peers."""
