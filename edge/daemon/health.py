"""How the daemon and its sources stand, as published once a second."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..events import NORMAL, UNKNOWN, ChannelStatus, PartStatus

GONE_AFTER_S = 3.5  # three health messages missed
ALARM = "alarm"
FINISHED = "finished"
SILENT = "silent"
SUSPECT = "suspect"


@dataclass(frozen=True)
class SourceHealth:
    """`age_s` is the time since the newest samples that have been judged arrived.

    `problem` says what is wrong with its `seq` or its clock. `finished` and `overdue` say why its samples are
    stale, which a `state` of `alarm` or `suspect` does not.
    """

    state: str
    age_s: float
    channels: tuple[ChannelStatus, ...]
    problem: str | None = None
    parts: tuple[PartStatus, ...] = ()
    finished: bool = False
    overdue: bool = False

    @property
    def has_finished(self) -> bool:
        return self.finished or self.state == FINISHED

    @property
    def is_stale(self) -> bool:
        """Whether a channel's last verdict of `normal` no longer holds."""
        return self.has_finished or self.overdue or self.state in (SILENT, UNKNOWN)

    @property
    def is_engine_unchecked(self) -> bool:
        """Whether it has an engine, of which no part has a verdict now."""
        return {part.state for part in self.parts if part.of_engine} == {UNKNOWN}


@dataclass(frozen=True)
class Latency:
    """Microseconds from taking a message off the socket to publishing a verdict that it completed."""

    p50: float
    p99: float
    max: float


@dataclass(frozen=True)
class Health:
    backend: str
    received: int
    lost: int
    rejected: int
    dropped: int
    backlog: int
    last_rejection: str | None
    store_error: str | None
    latency_us: Latency | None
    sources: dict[str, SourceHealth]
    lag_s: float = 0.0
    failover: str | None = None
    alarms: dict[str, int] = field(default_factory=dict)
    recorder_error: str | None = None
    on_alarm_error: str | None = None
    levels: dict[str, int] = field(default_factory=dict)


def source_state(
    statuses: Sequence[ChannelStatus | PartStatus],
    *,
    has_alarm: bool,
    silent: bool,
    overdue: bool,
    finished: bool = False,
) -> str:
    """`normal` only for a source whose samples are fresh, and found normal in some channel or part."""
    if silent:
        return SILENT
    if has_alarm:
        return ALARM
    if finished:
        return FINISHED
    if any(status.state not in (NORMAL, UNKNOWN) for status in statuses):
        return SUSPECT
    return NORMAL if not overdue and any(status.state == NORMAL for status in statuses) else UNKNOWN
