import json
import math
from dataclasses import replace

import numpy as np
import pytest

from aeromon.edge.bundle import load_bundle, save_bundle
from aeromon.edge.catalog import Catalog
from aeromon.edge.events import Alarm
from aeromon.edge.monitor import Monitor
from aeromon.edge.terminal.console import console
from aeromon.offline.fitting.actuator import adapt, fit_actuator, is_actuator
from aeromon.offline.healthy import read_flight
from aeromon.offline.scoring.actuators import score_actuators
from aeromon.stream.csv_writer import write_csv
from aeromon.stream.errors import InputError
from aeromon.stream.simulators.actuator import Bench, other_hardware, scaled
from aeromon.stream.simulators.scenario import FAULTS, Fault, simulate

BENCH = Bench(other_hardware(2))


def healthy(bench=BENCH, seconds=90, runs=3):
    return [simulate("eha", seconds, seed, bench=bench).block for seed in range(runs)]


def fitted_on(blocks):
    return adapt(blocks, "mine", load_bundle("eha"))


def alarms(bundle, block):
    events = Monitor(Catalog([bundle], "cpu"), verdicts=False).feed(block)
    return [event for event in events if isinstance(event, Alarm) and event.state == "raised"]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for number, block in enumerate(healthy()):
        write_csv(block, folder / f"{number}.csv")
    flights = list(map(read_flight, sorted(folder.iterdir())))
    assert all(map(is_actuator, flights))
    found = fit_actuator(flights, "mine")
    save_bundle(found.bundle, folder / "mine.aeromon")
    return replace(found, bundle=load_bundle(folder / "mine.aeromon"))


def test_it_finds_the_constants_and_keeps_the_network(fitted):
    found, own = {constant.name: constant.value for constant in fitted.constants}, BENCH.hardware
    assert found["piston's area"] == pytest.approx(1e4 * own.area, rel=0.01)
    assert found["pump's displacement"] == pytest.approx(2e6 * math.pi * own.pump_displacement, rel=0.02)
    assert found["motor's constant"] == pytest.approx(own.motor_constant, rel=0.03)
    assert found["winding's resistance"] == pytest.approx(own.resistance, rel=0.1)
    assert found["friction"] == pytest.approx(own.friction, rel=0.06)
    give = own.chamber_volume / own.gas_volume / 5 * 1.4e9 / own.bulk_modulus
    assert found["accumulator's give"] == pytest.approx(give, rel=0.15)
    assert fitted.bundle.onnx == load_bundle("eha").onnx and fitted.checked > 0.7 and not fitted.alarms


def test_it_says_what_it_found_and_how_well(fitted, capsys):
    console().print(fitted.describe())
    told = capsys.readouterr().out
    assert "3 runs, 4 min 30 s" in told and "Standard error" in told and "motor_voltage 99." in told
    assert json.loads(json.dumps(fitted.to_json()))["constants"][0]["unit"] == "cm²"


@pytest.mark.parametrize("fault", [None, *FAULTS["eha"]])
def test_a_fitted_model_names_each_fault_of_another_unit(fitted, fault):
    block = simulate("eha", 100, 11, [Fault(fault, 25, 0.7)] if fault else [], bench=BENCH).block
    assert [(a.fault, a.raised_s > 25) for a in alarms(fitted.bundle, block)] == [(fault, True)] * bool(fault)


@pytest.mark.parametrize(
    ("fault", "size"),
    [("winding", 0.96 * BENCH.hardware.resistance), ("friction", 0.25 * BENCH.hardware.friction)],
)
def test_sizes_are_in_the_fitted_actuators_own_units(fitted, fault, size):
    (alarm,) = alarms(fitted.bundle, simulate("eha", 90, 12, [Fault(fault, 20, 0.5)], bench=BENCH).block)
    assert alarm.size == pytest.approx(size, rel=0.35)


def test_a_fitted_model_does_not_judge_the_shipped_actuator(fitted):
    monitor = Monitor(Catalog([fitted.bundle], "cpu"))
    assert not any(isinstance(event, Alarm) for event in monitor.feed(simulate("eha", 60, 1).block))
    assert {status.checked for status in monitor.status("eha")} == {0}


@pytest.mark.parametrize("rate_hz", [50, 250])
def test_six_channels_in_other_units_with_gaps_and_an_offset_fit_at_any_rate(rate_hz):
    def as_logged(block):
        data = (block.data * (1000, 1000, 10, 10, 1, 1) + (250, 0, 0, 0, 0, 0)).astype(np.float32)
        data[1000:1003, 2] = np.nan
        return replace(block, data=data, units=("mm", "mm/s", "bar", "bar", "L/min", "rpm"))

    bench = Bench(scaled(area=1.5, chamber_volume=1.5), True, rate_hz)
    found = fitted_on(list(map(as_logged, healthy(bench))))
    assert found.constants[0].value == pytest.approx(22.5, rel=0.01) and list(found.unseen) == ["winding"]
    block = simulate("eha", 50, 11, [Fault("cylinder_leak", 25)], bench=bench).block
    assert [alarm.fault for alarm in alarms(found.bundle, as_logged(block))] == ["cylinder_leak"]


def test_one_minute_is_enough_for_a_model_that_is_quiet_on_other_units():
    bench = Bench(six=True, rate_hz=50)
    bundle = fitted_on(healthy(bench, seconds=60, runs=1)).bundle
    assert [alarms(bundle, block) for block in healthy(bench, runs=4)] == [[]] * 4


def test_an_accumulator_that_tells_nothing_leaves_air_unseen():
    blocks = healthy()
    for block in blocks:
        block.data[:, 3] = np.random.default_rng(0).normal(0.6, 0.005, block.rows)
    found = fitted_on(blocks)
    assert list(found.unseen) == ["air"] and not found.alarms and found.checked > 0.6


def spoiled(column, factor):
    blocks = healthy(runs=2)
    for block in blocks:
        block.data[:, column] *= factor
    return blocks


ONE_WAY = np.repeat(np.linspace(-0.2, 0.2, 10), 600)
REFUSED = {
    "takes 30 s": lambda: healthy(seconds=10, runs=2),
    "no reading missing": lambda: spoiled(2, np.nan),
    "moves both ways": lambda: [simulate("eha", 60, 1, commands=np.zeros(6000)).block],
    "do not tell the friction": lambda: [simulate("eha", 60, 1, commands=ONE_WAY).block],
    "pump_flow does not follow": lambda: spoiled(4, 0),
    "motor_voltage does not follow": lambda: spoiled(7, 0),
    "friction comes out negative": lambda: spoiled(2, -1),
    "times as far as velocity says": lambda: spoiled(0, 1000),
    "must be absolute": lambda: spoiled(3, 0),
    "and healthy": lambda: [
        *healthy(runs=2),
        simulate("eha", 90, 5, [Fault("pump_leak", 0)], bench=BENCH).block,
    ],
    "of one actuator": lambda: [
        *healthy(runs=1),
        *healthy(Bench(scaled(area=1.2)), runs=1),
        *healthy(Bench(), runs=1),
    ],
}


@pytest.mark.parametrize("words", REFUSED)
def test_runs_that_cannot_identify_the_constants_are_refused(words):
    with pytest.raises(InputError, match=words):
        fitted_on(REFUSED[words]())


def test_a_log_that_is_too_slow_is_refused(tmp_path):
    write_csv(healthy(Bench(rate_hz=20), runs=1)[0], tmp_path / "slow.csv")
    with pytest.raises(InputError, match="needs 50 Hz or more"):
        fit_actuator([read_flight(tmp_path / "slow.csv")])


def test_scores_on_other_designs_tell_a_fit_from_none():
    with_fit, without = (
        score_actuators(load_bundle("eha"), Bench(six=True), 1, fit, 1, 0.1, 0, "cpu")
        for fit in (True, False)
    )
    assert with_fit.overall.named == with_fit.overall.runs > 0 and "winding" not in with_fit.by_fault
    assert with_fit.quiet.checked > 0.6 and without.quiet.checked == without.quiet.false_alarms == 0
