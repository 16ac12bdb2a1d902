import math
import os
import signal
import threading
from dataclasses import astuple, replace

import pytest

from aeromon.bench import pacing, servers
from aeromon.bench.flight_costs import flight_costs
from aeromon.bench.live import loads, paced
from aeromon.bench.replaying import replay
from aeromon.bench.stages import STAGES, stages
from aeromon.bench.threads import threaded
from aeromon.bench.traffic import Traffic
from aeromon.edge.backends.protocol import BackendError
from aeromon.kernels.target import usable_cores
from aeromon.stream.transport.wire import decode_samples


@pytest.fixture
def echo():
    traffic = Traffic("engine")
    with servers.echo() as server:
        pacing.first_reply(server, traffic)
        yield server, traffic


def test_paced_traffic_is_a_message_every_10_ms_from_sources_that_keep_real_time():
    messages = Traffic("engine").evenly(1)
    assert [message.due_s for message in messages] == pytest.approx([i / 100 for i in range(100)])
    blocks = [decode_samples(message.frames) for message in messages if message.source == "s3"]
    assert [(b.seq, b.t0, b.rows, b.dt) for b in blocks] == [(i, i / 4, 25, 0.01) for i in range(4)]


def test_a_stall_counts_against_every_message_that_it_delays(echo):
    """The echo is stopped until the last message has left, which it does without waiting for any reply."""
    (server, traffic), sent = echo, []
    messages = traffic.evenly(0)

    class Counting:
        def send(self, *frame):
            server.out.send(*frame)
            sent.append(frame)
            if len(sent) == 2 * len(messages):
                threading.Timer(0, server.process.send_signal, [signal.SIGCONT]).start()

    server.process.send_signal(signal.SIGSTOP)
    os.waitpid(server.process.pid, os.WUNTRACED)
    (times,) = pacing.exchange({replace(server, out=Counting()): messages}).values()
    assert all(time >= messages[-1].due_s - m.due_s for time, m in zip(times, messages, strict=True))


def test_a_message_that_is_never_answered_is_an_error_and_not_left_out(echo, monkeypatch):
    server, traffic = echo
    monkeypatch.setattr(pacing, "PATIENCE_S", 0)
    with pytest.raises(BackendError, match="1 messages were never answered"):
        pacing.exchange({server: [traffic.next(0)._replace(seq=-1)]})


def test_a_daemon_that_cannot_start_gives_its_reason():
    with pytest.raises(BackendError, match="unknown backend 'abacus'"):
        paced("engine", "abacus", 0)


def test_every_paced_message_gets_its_verdict_and_its_echo():
    run = paced("eha", "cpu", 0.5)
    assert (run.verdicts.samples, run.echoes.samples) == (50, 50)


def test_a_load_counts_every_source_and_leaves_our_cores_as_they_were(monkeypatch):
    monkeypatch.setattr("aeromon.bench.live.LATE_US", math.inf)
    cores = os.sched_getaffinity(0)
    few, many = loads("engine", 0.5, counts=(2, 12))
    assert (few.verdicts.samples, many.verdicts.samples) == (4, 24)
    assert os.sched_getaffinity(0) == cores


def test_a_daemon_is_held_to_its_core():
    core = max(os.sched_getaffinity(0))
    with servers.daemon("cpu", core) as daemon:
        assert os.sched_getaffinity(daemon.process.pid) == {core}
    assert daemon.process.poll() is not None


@pytest.mark.parametrize("plant", ["eha", "engine"])
def test_every_paced_message_passes_through_every_stage(plant):
    assert tuple(stages(plant, "cpu", 0).p50_us) == STAGES


def test_a_replay_that_checks_next_to_nothing_is_not_timed():
    assert replay("generic", seconds=300).channels == 16
    with pytest.raises(BackendError, match="not checked"):
        replay("generic", seconds=20)


@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
def test_a_step_is_timed_on_one_thread_and_on_two():
    step = threaded("eha", 0, sources=16)
    assert (step.case, step.sources) == ("eha", 16) and min(step.one_us, step.two_us) > 0


def test_every_cost_of_a_flight_is_measured(monkeypatch):
    monkeypatch.setattr("aeromon.bench.flight_costs.LOG_S", 600)
    costs = flight_costs(seconds=0)
    assert min(astuple(costs)) > 0
