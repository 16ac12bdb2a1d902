"""Wire version 1: a topic frame and one MessagePack map. docs/protocol.md is the specification."""

import math
import re
import struct
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import count
from typing import Any

import msgpack
import numpy as np

from ..block import Block

VERSION = 1
SAMPLES = b"samples/"
MAX_BODY_BYTES = 16 << 20  # 77 minutes of nine channels at 100 Hz
TOO_LARGE = f"the body must be at most {MAX_BODY_BYTES >> 20} MiB"
MAX_CHANNELS = 512
MAX_NAME_BYTES = 255  # of a source, channel or unit; a file's name always fits
MIN_DT, MAX_DT = 1e-9, 1e6
MAX_T0 = 1e12  # epoch seconds fit, and epoch milliseconds sent by mistake do not

# A few bytes of MessagePack can ask for megabytes of Python objects, so everything is bounded.
_MAX_ENTRIES = 1024
_MAX_CONTAINERS = 256
_MAX_TEXT_BYTES = 64 << 10

# A body as `encode_samples` and the protocol's example spell it, up to its heading: the channels and units.
_USUAL_OPENING = re.compile(
    rb"[\x86\x87]\xa1v\x01\xa3seq(?:([\0-\x7f])|\xcc(.)|\xcd(..)|\xce(....))\xa2t0\xcb.{8}\xa2dt\xcb.{8}",
    re.DOTALL,
)
_USUAL_TIMES = struct.Struct(">d4xd")  # with which that ends
_USUAL_BYTES = 32 << 10
_DATA, _BIN_8, _BIN_16 = b"\xa4data", 0xC4, 0xC5
_FLOAT = np.dtype("<f4")

_Heading = tuple[tuple[str, ...], tuple[str, ...] | None]


class Malformed(ValueError):
    """A message breaks the protocol. The text says how, and quotes nothing from the message."""


def pack(topic: str, fields: Mapping[str, Any]) -> list[bytes]:
    """The two frames of any message."""
    return [topic.encode(errors="replace"), msgpack.packb({"v": VERSION, **fields})]


def encode_samples(block: Block, seq: int) -> list[bytes]:
    fields: dict[str, Any] = {"seq": seq, "t0": float(block.t0), "dt": float(block.dt)}
    fields["channels"] = block.channels
    if block.units is not None:
        fields["units"] = block.units
    fields["data"] = block.data.astype("<f4", copy=False).tobytes()
    return pack(f"samples/{block.source}", fields)


def decode_samples(frames: Sequence[bytes]) -> Block:
    """The block in a `samples/<source>` message. Raises Malformed, and nothing else, for any other."""
    if len(frames) != 2:
        raise Malformed("a message must have two frames")
    source = _source(frames[0])
    return _usual(source, frames[1]) or _checked(source, _unpack(frames[1]))


def _usual(source: str, body: bytes) -> Block | None:
    """What `_checked` would give, for a sound body in the usual spelling, whose heading is read only once."""
    if len(body) > _USUAL_BYTES or not (opening := _USUAL_OPENING.match(body)):
        return None
    t0, dt = _USUAL_TIMES.unpack_from(body, opening.end() - _USUAL_TIMES.size)
    spelt, _, rest = bytes(body[opening.end() :]).partition(_DATA)
    if not (rest and rest[0] in (_BIN_8, _BIN_16) and (heading := _spelt_heading(body[0], spelt))):
        return None
    (channels, units), start = heading, 2 if rest[0] == _BIN_8 else 3
    rows, over = divmod(len(rest) - start, 4 * len(channels))
    if over or int.from_bytes(rest[1:start]) != len(rest) - start:
        return None
    if not (MIN_DT <= dt <= MAX_DT and -MAX_T0 <= t0 <= MAX_T0):
        return None
    data = np.ndarray((rows, len(channels)), _FLOAT, bytearray(rest[start:]))
    return Block(source, t0, dt, channels, data, units, int.from_bytes(opening[opening.lastindex or 0]))


@lru_cache(maxsize=64)
def _spelt_heading(map_byte: int, spelt: bytes) -> _Heading | None:
    """From the entries of a body that are not v, seq, t0, dt and data, if they are a sound heading."""
    with suppress(Malformed, TypeError):
        fields = _unpack(bytes([map_byte - 5]) + spelt)
        if fields.keys() <= {"channels", "units"}:
            return _heading(fields.get("channels"), fields.get("units"))
    return None


def _checked(source: str, fields: dict[Any, Any]) -> Block:
    if type(fields.get("v")) is not int or fields["v"] != VERSION:
        raise Malformed(f"v must be {VERSION}")
    seq, t0, dt, data = map(fields.get, ("seq", "t0", "dt", "data"))
    if type(seq) is not int or seq < 0:
        raise Malformed("seq must be an integer, 0 or more")
    t0, dt = _number(t0, "t0"), _number(dt, "dt")
    if not MIN_DT <= dt <= MAX_DT:
        raise Malformed(f"dt must be positive, from {MIN_DT:g} to {MAX_DT:g} seconds")
    if abs(t0) > MAX_T0:
        raise Malformed(f"t0 must be in seconds, within {MAX_T0:g} of zero")
    try:
        channels, units = _heading(fields.get("channels"), fields.get("units"))
    except TypeError:  # a map, which cannot be a key of the cache, and is refused without it
        channels, units = _heading.__wrapped__(fields.get("channels"), fields.get("units"))
    if type(data) is not bytes or len(data) % (4 * len(channels)):
        raise Malformed("data must be bin, and whole rows of float32")
    rows = np.frombuffer(data, "<f4").astype(np.float32).reshape(-1, len(channels))
    return Block(source, t0, dt, channels, rows, units, seq)


def _source(topic: bytes) -> str:
    name = topic.removeprefix(SAMPLES)
    if name == topic or not 0 < len(name) <= MAX_NAME_BYTES:
        raise Malformed(f"the topic must be samples/ and a source name of 1 to {MAX_NAME_BYTES} bytes")
    try:
        return name.decode()
    except UnicodeDecodeError:
        raise Malformed("the source name must be UTF-8") from None


def _unpack(body: bytes) -> dict[Any, Any]:
    if len(body) > MAX_BODY_BYTES:
        raise Malformed(TOO_LARGE)
    containers = count(1)

    def counted(container: Any) -> Any:
        if next(containers) > _MAX_CONTAINERS:
            raise ValueError("too many arrays and maps")
        return container

    try:
        fields = msgpack.unpackb(
            body,
            use_list=False,
            strict_map_key=False,
            list_hook=counted,
            object_hook=counted,
            max_array_len=_MAX_ENTRIES,
            max_map_len=_MAX_ENTRIES,
            max_str_len=_MAX_TEXT_BYTES,
            max_ext_len=_MAX_TEXT_BYTES,
            max_bin_len=MAX_BODY_BYTES,
        )
    except (ValueError, TypeError, OverflowError, RecursionError, msgpack.UnpackException):
        raise Malformed("the body must be one MessagePack map, within the protocol's limits") from None
    if type(fields) is not dict:
        raise Malformed("the body must be a map")
    return fields


def _number(value: Any, key: str) -> float:
    if type(value) not in (int, float) or not math.isfinite(value):
        raise Malformed(f"{key} must be a finite number")
    return float(value)


@lru_cache(maxsize=64)
def _heading(names: Any, stated: Any) -> _Heading:
    """Every message repeats its channels and units, so they are checked once, and its blocks share them."""
    channels = _names(names, "channels")
    if not channels or "" in channels:
        raise Malformed("channels must name every column")
    if len(set(channels)) != len(channels):
        raise Malformed("channels must not repeat a name")
    units = None if stated is None else _names(stated, "units")
    if units is not None and len(units) != len(channels):
        raise Malformed("units must have one entry for each channel")
    return channels, units


def _names(names: Any, key: str) -> tuple[str, ...]:
    if type(names) is not tuple or not set(map(type, names)) <= {str}:
        raise Malformed(f"{key} must be an array of strings")
    if len(names) > MAX_CHANNELS or max(map(len, map(str.encode, names)), default=0) > MAX_NAME_BYTES:
        raise Malformed(f"{key} may have at most {MAX_CHANNELS} names of at most {MAX_NAME_BYTES} bytes")
    return names
