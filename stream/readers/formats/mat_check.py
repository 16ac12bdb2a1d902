"""A MAT 5 file's structure, checked before SciPy sees it.

SciPy unpacks without a limit, and its compiled reader crashes on an element of an unexpected type.
"""

import math
import struct
import zlib
from collections.abc import Iterator

from .. import limits
from ..recording import Unreadable

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15  # types of element
_PLAIN = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}  # and those of numbers and text
_SPARSE, _OPAQUE = 5, 17  # classes of matrix
_NESTING = {1, 2, 3, 16, _OPAQUE}  # and those that hold others: cells, structs, objects and functions
_COMPLEX = 0x800
_MAX_DEPTH = 32


def check_mat(content: bytes) -> None:
    """Raises Unreadable past a limit, and for damage an EOFError, ValueError, struct.error or zlib.error."""
    order = "<" if content[126:128] == b"IM" else ">"
    room = limits.MAX_BYTES
    for number, (kind, body) in enumerate(_elements(memoryview(content)[_HEADER_BYTES:], order, 1), 1):
        if number > limits.MAX_COLUMNS:
            raise Unreadable(f"more than the limit of {limits.MAX_COLUMNS} variables")
        if kind == _COMPRESSED:
            body = memoryview(zlib.decompressobj().decompress(body, room + 1))
        room -= len(body)
        limits.check_bytes(limits.MAX_BYTES - room)
        for inner, matrix in _elements(body, order, 8) if kind == _COMPRESSED else [(kind, body)]:
            if inner != _MATRIX:
                raise ValueError("a variable is not a matrix")
            _check_matrix(matrix, order, 0)


def _elements(view: memoryview, order: str, alignment: int) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(view):
        kind, size = struct.unpack_from(f"{order}II", view, at)
        if small := kind >> 16:  # up to four bytes share the tag
            yield kind & 0xFFFF, view[at + 4 : at + 4 + min(small, 4)]
            size = 0
        elif at + 8 + size > len(view):
            raise EOFError("it ends within a variable")
        else:
            yield kind, view[at + 8 : at + 8 + size]
        at += 8 + size + -size % alignment


def _check_matrix(matrix: memoryview, order: str, depth: int) -> None:
    if not matrix:
        return
    elements = _elements(matrix, order, 8)
    (_, flags), (_, shape) = next(elements), next(elements, (0, matrix[:0]))
    word, _ = struct.unpack(f"{order}II", flags)
    kind, plain = word & 0xFF, 0
    if kind not in (_SPARSE, _OPAQUE):
        cells = math.prod(struct.unpack(f"{order}{min(len(shape) // 4, 32)}I", shape))
        if cells > len(matrix):
            raise ValueError("a matrix is larger than its content")
    for element, body in elements:
        if element == _MATRIX and kind in _NESTING and depth < _MAX_DEPTH:
            _check_matrix(body, order, depth + 1)
        elif element in _PLAIN:
            plain += 1
        else:
            raise ValueError(f"an element of type {element} is out of place")
    # Its name and its values; a sparse one has two indexes too.
    if kind not in _NESTING and plain < 2 + 2 * (kind == _SPARSE) + bool(word & _COMPLEX):
        raise ValueError("a matrix lacks its values")
