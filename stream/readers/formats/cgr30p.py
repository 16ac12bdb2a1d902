"""An Electronics International CGR-30P log: lines of `Name: value`, then columns headed `NAME;unit`.

Rows give the time of day in whole seconds, and may come three times a second. The unit `***` marks a
summary of other columns, and `ANN` a copy for the annunciator.
"""

import re
from collections import Counter
from dataclasses import replace

from ...channels.roles import may_be_sensor
from ..recording import Channel, Recording
from ..source import Source
from ..tables.dates import moment_of
from ..tables.heading import Heading
from ..tables.sheet import Row, Sheet
from ..tables.stamps import TimeColumn
from .plain import read_timed, recording_of

_MAGNETO = re.compile(r"(?i)RPM ?(?:LEFT|RIGHT)")  # reads 0 while it is switched off; `RPM` is the higher
_SPELLINGS = {"*F": "°F", "*C": "°C", "***": "rpm"}


def is_cgr30p(source: Source) -> bool:
    return _names(source.sheet) is not None


def read_cgr30p(source: Source) -> Recording:
    sheet, heading = source.sheet, cgr30p_heading(source)
    labels = {**{i: c.name for i, c in heading.channels.items()}, heading.time.index: heading.time.heading}
    names = replace(heading.names, cells=tuple(labels.get(i, "") for i in range(len(heading.names.cells))))
    timed = read_timed(sheet, names, text=[i for i in range(len(names.cells)) if i not in labels])
    own = {channel.name: channel for channel in heading.channels.values()}
    channels = tuple(own.get(channel.name, channel) for channel in timed.channels)
    unread = {own.get(channel.name, channel): reason for channel, reason in timed.unread.items()}
    recording = recording_of(replace(timed, channels=channels, unread=unread), names)
    number = _stated(sheet, names, "flight number")
    flight = int(number) if re.fullmatch(r"[0-9]{1,9}", number) else None
    return replace(recording, started=moment_of(_stated(sheet, names, "local time")), flight=flight)


def cgr30p_heading(source: Source) -> Heading:
    names = _names(source.sheet)
    assert names is not None
    time = [name.upper() for name in names.cells].index("TIME")
    parts = {
        i: [" ".join(part.split()) for part in cell.partition(";")] for i, cell in enumerate(names.cells)
    }
    columns = {
        i: (name, _SPELLINGS.get(unit.upper(), unit))
        for i, (name, _, unit) in parts.items()
        if name
        and unit.upper() != "H:M"  # a duration, and no number
        and i != time
        and not name.upper().endswith("ANN")
        and (unit != "***" or name.upper() == "RPM")
    }
    has_speed = any(name.upper() == "RPM" for name, _ in columns.values())
    uses = Counter([names.cells[time], *(name for name, _ in columns.values())])
    channels: dict[int, Channel] = {}
    for i, (name, unit) in columns.items():
        is_sensor = not has_speed if _MAGNETO.fullmatch(name) else may_be_sensor(name, unit)
        label = f"{name} ({unit})" if uses[name] > 1 else name  # the fuel computer's names recur
        is_taken = any(channel.name == label for channel in channels.values())
        channels[i] = Channel(f"{label} #{i + 1}" if is_taken else label, unit, is_sensor)
    return Heading(names, TimeColumn(time, names.cells[time], "hh:mm:ss"), channels)


def _names(sheet: Sheet) -> Row | None:
    """By their spelling, so that a log whose titles were taken off is known too."""
    for row in sheet.head:
        with_unit = [cell.upper() for cell in row.cells if ";" in cell]
        if any(cell.endswith((";*F", ";*C", ";***")) for cell in with_unit) and "TIME" in map(
            str.upper, row.cells
        ):
            return row
    return None


def _stated(sheet: Sheet, names: Row, what: str) -> str:
    titles = (" ".join(row.cells).partition(":") for row in sheet.head if row.line < names.line)
    return next((value.strip() for name, _, value in titles if name.strip(". ").lower() == what), "")
