"""The family of simulated servos."""

import numpy as np
import pytest

from aeromon.edge.faults import SERVO_CAUSES
from aeromon.stream.channels.servos import servos_of
from aeromon.stream.errors import InputError
from aeromon.stream.simulators.scenario import Fault, simulate, simulate_servo
from aeromon.stream.simulators.servo import CAUSES, run, servo_numbered
from aeromon.stream.simulators.servo_drives import KINDS


def test_it_makes_the_causes_of_the_table():
    assert tuple(SERVO_CAUSES) == CAUSES


@pytest.mark.parametrize("cause", CAUSES)
def test_a_run_is_the_healthy_one_until_its_trouble_begins(cause):
    healthy, troubled = (simulate("servo", 40, 3, faults).block.data for faults in ([], [Fault(cause, 20)]))
    assert np.array_equal(healthy[:2000], troubled[:2000])
    assert np.abs(healthy - troubled)[2000:, 1:3].max() > 1


@pytest.mark.parametrize("kind", KINDS)
def test_healthy_servos_of_each_kind_follow_their_commands_under_names_that_pair_up(kind):
    for number in range(1, 9):
        servo = servo_numbered(number, kind)
        block = run(servo, 0, round(300 * max(servo.stroke_s, 0.5) * min(servo.rate_hz, 100))).block
        first, *_ = servos_of(block.channels, block.units)
        leader = first.commands[0] if first.commands else first.twin
        assert abs(np.corrcoef(block.data[:, first.response], block.data[:, leader])[0, 1]) > 0.5


@pytest.mark.parametrize(
    ("faults", "rate_hz", "words"),
    [([Fault("air", 1)], 100, "one of jam"), ([Fault("jam", 11)], 100, "outside the run"), ([], 0, "rate")],
)
def test_what_it_cannot_make_is_refused(faults, rate_hz, words):
    with pytest.raises(InputError, match=words):
        simulate_servo(10, 0, faults, rate_hz=rate_hz)
