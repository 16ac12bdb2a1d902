"""What a report shows of a flight's samples: small enough to keep for a whole fleet."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from .images import Image
from .panels import Panel
from .traces import PackedSamples, packed, size_of

EXPECTED = "\0expected "  # before a channel's name, it names the trace of that channel's expected values


@dataclass(frozen=True, eq=False)
class NetworkView:
    """What the network saw of one alarm."""

    encoding: str
    images: tuple[Image, ...]


@dataclass(frozen=True, eq=False)
class Illustrations:
    """`views` go by alarm id. Thinning keeps every sample near the `moments_s`."""

    panels: tuple[Panel, ...]
    traces: tuple[PackedSamples, ...]
    moments_s: tuple[float, ...]
    views: Mapping[int, NetworkView]

    def within(self, most_bytes: float) -> "Illustrations":
        if size_of(self.traces) <= most_bytes:
            return self
        return replace(
            self, traces=packed([own.unpacked() for own in self.traces], most_bytes, self.moments_s)
        )
