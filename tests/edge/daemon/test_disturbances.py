"""A real daemon and senders that burst, finish, or keep bad time."""

import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import zmq

from aeromon.edge.handling import acknowledge, acknowledge_all
from aeromon.edge.store import read_alarms
from aeromon.edge.store.database import open_store
from aeromon.stream.readers.detect import read_recordings
from aeromon.stream.simulators.scenario import simulate
from aeromon.stream.transport.wire import encode_samples, pack
from tests.edge import chaos
from tests.edge.daemon.test_daemon import messages, send_all
from tests.edge.monitor.test_continuity import biased, only, piston, rows, with_a_channel_more, without
from tests.edge.processes import PATIENCE_S, daemon_in


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with daemon_in(tmp_path_factory.mktemp("disturbed") / "state") as daemon:
        yield daemon


def source_in(health, name):
    return health["sources"].get(name, {})


def test_disturbances_at_random_lose_no_alarm_reuse_no_id_and_hide_no_fault(tmp_path):
    seen = chaos.run(tmp_path, 70, seed=1)
    assert seen["kill"] == seen["fill_disk"] == 5 and seen["ids"] > seen["stored alarms"] > 20


def test_a_finished_source_raises_no_silence_and_its_alarm_is_listed_until_acknowledged(daemon):
    block = replace(rows(biased(piston(), "EGT2", 1200), 0, 1500), source="done")
    fast = replace(simulate("engine", 1, 0).block, source="cut")
    daemon.catch_up()
    send_all(
        daemon,
        [
            *messages("done", block, range(1, 1500)),
            pack("samples/done", {"seq": 1500, "end": True}),
            encode_samples(fast, 0),
        ],
    )
    assert source_in(daemon.until_silent("cut"), "done")["state"] == "alarm"
    (alarm,) = (r.alarm for r in read_alarms(daemon.state, listed_only=True) if r.alarm.source == "done")
    acknowledge(daemon.state, [alarm.id])
    daemon.until_health(lambda health: source_in(health, "done")["state"] == "finished")
    assert (alarm.channel, {a["cleared_s"] for a in daemon.on("alarm/done")}) == ("EGT2", {None})
    assert all(r.alarm.source != "done" for r in read_alarms(daemon.state, listed_only=True))
    send_all(daemon, [encode_samples(replace(rows(block, 1400), t0=0.0), 0)])
    assert source_in(daemon.until_health(), "done")["state"] == "alarm"


def test_a_reordered_source_loses_nothing_and_a_channel_that_it_added_and_dropped_is_missed(daemon):
    block = replace(with_a_channel_more(piston(400)), source="fickle")
    plain, reordered = without(block, "Volts"), only(block, block.channels[:0:-1])
    daemon.catch_up()
    send_all(daemon, [encode_samples(rows(plain, 0, 1), 0), encode_samples(rows(block, 1, 2), 1)])
    for row in range(2, 400):
        daemon.send(encode_samples(rows(reordered, row, row + 1), row))
        if daemon.until_health() and daemon.on("alarm/fickle"):
            break
    assert [(a["channel"], a["fault"]) for a in daemon.on("alarm/fickle")] == [("Volts", "no_data")]


def test_a_wrong_clock_is_named_in_health_and_in_the_log(daemon):
    block = simulate("engine", 10, 1).block
    daemon.catch_up()
    sent = messages("hasty", block, range(25, 1000, 25), clock=lambda t: 1000 * t)
    epoch = encode_samples(replace(block, source="epoch", t0=1.8e12), 0)
    assert send_all(daemon, [*sent, epoch])["rejected"] == 1
    health = daemon.until_health(lambda _: "hasty: its t0" in daemon.log)
    assert (
        "milliseconds" in source_in(health, "hasty")["problem"] and "milliseconds" in health["last_rejection"]
    )


def test_a_stop_judges_and_records_all_that_a_held_back_sender_had_sent(tmp_path):
    block = simulate("eha", 10, 1).block
    with daemon_in(tmp_path / "state") as daemon, ThreadPoolExecutor() as pool:
        out = daemon.connect(zmq.XPUB, {zmq.XPUB_NODROP: 1})
        out.recv()
        sent = (encode_samples(replace(block, t0=10.0 * seq), seq) for seq in range(2600))
        sending = pool.submit(lambda: [out.send_multipart(frames) for frames in sent])
        sending.result(PATIENCE_S)
        daemon.process.send_signal(signal.SIGTERM)
        assert daemon.process.wait(PATIENCE_S) == 0
    assert "waiting messages" in daemon.log and "stopped after 2600 messages, with 0 unread" in daemon.log
    assert "dropped" not in daemon.log and "lost" not in daemon.log
    logs = read_recordings(sorted((daemon.state / "recordings").iterdir()))
    assert sum(piece.rows for log in logs for piece in log.blocks) == 2600 * block.rows


def test_a_restarted_daemon_knows_how_long_its_sources_have_been_away_and_holds_a_fault(tmp_path):
    block = biased(piston(), "EGT2", 1200)
    with daemon_in(tmp_path / "state") as daemon:
        gone = encode_samples(replace(simulate("engine", 1, 0).block, source="gone"), 0)
        send_all(daemon, [gone, encode_samples(rows(block, 0, 1500), 0)])
        age_s = source_in(daemon.until_silent("gone"), "gone")["age_s"]
        daemon.process.terminate(), daemon.process.wait(PATIENCE_S)
    with open_store(daemon.state) as store:
        store.write([], {"rig": b"damaged"}, {})
    with daemon_in(tmp_path / "state") as daemon:
        assert source_in(daemon.on("health")[0], "gone")["age_s"] > age_s
        send_all(daemon, [encode_samples(rows(block, 1500), 0)])
        (hold,) = daemon.on("alarm/rig")
        assert (hold["fault"], hold["channel"]) == ("unchecked", "EGT2")
        acknowledge_all(daemon.state)
        daemon.until("alarm/rig", lambda alarm: alarm["cleared_s"] and alarm["fault"] != "unchecked")
    assert all(source_in(health, "gone")["state"] in ("alarm", "silent") for health in daemon.on("health"))
