"""What a replay found in one log."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

from ..events import Alarm, ChannelStatus
from .illustrations import Illustrations
from .sibling_offsets import StandingGaps

if TYPE_CHECKING:
    import pandas as pd


_ALARM_KEYS = (
    "channel", "fault", "onset_s", "raised_s", "cleared_s", "confidence", "size", "size_unit",
    "row", "timestamp",
)  # fmt: skip


@dataclass(frozen=True)
class LoggedAlarm(Alarm):
    """`row` and `timestamp` are the file's own, at the onset; None where it has none.

    `carried` says that it, or the diagnosis that it replaced, was already open when a recording began.
    """

    row: int | None = field(default=None, compare=False)
    timestamp: str | None = field(default=None, compare=False)
    carried: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Flight:
    """Each alarm appears once, as it stood at the end.

    `own_faults` are the classes of users' models, which mean what their users meant by them.
    `left_out` has the log's numeric channels that no model was given, each with the reason.
    `unread` names those of `channels` that the log has no samples of, such as blank probes.
    A daemon's recording has a `source`, whose own clock read `origin_s` at the first sample.
    """

    file: str
    format: str
    duration_s: float
    backend: str
    channels: tuple[ChannelStatus, ...]
    alarms: tuple[LoggedAlarm, ...]
    own_faults: frozenset[str] = frozenset()
    started: datetime | None = None
    units: Mapping[str, str] = field(default_factory=dict, hash=False, repr=False)
    left_out: Mapping[str, str] = field(default_factory=dict, hash=False, repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)
    gaps: StandingGaps = field(default=StandingGaps(), repr=False)
    illustrations: Illustrations | None = field(default=None, compare=False, repr=False)
    source: str | None = None
    origin_s: float = 0.0
    path: str | None = None  # where `file` is a title that also names the source
    has_samples: bool = True  # a recording may hold only a source's alarms
    unread: tuple[str, ...] = ()

    @property
    def sampled(self) -> list[ChannelStatus]:
        """The channels that the monitor was given."""
        unread = set(self.unread)
        return [status for status in self.channels if status.channel not in unread]

    @property
    def models(self) -> list[str]:
        """The one that had the most channels comes first."""
        return [model for model, _ in Counter(status.model for status in self.sampled).most_common()]

    def to_json(self) -> dict[str, Any]:
        recorded = {} if self.source is None else {"source": self.source, "origin_s": self.origin_s}
        return {
            "file": self.path or self.file,
            **recorded,
            "duration_s": self.duration_s,
            "backend": self.backend,
            "model": self.models[0],
            "channels": [status.channel for status in self.channels],
            "checked": {status.channel: status.checked for status in self.channels},
            "alarms": self._alarm_records(),
            "format": self.format,
            "models": {status.channel: status.model for status in self.channels},
            "not_checked": {status.channel: status.reason for status in self.channels if status.reason},
            "started": self.started.isoformat() if self.started else None,
            "sibling_gaps": {gap.channel: gap.gap for gap in self.gaps.channels},
        }

    def to_frame(self) -> "pd.DataFrame":
        """The alarms, one a row, with the columns of `--json`."""
        import pandas as pd

        numbers = dict.fromkeys(("onset_s", "raised_s", "cleared_s", "confidence", "size"), "float64")
        return pd.DataFrame(self._alarm_records(), columns=_ALARM_KEYS).astype(numbers | {"row": "Int64"})

    def _alarm_records(self) -> list[dict[str, Any]]:
        return [{key: getattr(alarm, key) for key in _ALARM_KEYS} for alarm in self.alarms]


@dataclass(frozen=True)
class Failure:
    """`message` names the file. `unreadable` is False where the fault was the program's or a worker's."""

    file: str
    message: str
    unreadable: bool = False
