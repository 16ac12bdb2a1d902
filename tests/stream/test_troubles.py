from dataclasses import replace

import numpy as np
import pytest

from aeromon.stream.block import Block
from aeromon.stream.troubles import CAUSES, Trouble, put_in

CRUISE = {"RPM": 2400, "FF": 12, "OilP": 70, "OilT": 190, "Volts": 14, "IAS": 120}
CRUISE |= {f"EGT{n}": 1350 for n in range(1, 5)} | {f"CHT{n}": 360 for n in range(1, 5)}
FLIGHT = Block("", 0.0, 1.0, tuple(CRUISE), np.tile(np.float32(list(CRUISE.values())), (9000, 1)))
EGTS, CHTS = ([f"{probe}{n}" for n in range(1, 5)] for probe in ("EGT", "CHT"))


def changes(cause, seed, severity=0.5, **more):
    (block,) = put_in([FLIGHT], Trouble(cause, 600, severity, seed, cylinder=2, **more))
    return dict(zip(CRUISE, (block.data - FLIGHT.data).T, strict=True))


@pytest.mark.parametrize("cause", CAUSES)
def test_nothing_changes_before_the_onset_and_the_airspeed_never_does(cause):
    moved = changes(cause, 1)
    assert any(change[600:].any() for change in moved.values())
    assert not any(change[:600].any() for change in moved.values()) and not moved["IAS"].any()


@pytest.mark.parametrize("seed", range(8))
def test_each_cause_has_its_signature(seed):
    def final(cause, severity=0.5):
        return {name: change[-1] for name, change in changes(cause, seed, severity).items()}

    lost, dead, plug, magneto = (
        final("power_loss", 1),
        final("cylinder_out"),
        final("spark_plug"),
        final("magneto"),
    )
    assert all(lost[name] < -850 for name in EGTS) and all(lost[name] < -100 for name in CHTS)
    assert dead["EGT2"] < -600 and dead["CHT2"] < -80 and dead["EGT1"] == 0
    assert 50 < plug["EGT2"] < 125 and plug["CHT2"] <= 0 and plug["EGT3"] == 0
    assert all(50 < magneto[name] < 125 for name in EGTS) and magneto["FF"] == 0
    lean, early = final("mixture"), final("preignition")
    assert lean["EGT2"] * lean["CHT2"] > 0 and early["CHT2"] > 70 and early["EGT2"] < 0
    assert 20 < np.ptp(changes("exhaust_valve", seed)["EGT2"][1200:]) < 80
    assert all(final("overheating")[name] > 60 for name in CHTS) and final("overheating")["OilT"] > 10
    assert final("oil_loss")["OilP"] < -35 and final("oil_loss")["RPM"] == 0
    assert abs(final("charging")["Volts"]) > 1.5


def test_a_trouble_that_ends_leaves_the_flight_as_it_was():
    moved = changes("cylinder_out", 3, end_s=800)
    assert moved["EGT2"][790] < -600 and abs(moved["EGT2"][-1]) < 1 and abs(moved["CHT2"][-1]) < 1


def test_it_reaches_every_rate_group_of_its_own_engine_alone():
    def group(names, dt, reading):
        channels = tuple(f"{name}_{n}" for name in names for n in (1, 2))
        return Block("", 0.0, dt, channels, np.full((round(600 / dt), len(channels)), reading, np.float32))

    fast, slow = put_in(
        [group(("N2", "FF"), 0.25, 90), group(("OIP", "OIT"), 1, 60)], Trouble("power_loss", 100, 1, engine=2)
    )
    assert fast.data[-1, 1] < 30 and slow.data[-1, 1] < 40
    assert (fast.data[:, ::2] == 90).all() and (slow.data[:, ::2] == 60).all()


def test_it_runs_on_through_a_gap_as_in_an_unbroken_flight():
    stretches = [replace(FLIGHT, data=FLIGHT.data[:700]), replace(FLIGHT, t0=900.0, data=FLIGHT.data[900:])]
    trouble = Trouble("overheating", 600)
    np.testing.assert_allclose(put_in(stretches, trouble)[1].data, put_in([FLIGHT], trouble)[0].data[900:])
