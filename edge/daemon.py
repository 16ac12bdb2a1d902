"""The monitor on a ZeroMQ stream: receive, diagnose, store, publish."""

import logging
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from ..stream import sockets
from ..stream.inbox import Arrival, Inbox
from .catalog import Catalog
from .events import Alarm, Event, Notice, Refusal, Verdict
from .health import Health, Latency, SourceHealth, source_state
from .liveness import Liveness
from .messages import encode
from .monitor import Monitor
from .store import Store

HEALTH_EVERY_S = 1.0
_TICK_S = 0.1  # how late silence, or a request to stop, may be noticed
_LATENCIES_KEPT = 4096

log = logging.getLogger(__name__)


class Daemon:
    def __init__(
        self, inbox: Inbox, output: sockets.Socket, monitor: Monitor, catalog: Catalog, store: Store
    ) -> None:
        self._inbox, self._output, self._store = inbox, output, store
        self._monitor, self._catalog = monitor, catalog
        self._liveness = Liveness()
        self._latencies_s: deque[float] = deque(maxlen=_LATENCIES_KEPT)
        self._last_health = self._health()

    def serve(self, until: Callable[[], bool]) -> None:
        tick_due = health_due = time.monotonic()
        while not until():
            if arrivals := self._inbox.take(wait_s=max(0.001, tick_due - time.monotonic())):
                self._diagnose(arrivals)
            now = time.monotonic()
            if now >= tick_due:
                self._mind_silence(now)
                tick_due = now + _TICK_S
            if now >= health_due:
                self._report_health()
                health_due = max(health_due, now - _TICK_S) + HEALTH_EVERY_S

    def _diagnose(self, arrivals: list[Arrival]) -> None:
        fed = {(arrival.block.source, arrival.block.seq): arrival for arrival in arrivals}
        events = self._monitor.feed(*(arrival.block for arrival in arrivals))
        self._announce(events, {arrival.block.source: arrival.at for arrival in arrivals})
        for verdict in (event for event in events if isinstance(event, Verdict)):
            arrival = fed[verdict.source, verdict.seq]
            self._output.send_multipart(encode(replace(verdict, seq=arrival.message.seq)))
            self._latencies_s.append(time.monotonic() - arrival.at)
        known = set(self._monitor.sources)
        for arrival in arrivals:
            if arrival.block.source in known:
                self._liveness.heard(arrival.message, arrival.at)
        self._count_refusals([event for event in events if isinstance(event, Refusal)], arrivals)

    def _count_refusals(self, refusals: list[Refusal], arrivals: list[Arrival]) -> None:
        """A long message comes in pieces, each of them refused, and counts once."""
        messages = Counter(arrival.block.source for arrival in arrivals if refusals and arrival.is_first)
        for refusal in refusals:
            if messages[refusal.source] > 0:
                messages[refusal.source] -= 1
                self._inbox.tally.reject(f"{refusal.source}: {refusal.text}")

    def _mind_silence(self, now: float) -> None:
        events: list[Event] = []
        for source in self._liveness.newly_silent(self._inbox.heard_until):
            log.warning("%s: silent for %.0f s", source, self._liveness.age_s(source, now))
            events += self._monitor.silence(source)
        for source, channels in self._liveness.left_behind():
            events += self._monitor.silence(source, channels)
        for source in self._liveness.expire():
            events += self._monitor.forget(source)
        self._announce(events, {})

    def _announce(self, events: list[Event], arrived_at: dict[str, float]) -> None:
        """Log the notices, and publish each alarm once it is on disk."""
        if alarms := [event for event in events if isinstance(event, Alarm)]:
            now, utc = time.monotonic(), datetime.now(UTC)
            ages = [timedelta(seconds=now - arrived_at.get(alarm.source, now)) for alarm in alarms]
            for record in self._store.save(zip(alarms, (utc - age for age in ages), strict=True)):
                self._output.send_multipart(encode(record))
        for event in events:
            if isinstance(event, Notice):
                log.info("%s: %s", event.source, event.text)

    def _report_health(self) -> None:
        """Trouble is logged here, not as it happens, so that a flood of it is one line a second."""
        self._store.save(())
        health, last = self._health(), self._last_health
        if rejected := health.rejected - last.rejected:
            log.warning("messages rejected: %d; the last: %s", rejected, health.last_rejection)
        if lost := health.lost - last.lost:
            log.warning("messages lost on the way: %d", lost)
        if dropped := health.dropped - last.dropped:
            log.warning("messages dropped because the backlog is full: %d", dropped)
        if health.store_error and not last.store_error:
            log.error("alarms are being published but not stored: %s", health.store_error)
        self._output.send_multipart(encode(health))
        self._last_health = health

    def _health(self) -> Health:
        now = time.monotonic()
        alarmed = {alarm.source for alarm in self._store.open_alarms}
        sources = {}
        for source in self._monitor.sources:
            channels = self._monitor.status(source)
            state = source_state(
                channels,
                has_alarm=source in alarmed,
                silent=self._liveness.is_silent(source),
                overdue=self._liveness.is_overdue(source, now),
            )
            sources[source] = SourceHealth(state, self._liveness.age_s(source, now), channels)
        latency = None
        if self._latencies_s:
            latency = Latency(*(1e6 * np.percentile(self._latencies_s, (50, 99, 100))).tolist())
        return Health(
            backend=self._catalog.backend,
            **vars(self._inbox.tally),
            backlog=self._inbox.backlog,
            store_error=self._store.error,
            latency_us=latency,
            sources=sources,
        )
