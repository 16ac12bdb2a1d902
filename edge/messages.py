"""What the daemon publishes, to and from the wire. docs/protocol.md is the specification."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, TypeVar

import msgpack

from ..stream.wire import VERSION, Malformed, pack
from .events import Alarm, ChannelStatus, Verdict
from .health import Health, Latency, SourceHealth
from .store import Record

Message = Verdict | Record | Health
_T = TypeVar("_T")


def alarm_fields(record: Record) -> dict[str, Any]:
    times = {"raised_utc": record.raised_utc, "cleared_utc": record.cleared_utc}
    return {"v": VERSION, "state": record.alarm.state, **vars(record.alarm), **times}


def encode(message: Message) -> list[bytes]:
    if isinstance(message, Verdict):
        return pack(f"verdict/{message.source}", vars(message))
    if isinstance(message, Record):
        return pack(f"alarm/{message.alarm.source}", alarm_fields(message))
    sources = {
        name: {**vars(source), "channels": [vars(channel) for channel in source.channels]}
        for name, source in message.sources.items()
    }
    latency = vars(message.latency_us) if message.latency_us else None
    lost = min(message.lost, 2**63 - 1)  # wild jumps in `seq` can add up to more than MessagePack holds
    return pack("health", {**vars(message), "lost": lost, "latency_us": latency, "sources": sources})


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
        sources = {
            name: _build(SourceHealth, source, channels=tuple(map(_status, source["channels"])))
            for name, source in document["sources"].items()
        }
        latency = document["latency_us"] and _build(Latency, document["latency_us"])
        return _build(Health, document, latency_us=latency, sources=sources)
    except (ValueError, TypeError, KeyError, AttributeError, msgpack.UnpackException):
        raise Malformed(f"not a message of wire version {VERSION}") from None


def _status(document: dict[str, Any]) -> ChannelStatus:
    return _build(ChannelStatus, document)


def _build(kind: type[_T], document: dict[str, Any], **built: Any) -> _T:
    """Unknown keys are ignored."""
    known = {**document, **built}
    return kind(**{field.name: known[field.name] for field in fields(kind)})  # type: ignore[arg-type]
