import json
import sys
from typing import Annotated

from typer import Option

from ...stream.errors import InputError
from .options import State


def alarms(
    state: State = None,
    everything: Annotated[bool, Option("--all", help="Also those that are no longer listed.")] = False,
    sources: Annotated[
        list[str] | None, Option("--source", metavar="GLOB", help="Only this source's. May be repeated.")
    ] = None,
    since: Annotated[
        str | None, Option(metavar="TIME", help="Raised then or later: 2026-03-14 12:30 (UTC), today or 2h.")
    ] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Raised then or earlier.")] = None,
    statuses: Annotated[
        list[str] | None,
        Option(
            "--status", metavar="S,...", help="raised, acknowledged, shelved, cleared, open, ended or false."
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Listed or not, one a line, as on the wire.")] = False,
    as_csv: Annotated[bool, Option("--csv", help="Listed or not, as CSV for a spreadsheet.")] = False,
) -> None:
    """List the alarms that a daemon has stored."""
    if as_json and as_csv:
        raise InputError("give --json or --csv, not both")

    from ..daemon.messages import alarm_fields
    from ..handling import parse_time
    from ..store import find_alarms
    from ..store.database import default_state
    from ..terminal.alarm_csv import write_alarm_csv
    from ..terminal.alarm_table import alarm_table
    from ..terminal.console import console

    records = find_alarms(
        state or default_state(),
        sources or (),
        None if since is None else parse_time(since),
        None if until is None else parse_time(until, as_end=True),
        [word.strip().lower() for words in statuses or () for word in words.split(",")],
    )
    if as_json:
        for record in records:
            print(json.dumps(alarm_fields(record)))
    elif as_csv:
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
        write_alarm_csv(records, sys.stdout)
    else:
        is_search = any((sources, since, until, statuses))
        console().print(alarm_table(records, everything or bool(statuses), is_search))
