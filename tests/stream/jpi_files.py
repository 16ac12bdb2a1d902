"""JPI downloads of our own making. A row gives each slot's value, or None for no reading."""

import struct
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import xor

HIGH = {**{low: 48 + low for low in range(8)}, **{low: 32 + low for low in range(24, 32)}}
HIGH |= {41: 42, 43: 44, 78: 79}
MARK = 16
# Four EGTs and CHTs; oil temperature, RPM, fuel flow, oil pressure and MAP; everything in Fahrenheit.
FLAGS = (0x783D, 0x7C10, 0, 0x2000, 0)
STARTED = datetime(2025, 6, 14, 9, 30, 12)


@dataclass(frozen=True)
class Monitor:
    model: int = 930
    width: int = 2
    summed: bool = True
    head_bytes: int = 29
    fuel_unit: int = 0

    def sealed(self, body):
        return body + bytes([-sum(body) % 256 if self.summed else reduce(xor, body)])

    def flight(self, number, rows, interval=6, flags=FLAGS, started=STARTED):
        date = started and (started.year - 2000) << 9 | started.month << 5 | started.day
        time = started and started.hour << 11 | started.minute << 5 | started.second // 2
        middle = struct.pack(">5H", *flags).ljust(64, b"\0")[: self.head_bytes - 11]
        head = struct.pack(">H", number) + middle + struct.pack(">4H", 120, interval, date or 0, time or 0)
        return self.sealed(head) + b"".join(self.records(rows))

    def records(self, rows):
        values = dict.fromkeys(range(128), 240) | ({} if self.model in (760, 960) else {30: 0})
        repeats = 0
        for place, row in enumerate(rows):
            if 0 < place < len(rows) - 1 and row == rows[place - 1] and repeats < 255:
                repeats += 1
                continue
            changes, negative = {}, set()
            for slot, value in row.items():
                if value is None:
                    changes[slot] = 0
                    continue
                high, low = divmod(abs(value - values[slot]), 256)
                changes |= ({slot: low} if low else {}) | ({HIGH[slot]: high} if high else {})
                negative |= {slot} if value < values[slot] else set()
                values[slot] = value
            groups = sorted({slot // 8 for slot in {*changes, *negative}})
            mask = sum(1 << group for group in groups).to_bytes(self.width, "big")
            names = [_bits(changes, group) for group in groups]
            signs = [_bits(negative, group) for group in groups if group not in (6, 7)]
            yield self.sealed(2 * mask + bytes([repeats, *names, *signs, *map(changes.get, sorted(changes))]))
            repeats = 0

    def download(self, *flights):
        first, second = struct.unpack_from(">2H", flights[0], 2) if flights else FLAGS[:2]
        lines = [
            "U,N12345",
            "A, 150, 120, 500, 450, 60, 1650, 245, 999999999",
            f"F,{self.fuel_unit},50,0,2900,2900",
            f"C,{self.model},{first},{second}, 1552, 281",
            *["P, 2"] * (self.width == 2),
            *(f"D, {int.from_bytes(flight[:2], 'big')}, {(len(flight) + 1) // 2}" for flight in flights),
            "L, 1",
        ]
        text = b"".join(b"$%s*%02X\r\n" % (line, reduce(xor, line)) for line in map(str.encode, lines))
        padded = (flight + b"\x01" * (self.width == 1 and len(flight) % 2) for flight in flights)
        return text + b"".join(padded) + b"$E,4*5D\r\n" + bytes(range(256))


def _bits(slots, group):
    return sum(1 << slot % 8 for slot in slots if slot // 8 == group)


EDM930, EDM700 = Monitor(), Monitor(700, width=1, summed=False, head_bytes=15)
