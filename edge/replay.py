"""A recorded flight through the monitor."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import shorten
from typing import Any

from ..stream.errors import InputError
from ..stream.log import Log
from ..stream.readers.detect import read_log
from .catalog import Catalog
from .events import Alarm, ChannelStatus, Notice, Refusal
from .monitor import Monitor

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Flight:
    """What was found in one log. Each alarm appears once, as it stood at the end.

    `own_faults` are the classes of users' models, which mean what their users meant by them.
    """

    file: str
    format: str
    duration_s: float
    backend: str
    channels: tuple[ChannelStatus, ...]
    alarms: tuple[Alarm, ...]
    own_faults: frozenset[str] = frozenset()

    @property
    def models(self) -> list[str]:
        """The one that had the most channels comes first."""
        return [model for model, _ in Counter(status.model for status in self.channels).most_common()]

    def to_json(self) -> dict[str, Any]:
        keys = ("channel", "fault", "onset_s", "raised_s", "cleared_s", "confidence", "size", "size_unit")
        return {
            "file": self.file,
            "duration_s": self.duration_s,
            "backend": self.backend,
            "model": self.models[0],
            "channels": [status.channel for status in self.channels],
            "checked": {status.channel: status.checked for status in self.channels},
            "alarms": [{key: getattr(alarm, key) for key in keys} for alarm in self.alarms],
            "format": self.format,
            "models": {status.channel: status.model for status in self.channels},
            "not_checked": {status.channel: status.reason for status in self.channels if status.reason},
        }


def replay_file(path: str | Path, catalog: Catalog, channels: Sequence[str] | None = None) -> Flight:
    """Diagnose the log at `path`. One `catalog` serves any number of files.

    It is an InputError if models were asked for and none of them fits the log.
    """
    recording = read_log(path, channels)
    groups = list({block.channels: block for block in recording.blocks}.values())
    if causes := catalog.misfits(groups):
        raise InputError(f"{path}: {'. And '.join(causes)}")
    routes = (route for group in groups for route in catalog.route(group.channels, group.dt, group.source))
    own = [model.bundle.manifest for model, _ in routes if model.bundle.manifest.own_runs]
    if not channels:
        recording = _without(
            recording, {name for m in own if m.own_runs for name in m.own_runs.passed_over}, catalog
        )
    for note in recording.notes:
        log.info("%s: %s", path, shorten(note, 160, placeholder=" ... (`aeromon inspect` has the rest)"))
    monitor = Monitor(catalog, verdicts=False)
    alarms: dict[int, Alarm] = {}
    # Numbered as a sender would, so that a short gap is judged here as a daemon judges it.
    for event in monitor.feed(*(replace(block, seq=seq) for seq, block in enumerate(recording.blocks))):
        if isinstance(event, Alarm):
            alarms[event.id] = event
        elif isinstance(event, Notice):
            log.info("%s: %s", path, event.text)
        elif isinstance(event, Refusal):
            raise InputError(f"{path}: {event.text}; choose fewer with --channels")
    statuses = {status.channel: status for status in monitor.status(recording.blocks[0].source)}
    return Flight(
        file=str(path),
        format=recording.format,
        duration_s=recording.duration_s,
        backend=catalog.backend,
        channels=tuple(statuses[channel] for channel in recording.channels),
        alarms=tuple(sorted(alarms.values(), key=lambda alarm: (alarm.raised_s, alarm.id))),
        own_faults=frozenset(name for manifest in own for name in manifest.classes),
    )


def _without(recording: Log, passed_over: set[str], catalog: Catalog) -> Log:
    """Labels, run numbers and settings are no sensors, and `generic` would find their steps faulty."""
    blocks, dropped = [], dict[str, None]()
    for block in recording.blocks if passed_over else ():
        routes = catalog.route(block.channels, block.dt, block.source)
        needed = {c for model, columns in routes if model.plain_channels for c in columns}
        kept = [c for c, name in enumerate(block.channels) if c in needed or name not in passed_over]
        dropped |= {name: None for c, name in enumerate(block.channels) if c not in kept}
        if kept:
            names = tuple(block.channels[c] for c in kept)
            blocks.append(replace(block, channels=names, data=block.data[:, kept], units=None))
    if not dropped:
        return recording
    note = f"Not checked, since they were not signals in training: {', '.join(dropped)}."
    return replace(recording, blocks=tuple(blocks), notes=(*recording.notes, note))
