"""What every backend is."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ...stream.ring import Ring

Window = tuple[Ring, int]  # a ring, and the number of the row after the window's last


class BackendError(Exception):
    """A backend cannot start here, or has failed. The message is one line for the user."""


class Backend(Protocol):
    """One bundle's encoder and network, ready to run. One thread may use it at a time."""

    name: str

    def classify(self, windows: Sequence[Window]) -> NDArray[np.float32]:
        """Probabilities, network rows × classes, in the order of `windows`; the caller may keep them.

        The windows may come from any rings, of any widths, and several may come from one ring.
        """
        ...


def describe(error: Exception) -> str:
    """Why a backend failed, in one line."""
    text = " ".join(str(error).split())
    return text if isinstance(error, BackendError) else f"{type(error).__name__}: {text[:300]}"
