from typing import Annotated

from typer import Option

from ...stream.errors import InputError
from .options import Ids, State


def ack(
    ids: Ids = None,
    everything: Annotated[bool, Option("--all", help="Every alarm not yet acknowledged.")] = False,
    state: State = None,
) -> None:
    """Acknowledge alarms: say that they have been seen."""
    if bool(ids) == everything:
        raise InputError("give the ids that `aeromon alarms` shows, or --all")

    from ..handling import acknowledge, acknowledge_all, parse_ids
    from ..store.alarm_list import grouped
    from ..store.database import default_state
    from ..words import printable

    folder = state or default_state()
    records = acknowledge(folder, parse_ids(ids)) if ids else acknowledge_all(folder)
    print("\n".join(printable(str(entry)) for entry in grouped(records)) or "Nothing to acknowledge.")
