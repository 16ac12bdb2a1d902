"""MCAP's framing: chunks of messages, and the index that ends a file.

The library's writer and reader take a Python call for each message, and every row of samples is one.
So messages are packed here by the array, and the library spells the other records.
"""

import struct
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
import zstandard
from mcap import records as mcap
from mcap.data_stream import ReadDataStream, RecordBuilder
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from numpy.typing import NDArray

FORMAT_VERSION = 2
READABLE_FORMATS = ("1", "2")  # the second has more kinds of step, and nothing else that is new
MAGIC = b"\x89MCAP0\r\n"
HEAD = struct.Struct("<BQ")  # of any record: its opcode and the length of the rest
MESSAGE = struct.Struct("<BQHIQQ")  # and of a message: then its channel, sequence, log and publish times
_INDEX = struct.Struct("<BQHI")  # and of a message index: then its channel, and its entries' bytes
_CHUNK = struct.Struct("<QQQ12xQ")  # its first and last times and its size, unpacked and packed
_ABOUT = "aeromon"
DAMAGE = (McapError, struct.error, zstandard.ZstdError, ValueError, TypeError, LookupError, OverflowError)


def spelt(*records: mcap.McapRecord) -> bytes:
    builder = RecordBuilder()
    for record in records:
        record.write(builder)
    return builder.end()


def parsed(kind: Any, record: bytes | memoryview) -> Any:
    return kind.read(ReadDataStream(BytesIO(record[HEAD.size :])))


def walk(content: bytes, at: int = 0) -> Iterator[tuple[int, int, memoryview]]:
    """The opcode, offset and bytes of each whole record. A power cut can leave zeros, which end them too."""
    view = memoryview(content)
    while at + HEAD.size <= len(view):
        opcode, length = HEAD.unpack_from(view, at)
        if not opcode or (end := at + HEAD.size + length) > len(view):
            return
        yield opcode, at, view[at:end]
        at = end


def opening(**about: object) -> bytes:
    facts = {key: str(value) for key, value in {"format": FORMAT_VERSION, **about}.items()}
    return MAGIC + spelt(mcap.Header("", _ABOUT), mcap.Metadata(_ABOUT, facts))


def about(content: bytes) -> dict[str, str]:
    """What was given to `opening`; nothing for any other file."""
    records = walk(content if content.startswith(MAGIC) else b"", len(MAGIC))
    try:
        _, (opcode, _, record) = next(records), next(records)
        found = parsed(mcap.Metadata, record)
    except (StopIteration, *DAMAGE):
        return {}
    return found.metadata if (opcode, found.name) == (Opcode.METADATA, _ABOUT) else {}


def unpacked(record: memoryview, most_bytes: int) -> bytes:
    """A chunk's records. Raises one of DAMAGE unless they are as they were written."""
    chunk = parsed(mcap.Chunk, record)
    if chunk.uncompressed_size > most_bytes:
        raise ValueError("a chunk is too large")
    content = zstandard.ZstdDecompressor().stream_reader(chunk.data).read(chunk.uncompressed_size)
    if zlib.crc32(content) != chunk.uncompressed_crc:
        raise ValueError("a chunk's checksum is wrong")
    return content


class Room(NamedTuple):
    """Where a draft has left room: in its bytes, among its parts, and in its channel's index."""

    channel: int
    offset: int
    part: int
    entry: int


class Draft:
    """A chunk in the making, and the schemas and channels that come before it. Times are nanoseconds."""

    def __init__(self) -> None:
        self.definitions: list[mcap.McapRecord] = []
        self.size = 0
        self._parts: list[bytes | memoryview] = []
        self._indexes: dict[int, list[bytes]] = defaultdict(list)

    def add(self, channel: int, time: int, data: bytes) -> None:
        length = MESSAGE.size - HEAD.size + len(data)
        self._indexes[channel].append(struct.pack("<QQ", time, self.size))
        self._parts += (MESSAGE.pack(Opcode.MESSAGE, length, channel, 0, time, time), data)
        self.size += HEAD.size + length

    def add_run(self, channel: int, size: int) -> Room:
        """Room for whole records of one channel, which are to be put in before the draft is packed."""
        self._parts.append(b"")
        self._indexes[channel].append(b"")
        self.size += size
        return Room(channel, self.size - size, len(self._parts) - 1, len(self._indexes[channel]) - 1)

    def fill(
        self, runs: Sequence[Room], counts: list[int], times: NDArray[np.uint64], records: NDArray[np.void]
    ) -> None:
        """The records, all of one length, of these runs in turn. `counts` says how many each has."""
        index, size, ends = np.empty((len(times), 2), "<u8"), records.itemsize, np.cumsum(counts)
        starts = np.array([run.offset for run in runs]) - size * (ends - counts)
        index[:, 0], index[:, 1] = times, starts.repeat(counts) + size * np.arange(len(times))
        entries, content = index.tobytes(), records.view(np.uint8).data
        for (channel, _, part, entry), end, count in zip(runs, ends.tolist(), counts, strict=True):
            self._parts[part] = content[size * (end - count) : size * end]
            self._indexes[channel][entry] = entries[16 * (end - count) : 16 * end]

    def packed(self) -> bytes:
        content = b"".join(self._parts)
        indexes = {channel: b"".join(entries) for channel, entries in self._indexes.items()}
        times = np.frombuffer(b"".join(indexes.values()), "<u8")[::2]
        chunk = mcap.Chunk(
            compression="zstd",
            data=zstandard.compress(content, 1),
            message_start_time=int(times.min()),
            message_end_time=int(times.max()),
            uncompressed_crc=zlib.crc32(content),
            uncompressed_size=len(content),
        )
        after = (
            _INDEX.pack(Opcode.MESSAGE_INDEX, _INDEX.size - HEAD.size + len(entries), channel, len(entries))
            + entries
            for channel, entries in indexes.items()
        )
        return b"".join((spelt(*self.definitions, chunk), *after))


class Index:
    """Told all that is written to a file, it makes the summary that viewers need."""

    def __init__(self) -> None:
        self.length = 0
        self.topics: set[str] = set()
        self._repeated: dict[int, list[bytes]] = {Opcode.SCHEMA: [], Opcode.CHANNEL: []}
        self._chunks, self._metadata = bytearray(), bytearray()
        self._chunk_count, self._times = 0, list[int]()
        self._messages: Counter[int] = Counter()

    def note(self, content: bytes) -> None:
        """Whole records, with each chunk's message indexes."""
        chunks: list[mcap.ChunkIndex] = []
        for opcode, at, record in walk(content, 0 if self.length else len(MAGIC)):
            if opcode == Opcode.MESSAGE_INDEX:
                _, _, channel, size = _INDEX.unpack_from(record)
                chunks[-1].message_index_offsets[channel] = self.length + at
                chunks[-1].message_index_length += len(record)
                self._messages[channel] += size // 16
            elif opcode == Opcode.CHUNK:
                start, end, size, packed = _CHUNK.unpack_from(record, HEAD.size)
                chunks.append(
                    mcap.ChunkIndex(len(record), self.length + at, "zstd", packed, end, 0, {}, start, size)
                )
                self._times = [min([start, *self._times]), max([end, *self._times])]
            elif opcode == Opcode.METADATA:
                self._metadata += spelt(mcap.MetadataIndex(self.length + at, len(record), _ABOUT))
            elif opcode in self._repeated:
                self._repeated[opcode].append(bytes(record))
                if opcode == Opcode.CHANNEL:
                    self.topics.add(parsed(mcap.Channel, record).topic)
        self._chunks += spelt(*chunks)
        self._chunk_count += len(chunks)
        self.length += len(content)

    def ending(self) -> bytes:
        schemas, channels = self._repeated.values()
        start, end = self._times or (0, 0)
        statistics = mcap.Statistics(
            attachment_count=0,
            channel_count=len(channels),
            channel_message_counts=self._messages,
            chunk_count=self._chunk_count,
            message_count=self._messages.total(),
            message_end_time=end,
            message_start_time=start,
            metadata_count=1,
            schema_count=len(schemas),
        )
        data_end = spelt(mcap.DataEnd(0))
        summary = b"".join((*schemas, *channels, spelt(statistics), self._chunks, self._metadata))
        return data_end + summary + spelt(mcap.Footer(self.length + len(data_end), 0, 0)) + MAGIC


def sound_length(content: bytes, most_bytes: int) -> int:
    """Of a file that was cut off: up to the end of its last sound chunk's indexes, or 0 if it has none."""
    chunks: list[tuple[memoryview, int]] = []
    for opcode, at, record in walk(content, len(MAGIC)):
        if opcode == Opcode.CHUNK:
            chunks.append((record, 0))
        elif opcode == Opcode.MESSAGE_INDEX and chunks:
            chunks[-1] = (chunks[-1][0], at + len(record))
    for record, end in reversed(chunks):
        try:
            if end and unpacked(record, most_bytes):
                return end
        except DAMAGE:
            continue
    return 0
