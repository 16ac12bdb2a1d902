"""How samples and results travel over ZeroMQ."""
