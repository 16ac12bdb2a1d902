"""What the dashboard knows of its daemon, kept up to date in bounded memory."""

import math
import threading
import time
from collections.abc import Iterator, Sized
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...stream.errors import InputError
from ...stream.keys import ClientKey
from ...stream.transport.endpoints import DEFAULT_PUBLISH, Endpoint
from ..daemon.health import ALARM, GONE_AFTER_S, Health
from ..daemon.messages import Revision, Sight, Trace
from ..events import Verdict
from ..follow import Heard, Parting, follow, usual_state
from ..store.addresses import find_daemon
from ..store.alarm_list import AlarmList
from ..store.database import Record
from .history import History

MAX_FOLLOWED = 8  # sources whose traces are kept, and channels whose pictures are asked for
_LOOK_LASTS_S, _REJECTION_LASTS_S = 10.0, 30.0
_ALWAYS = ("health", "alarm/", "update/")
_DISAGREEMENTS = 3  # in a row; fewer may be an alarm on its way


class Lookout:
    """The daemon is at `endpoint`, else where its `state` folder says, else at the default.

    Other threads hold `lock` while they use this. `last_health` is kept when the daemon has gone.
    """

    def __init__(
        self, endpoint: Endpoint | None = None, state: Path | None = None, key: ClientKey | None = None
    ) -> None:
        self._given, self._key = (endpoint, state), key
        self.lock, self.alarms = threading.Lock(), AlarmList()
        self.last_health: Health | None = None
        self.histories: dict[str, History] = {}
        self.sights: dict[tuple[str, str], Sight] = {}
        self._looks: dict[tuple[str, str], float] = {}  # when a page last showed each channel
        self._topics = set(_ALWAYS)
        self._heard_at = self._survey_at = self._rejected_at = -math.inf
        self._disagreements, self._new_look, self._has_parted = 0, False, False
        self.endpoint, self.state = self._locate()
        if self.endpoint and key is None:
            self.endpoint.require_local("--key")
        self.alarms.read(self.state)

    @property
    def has_key(self) -> bool:
        return self._key is not None

    @property
    def quiet_s(self) -> float:
        return time.monotonic() - self._heard_at

    @property
    def health(self) -> Health | None:
        """None unless it is fresh."""
        return self.last_health if self.quiet_s <= GONE_AFTER_S and not self._has_parted else None

    @property
    def list_disagrees(self) -> bool:
        """The daemon counts other open alarms than are listed."""
        return self._disagreements >= _DISAGREEMENTS

    @property
    def is_rejecting(self) -> bool:
        return time.monotonic() - self._rejected_at < _REJECTION_LASTS_S

    @property
    def folder(self) -> Path:
        """The state folder, for what cannot be done without it."""
        if self.state is None:
            raise InputError("alarms are kept in the daemon's folder; start the dashboard with --state")
        return self.state

    def expected_around(self, record: Record, channel: str) -> NDArray[np.float64]:
        """Rows of a time and what was expected of the channel, as far as the alarm's run is still traced."""
        with self.lock:
            for group in self.histories.get(record.alarm.source, History()).groups.values():
                if channel in group.channels and group.is_run_of(record):
                    return group.expected(group.channels.index(channel))
        return np.empty((0, 2))

    def look_at(self, source: str, channel: str) -> None:
        """A page shows this channel, so its traces and picture are wanted."""
        self._new_look |= self._looks.pop((source, channel), None) is None
        self._looks[source, channel] = time.monotonic()

    def keep_watch(self, stops: Sized) -> None:
        """Until there is something in `stops`. A daemon that returns elsewhere is followed there."""
        while not stops:
            endpoint = self.endpoint
            messages = follow(endpoint, self._topics, self._key, partings=True) if endpoint else _nothing()
            for message in messages:
                with self.lock:
                    self.take(message)
                if stops or endpoint != self.endpoint:
                    break

    def take(self, message: Heard) -> None:
        now = time.monotonic()
        if isinstance(message, Record | Revision):
            self.alarms.hear(record := message.record if isinstance(message, Revision) else message)
            if record.alarm.source in self.histories:
                self.histories[record.alarm.source].note(record)
        elif isinstance(message, Parting):
            self._has_parted = True
        elif isinstance(message, Health):
            if self.last_health and message.rejected > self.last_health.rejected:
                self._rejected_at = now
            self.last_health, self._heard_at, self._has_parted = message, now, False
            agrees = sum(message.alarms.values()) == len(self.alarms.open) or not message.alarms
            self._disagreements = 0 if agrees else self._disagreements + 1
        elif isinstance(message, Trace) and message.source in self.histories and message.t:
            self.histories[message.source].add(message)
        elif isinstance(message, Verdict) and message.source in self.histories:
            self.histories[message.source].expect(message)
        elif isinstance(message, Sight) and (message.source, message.channel) in self._looks:
            self.sights[message.source, message.channel] = message
        if self._new_look or isinstance(message, Health):
            self._choose()
        if now >= self._survey_at:
            self.endpoint, self.state = self._locate()
            self.alarms.read(self.state)
            self._survey_at = now + max(0.5, 10 * (time.monotonic() - now))  # a huge list is read less often

    def _locate(self) -> tuple[Endpoint | None, Path | None]:
        endpoint, state = self._given
        if state is None:
            endpoint = endpoint or Endpoint.parse(DEFAULT_PUBLISH)
            return endpoint, usual_state(endpoint)
        found = find_daemon(state)
        if found and found.needs_key and self._key is None:
            raise InputError(f"{state}: its daemon admits only clients with keys; give --key")
        return endpoint or (found.publish if found else None), state

    def _choose(self) -> None:
        """Follow what pages show; then sources in alarm, which they soon may; then any others."""
        since = time.monotonic() - _LOOK_LASTS_S
        self._looks = dict([look for look in self._looks.items() if look[1] > since][-MAX_FOLLOWED:])
        self.sights = {pair: sight for pair, sight in self.sights.items() if pair in self._looks}
        sources = self.last_health.sources if self.last_health else {}
        shown = {source for source, _ in self._looks}
        # Topics match by prefix, so to ask for rig1 has the daemon make the traces of rig10 to rig199 too.
        costly = {name for name, following in pairwise(sorted(sources)) if following.startswith(name)}

        def claim(name: str) -> tuple[bool, ...]:
            return name not in shown, sources[name].state != ALARM, name not in self.histories, name in costly

        ranked = sorted(sources, key=claim)
        self.histories = {name: self.histories.get(name) or History() for name in ranked[:MAX_FOLLOWED]}
        self._new_look = False
        self._topics.clear()  # in place, since `follow` reads it
        self._topics |= {
            *_ALWAYS,
            *(f"{kind}/{name}" for name in self.histories for kind in ("trace", "verdict")),
            *(f"picture/{source}/{channel}" for source, channel in self._looks),
        }


def _nothing() -> Iterator[None]:
    """The messages of a folder in which no daemon has run yet."""
    while True:
        time.sleep(0.2)
        yield None
