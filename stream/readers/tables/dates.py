"""The calendar date of a log, where what is written leaves no doubt."""

import re
import warnings
from contextlib import suppress
from datetime import datetime, timedelta

from ...origins import Origins
from .stamps import epoch_unit, read_clock, serial_moment

_NUMERIC = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})\.?")
_FIRST_YEAR = 1989  # a clock that was never set starts in 1970 or, with GPS, in 1980
_SEARCHED_S = (0, 60, 600)  # a recorder may have no date until its first GPS fix


def start_of(origins: Origins) -> datetime | None:
    """The first sample's date and time: on the file's own clock, or in UTC for a count since 1970."""
    if not origins.trails:
        return None
    trail = origins.trails[0]
    cells = [(trail.nearest(t)[0], origins.locate(trail.channels[0], t).timestamp or "") for t in _SEARCHED_S]
    for time, cell in cells:
        if not serial_moment(cell) and (moment := moment_of(cell)):
            return moment - timedelta(seconds=time)
    (first_s, first), (later_s, later) = cells[:2]
    with suppress(ValueError):
        count, counted = (float(cell.replace(",", ".")) for cell in (first, later))
        # Seconds since midnight may look like a spreadsheet's days, but pass far faster.
        if (moment := serial_moment(first)) and 0 < (counted - count) * 86400 < 2 * (later_s - first_s):
            return moment - timedelta(seconds=first_s)
        # Microseconds since the boot may look like seconds since 1970, but do not keep their pace.
        if (unit := epoch_unit(count)) and abs(counted - count) * unit < 100 * (later_s - first_s):
            return datetime(1970, 1, 1) + timedelta(seconds=count * unit - first_s)
    return None


def moment_of(cell: str, month_first: bool = False) -> datetime | None:
    """Whatever its zone. 01/02/2024 gives None, unless the format is known to write the month first."""
    if (clock := read_clock(cell)) and (day := _day(clock.date, month_first)) and day.year >= _FIRST_YEAR:
        return day + timedelta(seconds=clock.seconds)
    return serial_moment(cell)


def _day(date: str, month_first: bool) -> datetime | None:
    if not (found := _NUMERIC.fullmatch(date)):
        return serial_moment(date) or _day_in_words(date)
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
