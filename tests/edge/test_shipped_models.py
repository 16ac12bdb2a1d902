"""What `eha` and `engine` find, on simulator seeds that they were not trained on."""

import numpy as np
import pytest

from aeromon.edge.catalog import Catalog
from aeromon.edge.events import Alarm, Verdict
from aeromon.edge.monitor import Monitor
from aeromon.stream.simulators.scenario import CHANNELS, FAULTS, Fault, simulate


@pytest.fixture(scope="module")
def catalog():
    return Catalog(backend="cpu")


def watch(catalog, block):
    """The alarms raised, and the share checked of each channel."""
    monitor = Monitor(catalog, verdicts=False)
    alarms = [event for event in monitor.feed(block) if isinstance(event, Alarm) and event.state == "raised"]
    return alarms, {status.channel: status.checked for status in monitor.status(block.source)}


@pytest.mark.parametrize(("plant", "fault"), [(plant, name) for plant in FAULTS for name in FAULTS[plant]])
@pytest.mark.parametrize("onset_s", [0, 25])
def test_each_simulated_fault_is_one_alarm_that_names_it(catalog, plant, fault, onset_s):
    run = simulate(plant, 90, 11, [Fault(fault, onset_s, 0.7)])
    (alarm,), _ = watch(catalog, run.block)
    assert (alarm.fault, alarm.channel) == (fault, run.faults[0].channel) and alarm.raised_s > onset_s


@pytest.mark.parametrize("plant", FAULTS)
def test_healthy_runs_are_checked_and_quiet(catalog, plant):
    for seed in range(5):
        alarms, checked = watch(catalog, simulate(plant, 120, seed).block)
        assert alarms == [] and min(checked.values()) > 0.6


@pytest.mark.parametrize(
    ("fault", "noises", "unit"),
    [("bias", 50, "K"), ("drift", 5, "K/s"), ("spike", 60, "K"), ("periodic", 30, "K")],
)
def test_an_engine_alarm_gives_the_onset_and_the_size(catalog, fault, noises, unit):
    (alarm, *_), _ = watch(catalog, simulate("engine", 35, 12, [Fault(fault, 20, 1, "t25")]).block)
    assert alarm.onset_s == pytest.approx(20, abs=3 if fault == "drift" else 1) and alarm.size_unit == unit
    assert abs(alarm.size) == pytest.approx(noises * CHANNELS["engine"][6].noise, rel=0.3)


@pytest.mark.parametrize(("fault", "size", "unit"), [("winding", 2.5, "ohm"), ("sensor_gain", -25, "%")])
def test_an_actuator_alarm_gives_the_size(catalog, fault, size, unit):
    (alarm,), _ = watch(catalog, simulate("eha", 50, 12, [Fault(fault, 20, 0.5)]).block)
    assert (alarm.size, alarm.size_unit) == (pytest.approx(size, rel=0.3), unit)


def test_two_sensors_failing_together_are_both_named_and_reconstructed(catalog):
    faults = [Fault("open", 15, channel="n1"), Fault("bias", 15, 0.8, "t5")]
    events = Monitor(catalog).feed(simulate("engine", 45, 13, faults).block)
    assert {(e.channel, e.fault) for e in events if isinstance(e, Alarm)} == {("n1", "open"), ("t5", "bias")}
    values = np.array([e.reconstructed for e in events if isinstance(e, Verdict) and e.t > 15])
    errors = (values - simulate("engine", 45, 13).block.data[1524::25]) / [
        c.range for c in CHANNELS["engine"]
    ]
    assert np.sqrt(np.mean(errors[:, [2, 8]] ** 2)) < 0.01


@pytest.mark.parametrize(
    ("channel", "factor"),
    [
        ("displacement", 1000),
        ("displacement", 39.37),
        ("displacement", -1),
        ("velocity", -1),
        ("pressure_difference", 1e6),
        ("pressure_difference", 10),
        ("pressure_difference", -1),
        ("accumulator_pressure", 10),
        ("pump_flow", 1 / 60_000),
        ("pump_flow", 1 / 60),
        ("motor_speed", np.pi / 30),
        ("motor_current", -1),
        ("motor_voltage", 1e-3),
    ],
)
def test_an_actuator_channel_in_another_unit_or_sign_is_not_checked(catalog, channel, factor):
    for seed in range(3):
        block = simulate("eha", 60, seed).block
        block.data[:, block.channels.index(channel)] *= factor
        alarms, checked = watch(catalog, block)
        assert alarms == [] and set(checked.values()) == {0}


@pytest.mark.parametrize(
    ("channel", "factor", "offset"), [("t2", 1, -273.15), ("n1", 50, 0), ("p5", 1000, 0)]
)
def test_an_engine_sensor_in_another_unit_is_not_checked_and_the_rest_are(catalog, channel, factor, offset):
    block = simulate("engine", 120, 14).block
    column = block.data[:, block.channels.index(channel)]
    column[:] = column * factor + offset
    alarms, checked = watch(catalog, block)
    assert alarms == [] and checked.pop(channel) == 0 and min(checked.values()) > 0.8
    column[:] = np.nan
    without = watch(catalog, block)[1]
    assert checked == pytest.approx({name: without[name] for name in checked}, abs=0.01)


@pytest.mark.parametrize(
    ("channels", "factor", "offset"), [(("t2", "t25", "t45", "t5"), 1, -273.15), (("p3", "p5"), 0.145, 0)]
)
def test_an_engine_in_celsius_or_psi_is_not_diagnosed(catalog, channels, factor, offset):
    for seed in range(8):
        block = simulate("engine", 60, seed).block
        columns = [block.channels.index(name) for name in channels]
        block.data[:, columns] = block.data[:, columns] * factor + offset
        alarms, checked = watch(catalog, block)
        assert alarms == [] and checked[channels[-1]] == 0


def test_a_slow_stroke_is_not_taken_for_a_low_sensor_gain(catalog):
    creep = 0.1 * np.sin(np.arange(12_000) / 1000)
    assert [watch(catalog, simulate("eha", 120, seed, (), creep).block)[0] for seed in range(4)] == [[]] * 4
