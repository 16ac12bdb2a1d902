"""The records of a JPI download, in compiled code.

A record holds the changes since the row before. In order, it has a mask of groups, twice; a count of
repeats of the row before; for each group, a byte that names its slots; for each group but 6 and 7, a byte
of signs; a byte of change for each slot named; and a checksum. Slot = 8 × group + bit.

`width` is the size of the mask in bytes, and `summed` says whether a checksum is a sum or an XOR.
Compiled code checks no bounds, so no byte of a record is read until `record_end` has vouched for it.
"""

import numpy as np
from numpy.typing import NDArray

from ...simulators.compiled import compiled

Bytes = NDArray[np.uint8]

SLOTS = 128
_UNSIGNED_GROUPS = 0b1100_0000
_SHORTEST_HEAD, _LONGEST_HEAD = 15, 63  # bytes; those seen have 15, 19 and 29
_ONES = np.array([byte.bit_count() for byte in range(256)])
# The slot that each slot changes: a high byte changes that of its low byte, and any other its own.
_LOW = np.arange(SLOTS)
_LOW[48:56], _LOW[56:64], _LOW[[42, 44, 79]] = range(8), range(24, 32), (41, 43, 78)
# For each group, the slots whose sign may be that of a high byte alone. Group 10 has the position.
_SIGNED_FOR_HIGH = np.array([255, 0, 0, 255, 0, 0b1010, 0, 0, 0, 0b0100_0000, 0b1100_0000, 0, 0, 0, 0, 0])
# One damaged record in 256 passes its checksum, and the damage then shows only in one that follows.
_DOUBTED = 2
_WINDOWS, _WINDOW_BYTES = 64, 1024


@compiled()
def _holds(data: Bytes, start: int, end: int, summed: bool) -> bool:
    check = 0
    for at in range(start, end):
        check = check + data[at] if summed else check ^ data[at]
    return check % 256 == 0


@compiled()
def _number(data: Bytes, at: int, width: int) -> int:
    return data[at] * 256 + data[at + 1] if width == 2 else data[at] + 0


@compiled()
def record_end(data: Bytes, start: int, width: int, summed: bool) -> int:
    """Where the record at `start` ends, or 0 if no whole record with a right checksum is there."""
    names = start + 2 * width + 1
    if names >= len(data):
        return 0
    mask = _number(data, start, width)
    if mask != _number(data, start + width, width):
        return 0
    groups = _ONES[mask & 255] + _ONES[mask >> 8]
    end = names + 2 * groups - _ONES[mask & _UNSIGNED_GROUPS] + 1
    if end > len(data):
        return 0
    erased = mask & 255 == 255 and data[names - 1] == 255  # erased memory is all ones, and XORs to 0
    for at in range(names, names + groups):
        end += _ONES[data[at]]
        erased &= data[at] == 255
    return end if end <= len(data) and not erased and _holds(data, start, end, summed) else 0


@compiled()
def _is_blank(data: Bytes, start: int, width: int) -> bool:
    return _number(data, start, width) == 0 and data[start + 2 * width] == 0


@compiled()
def intact_share(data: Bytes, width: int, summed: bool) -> float:
    """The share of the bytes that lie in records, judged on evenly spaced windows."""
    intact = seen = at = 0
    for start in range(0, len(data), max(_WINDOW_BYTES, len(data) // _WINDOWS)):
        at = max(at, start)
        while at < min(start + _WINDOW_BYTES, len(data)):
            end = record_end(data, at, width, summed)
            size = end - at if end and not _is_blank(data, at, width) else 0
            intact += size
            seen += max(size, 1)
            at += max(size, 1)
    return intact / max(seen, 1)


@compiled()
def find_head(
    data: Bytes, first: int, last: int, known: NDArray[np.bool_], least: int, width: int, summed: bool
) -> tuple[int, int]:
    """The start and end of the first flight's head that starts from `first` to `last`, or two zeros.

    `known[i]` says which values are expected of a head's word i, and at least `least` words must have one.
    The head ends where its checksum holds and a record begins. So does a record, which is no head.
    """
    for start in range(max(first, 0), min(last, len(data) - _SHORTEST_HEAD) + 1):
        expected = 0
        for word in range(len(known)):
            expected += known[word, _number(data, start + 2 * word, 2)]
        if expected < least or record_end(data, start, width, summed):
            continue
        for end in range(start + _SHORTEST_HEAD, start + _LONGEST_HEAD + 1):
            begins = record_end(data, end, width, summed) and _number(data, end, width)
            if begins and _holds(data, start, end, summed):
                return start, end
    return 0, 0


@compiled()
def _has_stray_sign(data: Bytes, start: int, width: int) -> bool:
    """Whether a record subtracts from a slot that it does not change, which no recorder does."""
    mask, names = _number(data, start, width), start + 2 * width + 1
    signs = names + _ONES[mask & 255] + _ONES[mask >> 8]
    for group in range(len(_SIGNED_FOR_HIGH)):
        signed = (mask & ~_UNSIGNED_GROUPS) >> group & 1
        if signed and data[signs] & ~(data[names] | _SIGNED_FOR_HIGH[group]):
            return True
        names, signs = names + (mask >> group & 1), signs + signed
    return False


@compiled()
def measure(data: Bytes, length: int, width: int, summed: bool) -> tuple[int, int]:
    """How many rows of a flight can be trusted, and how many bytes their records take.

    `data` runs from its first record to the end of the file. It should take `length` bytes, or one less.
    """
    records = data[:length]
    rows = at = count = 0
    before = np.zeros((_DOUBTED, 2), np.int64)  # the rows and bytes before each of the latest records
    suspect, suspected, malformed = (0, 0), False, False
    while at < len(records):
        end = record_end(records, at, width, summed)
        if not end:
            break
        mask, repeats = _number(records, at, width), records[at + 2 * width] + 0
        # A record that has lost a zero may keep its checksum, and then seems to repeat a row. If a byte
        # is missing, it is from the first such record with a stray sign, or else from any of them.
        if repeats and not malformed:
            malformed = _has_stray_sign(records, at, width)
            if malformed or not suspected:
                suspect, suspected = (before[count % _DOUBTED, 0], before[count % _DOUBTED, 1]), True
        # Zeros pass for records, and a lost zero can shift many in a row, so neither kind is counted.
        if mask and not repeats:
            before[count % _DOUBTED, 0], before[count % _DOUBTED, 1] = rows, at
            count += 1
        rows += 1 + (repeats if rows else 0)
        at = end
    zeros_run_on = 4 <= at <= len(data) - 4 and not data[at - 4 : at + 4].any()
    # One byte short may be the rounding of the length, so it shows a loss only beside a malformed record.
    if (malformed and at < length) or (suspected and at == length - 2):
        return suspect
    if at >= length - 1 and not zeros_run_on:
        return rows, at
    return before[count % _DOUBTED, 0], before[count % _DOUBTED, 1]


@compiled()
def decode(
    data: Bytes,
    width: int,
    summed: bool,
    slots: NDArray[np.intp],
    values: NDArray[np.int64],
    valid: NDArray[np.bool_],
    out: NDArray[np.float32],
) -> NDArray[np.int64]:
    """Fill `out` with the readings of `slots`, row by row, and return how often each of all slots changed.

    `values` and `valid` are each slot's state, which begins as given.
    """
    changed = np.zeros(SLOTS, np.int64)
    signs = np.zeros(SLOTS // 8, np.uint8)
    row = start = 0
    while row < len(out):
        end = record_end(data, start, width, summed)
        if not end:
            break
        for _ in range(min(data[start + 2 * width], len(out) - row - 1) if row else 0):
            for column in range(len(slots)):
                out[row, column] = out[row - 1, column]
            row += 1
        mask, names = _number(data, start, width), start + 2 * width + 1
        at = names + _ONES[mask & 255] + _ONES[mask >> 8]
        for group in range(len(signs)):
            signed = (mask & ~_UNSIGNED_GROUPS) >> group & 1
            signs[group] = data[at] if signed else 0
            at += signed
        for group in range(len(signs)):
            if not mask >> group & 1:
                continue
            for bit in range(8):
                if data[names] >> bit & 1:
                    slot, change = 8 * group + bit, np.int64(data[at])
                    low = _LOW[slot]
                    # A change of 0 means no reading, unless the high byte, which comes later, has one.
                    if change or low == slot:
                        valid[low] = change != 0
                    changed[low] += change != 0
                    change *= 1 if low == slot else 256
                    values[low] += -change if signs[low // 8] >> low % 8 & 1 else change
                    at += 1
            names += 1
        for column, slot in enumerate(slots):
            out[row, column] = values[slot] if valid[slot] else np.nan
        row, start = row + 1, end
    return changed
