"""Particle swarms on the unit cube. They know nothing of networks."""
