"""One source's groups and tracks as bytes, and back."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgpack
import numpy as np

from ...stream.block import Block
from ..catalog import Catalog
from ..conditioners.memory import DAMAGED
from .watched_source import WatchedSource

FORMAT_VERSION = 1  # keys have been added to it, which an older memory lacks
UNUSABLE = (*DAMAGED, msgpack.UnpackException)


def remember(source: WatchedSource, exactly: bool) -> bytes:
    groups = [
        {
            "channels": channels, "units": group.units, "dt": group.dt, "due_s": group.due_s,
            "after_loss": group.after_loss or not exactly,
            "times": (group.began_s, group.t0), "finished": group.is_finished,
            "recent": group.recent.remember(exactly),
            "models": [track.model.fingerprint for track in group.tracks],
            "tracks": [track.remember(exactly) for track in group.tracks],
        }
        for channels, group in source.groups.items()
    ]  # fmt: skip
    seq, speeds = (source.seq, source.speeds.remember()) if exactly else (None, ())
    memory = {"format": FORMAT_VERSION, "seq": seq, "speeds": speeds, "groups": groups}
    return msgpack.packb(memory | {"lessons": source.lessons.remember()})


def groups_in(name: str, content: bytes) -> list[Block]:
    """A block of no rows for each group that is expected to go on; none if the memory cannot be read."""
    with suppress(*UNUSABLE):
        memory = msgpack.unpackb(content, use_list=False)
        return [_first_block(name, saved) for saved in memory["groups"] if not saved.get("finished")]
    return []


def _first_block(name: str, saved: dict[str, Any]) -> Block:
    nothing = np.empty((0, len(saved["channels"])), np.float32)
    return Block(name, saved["due_s"], saved["dt"], saved["channels"], nothing, saved["units"])


def recall(name: str, content: bytes, catalog: Catalog, open_group: Callable[[Block], WatchedSource]) -> None:
    """Have each group opened anew, and fill it as it was. Raises one of UNUSABLE, perhaps halfway."""
    memory = msgpack.unpackb(content, use_list=False)
    if memory["format"] != FORMAT_VERSION:
        raise ValueError(f"it is of format {memory['format']}, not {FORMAT_VERSION}")
    for saved in memory["groups"]:
        first = _first_block(name, saved)
        routes = catalog.route(first.channels, first.dt, name)
        if tuple(model.fingerprint for model, _ in routes) != saved["models"]:
            raise ValueError("the model has changed")
        source = open_group(first)
        group = source.groups[first.channels]
        group.after_loss, source.seq = saved["after_loss"], memory["seq"]
        source.speeds.recall(memory["speeds"])
        for track, state in zip(group.tracks, saved["tracks"], strict=True):
            track.recall(state)
        if "recent" in saved:
            (group.began_s, group.t0), group.is_finished = saved["times"], bool(saved["finished"])
            group.recent.recall(saved["recent"])
            source.lessons.recall(memory["lessons"])
