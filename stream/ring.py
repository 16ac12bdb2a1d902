"""A ring buffer whose every window is one contiguous view."""

import numpy as np
from numpy.typing import NDArray


class Ring:
    """The last `capacity` rows of a float32 stream, allocated once.

    Rows are numbered from 0 as they are written, and a number is never used twice, so whatever was
    computed from a range of rows stays true. Row n lies in `storage` twice, at n % capacity and `capacity`
    further on, which is what lets a window cross the wrap without a copy. `counter` holds the `count` of
    rows written, in an array so that compiled code can write rows too.
    """

    def __init__(self, capacity: int, width: int) -> None:
        self.capacity, self.width = capacity, width
        self.storage = np.zeros((2 * capacity, width), np.float32)
        self.counter = np.zeros(1, np.int64)
        self.readers: dict[object, tuple[int, int]] = {}  # what each has worked out about it once

    @property
    def count(self) -> int:
        return self.counter.item()

    def write(self, rows: NDArray[np.float32]) -> None:
        """Append at most `capacity` rows."""
        if len(rows) > self.capacity:
            raise ValueError(f"{len(rows)} rows do not fit a ring of {self.capacity}")
        places = (self.count + np.arange(len(rows))) % self.capacity
        self.storage[places] = self.storage[places + self.capacity] = rows
        self.counter += len(rows)

    def require(self, end: int, length: int) -> None:
        """Raise an IndexError unless it holds rows `end - length` to `end - 1`."""
        start, count = end - length, self.counter.item()
        if start < 0 or start < count - self.capacity or end > count:
            raise IndexError(f"rows {start} to {end} are not in a ring at {count} of {self.capacity}")

    def window(self, end: int, length: int) -> NDArray[np.float32]:
        """Those rows, as a C-contiguous view that later writes overwrite."""
        self.require(end, length)
        start = (end - length) % self.capacity
        return self.storage[start : start + length]
