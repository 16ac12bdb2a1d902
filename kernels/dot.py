"""The product of two short vectors, for compiled code."""

from numpy.typing import NDArray

from .jit import part


@part
def dot(a: NDArray, b: NDArray) -> float:
    """Over the length of `a`. Four sums, so that each addition need not wait for the last."""
    s0 = s1 = s2 = s3 = 0.0
    whole = len(a) // 4 * 4
    for i in range(0, whole, 4):
        s0, s1 = s0 + a[i] * b[i], s1 + a[i + 1] * b[i + 1]
        s2, s3 = s2 + a[i + 2] * b[i + 2], s3 + a[i + 3] * b[i + 3]
    for i in range(whole, len(a)):
        s0 += a[i] * b[i]
    return s0 + s1 + s2 + s3
