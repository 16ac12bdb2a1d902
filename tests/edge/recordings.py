"""A monitor with a recorder and no sockets, and its alarms beside a replay's."""

from contextlib import contextmanager
from dataclasses import replace

from aeromon.edge.batch.folders import listing_of
from aeromon.edge.batch.job import Job
from aeromon.edge.batch.replay_all import replay_all
from aeromon.edge.daemon.recorder import Recorder
from aeromon.edge.events import Alarm
from aeromon.edge.monitor import Monitor
from aeromon.edge.monitor.calls import Feed
from aeromon.stream.recorder.rotation import Rotation
from aeromon.stream.recorder.spooler import Spooler


class Rig:
    def __init__(self, monitor, spooler, budget):
        self.monitor, self.spooler, self.recorder = monitor, spooler, Recorder(spooler, monitor, budget)
        self.alarms, self._seqs = {}, {}

    def call(self, call):
        self.recorder.prepare(call)
        events = call.apply(self.monitor)
        self.recorder.witness(call, events)
        self.alarms |= {event.id: event for event in events if isinstance(event, Alarm)}

    def feed(self, *blocks, lost=0):
        numbered = []
        for block in blocks:
            self._seqs[block.source] = self._seqs.get(block.source, 0) + 1 + lost
            numbered.append(replace(block, seq=self._seqs[block.source]))
        self.call(Feed(tuple(numbered)))

    def flush(self):
        list(self.recorder.flush())


@contextmanager
def recording(folder, catalog, budget=1 << 30, files_as_for=None, **earlier):
    """`files_as_for` is the budget that decides the files' size, where they are not to be rotated away."""
    with Spooler(Rotation(folder, budget)) as spooler:
        rig = Rig(Monitor(catalog, **earlier), spooler, files_as_for or budget)
        yield rig
        rig.recorder.finish()


def replayed(*paths, **options):
    return list(replay_all(listing_of(list(map(str, paths))), Job(backend="cpu", **options)))


def told(alarm, origin_s=0.0):
    """All but the id, on the source's clock."""
    times = (alarm.onset_s, alarm.raised_s, alarm.cleared_s)
    onset_s, raised_s, cleared_s = (None if t is None else round(t + origin_s, 4) for t in times)
    what = (alarm.source, alarm.channel or "", alarm.fault)
    return (*what, raised_s, onset_s, alarm.confidence, alarm.size, cleared_s)


def told_by(flights):
    return sorted(told(alarm, flight.origin_s) for flight in flights for alarm in flight.alarms)
