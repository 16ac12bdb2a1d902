"""What a source's replaced tracks had learned, kept by the names of their channels for the tracks to come."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec

from ...stream.channels.units import differ
from ..conditioners.aircraft.inheritance import match
from ..conditioners.choose import make_conditioner
from ..conditioners.memory import DAMAGED, capture, restore
from . import capacity
from .track import Track

_MOST_LESSONS = 3 * capacity.MAX_GROUPS  # a group may have a track of its sensors, and two of its parts


class Lesson(msgspec.Struct):
    """Its fields are a stored format. `checked` are the subjects that the track had been checking."""

    model: int  # its fingerprint
    units: dict[str, str]  # of each channel, in the track's order
    dt: float
    learned: dict[str, Any]
    checked: list[str | None]
    lapses: dict[str, Any]
    known_as: tuple[str, ...]
    told: tuple[str, ...] = ()  # the units that a model of parts was given


class Lessons:
    """The oldest are first."""

    def __init__(self) -> None:
        self._lessons: list[Lesson] = []

    def remember(self) -> list[dict[str, Any]]:
        return [msgspec.structs.asdict(lesson) for lesson in self._lessons]

    def recall(self, saved: Any) -> None:
        """Raises a ValueError for what `remember` did not give."""
        self._lessons = msgspec.convert(saved, list[Lesson])

    @property
    def channels(self) -> set[str]:
        return {name for lesson in self._lessons for name in lesson.units}

    def keep(self, track: Track) -> None:
        learned = capture(track.conditioner)
        self._lessons.append(
            Lesson(
                track.model.fingerprint,
                track.units,
                track.dt,
                learned,
                track.checked,
                capture(track.lapses),
                track.adapter.known_as,
                track.adapter.told,
            )
        )

    def teach(self, track: Track) -> set[str]:
        """Give a new track all that is known of its channels. Gives those whose health it now knows."""
        bundle, known = track.model.bundle, set[str]()
        for lesson in self._lessons:
            shared = lesson.units.keys() & track.units.keys()
            if lesson.model not in track.model.lineage or not shared:
                continue
            track.lapses.assume_checked([subject in lesson.checked for subject in track.subjects])
            if not any(differ(lesson.units[name], track.units[name]) for name in shared):
                with suppress(*DAMAGED):
                    channels = tuple(lesson.units)
                    track.lapses.inherit(lesson.lapses, *match(track.channels, channels))
                    earlier = make_conditioner(
                        bundle.manifest,
                        bundle.constants,
                        channels,
                        1,
                        lesson.dt,
                        lesson.known_as,
                        lesson.told,
                    )
                    restore(earlier, lesson.learned)
                    known = known - shared | track.conditioner.inherit(earlier)
        return known

    def drop(self, channel: str | None) -> None:
        self._lessons = [lesson for lesson in self._lessons if channel not in lesson.units]

    def trim(self, tracks: Iterable[Track]) -> None:
        """Drop those that these tracks have taken over wholly, and the oldest of too many."""
        taken = {
            (model, name) for track in tracks for model in track.model.lineage for name in track.channels
        }
        left = [old for old in self._lessons if not all((old.model, name) in taken for name in old.units)]
        self._lessons = left[-_MOST_LESSONS:]
