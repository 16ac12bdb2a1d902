"""Wire version 1: a topic frame and one MessagePack map. docs/protocol.md is the specification."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Raw

from ..block import Block

VERSION = 1
SAMPLES = b"samples/"
MAX_BODY_BYTES = 16 << 20  # 77 minutes of nine channels at 100 Hz
TOO_LARGE = f"the body must be at most {MAX_BODY_BYTES >> 20} MiB"
MAX_CHANNELS = 512
MAX_NAME_BYTES = 255  # of a source, channel or unit; a file's name always fits
MIN_DT, MAX_DT = 1e-9, 1e6
MAX_T0 = 1e12  # epoch seconds fit, and epoch milliseconds sent by mistake do not

_CACHED, _CACHED_BYTES = 8192, 2048  # topics and headings; a daemon has fewer sources, and few are longer
_FLOAT = np.dtype("<f4")

Version = Annotated[int, Meta(ge=VERSION, le=VERSION)]
_Names = Annotated[tuple[str, ...], Meta(max_length=MAX_CHANNELS)]


class Malformed(ValueError):
    """A message breaks the protocol. The text says how, and quotes nothing from the message."""


class _Body(msgspec.Struct, gc=False):
    """Other keys are skipped without making objects of them, so a few bytes cannot ask for much memory."""

    v: Version
    seq: Annotated[int, Meta(ge=0)]
    t0: float
    dt: Annotated[float, Meta(ge=MIN_DT, le=MAX_DT)]
    channels: Raw
    data: bytearray
    units: Raw = Raw(msgspec.msgpack.encode(None))
    gap: bool = False
    end: bool = False


class _Farewell(msgspec.Struct, forbid_unknown_fields=True):
    """An `end` needs no samples."""

    v: Version
    end: bool
    seq: Annotated[int, Meta(ge=0)] | None = None


_encode = msgspec.msgpack.Encoder(enc_hook=np.generic.item).encode
_decode_body = msgspec.msgpack.Decoder(_Body).decode
_AnyKeys = Annotated[dict[str | int | float | bool | None, Raw], Meta(max_length=1024)]


def pack(topic: str, fields: Mapping[str, Any]) -> list[bytes]:
    """The two frames of any message."""
    return [topic.encode(errors="replace"), _encode({"v": VERSION, **fields})]


def encode_samples(block: Block, seq: int) -> list[bytes]:
    fields: dict[str, Any] = {"seq": seq, "t0": float(block.t0), "dt": float(block.dt)}
    fields["channels"] = tuple(map(str, block.channels))
    if block.units is not None:
        fields["units"] = tuple(map(str, block.units))
    fields["data"] = block.data.astype("<f4", copy=False).tobytes()
    fields |= {key: True for key, is_so in (("gap", block.after_gap), ("end", block.is_last)) if is_so}
    return pack(f"samples/{block.source}", fields)


def decode_samples(frames: Sequence[bytes]) -> Block:
    """The block in a `samples/<source>` message. Raises Malformed, and nothing else, for any other."""
    if len(frames) != 2:
        raise Malformed("a message must have two frames")
    source = _source(frames[0])
    if len(frames[1]) > MAX_BODY_BYTES:
        raise Malformed(TOO_LARGE)
    try:
        body = _body(frames[1])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            if (farewell := msgspec.msgpack.decode(frames[1], type=_Farewell)).end:
                return Block(source, 0.0, 1.0, (), np.empty((0, 0), _FLOAT), seq=farewell.seq, is_last=True)
        cause = (
            str(error).replace("$.", "")
            if isinstance(error, msgspec.ValidationError)
            else "it is not MessagePack"
        )
        raise Malformed(f"the body must be one map, with the protocol's keys and limits: {cause}") from None
    if not -MAX_T0 <= body.t0 <= MAX_T0:
        raise Malformed(f"t0 must be in seconds, not milliseconds, and within {MAX_T0:g} of zero")
    names, stated = bytes(body.channels), bytes(body.units)
    channels, units = (_heading if len(names) + len(stated) < _CACHED_BYTES else _heading.__wrapped__)(
        names, stated
    )
    rows, over = divmod(len(body.data), 4 * len(channels))
    if over:
        raise Malformed("data must be whole rows of float32")
    data = np.ndarray((rows, len(channels)), _FLOAT, body.data)
    return Block(source, body.t0, body.dt, channels, data, units, body.seq, body.gap, body.end)


def _body(content: bytes) -> _Body:
    try:
        return _decode_body(content)
    except msgspec.ValidationError:  # which a key that is not text causes too, though it is only unknown
        entries = msgspec.msgpack.decode(content, type=_AnyKeys)
        return _decode_body(
            msgspec.msgpack.encode({key: raw for key, raw in entries.items() if isinstance(key, str)})
        )


@lru_cache(maxsize=_CACHED)
def _source(topic: bytes) -> str:
    name = topic.removeprefix(SAMPLES)
    if name == topic or not 0 < len(name) <= MAX_NAME_BYTES:
        raise Malformed(f"the topic must be samples/ and a source name of 1 to {MAX_NAME_BYTES} bytes")
    try:
        return name.decode()
    except UnicodeDecodeError:
        raise Malformed("the source name must be UTF-8") from None


@lru_cache(maxsize=_CACHED)
def _heading(names: bytes, stated: bytes) -> tuple[tuple[str, ...], tuple[str, ...] | None]:
    """Every message repeats its channels and units, so they are checked once, and its blocks share them."""
    channels, units = _names(names, "channels"), _names(stated, "units")
    if not channels or "" in channels:
        raise Malformed("channels must name every column")
    if len(set(channels)) != len(channels):
        raise Malformed("channels must not repeat a name")
    if units is not None and len(units) != len(channels):
        raise Malformed("units must have one entry for each channel")
    return channels, units


def _names(content: bytes, key: str) -> tuple[str, ...] | None:
    with suppress(msgspec.DecodeError, UnicodeError):
        names = msgspec.msgpack.decode(content, type=_Names | None)
        if all(len(name.encode()) <= MAX_NAME_BYTES for name in names or ()):
            return names
    raise Malformed(
        f"{key} must be an array of at most {MAX_CHANNELS} strings of at most {MAX_NAME_BYTES} bytes"
    )
