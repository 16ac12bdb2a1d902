"""What the daemon publishes, to and from the wire. docs/protocol.md is the specification."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...stream.transport.wire import VERSION, Malformed, Version, pack
from ..events import Picture, Verdict
from ..store.database import Record
from .health import Health

TRACE, PICTURE, UPDATE = b"trace/", b"picture/", b"update/"


@dataclass(frozen=True, eq=False)
class Trace:
    """A rate group's latest samples, in runs that begin at `t`. `low` and `high` are runs × channels.

    `unix_s` is the daemon's time as it made the message, and None from a daemon of release 0.2.0.
    """

    source: str
    channels: tuple[str, ...]
    units: tuple[str, ...] | None
    dt: float
    t: tuple[float, ...]
    low: NDArray[np.float32]
    high: NDArray[np.float32]
    unix_s: float | None = None


@dataclass(frozen=True, eq=False)
class Sight(Picture):
    """What the network last saw of a channel."""

    source: str
    channel: str


@dataclass(frozen=True)
class Revision:
    """An open alarm has changed its size, summary or level. It is neither raised nor cleared by this."""

    record: Record


Message = Verdict | Record | Revision | Health | Trace | Sight
_KINDS: dict[bytes, Any] = {
    b"verdict": Verdict,
    b"alarm": Record,
    b"update": Revision,
    b"health": Health,
    b"trace": Trace,
    b"picture": Sight,
}


def alarm_fields(record: Record) -> dict[str, Any]:
    times = {key: value for key, value in vars(record).items() if key != "alarm"}
    return {"v": VERSION, "state": record.state, **vars(record.alarm), **times}


def encode(message: Message) -> list[bytes]:
    if isinstance(message, Verdict):
        return encode_verdict(message, message.seq)
    if isinstance(message, Record):
        return pack(f"alarm/{message.alarm.source}", alarm_fields(message))
    if isinstance(message, Revision):
        return pack(f"update/{message.record.alarm.source}", alarm_fields(message.record))
    if isinstance(message, Trace):
        extremes = {"low": _floats(message.low), "high": _floats(message.high)}
        return pack(f"trace/{message.source}", vars(message) | extremes)
    if isinstance(message, Sight):
        image = {"shape": message.planes.shape, "planes": _floats(message.planes)}
        return pack(f"picture/{message.source}/{message.channel}", vars(message) | image)
    return encode_health(message, message.sources)


def encode_verdict(verdict: Verdict, seq: int | None) -> list[bytes]:
    """With the sender's `seq` in place of the monitor's."""
    return pack(f"verdict/{verdict.source}", vars(verdict) | {"seq": seq})


def encode_health(health: Health, sources: Mapping[str, object]) -> list[bytes]:
    """With `sources` in place of its own, so that each may have been encoded already."""
    lost = min(health.lost, 2**63 - 1)  # wild jumps in `seq` add up to more than MessagePack holds
    return pack("health", vars(health) | {"lost": lost, "sources": sources})


def decode(frames: Sequence[bytes]) -> Message:
    """Raises Malformed for anything but a daemon's message of this version. Unknown keys are ignored."""
    try:
        topic, body = frames
        document = msgspec.msgpack.decode(body, type=dict[str, Any])
        msgspec.convert(document["v"], Version)
        if topic.startswith(b"alarm/"):
            document["alarm"] = document.copy()
        elif topic.startswith(UPDATE):
            document = {"record": document | {"alarm": document}}
        elif topic.startswith(TRACE):
            shape = len(document["t"]), len(document["channels"])
            document |= {key: np.frombuffer(document[key], "<f4").reshape(shape) for key in ("low", "high")}
        elif topic.startswith(PICTURE):
            document["planes"] = np.frombuffer(document["planes"], "<f4").reshape(document["shape"])
        return msgspec.convert(document, _KINDS[topic.partition(b"/")[0]])
    except (ValueError, TypeError, KeyError, msgspec.DecodeError):
        raise Malformed(f"not a message of wire version {VERSION}") from None


def _floats(values: NDArray[np.float32]) -> bytes:
    return values.astype("<f4", copy=False).tobytes()
