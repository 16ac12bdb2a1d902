from collections import Counter

import numpy as np
import pytest

from aeromon.offline.aircraft.flights import FLIGHTS, KINDS, LEARNED, SPLITS, healthy_flights
from aeromon.offline.aircraft.made_up import made_up
from aeromon.offline.aircraft.variations import varied
from aeromon.stream.channels.engines import Gauge, engines_of
from aeromon.stream.channels.naming import unit_of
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


@pytest.fixture(scope="module")
def fleet():
    rng = np.random.default_rng(1)
    return [made_up(rng) for _ in range(250)]


def readings(machine, gauge, unit):
    """Of its first engine and its last flight, or None unless the names say that they are in this unit."""
    columns = engines_of(machine.channels)[0].columns(gauge)
    is_in_unit = columns and unit_of(machine.channels[columns[0]]) == unit
    return machine.runs[-1].samples[:, columns] if is_in_unit else None


def assert_understood(machine):
    engines = engines_of(machine.channels)
    assert len(engines) == len({name.split()[0] for name in machine.channels if name.startswith("Eng")})
    assert machine.channels == machine.without_context().channels + machine.context
    for run in machine.runs:
        assert run.samples.shape == (len(run.airborne), len(machine.channels))
        assert run.speeds is None or run.speeds.shape == (len(run.samples), len(engines))


def test_every_channel_of_a_made_up_aircraft_has_its_role_in_an_engine(fleet):
    assert len({machine.kind for machine in fleet}) == 8
    for machine in fleet:
        assert_understood(machine)
        engines, (run,) = engines_of(machine.channels), machine.runs
        assert {c for engine in engines for c in engine.columns()} == set(range(len(machine.channels)))
        assert run.speeds is not None or engines[0].is_turbine == (machine.kind in ("turbofan", "turboprop"))
        assert np.isfinite(run.samples).all()


def test_made_up_pistons_come_near_the_limits_of_health_and_do_not_pass_them(fleet):
    exhausts, heads = [], []
    for machine in fleet:
        airborne = machine.runs[0].airborne
        if machine.kind not in ("turbofan", "turboprop") and airborne.any():
            if (gas := readings(machine, Gauge.GAS, "deg F")) is not None:
                exhausts.append(np.median(gas[airborne], axis=1).min())
            if (head := readings(machine, Gauge.HEAD, "deg F")) is not None:
                heads.append(head.max())
    assert 570 < min(exhausts) < 650 and 430 < max(heads) < 475


def test_carburettors_move_the_gaps_between_exhausts_far_more_than_injectors(fleet):
    moves = {"carburetted": [], "injected": []}
    for machine in fleet:
        gas, airborne = readings(machine, Gauge.GAS, "deg F"), machine.runs[0].airborne
        if machine.kind in moves and gas is not None and gas.shape[1] > 2 and airborne.any():
            gaps = (gas - np.median(gas, axis=1, keepdims=True))[airborne]
            moves[machine.kind].append(np.ptp(np.percentile(gaps, (15, 85), axis=0), axis=0).max())
    assert np.median(moves["carburetted"]) > 1.5 * np.median(moves["injected"])


def test_a_seed_fixes_an_aircraft_whose_flights_differ():
    first, again = (made_up(np.random.default_rng(3), 2, turbine=True) for _ in range(2))
    assert first.channels == again.channels and np.array_equal(first.runs[1].samples, again.runs[1].samples)
    assert not np.array_equal(first.runs[0].samples[:40], first.runs[1].samples[:40])


def test_variations_balance_the_types_and_leave_out_the_recorders_dropouts(recordings):
    flights, rng = healthy_flights(recordings, "train"), np.random.default_rng(2)
    machines = [varied(flights, rng, 2) for _ in range(250)]
    drawn = Counter(machine.kind for machine in machines)
    assert all(30 < drawn[kind] < 70 for kind in KINDS if kind != "cgr30p")
    oils = []
    for machine in machines:
        assert_understood(machine)
        if (
            machine.kind == "tail652"
            and (oil := readings(machine, Gauge.OIL_TEMPERATURE, "deg C")) is not None
        ):
            oils.append(oil.min())
    assert min(oils) > -30
