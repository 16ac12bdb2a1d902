"""Writes a batch into pinned memory: the rows that the GPU lacks, and the records that its kernels read.

It is compiled, because a step of the daemon brings a window from each of thousands of rings.
"""

from typing import Any

import numpy as np
from numba import extending, types
from numpy.typing import NDArray

from .cuda_network import MOST_ROWS
from .jit import kernel, part

PIECE_FLOATS = 256  # what one warp copies
MOST_SEGMENTS = 2 * MOST_ROWS
LINE = 32  # floats; a piece starts on a whole request across the bus

Integers = NDArray[np.int64]
Record = Any
_intrinsic: Any = extending.intrinsic  # its stubs describe the typing function, not the call in a kernel


def _record(wide: str, narrow: str = "") -> np.dtype:
    return np.dtype(
        [(n, np.int64) for n in wide.split()] + [(n, np.int32) for n in narrow.split()], align=True
    )


# As in mirror.cu, windows.cuh and pgse_map.cu.
PIECE = _record("target", "start count")
COUNTS = _record("", "rows segments")
WINDOW = _record("columns", "oldest slots")
SEGMENT = _record("mirror kept", "capacity channels top slot slots")

# The staged floats start with a table of the counts, the windows and the segments. These are its offsets.
_WINDOW_FLOATS, _SEGMENT_FLOATS = WINDOW.itemsize // 4, SEGMENT.itemsize // 4
WINDOWS_AT = LINE
SEGMENTS_AT = WINDOWS_AT + MOST_ROWS * _WINDOW_FLOATS
TABLE_FLOATS = SEGMENTS_AT + MOST_SEGMENTS * _SEGMENT_FLOATS

# A ring. `storage`, `counter` and `tags` are host addresses, and `mirror` and `columns` the GPU's. Its first
# `sent` floats have gone to the mirror. Each of its `rows` network rows has `slots` columns, and a kept
# column's tag is the row after its segment. Its windows in batch number `batch` end `phase` rows into one.
RING = _record("storage counter tags mirror columns capacity width rows slots sent batch phase")

# A window has `columns` columns, `stride` rows apart. If the GPU keeps `kept` floats of each, a column also
# reads the `history` before it; otherwise the columns are the mirror's rows. `table` is the GPU's copy of the
# table. Batch `number` has used so many `pieces`, `staged` floats and `segments`.
BATCH = _record("columns stride history kept table number pieces staged segments")


@_intrinsic
def _at(_: Any, address: Any, dtype: Any) -> Any:
    """The record at an address, or a pointer to the numbers there."""
    kind = dtype.dtype if isinstance(dtype.dtype, types.Record) else types.CPointer(dtype.dtype)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(kind))

    return kind(types.int64, dtype), lower


@part
def _add_pieces(batch: Record, pieces: Record, target: int, start: int, count: int) -> None:
    for done in range(0, count, PIECE_FLOATS):
        piece = pieces[batch.pieces]
        piece.target, piece.start = target + 4 * done, start + done
        piece.count = min(count - done, PIECE_FLOATS)
        batch.pieces += 1


@part
def _stage_rows(batch: Record, pieces: Record, staged: NDArray, ring: Record, end: int) -> bool:
    """Whether there was room for all that the mirror lacks before `end`."""
    size, count = ring.capacity * ring.width, _at(ring.counter, np.int64)[0]
    ring.sent = max(ring.sent, count * ring.width - size)
    while ring.sent < end * ring.width and batch.staged < len(staged):
        at = ring.sent % size
        some = min(end * ring.width - ring.sent, size - at, len(staged) - batch.staged)
        source, target = _at(ring.storage + 4 * at, np.float32), staged[batch.staged :]
        for i in range(some):
            target[i] = source[i]
        _add_pieces(batch, pieces, ring.mirror + 4 * at, batch.staged, some)
        ring.sent += some
        batch.staged += some + -some % LINE
    return ring.sent >= end * ring.width


@part
def _list_segments(batch: Record, table: int, ring: Record, end: int) -> bool:
    """Whether there was room for all the window's segments that have no column yet."""
    if ring.batch == batch.number and ring.phase != end % batch.stride:
        return False  # its columns would take the slots of an earlier window of this batch
    ring.batch, ring.phase = batch.number, end % batch.stride
    tags = _at(ring.tags, np.int64)
    slot = (end // batch.stride - batch.columns) % ring.slots
    for after in range(end - (batch.columns - 1) * batch.stride, end + 1, batch.stride):
        if tags[slot] != after:
            if batch.segments == MOST_SEGMENTS:
                return False
            tags[slot] = after
            segment = _at(table + 4 * (SEGMENTS_AT + batch.segments * _SEGMENT_FLOATS), SEGMENT)
            segment.mirror, segment.kept, segment.capacity = ring.mirror, ring.columns, ring.capacity
            segment.channels, segment.slot, segment.slots = ring.rows, slot, ring.slots
            segment.top = (after - batch.stride - batch.history) % ring.capacity
            batch.segments += 1
        slot = slot + 1 if slot + 1 < ring.slots else 0
    return True


@kernel
def fill_batch(
    state: Record, pieces: Record, staged: NDArray, handles: Integers, ends: Integers, first: int, most: int
) -> tuple[int, int, int]:
    """Take at most `most` network rows, from row `first` of the first window. A handle is a RING's address.

    Returns how many rows it took, how many windows it finished, and the row at which the next one goes on.
    If the new samples or segments do not fit, it takes fewer rows or none, and leaves the rest to the next.
    """
    batch, table = state[0], np.int64(staged.ctypes.data)
    for i in range(batch.pieces):  # the last batch's may lead to a mirror that has been freed since
        pieces[i].count = 0
    batch.number, batch.pieces, batch.staged, batch.segments = batch.number + 1, 0, TABLE_FLOATS, 0
    rows = finished = 0
    while finished < len(handles) and rows < most:
        ring, end = _at(handles[finished], RING), ends[finished]
        if not _stage_rows(batch, pieces, staged, ring, end):
            break
        if batch.kept and not _list_segments(batch, table, ring, end):
            break
        while first < ring.rows and rows < most:
            window = _at(table + 4 * (WINDOWS_AT + rows * _WINDOW_FLOATS), WINDOW)
            window.columns = ring.columns + 4 * first * ring.slots * batch.kept
            window.oldest, window.slots = (end // batch.stride - batch.columns) % ring.slots, ring.slots
            first, rows = first + 1, rows + 1
        if first == ring.rows:
            first, finished = 0, finished + 1

    counts = _at(table, COUNTS)
    counts.rows, counts.segments = rows, batch.segments
    _add_pieces(batch, pieces, batch.table, 0, WINDOWS_AT + rows * _WINDOW_FLOATS)
    _add_pieces(batch, pieces, batch.table + 4 * SEGMENTS_AT, SEGMENTS_AT, batch.segments * _SEGMENT_FLOATS)
    return rows, finished, first
