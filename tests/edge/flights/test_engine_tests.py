"""Magneto checks and lean sweeps."""

from dataclasses import replace

import numpy as np
import pytest

from aeromon.edge import diagnose
from aeromon.edge.flights import findings
from aeromon.edge.flights.engine_tests import LeanSweep, MagnetoCheck, engine_tests
from aeromon.edge.flights.story import story_of
from aeromon.stream.readers.detect import read_log
from aeromon.stream.simulators.piston_flight import LEAN_SWEEP_S, MAGNETO_CHECK_S, PEAK_FLOWS, piston_flight
from tests.edge.flights.test_replay import told

SECOND_S = MAGNETO_CHECK_S + 12


def changed(channel, times, values):
    """The made-up flight, with a change added to one channel."""
    block = piston_flight()
    block.data[:, block.channels.index(channel)] += np.interp(range(block.rows), times, values)
    return block


def kinds(block):
    return [type(test) for test in engine_tests([block], {})]


@pytest.mark.parametrize(("unit", "scale"), [("°F", 1), ("degC", 5 / 9)])
def test_a_check_has_its_drops_and_rises_and_a_sweep_its_order_and_spread(unit, scale):
    block = piston_flight()
    is_heat = np.array(block.units) == "°F"
    block.data[:, is_heat] *= scale
    check, sweep = engine_tests([replace(block, units=tuple(np.where(is_heat, unit, block.units)))], {})
    assert (check.start_s, check.rpm) == (pytest.approx(MAGNETO_CHECK_S, abs=2), pytest.approx(1800, abs=10))
    for magneto in check.magnetos:
        assert magneto.drop_rpm == pytest.approx(90, abs=10) and not magneto.not_rising
        assert list(magneto.rises.values()) == pytest.approx([52 * scale] * 4, abs=6)
    assert [peak.cylinder for peak in sweep.peaks] == [3, 1, 4, 2] and sweep.start_s > LEAN_SWEEP_S - 20
    assert [peak.fuel_flow for peak in sweep.peaks] == pytest.approx(sorted(PEAK_FLOWS)[::-1], abs=0.2)
    assert sweep.spread == pytest.approx(0.6, abs=0.15)


@pytest.mark.parametrize(("less", "tone"), [(58, "clear"), (200, "caution")])
def test_an_exhaust_that_does_not_rise_is_pointed_out_and_one_that_falls_is_a_finding(less, tone):
    block = changed("EGT2", SECOND_S + np.array([-1, 5, 20]), [0, -less, 0])
    flight = diagnose(block.data[:880], rate_hz=1, names=block.channels)
    assert "On the second, the exhaust of cylinder 2 did not rise" in told(flight)
    assert findings.tone(flight) == tone
    failed = [f for f in story_of(flight).findings if f.summary.startswith("Cylinder 2 failed the magneto")]
    assert [finding.when for finding in failed] == ["It was seen 3 min 19 s into the log."] * (less > 100)


def test_cycling_the_propeller_is_no_check_and_a_quick_pull_or_a_change_of_power_no_sweep():
    block = piston_flight()
    block.data[190:230, [name.startswith("EGT") for name in block.channels]] = 1150
    assert kinds(block) == [LeanSweep]
    assert kinds(changed("MAP", [LEAN_SWEEP_S, 1100], [0, -7])) == [MagnetoCheck]
    block = piston_flight()
    hurried = np.delete(block.data, [row for row in range(LEAN_SWEEP_S, 1100) if row % 20], axis=0)
    assert kinds(replace(block, data=hurried)) == [MagnetoCheck]


# The drops were read from plots of the speed. Each log also has propeller cycles, or leaning in a climb.
@pytest.mark.parametrize(
    ("file", "number", "drops"),
    [
        ("garmin-g3x/log_20240314_102156.csv.xz", None, [70, 70]),
        ("garmin-g1000/log_210623_141501.csv.xz", None, [30, 30]),
        ("cessna-172/b/20120911_before.csv.xz", None, [95, 100]),
        ("piper/pa44.csv.xz", None, [175, 115, 110, 55]),
        ("jpi/edm830.jpi", 1197, [120, 110]),
        ("jpi/edm930_Flt185.csv.xz", None, [50, 55]),
    ],
)
def test_each_engine_of_a_real_flight_has_its_one_check_and_nothing_else(file, number, drops, recordings):
    log = read_log(recordings / file, None, number)
    magnetos = [one for check in engine_tests(log.with_context(), log.columns) for one in check.magnetos]
    assert [magneto.drop_rpm for magneto in magnetos] == pytest.approx(drops, abs=12)
    assert not any(magneto.not_rising for magneto in magnetos)
