"""What the daemon publishes, to and from the wire. docs/protocol.md is the specification."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import msgpack
import numpy as np
from numpy.typing import NDArray

from ...stream.transport.wire import VERSION, Malformed, pack
from ..events import Alarm, ChannelStatus, Picture, Verdict
from ..store.database import Record
from .health import Health, Latency, SourceHealth

TRACE, PICTURE = b"trace/", b"picture/"
_VERDICT_PACKER = msgpack.Packer()  # to make one takes longer than to pack a verdict


@dataclass(frozen=True, eq=False)
class Trace:
    """A rate group's latest samples, in runs that begin at `t`. `low` and `high` are runs × channels."""

    source: str
    channels: tuple[str, ...]
    units: tuple[str, ...] | None
    dt: float
    t: tuple[float, ...]
    low: NDArray[np.float32]
    high: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Sight(Picture):
    """What the network last saw of a channel."""

    source: str
    channel: str


Message = Verdict | Record | Health | Trace | Sight
_T = TypeVar("_T")


def alarm_fields(record: Record) -> dict[str, Any]:
    times = {key: value for key, value in vars(record).items() if key != "alarm"}
    return {"v": VERSION, "state": record.state, **vars(record.alarm), **times}


def encode(message: Message) -> list[bytes]:
    if isinstance(message, Verdict):
        return encode_verdict(message, message.seq)
    if isinstance(message, Record):
        return pack(f"alarm/{message.alarm.source}", alarm_fields(message))
    if isinstance(message, Trace):
        extremes = {"low": _floats(message.low), "high": _floats(message.high)}
        return pack(f"trace/{message.source}", vars(message) | extremes)
    if isinstance(message, Sight):
        image = {"shape": message.planes.shape, "planes": _floats(message.planes)}
        return pack(f"picture/{message.source}/{message.channel}", vars(message) | image)
    return encode_health(message, [pack_source(*named) for named in message.sources.items()])


def encode_verdict(verdict: Verdict, seq: int | None) -> list[bytes]:
    """With the sender's `seq` in place of the monitor's."""
    body = _VERDICT_PACKER.pack({"v": VERSION, **vars(verdict), "seq": seq})
    return [f"verdict/{verdict.source}".encode(errors="replace"), body]


def pack_source(name: str, source: SourceHealth) -> bytes:
    """One entry of the map `sources`."""
    channels = [vars(channel) for channel in source.channels]
    return msgpack.packb(name) + msgpack.packb(vars(source) | {"channels": channels})


def encode_health(health: Health, sources: Sequence[bytes]) -> list[bytes]:
    """With `sources` from `pack_source` in place of its own, so that they can be packed one by one."""
    counts = {key: value for key, value in vars(health).items() if key != "sources"}
    counts["latency_us"] = vars(health.latency_us) if health.latency_us else None
    counts["lost"] = min(health.lost, 2**63 - 1)  # wild jumps in `seq` add up to more than MessagePack holds
    topic, body = pack("health", counts | {"sources": None})
    opening = body.removesuffix(msgpack.packb(None)) + msgpack.Packer().pack_map_header(len(sources))
    return [topic, b"".join((opening, *sources))]


def decode(frames: Sequence[bytes]) -> Message:
    """Raises Malformed for anything but a daemon's message of this version."""
    try:
        topic, body = frames
        document = msgpack.unpackb(body, use_list=False)
        if document["v"] != VERSION:
            raise ValueError(document["v"])
        if topic.startswith(b"verdict/"):
            return _build(Verdict, document)
        if topic.startswith(b"alarm/"):
            return _build(Record, document, alarm=_build(Alarm, document))
        if topic.startswith(TRACE):
            shape = (len(document["t"]), len(document["channels"]))
            return _build(Trace, document, **{key: _array(document[key], shape) for key in ("low", "high")})
        if topic.startswith(PICTURE):
            return _build(Sight, document, planes=_array(document["planes"], document["shape"]))
        sources = {
            name: _build(SourceHealth, source, channels=tuple(map(_status, source["channels"])))
            for name, source in document["sources"].items()
        }
        latency = document["latency_us"] and _build(Latency, document["latency_us"])
        return _build(Health, document, latency_us=latency, sources=sources)
    except (ValueError, TypeError, KeyError, AttributeError, msgpack.UnpackException):
        raise Malformed(f"not a message of wire version {VERSION}") from None


def _floats(values: NDArray[np.float32]) -> bytes:
    return values.astype("<f4", copy=False).tobytes()


def _array(content: bytes, shape: tuple[int, ...]) -> NDArray[np.float32]:
    return np.frombuffer(content, "<f4").reshape(shape)


def _status(document: dict[str, Any]) -> ChannelStatus:
    return _build(ChannelStatus, document)


def _build(kind: type[_T], document: dict[str, Any], **built: Any) -> _T:
    """Unknown keys are ignored, and a field with a default may be absent."""
    known = {**document, **built}
    return kind(**{f.name: known[f.name] for f in fields(kind) if f.name in known})  # type: ignore[arg-type]
