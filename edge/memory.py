"""What a monitor has learned, as plain values that MessagePack can hold.

A class lists its changing attributes in `REMEMBERED`. Each is an array, a number, None, or another
such object.
"""

from typing import Any

import numpy as np

FORMAT_VERSION = 1


def capture(thing: Any) -> Any:
    if hasattr(thing, "REMEMBERED"):
        return {name: capture(getattr(thing, name)) for name in thing.REMEMBERED}
    if isinstance(thing, np.ndarray):
        return thing.tobytes()
    return thing.item() if isinstance(thing, np.generic) else thing


def restore(thing: Any, saved: dict[str, Any]) -> None:
    """Into an object made as the captured one was. Raises KeyError, TypeError or ValueError if not."""
    for name in thing.REMEMBERED:
        present = getattr(thing, name)
        if hasattr(present, "REMEMBERED"):
            restore(present, saved[name])
        elif isinstance(present, np.ndarray):
            present[...] = np.frombuffer(saved[name], present.dtype).reshape(present.shape)
        elif present is not None:
            setattr(thing, name, type(present)(saved[name]))
