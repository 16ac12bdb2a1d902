"""The monitor on a ZeroMQ stream: receive, diagnose, store, publish."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice

import zmq

from ...stream.transport.inbox import Arrival, Inbox
from ...stream.transport.publisher import Publisher
from ..events import Alarm, Event, Notice, Refusal, Update, Verdict
from ..faults import NO_DATA
from ..monitor import Monitor
from ..monitor.calls import Accept, Call, Feed, Finish, Forget, Retire, Silence, Witness
from ..monitor.episodes import is_hold
from . import heap
from .liveness import Liveness
from .messages import encode_verdict
from .outbox import UPDATE_EVERY_S, Outbox
from .periodic_tasks import PeriodicTasks, Steps
from .recorder import Recorder

REMEMBER_EVERY_S = 60  # each source that has sent anything since; flash wears
_TICK_S = 0.1  # how late silence, or a request to stop, may be noticed
_TASKS_S = 0.0001  # between two turns, or under load a quarter of the turn's length
_CROWD = 60  # sources heard in one tick; with fewer, each message is judged as it comes
_BATCH, _MOST_GATHER_S = 24, 0.003  # messages that a turn waits for, and how long at most
_BURST_BYTES = 1 << 20  # of backlog, after which its memory is given back
_EBB_S = 1.0  # for this long, in which the recorder lets go of its share
_FAREWELL_S = 0.5  # for remembering, as the daemon ends

log = logging.getLogger(__name__)


class Daemon:
    """Every call on the monitor goes through `_call`, and so past the `recorder` and the `witnesses`.

    `heard` has the Unix time at which an earlier run last heard each source.
    """

    def __init__(
        self,
        inbox: Inbox,
        publisher: Publisher,
        outbox: Outbox,
        monitor: Monitor,
        witnesses: Sequence[Witness] = (),
        recorder: Recorder | None = None,
        heard: Mapping[str, float] = {},
    ) -> None:
        self._inbox, self._publisher, self._outbox = inbox, publisher, outbox
        self._monitor, self._recorder = monitor, recorder
        self._sockets = [(inbox.socket, int(zmq.POLLIN)), (publisher.socket, int(zmq.POLLIN))]
        self._witnesses = [*witnesses, recorder.witness] if recorder else witnesses
        self._newcomers: list[str] = []  # remembered at once, so that a restart expects them
        self._unremembered: dict[str, None] = {}  # sources, the longest waiting first
        self._may_remember = 0.0  # how many of them now
        self._ebbed_at = -math.inf  # when the backlog of the last burst was cleared
        self._heard: set[str] = set()  # sources, in this tick
        self._gather_s = 0.0  # from the start of one turn to the next, at least
        self.liveness, self.tasks = Liveness(), PeriodicTasks()
        self._is_stopping, now = False, time.time()
        for group in monitor.offline.expected():
            absent_s = max(now - heard.get(group.source, now), 0.0)
            if monitor.offline.was_silent(group):  # so it is given no more time
                self.liveness.expect(group, time.monotonic() - absent_s)
            else:
                self.liveness.expect(group, time.monotonic(), absent_s)
        self.tasks.every(_TICK_S, self._mind_silence)
        self.tasks.every(_TICK_S, self._mind_acknowledgements)
        self.tasks.every(_TICK_S, self._set_pace)
        self.tasks.every(1.0, self._remember_some)
        self.tasks.every(UPDATE_EVERY_S, outbox.send_updates)
        self.tasks.every(_TICK_S, self._give_back)

    def serve(self, stops: Callable[[], int]) -> None:
        """At the first of the `stops` it judges what has been sent and ends. At the second it just ends."""
        while not stops():
            self._turn(self.tasks.idle_s)
        self._is_stopping = True
        self._inbox.close()
        if self._inbox.backlog:
            log.info(
                "stopping once %d waiting messages are judged; stop it again not to wait", self._inbox.backlog
            )
        while stops() < 2 and not self._inbox.is_spent:
            self._turn(min(self.tasks.idle_s, _TICK_S / 10))
        self._outbox.send_updates()
        deadline = time.monotonic() + _FAREWELL_S
        while self._unremembered and time.monotonic() < deadline:
            self._remember(next(iter(self._unremembered)))

    def _turn(self, idle_s: float) -> None:
        wait_s = 0.0 if self._inbox.backlog else min(idle_s, 0.001) if self._outbox.is_waiting else idle_s
        for socket, _ in zmq.zmq_poll(self._sockets, math.ceil(1000 * wait_s)):
            if socket is self._publisher.socket:
                self._publisher.admit()
        began = time.monotonic()
        if arrivals := self._inbox.take():
            self._take(arrivals)
        self._outbox.release()
        self._mind_memory()
        now = time.monotonic()
        next_turn = began + (self._gather_s if arrivals and not self._inbox.backlog else 0)
        self.tasks.work(max(_TASKS_S, (now - began) / 4, next_turn - now))
        if next_turn > now:
            time.sleep(max(next_turn - time.monotonic(), 0))

    def _set_pace(self) -> None:
        """To wake for a message costs several times what judging it does, so a crowd is taken in batches."""
        crowd, self._heard = len(self._heard), set()
        self._gather_s = min(_BATCH * _TICK_S / crowd, _MOST_GATHER_S) if crowd >= _CROWD else 0.0

    def _mind_memory(self) -> None:
        if has_ebbed := self._inbox.most_bytes > _BURST_BYTES and not self._inbox.backlog:
            self._inbox.most_bytes, self._ebbed_at = 0, time.monotonic()
            self.tasks.hasten(self._give_back)
        if self._recorder and (has_ebbed or self._recorder.is_laden):
            self.tasks.hasten(self._recorder.flush)

    def _give_back(self) -> None:
        if time.monotonic() - self._ebbed_at < _EBB_S and not self._inbox.backlog:
            heap.give_back()

    def _call(self, call: Call, arrivals: Sequence[Arrival] = ()) -> list[Event]:
        if self._recorder:
            self._recorder.prepare(call)
        hops_before = self._monitor.hops_judged
        events = call.apply(self._monitor)
        verdicts, alarms = [], []
        for event in events:
            if isinstance(event, Verdict):
                verdicts.append(event)
            elif isinstance(event, Alarm | Update):
                alarms.append(event)
            elif isinstance(event, Notice):
                log.info("%s: %s", event.source, event.text)
        if alarms:
            self._announce(alarms, arrivals)
        fed = {(arrival.block.source, arrival.block.seq): arrival for arrival in arrivals if verdicts}
        for verdict in verdicts:
            _, at, message, _ = fed[verdict.source, verdict.seq]
            self._outbox.send_verdict(encode_verdict(verdict, message.seq), verdict.source, at)
        if not verdicts and self._monitor.hops_judged > hops_before:  # nobody subscribes to them
            now = time.monotonic()
            self._outbox.latencies_s.extend([now - arrival.at for arrival in arrivals])
        for witness in self._witnesses:
            witness(call, events)
        return events

    def _announce(self, alarms: list[Alarm | Update], arrivals: Sequence[Arrival]) -> None:
        """A diagnosis is stored with what led to it, so that no restart learns the fault as normal."""
        now, utc = time.monotonic(), datetime.now(UTC)
        received = {arrival.block.source: utc - timedelta(seconds=now - arrival.at) for arrival in arrivals}
        diagnosed = {alarm.source for alarm in alarms if isinstance(alarm, Alarm) and alarm.fault != NO_DATA}
        stamped = [(alarm, received.get(alarm.source, utc)) for alarm in alarms]
        self._save(stamped, [source for source in diagnosed if source in self._monitor.watched])

    def _save(self, alarms: Sequence[tuple[Alarm | Update, datetime]], sources: Sequence[str]) -> None:
        now, unix_now = time.monotonic(), time.time()
        heard = {s: unix_now - self.liveness.age_s(s, now) for s in sources if s in self.liveness}
        self._outbox.announce(alarms, {source: self._monitor.remember(source) for source in sources}, heard)

    def _take(self, arrivals: list[Arrival]) -> None:
        """A source's end comes between its last samples and the first of its next run."""
        first = 0
        for last in [place for place, arrival in enumerate(arrivals) if arrival.block.is_last]:
            self._diagnose(arrivals[first : last + bool(arrivals[last].block.rows)])
            self._finish(arrivals[last].block.source)
            first = last + 1
        self._diagnose(arrivals[first:])

    def _finish(self, source: str) -> None:
        if source in self.liveness:
            self._call(Finish(source))
            self.liveness.finish(source)
            self._unremembered[source] = None
            self._remember(source)
            self._forget_some()
        self._outbox.set_ended(source, True)

    def _forget_some(self) -> None:
        while gone := self.liveness.expire():
            self._call(Forget(gone))

    def _diagnose(self, arrivals: list[Arrival]) -> None:
        if not arrivals:
            return
        events = self._call(Feed(tuple([arrival.block for arrival in arrivals])), arrivals)
        refusals = [event for event in events if isinstance(event, Refusal)]
        strangers = {refusal.source for refusal in refusals if refusal.source not in self._monitor.watched}
        for _, at, message, _ in arrivals:
            if message.source not in strangers:
                if self.liveness.heard(message, at):
                    self._newcomers.append(message.source)
                    self._outbox.set_ended(message.source, False)
                self._unremembered[message.source] = None
                self._heard.add(message.source)
        if refusals:
            self._count_refusals(refusals, arrivals)

    def _count_refusals(self, refusals: list[Refusal], arrivals: list[Arrival]) -> None:
        """A long message comes in pieces, each of them refused, and counts once."""
        messages = Counter(arrival.block.source for arrival in arrivals if arrival.is_first)
        for refusal in refusals:
            if messages[refusal.source] > 0:
                messages[refusal.source] -= 1
                self._inbox.tally.reject(f"{refusal.source}: {refusal.text}")

    def _mind_silence(self) -> Steps:
        if self._is_stopping:  # the senders have been told to stop
            return
        for source in self.liveness.newly_silent(time.monotonic(), self._inbox.heard_until):
            self._call(Silence(source))
            self._remember(source)
            self._forget_some()
            yield
        for source, channels in self.liveness.left_behind():
            self._call(Silence(source, channels))
        while surplus := self._monitor.offline.surplus():
            self._call(Retire(surplus))
            yield

    def _mind_acknowledgements(self) -> None:
        while self._outbox.acknowledged:
            if is_hold(alarm := self._outbox.acknowledged.popleft()):
                self._call(Accept(alarm.source, alarm.channel))

    def _remember_some(self) -> Steps:
        """Each second a share of the sources, so that the disk never gets them all at once."""
        self._may_remember = self._may_remember % 1 + len(self._unremembered) / REMEMBER_EVERY_S
        newcomers, self._newcomers = self._newcomers, []
        for source in [*newcomers, *islice(self._unremembered, int(self._may_remember))]:
            self._remember(source)
            yield

    def _remember(self, source: str) -> None:
        if source in self._unremembered:
            del self._unremembered[source]
            self._save((), [source])
