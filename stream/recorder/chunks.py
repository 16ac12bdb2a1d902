"""What `topics.py` wrote, read back a chunk at a time."""

import json
from collections.abc import Iterator
from dataclasses import replace

import msgpack
import numpy as np
from mcap.records import Channel

from ..block import Block
from ..transport.wire import decode_samples, pack
from .container import HEAD, MESSAGE
from .tape import Tape
from .topics import HEADING, REPLAY, row_type

Stretch = tuple[bytes, list[Block]]  # as a `Tape` holds them
Groups = dict[int, Block | None]  # a file's rate groups by their MCAP channels; None is the one for replay


def define(channel: Channel, groups: Groups) -> None:
    if channel.topic == REPLAY:
        groups[channel.id] = None
    elif "channels" in channel.metadata:  # its names are held to the rules of the wire
        fields = {key: json.loads(channel.metadata[key]) for key in HEADING if key in channel.metadata}
        topic = f"samples/{channel.metadata['source']}"
        groups[channel.id] = decode_samples(pack(topic, {"seq": 0, "t0": 0, "dt": 1, "data": b"", **fields}))


def stretches_in(content: bytes, groups: Groups, only: str | None = None) -> Iterator[tuple[str, Stretch]]:
    """Those of every source in an unpacked chunk, or `only` of one. Raises one of DAMAGE."""
    at = 0
    while at < len(content):
        _, length, channel, *_ = MESSAGE.unpack_from(content, at)
        message, at = content[at + MESSAGE.size : at + HEAD.size + length], at + HEAD.size + length
        if groups.get(channel, True) is not None:
            continue
        body = next(place for place in range(1, 11) if message[place] < 128 or place == 10) + 1
        source, counts, steps = msgpack.unpackb(message[body:])
        taken = []
        for channel, rows in counts:
            group = groups[channel]
            if group is None or group.source != source or rows < 1:
                raise ValueError("rows of another topic")
            messages = np.frombuffer(content, row_type(len(group.channels)), rows, at)
            taken.append(replace(group, data=messages["cells"]["value"].astype(np.float32)))
            at += messages.nbytes
        if not isinstance(source, str):
            raise ValueError("a source has no name")
        if only in (None, source):
            for _ in Tape(source, 0.0, [(steps, taken)]):  # so that it raises now or never
                pass
            yield source, (steps, taken)
