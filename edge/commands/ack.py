from typing import Annotated

from typer import Option

from ...stream.errors import InputError
from .options import Ids, State


def ack(
    ids: Ids = None,
    everything: Annotated[bool, Option("--all", help="Every alarm not yet acknowledged.")] = False,
    false_alarm: Annotated[
        bool | None, Option("--false/--not-false", help="Record that they were wrong, or take that back.")
    ] = None,
    note: Annotated[str | None, Option(metavar="TEXT", help="Why, or anything else worth keeping.")] = None,
    undo: Annotated[bool, Option("--undo", help="Take the acknowledgement back.")] = False,
    state: State = None,
) -> None:
    """Acknowledge alarms: say that they have been seen."""
    if bool(ids) == everything:
        raise InputError("give the ids that `aeromon alarms` shows, or --all")
    if undo and (everything or false_alarm is not None or note is not None):
        raise InputError("--undo takes only ids, and no --all, --false or --note")

    from ..handling import acknowledge, acknowledge_all, parse_ids, unacknowledge
    from ..store.alarm_list import grouped
    from ..store.database import default_state
    from ..words import printable

    folder = state or default_state()
    if ids and undo:
        records = unacknowledge(folder, parse_ids(ids))
    elif ids:
        records = acknowledge(folder, parse_ids(ids), false_alarm, note)
    else:
        records = acknowledge_all(folder, false_alarm, note)
    print("\n".join(printable(str(entry)) for entry in grouped(records)) or "Nothing to acknowledge.")
