"""The stored alarms as CSV, for a spreadsheet."""

import csv
from collections.abc import Iterable
from dataclasses import fields
from typing import TextIO

from ...stream.channels.headings import as_heading
from ..daemon.messages import alarm_fields
from ..events import Alarm
from ..store.database import Record

_COLUMNS = ["id", "state", *(field.name for field in (*fields(Alarm)[1:], *fields(Record)[1:]))]


def write_alarm_csv(records: Iterable[Record], file: TextIO) -> None:
    """One row for each alarm, under the wire's keys. Text is quoted, and never begins like a formula."""
    rows = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    rows.writerow(_COLUMNS)
    rows.writerows([_cell(alarm[column]) for column in _COLUMNS] for alarm in map(alarm_fields, records))


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    # A spreadsheet may pass over leading blanks to find a formula.
    return f"'{value}" if value[:1].isspace() else as_heading(value)
