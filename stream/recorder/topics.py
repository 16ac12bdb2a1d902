"""One file's topics: each row of samples as a Protobuf message, events as JSON, and the steps for replay."""

import json
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from operator import attrgetter

import numpy as np
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet
from mcap import records as mcap
from mcap.opcode import Opcode
from msgspec.msgpack import encode

from ..block import Block
from .container import HEAD, MESSAGE, Draft, Room
from .tape import Mark, Step, Timeline

REPLAY = "/aeromon/replay"
HEADING = ("channels", "units", "context", "limits")  # what a topic of rows says of all its blocks
_key_of = attrgetter("source", *HEADING)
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
    head = [("opcode_and_length", f"V{HEAD.size}"), ("channel", "<u2"), ("sequence", "<u4")]
    return np.dtype([*head, ("times", "<u8", (2,)), ("cells", cell, (width,))])


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


@lru_cache(maxsize=64)
def _blank_row(width: int) -> bytes:
    numbers = range(_first_field(width), _first_field(width) + width)
    cells = b"".join(_varint(number << 3 | 5) + bytes(4) for number in numbers)
    return MESSAGE.pack(Opcode.MESSAGE, MESSAGE.size - HEAD.size + len(cells), 0, 0, 0, 0) + cells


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


def _replay_schema() -> _Schema:
    return _protobuf("Replay", ["steps"], FieldDescriptorProto.TYPE_BYTES)


def _event_schema(mark: Mark) -> _Schema:
    keys = {key: {"type": _JSON_TYPES[type(value)]} for key, value in mark.value.items()}
    return f"aeromon.{mark.kind}", "jsonschema", json.dumps({"type": "object", "properties": keys}).encode()


def _nanoseconds(seconds: float) -> int:
    return int(1e9 * min(max(seconds, 0), _LAST_S))


class _Rows:
    """Rows of one width, gathered from many sources so that NumPy spells them all at once."""

    def __init__(self) -> None:
        self.runs: list[Room] = []
        self.counts: list[int] = []
        self.blocks: list[tuple[float, Block]] = []  # each with the time of its first row

    def fill(self, draft: Draft) -> None:
        data = np.concatenate([block.data for _, block in self.blocks])
        starts, dts, rows = np.array([(start, block.dt, len(block.data)) for start, block in self.blocks]).T
        start, dt, first = np.repeat((starts, dts, rows.cumsum() - rows), rows.astype(np.intp), axis=1)
        times = (1e9 * np.clip(start + dt * (np.arange(len(data)) - first), 0, _LAST_S)).astype(np.uint64)
        records = np.frombuffer(bytearray(_blank_row(data.shape[1])) * len(data), row_type(data.shape[1]))
        records["channel"] = np.repeat([run.channel for run in self.runs], self.counts)
        records["times"], records["cells"]["value"] = times[:, None], data
        draft.fill(self.runs, self.counts, times, records)


class Topics:
    def __init__(self) -> None:
        self._ids: dict[object, int] = {}
        self._names: set[str] = set()
        self._schemas: dict[object, int] = {}
        self._timelines: defaultdict[str, Timeline] = defaultdict(Timeline)

    def __len__(self) -> int:
        return len(self._ids)

    def write(self, draft: Draft, sources: Iterable[tuple[str, list[Step]]]) -> None:
        """For each source: one message for replay, then the rows that it counts, then the events.

        Raises an OverflowError if the file would have more than MAX_TOPICS.
        """
        by_width: defaultdict[int, _Rows] = defaultdict(_Rows)
        for source, steps in sources:
            self._write(draft, source, steps, by_width)
        for rows in by_width.values():
            rows.fill(draft)

    def _write(self, draft: Draft, source: str, steps: list[Step], by_width: dict[int, _Rows]) -> None:
        timeline = self._timelines[source]
        groups: dict[int, list[tuple[float, Block]]] = {}
        counts: dict[int, int] = {}
        entries: list[tuple] = []
        events: list[tuple[float, Mark]] = []
        for turn, step in steps:
            if isinstance(step, Mark):
                entries.append((turn, step.kind, step.value))
                events += [(max(turn, timeline.latest), step)] if step.topic else []
                continue
            channel = self._ids.get(_key_of(step)) or self._open_rows(draft, step)
            groups.setdefault(channel, []).append((timeline.place(turn, step), step))
            counts[channel] = counts.get(channel, 0) + len(step.data)
            entries.append((turn, list(groups).index(channel), step.seq, step.t0, step.dt, len(step.data)))
        body = encode((source, list(counts.items()), encode(entries)))
        replay = self._ids.get(REPLAY) or self._open(draft, REPLAY, REPLAY, REPLAY, _replay_schema)
        draft.add(replay, _nanoseconds(max(turn, timeline.latest)), b"\x0a" + _varint(len(body)) + body)
        for channel, blocks in groups.items():
            rows = by_width[width := len(blocks[0][1].channels)]
            rows.runs.append(draft.add_run(channel, counts[channel] * len(_blank_row(width))))
            rows.counts.append(counts[channel])
            rows.blocks += blocks
        for time, mark in events:
            channel = self._ids.get((source, mark.topic)) or self._open_events(draft, source, mark)
            draft.add(channel, _nanoseconds(time), json.dumps(mark.value).encode())

    def _open_rows(self, draft: Draft, first: Block) -> int:
        topic = f"/{_identifier(first.source)}/{_identifier(f'samples_{1 / first.dt:.4g}Hz')}"
        about = {key: json.dumps(getattr(first, key)) for key in HEADING} | {"source": first.source}
        schema = partial(_row_schema, first.channels)
        return self._open(draft, _key_of(first), topic, first.channels, schema, **about)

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
