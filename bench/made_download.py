"""A JPI download of one made-up flight, flown again every day."""

import struct
from datetime import date, timedelta
from functools import reduce
from operator import xor

import numpy as np

from .traffic import made_flight

_FLIGHT_S = 5400
# For each channel of `made_flight`: its slot, that of its high byte, and the counts in one of its units.
_SLOTS = {
    "RPM": (41, 42, 1),
    "MAP": (40, None, 10),
    "Oil Press": (17, None, 1),
    "Oil Temp": (15, None, 1),
    **{f"EGT{i + 1}": (i, 48 + i, 1) for i in range(6)},
    **{f"CHT{i + 1}": (8 + i, None, 1) for i in range(6)},
}
_FLAGS = (0xF8FD, 0x7411, 0, 0x2000, 0)  # those sensors, in Fahrenheit
_START, _UNSIGNED = 240, 6  # every slot's first value, and the group of slots that has no signs


def made_download(flights: int) -> bytes:
    """An EDM-930's, with flights of an hour and a half at a row a second."""
    records, bodies = _records(), []
    for number in range(1, flights + 1):
        day = date(2022, 1, 1) + timedelta(number)
        packed = (day.year - 2000) << 9 | day.month << 5 | day.day
        bodies.append(_sealed(struct.pack(">6H10x3H", number, *_FLAGS, 1, packed, 10 << 11)) + records)
    listed = (f"D, {number}, {(len(body) + 1) // 2}" for number, body in enumerate(bodies, 1))
    lines = ["U,N0", "F,0,50,0,2900,2900", f"C,930,{_FLAGS[0]},{_FLAGS[1]},1552,281", "P, 2", *listed, "L, 1"]
    text = b"".join(b"$%s*%02X\r\n" % (line, reduce(xor, line)) for line in map(str.encode, lines))
    return text + b"".join(bodies) + b"$E,4*5D\r\n"


def _records() -> bytes:
    flight = made_flight(_FLIGHT_S)
    slots = [_SLOTS[name] for name in flight.channels]
    counts = np.round(flight.data * [per for *_, per in slots]).astype(int)
    records = []
    for row in np.diff(counts, axis=0, prepend=_START).tolist():
        changes, names, signs = dict[int, int](), [0] * 7, [0] * 7
        for (low, high, _), change in zip(slots, row, strict=True):
            signs[low // 8] |= (change < 0) << low % 8
            for slot, byte in zip((high, low), divmod(abs(change), 256), strict=True):
                if slot is not None and byte:
                    changes[slot] = byte
                    names[slot // 8] |= 1 << slot % 8
        groups = [group for group in range(7) if names[group] or signs[group]]
        mask = sum(1 << group for group in groups).to_bytes(2)
        body = [0, *(names[g] for g in groups), *(signs[g] for g in groups if g != _UNSIGNED)]
        records.append(_sealed(2 * mask + bytes([*body, *(changes[slot] for slot in sorted(changes))])))
    return b"".join(records)


def _sealed(body: bytes) -> bytes:
    return body + bytes([-sum(body) % 256])
