"""Compiled arithmetic that the stages share. Released bundles depend on its exact results."""

from numpy.typing import NDArray

from ....kernels.jit import part


@part
def squash(value: float) -> float:
    """Linear near zero, and never beyond ±4."""
    return value / (1 + 0.25 * abs(value))


@part
def ranked(values: NDArray, count: int, rank: int) -> float:
    """The value of this rank, from 0, among the first `count`, which are reordered."""
    for i in range(rank + 1):
        for j in range(i + 1, count):
            values[i], values[j] = min(values[i], values[j]), max(values[i], values[j])
    return values[rank]
