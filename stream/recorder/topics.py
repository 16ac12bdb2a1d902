"""One file's topics: each row of samples as a Protobuf message, events as JSON, and the steps for replay."""

import json
import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import msgpack
import numpy as np
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet
from mcap import records as mcap
from mcap.opcode import Opcode
from numpy.typing import NDArray

from ..block import Block
from .container import HEAD, MESSAGE, Draft
from .tape import Mark, Step, Timeline

REPLAY = "/aeromon/replay"
MAX_TOPICS = 0xFFFF
_LAST_S = 9e9  # nanoseconds since 1970 must fit 63 bits
_ONE_BYTE_TAGS = 15  # a wider row's fields are numbered after these, so that all its tags have one length
_JSON_TYPES = {str: "string", int: "number", float: "number"}

_Schema = tuple[str, str, bytes]  # its name, encoding and definition


def _first_field(width: int) -> int:
    return 1 if width <= _ONE_BYTE_TAGS else _ONE_BYTE_TAGS + 1


@lru_cache(maxsize=64)
def row_type(width: int) -> np.dtype:
    """A whole message record that holds so many floats."""
    cell = [("tag", "u1" if _first_field(width) == 1 else "<u2"), ("value", "<f4")]
    return np.dtype([("head", f"V{MESSAGE.size - 16}"), ("times", "<u8", (2,)), ("cells", cell, (width,))])


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _blank_row(channel: int, width: int) -> bytes:
    numbers = range(_first_field(width), _first_field(width) + width)
    cells = b"".join(_varint(number << 3 | 5) + bytes(4) for number in numbers)
    return MESSAGE.pack(Opcode.MESSAGE, MESSAGE.size - HEAD.size + len(cells), channel, 0, 0, 0) + cells


def _identifier(name: str) -> str:
    """Viewers read `/`, `.` and brackets as structure, and Protobuf allows no more than this."""
    return re.sub(r"^(?=\d)|[^A-Za-z0-9]+", "_", name)


def _protobuf(title: str, names: Sequence[str], kind: "FieldDescriptorProto.Type.ValueType") -> _Schema:
    files, taken = FileDescriptorSet(), set[str]()
    message = files.file.add(name=f"{title}.proto", package="aeromon").message_type.add(name=title)
    for place, name in enumerate(map(_identifier, names)):
        while (key := name.replace("_", "").lower()) in taken:  # Protobuf's own idea of a clash
            name += f"_{place + 1}"
        taken.add(key)
        number = _first_field(len(names)) + place
        message.field.add(name=name, number=number, type=kind, label=FieldDescriptorProto.LABEL_OPTIONAL)
    return f"aeromon.{title}", "protobuf", files.SerializeToString()


def _row_schema(channels: tuple[str, ...]) -> _Schema:
    """Foxglove knows a type by its name, so different rows have different names."""
    title = f"Row{zlib.crc32(repr(channels).encode()):08x}"
    return _protobuf(title, channels, FieldDescriptorProto.TYPE_FLOAT)


def _event_schema(mark: Mark) -> _Schema:
    keys = {key: {"type": _JSON_TYPES[type(value)]} for key, value in mark.value.items()}
    return f"aeromon.{mark.kind}", "jsonschema", json.dumps({"type": "object", "properties": keys}).encode()


def _nanoseconds(seconds: float) -> int:
    return int(1e9 * min(max(seconds, 0), _LAST_S))


@dataclass
class _Gathered:
    """One group's blocks, and when each begins."""

    place: int
    blocks: list[Block]
    starts: list[float]

    def times(self) -> NDArray[np.uint64]:
        table = np.array([self.starts, [b.dt for b in self.blocks], [len(b.data) for b in self.blocks]])
        rows = table[2].astype(np.intp)
        table[2] = rows.cumsum() - rows
        start, dt, first = table.repeat(rows, axis=1)
        seconds = start + dt * (np.arange(len(dt)) - first)
        return (1e9 * np.minimum(np.maximum(seconds, 0), _LAST_S)).astype(np.uint64)


class Topics:
    def __init__(self) -> None:
        self._ids: dict[object, int] = {}
        self._names: set[str] = set()
        self._schemas: dict[object, int] = {}
        self._blanks: dict[int, bytes] = {}
        self._timelines: dict[str, Timeline] = {}

    def __len__(self) -> int:
        return len(self._ids)

    def write(self, draft: Draft, source: str, steps: Iterable[Step]) -> None:
        """One message for replay, then the rows that it counts, then the events.

        Raises an OverflowError if the file would have more than MAX_TOPICS.
        """
        timeline = self._timelines.setdefault(source, Timeline())
        groups: dict[int, _Gathered] = {}
        entries: list[tuple] = []
        events: list[tuple[float, Mark]] = []
        for turn, step in steps:
            if isinstance(step, Mark):
                entries.append((turn, step.kind, step.value))
                events += [(max(turn, timeline.latest), step)] if step.topic else []
                continue
            channel = self._ids.get((source, step.channels, step.units)) or self._open_rows(draft, step)
            group = groups.get(channel) or groups.setdefault(channel, _Gathered(len(groups), [], []))
            group.blocks.append(step)
            group.starts.append(timeline.place(turn, step))
            entries.append((turn, group.place, step.seq, step.t0, step.dt, len(step.data)))
        rows = {channel: np.concatenate([b.data for b in group.blocks]) for channel, group in groups.items()}
        counts = [(channel, len(data)) for channel, data in rows.items()]
        body = msgpack.packb((source, counts, msgpack.packb(entries)))
        replay = self._ids.get(REPLAY) or self._open(
            draft,
            REPLAY,
            REPLAY,
            REPLAY,
            lambda: _protobuf("Replay", ["steps"], FieldDescriptorProto.TYPE_BYTES),
        )
        draft.add(replay, _nanoseconds(max(turn, timeline.latest)), b"\x0a" + _varint(len(body)) + body)
        for channel, data in rows.items():
            messages = np.frombuffer(bytearray(self._blanks[channel]) * len(data), row_type(data.shape[1]))
            times = groups[channel].times()
            messages["times"], messages["cells"]["value"] = times[:, None], data
            draft.add_many(channel, times, messages)
        for time, mark in events:
            channel = self._ids.get((source, mark.topic)) or self._open_events(draft, source, mark)
            draft.add(channel, _nanoseconds(time), json.dumps(mark.value).encode())

    def _open_rows(self, draft: Draft, first: Block) -> int:
        key = (first.source, first.channels, first.units)
        topic = f"/{_identifier(first.source)}/{_identifier(f'samples_{1 / first.dt:.4g}Hz')}"
        about = {"source": first.source, "channels": json.dumps(first.channels), "units": json.dumps(key[2])}
        channel = self._open(draft, key, topic, first.channels, lambda: _row_schema(first.channels), **about)
        self._blanks[channel] = _blank_row(channel, len(first.channels))
        return channel

    def _open_events(self, draft: Draft, source: str, mark: Mark) -> int:
        key, topic = (source, mark.topic), f"/{_identifier(source)}/{mark.topic}"
        return self._open(draft, key, topic, mark.kind, lambda: _event_schema(mark), "json", source=source)

    def _open(
        self,
        draft: Draft,
        key: object,
        topic: str,
        schema_key: object,
        schema: Callable[[], _Schema],
        encoding: str = "protobuf",
        **metadata: str,
    ) -> int:
        if len(self._ids) == MAX_TOPICS:
            raise OverflowError("too many sources and rate groups for one file")
        if schema_key not in self._schemas:
            self._schemas[schema_key] = len(self._schemas) + 1
            name, kind, definition = schema()
            draft.definitions.append(mcap.Schema(len(self._schemas), definition, kind, name))
        channel = self._ids[key] = len(self._ids) + 1
        while topic in self._names:
            topic = f"_{channel}/".join(topic.rsplit("/", 1))
        self._names.add(topic)
        draft.definitions.append(mcap.Channel(channel, topic, encoding, metadata, self._schemas[schema_key]))
        return channel
