"""Which flights are copies of one another."""

from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from aeromon.stream.block import Block
from aeromon.stream.fingerprint import Fingerprint, copies
from aeromon.stream.log import Log

STARTED = datetime(2025, 6, 14, 23, 55)
READINGS = np.random.default_rng(0).integers(1200, 1220, (1000, 3)).astype(np.float32)


def part(*spans, readings=READINGS, dated=True, off_s=0, numbered=False):
    first = spans[0][0]
    blocks = tuple(
        Block(source="a", t0=float(low - first), dt=1.0, channels=("E1", "E2", "E3"), data=readings[low:high])
        for low, high in spans
    )
    started = STARTED + timedelta(seconds=first + off_s) if dated else None
    return Fingerprint.of(Log(Path(), "jpi", blocks, started=started, numbered=numbered))


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("spans", [[(0, 700)], [(437, 1000)], [(0, 200), (260, 1000)]], ids=str)
def test_a_part_is_a_copy_unless_one_reading_differs(spans, dated):
    whole, changed = part((0, 600), (610, 1000)), READINGS.copy()
    changed[500, 1] += 1
    assert copies([part(*spans, dated=dated, off_s=-3), whole]) == {0: 1}
    assert copies([part(*spans, dated=dated, readings=changed), whole]) == {}


def test_the_same_readings_at_another_time_and_a_brief_overlap_are_no_copies():
    assert copies([part((0, 1000)), part((400, 1000), off_s=60)]) == {}
    assert copies([part((0, 550)), part((450, 1000))]) == {}


def test_idle_runs_without_dates_are_no_copies():
    idle = part((0, 1000), readings=np.zeros_like(READINGS), dated=False)
    assert copies([idle, replace(idle)]) == {}


@pytest.mark.parametrize(("end", "found"), [(1000, {0: 1}), (990, {0: 1}), (900, {1: 0})])
def test_the_recorders_number_decides_between_copies_of_about_one_length(end, found):
    assert copies([part((0, 1000)), part((0, end), numbered=True)]) == found
