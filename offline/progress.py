"""A sign of life from long loops."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

_T = TypeVar("_T")
_EVERY_S = 15


def counting(items: Iterable[_T], what: str) -> Iterator[_T]:
    told = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - told > _EVERY_S:
            logging.getLogger("aeromon").info("%d %s", done, what)
            told = time.monotonic()
        yield item
