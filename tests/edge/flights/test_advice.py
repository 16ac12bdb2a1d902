import pytest

from aeromon.edge.faults import FAULTS
from tests.edge.made_flights import PISTON, actions, alarm, found

JET = [f"{kind}_{n}" for kind in ("N1", "EGT", "FF", "OIP") for n in range(1, 5)]
AVIDYNE = ["RPM", *(f"{kind}{n}" for kind in "EC" for n in range(1, 7))]
G1000 = ["E1 RPM", "E1 TIT1", "E1 TIT2", *(f"E1 {name}" for name in PISTON[3:])]
TWIN = [f"{side} {name}" for side in ("E1", "E2") for name in PISTON]
PLAIN_TWIN = [f"{kind}{n}" for kind in ("RPM", "MAP", "EGT", "CHT") for n in (1, 2)]
SIDES = [f"{side} {kind}" for side in "LR" for kind in ("N1", "ITT", "Oil Press")]


@pytest.mark.parametrize(
    ("every", "channels", "fault", "words"),
    [
        (PISTON, ["EGT6", "CHT6"], "plant", "inspect cylinder 6 itself"),
        (AVIDYNE, ["E4", "C4"], "plant", "inspect cylinder 4 itself"),
        (G1000, ["E1 EGT3", "E1 CHT3"], "plant", "inspect cylinder 3 itself"),
        (G1000, ["E1 TIT2"], "abnormal", "inspect the fuel metering, ignition and hot parts."),
        (PISTON, PISTON[-6:], "plant", "inspect the cooling airflow"),
        (PISTON, ["Oil Temp", "Oil Press"], "plant", "before the next flight, inspect the oil level, filter"),
        (PISTON, ["Oil Press"], "abnormal", "before the next flight, inspect the oil level, filter"),
        (PISTON, ["Oil Press"], "drift", "Confirm the pressure with a test gauge before the next flight"),
        (PISTON, ["EGT2"], "bias", "if the error stays on cylinder 2"),
        (JET, ["EGT_3", "N1_3"], "plant", "of engine 3."),
        (JET, ["EGT_3"], "bias", "Check the probe against a known good one"),
        (TWIN, ["E2 EGT3", "E2 CHT3"], "plant", "inspect cylinder 3 of engine 2 itself"),
        (TWIN, ["E1 EGT3", "E2 CHT3"], "plant", "ignition and hot parts."),
        (TWIN, ["E2 Oil Press"], "abnormal", "relief valve of engine 2."),
        (PLAIN_TWIN, ["EGT2", "CHT2"], "plant", "hot parts of engine 2."),
        (PLAIN_TWIN, ["EGT2"], "bias", "Check the probe against a known good one"),
        (SIDES, ["R N1", "R ITT"], "plant", "of the right engine."),
        (["Left N1", "Right N1"], ["Left N1"], "abnormal", "fuel control of the left engine."),
        (PISTON, ["Oil Temp", "Oil Press"], "plant", "valve, then the oil cooler and its thermostat."),
        (JET, ["EGT_3", "FF_3"], "plant", "hot parts, then the nozzles and lines of engine 3."),
        (["a", "b"], ["a"], "abnormal", "the part of the machine that is measured by a."),
    ],
)
def test_the_advice_fits_the_finding_and_the_kind_of_channel(every, channels, fault, words):
    alarms = (alarm(name, fault, episode=1) for name in channels)
    ((action, named),) = actions(found(*alarms, channels=every)).items()
    assert words in action and named == list(channels)


@pytest.mark.parametrize("fault", ["plant", "abnormal"])
def test_what_may_be_the_machine_is_never_put_down_to_a_probe(fault):
    for channel in (*PISTON, None):
        first = alarm(channel, "bias", 100, 110, 120)
        (action,) = actions(found(first, alarm(channel, fault, 100, 120, episode=first.id)))
        assert action.startswith("Treat this as real") and "probe" not in action


def test_the_machine_comes_before_sensors_and_two_events_stay_two():
    cylinders = [alarm(f"{kind}2", "plant", 300, 310, 400, episode=1) for kind in ("EGT", "CHT")]
    cylinders += [alarm(f"{kind}5", "plant", 900, episode=2) for kind in ("EGT", "CHT")]
    needs = actions(found(alarm("RPM", "spike", 50), *cylinders))
    assert list(needs.values()) == [["EGT2", "CHT2"], ["EGT5", "CHT5"], ["RPM"]]


def test_each_fault_has_advice_of_its_own_and_a_users_class_gets_none_of_ours():
    of_machines = ("pump_leak", "air", "cylinder_leak", "friction", "sensor_gain", "winding", "store_lost")
    alarms = [alarm(None if fault in of_machines else "RPM", fault) for fault in FAULTS]
    assert len({action for one in alarms for action in actions(found(one))}) == len(FAULTS)
    (action,) = actions(found(alarm(None, "air"), own_faults=frozenset({"air"})))
    assert "your own runs labelled air" in action and "Bleed" not in action


def test_dropouts_that_keep_time_point_to_the_recorder():
    regular, irregular = (
        "".join(actions(found(*(alarm("Oil Temp", "spike", t) for t in onsets))))
        for onsets in ((300, 1410, 2525, 3630), (300, 700, 2525, 3630))
    )
    assert "the recorder" in regular and "the recorder" not in irregular


@pytest.mark.parametrize("fault", ["bias", "drift"])
@pytest.mark.parametrize(
    ("every", "channel"),
    [(PISTON, "EGT2"), (PISTON, "CHT2"), (G1000, "E1 TIT1"), (SIDES, "L ITT"), (["n1", "t45"], "t45")],
)
def test_a_hot_part_that_reads_high_is_true_heat_until_its_probe_is_checked(every, channel, fault):
    up, down = ("".join(actions(found(alarm(channel, fault, size=s), channels=every))) for s in (40, -40))
    assert up.startswith("Treat the reading as true heat") and up.endswith(down) and "heat" not in down
    assert "heat" not in "".join(actions(found(alarm("RPM", fault, size=40))))
