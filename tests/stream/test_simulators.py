import numpy as np
import pytest

from aeromon.stream import injection
from aeromon.stream.errors import InputError
from aeromon.stream.simulators import actuator, turbofan
from aeromon.stream.simulators.scenario import CHANNELS, FAULTS, Fault, simulate

EVERY_FAULT = [(plant, fault) for plant, faults in FAULTS.items() for fault in faults]


def step_response(fault=None, target=0.15):
    """Each channel of the nominal unit, with no noise or load, at the fault's worst."""
    unit = actuator.with_fault(actuator.Actuator(), fault, 1) if fault else actuator.Actuator()
    readings = actuator.respond([(0, unit)], np.full(600, target), np.zeros(600))
    return dict(zip((channel.name for channel in actuator.CHANNELS), readings.T, strict=True))


def test_the_healthy_actuator_reaches_its_command_and_holds_the_spring_with_the_motor_almost_still():
    healthy = step_response()
    assert healthy["displacement"][-1] == pytest.approx(0.15, abs=1e-3)
    assert healthy["pressure_difference"][-1] == pytest.approx(20e3 * 0.15 / 1.5e-3 / 1e6, rel=0.01)
    assert healthy["motor_speed"][-1] == pytest.approx(11, abs=3)


def test_the_two_leaks_differ_in_the_flow_that_is_measured():
    pump, cylinder = step_response("pump_leak"), step_response("cylinder_leak")
    assert pump["motor_speed"][-1] == pytest.approx(3750, rel=0.1) and pump["pump_flow"][-1] < 0.5
    assert cylinder["motor_speed"][-1] == pytest.approx(4090, rel=0.1)
    assert cylinder["pump_flow"][-1] == pytest.approx(34, rel=0.1)


def test_the_other_actuator_faults_have_their_signatures():
    healthy = step_response()
    assert healthy["accumulator_pressure"][-1] == pytest.approx(0.594, abs=0.002)
    assert step_response("air")["accumulator_pressure"][-1] == pytest.approx(0.570, abs=0.002)
    assert step_response("winding")["motor_speed"][4] == pytest.approx(2600, rel=0.05)
    extra = step_response("friction")["pressure_difference"] - healthy["pressure_difference"]
    assert extra[25:45].mean() == pytest.approx(0.4 * 600 / 1.5e-3 / 1e6, rel=0.1)
    blind = step_response("sensor_gain", 0.1)
    assert blind["displacement"][-1] / (0.01 * blind["velocity"].sum()) == pytest.approx(0.6, rel=0.03)


@pytest.mark.parametrize(("plant", "fault"), EVERY_FAULT)
def test_a_fault_at_its_worst_is_stable_and_changes_nothing_before_its_onset(plant, fault):
    healthy, faulty = simulate(plant, 20, 3).block, simulate(plant, 20, 3, [Fault(fault, 8, 1)]).block
    np.testing.assert_array_equal(faulty.data[:800], healthy.data[:800])
    assert (faulty.data[800:] != healthy.data[800:]).any()
    assert (np.abs(faulty.data) < [1.6 * channel.high for channel in CHANNELS[plant]]).all()


@pytest.mark.parametrize("plant", FAULTS)
def test_a_still_plant_shows_the_stated_noise(plant):
    data = simulate(plant, 60, 5, commands=np.zeros(6000)).block.data[500:]
    noise = np.diff(data, axis=0).std(axis=0) / np.sqrt(2)
    np.testing.assert_allclose(noise, [channel.noise for channel in CHANNELS[plant]], rtol=0.06)


def test_a_seed_is_a_unit_and_a_day():
    first, again, other = (simulate("engine", 2, seed).block.data for seed in (1, 1, 2))
    assert (first == again).all() and abs(first[:, 1].mean() - other[:, 1].mean()) > 1


def test_engines_stay_clear_of_their_sensors_rails_and_follow_the_lever():
    low, high = np.array([(c.low + 0.02 * c.range, c.high - 0.02 * c.range) for c in turbofan.CHANNELS]).T
    lever = np.repeat([0.0, 1.0, 0.0], 2500)
    for seed in range(25):
        data = simulate("engine", 75, seed, commands=lever).block.data
        assert ((low < data) & (data < high)).all()
        assert (data[4900, 2:] > data[2400, 2:]).all()


def t45_error(fault, severity):
    """In noises, from the onset."""
    healthy = simulate("engine", 40, 1).block.data
    faulty = simulate("engine", 40, 1, [Fault(fault, 10, severity, "t45")]).block.data
    assert (np.delete(faulty, 7, axis=1) == np.delete(healthy, 7, axis=1)).all()
    return np.abs(faulty - healthy)[1000:, 7] / turbofan.CHANNELS[7].noise


@pytest.mark.parametrize(
    ("fault", "sizes"), [("bias", (5, 50)), ("spike", (8, 60)), ("periodic", (3, 30)), ("drift", (15, 150))]
)
def test_engine_faults_are_sized_in_noises_on_a_logarithmic_scale(fault, sizes):
    largest = [t45_error(fault, severity).max() for severity in (0, 0.5, 1)]
    np.testing.assert_allclose(largest, (sizes[0], np.sqrt(sizes[0] * sizes[1]), sizes[1]), rtol=0.02)


def test_open_and_short_read_the_ends_of_the_range():
    faults = [Fault("open", 0, channel="t45"), Fault("short", 0, channel="t5")]
    data = simulate("engine", 5, 1, faults).block.data
    assert 1476 <= data[:, 7].min() <= data[:, 7].max() <= 1500
    assert 250 <= data[:, 8].min() <= data[:, 8].max() <= 269


@pytest.mark.parametrize(
    ("plant", "seconds", "fault", "cause"),
    [
        ("wing", 10, None, "no plant"),
        ("eha", float("nan"), None, "lasts from"),
        ("eha", 10, Fault("bias", 1), "no fault 'bias'"),
        ("eha", 10, Fault("air", 11), "outside the run"),
        ("eha", 10, Fault("air", 1, 1.5), "severity"),
        ("eha", 10, Fault("air", 1, channel="velocity"), "takes no channel"),
        ("engine", 10, Fault("bias", 1, channel="egt"), "no channel 'egt'"),
    ],
)
def test_a_scenario_that_cannot_be_is_refused(plant, seconds, fault, cause):
    with pytest.raises(InputError, match=cause):
        simulate(plant, seconds, 0, [fault] if fault else [])


@pytest.mark.parametrize(
    ("fault", "share"), [("bias", 0.2), ("spike", 0.325), ("periodic", 0.09), ("drift", 0.35)]
)
def test_an_injected_fault_is_sized_by_the_channels_own_range(fault, share):
    values = np.tile(np.float32([100, 300]), 400)
    error = injection.inject(values, 1.0, fault, 500, 0.5, np.random.default_rng(0)) - values
    assert not error[:500].any() and np.abs(error).max() == pytest.approx(200 * share, rel=0.02)


@pytest.mark.parametrize("rate_hz", [50, 64, 250])
def test_another_rate_samples_the_same_run_and_six_channels_are_its_first(rate_hz):
    faults = [Fault("sensor_gain", 10, 1)]
    usual = simulate("eha", 20, 3, faults).block
    block = simulate("eha", 20, 3, faults, bench=actuator.Bench(six=True, rate_hz=rate_hz)).block
    assert (block.channels, block.dt, block.rows) == (usual.channels[:6], 1 / rate_hz, 20 * rate_hz)
    expected = np.interp((np.arange(block.rows) + 1) / rate_hz, np.arange(1, 2001) / 100, usual.data[:, 0])
    assert np.std(block.data[:, 0] - expected) < 0.003


@pytest.mark.parametrize("number", range(1, 7))
def test_other_hardware_follows_its_commands_with_its_own_piston_and_is_stable_in_every_fault(number):
    bench = actuator.Bench(hardware := actuator.other_hardware(number))
    data = simulate("eha", 10, 3, commands=0.08 * np.sin(np.arange(1000) / 50), bench=bench).block.data
    assert np.ptp(data[200:, 0]) == pytest.approx(0.16, rel=0.2)
    assert np.polyfit(data[:, 1], data[:, 4], 1)[0] / 60_000 == pytest.approx(hardware.area, rel=0.03)
    for fault in FAULTS["eha"]:
        data = simulate("eha", 10, 3, [Fault(fault, 2, 1)], bench=bench).block.data
        assert (np.abs(data) < 2 * actuator.full_scales(hardware)).all()


@pytest.mark.parametrize(
    ("plant", "bench", "cause"),
    [
        ("engine", actuator.Bench(six=True), "are for eha"),
        ("eha", actuator.Bench(rate_hz=0), "the rate runs"),
    ],
)
def test_a_bench_that_cannot_be_is_refused(plant, bench, cause):
    with pytest.raises(InputError, match=cause):
        simulate(plant, 10, 0, bench=bench)
