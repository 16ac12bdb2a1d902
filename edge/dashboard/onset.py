"""What led up to an alarm: its episode, and charts of its channels from the recordings."""

import time
from collections.abc import Iterator
from dataclasses import replace

from ...stream.errors import InputError
from ..store.alarm_list import Entry
from ..store.database import Record
from ..store.search import episode_of
from .cards import Known, card_of, known_channels
from .companions import GroupHeading
from .lookout import Lookout
from .plots import Json, band_of, charts_of, onset_time
from .recorded import Recorded, recorded_around, unix_time

_MOST_CHANNELS = 9  # all of an actuator's, and one more
_SETTLED_S = 10.0  # for samples to reach the disk
_AFTER_S = 5.0  # of the chart, beyond an alarm that came after the last sample
_NOT_YET = "The samples of this alarm have not reached the recordings yet."
_NOT_RECORDED = (
    "There is no recording of this alarm. The recorder was off or paused at the time, or the file has since "
    "been moved, or deleted to make room."
)


def onset_of(lookout: Lookout, alarm_id: int, also: str | None = None) -> Json:
    """`also` is one more channel to draw. `is_growing` says that more samples may soon be recorded."""
    entry = Entry(tuple(episode_of(lookout.folder, alarm_id)))
    if not (record := next((each for each in entry.records if each.alarm.id == alarm_id), None)):
        raise InputError(f"there is no alarm {alarm_id} in {lookout.folder}")
    alarm, raised_s = record.alarm, unix_time(record.raised_utc)
    known = known_channels(lookout, [alarm.source])[alarm.source]
    view = {"alarm": card_of(entry, known, False), "channel": alarm.channel}
    if not (recorded := recorded_around(lookout.folder / "recordings", record)):
        is_due = time.time() < raised_s + _SETTLED_S and (lookout.folder / "recordings").is_dir()
        note = _NOT_YET if is_due else _NOT_RECORDED
        return view | {"channels": [], "charts": [], "note": note, "is_growing": is_due}
    sensors = [name for name in recorded.blocks if name not in known or known[name].model]
    own = [each.channel for each in (alarm, *entry.episode.standing)] if alarm.channel else sensors
    wanted = [name for name in dict.fromkeys((also, *own)) if name and name in recorded.blocks]
    (first_s, last_s), onset_s, shift_s = recorded.extent, onset_time(alarm), recorded.shift_s
    whole = replace(alarm, cleared_s=entry.episode.cleared_s, level=entry.episode.level)
    shared = {
        "span": (
            first_s + shift_s,
            min(max(last_s + shift_s, raised_s + _AFTER_S), recorded.end_s + shift_s),
        ),
        "bands": [band_of(whole, shift_s)],
        "marks": [{"at": onset_s + shift_s, "label": "onset"}, {"at": raised_s, "label": "alarm"}],
    }
    return view | {
        "channels": list(recorded.blocks),
        "charts": [chart | shared for chart in _charts(lookout, record, recorded, wanted, known)],
        "note": "" if first_s <= onset_s else "The recording does not reach back to the onset.",
        "is_growing": time.time() < recorded.end_s + shift_s + _SETTLED_S,
    }


def _charts(
    lookout: Lookout, record: Record, recorded: Recorded, channels: list[str], known: Known
) -> Iterator[Json]:
    """A channel that has been drawn beside another gets no chart of its own."""
    drawn: set[str] = set()
    for channel in channels[:_MOST_CHANNELS]:
        if channel not in drawn:
            first = recorded.blocks[channel][0]
            heading = GroupHeading(first.channels, first.units, known)
            columns, expected = heading.beside(channel), lookout.expected_around(record, channel)
            drawn |= {heading.channels[c] for c in columns}
            expected = expected[(recorded.start_s <= expected[:, 0]) & (expected[:, 0] <= recorded.end_s)]
            yield from charts_of(
                heading, columns, recorded.envelope(channel, columns), expected, recorded.shift_s
            )
