"""Logs the limits of an `aircraft.toml` that match no channel of their source, and so watch nothing."""

import logging
import time

from ..config import Config
from ..events import Event, Notice
from ..monitor import Monitor
from ..monitor.calls import Call, Feed
from ..words import listed

_WAIT_S = 15.0  # for the source's other rate groups; the slowest that has limits sends a row in 10 s

log = logging.getLogger(__name__)


class UnmatchedLimits:
    """Call `witness` after each call on the monitor, and `check` as a task."""

    def __init__(self, monitor: Monitor, config: Config) -> None:
        self._monitor, self._config = monitor, config
        self._due: dict[str, float] = {}  # when to check each source whose channels may have changed

    def witness(self, call: Call, events: list[Event]) -> None:
        """Every new rate group brings a notice. A source that stops is checked at once."""
        for event in events:
            if isinstance(event, Notice) and self._config.aircraft_for(event.source).channels:
                self._due.setdefault(event.source, time.monotonic() + _WAIT_S)
        if not isinstance(call, Feed) and call.source in self._due:
            self._check(call.source)

    def check(self) -> None:
        now = time.monotonic()
        for source in [source for source, due in self._due.items() if due <= now]:
            self._check(source)

    def _check(self, source: str) -> None:
        del self._due[source]
        known = self._monitor.watched.get(source)
        if known and (absent := self._config.unmatched_limits(source, known.groups)):
            path, names = self._config.aircraft_for(source).path, listed(absent)
            log.warning("%s: %s has limits for %s, but it sends no such channel", source, path, names)
