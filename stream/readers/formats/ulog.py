"""A PX4 ULog file, read by pyulog, and the CSV that pyulog's `ulog2csv` writes for one topic of it.

pyulog stops in silence at some kinds of damage, and unrolls whatever a format declares. So it is given only
the messages that are sound.
"""

import io
import re
import struct
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..recording import Channel, Recording, Unreadable
from ..source import Source
from ..tables.heading import Heading
from ..tables.numerals import read_numbers
from ..tables.sheet import Row
from ..tables.stamps import TimeColumn
from ..topics import Topic, damage_notes, recording_of_topics
from .plain import read_timed, recording_of_export

# The fields that measure an actuator or an engine, with the units of PX4's message definitions.
_SENSORS = {
    "esc_rpm": "rpm", "esc_current": "A", "esc_voltage": "V", "esc_temperature": "°C",
    "motor_temperature": "°C", "rpm": "rpm", "rpm_estimate": "rpm", "indicated_frequency_rpm": "rpm",
    "engine_speed_rpm": "rpm", "intake_manifold_pressure_kpa": "kPa", "intake_manifold_temperature": "K",
    "coolant_temperature": "K", "oil_pressure": "kPa", "oil_temperature": "K", "fuel_pressure": "kPa",
    "fuel_consumption_rate_cm3pm": "cm3/min", "cylinder_head_temperature": "K",
    "exhaust_gas_temperature": "K",
    "servo_position": "", "servo_force": "", "servo_speed": "", "servo_current": "A", "servo_voltage": "V",
    "servo_temperature": "",
}  # fmt: skip
_COMMANDS = re.compile(r"setpoint|command|control|_test")
_PX4_FIELD = re.compile(
    r"(?i)\w+\[\d+\](?:\.[\w ]+)?|timestamp_sample|device_id|rpm_estimate|(?:engine_speed|\w+_frequency)_rpm"
)
_GPS_TOPICS = ("vehicle_gps_position", "sensor_gps")
_HEAD_BYTES = 16
_KINDS = frozenset(b"BFIMPQARDLCSO")
_HEADER = struct.Struct("<HBH")  # a message's size and kind and, in a data message, its subscription
_FORMAT = re.compile(rb"\w+:(?:\w+(?:\[\d{1,9}\])? \w+;?)*+")
_NEXT = re.compile(rb"(?s)(?=..[DAF])")
_MAX_FIELDS = 200_000  # over all subscriptions; a full log has some 10,000
_MAX_DEPTH = 16  # of types within types


def is_ulog(source: Source) -> bool:
    return source.start.startswith((b"ULog\x01\x12\x35", b"ULogEnc"))


def read_ulog(source: Source) -> Recording:
    from pyulog import ULog

    if source.content.startswith(b"ULogEnc"):
        raise Unreadable("an encrypted ULog; decrypt it with PX4's tools")
    sound, damaged = _Screen(source.content).sound()
    notes = damage_notes(damaged, len(source.content))
    try:
        log = ULog(io.BytesIO(sound))
    except Exception as error:  # its own kinds of exception differ between releases
        raise Unreadable(f"the ULog is damaged, or of a newer kind ({error})") from None
    if log.dropouts:
        lost_s = sum(dropout.duration for dropout in log.dropouts) / 1000
        notes += (f"Dropouts that the logger reports: {len(log.dropouts)}, of {lost_s:g} s in all.",)
    return recording_of_topics(map(_topic, log.data_list), notes, _epoch_s(log.data_list))


def _topic(dataset: Any) -> Topic:
    prefix = f"{dataset.name}_{dataset.multi_id}" if dataset.multi_id else dataset.name
    is_feedback = not _COMMANDS.search(dataset.name)
    fields = {
        Channel(f"{prefix}.{name}", _unit(name) or "", is_feedback and _unit(name) is not None): dataset.data[
            name
        ]
        for name in (field.field_name for field in dataset.field_data if field.type_str != "char")
        if not _is_clock(name) and "_padding" not in name
    }
    return Topic(dataset.name, dataset.data["timestamp"] / 1e6, fields)


def _unit(field: str) -> str | None:
    """None for a field that is no sensor."""
    return _SENSORS.get(field.rpartition(".")[2].partition("[")[0].lower().replace(" ", "_"))


def _is_clock(field: str) -> bool:
    return field.rpartition(".")[2].lower().startswith("timestamp")


def _epoch_s(datasets: list[Any]) -> float | None:
    for data in (dataset.data for dataset in datasets if dataset.name in _GPS_TOPICS):
        if "time_utc_usec" in data and (fixed := data["time_utc_usec"] > 0).any():
            return float(np.median(data["time_utc_usec"][fixed] / 1e6 - data["timestamp"][fixed] / 1e6))
    return None


class _Screen:
    """Follows a file's messages by their sizes, and finds the next sound one after damage."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._formats: dict[str, list[tuple[str, int, str]]] = {}
        self._extents: dict[str, tuple[int, int]] = {}
        self._sizes: dict[int, range] = {}  # of each subscription's messages, with or without last padding
        self._topics: set[bytes] = set()
        self._fields = 0

    def sound(self) -> tuple[bytes, list[tuple[int, int]]]:
        """The file with only the messages that are wanted and whole, and the stretches of damage."""
        content, size = self._content, len(self._content)
        flags, formats, kept, damaged = b"", bytearray(), bytearray(), []
        at, lost_from = _HEAD_BYTES, None
        while at + _HEADER.size <= size:
            length, kind, number = _HEADER.unpack_from(content, at)
            end = at + 3 + length
            # A message that no other follows may have been overwritten in part.
            is_whole = end <= size and (end + 3 > size or content[end + 2] in _KINDS) and kind in _KINDS
            message = content[at:end] if is_whole and kind != ord("D") else b""
            if is_whole and kind == ord("D") and length in self._sizes.get(number, ()):
                kept += content[at:end]
            elif message and kind == ord("F") and self._defines(message):
                formats += message
            elif message and (
                (kind == ord("A") and self._subscribes(message)) or (kind == ord("O") and length == 2)
            ):
                kept += message
            elif message and kind == ord("B") and at == _HEAD_BYTES and length >= 40:
                flags = b"\x28\x00B" + message[3:19] + bytes(24)  # without offsets, which no longer hold
            elif not message or kind in b"AF" or lost_from is not None:
                lost_from = at if lost_from is None else lost_from
                at = found.start() if (found := _NEXT.search(content, at + 1)) else size
                continue
            if lost_from is not None:
                damaged.append((lost_from, at))
            at, lost_from = end, None
        if lost_from is not None or at < size:
            damaged.append((at if lost_from is None else lost_from, size))
        if not self._sizes:
            raise Unreadable("a ULog that is damaged or cut short before its first sample")
        return b"".join([content[:7], b"\x01", content[8:_HEAD_BYTES], flags, formats, kept]), damaged

    def _defines(self, message: bytes) -> bool:
        from pyulog import ULog

        if not _FORMAT.fullmatch(message, 3):
            return False
        try:
            declared = ULog.MessageFormat(message[3:], None)
        except (ValueError, IndexError) as error:
            raise Unreadable(f"a ULog with an impossible message format ({error})") from None
        return self._formats.setdefault(declared.name, declared.fields) is declared.fields

    def _subscribes(self, message: bytes) -> bool:
        name, number = message[6:].decode(errors="replace"), int.from_bytes(message[4:6], "little")
        fields = self._formats.get(name, [])
        names = [field for _, _, field in fields]
        is_new = number not in self._sizes and message[3:4] + message[6:] not in self._topics
        if not is_new or ("uint64_t", 0, "timestamp") not in fields or len(set(names)) < len(names):
            return False
        with suppress(KeyError):  # the format of a type within it was lost
            count, size = self._extent(name, 0)
            self._fields += count
            if size > 0xFFFF or self._fields > _MAX_FIELDS:
                raise Unreadable(f"a ULog that declares more fields than a log can hold, in {name[:60]!r}")
            padding = max(fields[-1][1], 1) if names[-1].startswith("_padding") else 0
            self._sizes[number] = range(2 + size - padding, 2 + size + 1)
            self._topics.add(message[3:4] + message[6:])
            return True
        return False

    def _extent(self, kind: str, depth: int) -> tuple[int, int]:
        """How many fields a type unrolls to, itself included, and its size."""
        from pyulog import ULog

        if kind not in self._formats:
            return 1, ULog.get_field_size(kind)
        if depth > _MAX_DEPTH:
            raise Unreadable(f"a ULog whose type {kind[:60]!r} holds itself")
        if kind not in self._extents:
            parts = [(max(n, 1), *self._extent(inner, depth + 1)) for inner, n, _ in self._formats[kind]]
            self._extents[kind] = (
                1 + sum(n * count for n, count, _ in parts),
                sum(n * size for n, _, size in parts),
            )
        return self._extents[kind]


def is_ulog_csv(source: Source) -> bool:
    return _csv_names(source) is not None


def read_ulog_csv(source: Source) -> Recording:
    heading = ulog_csv_heading(source)
    cells = (
        f"{name} (us)" if i == heading.time.index else name for i, name in enumerate(heading.names.cells)
    )
    timed = read_timed(source.sheet, replace(heading.names, cells=tuple(cells)))
    return recording_of_export(timed, heading)


def ulog_csv_heading(source: Source) -> Heading:
    """A topic without sensors was exported for its own sake, so all of it is monitored."""
    names = _csv_names(source)
    assert names is not None
    time = [name.lower() for name in names.cells].index("timestamp")
    units = {i: _unit(name) for i, name in enumerate(names.cells) if name and not _is_clock(name)}
    has_sensors = any(unit is not None for unit in units.values())
    channels = {
        i: Channel(names.cells[i], unit or "", unit is not None or not has_sensors)
        for i, unit in units.items()
    }
    return Heading(names, TimeColumn(time, names.cells[time], "us"), channels)


def _csv_names(source: Source) -> Row | None:
    """PX4's names beside a `timestamp` that counts microseconds since the boot."""
    head = source.sheet.head
    rows = (row for row in head if "timestamp" in map(str.lower, row.cells))
    names = next((row for row in rows if any(map(_PX4_FIELD.fullmatch, row.cells))), None)
    if names is None:
        return None
    time = [name.lower() for name in names.cells].index("timestamp")
    stamps = np.array(
        read_numbers([row.cell(time) for row in head if row.line > names.line], source.sheet.mark or ".")
    )
    stamps = stamps[np.isfinite(stamps)]
    is_boot_time = len(stamps) > 1 and np.median(stamps) < 6e11 and np.median(np.abs(np.diff(stamps))) >= 100
    return names if is_boot_time and not (stamps % 1).any() else None
