import numpy as np
import pytest

from aeromon.edge.bundle import load_bundle
from aeromon.edge.conditioners.choose import make_conditioner
from aeromon.edge.conditioners.protocol import AIRSPEED, Doubt

STEADY = {"RPM": 2400, "FF": 12, "OilP": 70, "OilT": 190, "Volts": 14}
STEADY |= {f"EGT{n}": 1300 + 20 * n for n in range(1, 5)} | {f"CHT{n}": 350 + 5 * n for n in range(1, 5)}
CHANNELS = tuple(STEADY)
MODELS = ("cylinder", "powerplant")


def cruise(seconds=1200):
    noise = 1 + 0.002 * np.random.default_rng(0).standard_normal((seconds, len(STEADY)))
    return (noise * list(STEADY.values())).astype(np.float32)


def conditioner(model, channels=CHANNELS):
    return make_conditioner(load_bundle(model).manifest, {}, channels)


def residuals(hops):
    """Lane 1 of each row."""
    rows = hops.doubts.shape[1]
    return hops.lanes[:, rows : 2 * rows]


def test_each_cylinder_and_each_system_is_a_row():
    assert conditioner("cylinder").subjects == tuple(f"cylinder {n}/cylinder" for n in range(1, 5))
    assert conditioner("powerplant").subjects == (
        "engine/power",
        "engine/heat",
        "engine/oil",
        "electrical system/bus",
    )


def test_a_group_without_speeds_asks_the_others_for_them():
    oil = conditioner("powerplant", ("OIP_1", "OIP_2", "OIT_1", "OIT_2"))
    assert oil.witnesses == (1, 2, AIRSPEED) and "engine 2/oil" in oil.subjects


@pytest.mark.parametrize("model", MODELS)
def test_lanes_use_only_the_past(model):
    samples = cruise()
    changed = samples.copy()
    changed[600:] *= 0.5
    lanes = [conditioner(model).process(each).lanes for each in (samples, changed)]
    assert np.array_equal(lanes[0][:600], lanes[1][:600]) and not np.array_equal(*lanes)


@pytest.mark.parametrize("model", MODELS)
def test_lanes_stay_finite_and_small_whatever_is_read(model):
    rng, samples = np.random.default_rng(1), cruise(3000)
    for wild in (np.nan, np.inf, -np.inf, 0, -1e-30, 3e38, -3e38, -5, 9e7):
        start, columns = rng.integers(2800), rng.random(len(CHANNELS)) < 0.5
        samples[start : start + 200, columns] = wild
    samples[:60] = 0
    lanes = conditioner(model).process(samples).lanes
    assert np.isfinite(lanes).all() and np.abs(lanes).max() < 6e4  # training keeps them in half precision


def test_a_dead_cylinder_does_not_move_its_siblings_residuals():
    samples = cruise()
    samples[600:, CHANNELS.index("EGT4")] = 300
    found = residuals(conditioner("cylinder").process(samples))[660:720].mean(axis=0)
    assert found[3] < -100 and np.abs(found[:3]).max() < 1


def test_a_trouble_is_learned_as_normal_unless_it_has_an_alarm():
    samples, alarmed = cruise(3600), np.zeros((3600, 4), bool)
    samples[600:, CHANNELS.index("EGT4")] += 80
    alarmed[660:, 3] = True
    held, learned = (
        residuals(conditioner("cylinder").process(samples, None, a))[-60:, 3] for a in (alarmed, None)
    )
    assert held.mean() == pytest.approx(80 / 1350 / 0.005, rel=0.1) and abs(learned.mean()) < 1


def test_a_setting_that_was_flown_before_is_expected_to_read_as_it_did():
    samples = cruise(1800)
    samples[600:1200, :3] *= (0.6, 0.4, 0.7)  # at low power the oil pressure is lower
    found = residuals(conditioner("powerplant").process(samples))[:, 2]
    assert found[640:700].mean() < -40 and abs(found[1260:1300].mean()) < 1


def test_only_the_power_of_an_engine_that_has_just_stopped_is_judged():
    samples = cruise()
    samples[600:, 0] = 0
    doubts = conditioner("powerplant").process(samples).doubts
    assert doubts[90].tolist() == [Doubt.NONE] * 4
    assert doubts[105].tolist() == [Doubt.NONE] + [Doubt.AT_REST] * 3
    assert doubts[-1].tolist() == [Doubt.AT_REST] * 4
