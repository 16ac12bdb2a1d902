"""What a rate group's channels are, and which are drawn beside one to show what it should have read."""

from collections.abc import Mapping, Sequence

from ...stream.channels.layout import cylinder_of, layout_of
from ...stream.channels.servos import servos_of
from ..store.channel_lists import KnownChannel, stated_unit

MOST = 11  # the other cylinders of a V12


class GroupHeading:
    """The daemon may have `known` more of a channel than its name and its `stated` unit say."""

    def __init__(
        self, channels: tuple[str, ...], stated: Sequence[str] | None, known: Mapping[str, KnownChannel]
    ) -> None:
        each = [known.get(name) or KnownChannel(name, "", "") for name in channels]
        own_units = map(stated_unit, channels, stated or ("",) * len(channels))
        self.channels, self._names = channels, tuple(one.stands_for or one.name for one in each)
        self.units = tuple(one.unit or unit for one, unit in zip(each, own_units, strict=True))
        self._leaders = [[channels.index(one.leader)] if one.leader in channels else [] for one in each]

    def beside(self, channel: str) -> list[int]:
        """The channel's column, and then those of its companions."""
        c = self.channels.index(channel)
        return [c, *(self._servo_partners(c) or self._leaders[c] or self.siblings(c))[:MOST]]

    def siblings(self, c: int) -> list[int]:
        """The columns that should read as this one does, such as the other exhausts of its engine."""
        family = layout_of(self._names).family
        return [other for other, own in enumerate(family) if own == family[c] >= 0 and other != c]

    def cylinder(self, c: int) -> int | None:
        return cylinder_of(self._names[c], self._names)

    def _servo_partners(self, c: int) -> list[int]:
        """For a column of an actuator: the actuator's commands, its response and its twin surface."""
        partners = (
            other
            for servo in servos_of(self._names, self.units)
            if c in (*servo.commands, servo.response, *servo.efforts)
            for other in (*servo.commands, servo.response, servo.twin)
            if other is not None and other != c
        )
        return list(dict.fromkeys(partners))
