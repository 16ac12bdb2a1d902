"""Which alarms are one episode, and whether a sensor or a part has the alarm, on made-up findings."""

import itertools
from dataclasses import replace

import msgpack
import pytest

from aeromon.edge.events import Alarm, Size, Update
from aeromon.edge.monitor.claims import Claim
from aeromon.edge.monitor.episodes import Diagnosis, Episodes
from aeromon.edge.monitor.ordering import TimedFinding, in_order
from aeromon.edge.monitor.summaries import summary_of_part

ENGINES = {"EGT6": 1, "CHT6": 1, "CHT1": 1, "OilP": 1, "N1_2": 2}
SETTLING_S = 250
TROUBLES = {
    "cylinder_out": ("cylinder 6", "cylinder", "EGT6", "CHT6"),
    "mixture": ("cylinder 6", "cylinder", "EGT6", "CHT6"),
    "power_loss": ("engine", "power", "FF"),
    "overheating": ("engine", "heat", "CHT1", "CHT6"),
    "oil_loss": ("engine", "oil", "OilP"),
    "charging": ("bus", "bus", "Volts"),
}


class Story:
    """Keeps each alarm as it was last told. With `restarts`, each finding goes to episodes made anew."""

    def __init__(self, restarts):
        self.ids, self.alarms, self.events, self.restarts = itertools.count(1), {}, [], restarts
        self._episodes = Episodes("rig", self.ids)

    @property
    def episodes(self):
        if self.restarts:
            memory = msgpack.unpackb(msgpack.packb(self._episodes.remember()), use_list=False)
            self._episodes = Episodes("rig", self.ids, self._episodes.open)
            self._episodes.recall(memory)
        self._episodes.blame.claims.engines = ENGINES
        return self._episodes

    def take(self, events):
        self.events += events
        self.alarms |= {a.id: a for a in (e.alarm if isinstance(e, Update) else e for e in events)}
        return events

    def sensor(self, channel, fault, t, error=-50, review=False):
        size = Size(error, "")
        found = fault and Diagnosis(fault, t - 10, 0.9, size, error=size, reading=300 + error, unit="deg F")
        if review:
            return self.take(self.episodes.review(channel, found, t, True, SETTLING_S))
        return self.take(self.episodes.diagnose(channel, found, t, settling_s=SETTLING_S))

    def trouble(self, cause, t, size=-100, fault="plant"):
        part, aspect, *channels = TROUBLES[cause]
        found = Diagnosis(fault, t - 10, 0.9, Size(size, "°F"), cause=cause, part=part, summary=f"{size}.")
        claim = Claim(f"{part}/{aspect}", 1, channels[0], frozenset(channels), found)
        return self.take(self.episodes.blame.accuse(claim, channels, t, SETTLING_S))

    def mended(self, cause, t):
        part, aspect, *channels = TROUBLES[cause]
        return self.take(self.episodes.blame.dismiss(f"{part}/{aspect}", channels, t))

    def limit(self, channel, t, kin=""):
        excess = Diagnosis("limit", t, 1.0, Size(510, "°F"), summary="Too hot.")
        return self.take(self.episodes.exceed(channel, excess, t, kin))

    @property
    def open(self):
        return [(a.channel, a.cause or a.fault) for a in self.alarms.values() if a.cleared_s is None]

    @property
    def numbers(self):
        return [alarm.episode for alarm in self.alarms.values()]


@pytest.fixture(params=[False, True], ids=["unbroken", "restarted"])
def story(request):
    return Story(request.param)


def test_an_alarm_of_an_earlier_release_gets_a_level_an_episode_and_a_summary():
    alarm = Alarm(7, "rig", "EGT2", "open", 1, 2, None, 0.9)
    assert (alarm.level, alarm.episode) == ("caution", 7) and alarm.summary.startswith(
        "EGT2: the sensor reads"
    )


def test_a_summary_gives_the_reading_and_its_unit(story):
    (alarm,) = story.sensor("CHT6 (deg F)", "bias", 100, 900)
    assert alarm.summary == "CHT6 reads 1,200 °F, a steady 900 °F above its expected value."
    assert summary_of_part("cylinder 6", "cylinder_out", "exhaust", (1310, 180, -1130), "deg F") == (
        "Cylinder 6 stopped firing: its exhaust fell from 1,310 to 180 °F."
    )
    assert summary_of_part("left engine", "oil_loss", "oil pressure", (72, 21.5, -50.5), "psi") == (
        "The left engine is losing oil pressure: its oil pressure fell from 72 to 21.5 psi."
    )


def test_an_episode_lasts_through_a_change_of_diagnosis_and_a_return_within_minutes(story):
    for fault, t in (
        ("drift", 100),
        ("open", 200),
        (None, 300),
        ("spike", 550),
        (None, 600),
        ("spike", 1000),
    ):
        story.sensor("EGT6", fault, t)
    assert story.numbers == [1, 1, 1, 4]


def test_channels_that_stop_together_are_one_episode(story):
    for channel, t in (("a", 100), ("b", 100), ("slow", 104), ("c", 200)):
        story.take(story.episodes.lose(channel, t, t))
    assert story.numbers == [1, 1, 1, 4]


def test_a_sensors_size_grows_only_when_it_is_clearly_worse_and_is_cleared_at_its_worst(story):
    story.sensor("EGT6", "bias", 100, 100)
    assert story.sensor("EGT6", "bias", 200, 115, review=True) == []
    (update,) = story.sensor("EGT6", "bias", 300, 200, review=True)
    assert story.sensor("EGT6", "bias", 400, 20, review=True) == []
    assert story.sensor("EGT6", None, 500) == [replace(update.alarm, cleared_s=500)]
    assert (update.alarm.id, update.alarm.size) == (1, 200) and "500 °F" in update.alarm.summary


def test_a_slow_loss_of_pressure_is_not_renamed_a_short(story):
    story.sensor("OilP", "abnormal", 100, -10)
    (update,) = story.sensor("OilP", "short", 400, -70)
    assert (update.alarm.fault, update.alarm.size) == ("abnormal", -70)


def test_a_small_false_alarm_does_not_hide_a_later_fall(story):
    story.sensor("OilP", "bias", 100, 5)
    story.sensor("OilP", "abnormal", 900, -30, review=True)
    assert story.open == [("OilP", "abnormal")]
    story.trouble("oil_loss", 950)
    assert story.open == [("OilP", "oil_loss")] and story.alarms[3].level == "warning"


def test_plant_does_not_hide_a_wire_that_breaks_later(story):
    story.sensor("EGT6", "plant", 100)
    assert story.sensor("EGT6", "spike", 200) == []
    story.sensor("EGT6", "open", 300)
    assert (story.open, story.numbers) == ([("EGT6", "open")], [1, 1])


def test_sensors_and_limits_give_way_into_the_episode_of_the_part_that_explains_them(story):
    story.sensor("CHT1", "drift", 100), story.sensor("CHT6", "bias", 110), story.sensor("OilP", "bias", 115)
    story.limit("CHT6", 120), story.trouble("overheating", 130), story.limit("CHT1", 140)
    assert story.open == [("OilP", "bias"), ("CHT6", "limit"), ("CHT1", "overheating"), ("CHT1", "limit")]
    assert story.numbers == [1, 1, 3, 1, 1, 1]
    assert story.episodes.states() == {"OilP": "bias", "CHT1": "plant", "CHT6": "plant"}


def test_limits_of_one_kind_and_a_later_diagnosis_of_their_channel_are_one_episode(story):
    story.limit("CHT1", 100, "heads"), story.limit("OilP", 105, "oil"), story.limit("CHT6", 110, "heads")
    story.sensor("CHT6", "abnormal", 150)
    assert story.numbers == [1, 2, 1, 1]


def test_noise_that_came_well_before_a_trouble_is_a_separate_matter(story):
    story.sensor("CHT1", "spike", 100), story.sensor("CHT6", "spike", 990), story.trouble("overheating", 1000)
    assert (story.open, story.numbers) == ([("CHT1", "spike"), ("CHT1", "overheating")], [1, 2, 2])


def test_a_mild_trouble_hides_no_probe_that_dies_long_after_and_no_trouble_hides_a_broken_wire(story):
    story.trouble("mixture", 100), story.sensor("EGT6", "short", 1000)
    assert story.open == [("EGT6", "mixture"), ("EGT6", "short")]
    story.trouble("cylinder_out", 1010), story.sensor("CHT6", "open", 1020)
    assert story.open == [("EGT6", "cylinder_out"), ("CHT6", "open")]


def test_a_sensor_that_is_already_at_its_rail_is_no_witness_of_a_trouble(story):
    story.sensor("OilP", "short", 100), story.trouble("oil_loss", 400, fault="abnormal")
    assert story.open == [("OilP", "short")]
    story.sensor("CHT1", "open", 500), story.trouble("overheating", 600)  # the other heads show this one
    assert ("CHT1", "overheating") in story.open


def test_a_parts_trouble_on_hold_ends_only_when_the_hold_is_released(story):
    story.trouble("oil_loss", 100), story.take(story.episodes.hold_parts(["engine/oil"], ["OilP"], 200))
    assert story.mended("oil_loss", 300) + story.sensor("OilP", "abnormal", 310) == []
    assert [alarm.id for alarm in story.episodes.release("OilP", 400)] == [2, 1]


def test_a_sensor_is_held_back_until_it_has_had_time_to_see_health_and_is_then_raised(story):
    story.trouble("overheating", 100)
    assert story.sensor("CHT6", "drift", 150) + story.sensor("CHT6", "drift", 280, review=True) == []
    story.mended("overheating", 300)
    assert story.sensor("CHT1", "bias", 320) + story.sensor("CHT6", "drift", 500, review=True) == []
    assert story.sensor("CHT1", None, 540) == []
    (alarm,) = story.sensor("CHT6", "drift", 630, review=True)
    assert (alarm.channel, alarm.fault, alarm.cause, alarm.episode) == ("CHT6", "abnormal", None, 1)
    assert [(a.fault, a.episode) for a in story.sensor("CHT1", "bias", 2000)] == [("bias", 3)]


def test_a_cylinders_other_probe_has_an_alarm_that_follows_the_parts(story):
    story.trouble("mixture", 100, fault="abnormal")
    assert story.sensor("EGT6", "bias", 110) == []
    story.sensor("CHT6", "drift", 150)
    assert story.open == [("EGT6", "mixture"), ("CHT6", "mixture")]
    story.trouble("cylinder_out", 200)
    assert story.trouble("cylinder_out", 206) == []
    assert story.open == [("EGT6", "cylinder_out"), ("CHT6", "cylinder_out")]
    *_, own, other = story.alarms.values()
    assert {(a.fault, a.part, a.level) for a in (own, other)} == {("plant", "cylinder 6", "warning")}
    assert other.summary == "Cylinder 6 stopped firing: CHT6 reads 250 °F, 50 °F below its expected value."
    story.mended("cylinder_out", 300)
    assert (story.open, set(story.numbers)) == ([], {1})


def test_a_parts_size_is_the_worst_so_far(story):
    updates = [story.trouble("oil_loss", 100 + 6 * n, size) for n, size in enumerate((-10, -11, -5, -40))]
    (cleared,) = story.mended("oil_loss", 200)
    assert list(map(len, updates)) == [1, 1, 0, 1] and (cleared.size, cleared.summary) == (-40, "-40.")


def test_a_loss_of_power_explains_its_own_engine_but_not_what_destroyed_it(story):
    story.trouble("oil_loss", 50), story.trouble("cylinder_out", 90), story.sensor("CHT1", "drift", 95)
    story.trouble("power_loss", 100)
    story.trouble("charging", 110), story.trouble("overheating", 115), story.trouble("oil_loss", 116)
    story.sensor("CHT6", "drift", 120), story.sensor("N1_2", "bias", 130)
    assert story.open == [("OilP", "oil_loss"), ("FF", "power_loss"), ("N1_2", "bias")]
    assert story.numbers == [1, 2, 2, 2, 5]
    story.mended("power_loss", 200)
    assert story.trouble("charging", 400) == []
    assert [alarm.cause for alarm in story.trouble("charging", 460)] == ["charging"]


def test_open_alarms_alone_are_enough_to_go_on_with_a_parts_trouble():
    story = Story(False)
    story.trouble("cylinder_out", 100), story.sensor("CHT6", "drift", 150)
    story._episodes = Episodes("rig", story.ids, story.episodes.open[::-1])
    assert story.trouble("cylinder_out", 200) + story.sensor("EGT6", "bias", 210) == []
    assert [alarm.id for alarm in story.mended("cylinder_out", 300)] == [2, 1]


def test_findings_are_applied_by_time_within_each_run_of_the_clock_and_a_tracks_own_keep_their_order():
    def finding(name, epoch, t):
        return TimedFinding("rig", epoch, t, lambda: [name], (name[0],))

    told = [("a1", 0, 50), ("a2", 0, 49.9), ("a3", 1, 5), ("b1", 0, 20), ("b2", 0, 60), ("b3", 1, 2)]
    assert list(in_order([finding(*each) for each in told])) == ["b1", "a1", "a2", "b2", "b3", "a3"]
