"""Context and a recorder's alarm levels travel with their rate group."""

from dataclasses import replace

import msgpack
import numpy as np
import pytest

from aeromon.stream.block import Block
from aeromon.stream.log import apart, joined
from aeromon.stream.readers.detect import narrowed, read_table
from aeromon.stream.sender import Sender
from aeromon.stream.transport import sockets
from aeromon.stream.transport.endpoints import free_endpoints
from aeromon.stream.transport.wire import Malformed, decode_samples, encode_samples
from tests.stream.test_sender import meanwhile, received

ENGINE = ["EGT1", "EGT2", "CHT1", "CHT2", "RPM"]
FLIGHT = ["Altitude", "IAS", "Heading", "Volts"]
DATA = np.arange(40 * 9, dtype=np.float32).reshape(40, 9)


def flown(**options):
    return read_table(DATA, rate_hz=1, names=ENGINE + FLIGHT, **options)


def test_airspeed_and_volts_join_the_group_that_has_their_times():
    (block,) = flown().with_context()
    assert block.channels == (*ENGINE, "IAS", "Volts")
    assert block.context == ("IAS", "Volts")
    assert np.array_equal(block.data, DATA[:, [0, 1, 2, 3, 4, 6, 8]])
    assert [part.channels for (part,) in apart([block])] == [tuple(ENGINE), ("IAS", "Volts")]


def test_context_at_another_rate_is_a_group_of_its_own():
    log = flown()
    slow = tuple(replace(block, dt=2.0, data=block.data[::2]) for block in log.context)
    said = [(block.channels, block.context) for block in replace(log, context=slow).with_context()]
    assert said == [(tuple(ENGINE), ()), (("IAS", "Volts"), ("IAS", "Volts"))]


def test_volts_that_are_chosen_are_monitored_and_sent_once():
    (block,) = flown(channels=["EGT*", "Volts"]).with_context()
    assert (block.channels, block.context) == (("EGT1", "EGT2", "Volts", "IAS"), ("IAS",))


def test_a_log_keeps_its_context_when_it_is_narrowed_or_joined():
    assert narrowed(flown(channels=["*"]), None).with_context()[0].context == ("IAS", "Volts")
    assert [block.context for block in joined([flown(), flown()]).with_context()] == [("IAS", "Volts")] * 2


def test_a_log_with_no_engine_gets_no_context():
    (block,) = flown(channels=["Altitude"]).with_context()
    assert (block.channels, block.context) == (("Altitude",), ())


@pytest.mark.parametrize("context", [None, (), ("b",)])
@pytest.mark.parametrize("limits", [None, (("a", None, 450.0), ("b", 12.0, 16.0))])
def test_the_wire_carries_both(context, limits):
    sent = Block("s", 0.0, 1.0, ("a", "b"), DATA[:2, :2], context=context, limits=limits)
    taken = decode_samples(encode_samples(sent, 0))
    assert (taken.context, taken.limits) == (context, limits)


@pytest.mark.parametrize(
    "wrong",
    [
        {"context": ["c"]},
        {"context": "a"},
        {"limits": [["c", 1, 2]]},
        {"limits": [["a", 1]]},
        {"limits": [["a", None, float("nan")]]},
    ],
)
def test_the_wire_refuses_what_is_not_about_its_channels(wrong):
    topic, body = encode_samples(Block("s", 0.0, 1.0, ("a", "b"), DATA[:2, :2]), 0)
    with pytest.raises(Malformed, match=next(iter(wrong))):
        decode_samples([topic, msgpack.packb(msgpack.unpackb(body) | wrong)])


def test_a_sender_names_its_context():
    (endpoint,) = free_endpoints(1)
    with sockets.listener(endpoint) as socket:
        with meanwhile(socket, lambda: Sender("s", ["RPM", "IAS"], 1, context="IAS", to=endpoint)) as sender:
            sender.send([2400, 110])
        assert received(socket)[0].context == ("IAS",)
