"""The calendar date of a log, where what is written leaves no doubt."""

import re
import warnings
from contextlib import suppress
from datetime import datetime, timedelta

from ..origins import Origins
from .stamps import epoch_unit, read_clock

_NUMERIC = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})\.?")
_FIRST_YEAR = 1989  # a clock that was never set starts in 1970 or, with GPS, in 1980
_SEARCHED_S = (0, 60, 600)  # a recorder may have no date until its first GPS fix


def start_of(origins: Origins) -> datetime | None:
    """The date and time of the first sample, by the earliest time cell that has both."""
    for t_s in _SEARCHED_S if origins.trails else ():
        time, _ = origins.trails[0].nearest(t_s)
        written = origins.locate(origins.trails[0].channels[0], t_s).timestamp
        if moment := moment_of(written or ""):
            return moment - timedelta(seconds=time)
    return None


def moment_of(cell: str, month_first: bool = False) -> datetime | None:
    """On the file's own clock, whatever its zone; in UTC for a count since 1970.

    01/02/2024 gives None, unless the format is known to write the month first.
    """
    if clock := read_clock(cell):
        day = _day(clock.date, month_first)
        return day + timedelta(seconds=clock.seconds) if day and day.year >= _FIRST_YEAR else None
    with suppress(ValueError):
        if unit := epoch_unit(count := float(cell.replace(",", "."))):
            return datetime(1970, 1, 1) + timedelta(seconds=count * unit)
    return None


def _day(date: str, month_first: bool) -> datetime | None:
    if not (found := _NUMERIC.fullmatch(date)):
        return _day_in_words(date)
    first, second, last = int(found[1]), int(found[3]), int(found[4])
    year = last if last > 99 else 1900 + last if last >= _FIRST_YEAR % 100 else 2000 + last
    orders = [(year, first, second), (year, second, first)]
    if len(found[1]) == 4:
        orders = [(first, second, last)]
    elif found[2] == "." and not month_first:  # nobody who writes points puts the month first
        orders = orders[1:]
    days = []
    for order in orders:
        with suppress(ValueError):
            days.append(datetime(*order))
    return days[0] if len(set(days)) == 1 or (days and month_first) else None


def _day_in_words(date: str) -> datetime | None:
    import pandas as pd

    if not re.search(r"[A-Za-z]{3}.*\d{4}|\d-[A-Za-z]{3}-\d\d|^\d{8}$", date):
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        day = pd.to_datetime(date, errors="coerce")
    return None if pd.isna(day) else datetime(day.year, day.month, day.day)
