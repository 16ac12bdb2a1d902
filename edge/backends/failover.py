"""Carrying on when a GPU fails in flight."""

import logging
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from .protocol import Backend, BackendError, Window


class Failover:
    """`first` until it fails, then `spare()` for good: a CUDA context does not recover within a process.

    The windows that met the failure are classified again, so none is lost. `name` is the backend in use.
    """

    def __init__(self, first: Backend, spare: Callable[[], Backend]) -> None:
        self.name = first.name
        self._first = self._current = first  # never freed: releasing a dead GPU's memory only raises again
        self._spare = spare

    def classify(self, windows: Sequence[Window]) -> NDArray[np.float32]:
        try:
            return self._current.classify(windows)
        except BackendError as error:
            if self._current is not self._first:
                raise
            self._current = self._spare()
            logging.getLogger("aeromon").warning(
                "backend %s failed (%s); carrying on with %s", self.name, error, self._current.name
            )
            self.name = self._current.name
        return self._current.classify(windows)
