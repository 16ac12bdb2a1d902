"""Servos in the monitor: fitted on healthy runs, and with nothing fitted."""

import re
from dataclasses import replace

import numpy as np
import pytest

from aeromon.edge.bundle import save_bundle
from aeromon.edge.catalog import Catalog
from aeromon.edge.conditioners.servo.expectation import Reference
from aeromon.edge.events import Alarm, Exhibit, Update, Verdict
from aeromon.edge.monitor import Monitor
from aeromon.offline.servos.fit import fit_servos
from aeromon.stream.block import Block
from aeromon.stream.channels.servos import servos_of
from aeromon.stream.errors import InputError
from aeromon.stream.readers.detect import read_log
from aeromon.stream.simulators.servo import CAUSES, run, servo_numbered
from aeromon.stream.simulators.signals import with_play
from tests.edge.monitor.test_monitor import only

PLAIN = servo_numbered(0)
TWINS = replace(PLAIN, twins="alone", effort="", loading="", style="pilot")
ONSET = 3000


def made(seed, cause=None, servo=PLAIN, seconds=90):
    return run(servo, seed, round(seconds * servo.rate_hz), cause, round(30 * servo.rate_hz), 0.6).block


def fitted_on(blocks, others=()):
    return fit_servos(
        [[block] for block in blocks], servos_of(blocks[0].channels, blocks[0].units), "rig", others
    )


def raised(catalog, *blocks):
    return [a for a in only(Alarm, Monitor(catalog).feed(*blocks)) if a.cleared_s is None]


def changed(block, column, change):
    data = block.data.copy()
    data[ONSET:, column] = change(data[:, column].astype(float))[ONSET:]
    return replace(block, data=data)


@pytest.fixture(scope="module")
def fit():
    return fitted_on([made(seed) for seed in range(4)])


@pytest.fixture(scope="module")
def catalog(fit, tmp_path_factory):
    save_bundle(fit.bundle, path := tmp_path_factory.mktemp("servo") / "rig.aeromon")
    return Catalog([path], "cpu")


@pytest.fixture(scope="module")
def unfitted():
    return Catalog(backend="cpu")


def test_a_healthy_run_is_checked_by_the_fitted_model_alone_and_is_quiet(catalog):
    monitor = Monitor(catalog)
    events = monitor.feed(made(10, seconds=300))
    assert only(Alarm, events) == [] and {v.channels for v in only(Verdict, events)} == {("position",)}
    statuses = monitor.status("servo")
    assert [(s.channel, s.model) for s in statuses] == [("position", "rig"), ("current", "rig")]
    assert statuses[0].checked > 0.8


@pytest.mark.parametrize("cause", CAUSES)
def test_each_cause_is_one_episode_that_names_it(catalog, cause):
    alarms = raised(catalog, made(11, cause))
    assert (alarms[-1].cause, alarms[-1].part, alarms[-1].channel) == (cause, "actuator", "position")
    assert len({alarm.episode for alarm in alarms}) == 1 and alarms[0].raised_s > 30


@pytest.mark.parametrize(
    ("cause", "change", "size", "unit", "words"),
    [
        ("lag", lambda y: np.roll(y, 20), 0.2, "s", "later than it should"),
        ("gain", lambda y: 0.8 * y, -20, "%", "less than it should"),
        ("backlash", lambda y: with_play(y, 5.0), 5, "mm", "mm of play"),
        ("oscillation", lambda y: y + 3 * np.sin(np.arange(len(y)) / 5), 3, "mm", "each way"),
    ],
)
def test_the_size_is_in_the_users_units(catalog, cause, change, size, unit, words):
    last = only(Alarm | Update, Monitor(catalog).feed(changed(made(12), 1, change)))[-1]
    alarm = getattr(last, "alarm", last)
    assert (alarm.cause, alarm.size, alarm.size_unit) == (cause, pytest.approx(size, rel=0.3), unit)
    assert words in alarm.summary


def test_a_departure_with_no_name_is_abnormal_and_outlasts_a_restart(catalog):
    block = changed(made(13), 2, lambda current: current + 3)
    first, second = block.split(6000)
    alarm = raised(catalog, first)[-1]
    assert (alarm.fault, alarm.cause, alarm.part) == (
        "abnormal",
        None,
        "actuator",
    ) and "current" in alarm.summary
    assert only(Alarm, Monitor(catalog, 9, [alarm]).feed(second)) == []


def test_a_ripple_along_the_travel_that_changes_without_growing_is_abnormal():
    def cycling(seed, lead_mm):
        block = made(seed, servo=replace(PLAIN, style="cycles", effort_noise=0.05, loading=""))
        block.data[:, 2] += 0.3 * np.sin(2 * np.pi * block.data[:, 1] / lead_mm)
        return block

    catalog = Catalog([fitted_on([cycling(seed, 7) for seed in range(12)]).bundle], "cpu")
    assert raised(catalog, cycling(20, 7)) == []
    assert [(a.fault, a.part) for a in raised(catalog, cycling(20, 6))] == [("abnormal", "actuator")]


def test_a_pit_is_told_with_its_place_and_its_depth():
    *healthy, block = (made(seed, servo=replace(PLAIN, style="cycles"), seconds=120) for seed in range(5))
    catalog = Catalog([fitted_on(healthy).bundle], "cpu")
    block.data[ONSET:, 2] += 4 * np.exp(-(((block.data[ONSET:, 1] - 12) / 2) ** 2))
    last = only(Alarm | Update, Monitor(catalog).feed(block))[-1]
    alarm = getattr(last, "alarm", last)
    (place,) = re.findall(r"runs roughly: current is .* passes ([\d.]+) mm", alarm.summary)
    assert (float(place), alarm.size) == (pytest.approx(12, abs=2), pytest.approx(3.5, rel=0.3))


def test_one_move_that_is_faster_than_any_fitted_may_fall_behind():
    def ramps(seed, hurry_rows=0):
        rng, corners = np.random.default_rng(seed), 100 * np.arange(60)
        corners[33] += hurry_rows
        command = np.interp(
            np.arange(6000), corners, np.repeat(rng.uniform(16, 20, 30) * np.tile((-1, 1), 15), 2)
        )
        position = command.copy()
        for t in range(1, len(command)):
            position[t] = position[t - 1] + np.clip(0.3 * (command[t - 1] - position[t - 1]), -0.42, 0.42)
        data = np.c_[command, position + rng.normal(0, 0.02, 6000)].astype(np.float32)
        return Block("rig", 0.0, 0.02, ("flap_cmd", "flap"), data)

    catalog = Catalog([fitted_on([ramps(seed) for seed in range(8)]).bundle], "cpu")
    assert raised(catalog, ramps(9, 35)) == []


def test_a_servo_with_an_integrator_is_predicted_to_within_its_noise():
    def strokes(seed):
        command = 50 * np.clip(2 * np.abs(np.arange(2000) / 100 % 4 - 2) - 2, -1, 1)
        position, summed = command.copy(), 0.0
        for t in range(1, len(command)):
            error = command[t - 1] - position[t - 1]
            position[t], summed = position[t - 1] + 0.1 * error + summed, summed + 0.004 * error
        noise = np.random.default_rng(seed).normal(0, 0.1, len(command))
        return Block(
            "rig", 0.0, 0.04, ("set_point", "position"), np.c_[command, position + noise].astype("f")
        )

    fit = fitted_on([strokes(seed) for seed in range(5)])
    assert fit.grades[0].error < 0.12
    assert Reference.over(fit.bundle.constants["0.reference"])["integral"] == pytest.approx(0.04, rel=0.3)


def test_running_unlike_anything_fitted_is_unknown_and_a_jam_in_it_is_still_found():
    gentle = replace(PLAIN, reach=0.15, style="sines")
    catalog = Catalog([fitted_on([made(seed, servo=gentle) for seed in range(3)]).bundle], "cpu")
    wild = replace(PLAIN, style="steps")
    monitor = Monitor(catalog)
    assert only(Alarm, monitor.feed(made(14, servo=wild))) == []
    assert monitor.status("servo")[0].checked < 0.2 and "fit it" in monitor.status("servo")[0].reason
    assert raised(catalog, made(14, "jam", wild))[-1].cause == "jam"


def test_the_alarms_do_not_depend_on_how_blocks_are_cut_or_on_a_restart(catalog):
    block = made(15, "backlash")
    whole = only(Alarm | Update, Monitor(catalog).feed(block))
    monitor, blocks = Monitor(catalog), list(block.split(37))
    events = [event for piece in blocks[:81] for event in monitor.feed(piece)]
    memory, open_alarms = monitor.checkpoint("servo")
    events += Monitor(catalog, 1, open_alarms, memories={"servo": memory}).feed(*blocks[81:])
    assert only(Alarm | Update, events) == whole != []


def test_an_alarm_clears_when_the_servo_is_healthy_again(catalog):
    block = made(16, seconds=150)
    block.data[ONSET : ONSET + 1000, 1] = block.data[ONSET, 1]
    alarms = only(Alarm, Monitor(catalog).feed(block))
    assert alarms[0].cause == "jam" and alarms[-1].cleared_s is not None


def test_a_second_jam_soon_after_the_first_is_a_new_alarm(catalog):
    block = made(16, servo=replace(PLAIN, style="sines"))
    for row in (ONSET, ONSET + 2500):
        block.data[row : row + 400, 1] = block.data[row, 1]
    assert [(a.cause, int(a.raised_s // 25)) for a in raised(catalog, block)] == [("jam", 1), ("jam", 2)]


def test_an_alarm_shows_the_planes_that_the_network_saw(catalog):
    exhibit, *_ = only(Exhibit, Monitor(catalog, exhibits=True).feed(made(11, "jam")))
    assert exhibit.picture.labels[:2] == ("command", "response") and exhibit.picture.planes.any()


def test_other_units_order_and_a_faster_rate_are_converted(catalog):
    block = made(17, "gain", replace(PLAIN, rate_hz=400))
    data = (block.data / (1000, 1000, 1, 1))[:, ::-1].astype(np.float32)
    block = replace(block, channels=block.channels[::-1], units=("N", "A", "m", "m"), data=data)
    alarms = raised(catalog, block)
    assert alarms[0].raised_s > 30 and alarms[-1].cause == "gain"


def test_a_lost_response_is_no_data(catalog):
    alarms = raised(catalog, changed(made(18), 1, lambda y: y * np.nan))
    assert [(alarm.channel, alarm.fault) for alarm in alarms] == [("position", "no_data")]


def test_a_source_that_lacks_a_channel_or_is_too_slow_is_told_why(catalog):
    block = made(18)
    assert "no channel is named load" in catalog.misfits([block.only(block.channels[:3])])[0]
    assert "needs 50 Hz or more" in catalog.misfits([replace(block, dt=0.1)])[0]


def test_one_model_holds_several_servos_and_blames_the_right_one():
    def rig(seed, cause=None):
        data = np.hstack([made(seed).data[:, :2], made(seed + 50, cause).data[:, :2]])
        return Block("rig", 0.0, 0.01, ("rudder_cmd", "rudder", "flap_cmd", "flap"), data)

    catalog = Catalog([fitted_on([rig(seed) for seed in range(4)]).bundle], "cpu")
    assert {(alarm.part, alarm.cause) for alarm in raised(catalog, rig(9, "runaway"))} == {
        ("flap", "runaway")
    }


def test_a_heading_that_wraps_is_followed_round():
    def flight(seed):
        block = made(seed, servo=replace(PLAIN, style="sines"))
        turned = (3 * block.data[:, :2] + 170 + 180) % 360 - 180
        return Block("drone", 0.0, 0.01, ("yaw_cmd", "yaw"), turned)

    fit = fitted_on([flight(seed) for seed in range(4)])
    assert fit.grades[0].error < 3 and raised(Catalog([fit.bundle], "cpu"), flight(8)) == []


def test_the_fit_says_how_well_it_predicts_and_what_it_could_see(fit):
    response, effort = fit.grades
    assert response.explained > 0.999 and response.error < 0.5 and effort.channel == "current"
    assert 0 < response.smallest["lag"].value < 0.1 and response.smallest["backlash"].unit == "mm"
    assert effort.smallest["friction"].unit == "A"


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: data[:200], "too short"),
        (lambda data: data * (0, 1, 1, 1), "position_cmd never moves"),
        (lambda data: data * (1, 0, 1, 1) + (0, 3, 0, 0), "position never moves"),
        (lambda data: np.c_[data[::-1, 0], data[:, 1:]], "position does not follow position_cmd"),
    ],
)
def test_runs_that_can_teach_nothing_are_refused(spoil, words):
    block = made(1, servo=replace(PLAIN, style="pilot"))
    with pytest.raises(InputError, match=words):
        fitted_on([replace(block, data=spoil(block.data).astype(np.float32))])


def test_a_fitted_model_whose_constants_do_not_fit_is_refused(fit):
    constants = fit.bundle.constants | {"0.weights": np.zeros((2, 5))}
    with pytest.raises(InputError, match="damaged"):
        Monitor(Catalog([replace(fit.bundle, constants=constants)], "cpu")).feed(made(1, seconds=1))


@pytest.mark.parametrize("cause", ["jam", "runaway"])
@pytest.mark.parametrize("servo", [PLAIN, TWINS], ids=["commanded", "twins"])
def test_with_nothing_fitted_a_jam_or_a_runaway_is_put_on_the_right_channel(unfitted, servo, cause):
    block = made(19, cause, servo)
    found = {(a.channel, a.cause) for a in raised(unfitted, block) if a.cause or servo.twins}
    assert found == {("left_aileron" if servo.twins else "position", cause)}
    assert [alarm for alarm in raised(unfitted, made(19, None, servo)) if alarm.part] == []


def test_with_nothing_fitted_an_effort_may_leap_with_its_commands_but_not_break(unfitted):
    block = made(21, servo=replace(PLAIN, style="steps"), seconds=120)
    block.data[ONSET::700, 2] += 40
    assert raised(unfitted, block) == []
    assert {alarm.fault for alarm in raised(unfitted, block.only(("current", "position")))} == {"spike"}
    broken = changed(block, 2, lambda current: np.full_like(current, 500))
    assert [(alarm.channel, alarm.fault) for alarm in raised(unfitted, broken)] == [("current", "open")]


def test_fitted_twins_blame_the_one_that_stopped_following():
    catalog = Catalog([fitted_on([made(seed, servo=TWINS) for seed in range(4)]).bundle], "cpu")
    for cause in ("jam", "runaway", "oscillation", "lag"):
        assert {alarm.channel for alarm in raised(catalog, made(20, cause, TWINS))} == {"left_aileron"}


def test_an_aileron_is_not_blamed_for_its_twins_worn_sensor(unfitted, recordings):
    blocks = read_log(recordings / "dashlink/regional-jet.mat").with_context()
    ailerons = [block.only(("AIL_1", "AIL_2")) for block in blocks if "AIL_1" in block.channels]
    monitor = Monitor(unfitted)
    assert only(Alarm, monitor.feed(*ailerons)) == []
    assert [part.checked > 0.9 for part in monitor.part_status(ailerons[0].source)] == [True, True]


def test_of_the_five_surface_flights_only_the_dead_elevator_has_an_alarm(unfitted, recordings):
    found = [
        (path.name[:3], alarm.channel, alarm.cause)
        for path in sorted((recordings / "dashlink/surfaces").iterdir())
        for alarm in raised(unfitted, *read_log(path).with_context())
        if alarm.level != "advisory"
    ]
    assert found == [("655", "ELEV_1", "jam")]
