"""The flight recorder's files: MCAP, written, rotated and read back. docs/recordings.md has the format."""
