"""`Sender`, over real sockets."""

import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zmq

from aeromon.stream.errors import InputError
from aeromon.stream.sender import Sender, send_blocks
from aeromon.stream.transport import link, sockets
from aeromon.stream.transport.endpoints import DEFAULT_LISTEN, free_endpoints
from aeromon.stream.transport.wire import decode_samples
from tests.stream.transport.test_transport import ramp
from tests.test_project import ROOT


def meanwhile(socket, work):
    """A SUB socket subscribes to a newcomer only while it is being used."""
    with ThreadPoolExecutor() as pool:
        doing = pool.submit(work)
        while not doing.done():
            socket.poll(5)
        return doing.result()


def received(socket, until=lambda blocks: blocks[-1].is_last):
    blocks = []
    while not blocks or not until(blocks):
        assert socket.poll(60_000), blocks
        blocks.append(decode_samples(socket.recv_multipart()))
    return blocks


def rows_in(blocks):
    return np.concatenate([block.data for block in blocks])


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture
def endpoint():
    return free_endpoints(1)[0]


@pytest.fixture
def socket(endpoint):
    with sockets.listener(endpoint) as socket:
        yield socket


def connected(socket, endpoint, channels=("a", "b"), **options):
    return meanwhile(socket, lambda: Sender("rig", channels, 10, to=str(endpoint), **options))


def test_the_documented_example_sends_its_rows_marks_its_pause_and_ends(socket, endpoint):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/sending.md").read_text(), re.S)
    assert Sender.__init__.__kwdefaults__["to"] == DEFAULT_LISTEN
    meanwhile(socket, lambda: exec(example.replace("rate_hz=10", f"rate_hz=10, to='{endpoint}'"), {}))
    blocks = received(socket)
    assert [block.seq for block in blocks] == list(range(len(blocks)))
    assert [b.t0 + row * b.dt for b in blocks for row in range(b.rows)] == pytest.approx([0, 0.1, 0.2, 5])
    assert [(b.t0, b.after_gap) for b in blocks if b.after_gap or b.is_last] == [(5, True), (5.1, False)]
    np.testing.assert_array_equal(rows_in(blocks)[:, 1], [1295.5, 1296, np.nan, 1297])


def test_rows_are_copied_and_times_for_each_row_show_where_some_are_missing(socket, endpoint):
    rows = np.arange(6, dtype=np.float32)
    with connected(socket, endpoint, "a") as sender:
        sender.send(rows, times=1.8e9 + np.array([0, 0.1, 0.6, 0.7, 1.3, 1.4]))
        rows[:] = -1
    blocks = received(socket)[:-1]
    assert [(round(b.t0 - 1.8e9, 3), b.after_gap) for b in blocks] == [(0, False), (0.6, False), (1.3, True)]
    assert rows_in(blocks).ravel().tolist() == list(range(6))


def test_a_jittering_clock_is_not_taken_for_gaps(socket, endpoint):
    times = np.arange(2000) / 100 + np.random.default_rng(0).normal(0, 0.05, 2000)
    with meanwhile(socket, lambda: Sender("rig", ["a"], 100, to=endpoint)) as sender:
        for stamp in times:
            sender.send(1.0, stamp)
    assert not any(block.after_gap for block in received(socket)[20:])


@pytest.mark.parametrize(
    "rows, times, words",
    [
        ([1, 2, 3, 4], None, "2 numbers each"),
        ([[1, 2], [3]], None, "2 numbers each"),
        (["on", 2], None, "2 numbers each"),
        ([1, 2], [0, 1], "one for each row"),
        ([1, 2], np.datetime64("2024-01-01"), "must be seconds"),
        ([1, 2], 1.8e12, "must be seconds"),
        ([1, 2], np.nan, "must be seconds"),
    ],
)
def test_bad_rows_are_refused_and_change_nothing(socket, endpoint, rows, times, words):
    with connected(socket, endpoint) as sender:
        with pytest.raises(InputError, match=words):
            sender.send(rows, times)
        sender.send([5, 6])
    assert [(block.seq, block.t0) for block in received(socket)] == [(0, 0), (1, 0.1)]
    with pytest.raises(InputError, match="closed"):
        sender.send([5, 6])


@pytest.mark.parametrize(
    "opening", ["with Sender({}) as s: s.send([[1]] * 3000); 1 / 0", "Sender({}).send([[1]] * 3000)"]
)
def test_a_program_that_does_not_finish_its_sender_delivers_its_rows_and_no_end(socket, endpoint, opening):
    code = "from aeromon.stream.sender import Sender\n" + opening.format(f"'rig', ['a'], 1, to='{endpoint}'")
    meanwhile(socket, lambda: subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60))
    blocks = received(socket, lambda blocks: len(rows_in(blocks)) == 3000)
    assert not blocks[-1].is_last and not socket.poll(0)


def test_rows_wait_for_a_daemon_that_is_away_and_the_last_ones_go_again(endpoint, caplog):
    rows = ramp(1000).data
    with sockets.listener(endpoint) as socket:
        sender = connected(socket, endpoint)
        for row in rows[:600]:
            sender.send(row)
            received(socket, len)
    wait_for(lambda: not sender.is_connected)
    for row in rows[600:]:
        sender.send(row)
    with sockets.listener(endpoint) as socket:
        meanwhile(socket, sender.close)
        blocks = received(socket)
    np.testing.assert_array_equal(rows_in(blocks), rows[600 - 256 :])
    assert [block.seq for block in blocks] == list(range(600 - 256, 603))
    assert blocks[0].t0 == pytest.approx(34.4) and not any(block.after_gap for block in blocks)
    assert "gone away" in caplog.text and "is back" in caplog.text


def test_a_daemon_that_unsubscribes_in_a_burst_misses_no_row_and_knows_those_that_come_again(endpoint):
    block = ramp(4_000_000)
    with ThreadPoolExecutor() as pool:
        with zmq.Context() as context, context.socket(zmq.XSUB) as socket:
            socket.set(zmq.RCVHWM, 10), socket.bind(str(endpoint)), socket.send(b"\x01")
            sending = pool.submit(send_blocks, [block], endpoint, 0, 60)
            before = received(socket, len)
            socket.send(b"\x00")
            while socket.poll(500):  # as a daemon does, it reads until nothing more comes
                before += received(socket, len)
        with sockets.listener(endpoint) as socket:
            after = received(socket)
            assert sending.result() == after[-1].seq + 1
    again = len(rows_in(before)) - round(after[0].t0 / block.dt)
    assert 0 <= again <= 256
    np.testing.assert_array_equal(np.concatenate([rows_in(before), rows_in(after)[again:]]), block.data)


def test_a_full_buffer_and_an_end_without_a_daemon_are_errors(endpoint, monkeypatch, caplog):
    monkeypatch.setattr(link, "BUFFER_BYTES", 1000)
    with sockets.listener(endpoint) as socket:
        sender = connected(socket, endpoint, wait_s=0.5)
    wait_for(lambda: not sender.is_connected)
    sender.send(ramp(200).data)
    with pytest.raises(InputError, match="has taken no rows"):
        sender.send([1, 2])
    with pytest.raises(InputError, match="daemon"):
        sender.close()
    assert "200 rows were not sent" in caplog.text
