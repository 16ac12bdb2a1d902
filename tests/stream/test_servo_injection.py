import numpy as np
import pandas as pd
import pytest

from aeromon.stream.errors import InputError
from aeromon.stream.readers.detect import read_log, read_table
from aeromon.stream.servo_injection import SERVO_FAULTS
from aeromon.stream.spoiling import spoil, spoil_file

T = np.arange(3000) / 50
COMMAND, POSITION = 10 * np.sin(T), 10 * np.sin(T - 0.1)
CURRENT = 2 * np.cos(T - 0.1)
LATE = T >= 35


def faulty(fault, channel=None, **columns):
    table = pd.DataFrame(
        {"time": T} | (columns or {"cmd": COMMAND, "pos (deg)": POSITION, "current": CURRENT})
    )
    made = spoil(read_table(table), fault, channel, 30)
    (block,) = made.log.with_context()
    return made, dict(zip(block.channels, block.data.T, strict=True))


def stated(made):
    return float(made.size.strip("±").split()[0].rstrip("%"))


@pytest.mark.parametrize("fault", SERVO_FAULTS)
def test_a_fault_changes_the_response_and_its_effort_from_the_onset_and_never_the_command(fault):
    made, read = faulty(fault)
    assert (made.channel, made.part, made.onset_s) == ("pos (deg)", "actuator", 30)
    assert np.allclose(read["cmd"], COMMAND, atol=1e-5)
    for name, healthy in (("pos (deg)", POSITION), ("current", CURRENT)):
        assert np.allclose(read[name][T < 30], healthy[T < 30], atol=1e-5)
        assert np.abs(read[name] - healthy)[LATE].max() > 0.1


def test_a_jam_stands_still_and_strains_towards_its_command():
    _, read = faulty("jam")
    assert np.ptp(read["pos (deg)"][LATE]) < 1e-5
    assert (read["current"] * np.sign(POSITION - read["pos (deg)"]))[LATE].mean() > np.abs(CURRENT).mean()


def test_a_runaway_ends_at_a_stop_beyond_the_usual_travel():
    position = faulty("runaway")[1]["pos (deg)"][LATE]
    assert np.abs(position) == pytest.approx(15, abs=0.1)


def test_each_fault_has_the_size_that_it_states():
    made, read = faulty("oscillation")
    assert np.abs(read["pos (deg)"] - POSITION).max() == pytest.approx(stated(made), rel=0.02)
    made, read = faulty("backlash")
    assert 20 - np.ptp(read["pos (deg)"][LATE]) == pytest.approx(stated(made), rel=0.02)
    made, read = faulty("gain")
    assert np.ptp(read["pos (deg)"][LATE]) / 20 == pytest.approx(1 - stated(made) / 100, abs=0.01)
    made, read = faulty("lag")
    phasors = [values[LATE] @ np.exp(-1j * T[LATE]) for values in (POSITION, read["pos (deg)"])]
    assert np.tan(np.angle(phasors[0] / phasors[1])) == pytest.approx(stated(made), rel=0.1)


def test_friction_takes_more_effort_whether_or_not_the_effort_has_a_sign():
    for healthy in (CURRENT, np.abs(CURRENT)):
        current = faulty("friction", cmd=COMMAND, pos=POSITION, current=healthy)[1]["current"]
        assert np.abs(current[LATE]).mean() > 1.3 * np.abs(healthy[LATE]).mean()
        assert (current.min() < -1) == (healthy.min() < -1)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_logged_error_gets_the_fault_of_the_position_behind_it(sign):
    error = faulty("jam", set_point=COMMAND, position_error=sign * (COMMAND - POSITION))[1]["position_error"]
    assert np.ptp((COMMAND - sign * error)[LATE]) < 1e-4


def test_any_channel_may_be_named_as_the_response_and_a_twin_is_left_alone():
    assert np.ptp(faulty("jam", "b", a=COMMAND, b=POSITION)[1]["b"][LATE]) < 1e-5
    assert np.allclose(faulty("jam", "ail_2", ail_1=COMMAND, ail_2=-COMMAND)[1]["ail_1"], COMMAND, atol=1e-5)


def test_a_log_with_no_servo_or_no_motion_is_refused():
    with pytest.raises(InputError, match="name the response as --channel"):
        faulty("lag", a=COMMAND, b=POSITION)
    with pytest.raises(InputError, match="'pos' never moves"):
        faulty("lag", cmd=COMMAND, pos=0 * T)


def test_the_written_file_keeps_its_command_its_load_and_its_runs(tmp_path):
    table = pd.DataFrame(
        {"time": (T % 20).round(2), "cmd": COMMAND, "pos": POSITION, "load": 5, "run": T // 20}
    )
    table.to_csv(tmp_path / "runs.csv", index=False)
    spoil_file(tmp_path / "runs.csv", tmp_path / "jam.csv", "jam", None, 30)
    blocks = read_log(tmp_path / "jam.csv").with_context()
    assert [(block.t0, block.channels) for block in blocks] == [
        (t, ("pos", "cmd", "load")) for t in (0, 20, 40)
    ]
    assert np.ptp(blocks[-1].data[:, 0]) < 1e-5
