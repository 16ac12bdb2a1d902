"""What a replay found, and what it means."""
