import contextlib
import struct
import tracemalloc

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeromon.stream.block import Block
from aeromon.stream.transport.wire import MAX_BODY_BYTES, Malformed, decode_samples, encode_samples

GOOD = {
    "v": 1,
    "seq": 7,
    "t0": 1.5,
    "dt": 0.5,
    "channels": ["a", "b"],
    "data": struct.pack("<4f", 1, 2, 3, 4),
}


def message(topic=b"samples/rig", without=None, **changes):
    return [topic, msgpack.packb({key: value for key, value in (GOOD | changes).items() if key != without})]


MALFORMED = {
    "one frame": message()[:1],
    "three frames": [*message(), b""],
    "another topic": message(b"sample/rig"),
    "no source": message(b"samples/"),
    "long source": message(b"samples/" + b"x" * 256),
    "source not UTF-8": message(b"samples/\xff"),
    "empty body": [b"samples/rig", b""],
    "not MessagePack": [b"samples/rig", b"\xc1"],
    "cut short": [b"samples/rig", message()[1][:-1]],
    "trailing bytes": [b"samples/rig", message()[1] + b"\x00"],
    "not a map": [b"samples/rig", msgpack.packb([1, 2])],
    "a map as a key": [b"samples/rig", b"\x81\x80\x01"],
    "a huge array announced": [b"samples/rig", b"\xdd\xff\xff\xff\xff"],
    "deep nesting": [b"samples/rig", b"\x91" * 100_000],
    "deep nesting under a key": [b"samples/rig", b"\x81\xa1x" + b"\x91" * 100_000],
    "too large": message(data=bytes(MAX_BODY_BYTES)),
    **{f"no {key}": message(without=key) for key in GOOD},
    **{f"v {v!r}": message(v=v) for v in (2, 0, True, 1.0, "1")},
    **{f"seq {seq!r}": message(seq=seq) for seq in (-1, 1.0, True, "1")},
    **{f"t0 {t0!r}": message(t0=t0) for t0 in (np.nan, np.inf, 1.8e12, "0", None)},
    **{f"dt {dt!r}": message(dt=dt) for dt in (0, -1.0, np.nan, np.inf, True, "1", 1e308, 5e-324)},
    **{f"channels {c!r}": message(channels=c) for c in ([], ["a", "a"], ["a", ""], ["a", 1], "ab", [b"a"])},
    "long channel name": message(channels=["a", "é" * 128]),
    "a map among the channels": message(channels=["a", {}]),
    "a map for units": message(units={"a": "V"}),
    "too many channels": message(channels=[f"c{i}" for i in range(513)], data=bytes(4 * 513)),
    **{f"units {units!r}": message(units=units) for units in (["V"], ["V", 1], "VV")},
    "half a row": message(data=bytes(12)),
    "half a sample": message(data=bytes(9)),
    "data as text": message(data="12345678"),
    "data as an array": message(data=[1.0, 2.0]),
}


def test_a_message_made_from_the_specification_is_read():
    block = decode_samples(message(units=["V", ""]))
    assert (block.source, block.seq, block.t0, block.dt) == ("rig", 7, 1.5, 0.5)
    assert (block.channels, block.units) == (("a", "b"), ("V", ""))
    assert block.data.dtype == np.float32 and block.data.tolist() == [[1, 2], [3, 4]]


def test_a_block_is_written_as_the_specification_says_whatever_its_layout():
    data = np.asfortranarray([[1, 2], [3, 4]], np.float32)
    topic, body = encode_samples(Block("rig", 1.5, 0.5, ("a", "b"), data), 7)
    assert (topic, msgpack.unpackb(body)) == (b"samples/rig", GOOD)


def test_epoch_time_and_missing_samples_survive_the_trip():
    block = Block("é/1", 1.8e9 + 0.001, 0.01, ("a",), np.array([[np.nan], [1]], np.float32))
    back = decode_samples(encode_samples(block, 0))
    assert (back.source, back.t0) == (block.source, block.t0)
    np.testing.assert_array_equal(back.data, block.data)


def test_unknown_keys_whole_number_times_and_no_rows_are_accepted():
    body = GOOD | {"t0": 3, "dt": 1, "units": None, "data": b"", "site": {"rig": [1, 2]}, 5: b"x"}
    block = decode_samples([b"samples/rig", msgpack.packb(body)])
    assert (block.t0, block.dt, block.data.shape) == (3.0, 1.0, (0, 2))


@pytest.mark.parametrize("name", MALFORMED)
def test_a_malformed_message_is_rejected(name):
    with pytest.raises(Malformed):
        decode_samples(MALFORMED[name])


@given(st.integers(0, len(message()[1])), st.integers(0, 4), st.binary(max_size=12))
def test_a_damaged_body_raises_nothing_else(at, cut, junk):
    topic, body = message()
    with contextlib.suppress(Malformed):
        block = decode_samples([topic, body[:at] + junk + body[at + cut :]])
        assert block.dt > 0 and block.data.shape[1] == len(block.channels)


@pytest.mark.parametrize("key", ["extra", "channels", "units", "seq", 5])
def test_a_few_bytes_cannot_ask_for_much_memory(key):
    frames = [b"samples/rig", msgpack.packb(GOOD | {key: [[{}] * 500] * 500})]
    tracemalloc.start()
    with contextlib.suppress(Malformed):
        decode_samples(frames)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4 * len(frames[1])
