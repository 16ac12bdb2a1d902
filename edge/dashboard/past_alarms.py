"""The history of alarms: a page of the stored episodes that pass the page's filters."""

from collections.abc import Mapping

from ..handling import parse_ids, parse_time
from ..store.alarm_list import Entry, readable
from ..store.database import stamp
from ..store.search import find_episodes, status_test
from .cards import card_of, known_channels, note_of
from .lookout import Lookout
from .plots import Json

PAGE = 50  # episodes


def past_alarms(lookout: Lookout, filters: Mapping[str, str], read_only: bool) -> Json:
    """The filters are `words`, `level`, `status` and `since`. `before` is the `older` of the page before."""
    words, level = filters.get("words", "").casefold().split(), filters.get("level")
    has_status = status_test(filters["status"]) if filters.get("status") else None
    since = stamp(parse_time(filters["since"])) if filters.get("since") else ""

    def is_wanted(entry: Entry) -> bool:
        if any(record.raised_utc >= since for record in entry.records) and level in (
            None,
            "",
            entry.episode.level,
        ):
            text = _text_of(entry) if words else ""
            return all(word in text for word in words) and (has_status is None or has_status(entry.record))
        return False

    before = next(parse_ids([filters["before"]])) if filters.get("before") else None
    entries, older = find_episodes(lookout.folder, is_wanted, PAGE, before)
    known = known_channels(lookout, (entry.record.alarm.source for entry in entries))
    cards = [card_of(entry, known[entry.record.alarm.source], not read_only) for entry in entries]
    return {"alarms": cards, "older": older}


def _text_of(entry: Entry) -> str:
    """It includes the diagnoses that gave way, and every channel of a silence."""
    alarms = entry.episode.alarms
    told = (part for a in alarms for part in (a.source, a.channel, a.fault, a.cause, a.summary) if part)
    return " ".join((*told, readable(entry.record.raised_utc), note_of(entry))).casefold()
