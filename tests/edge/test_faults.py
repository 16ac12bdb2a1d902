"""The table of faults, against the code in stream/ that makes them and may not import it."""

import re

from aeromon.edge.faults import CAUSES, FAULTS, FaultKind, kind_of
from aeromon.stream import injection
from aeromon.stream.simulators import scenario
from tests.edge.processes import aeromon
from tests.test_project import ROOT


def test_the_table_says_which_faults_each_simulator_and_inject_can_make():
    for plant, made in scenario.FAULTS.items():
        assert tuple(name for name, kind in FAULTS.items() if kind.simulator == plant) == made
    assert tuple(name for name, kind in FAULTS.items() if kind.injectable) == injection.FAULTS


def test_the_help_offers_the_faults_of_the_table():
    simulate, inject = (" ".join(aeromon(name, "--help").stdout.split()) for name in ("simulate", "inject"))
    assert "sensor_gain or winding. engine: open, short, bias, spike, drift or periodic." in simulate
    assert "open, short, bias, spike, drift, periodic or stuck." in inject


def test_the_manual_explains_every_fault():
    assert set(FAULTS) <= set(re.findall(r"`(\w+)`", (ROOT / "docs/alarms.md").read_text()))


def test_the_manual_gives_every_cause_its_aspect_and_level():
    manual = (ROOT / "docs/alarms.md").read_text()
    assert all(f"| `{c.name}` | {c.aspect} | `{c.level}` |" in manual for c in CAUSES.values())


def test_nothing_is_claimed_of_a_class_that_is_not_in_the_table():
    assert kind_of("worn gear") == FaultKind("worn gear")
