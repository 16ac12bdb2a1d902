"""One source's groups and tracks as bytes, and back."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgpack
import numpy as np

from ...stream.block import AlarmLevel, Block
from ...stream.decoding import checked
from .. import config
from ..catalog import Catalog
from ..conditioners.memory import DAMAGED
from ..events import Event
from .track import Track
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
            "names": {
                channel: names for t in group.tracks if not t.model.plain_channels
                for channel, *names in zip(t.channels, t.adapter.names, t.adapter.known_as, strict=True)
            },
            "tracks": [track.remember(exactly) for track in group.tracks],
            "context": group.context, "roles": group.roles, "epoch": source.numbering.epoch - group.epoch,
            "parts": [(_identity(track), track.remember(exactly)) for track in group.part_tracks],
            "limits": group.limits, "watch": group.watch and group.watch.remember(),
        }
        for channels, group in source.groups.items()
    ]  # fmt: skip
    seq, speeds = (source.seq, source.speeds.remember()) if exactly else (None, ())
    memory = {"format": FORMAT_VERSION, "seq": seq, "speeds": speeds, "groups": groups}
    return msgpack.packb(
        memory | {"lessons": source.lessons.remember(), "episodes": source.episodes.remember()}
    )


def _identity(track: Track) -> tuple:
    """A part's track starts afresh unless its model, and all that its model was told, are the same."""
    return track.model.fingerprint, track.channels, track.adapter.known_as, track.adapter.told


def groups_in(name: str, content: bytes) -> list[Block]:
    """A block of no rows for each group that is expected to go on; none if the memory cannot be read."""
    with suppress(*UNUSABLE):
        memory = msgpack.unpackb(content, use_list=False)
        return [_first_block(name, saved) for saved in memory["groups"] if not saved.get("finished")]
    return []


def _first_block(name: str, saved: dict[str, Any]) -> Block:
    nothing = np.empty((0, len(saved["channels"])), np.float32)
    context = saved.get("context", ())  # a group that was saved without any goes on as it was
    limits = checked(saved.get("limits"), tuple[AlarmLevel, ...] | None, "its limits")
    return Block(
        name,
        saved["due_s"],
        saved["dt"],
        saved["channels"],
        nothing,
        saved["units"],
        context=context,
        limits=limits,
    )


def _known_as(saved: dict[str, Any], mappings: Sequence[config.Mapping]) -> dict[str, str]:
    """What was learned is only right in the layout that it was learned in, whatever a name means by now.

    A memory without `names` took them as written.
    """
    names, known_as = dict(saved.get("names", {})), {}
    roles = tuple(mapping.role for mapping in mappings)
    if saved.get("roles", roles) != roles:
        raise ValueError("the config has changed which channels are monitored")
    for channel, mapping in zip(saved["channels"], mappings, strict=True):
        mapped, known_as[channel] = names.get(channel, (mapping.name, channel))
        if mapped != mapping.name:
            raise ValueError(f"the config has changed what {channel} stands for")
    return known_as


def recall(
    name: str,
    content: bytes,
    catalog: Catalog,
    open_group: Callable[[Block, Mapping[str, str]], WatchedSource],
    events: list[Event],
) -> None:
    """Have each group opened anew, and fill it as it was. Raises one of UNUSABLE, perhaps halfway."""
    memory = msgpack.unpackb(content, use_list=False)
    if memory["format"] != FORMAT_VERSION:
        raise ValueError(f"it is of format {memory['format']}, not {FORMAT_VERSION}")
    for saved in memory["groups"]:
        first, earlier = _first_block(name, saved), saved["models"]
        models = [model for model, _ in catalog.route(first.channels, first.dt, name, first.context or ())]
        if len(models) != len(earlier) or any(
            f not in m.lineage for m, f in zip(models, earlier, strict=True)
        ):
            raise ValueError("the model has changed")
        source = open_group(first, _known_as(saved, catalog.config.mappings(name, first.channels)))
        group = source.groups[first.channels]
        group.after_loss, source.seq = saved["after_loss"], memory["seq"]
        source.speeds.recall(memory["speeds"])
        group.epoch = -saved.get("epoch", 0)
        if "episodes" in memory and saved is memory["groups"][0]:
            source.episodes.recall(memory["episodes"])
        for track, state, fingerprint in zip(group.tracks, saved["tracks"], earlier, strict=True):
            track.recall(state, fingerprint != track.model.fingerprint)
        parts = dict(saved.get("parts", ()))
        for track in group.part_tracks:
            if _identity(track) in parts:
                track.recall(parts[_identity(track)])
            else:
                events += track.hold_all_but((), first.t0)
        if group.watch and saved.get("watch"):
            group.watch.recall(saved["watch"])
        if "recent" in saved:
            (group.began_s, group.t0), group.is_finished = saved["times"], bool(saved["finished"])
            group.recent.recall(saved["recent"])
            source.lessons.recall(memory["lessons"])
