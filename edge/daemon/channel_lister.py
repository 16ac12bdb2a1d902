"""Has each source's channels stored with their units and models, whenever they change."""

from collections.abc import Iterator

from ..config import Config
from ..events import Event, Notice
from ..monitor import Monitor
from ..monitor.calls import Call
from ..store.channel_lists import KnownChannel, stated_unit
from .store_writer import StoreWriter


class ChannelLister:
    def __init__(self, monitor: Monitor, config: Config, writer: StoreWriter) -> None:
        self._monitor, self._config, self._writer = monitor, config, writer

    def witness(self, _call: Call, events: list[Event]) -> None:
        """Every new rate group brings a notice."""
        for source in {event.source for event in events if isinstance(event, Notice)}:
            if source in self._monitor.watched:
                self._writer.list_channels(source, self._channels(source))

    def _channels(self, source: str) -> Iterator[KnownChannel]:
        """A unit is the config's, or else the source's, or else that in which a model takes the channel."""
        for channels, group in self._monitor.watched[source].groups.items():
            models, assumed, leaders = dict[str, str](), dict[str, str](), dict[str, str]()
            for track in (*group.tracks, *group.part_tracks):
                models |= dict.fromkeys(track.watches, track.model.name)
                assumed |= zip(track.channels, track.manifest.units, strict=False)  # `generic` has none
                if track.manifest.parts:
                    part = track.manifest.parts[track.manifest.part_of(track.adapter.names)]
                    assumed |= zip(track.channels, part.units, strict=True)
                    roles = zip(track.channels, part.roles, strict=True)
                    leader = next((name for name, role in roles if role in ("command", "twin")), "")
                    leaders |= dict.fromkeys(track.watches, leader)
            for c, mapping in enumerate(self._config.mappings(source, channels)):
                name, stated = channels[c], stated_unit(channels[c], group.units[c] if group.units else "")
                unit = stated if mapping.rescales else mapping.unit or stated or assumed.get(name, "")
                yield KnownChannel(name, unit, models.get(name, ""), mapping.name, leaders.get(name, ""))
