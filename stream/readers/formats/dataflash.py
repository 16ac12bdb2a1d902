"""An ArduPilot DataFlash log, binary or text, and the CSV that pymavlink's `mavlogdump` writes of one.

pymavlink says what each message's format, scale and units mean. Its own readers need a file on disk, print
as they go and make an object of every message, so the messages are found here and decoded a type at a time.
"""

import io
import re
import struct
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..recording import Channel, Recording, Unreadable
from ..source import Source
from ..tables.heading import Heading
from ..tables.sheet import Row
from ..tables.stamps import TimeColumn
from ..topics import Topic, damage_notes, recording_of_topics
from .plain import read_timed, recording_of_export

Columns = dict[str, NDArray]

# The fields that measure an actuator or an engine. Before version 4, each ESC had a message of its own.
_SENSORS = re.compile(
    r"C?ESC\d*\.(?:RPM|Volt(?:age)?|Curr|Temp|MotTemp)|RPM\.(?:rpm\d|RPM)|CSRV\.(?:Pos|Force|Speed|V|A|MotT)"
    r"|EFI\.(?:Rpm|IMP|IMT|ECT|OilP|OilT|FP|FCR)|ECYL?\d*\.(?:CHT|EGT)2?"
)
_CLOCKS = {"TimeUS": 1e-6, "TimeMS": 1e-3}
_OWN_CLOCK = re.compile(r"(?i)time ?[um]s")
_INSTANCES = (
    "Instance",
    "Inst",
    "I",
    "Id",
    "IMU",
    "C",
)  # for an export, which does not say which field it is
_TELLING = {"ESC": "CTot", "CSRV": "Force", "EFI": "OilP", "ECYL": "IgnT"}  # a field of that type alone
_ABOUT_THE_LOG = ("FMT", "FMTU", "UNIT", "MULT", "PARM")
_TEXT = "anNZM"  # the formats that a text log does not write as one number
_START = b"\xa3\x95"
_FMT, _FMT_BYTES = 0x80, 89
_FIRST_FMT = re.compile(rb"(?:^|[\r\n])(?:\xef\xbb\xbf)?\"?FMT\"?[,;\t] ?\"?\d+\"?[,;\t] ?\"?\d+\"?[,;\t]")
_GPS_EPOCH_S = 315_964_800 - 18  # 1980-01-06, less the leap seconds that GPS has not had


def is_dataflash(source: Source) -> bool:
    return source.start.startswith(_START + bytes([_FMT])) or _START + b"\x80\x80YFMT\0" in source.start


def is_dataflash_text(source: Source) -> bool:
    return bool(_FIRST_FMT.search(source.start[:8192].replace(b"\0", b"").lstrip(b"\xff\xfe")))


def read_dataflash(source: Source) -> Recording:
    formats, offsets, damaged = _find_messages(source.content)
    notes = damage_notes(damaged, len(source.content))
    messages = {form: _decoded(form, source.content, offsets[number]) for number, form in formats.items()}
    return _recording(messages, {}, notes)


def read_dataflash_text(source: Source) -> Recording:
    formats: dict[str, Any] = {}
    bodies: dict[str, bytearray] = defaultdict(bytearray)
    lines: dict[str, array] = defaultdict(lambda: array("q"))
    damaged, notes, count = [], [], 0
    for count, line in enumerate(io.TextIOWrapper(io.BytesIO(source.content), "utf-8-sig", "replace"), 1):
        name, *cells = line.replace("\t", ",").replace(";", ",").replace('"', "").strip(", \n\x1a").split(",")
        if not line.endswith("\n"):
            notes += ["The file is cut short: its last line has no end."] if name.strip("\0") else []
        elif name == "FMT" and len(cells) > 4 and re.fullmatch(r" ?[0-9]{1,3}", cells[0]):
            kind, _, named, letters, *columns = map(str.strip, cells)
            if form := _format(int(kind), named, letters, ",".join(columns)):
                formats.setdefault(named, form)
        # Text may hold commas, or be empty.
        elif (form := formats.get(name)) and (len(cells) == len(form.columns) or form.format[-1] in _TEXT):
            bodies[name] += f"{','.join(['0', *cells[: len(form.columns)]])}\n".encode()
            lines[name].append(count)
        elif name not in ("", "FMT") and not (form and "a" in form.format):
            damaged.append(count)
    if 2 * len(damaged) > count:
        raise Unreadable(f"mostly damaged: {len(damaged):,} of its {count:,} lines hold no message")
    if damaged:
        notes.insert(0, f"Damaged lines left out: {len(damaged):,}, the first being line {damaged[0]}.")
    messages = {formats[name]: _parsed(formats[name], bodies.pop(name)) for name in lines}
    return _recording(messages, {name: np.array(own, np.intp) for name, own in lines.items()}, tuple(notes))


def _library() -> Any:
    try:
        from pymavlink import DFReader
    except ImportError:
        raise Unreadable(
            "an ArduPilot DataFlash log, which needs pymavlink: pip install 'aeromon[ardupilot]'"
        ) from None
    return DFReader


def _format(number: int, name: str, letters: str, columns: str) -> Any:
    """None for a definition that is damaged."""
    library, names = _library(), columns.split(",")
    is_sound = (
        len(set(names)) == len(names) == len(letters) and set(letters) <= library.FORMAT_TO_STRUCT.keys()
    )
    if not is_sound or not re.fullmatch(r"\w+", name):
        return None
    form = library.DFFormat(number, name, 0, letters, columns)
    form.len = 3 + struct.calcsize(form.msg_struct)
    return form


def _find_messages(content: bytes) -> tuple[dict[int, Any], dict[int, array], list[tuple[int, int]]]:
    """The formats, the offsets of each one's messages, and the stretches of damage."""
    formats: dict[int, Any] = {}
    offsets: dict[int, array] = defaultdict(lambda: array("q"))
    lengths, damaged = {_FMT: _FMT_BYTES}, []
    at, size, sound_until = content.find(_START), len(content), 0
    while 0 <= at < size - 2:
        number = content[at + 2]
        end = at + lengths.get(number, size + 1)
        # A message that no other follows may have been overwritten in part.
        if end > size or not (content.startswith(_START, end) or end + 2 > size):
            at = content.find(_START, at + 1)
            continue
        if number == _FMT:
            kind, length, *texts = struct.unpack_from("BB4s16s64s", content, at + 3)
            form = _format(kind, *(text.partition(b"\0")[0].decode("latin-1") for text in texts))
            if length >= 3 and kind not in formats and kind != _FMT:
                lengths[kind] = length
                formats |= {kind: form} if form and form.len == length else {}
        else:
            offsets[number].append(at)
        if at > sound_until:
            damaged.append((sound_until, at))
        at = sound_until = end
    return formats, offsets, damaged + ([(sound_until, size)] if sound_until < size else [])


def _decoded(form: Any, content: bytes, offsets: array) -> Columns:
    codes = re.findall(r"\d*\D", form.msg_struct[1:])
    record = np.dtype(
        [
            (name, f"S{code[:-1]}" if code.endswith("s") else f"<{code}")
            for name, code in zip(form.columns, codes, strict=True)
        ]
    )
    # A view with a record at every byte, from which the real ones are taken.
    everywhere = np.ndarray(max(0, len(content) - record.itemsize + 1), record, content, strides=(1,))
    records = everywhere[np.array(offsets, np.intp) + 3]
    return {
        name: records[name] * scale if scale else records[name]
        for name, scale in zip(form.columns, form.msg_mults, strict=True)
    }


def _parsed(form: Any, body: bytearray) -> Columns:
    """Values in text are already scaled. Each line begins with a cell of its own, so that none is empty."""
    import pandas as pd

    texts = [name for name, letter in zip(form.columns, form.format, strict=True) if letter in _TEXT]
    frame = pd.read_csv(
        io.BytesIO(body.replace(b"\0", b"?")),
        names=[0, *form.columns],
        dtype=dict.fromkeys(texts, object),
        skipinitialspace=True,
        low_memory=False,
    )
    return {
        name: np.array([str(cell)[:64].encode() for cell in frame[name].fillna("")], "S")
        if name in texts
        else pd.to_numeric(frame[name], errors="coerce").to_numpy(np.float64)
        for name in form.columns
    }


def _recording(
    messages: dict[Any, Columns], rows: dict[str, NDArray[np.intp]], notes: tuple[str, ...]
) -> Recording:
    by_name = {form.name: columns for form, columns in messages.items()}
    _set_units({form.type: form for form in messages}, by_name)
    topics = [
        topic
        for form, columns in messages.items()
        if form.name not in _ABOUT_THE_LOG and by_name[form.name] is columns
        for topic in _topics(form, columns, rows.get(form.name))
    ]
    return recording_of_topics(topics, notes, _epoch_s(by_name.get("GPS", {})))


def _set_units(formats: dict[int, Any], messages: dict[str, Columns]) -> None:
    def entries(name: str, kinds: str, *fields: str) -> Iterator[tuple]:
        columns = [messages.get(name, {}).get(field, np.empty(0)) for field in fields]
        if all(
            (column.dtype.kind == "S") == (kind == "S") for column, kind in zip(columns, kinds, strict=True)
        ):
            yield from (
                entry
                for entry in zip(*(column.tolist() for column in columns), strict=False)
                if 0 <= entry[0] < 256
            )

    units = {
        chr(int(letter)): label.decode("latin-1") for letter, label in entries("UNIT", "nS", "Id", "Label")
    }
    scales = {
        chr(int(letter)): float(f"{scale:.7g}") for letter, scale in entries("MULT", "nn", "Id", "Mult")
    }
    for number, unit_letters, scale_letters in entries("FMTU", "nSS", "FmtType", "UnitIds", "MultIds"):
        if (form := formats.get(number)) and len(unit_letters) == len(scale_letters) == len(form.columns):
            form.set_unit_ids(unit_letters.decode("latin-1"), units)
            form.set_mult_ids(scale_letters.decode("latin-1"), scales)


def _stamps(columns: Columns) -> NDArray[np.float64] | None:
    clocks = (name for name in _CLOCKS if name in columns and columns[name].dtype.kind != "S")
    return next((columns[name] * np.float64(_CLOCKS[name]) for name in clocks), None)


def _topics(form: Any, columns: Columns, rows: NDArray[np.intp] | None) -> list[Topic]:
    # An old GPS message's `TimeMS` is the time of the week.
    if (stamps := _stamps(columns)) is None or "Week" in columns:
        return []
    fields = {
        Channel(name := f"{form.name}.{field}", form.get_unit(field), bool(_SENSORS.fullmatch(name))): values
        for field, values in columns.items()
        if values.dtype.kind != "S" and field not in (*_CLOCKS, form.instance_field)
    }
    topic = Topic(re.sub(r"(?<=ESC)\d+", "", form.name), stamps, fields, rows)
    numbers = columns.get(form.instance_field)
    if numbers is None:
        return [topic]
    return [] if numbers.dtype.kind == "S" else topic.instances(numbers, form.name)


def _epoch_s(gps: Columns) -> float | None:
    stamps = _stamps(gps)
    if stamps is None or not all(name in gps and gps[name].dtype.kind != "S" for name in ("GWk", "GMS")):
        return None
    offsets = (gps["GWk"] * 604_800.0 + gps["GMS"] / 1000 - stamps)[gps["GWk"] > 0]
    return _GPS_EPOCH_S + float(np.median(offsets)) if len(offsets) else None


def is_mavlogdump(source: Source) -> bool:
    return _csv_names(source) is not None


def read_mavlogdump(source: Source) -> Recording:
    heading = _csv_heading(source)
    # The message's own clock is no candidate for the table's.
    names = replace(
        heading.names,
        cells=tuple("own" if _OWN_CLOCK.fullmatch(name) else name for name in heading.names.cells),
    )
    clocks = [i for i, name in enumerate(heading.names.cells) if _OWN_CLOCK.fullmatch(name)]
    return recording_of_export(read_timed(source.sheet, names, text=clocks), heading, _INSTANCES)


def mavlogdump_heading(source: Source) -> Heading:
    heading = _csv_heading(source)
    if set(_INSTANCES) & set(heading.names.cells):
        raise Unreadable("its rows take turns among several instances, so it can be read only as a whole")
    return heading


def _csv_names(source: Source) -> Row | None:
    rows = (row for row in source.sheet.head if "timestamp" in map(str.lower, row.cells))
    return next((row for row in rows if any(map(_OWN_CLOCK.fullmatch, row.cells))), None)


def _csv_heading(source: Source) -> Heading:
    """An export holds one type. If that has no sensors, it was exported for its own sake and is monitored."""
    names = _csv_names(source)
    assert names is not None
    time = [name.lower() for name in names.cells].index("timestamp")
    fields = {
        i: name for i, name in enumerate(names.cells) if name and i != time and not _OWN_CLOCK.fullmatch(name)
    }
    kind = next((kind for kind, field in _TELLING.items() if field in names.cells), "")
    sensors = {name for name in fields.values() if _SENSORS.fullmatch(f"{kind}.{name}")}
    pulses = {
        name: "us" for name in fields.values() if re.fullmatch(r"(?i)C(?:h|han)?\d+", name)
    }  # to servos
    channels = {
        i: Channel(name, pulses.get(name, ""), name in sensors or not sensors) for i, name in fields.items()
    }
    return Heading(names, TimeColumn(time, names.cells[time]), channels)
