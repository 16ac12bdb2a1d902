"""The channels that are drawn beside one, to show what it should have read."""

from collections.abc import Sequence

from ...stream.channels.layout import layout_of
from ...stream.channels.servos import servos_of

MOST = 11  # the other cylinders of a V12


def siblings_of(c: int, channels: Sequence[str]) -> list[int]:
    """The columns that should read as this one does, such as the other exhausts of its engine."""
    family = layout_of(channels).family
    return [other for other, own in enumerate(family) if own == family[c] >= 0 and other != c][:MOST]


def servo_partners_of(c: int, channels: Sequence[str], units: Sequence[str]) -> list[int]:
    """For a column of an actuator: the actuator's commands, its response and its twin surface."""
    partners = (
        other
        for servo in servos_of(channels, units)
        if c in (*servo.commands, servo.response, *servo.efforts)
        for other in (*servo.commands, servo.response, servo.twin)
        if other is not None and other != c
    )
    return list(dict.fromkeys(partners))[:MOST]
