import numpy as np
import pytest

from aeromon.offline.aircraft.flights import FLIGHTS, KINDS, LEARNED, SPLITS, healthy_flights
from aeromon.stream.errors import InputError


def test_each_flight_is_listed_once_and_only_licensed_types_are_ever_learned_from():
    assert len({flight.name for flight in FLIGHTS}) == len(FLIGHTS)
    assert {flight.split for flight in FLIGHTS} == set(SPLITS)
    for left_out in (None, *KINDS):
        learned = {flight.kind for flight in FLIGHTS if flight.split_without(left_out) in LEARNED}
        assert learned == set(KINDS) - {left_out}
    for kind in KINDS:
        assert {flight.kind for flight in FLIGHTS if flight.split_without(kind) == "test"} == {kind}


def test_a_type_that_may_not_be_trained_on_cannot_be_made_the_test(tmp_path):
    with pytest.raises(InputError, match="type=edm830"):
        healthy_flights(tmp_path, "test", "pa28")


def test_flights_come_with_their_type_and_context_and_without_suspect_channels(recordings):
    flights = {flight.name: flight for flight in healthy_flights(recordings, "validation")}
    assert flights["edm830/1203"].kind == "edm830" and flights["edm830/1203"].joined[0].context == ("BAT",)
    (monitored,), (joined,) = flights["log_20240428_111157"].blocks, flights["log_20240428_111157"].joined
    assert "Indicated Airspeed (kt)" in joined.context
    assert joined.channels == monitored.channels + joined.context
    assert np.isnan(joined.data[:, joined.channels.index("EGT6 (deg F)")]).all()
