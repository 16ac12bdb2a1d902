"""A real daemon under disturbances drawn at random, while its sources have standing faults.

`python -m tests.edge.chaos COUNT [SEED]` runs that many and prints what it saw. It fails if a stored alarm is
lost or changed, if an id is used twice, or if a standing fault is ever without an open alarm.
"""

import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgpack
import numpy as np
import zmq

from aeromon.edge.daemon.messages import alarm_fields
from aeromon.edge.faults import OUTAGES
from aeromon.edge.handling import acknowledge
from aeromon.edge.store import read_alarms
from aeromon.stream.simulators.scenario import Fault, simulate
from aeromon.stream.transport.endpoints import free_endpoints
from aeromon.stream.transport.wire import encode_samples
from tests.edge.monitor.test_continuity import biased, only, piston, rows
from tests.edge.processes import PATIENCE_S, ROOT

_FIXED = ("source", "channel", "fault", "onset_s", "raised_s", "raised_utc", "cause", "part", "reason")
_SET_ONCE = ("cleared_s", "cleared_utc", "acknowledged_utc")
_BURST = 12  # steps of samples
OF_A_SENDER = ("restart", "resend", "step_forward", "step_back", "burst", "lose", "reorder", "add", "end")
OF_THE_DAEMON = ("kill", "stop", "fill_disk", "free_disk", "acknowledge")


class Source:
    """It sends `step` rows at a time, whose samples run on whatever happens to their numbers and times."""

    def __init__(self, name, block, channel, start, step):
        self.block, self.channel, self.start, self.step = replace(block, source=name), channel, start, step
        self.row = self.seq = 0
        self.shift_s, self.channels, self.sent = 0.0, block.channels, []

    def messages(self, count, is_last=False):
        piece = only(rows(self.block, self.row, self.row + count), self.channels)
        assert piece.rows == count, "the run is too short"
        self.sent = [
            *self.sent[-2:],
            encode_samples(replace(piece, t0=piece.t0 + self.shift_s, is_last=is_last), self.seq),
        ]
        self.row, self.seq = self.row + count, self.seq + 1
        return self.sent[-1:]

    def disturb(self, kind, rng):
        if kind == "restart":
            self.seq, self.shift_s = 0, -self.row * self.block.dt
        elif kind == "resend" and rng.random() < 0.5:
            return self.sent
        elif kind == "resend":
            self.row -= int(rng.integers(1, self.step))
        elif kind in ("step_forward", "step_back"):
            self.shift_s += 10 ** rng.uniform(-1, 5) * (1 if kind == "step_forward" else -1)
        elif kind == "burst":
            return self.messages(_BURST * self.step)
        elif kind == "lose":
            self.messages(self.step)
        elif kind == "reorder":
            self.channels = tuple(map(str, rng.permutation(self.channels)))
        elif kind == "add":  # or take away again
            self.channels = tuple(c for c in self.channels if c != "spare") + ("spare",) * (
                "spare" not in self.channels
            )
        elif kind == "end":
            return self.messages(self.step, is_last=True)
        return []


def sources_for(count, seed):
    def source(name, block, channel, start, step):
        spare = np.random.default_rng(seed).normal(28, 0.05, (block.rows, 1)).astype(np.float32)
        wider = replace(
            block, channels=(*block.channels, "spare"), units=None, data=np.hstack((block.data, spare))
        )
        made = Source(name, wider, channel, start, step)
        made.channels = block.channels
        return made

    steps = 2 * count + 10 * _BURST
    seconds = 50 + 3 * steps
    return [
        source("piston", biased(piston(1500 + 20 * steps, seed), "EGT2", 1200), "EGT2", 1500, 20),
        source(
            "engine",
            simulate("engine", seconds, seed, [Fault("bias", 30, 0.6, "t45")]).block,
            "t45",
            5000,
            300,
        ),
        source("eha", simulate("eha", seconds, seed, [Fault("pump_leak", 20, 0.6)]).block, None, 5000, 300),
    ]


class Trial:
    def __init__(self, state, nursery, context):
        self.state, self.nursery, self.context = state, nursery, context
        self.listen, self.publish = map(str, free_endpoints(2))
        self.child, self.is_full, self.standing = None, False, {}
        self.known, self.stored, self.counts = {}, {}, Counter()
        self.flaky = Source("flaky", only(piston(8), ("RPM", "OilP")), None, 0, 0)

    def start(self):
        self.out, self.back = self.context.socket(zmq.XPUB), self.context.socket(zmq.SUB)
        self.out.set(zmq.XPUB_NODROP, 1)
        for socket, endpoint in ((self.back, self.publish), (self.out, self.listen)):
            socket.linger, socket.reconnect_ivl, socket.rcvtimeo = 0, 2, 1000 * PATIENCE_S
            socket.connect(endpoint)
        for topic in ("alarm/", "health", "verdict/flaky"):
            self.back.subscribe(topic)
        run = (
            "run",
            "--listen",
            self.listen,
            "--publish",
            self.publish,
            "--state",
            str(self.state),
            "--backend",
            "cpu",
        )
        print(json.dumps(run), file=self.nursery.stdin, flush=True)
        self.child = int(self.nursery.stdout.readline())
        self.out.recv()
        self.limit_disk()

    def limit_disk(self):
        """With no file allowed to hold a byte, every write fails."""
        most = 0 if self.is_full else resource.RLIM_INFINITY
        resource.prlimit(self.child, resource.RLIMIT_FSIZE, (most, resource.RLIM_INFINITY))

    def end(self, number):
        os.kill(self.child, number)
        status, self.child = int(self.nursery.stdout.readline()), None
        assert status == (0 if number == signal.SIGTERM else -number)
        while self.back.poll(5):
            self.hear()
        self.out.close(), self.back.close()

    def send(self, messages):
        for frames in messages:
            self.out.send_multipart(frames)

    def hear(self):
        topic, body = self.back.recv_multipart()
        message = msgpack.unpackb(body)
        if topic.startswith(b"alarm/"):
            self.counts["alarm messages"] += 1
            self.identify(message)
        elif topic == b"health":
            self.counts["health messages"] += 1
            states = {name: message["sources"].get(name, {}).get("state") for name in self.standing}
            assert set(states.values()) <= {"alarm", "silent", None}, states
        return topic, message

    def identify(self, alarm):
        fixed = [alarm[key] for key in _FIXED]
        assert self.known.setdefault(alarm["id"], fixed) == fixed, f"id {alarm['id']} is used twice"

    def churn(self, patience_ms=0):
        """Another source loses a channel and regains it, so that ids are always being used."""
        flaky, deadline = self.flaky, time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            data = piston(32, flaky.seq).data[:, :2].copy()
            data[8:24, 0] = np.nan
            self.send([encode_samples(replace(flaky.block, t0=32.0 * flaky.seq, data=data), flaky.seq)])
            flaky.seq += 1
            while patience_ms and self.back.poll(patience_ms):
                topic, message = self.hear()
                if topic == b"verdict/flaky" and message["seq"] == flaky.seq - 1:
                    return
            if not patience_ms:
                return
        raise AssertionError("the daemon does not answer")

    def inspect(self):
        stored = {record.alarm.id: alarm_fields(record) for record in read_alarms(self.state)}
        for number, before in self.stored.items():
            assert number in stored, f"alarm {number} is lost"
            kept = [*_FIXED, *(key for key in _SET_ONCE if before[key] is not None)]
            assert all(stored[number][key] == before[key] for key in kept), (before, stored[number])
            assert abs(stored[number]["size"] or 0) >= abs(before["size"] or 0), (before, stored[number])
        for number in stored.keys() - self.stored.keys():
            self.identify(stored[number])
        self.stored = stored
        still_open = {
            (a["source"], a["channel"])
            for a in stored.values()
            if a["cleared_s"] is None and a["fault"] not in OUTAGES
        }
        assert still_open >= self.standing.items(), f"of {self.standing}, only {still_open} are in alarm"
        return still_open

    def disturb(self, kind, rng):
        if kind in ("kill", "stop"):
            self.churn()
            time.sleep(rng.uniform(0, 0.02))
            self.end(signal.SIGKILL if kind == "kill" else signal.SIGTERM)
            self.start()
        elif kind == "acknowledge":
            acknowledge(self.state, [int(rng.choice(list(self.stored)))])
        else:
            self.is_full = kind == "fill_disk"
            self.limit_disk()


@contextmanager
def trial_in(state):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([sys.executable, "-m", "tests.edge.nursery"], cwd=ROOT, **pipes) as nursery:
        trial = Trial(state, nursery, zmq.Context())
        try:
            yield trial
        finally:
            if trial.child:
                os.kill(trial.child, signal.SIGKILL)
                nursery.stdout.readline()
            trial.context.destroy(linger=0)


def run(state, count, seed):
    """Gives how often each thing happened."""
    rng, sources, kinds = np.random.default_rng(seed), sources_for(count, seed), OF_A_SENDER + OF_THE_DAEMON
    with trial_in(state) as trial:
        trial.start()
        trial.send(frames for source in sources for frames in source.messages(source.start))
        standing = {source.block.source: source.channel for source in sources}
        while not trial.inspect() >= standing.items():
            trial.churn(200)
        trial.end(signal.SIGTERM)
        trial.standing = standing
        trial.start()
        for kind in rng.permutation(np.resize(kinds, count)):
            trial.counts[str(kind)] += 1
            if kind in OF_A_SENDER:
                trial.send(sources[rng.integers(len(sources))].disturb(kind, rng))
            else:
                trial.disturb(kind, rng)
            trial.send(frames for source in sources for frames in source.messages(source.step))
            trial.churn(200)
            trial.inspect()
        trial.disturb("free_disk", rng)
        trial.send(frames for source in sources for frames in source.messages(3 * _BURST * source.step))
        trial.churn(200)
        while (heard := trial.hear())[0] != b"health" or heard[1]["backlog"]:
            pass
        assert {heard[1]["sources"][name]["state"] for name in standing} == {"alarm"}
        trial.end(signal.SIGTERM)
        trial.inspect()
    faults = Counter(f"stored {a['source']} {a['fault']}" for a in trial.stored.values())
    return trial.counts + faults + Counter({"ids": len(trial.known), "stored alarms": len(trial.stored)})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        seen = run(Path(folder), int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0)
    print(json.dumps(seen, indent=1, sort_keys=True))
