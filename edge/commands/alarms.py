import json
from typing import Annotated

from typer import Option

from .options import State


def alarms(
    state: State = None,
    everything: Annotated[bool, Option("--all", help="Also those both cleared and acknowledged.")] = False,
    as_json: Annotated[
        bool, Option("--json", help="Every stored alarm, one a line, as on the wire.")
    ] = False,
) -> None:
    """List the alarms that a daemon has stored."""
    from ..daemon.messages import alarm_fields
    from ..store import read_alarms
    from ..store.database import default_state
    from ..terminal.alarm_table import alarm_table
    from ..terminal.console import console

    records = read_alarms(state or default_state())
    if as_json:
        for record in records:
            print(json.dumps(alarm_fields(record)))
    else:
        console().print(alarm_table(records, everything))
