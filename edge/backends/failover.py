"""Carrying on when a GPU fails in flight."""

import logging
from collections.abc import Callable
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from ...stream.ring import Ring
from .protocol import Backend, BackendError


class Failover(Backend):
    """`first` until it fails, then `spare()` for good: a CUDA context does not recover within a process.

    The windows that met the failure are classified again, so none is lost. `name` is the backend in use.
    Handles stay those of `first`, which must give them without the GPU's help.
    """

    def __init__(self, first: Backend, spare: Callable[[], Backend]) -> None:
        super().__init__(first.encoder, first.classes)
        self.name, self.batch_rows = first.name, first.batch_rows
        self._first = self._current = first  # never freed: releasing a dead GPU's memory only raises again
        self._spare = spare
        self._rings: WeakValueDictionary[int, Ring] = WeakValueDictionary()

    def attach(self, ring: Ring) -> int:
        handle = self._first.attach(ring)
        self._rings[handle] = ring
        return handle

    def run(self, handles: NDArray[np.int64], ends: NDArray[np.int64], out: NDArray[np.float32]) -> None:
        if self._current is self._first:
            try:
                return self._first.run(handles, ends, out)
            except BackendError as error:
                self._current = self._spare()
                logging.getLogger("aeromon").warning(
                    "backend %s failed (%s); carrying on with %s", self.name, error, self._current.name
                )
                self.name = self._current.name
        theirs = [self._current.attach(self._rings[handle]) for handle in handles.tolist()]
        return self._current.run(np.array(theirs, np.int64), ends, out)
