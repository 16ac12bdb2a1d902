"""Makes the daemon's `health`, a source at a time, and logs the trouble in it."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

import msgspec

from ...stream.transport.inbox import Inbox
from ..catalog import Catalog
from ..monitor import Monitor
from .health import Health, SourceHealth, source_state
from .liveness import Liveness
from .messages import encode_health
from .outbox import Outbox
from .periodic_tasks import Steps
from .recorder import Recorder

HEALTH_EVERY_S = 1.0
_LATE_S = 1.0  # of lag, for the log

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Summary:
    """A `health` with each source's state in place of its `sources`, and the Unix time of its making."""

    health: Health
    states: Mapping[str, str]
    made_at: float


class HealthMonitor:
    """`latest` is replaced whole, so that another thread may read it.

    The sources' states are worked out only if it `has_readers`, or someone subscribes to `health`.
    """

    def __init__(
        self,
        inbox: Inbox,
        outbox: Outbox,
        monitor: Monitor,
        catalog: Catalog,
        liveness: Liveness,
        recorder: Recorder | None = None,
        has_readers: bool = False,
    ) -> None:
        self._recorder, self._has_readers = recorder, has_readers
        self._inbox, self._outbox, self._monitor, self._liveness = inbox, outbox, monitor, liveness
        self._first_backends = {model: model.backend.name for model in catalog.models}
        self.latest = Summary(self._counts(), {}, time.time())

    def report(self) -> Steps:
        """The counts are taken first, so that every message in `received` shows in its source's state."""
        health, states, packed = self._counts(), {}, {}
        is_wanted = self._outbox.is_health_wanted
        for name in list(self._liveness) if is_wanted or self._has_readers else ():
            if name in self._liveness:  # it may have been forgotten between two steps
                source = self._source(name)
                states[name], packed[name] = source.state, msgspec.Raw(msgspec.msgpack.encode(source))
                yield
        if is_wanted:
            self._outbox.send_health(encode_health(health, packed))
        _log_trouble(health, self.latest.health)
        self.latest = Summary(health, states, time.time())

    def _source(self, name: str) -> SourceHealth:
        """One that is expected since a restart has no channels until it is heard, or found silent."""
        now, is_watched = time.monotonic(), name in self._monitor.watched
        channels, problem = (
            (self._monitor.status(name), self._monitor.problem(name)) if is_watched else ((), None)
        )
        parts = self._monitor.part_status(name) if is_watched else ()
        finished, overdue = self._liveness.is_finished(name), self._liveness.is_overdue(name, now)
        state = source_state(
            (*channels, *parts),
            has_alarm=self._outbox.has_alarm(name),
            silent=self._liveness.is_silent(name),
            overdue=overdue,
            finished=finished,
        )
        return SourceHealth(
            state, self._liveness.age_s(name, now), channels, problem, parts, finished, overdue
        )

    def _counts(self) -> Health:
        health = Health(
            backend=next(iter(self._first_backends.values())),
            **vars(self._inbox.tally),
            backlog=self._inbox.backlog,
            store_error=self._outbox.store_error,
            latency_us=self._outbox.latency_us,
            sources={},
            lag_s=self._inbox.lag_s(time.monotonic()),
            alarms=dict(self._outbox.open_by_state),
            levels=dict(self._outbox.open_by_level),
            recorder_error=self._recorder.error if self._recorder else None,
            on_alarm_error=self._outbox.on_alarm_error,
        )
        if moved := [model for model, first in self._first_backends.items() if model.backend.name != first]:
            words = (f"{m.name} moved from {self._first_backends[m]} to {m.backend.name}" for m in moved)
            return replace(health, backend=moved[0].backend.name, failover="; ".join(words))
        return health


def _log_trouble(health: Health, last: Health) -> None:
    """Here and not as it happens, so that a flood of it is counted instead of listed."""
    if health.rejected > last.rejected:
        log.warning("messages rejected so far: %d; the last: %s", health.rejected, health.last_rejection)
    if health.lost > last.lost:
        log.warning("messages lost on the way so far: %d", health.lost)
    if health.dropped > last.dropped:
        log.warning("messages dropped so far because the backlog was full: %d", health.dropped)
    if health.lag_s > _LATE_S >= last.lag_s:
        log.warning("overloaded: %.1f s behind, with %d messages waiting", health.lag_s, health.backlog)
    elif last.lag_s > _LATE_S >= health.lag_s:
        log.info("caught up")
    if health.store_error and not last.store_error:
        log.error("alarms are being published but not stored: %s", health.store_error)
    elif last.store_error and not health.store_error:
        log.info("alarms are being stored again")
    if health.recorder_error and not last.recorder_error:
        log.error("samples are being judged but not recorded: %s", health.recorder_error)
    elif last.recorder_error and not health.recorder_error:
        log.info("samples are being recorded again")
