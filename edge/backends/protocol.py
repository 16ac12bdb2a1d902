"""What every backend is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...stream.ring import Ring
from ..bundle.encoders import Encoder

Window = tuple[Ring, int]  # a ring, and the number of the row after the window's last


class BackendError(Exception):
    """A backend cannot start here, or has failed. The message is one line for the user."""


class Backend(ABC):
    """One bundle's encoder and network, ready to run. One thread may use it at a time.

    If it `is_parallel`, several threads may `run` it at once, each on rings of its own. `batch_rows` is how
    many network rows it wants in a call, for a caller that has the choice.
    """

    name: str
    is_parallel = False
    batch_rows = 1

    def __init__(self, encoder: Encoder, classes: int) -> None:
        self.encoder, self.classes = encoder, classes

    @abstractmethod
    def attach(self, ring: Ring) -> int:
        """The handle by which `run` knows the ring. It is always the same, and lasts as long as the ring.

        Raises a ValueError for a ring whose width does not fit the encoder.
        """

    @abstractmethod
    def run(self, handles: NDArray[np.int64], ends: NDArray[np.int64], out: NDArray[np.float32]) -> None:
        """Fill `out`, network rows × classes, for the windows of those rings that end at those rows.

        The caller answers for each window being in its ring, and for `out` having exactly their rows.
        """

    def classify(self, windows: Sequence[Window]) -> NDArray[np.float32]:
        """Probabilities, network rows × classes, in the order of `windows`; the caller may keep them.

        The windows may come from any rings, of any widths, and several may come from one ring.
        """
        handles, ends, rows, span = [], [], 0, self.encoder.span
        for ring, end in windows:
            ring.require(end, span)
            if (known := ring.readers.get(self)) is None:
                known = ring.readers[self] = self.attach(ring), self.encoder.rows(ring.width)
            handles.append(known[0])
            ends.append(end)
            rows += known[1]
        out = np.empty((rows, self.classes), np.float32)
        self.run(np.array(handles, np.int64), np.array(ends, np.int64), out)
        return out


def describe(error: Exception) -> str:
    """Why a backend failed, in one line."""
    text = " ".join(str(error).split())
    return text if isinstance(error, BackendError) else f"{type(error).__name__}: {text[:300]}"
