"""Stored alarms as people read and name them."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain, groupby

from ...stream.errors import InputError
from ..faults import NO_DATA
from ..words import channel_name
from .database import RAISED, Record

_CHANNELS_NAMED = 3
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = re.compile(
    r"\s*([0-9]{1,9}(?:\.[0-9]+)?)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)"
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """One alarm, or the `no_data` alarms that one silence raised and that stand alike."""

    records: tuple[Record, ...]

    @property
    def ids(self) -> str:
        """As `parse_ids` reads them: 3-11,14."""
        numbers = enumerate(sorted(record.alarm.id for record in self.records))
        runs = ([n for _, n in run] for _, run in groupby(numbers, lambda pair: pair[1] - pair[0]))
        return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else f"{run[0]}" for run in runs)

    @property
    def channels(self) -> str:
        names = [
            channel_name(record.alarm.channel) for record in sorted(self.records, key=lambda r: r.alarm.id)
        ]
        return ", ".join(names) if len(names) <= _CHANNELS_NAMED else f"{len(names)} channels"

    @property
    def size(self) -> str:
        alarm = self.records[0].alarm
        return "" if alarm.size is None else f"{alarm.size:g} {alarm.size_unit or ''}".strip()

    @property
    def standing(self) -> str:
        record = self.records[0]
        words = [f"cleared {readable(record.cleared_utc)}" if record.cleared_utc else "still open"]
        if record.acknowledged_utc:
            words.append("acknowledged")
        elif record.cleared_utc:
            words.append("unseen")
        if record.shelved_until_utc:
            words.append(f"shelved until {readable(record.shelved_until_utc)}")
        return ", ".join(words)

    def __str__(self) -> str:
        alarm = self.records[0].alarm
        what = f"{self.ids}  {alarm.source}, {self.channels}: {alarm.fault}"
        if self.size:
            what += f" of {self.size}"
        if self.records[0].state == RAISED:
            delay = f", raised {alarm.raised_s - alarm.onset_s:.1f} s later" if alarm.fault != NO_DATA else ""
            return f"ALARM {what}, began at {alarm.onset_s:.1f} s{delay}"
        return f"alarm {what}, {self.standing}"


def grouped(records: Iterable[Record]) -> list[Entry]:
    """In the order of each entry's first record, which has an alarm once however often it is given."""
    groups: dict[object, dict[int, Record]] = {}
    for r in records:
        silence = (r.alarm.source, r.raised_utc, r.cleared_utc, bool(r.acknowledged_utc), r.shelved_until_utc)
        groups.setdefault(silence if r.alarm.fault == NO_DATA else (r.alarm.id, r.state), {})[r.alarm.id] = r
    return [Entry(tuple(group.values())) for group in groups.values()]


def log_alarms(records: Iterable[Record]) -> None:
    """A silence has a lower level than a fault, so that a flood of silences hides no fault."""
    for entry in grouped(records):
        record = entry.records[0]
        if record.state == RAISED:
            log.log(logging.WARNING if record.alarm.fault == NO_DATA else logging.ERROR, "%s", entry)
        else:
            log.info("%s", entry)


def readable(utc: str) -> str:
    return utc.partition(".")[0].replace("T", " ")


def parse_ids(words: Sequence[str]) -> Iterator[int]:
    """Ids and ranges of them, as the table shows them."""
    ranges = []
    for word in ",".join(words).replace(",", " ").split() or [""]:
        match = re.fullmatch(r"([0-9]{1,19})(?:-([0-9]{1,19}))?", word)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise InputError(f"{word!r} is not an alarm's id, or a range such as 3-11")
        ranges.append(range(int(match[1]), int(match[2] or match[1]) + 1))
    return chain.from_iterable(ranges)


def parse_span(words: str) -> timedelta:
    """Such as 90s, 10m, 1h30m or 2d. A bare number could be any of them."""
    parts = _SPAN.findall(words.lower())
    if not parts or _SPAN.sub("", words.lower()).strip():
        raise InputError(
            f"{words!r} is not a length of time; give a number and a unit, as in 90s, 10m, 2h or 1d"
        )
    return timedelta(seconds=min(sum(float(number) * _SECONDS[unit[0]] for number, unit in parts), 1e12))
