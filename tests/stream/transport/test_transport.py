"""Senders and the inbox, over real sockets."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from unittest import mock

import numpy as np
import pytest

from aeromon.stream.block import Block
from aeromon.stream.errors import InputError
from aeromon.stream.sender import interleave, send_blocks
from aeromon.stream.transport import sockets
from aeromon.stream.transport.endpoints import Endpoint, free_endpoints
from aeromon.stream.transport.inbox import BACKLOG_BYTES, Inbox
from aeromon.stream.transport.link import Link
from aeromon.stream.transport.publisher import Publisher
from aeromon.stream.transport.wire import encode_samples


def ramp(rows, source="rig", dt=0.01, channels=("a", "b"), t0=0.0):
    data = np.arange(rows * len(channels), dtype=np.float32).reshape(rows, len(channels))
    return Block(source, t0, dt, channels, data)


def take_until(inbox, done):
    arrivals, deadline = [], time.monotonic() + 60
    while not done(arrivals):
        assert time.monotonic() < deadline, inbox.tally
        arrivals += inbox.take(0.05)
    return arrivals


def fill_backlog(inbox, done):
    """As a daemon that reads its socket, and has no time to judge anything."""
    with mock.patch("aeromon.stream.transport.inbox._TURN_VALUES", 0):
        assert take_until(inbox, lambda _: done()) == []


@contextmanager
def linked(capacity_bytes=BACKLOG_BYTES, endpoint=None):
    endpoint = endpoint or free_endpoints(1)[0]
    with sockets.listener(endpoint) as listener, sockets.sender(endpoint) as sender:
        inbox = Inbox(listener, capacity_bytes)
        take_until(inbox, lambda _: sender.poll(0))
        sender.sndtimeo = 60_000
        yield sender, inbox


def test_gaps_in_seq_are_lost_but_a_late_start_and_a_restart_are_not():
    with linked() as (sender, inbox):
        for source, seq in [("a", 5), ("b", 0), ("a", 6), ("a", 9), ("b", 1), ("a", 0), ("a", 1)]:
            sender.send_multipart(encode_samples(ramp(1, source), seq))
        arrivals = take_until(inbox, lambda got: len(got) == 7)
    assert (inbox.tally.received, inbox.tally.lost, inbox.tally.rejected) == (7, 2, 0)
    steps = np.diff([arrival.block.seq for arrival in arrivals if arrival.block.source == "a"])
    assert steps.tolist() == [1, 2, 2, 1]


def test_a_long_message_comes_in_unbroken_pieces_and_other_sources_go_between():
    long = ramp(400_000, "burst")
    with linked() as (sender, inbox):
        for seq, block in enumerate([long, ramp(0, "burst"), ramp(1, "burst")]):
            sender.send_multipart(encode_samples(block, seq))
        sender.send_multipart(encode_samples(ramp(1, "live"), 0))
        fill_backlog(inbox, lambda: inbox.backlog == 4)
        assert inbox.heard_until("burst") == -np.inf
        arrivals = take_until(inbox, lambda _: inbox.tally.received == 4)
    assert arrivals[1].block.source == "live"
    burst = [arrival.block for arrival in arrivals if arrival.block.source == "burst"]
    assert [block.seq for block in burst] == list(range(len(burst)))
    np.testing.assert_array_equal(np.concatenate([block.data for block in burst[:-1]]), long.data)
    assert [block.t0 for block in burst[1:-1]] == pytest.approx([block.end_s for block in burst[:-2]])


def test_a_full_backlog_holds_back_large_messages():
    with linked(capacity_bytes=1 << 20) as (sender, inbox), ThreadPoolExecutor() as pool:
        sending = pool.submit(
            lambda: [sender.send_multipart(encode_samples(ramp(50_000), n)) for n in range(500)]
        )
        fill_backlog(inbox, lambda: inbox.backlog == 3)
        take_until(inbox, lambda _: inbox.tally.received == 500)
        sending.result()
    assert (inbox.tally.dropped, inbox.tally.lost) == (0, 0) and inbox.most_bytes < 3 << 19


def test_on_ipc_a_full_backlog_drops_large_messages_and_counts_them(tmp_path):
    with linked(1 << 20, Endpoint.parse(f"ipc://{tmp_path}/in")) as (sender, inbox):
        for seq in range(40):
            sender.send_multipart(encode_samples(ramp(50_000), seq))
        fill_backlog(inbox, lambda: inbox.backlog + inbox.tally.dropped == 40)
    assert inbox.backlog == 3


def test_at_speed_0_a_sender_is_held_back_and_loses_nothing():
    """More than the backlog and ZeroMQ's queues hold together."""
    block = ramp(8_000_000)
    (endpoint,) = free_endpoints(1)
    with ThreadPoolExecutor() as pool, sockets.listener(endpoint) as listener:
        sending = pool.submit(send_blocks, [block], endpoint, 0, 60)
        inbox = Inbox(listener, capacity_bytes=1 << 16)
        arrivals = take_until(inbox, lambda _: sending.done() and inbox.tally.received == sending.result())
    assert (inbox.tally.lost, inbox.tally.dropped) == (0, 0)
    np.testing.assert_array_equal(np.concatenate([arrival.block.data for arrival in arrivals]), block.data)


def test_rate_groups_are_interleaved_in_time_order():
    blocks = [ramp(40, dt=0.25), ramp(10, dt=1, channels=("c",)), ramp(8, dt=0.25, t0=20)]
    pieces = list(interleave(blocks, 1.0))
    last_rows = [piece.end_s - piece.dt for piece in pieces]
    assert last_rows == sorted(last_rows)
    assert [piece.rows for piece in pieces] == [1, 4] * 10 + [4, 4]


def test_a_sender_says_when_no_daemon_answers():
    with pytest.raises(InputError, match="no daemon answered"):
        send_blocks([ramp(1)], free_endpoints(1)[0], wait_s=0.1)


def test_a_sender_says_when_the_daemon_has_gone_for_good():
    (endpoint,) = free_endpoints(1)
    with ThreadPoolExecutor() as pool:
        with sockets.listener(endpoint) as listener:
            sending = pool.submit(send_blocks, [ramp(6000)], endpoint, 1, 1)
            take_until(Inbox(listener), len)
        with pytest.raises(InputError, match="no daemon answered"):
            sending.result()


def test_a_sender_says_when_the_daemon_dies_during_its_last_flush(monkeypatch):
    """Its own queue takes everything here, which is far more than the listener and the kernel will."""
    monkeypatch.setattr(sockets, "_SENDER_QUEUE", 0)
    monkeypatch.setattr(sockets, "_TCP_INPUT_QUEUE", 1)
    flushing, flush = Event(), Link._flush
    monkeypatch.setattr(Link, "_flush", lambda *arguments: (flushing.set(), flush(*arguments)))
    (endpoint,) = free_endpoints(1)
    with ThreadPoolExecutor() as pool:
        with sockets.listener(endpoint) as listener:
            sending = pool.submit(send_blocks, [ramp(4_000_000)], endpoint, 0, 60)
            assert listener.poll(60_000) and flushing.wait(60)
        with pytest.raises(InputError, match="went away before"):
            sending.result()


def test_a_sender_refuses_what_the_daemon_would_reject():
    with pytest.raises(InputError, match="at most 512"):
        send_blocks([ramp(1, channels=tuple(map(str, range(513))))], free_endpoints(1)[0])


def test_optional_topics_are_asked_for_only_while_a_subscriber_names_them():
    (endpoint,) = free_endpoints(1)

    def admit_until(asked):
        while publisher.asked != asked:
            assert publisher.socket.poll(60_000)
            publisher.admit()

    with sockets.publisher(endpoint) as socket:
        publisher = Publisher(socket, (b"trace/",))
        with sockets.subscriber(endpoint) as screen:
            screen.subscribe(""), screen.subscribe("trace/a")
            admit_until((b"trace/a",))
        admit_until(())
