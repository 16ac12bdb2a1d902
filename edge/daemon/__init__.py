"""The monitor on a stream."""
