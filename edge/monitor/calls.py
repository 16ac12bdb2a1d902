"""The daemon's calls on its monitor. Applied to another in the same order, they give the same events."""

from collections.abc import Callable
from dataclasses import dataclass

from ...stream.block import Block
from ..events import Event
from .monitor import Monitor


@dataclass(frozen=True)
class Feed:
    """A block's `seq` counts its source's blocks, and skips a number where the sender's broke."""

    blocks: tuple[Block, ...]

    def apply(self, monitor: Monitor) -> list[Event]:
        return monitor.feed(*self.blocks)


@dataclass(frozen=True)
class Silence:
    source: str
    only: tuple[str, ...] | None = None

    def apply(self, monitor: Monitor) -> list[Event]:
        return monitor.silence(self.source, self.only)


@dataclass(frozen=True)
class Forget:
    source: str

    def apply(self, monitor: Monitor) -> list[Event]:
        return monitor.forget(self.source)


@dataclass(frozen=True)
class Retire:
    source: str

    def apply(self, monitor: Monitor) -> list[Event]:
        return monitor.offline.retire(self.source)


@dataclass(frozen=True)
class Finish:
    source: str

    def apply(self, monitor: Monitor) -> list[Event]:
        return monitor.finish(self.source)


@dataclass(frozen=True)
class Accept:
    source: str
    channel: str | None

    def apply(self, monitor: Monitor) -> list[Event]:
        return monitor.accept(self.source, self.channel)


Order = Silence | Forget | Retire | Finish | Accept
Call = Feed | Order
Witness = Callable[[Call, list[Event]], None]  # told of each call and its events, on the daemon's thread
