"""Wire version 1: a topic frame and one MessagePack map. docs/protocol.md is the specification."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Raw

from ..block import AlarmLevel, Block

VERSION = 1
SAMPLES = b"samples/"
MAX_BODY_BYTES = 16 << 20  # 77 minutes of nine channels at 100 Hz
TOO_LARGE = f"the body must be at most {MAX_BODY_BYTES >> 20} MiB"
MAX_CHANNELS = 512
MAX_NAME_BYTES = 255  # of a source, channel or unit; a file's name always fits
MIN_DT, MAX_DT = 1e-9, 1e6
MAX_T0 = 1e12  # epoch seconds fit, and epoch milliseconds sent by mistake do not

_CACHED, _CACHED_BYTES = 8192, 2048  # topics and headings; a daemon has fewer sources, and few are longer
_FOUR = b"\x94"  # begins a MessagePack array of four
_FLOAT = np.dtype("<f4")

Version = Annotated[int, Meta(ge=VERSION, le=VERSION)]
_Names = Annotated[tuple[str, ...], Meta(max_length=MAX_CHANNELS)]
_Levels = Annotated[tuple[AlarmLevel, ...], Meta(max_length=MAX_CHANNELS)]
_Heading = tuple[tuple[str, ...], tuple[str, ...] | None, tuple[str, ...] | None, _Levels | None]
_NIL = Raw(msgspec.msgpack.encode(None))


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
    units: Raw = _NIL
    context: Raw = _NIL
    limits: Raw = _NIL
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
    if block.context is not None:
        fields["context"] = tuple(map(str, block.context))
    if block.limits:
        fields["limits"] = block.limits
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
    heading = b"".join((_FOUR, body.channels, body.units, body.context, body.limits))
    channels, units, context, limits = (_heading if len(heading) < _CACHED_BYTES else _heading.__wrapped__)(
        heading
    )
    rows, over = divmod(len(body.data), 4 * len(channels))
    if over:
        raise Malformed("data must be whole rows of float32")
    data = np.ndarray((rows, len(channels)), _FLOAT, body.data)
    return Block(
        source, body.t0, body.dt, channels, data, units, body.seq, body.gap, body.end, context, limits
    )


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
def _heading(content: bytes) -> _Heading:
    """Every message repeats what it says of its channels, so that is checked once and then shared."""
    names, stated, beside, levels = msgspec.msgpack.decode(content, type=list[Raw])
    channels, units, context = _names(names, "channels"), _names(stated, "units"), _names(beside, "context")
    if not channels or "" in channels:
        raise Malformed("channels must name every column")
    if len(set(channels)) != len(channels):
        raise Malformed("channels must not repeat a name")
    if units is not None and len(units) != len(channels):
        raise Malformed("units must have one entry for each channel")
    if context and not set(context) <= set(channels):
        raise Malformed("context must name only channels of the message")
    return channels, units, context, _levels(levels, channels)


def _levels(content: Raw, channels: tuple[str, ...]) -> _Levels | None:
    with suppress(msgspec.DecodeError, UnicodeError):
        levels = msgspec.msgpack.decode(content, type=_Levels | None) or ()
        numbers = [number for _, *pair in levels for number in pair if number is not None]
        if {name for name, *_ in levels} <= set(channels) and all(map(math.isfinite, numbers)):
            return levels or None
    raise Malformed("limits must be an array of [channel, low, high], each level a finite number or nil")


def _names(content: Raw, key: str) -> tuple[str, ...] | None:
    with suppress(msgspec.DecodeError, UnicodeError):
        names = msgspec.msgpack.decode(content, type=_Names | None)
        if all(len(name.encode()) <= MAX_NAME_BYTES for name in names or ()):
            return names
    raise Malformed(
        f"{key} must be an array of at most {MAX_CHANNELS} strings of at most {MAX_NAME_BYTES} bytes"
    )
