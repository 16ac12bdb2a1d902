"""A ring buffer whose every window is one contiguous view."""

import numpy as np
from numpy.typing import NDArray


class Ring:
    """The last `capacity` rows of a float32 stream, allocated once.

    Rows are numbered from 0 as they are written, and a number is never used twice, so whatever was
    computed from a range of rows stays true. Each row is stored twice, `capacity` apart, which is
    what lets a window cross the wrap without a copy.
    """

    def __init__(self, capacity: int, width: int) -> None:
        self.capacity = capacity
        self.width = width
        self.count = 0
        self._rows = np.zeros((2 * capacity, width), np.float32)

    def write(self, rows: NDArray[np.float32]) -> None:
        """Append at most `capacity` rows."""
        capacity, n = self.capacity, len(rows)
        if n > capacity:
            raise ValueError(f"{n} rows do not fit a ring of {capacity}")
        start = self.count % capacity
        before_wrap = min(n, capacity - start)
        self._rows[start : start + n] = rows
        self._rows[start + capacity : start + capacity + before_wrap] = rows[:before_wrap]
        if before_wrap < n:
            self._rows[: n - before_wrap] = rows[before_wrap:]
        self.count += n

    def window(self, end: int, length: int) -> NDArray[np.float32]:
        """Rows `end - length` to `end - 1`, as a C-contiguous view that later writes overwrite."""
        start = end - length
        if start < max(0, self.count - self.capacity) or end > self.count:
            raise IndexError(f"rows {start} to {end} are not in a ring at {self.count} of {self.capacity}")
        start %= self.capacity
        return self._rows[start : start + length]
