"""Arithmetic on arrays: each Numba kernel has a CUDA twin beside it."""
