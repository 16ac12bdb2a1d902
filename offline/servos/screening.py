"""Keeps a jam or a runaway in the healthy runs from being learned as health."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...edge.catalog import Catalog
from ...edge.events import Alarm
from ...edge.faults import SERVO_CAUSES
from ...edge.monitor import Monitor
from ...edge.words import elapsed
from ...stream.block import Block

_BEFORE_S = 5.0  # by which a trouble may be older than it seems


def screened(files: Mapping[str, Sequence[Block]]) -> tuple[list[Sequence[Block]], list[str]]:
    """Each file up to its first trouble that needs no fitting to be found, and a sentence on each such.

    If most of the running would be lost, it is how the machine runs, and all is kept.
    """
    catalog, kept, notes = Catalog(backend="cpu"), list[Sequence[Block]](), []
    for name, blocks in files.items():
        events = Monitor(catalog, verdicts=False).feed(*(replace(b, context=b.channels) for b in blocks))
        alarm = next((e for e in events if isinstance(e, Alarm) and e.cause in SERVO_CAUSES), None)
        if alarm:
            end_s, since = alarm.onset_s - _BEFORE_S, elapsed(alarm.onset_s - blocks[0].t0)
            cut = (replace(b, data=b.data[: max(int((end_s - b.t0) / b.dt), 0)]) for b in blocks)
            blocks = [block for block in cut if block.rows]
            notes.append(f"{name} was left out from {since} on, since it is not healthy. {alarm.summary}")
        kept += [blocks] if blocks else []
    rows, all_rows = (sum(b.rows for blocks in own for b in blocks) for own in (kept, files.values()))
    return (kept, notes) if 2 * rows > all_rows else (list(files.values()), [])
