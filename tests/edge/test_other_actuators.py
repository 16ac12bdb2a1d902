"""`eha` on fewer channels, at lower rates, and on hardware that it was not made for."""

from dataclasses import replace

import numpy as np
import pytest

from aeromon.edge.bundle import load_bundle
from aeromon.edge.catalog import Catalog, Model
from aeromon.edge.events import Alarm, Notice, Verdict
from aeromon.edge.monitor import Monitor
from aeromon.stream.simulators.actuator import Bench, other_hardware, scaled
from aeromon.stream.simulators.scenario import FAULTS, Fault, simulate


@pytest.fixture(scope="module")
def catalog():
    return Catalog(backend="cpu")


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def watch(catalog, *blocks):
    monitor = Monitor(catalog, verdicts=False)
    events = monitor.feed(*blocks)
    return [a for a in only(Alarm, events) if a.state == "raised"], monitor.status("eha"), events


def released():
    """The bundle of release 0.2.0, which is also what training gave then."""
    bundle = load_bundle("eha")
    manifest = replace(bundle.manifest, optional=(), least_rate_hz=None, succeeds=())
    constants = {name: bundle.constants[name] for name in ("full_scale", "nominal")}
    return replace(bundle, manifest=manifest, constants=constants)


@pytest.mark.parametrize(("six", "rate_hz"), [(True, 100), (False, 50), (True, 64)])
@pytest.mark.parametrize("fault", [None, *FAULTS["eha"]])
def test_each_fault_is_named_from_six_channels_and_at_lower_rates(catalog, fault, six, rate_hz):
    faults = [Fault(fault, 25, 0.7)] if fault else []
    alarms, statuses, _ = watch(
        catalog, simulate("eha", 90, 11, faults, bench=Bench(six=six, rate_hz=rate_hz)).block
    )
    is_seen = fault and not (six and fault == "winding")
    assert [(alarm.fault, alarm.raised_s > 25) for alarm in alarms] == [(fault, True)] * bool(is_seen)
    assert all(status.model == "eha" and status.checked > 0.6 for status in statuses)


@pytest.mark.parametrize(
    "lacking", [("motor_current", "motor_voltage"), ("motor_current",), ("motor_voltage",)]
)
def test_without_the_motors_signals_it_says_that_it_cannot_see_the_winding(catalog, lacking):
    block, monitor = simulate("eha", 40, 1, [Fault("pump_leak", 20)]).block, Monitor(catalog)
    events = monitor.feed(block.only(set(block.channels) - set(lacking)))
    assert "cannot see winding: it needs motor_current and motor_voltage" in only(Notice, events)[0].text
    assert list(monitor.unseen("eha")) == ["winding"] and only(Alarm, events)[0].fault == "pump_leak"


def test_a_winding_alarm_is_not_cleared_by_channels_that_cannot_show_it(catalog):
    first, second = simulate("eha", 120, 1, [Fault("winding", 15)]).block.split(6000)
    *_, events = watch(catalog, first, second.only(second.channels[:6]))
    assert [alarm.state for alarm in only(Alarm, events) if alarm.fault == "winding"] == ["raised"]


def test_a_slow_source_gets_the_same_verdicts_however_it_is_cut_or_restarted(catalog):
    block = simulate("eha", 30, 2, [Fault("pump_leak", 15)], bench=Bench(six=True, rate_hz=64)).block
    pieces, first = [replace(piece, seq=seq) for seq, piece in enumerate(block.split(7))], Monitor(catalog)
    verdicts = only(Verdict, first.feed(*pieces[:40]))
    verdicts += only(
        Verdict, Monitor(catalog, memories={"eha": first.remember("eha", True)}).feed(*pieces[40:])
    )
    assert [v.confidences for v in verdicts] == [
        v.confidences for v in only(Verdict, Monitor(catalog).feed(block))
    ]
    assert verdicts[-1].classes == ("pump_leak",)


OTHERS = {
    "a larger piston": scaled(area=1.1),
    "a smaller piston": scaled(area=0.9),
    "a larger pump": scaled(pump_displacement=1.1),
    "another motor": scaled(motor_constant=1.15, resistance=1.6),
    "a heavier motor": scaled(inertia=1.5, resistance=1.6),
    "thin oil": scaled(viscosity=1 / 15),
    "more drag": scaled(piston_drag=3),
    "another design": other_hardware(3),
}


@pytest.mark.parametrize("hardware", OTHERS)
def test_another_actuator_gets_no_fault_but_the_advice_to_fit(catalog, hardware):
    for seed in range(3):
        alarms, statuses, events = watch(
            catalog, simulate("eha", 90, seed, bench=Bench(OTHERS[hardware])).block
        )
        assert all(alarm.fault == "unchecked" and "aeromon fit" in alarm.reason for alarm in alarms)
        assert all(status.checked < 0.2 and "aeromon fit" in status.reason for status in statuses)
        assert "aeromon fit" in only(Notice, events)[-1].text


@pytest.mark.parametrize("fault", [name for name in FAULTS["eha"] if name != "winding"])
def test_a_fault_from_the_first_sample_is_not_taken_for_other_hardware(catalog, fault):
    for seed in range(2):
        block = simulate("eha", 90, seed, [Fault(fault, 0, 0.6)], bench=Bench(six=True, rate_hz=50)).block
        assert [alarm.fault for alarm in watch(catalog, block)[0]] == [fault]


def test_an_actuator_that_has_been_recognised_is_still_diagnosed_between_gaps(catalog):
    block = simulate("eha", 100, 3, [Fault("winding", 45)]).block
    block.data[4000:][np.arange(6000) % 1300 < 10] = np.nan
    assert watch(catalog, block)[0][0].fault == "winding"


def test_a_released_bundle_judges_as_it_did():
    catalog, bench = Catalog([released()], "cpu"), Bench(OTHERS["a heavier motor"])
    assert "winding" in [
        alarm.fault for alarm in watch(catalog, simulate("eha", 60, 1, bench=bench).block)[0]
    ]


@pytest.mark.parametrize("exactly", [False, True])
def test_what_the_released_bundle_remembered_is_still_used(catalog, exactly):
    before, after = simulate("eha", 80, 1, [Fault("cylinder_leak", 50)]).block.split(4000)
    old = Monitor(catalog.offering([model := Model(released(), "cpu")]))
    old.feed(before)
    events = Monitor(catalog, memories={"eha": old.remember("eha", exactly)}).feed(after)
    assert model.fingerprint == 2479479244 and not any("not used" in n.text for n in only(Notice, events))
    assert [alarm.fault for alarm in only(Alarm, events)] == ["cylinder_leak"]


def test_no_model_of_parts_takes_the_actuator_as_well_even_beside_a_command(catalog):
    block, monitor = simulate("eha", 10, 1, bench=Bench(six=True, rate_hz=50)).block, Monitor(catalog)
    channels, data = (*block.channels, "displacement_cmd"), np.column_stack((block.data, block.data[:, 0]))
    monitor.feed(replace(block, channels=channels, data=data, units=None))
    assert [status.model for status in monitor.status("eha")][:6] == ["eha"] * 6
    assert monitor.part_status("eha") == ()
