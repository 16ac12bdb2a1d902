"""What a monitor has learned, as plain values that MessagePack can hold.

A class lists its changing attributes in `REMEMBERED`. Each is an array, a number, None, or another
such object. If its compiled code takes any of them as an index, it has a method `is_sound` too.
"""

from typing import Any

import numpy as np

FORMAT_VERSION = 1
_MOST_COUNTED = 2**53  # so that no counter overflows in compiled code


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
            present[...] = np.frombuffer(_like(b"", saved[name]), present.dtype).reshape(present.shape)
        elif present is not None:
            setattr(thing, name, _like(capture(present), saved[name]))
    if hasattr(thing, "is_sound") and not thing.is_sound():
        raise ValueError("it is damaged")


def _like(present: Any, saved: Any) -> Any:
    """`saved`, if it is of the same type and length."""
    if type(saved) is not type(present) or (isinstance(saved, int) and abs(saved) > _MOST_COUNTED):
        raise TypeError("it is damaged")
    return tuple(_like(*pair) for pair in zip(present, saved, strict=True)) if type(saved) is tuple else saved
