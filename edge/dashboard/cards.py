"""An episode as the page shows it, in the list of alarms and in their history."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from ...stream.errors import InputError
from ..events import UNKNOWN, ChannelStatus
from ..faults import PLANT
from ..flights.advice import live_advice
from ..store.alarm_list import Entry, readable
from ..store.channel_lists import KnownChannel, read_channel_lists
from ..store.database import CLEARED, SHELVED, is_own
from ..words import signed, unit_name
from .companions import GroupHeading
from .lookout import Lookout
from .plots import Json, label_and_unit

Known = Mapping[str, KnownChannel]  # one source's channels, by name


def known_channels(lookout: Lookout, sources: Iterable[str]) -> dict[str, Known]:
    """From the store, which outlasts the daemon; or failing that, from the daemon's last `health`."""
    lists: dict[str, Sequence[KnownChannel]] = {}
    heard = lookout.last_health.sources if lookout.last_health else {}
    for name in set(sources):
        statuses = heard[name].channels if name in heard else ()
        lists[name] = [KnownChannel(status.channel, "", status.model) for status in statuses]
    with suppress(InputError):  # the list of alarms says why the store cannot be read
        lists |= read_channel_lists(lookout.state, lists) if lookout.state else {}
    return {name: {channel.name: channel for channel in channels} for name, channels in lists.items()}


def card_of(entry: Entry, known: Known, changeable: bool) -> Json:
    record, alarm = entry.record, entry.record.alarm
    sensors = [
        ChannelStatus(each.name, each.model, UNKNOWN, 0.0, None) for each in known.values() if each.model
    ]
    unacknowledged = [each.alarm.id for each in entry.records if not each.acknowledged_utc]
    unit = alarm.size_unit or ""
    if alarm.channel and unit in ("", "/s"):  # measured in the channel's own unit
        unit = label_and_unit(alarm.channel, GroupHeading((alarm.channel,), None, known).units[0])[1] + unit
    is_sized = unit and f" {unit_name(unit)}" in entry.episode.summary  # already
    return {
        "episode": entry.number,
        "ids": entry.ids,
        "lead": None if is_own(alarm) else alarm.id,
        "state": record.state,
        "source": alarm.source,
        "channels": entry.channels,
        "finding": finding_words(entry.episode.finding),
        "level": alarm.level,
        "size": "" if is_sized else signed(alarm.size, unit),
        "raised": readable(record.raised_utc),
        "standing": entry.standing if record.state in (CLEARED, SHELVED) or record.ended_utc else "",
        "summary": entry.episode.summary,
        "advice": live_advice(entry.episode, sensors),
        "is_unseen": record.is_unseen,
        "is_false": record.false_alarm,
        "note": note_of(entry),
        "unacknowledged": unacknowledged,
        "may_acknowledge": changeable and bool(unacknowledged),
        "may_unacknowledge": changeable and not unacknowledged,
        "may_annotate": changeable,
        "may_shelve": changeable and record.is_listed and not record.shelved_until_utc,
        "may_unshelve": changeable and bool(record.shelved_until_utc),
    }


def finding_words(finding: str) -> str:
    """A fault's or a cause's name, for people."""
    return "machine fault" if finding == PLANT else finding.replace("_", " ")


def note_of(entry: Entry) -> str:
    """That of the latest alarm which has one."""
    noted = (record for record in entry.records if record.note)
    return max(noted, key=lambda record: record.alarm.id, default=entry.record).note or ""
