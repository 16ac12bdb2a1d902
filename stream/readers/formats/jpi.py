"""A download from a JPI engine monitor (EDM-700 to EDM-960): lines of text, then flights in binary.

Each flight is a head and then records. `jpi_records` reads those; it is imported only for such a file,
because it needs Numba.
"""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import xor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...block import AlarmLevel
from .. import limits
from ..recording import BLANK, Channel, Recording, Recordings, Unreadable
from ..source import Source
from .jpi_flight import (
    AIR_DEGREES,
    ENGINE_DEGREES,
    FLOW,
    FUEL,
    SINGLE,
    TWIN,
    JpiSensor,
    at_interval,
    is_between_marks,
    is_monitored,
)

_LINE = re.compile(rb"\$([A-DF-Z]),([^$*\r\n]{0,200})\*([0-9A-F]{2})\r?\n")
_MOST_TEXT_BYTES = 2 << 20  # a line for each of the 65,536 numbers that a flight can have
_END = b"$E,4*5D"
_TWINS = (760, 790, 960)
_ENGINE_IN_F, _AIR_IN_F = 28, 61  # bits of a flight's flags
_MARK_SLOT = 16
_POSITION_SLOTS = (81, 82, 86, 87)
_SETTING_CHANGES = 2  # an unused slot may be set once, by a low and a high byte
_LONGEST_INTERVAL_S, _USUAL_INTERVAL_S = 600, 6
_NO_ALARM = 9999  # it writes 999999999, or 0
_LISTED = 10


class Framing(NamedTuple):
    """The bytes in a record's mask, and whether its checksum is a sum or an XOR."""

    width: int
    summed: bool


# Protocol 2, and the older protocol in its earlier and later firmware.
_FRAMINGS = (Framing(2, True), Framing(1, False), Framing(1, True))


@dataclass(frozen=True)
class Preamble:
    """What the intact lines of text say. `lengths` are the number and bytes of each flight, in order.

    `alarms` are the numbers of the line `$A`.
    """

    size: int
    model: int | None
    flag_words: tuple[int, ...]
    fuel_unit: int | None
    lengths: tuple[tuple[int, int], ...]
    damaged_lines: tuple[int, ...]
    alarms: tuple[int, ...]


class Extent(NamedTuple):
    """Where a flight's head and its records start in the file, and where the records should end."""

    number: int
    start: int
    records: int
    end: int


def is_jpi(source: Source) -> bool:
    return len(_LINE.findall(source.start)) > 1


def read_jpi(source: Source) -> Recordings:
    """The flights are found at once, and each is decoded when it is asked for."""
    from .jpi_records import intact_share

    preamble = _read_preamble(source.content)
    end = source.content.rfind(_END, preamble.size)
    data = np.frombuffer(source.content, np.uint8)[: end if end > 0 else None]
    body = data[preamble.size :][: sum(length for _, length in preamble.lengths) or None]
    if not len(body):
        raise Unreadable("a JPI download that holds no flight")
    # The records show their framing better than the firmware's version, whose line may be damaged.
    share, framing = max((intact_share(body, *framing), framing) for framing in _FRAMINGS)
    if share < 0.5:
        raise Unreadable(
            f"a JPI download that is mostly damaged: about {1 - share:.0%} of its data fails the checksums; "
            "download it from the monitor again"
        )
    extents = list(_find_flights(data, preamble, framing))
    if not extents:
        raise Unreadable(
            "a JPI download in which the start of every flight is damaged or missing; "
            "download it from the monitor again"
        )
    numbers = [extent.number for extent in extents]
    notes = tuple(_download_notes(preamble, numbers))
    return Recordings(numbers, lambda place: _read_flight(data, extents[place], preamble, framing, notes))


def _read_preamble(content: bytes) -> Preamble:
    lines: dict[bytes, list[list[int]]] = defaultdict(list)
    size, count, damaged = 0, 0, []
    for line in _LINE.finditer(content, 0, _MOST_TEXT_BYTES):
        if reduce(xor, line[1] + b"," + line[2]) != int(line[3], 16):
            continue
        if line.start() > size:
            damaged.append(count + 1)
        count += content.count(b"\n", size, line.end())
        size = line.end()
        lines[line[1]].append([int(field) for field in re.findall(rb"\d+", line[2])])
        if line[1] == b"L":
            break
    configuration, fuel, alarms = (next(iter(lines[letter]), []) for letter in (b"C", b"F", b"A"))
    flights = (fields for fields in lines[b"D"] if len(fields) > 1 and fields[0] < 1 << 16)
    return Preamble(
        size,
        next(iter(configuration), None),
        tuple(word & 0xFFFF for word in configuration[1:3]),
        next(iter(fuel), None),
        tuple((number, min(2 * words, limits.MAX_BYTES)) for number, words, *_ in flights),
        tuple(damaged),
        tuple(alarms),
    )


def _find_flights(data: NDArray[np.uint8], preamble: Preamble, framing: Framing) -> Iterator[Extent]:
    """Each head is looked for where the listed lengths put it, and otherwise all the way from the last.

    A head shows itself by a listed number and by either of its first two flag words. One of these will do
    where a head is due, and elsewhere it takes two.
    """
    from .jpi_records import find_head

    known = np.zeros((3, 1 << 16), bool)
    lengths = defaultdict(list)
    for number, length in preamble.lengths:
        known[0, number] = True
        lengths[number].append(length)
    for place, word in enumerate(preamble.flag_words, 1):
        known[place, word] = True

    def next_head(since: int, due: int) -> tuple[int, int]:
        # Lengths are rounded up to whole words, so a flight may begin one byte early.
        head = find_head(data, max(since, due - 1), due, known, 1, *framing)
        return head if any(head) else find_head(data, since, len(data), known, 2, *framing)

    start, records = next_head(preamble.size, preamble.size)
    while records:
        number, *flag_words = struct.unpack_from(">3H", data.data, start)
        end = start + lengths[number].pop(0) if lengths[number] else 0
        end = end if end > records else 0
        known[0, number], known[(1, 2), flag_words] = bool(lengths[number]), True
        following = next_head(records, end or records)
        yield Extent(number, start, records, end or following[0] or len(data))
        start, records = following


def _download_notes(preamble: Preamble, found: Sequence[int]) -> Iterator[str]:
    if preamble.damaged_lines:
        yield f"Damaged lines at the top of the download were passed over: {_some(preamble.damaged_lines)}."
    if lost := sorted({number for number, _ in preamble.lengths}.difference(found)):
        yield f"Flights that the download lists, but that are empty, missing or damaged: {_some(lost)}."


def _some(numbers: Sequence[int]) -> str:
    more = f" and {len(numbers) - _LISTED} more" if numbers[_LISTED:] else ""
    return ", ".join(map(str, numbers[:_LISTED])) + more


def _read_flight(
    data: NDArray[np.uint8], extent: Extent, preamble: Preamble, framing: Framing, notes: tuple[str, ...]
) -> Recording:
    from .jpi_records import SLOTS, decode, measure

    # Heads differ in their middle. Each ends with a word to skip, these three words and a checksum.
    interval, date, time = struct.unpack_from(">3H", data.data, extent.records - 7)
    middle_words = (extent.records - extent.start - 11) // 2
    flag_words = struct.unpack_from(f">{middle_words}H", data.data, extent.start + 2)
    flags = sum(word << 16 * place for place, word in enumerate(flag_words))
    if not 0 < interval <= _LONGEST_INTERVAL_S:
        interval = _USUAL_INTERVAL_S
        notes += (f"The flight does not say how often it was recorded; the usual {interval} s is assumed.",)
    records = data[extent.records : extent.end]
    # Without the model, a twin shows in the first record, which names the group of its right CHTs.
    twin = preamble.model in _TWINS if preamble.model else data[extent.records + framing.width - 1] & 0x10
    sensors = TWIN if twin else SINGLE
    rows, size = map(int, measure(data[extent.records :], extent.end - extent.records, *framing))
    if rows < 2:
        raise Unreadable("too short a flight: fewer than two rows can be read")
    limits.check_size(rows, len(sensors))

    slots = np.array([*(sensor.slot for sensor in sensors), _MARK_SLOT])
    flagged = [sensor.flag is not None and bool(flags >> sensor.flag & 1) for sensor in sensors]
    values, valid = np.full(SLOTS, 240), np.zeros(SLOTS, bool)
    values[slots[:-1]], valid[slots[:-1]] = [sensor.start for sensor in sensors], flagged
    readings = np.empty((rows, len(slots)), np.float32)
    changed = decode(records, *framing, slots, values, valid, readings)

    units = _units(flags, middle_words, preamble.fuel_unit)
    channels = [Channel(s.name, units.get(s.unit, s.unit), is_monitored(s.name)) for s in sensors]
    columns = np.flatnonzero(changed[slots[:-1]])
    unread = {c: BLANK for i, c in enumerate(channels) if flagged[i] and i not in columns}
    notes += tuple(_unnamed_notes(changed, slots, {sensors[i].name for i in columns}))
    stamps = _stamps(readings[:, -1], interval)
    if (lost := extent.end - extent.records - size) > 1:  # one byte rounds the length up
        notes += (
            f"The flight is damaged or cut short after {stamps[-1]:.0f} s, at byte {extent.records + size} "
            f"of the file. The rest, about {lost / size * stamps[-1]:.0f} s, cannot be read.",
        )
    divisors = np.array([_divisor(sensors[i], preamble.fuel_unit) for i in columns], np.float32)
    samples, own = np.divide(readings[:, columns], divisors), tuple(channels[i] for i in columns)
    group, thinning = at_interval(float(interval), stamps, own, samples, np.arange(rows) + 1)
    started = _moment(date, time)
    time_cells = np.datetime64(started, "s") + stamps.astype("m8[s]") if started else None
    levels = tuple(_alarm_levels(preamble.alarms, own))
    return Recording((group,), notes + thinning, time_cells, started, unread, extent.number, levels)


def _alarm_levels(alarms: Sequence[int], channels: Sequence[Channel]) -> Iterator[AlarmLevel]:
    """The spread of the exhausts, the cooling rate and cold oil are advice to the pilot, and no limits."""
    if len(alarms) < 7:
        return
    high_volts, low_volts, _, head, _, inlet, oil = (
        float(n) if 0 < n < _NO_ALARM else None for n in alarms[:7]
    )
    levels = {
        r"BAT2?": (low_volts and low_volts / 10, high_volts and high_volts / 10),
        r"[LR]?C\d": (None, head),
        r"[LR]?T\d": (None, inlet),
        r"[LR]?OILT": (None, oil),
    }
    for channel in channels:
        yield from (
            (channel.name, *pair)
            for names, pair in levels.items()
            if any(pair) and re.fullmatch(names, channel.name)
        )


def _unnamed_notes(changes: NDArray[np.int64], slots: NDArray[np.intp], names: set[str]) -> Iterator[str]:
    """What the monitor records and no channel shows. `changes` has a count for every slot."""
    if unnamed := sorted({*np.flatnonzero(changes > _SETTING_CHANGES).tolist()} - {*slots, *_POSITION_SLOTS}):
        yield (
            "Some readings are not checked, because their sensors are not known, such as cylinders beyond "
            f"the sixth (the monitor's slots {_some(unnamed)}). An export from EzTrends names them."
        )
    if left_only := [name for name in ("CDT", "IAT") if f"L{name}" in names]:
        yield (
            f"The right engine is not checked for {' or '.join(left_only)}, because its place in a download "
            "is not known. An export from EzTrends names every sensor."
        )


def _units(flags: int, flag_words: int, fuel_unit: int | None) -> dict[str, str]:
    degrees = ("deg C", "deg F")
    return {
        ENGINE_DEGREES: degrees[flags >> _ENGINE_IN_F & 1],
        AIR_DEGREES: degrees[flags >> _AIR_IN_F & 1] if 16 * flag_words > _AIR_IN_F else "",
        FUEL: "gal" if fuel_unit == 0 else "",
        FLOW: "gal/h" if fuel_unit == 0 else "",
    }


def _divisor(sensor: JpiSensor, fuel_unit: int | None) -> int:
    """Fuel is in tenths only as gallons."""
    return 10 if sensor.in_tenths and not (fuel_unit and sensor.unit in (FUEL, FLOW)) else 1


def _stamps(readings: NDArray[np.float32], interval: int) -> NDArray[np.float64]:
    """Each row's time, by its mark. Rows come every second from a mark of 2 or 4 until one of 3 or 5."""
    marks = np.nan_to_num(readings).astype(np.int64) & 7
    steps = np.where(is_between_marks(np.isin(marks, (2, 4)), np.isin(marks, (3, 5))), 1.0, interval)
    return steps.cumsum() - steps


def _moment(date: int, time: int) -> datetime | None:
    try:
        return datetime(
            2000 + (date >> 9), date >> 5 & 15, date & 31, time >> 11, time >> 5 & 63, time % 32 * 2
        )
    except ValueError:  # a clock that was never set
        return None
