import json
from typing import Annotated

from typer import Option

from .options import State


def alarms(
    state: State = None,
    as_json: Annotated[bool, Option("--json", help="One alarm a line, as on the wire.")] = False,
) -> None:
    """List the alarms that a daemon has stored."""
    from ..findings import channel_name
    from ..messages import alarm_fields
    from ..store import default_state, read_alarms
    from ..terminal import console, share, table, text

    records = read_alarms(state or default_state())
    if as_json:
        for record in records:
            print(json.dumps(alarm_fields(record)))
        return
    rows = table(">Id", "Raised (UTC)", "Source", "Channel", "Finding", ">Confidence", "Cleared (UTC)")
    for record in records:
        alarm = record.alarm
        cells = (_utc(record.raised_utc), alarm.source, channel_name(alarm.channel), alarm.fault)
        cleared = text(_utc(record.cleared_utc)) if record.cleared_utc else text("still open", "bold red")
        rows.add_row(str(alarm.id), *map(text, cells), share(alarm.confidence), cleared)
    console().print(rows if records else "No alarms are stored. `aeromon watch` shows what is being checked.")


def _utc(stamp: str) -> str:
    return stamp.partition(".")[0].replace("T", " ")
