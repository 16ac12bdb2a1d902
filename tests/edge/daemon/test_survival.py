"""Real daemons under kills, floods, failing hardware and restarts."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import timedelta
from itertools import cycle, islice

import msgpack
import numpy as np
import pytest
import zmq

from aeromon.edge.catalog import Catalog
from aeromon.edge.daemon.liveness import MAX_SILENT_SOURCES
from aeromon.edge.daemon.messages import alarm_fields
from aeromon.edge.events import Alarm, Verdict
from aeromon.edge.handling import acknowledge, shelve
from aeromon.edge.monitor import Monitor
from aeromon.edge.store import read_alarms
from aeromon.edge.store.database import open_store
from aeromon.stream.block import Block
from aeromon.stream.simulators.scenario import Fault, simulate
from aeromon.stream.transport.wire import MAX_BODY_BYTES, encode_samples
from tests.edge.daemon.test_daemon import assert_same_alarms, messages, send_all
from tests.edge.processes import PATIENCE_S, ROOT, daemon_in
from tests.stream.transport.test_wire import MALFORMED


@pytest.fixture(scope="module")
def flight():
    """A minute with a fault, and the alarms and number of verdicts that an undisturbed monitor gives."""
    block = simulate("engine", 60, 1, [Fault("bias", 30, 0.8, "t45")]).block
    events = Monitor(Catalog((), "cpu")).feed(block)
    alarms = [vars(event) for event in events if isinstance(event, Alarm)]
    assert alarms
    return block, alarms, sum(isinstance(event, Verdict) for event in events)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with daemon_in(tmp_path_factory.mktemp("survivor") / "state") as daemon:
        yield daemon


@contextmanager
def forked(nursery, *arguments):
    """Killed at the end of the block."""
    print(json.dumps(list(map(str, arguments))), file=nursery.stdin, flush=True)
    child = int(nursery.stdout.readline())
    try:
        yield
    finally:
        os.kill(child, signal.SIGKILL)
    assert int(nursery.stdout.readline()) == -signal.SIGKILL


def test_100_kills_at_random_moments_lose_no_published_alarm_and_leave_the_store_intact(flight, tmp_path):
    data = flight[0].data[:1200].copy()
    data[300:600, :3] = data[800:1100, 3:5] = np.nan  # alarms are raised and cleared all along
    rng, published, seen = np.random.default_rng(0), [], []
    listen, publish = f"ipc://{tmp_path}/in", f"ipc://{tmp_path}/out"
    run = ("run", "--listen", listen, "--publish", publish, "--state", tmp_path, "--backend", "cpu")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([sys.executable, "-m", "tests.edge.nursery"], cwd=ROOT, **pipes) as nursery:
        for life in range(100):
            with zmq.Context() as context, context.socket(zmq.XPUB) as out, context.socket(zmq.SUB) as back:
                for socket, endpoint in ((back, publish), (out, listen)):
                    socket.linger, socket.reconnect_ivl, socket.rcvtimeo = 0, 2, 1000 * PATIENCE_S
                    socket.connect(endpoint)
                back.subscribe("alarm/")
                with forked(nursery, *run):
                    if life % 5:  # the others die as they start, the first as it makes the store
                        out.recv()
                        for source in rng.permutation(20)[:8]:
                            for frames in messages(
                                f"rig{source}", replace(flight[0], data=data), range(100, 1200, 100)
                            ):
                                out.send_multipart(frames)
                        if life % 5 > 2:
                            published.append(msgpack.unpackb(back.recv_multipart()[1]))
                            seen += acknowledge(tmp_path, [published[-1]["id"]])
                    time.sleep(rng.uniform(0, 0.04))
                while back.poll(5):
                    published.append(msgpack.unpackb(back.recv_multipart()[1]))
    stored = {record.alarm.id: alarm_fields(record) for record in read_alarms(tmp_path)}
    assert len(published) > 200 and {"raised", "cleared"} <= {alarm["state"] for alarm in published}
    for alarm in published:
        settled = {key: value for key, value in alarm.items() if value is not None and key != "state"}
        assert settled.items() <= stored[alarm["id"]].items()
    assert all(stored[record.alarm.id]["acknowledged_utc"] == record.acknowledged_utc for record in seen)
    with open_store(tmp_path), closing(sqlite3.connect(tmp_path / "alarms.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_100_000_malformed_or_oversized_messages_change_no_alarm_of_a_good_source(daemon, flight):
    block, alarms, verdicts = flight
    small = [bad for bad in MALFORMED.values() if sum(map(len, bad)) < 5000]
    oversized = [b"samples/good", bytes(MAX_BODY_BYTES + 1)]
    bad = iter(
        [oversized if n % 10_000 == 0 else frames for n, frames in enumerate(islice(cycle(small), 100_000))]
    )
    good = messages("good", block, range(60, block.rows, 60))
    daemon.catch_up()
    counts = send_all(daemon, (frames for message in good for frames in (*islice(bad, 1000), message)))
    assert counts == {"lost": 0, "rejected": 100_000, "dropped": 0}
    assert_same_alarms(daemon.on("alarm/good"), alarms)
    assert len(daemon.on("verdict/good")) == verdicts and len(daemon.log.splitlines()) < 50


def test_a_subscriber_that_never_reads_holds_up_nobody(daemon, flight):
    block, alarms, verdicts = flight
    with zmq.Context() as context, context.socket(zmq.SUB) as stalled:
        stalled.rcvhwm, stalled.rcvbuf = 1, 1024
        stalled.subscribe(""), stalled.connect(daemon.publish), stalled.poll()
        daemon.catch_up()
        send_all(daemon, (frames for n in range(20) for frames in messages(f"fast{n}", block, [])))
    assert_same_alarms(daemon.on("alarm/fast19"), alarms)
    assert all(len(daemon.on(f"verdict/fast{n}")) == verdicts for n in range(20))


def test_gaps_restarts_and_changed_channels_are_counted_or_followed_and_blame_no_sensor(daemon):
    block = simulate("engine", 60, 3).block
    sent = list(messages("patchy", block, range(25, block.rows, 25)))
    del sent[200:203], sent[120:160], sent[80]
    fewer = replace(block, channels=block.channels[:2], units=None, data=block.data[:1000, :2], t0=60.0)
    daemon.catch_up()
    counts = send_all(
        daemon, [*sent, *sent[:60], *sent[60:80], encode_samples(replace(fewer, source="patchy"), 80)]
    )
    assert counts == {"lost": 44, "rejected": 0, "dropped": 0}
    assert {alarm["fault"] for alarm in daemon.on("alarm/patchy")} == {"no_data"}
    assert {alarm["channel"] for alarm in daemon.on("alarm/patchy")} >= set(block.channels[2:])
    times = [verdict["t"] for verdict in daemon.on("verdict/patchy")]
    assert (np.diff(times) < 0).sum() == 1 and daemon.on("verdict/patchy")[-1]["model"] == "generic"


def test_sources_that_come_and_go_are_forgotten_and_taken_up_again(daemon, flight):
    block = replace(flight[0], channels=("a",), units=None, data=flight[0].data[:50, :1])
    names = [f"visitor{n}" for n in range(MAX_SILENT_SOURCES + 50)]
    daemon.catch_up()
    send_all(daemon, (encode_samples(replace(block, source=name), 0) for name in names))
    daemon.until_silent(*names[-10:])
    sources = daemon.until_health()["sources"]
    assert len(sources.keys() & names) <= MAX_SILENT_SOURCES and names[0] not in sources
    assert all([alarm["fault"] for alarm in daemon.on(f"alarm/{name}")] == ["no_data"] for name in names)
    send_all(daemon, [encode_samples(replace(block, source=names[0]), 0)])
    raised, cleared = daemon.on(f"alarm/{names[0]}")
    assert (cleared["id"], cleared["state"]) == (raised["id"], "cleared")
    assert "left out" in daemon.log and len(daemon.log.splitlines()) < 200


def test_under_overload_it_reports_its_lag_and_judges_its_backlog_before_it_stops(tmp_path, flight):
    hours = replace(flight[0], data=np.tile(flight[0].data[:2500], (100, 1)))
    with daemon_in(tmp_path / "state") as daemon:
        for number in range(6):
            daemon.send(encode_samples(replace(hours, source=f"rig{number}"), 0))
        health = daemon.until_health(lambda health: health["lag_s"] > 0.1)
        daemon.process.terminate()
        assert daemon.process.wait(PATIENCE_S) == 0 and health["backlog"] > 0
    with open_store(daemon.state) as store:
        assert len(store.memories()) == 6 and "stopped after 6 messages, with 0 unread" in daemon.log


def test_a_gpu_that_fails_in_flight_skips_no_window_and_is_reported(tmp_path, flight):
    block, alarms, verdicts = flight
    command = (sys.executable, "-m", "tests.edge.failing_gpu")
    with daemon_in(tmp_path / "state", "--backend", "cuda", command=command, cwd=ROOT) as daemon:
        send_all(daemon, messages("rig", block, range(25, block.rows, 25)))
        before, *_, after = daemon.on("health")
        assert (before["backend"], before["failover"]) == ("cuda", None)
        assert (after["backend"], after["failover"]) == ("cpu", "engine moved from cuda to cpu")
        backends = [verdict["backend"] for verdict in daemon.on("verdict/rig")]
        assert (backends[0], backends[-1], len(backends)) == ("cuda", "cpu", verdicts)
        assert_same_alarms(daemon.on("alarm/rig"), alarms)
        daemon.until_health(lambda _: "fell off the bus" in daemon.log)


def test_a_kill_in_mid_fault_clears_nothing_a_shelf_still_ends_and_an_absent_source_is_missed(tmp_path):
    """A monitor that had forgotten the healthy minutes would learn this bias as normal, and clear it."""
    data = (
        1300 + 20 * np.sin(np.arange(2000) / 90)[:, None] + np.random.default_rng(0).normal(0, 2, (2000, 4))
    )
    data[900:, 1] += 120
    block = Block("rig", 0.0, 1.0, ("EGT1", "EGT2", "EGT3", "EGT4"), data.astype(np.float32))
    sent = list(messages("rig", block, range(100, block.rows, 100)))
    with daemon_in(tmp_path / "state") as daemon:
        send_all(daemon, [*sent[:10], encode_samples(replace(block, source="gone", data=block.data[:50]), 0)])
        with closing(sqlite3.connect(daemon.state / "alarms.sqlite")) as database:
            daemon.until_health(
                lambda _: database.execute("SELECT count(*) FROM memories").fetchone() == (2,)
            )
        (raised,) = (alarm for alarm in daemon.on("alarm/rig") if alarm["fault"] != "no_data")
        acknowledge(daemon.state, [raised["id"]])
        shelve(daemon.state, [raised["id"]], timedelta(hours=1))
    with daemon_in(tmp_path / "state") as daemon:
        send_all(daemon, sent[10:])
        assert [r.state for r in read_alarms(daemon.state) if r.alarm.fault != "no_data"] == ["shelved"]
        shelve(daemon.state, [raised["id"]], timedelta(seconds=0.3))
        ended = daemon.until("alarm/rig", lambda alarm: alarm["state"] == "acknowledged")
        assert (ended["id"], ended["shelved_until_utc"]) == (raised["id"], None)
        daemon.until_silent("gone")
        states = {health["sources"]["gone"]["state"] for health in daemon.on("health")}
        assert states <= {"unknown", "silent"}
    assert [r.alarm.fault for r in read_alarms(daemon.state) if r.alarm.source == "gone"] == ["no_data"] * 4
