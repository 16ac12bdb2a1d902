"""Healthy aircraft to learn from: the public flights, variations on them, and made-up ones."""
