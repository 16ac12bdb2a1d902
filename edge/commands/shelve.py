from typing import Annotated

from typer import Option

from ...stream.errors import InputError
from .options import Ids, State


def shelve(
    ids: Ids = None,
    span: Annotated[
        str | None, Option("--for", metavar="TIME", help="Such as 90s, 10m, 2h or 1d. [default: 1h]")
    ] = None,
    undo: Annotated[bool, Option("--undo", help="Take them off the shelf now.")] = False,
    state: State = None,
) -> None:
    """Set alarms aside for a time, with any recurrence of them."""
    if not ids:
        raise InputError("give the ids that `aeromon alarms` shows")
    if undo and span is not None:
        raise InputError("give --for or --undo, not both")

    from .. import handling
    from ..handling import parse_ids, parse_span
    from ..store.alarm_list import grouped
    from ..store.database import default_state
    from ..words import printable

    folder = state or default_state()
    if undo:
        records = handling.unshelve(folder, parse_ids(ids))
    else:
        records = handling.shelve(folder, parse_ids(ids), parse_span("1h" if span is None else span))
    for entry in grouped(records):
        print(printable(str(entry)))
