"""What a monitor has learned, as plain values that MessagePack can hold.

A class gives its changing attributes in `REMEMBERED`, each under its stored key. Each is an array, a number,
None, or another such object. The keys, and the order of the arrays' axes and fields, are a stored format.
Keys in its `ADDED` are newer than some stored memories, and what those lack starts afresh, or as
its method `presume` says.
If its compiled code takes any of them as an index, it has a method `is_sound` too.
"""

from operator import attrgetter
from typing import Any

import numpy as np

DAMAGED = (KeyError, TypeError, ValueError, ArithmeticError)
_MOST_COUNTED = 2**53  # so that no counter overflows in compiled code


def capture(thing: Any) -> Any:
    if hasattr(thing, "REMEMBERED"):
        return {key: capture(attrgetter(name)(thing)) for key, name in thing.REMEMBERED.items()}
    if isinstance(thing, np.ndarray):
        return thing.tobytes()
    return thing.item() if isinstance(thing, np.generic) else thing


def restore(thing: Any, saved: dict[str, Any]) -> None:
    """Into an object made as the captured one was. Raises one of DAMAGED if not."""
    for key, name in thing.REMEMBERED.items():
        present = attrgetter(name)(thing)
        if key in getattr(thing, "ADDED", ()) and key not in saved:
            if hasattr(present, "presume"):
                present.presume()
        elif hasattr(present, "REMEMBERED"):
            restore(present, saved[key])
        elif isinstance(present, np.ndarray):
            present[...] = np.frombuffer(_like(b"", saved[key]), present.dtype).reshape(present.shape)
        elif present is not None:
            setattr(thing, name, _like(capture(present), saved[key]))
    if hasattr(thing, "is_sound") and not thing.is_sound():
        raise ValueError("it is damaged")


def _like(present: Any, saved: Any) -> Any:
    """`saved`, if it is of the same type and length."""
    if type(saved) is not type(present) or (isinstance(saved, int) and abs(saved) > _MOST_COUNTED):
        raise TypeError("it is damaged")
    return tuple(_like(*pair) for pair in zip(present, saved, strict=True)) if type(saved) is tuple else saved
