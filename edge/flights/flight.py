"""What a replay found in one log."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

from ...stream.fingerprint import Fingerprint
from ...stream.log import title_of
from ..aircraft_file import Work
from ..events import Alarm, ChannelStatus, PartStatus
from ..monitor.peak_readings import Peaks
from .clock import LogClock
from .engine_tests import EngineTest
from .illustrations import Illustrations
from .operating_points import OperatingPoints

if TYPE_CHECKING:
    import pandas as pd


_ALARM_KEYS = (
    "channel", "fault", "onset_s", "raised_s", "cleared_s", "confidence", "size", "size_unit",
    "row", "timestamp", "cause", "part", "level", "episode", "summary", "beyond_s",
)  # fmt: skip
_PART_KEYS = ("part", "aspect", "model", "checked", "reason")


@dataclass(frozen=True)
class LoggedAlarm(Alarm):
    """`row` and `timestamp` are the file's own, at the onset; None where it has none.

    `carried` says that it, or the diagnosis that it replaced, was already open when a recording began.
    """

    row: int | None = field(default=None, compare=False)
    timestamp: str | None = field(default=None, compare=False)
    carried: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Remark:
    """A finding that is no alarm, such as one that takes several flights to see."""

    level: str
    summary: str
    advice: str
    channels: tuple[str, ...] = ()
    span_s: tuple[float, float] | None = None  # where the log shows it


@dataclass(frozen=True)
class Flight:
    """Each alarm appears once, as it stood at the end.

    `own_faults` are the classes of users' models, which mean what their users meant by them.
    `left_out` has the log's numeric channels that no model was given, each with the reason.
    `unread` names those of `channels` that the log has no samples of, such as blank probes.
    A daemon's recording has a `source`, whose own clock read `origin_s` at the first sample.
    `flight`, `flights_in_file`, `in_download` and the names of `columns` are the log's. `extremes` has each
    channel's lowest and highest reading. One that stands for a file of several flights has them as `parts`.
    `part_statuses` say how much of each engine and cylinder was checked. `engine_unchecked` says why, if
    the log is of an engine and only its sensors were. `peaks` has each engine's hottest head and the like,
    and the limits that applied. `points` are for the trends, and `work` is that of its `aircraft.toml`.
    `engine_tests` are its magneto checks and lean sweeps. Without `machine_checked`, only sensors were.
    `unseen` has the faults that its models know and that these channels cannot show, each with the reason.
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
    points: OperatingPoints = field(default=OperatingPoints(), compare=False, repr=False)
    work: tuple[Work, ...] = field(default=(), repr=False)
    illustrations: Illustrations | None = field(default=None, compare=False, repr=False)
    source: str | None = None
    origin_s: float = 0.0
    path: str | None = None  # where `file` is a title that also names the source
    has_samples: bool = True  # a recording may hold only a source's alarms
    unread: tuple[str, ...] = ()
    flight: int = 1
    flights_in_file: int = 1
    in_download: bool = field(default=False, repr=False)
    extremes: Mapping[str, tuple[float, float]] = field(default_factory=dict, hash=False, repr=False)
    columns: frozenset[str] = field(default=frozenset(), repr=False)
    fingerprint: Fingerprint | None = field(default=None, compare=False, repr=False)
    parts: "tuple[Flight, ...]" = field(default=(), repr=False)
    part_statuses: tuple[PartStatus, ...] = field(default=(), repr=False)
    engine_unchecked: str | None = None
    machine_checked: bool = True
    unseen: Mapping[str, str] = field(default_factory=dict, hash=False, repr=False)
    peaks: Peaks = field(default=Peaks(), repr=False)
    clock: LogClock = field(default=LogClock(), repr=False)
    engine_tests: tuple[EngineTest, ...] = field(default=(), repr=False)
    remarks: tuple[Remark, ...] = field(default=(), repr=False)

    @property
    def flights(self) -> "tuple[Flight, ...]":
        """Each flight of the file, with its own times and alarms."""
        return self.parts or (self,)

    @property
    def title(self) -> str:
        return self.called(self.file)

    def called(self, file: object) -> str:
        """Its title, with its file called so."""
        return title_of(str(file), self.flight, self.flights_in_file)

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
            "flight": self.flight,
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
            "sibling_gaps": {gap.channel: gap.gap for gap in self.points.gaps},
            "extremes": {name: {"min": low, "max": high} for name, (low, high) in self.extremes.items()},
            "parts": [{key: getattr(status, key) for key in _PART_KEYS} for status in self.part_statuses],
            "engine_unchecked": self.engine_unchecked,
            "machine_checked": self.machine_checked,
            "unseen": dict(self.unseen),
            "peaks": list(map(asdict, self.peaks.engines)),
            "limits": list(self.peaks.limits),
        }

    def to_frame(self) -> "pd.DataFrame":
        """The alarms, one a row, with the columns of `--json`."""
        import pandas as pd

        numbers = dict.fromkeys(
            ("onset_s", "raised_s", "cleared_s", "confidence", "size", "beyond_s"), "float64"
        )
        return pd.DataFrame(self._alarm_records(), columns=_ALARM_KEYS).astype(
            numbers | {"row": "Int64", "episode": "int64"}
        )

    def _alarm_records(self) -> list[dict[str, Any]]:
        return [{key: getattr(alarm, key) for key in _ALARM_KEYS} for alarm in self.alarms]


@dataclass(frozen=True)
class Failure:
    """`message` names the file. `unreadable` is False where the fault was the program's or a worker's.

    With a `flight`, it is of that one alone among the file's.
    """

    file: str
    message: str
    unreadable: bool = False
    flight: int | None = None

    @property
    def title(self) -> str:
        return self.file if self.flight is None else title_of(self.file, self.flight, 2)

    @property
    def is_partial(self) -> bool:
        """Whether it is only damage within a file, whose other flights were replayed."""
        return self.unreadable and self.flight is not None
