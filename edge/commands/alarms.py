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
    from ..alarm_table import alarm_table
    from ..messages import alarm_fields
    from ..store import default_state, read_alarms
    from ..terminal import console

    records = read_alarms(state or default_state())
    if as_json:
        for record in records:
            print(json.dumps(alarm_fields(record)))
    else:
        console().print(alarm_table(records, everything))
