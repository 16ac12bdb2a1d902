"""A real daemon, reached over loopback."""

import json
import re
import signal
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import msgpack
import numpy as np
import pytest
import zmq

from aeromon.edge import diagnose
from aeromon.edge.daemon.messages import decode
from aeromon.edge.store import read_alarms
from aeromon.stream.csv_writer import write_csv
from aeromon.stream.readers.detect import read_log
from aeromon.stream.sender import send_flights
from aeromon.stream.simulators.scenario import Fault, simulate
from aeromon.stream.transport.endpoints import Endpoint, free_endpoints
from aeromon.stream.transport.wire import MAX_DT, MAX_T0, MIN_DT
from tests.edge.made_flights import overheated, piston
from tests.edge.processes import (
    PATIENCE_S,
    aeromon,
    assert_refused,
    daemon_in,
    json_lines,
    read_until,
    running,
)
from tests.stream.transport.test_wire import MALFORMED

PROTOCOL = Path(__file__).parents[3] / "docs" / "protocol.md"
FAULTS = {"engine": Fault("bias", 30, 0.8, "t45"), "eha": Fault("cylinder_leak", 20, 0.8)}
EPOCH = 1.8e9


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """For each plant: a minute with a fault, its CSV file, and the alarms that `replay` gives."""
    blocks = {plant: simulate(plant, 60, 1, [fault]).block for plant, fault in FAULTS.items()}
    folder = tmp_path_factory.mktemp("runs")
    paths = [folder / f"{plant}.csv" for plant in blocks]
    for block, path in zip(blocks.values(), paths, strict=True):
        write_csv(block, path)
    alarms = [flight["alarms"] for flight in json_lines("replay", *paths, "--backend", "cpu")]
    assert all(alarms)
    return dict(zip(blocks, zip(blocks.values(), paths, alarms, strict=True), strict=True))


@pytest.fixture(scope="module")
def shared_daemon(tmp_path_factory):
    with daemon_in(tmp_path_factory.mktemp("daemon") / "state") as daemon:
        yield daemon


@pytest.fixture
def daemon(shared_daemon):
    """With everything read that it had published before the test."""
    shared_daemon.catch_up()
    return shared_daemon


def messages(source, block, cuts, clock=lambda t: t):
    for seq, (start, stop) in enumerate(pairwise([0, *map(int, cuts), block.rows])):
        body = {"v": 1, "seq": seq, "t0": clock(start * block.dt), "dt": block.dt, "channels": block.channels}
        body["data"] = block.data[start:stop].tobytes()
        yield [f"samples/{source}".encode(), msgpack.packb(body)]


def send_all(daemon, frames):
    """Returns how the counts changed, once every message has been dealt with."""
    before, sent = daemon.on("health")[-1], 0
    for message in frames:
        daemon.send(message)
        sent += 1
    after = daemon.until_health(lambda health: health["received"] >= before["received"] + sent)
    return {key: after[key] - before[key] for key in ("lost", "rejected", "dropped")}


def assert_same_alarms(published, replayed, origin=0.0, within_s=1e-6):
    """Leaves out the `no_data` that any source gets after its last message."""
    latest = {alarm["id"]: alarm for alarm in published if alarm["fault"] != "no_data"}
    got, wanted = (
        sorted(alarms, key=lambda alarm: (str(alarm["channel"]), alarm["raised_s"]))
        for alarms in (latest.values(), [alarm for alarm in replayed if alarm["fault"] != "no_data"])
    )
    assert [(a["channel"], a["fault"]) for a in got] == [(a["channel"], a["fault"]) for a in wanted]
    for ours, theirs in zip(got, wanted, strict=True):
        assert ours["confidence"] == pytest.approx(theirs["confidence"], abs=1e-5)
        for key in ("onset_s", "raised_s", "cleared_s"):
            expected = (
                None if theirs[key] is None else pytest.approx(origin + theirs[key], abs=within_s, rel=0)
            )
            assert ours[key] == expected


def test_the_documented_client_of_twenty_lines_gets_the_alarms_of_replay(daemon, runs):
    (client,) = re.findall(r"```python\n(.*?)```", PROTOCOL.read_text(), re.DOTALL)
    assert len(client.splitlines()) <= 20
    _, path, replayed = runs["engine"]
    command = [sys.executable, "-c", client, path, daemon.listen, daemon.publish]
    output = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, check=True).stdout
    assert_same_alarms(map(json.loads, output.splitlines()), replayed)


def test_every_key_that_the_daemon_publishes_is_documented(daemon, runs):
    send_all(daemon, messages("keys", runs["engine"][0], []))
    health = daemon.on("health")[-1]
    source = health["sources"]["keys"]
    maps = [daemon.on("verdict/keys")[0], daemon.on("alarm/keys")[0], health, health["latency_us"], source]
    keys = {key for fields in (*maps, source["channels"][0]) for key in fields}
    assert keys <= set(re.findall(r"`(\w+)`", PROTOCOL.read_text()))


@pytest.mark.parametrize("plant", FAULTS)
def test_sources_at_once_get_the_alarms_of_replay_however_they_cut_their_samples(daemon, runs, plant):
    block, _, replayed = runs[plant]
    rng = np.random.default_rng(0)
    cuts = {
        f"{plant}-whole": [],
        f"{plant}-rows": range(1, block.rows),
        f"{plant}-37": range(37, block.rows, 37),
        f"{plant}-ragged": np.sort([*rng.integers(0, 3000, 200), 1500, 1500]),  # some are empty
    }
    frames = [
        (index / (len(at) + 1), message)
        for source, at in cuts.items()
        for index, message in enumerate(messages(source, block, at))
    ]
    assert not any(send_all(daemon, [message for _, message in sorted(frames)]).values())
    for source, at in cuts.items():
        assert_same_alarms(daemon.on(f"alarm/{source}"), replayed)
        verdicts = daemon.on(f"verdict/{source}")
        assert {verdict["model"] for verdict in verdicts} == {plant}
        last_rows = [round(verdict["t"] / block.dt) for verdict in verdicts]
        assert [verdict["seq"] for verdict in verdicts] == np.searchsorted(at, last_rows, "right").tolist()


@pytest.mark.parametrize("plant", FAULTS)
def test_epoch_time_with_jitter_changes_no_diagnosis(daemon, runs, plant):
    block, _, replayed = runs[plant]
    rng = np.random.default_rng(0)
    frames = messages(plant, block, range(10, block.rows, 10), lambda t: EPOCH + t + rng.uniform(-0.02, 0.02))
    send_all(daemon, frames)
    assert_same_alarms(daemon.on(f"alarm/{plant}"), replayed, EPOCH, within_s=0.05)


def test_malformed_messages_are_counted_and_harm_nothing(daemon, runs):
    block, _, replayed = runs["engine"]
    frames = list(messages("good", block, range(50, block.rows, 50)))
    for index, bad in enumerate(MALFORMED.values()):
        frames.insert(2 * index + 1, [b"samples/good" if bad[0] == b"samples/rig" else bad[0], *bad[1:]])
    assert send_all(daemon, frames) == {"lost": 0, "rejected": len(MALFORMED), "dropped": 0}
    assert_same_alarms(daemon.on("alarm/good"), replayed)
    daemon.until_health(lambda _: "rejected" in daemon.log)  # another thread writes it, after `health`
    assert "Traceback" not in daemon.log


def test_a_message_past_the_monitors_limits_is_rejected_once_however_long(daemon):
    body = {"v": 1, "t0": 0, "dt": 1}
    groups = [
        body | {"seq": n, "channels": [f"c{n}"], "data": bytes(4 if n < 16 else 100_000)} for n in range(17)
    ]
    counts = send_all(daemon, [[b"samples/wide", msgpack.packb(group)] for group in groups])
    assert counts["rejected"] == 1
    assert "16 rate groups" in daemon.on("health")[-1]["last_rejection"]


def test_a_burst_of_single_rows_from_a_pub_socket_loses_nothing(daemon):
    """The subscriber, too, reads nothing until the burst is over, and must still get the late alarm."""
    block = simulate("engine", 600, 2, [Fault("open", 590, 0.5, "p3")]).block
    client = daemon.connect(zmq.XPUB, {zmq.SNDHWM: 0})  # a PUB that can tell when it has been joined
    client.recv()
    before = daemon.on("health")[-1]
    for frames in messages("burst", block, range(1, block.rows)):
        client.send_multipart(frames)
    after = daemon.until_health(lambda health: health["received"] >= before["received"] + block.rows)
    assert (after["lost"], after["dropped"]) == (before["lost"], before["dropped"])
    assert ("p3", "open") in [(alarm["channel"], alarm["fault"]) for alarm in daemon.on("alarm/burst")]
    assert len(daemon.on("verdict/burst")) > 2000


def test_a_real_flight_sent_by_replay_gets_the_alarms_of_replay(daemon, recordings):
    path = recordings / "dashlink" / "regional-jet.mat"
    (flight,) = json_lines("replay", path, "--backend", "cpu")
    before = daemon.on("health")[-1]
    result = aeromon("replay", path, "--to", daemon.listen, "--speed", 0)
    sent = int(re.search(r"in (\d+) messages", result.stderr)[1])
    after = daemon.until_health(lambda health: health["received"] >= before["received"] + sent)
    assert after["lost"] == before["lost"] and flight["alarms"]
    assert_same_alarms(daemon.on(f"alarm/{path.name}"), flight["alarms"])


def test_a_silent_source_gets_no_data_until_it_returns_and_watch_shows_it(daemon):
    block = simulate("engine", 30, 1).block
    name = "[red]\x1b[2J"
    *rest, last = messages(name, block, range(25, block.rows, 25))
    with running("watch", daemon.publish, stdout=subprocess.PIPE) as watch:
        read_until(watch.stdout, "daemon on cpu")
        send_all(daemon, rest)
        source = daemon.until_silent(name)["sources"][name]
        assert {channel["state"] for channel in source["channels"]} == {"no_data"}
        output = read_until(watch.stdout, r"[red]\x1b[2J: silent")
        assert r"[red]\x1b[2J, 9 channels: no_data" in output and "\x1b" not in output + daemon.log
        watch.send_signal(signal.SIGINT)
        assert watch.wait(PATIENCE_S) == 0
    send_all(daemon, [last])
    for state in ("raised", "cleared"):
        alarms = [alarm for alarm in daemon.on(f"alarm/{name}") if alarm["state"] == state]
        assert sorted((a["channel"], a["fault"]) for a in alarms) == [
            (c, "no_data") for c in sorted(block.channels)
        ]


def test_what_operators_do_from_other_processes_is_published(daemon):
    block = simulate("engine", 40, 1).block
    block.data[1000:1500, 2] = block.data[2500:, 2] = np.nan
    first, second = messages("handled", block, [2000])
    send_all(daemon, [first])
    number = daemon.on("alarm/handled")[0]["id"]

    def done(*command):
        aeromon(*command, "--state", daemon.state, check=True)
        return daemon.until("alarm/handled", lambda alarm: alarm["id"] == command[1])

    assert done("shelve", number, "--for", "10m")["shelved_until_utc"]
    send_all(daemon, [second])
    again = [alarm for alarm in daemon.on("alarm/handled") if alarm["channel"] == block.channels[2]][-1]
    assert again["state"] == "shelved" and again["id"] > number
    assert done("shelve", again["id"], "--undo")["state"] == "raised"
    seen = done("ack", again["id"])
    assert seen["state"] == "acknowledged" and seen in json_lines("alarms", "--state", daemon.state)


def test_traces_and_pictures_go_only_to_those_who_name_them(daemon):
    block = simulate("engine", 20, 1).block
    block.data[1234, 0] = 1e6
    screen = daemon.connect(zmq.SUB, {zmq.RCVTIMEO: 1000 * PATIENCE_S}, daemon.publish)
    for topic in ("trace/seen", "picture/seen/t45", "health"):
        screen.subscribe(topic)
    screen.recv_multipart()
    send_all(daemon, [*messages("unseen", block, []), *messages("seen", block, range(10, block.rows, 10))])
    got = {b"health": [], b"trace/seen": [], b"picture/seen/t45": []}
    while not got[b"picture/seen/t45"] or sum(trace.high.max() == 1e6 for trace in got[b"trace/seen"]) != 1:
        frames = screen.recv_multipart()
        got[frames[0]].append(decode(frames))
        assert set(msgpack.unpackb(frames[1])) <= set(re.findall(r"`(\w+)`", PROTOCOL.read_text()))
    screen.close()
    assert all(trace.low.shape[0] <= 16 and (trace.low <= trace.high).all() for trace in got[b"trace/seen"])
    sight = got[b"picture/seen/t45"][0]
    assert len(sight.planes) == len(sight.labels) and sight.planes.any()
    daemon.until_health()
    assert {topic.partition("/")[0] for topic, _ in daemon.messages} <= {"health", "verdict", "alarm"}


def test_absurd_times_and_samples_do_not_stop_the_daemon(daemon):
    """`lost` saturates here, so this follows the tests that count it."""
    data = np.random.default_rng(0).choice([0, 1e-45, 3e38, -3e38, np.inf, np.nan], (300, 2)).astype("<f4")
    frames = []
    for number, dt in enumerate([MIN_DT, 1, MAX_DT]):
        for seq, t0 in [(0, 0), (1, MAX_T0), (2, -MAX_T0), (2**64 - 1, 0), (0, 5), (2**64 - 1, 1e11)]:
            body = {"v": 1, "seq": seq, "t0": t0, "dt": dt, "channels": ["a", "b"], "data": data.tobytes()}
            frames.append([f"samples/absurd{number}".encode(), msgpack.packb(body)])
    assert send_all(daemon, frames)["rejected"] == 0
    assert daemon.until_health()["store_error"] is None and "Warning" not in daemon.log


def test_a_port_or_a_state_in_use_is_one_message(daemon, tmp_path):
    listen, publish = free_endpoints(2)
    for taken in (("--listen", daemon.listen), ("--publish", daemon.publish)):
        result = aeromon("run", "--listen", listen, "--publish", publish, *taken, "--state", tmp_path)
        assert_refused(result, taken[1], "in use")
    result = aeromon("run", "--listen", listen, "--publish", publish, "--state", daemon.state)
    assert_refused(result, daemon.state, "another daemon")


def test_a_published_alarm_survives_a_kill_and_is_taken_up_again(tmp_path):
    state = tmp_path / "state"
    plant = ("simulate", "engine", "--seconds", 40, "--seed", 1, "--speed", 0)
    with daemon_in(state) as daemon:
        aeromon(
            *plant, "--fault", "open", "--channel", "t45", "--onset", 30, "--to", daemon.listen, check=True
        )
        raised = daemon.until("alarm/engine", lambda alarm: alarm["fault"] == "open")
    stored = json_lines("alarms", "--state", state)
    assert raised in [alarm | {"ended_utc": None} for alarm in stored]
    assert re.search(r"engine +t45 +open .* still open", aeromon("alarms", "--state", state).stdout)

    with daemon_in(state) as daemon:
        aeromon(*plant, "--to", daemon.listen, check=True)
        cleared = daemon.until(
            "alarm/engine", lambda alarm: alarm["id"] == raised["id"] and alarm["cleared_s"]
        )
        assert (cleared["state"], cleared["raised_utc"]) == ("cleared", raised["raised_utc"])
        aeromon(*plant, "--fault", "short", "--onset", 30, "--source", "b", "--to", daemon.listen, check=True)
        assert daemon.until("alarm/b")["id"] > max(alarm["id"] for alarm in stored)
        daemon.process.terminate()
        assert daemon.process.wait(PATIENCE_S) == 0 and "Traceback" not in daemon.log


def test_a_worsening_alarm_is_updated_only_for_those_who_ask_and_ends_as_in_a_replay(daemon, tmp_path):
    overheated(piston()).to_csv(path := tmp_path / "hot.csv", index=False)
    updates = daemon.connect(zmq.SUB, {zmq.SUBSCRIBE: b"update/hot"}, daemon.publish)
    updates.subscribe("health")
    assert updates.poll(1000 * PATIENCE_S)
    updates.unsubscribe("health")
    log = read_log(path)
    send_flights([log.with_context()], Endpoint.parse(daemon.listen), 0, PATIENCE_S, None)
    (worst,) = (alarm for alarm in diagnose(path).alarms if alarm.fault == "limit")
    wanted, heard = {key: getattr(worst, key) for key in ("size", "level", "summary", "beyond_s")}, {}
    while not wanted.items() <= heard.items():
        assert updates.poll(1000 * PATIENCE_S)
        heard = msgpack.unpackb(updates.recv_multipart()[1])
    daemon.catch_up()
    assert not any(topic.startswith("update/") for topic, _ in daemon.messages)
    assert [alarm["fault"] for alarm in daemon.on("alarm/hot.csv")].count("limit") == 1
    (stored,) = (r.alarm for r in read_alarms(daemon.state) if r.alarm.id == heard["id"])
    assert wanted.items() <= vars(stored).items() and stored.size == 560
