"""Scores a bundle by putting runs with known faults through the whole monitor."""
