"""Copies of rings on the GPU, so that each sample crosses the bus once."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ...kernels.cuda_encoders import PIECE_FIELDS, WINDOW_FIELDS, append_launch
from ...stream.ring import Ring
from ..bundle.encoders import Encoder
from .device import Device

_STAGED_FLOATS = 1 << 18  # several times what a batch of a shipped model brings, once its rings are known
_FLOAT_BYTES = 4


@dataclass(eq=False)
class _Mirror:
    """`windows` are those of each network row that start at the ring's row 0. It has `count` rows so far."""

    memory: Any
    windows: NDArray[np.int64]
    count: int = 0


class Mirrors:
    """Gathers a batch of at most `capacity` network rows in pinned memory, which the GPU reads directly.

    `enqueue` sends the rings' new rows on to their mirrors, and leaves the batch's windows at the device
    address `windows`. A mirror is freed with its ring.
    """

    def __init__(self, device: Device, encoder: Encoder, capacity: int) -> None:
        self._device, self._encoder, self._span = device, encoder, encoder.span
        self._mirrors: WeakKeyDictionary[Ring, _Mirror] = WeakKeyDictionary()
        self._staged = device.pinned(_STAGED_FLOATS)
        self._pieces = device.pinned(capacity, 2 * PIECE_FIELDS).view(np.int64)
        self._windows = device.pinned(capacity, 2 * WINDOW_FIELDS).view(np.int64)
        self._staged_address, self._starts = self._staged.ctypes.data, self._windows[:, 0]
        self._piece_count = self._staged_count = 0
        self.windows = device.allocate(2 * self._windows.size)

    def add(self, ring: Ring, end: int, first: int, count: int, at: int) -> None:
        """Make `count` network rows of a window, from its `first`, the batch's rows from `at` on."""
        mirror = self._mirrors.get(ring) or self._open(ring)
        if mirror.count < ring.count:
            self._stage(ring, mirror)
        self._windows[at : at + count] = mirror.windows[first : first + count]
        self._starts[at : at + count] += (end - self._span) % ring.capacity * _FLOAT_BYTES

    def enqueue(self, rows: int) -> None:
        """For a batch of at most `rows` rows, which comes from at most as many rings."""
        addresses = self._pieces.ctypes.data, self._windows.ctypes.data, self.windows
        self._device.launch([append_launch(*addresses, rows)])

    def clear(self) -> None:
        """After each batch, so that no later one reaches a mirror that has been freed since."""
        self._windows.fill(0)
        self._unstage()

    def forget(self) -> None:
        """After a batch that did not run: the mirrors lack the rows that were staged for it."""
        self._mirrors.clear()
        self.clear()

    def _open(self, ring: Ring) -> _Mirror:
        rows, line = self._encoder.rows(ring.width), 2 * ring.capacity
        if rows * self._encoder.lanes != ring.width:
            raise ValueError(f"{ring.width} columns do not fit {self._encoder.lanes} lanes")
        memory = self._device.lend(ring.width * line)
        windows = np.array(
            [(memory.ptr + row * line * _FLOAT_BYTES, rows * line) for row in range(rows)], np.int64
        )
        self._mirrors[ring] = _Mirror(memory, windows)
        return self._mirrors[ring]

    def _stage(self, ring: Ring, mirror: _Mirror) -> None:
        new = min(ring.count - mirror.count, ring.capacity)
        floats, first = ring.window(ring.count, new).reshape(-1), (ring.count - new) * ring.width
        mirror.count = ring.count
        while True:
            at, count = self._staged_count, min(len(floats), _STAGED_FLOATS - self._staged_count)
            self._staged[at : at + count] = floats[:count]
            staged = self._staged_address + at * _FLOAT_BYTES
            self._pieces[self._piece_count] = (
                mirror.memory.ptr,
                staged,
                count,
                first,
                ring.capacity,
                ring.width,
            )
            self._piece_count, self._staged_count = self._piece_count + 1, at + count
            if count == len(floats):
                return
            self.enqueue(self._piece_count)  # new rings bring all their rows at once
            self._device.wait()
            self._unstage()
            floats, first = floats[count:], first + count

    def _unstage(self) -> None:
        self._pieces[: self._piece_count] = 0
        self._piece_count = self._staged_count = 0
