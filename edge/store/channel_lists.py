"""Each source's channels as the daemon last knew them, for a screen that has no daemon to ask."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ...stream.channels.naming import unit_of
from ...stream.channels.units import is_unit
from .database import existing
from .schema import columns_of


@dataclass(frozen=True)
class KnownChannel:
    """`unit` is that of the samples as they are sent, or "". `model` is "" for a channel of context.

    `stands_for` is the name that the config gives it. `leader` is the command or twin that a fitted model
    expects it to follow.
    """

    name: str
    unit: str
    model: str
    stands_for: str = ""
    leader: str = ""


def stated_unit(channel: str, unit: str) -> str:
    """A source states a unit beside a channel's name, or in brackets at its end."""
    return unit or (named if is_unit(named := unit_of(channel)) else "")


def as_stored(channels: Iterable[KnownChannel]) -> str:
    return msgspec.json.encode(tuple(channels)).decode()


def read_channel_lists(state: Path, sources: Iterable[str]) -> dict[str, tuple[KnownChannel, ...]]:
    """Of those sources that have one. A store of format 1 or 2 has none, and a garbled one is left out."""
    lists = {}
    with existing(state, "ro") as database:
        for source in sources if columns_of(database, "channel_lists") else ():
            for (text,) in database.execute("SELECT channels FROM channel_lists WHERE source = ?", (source,)):
                with suppress(msgspec.DecodeError, TypeError):
                    lists[source] = msgspec.json.decode(text, type=tuple[KnownChannel, ...])
    return lists
