"""What the first screen says, and on which clock."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from aeromon.edge import diagnose
from aeromon.edge.events import ChannelStatus, PartStatus
from aeromon.edge.flights.advice import live_advice
from aeromon.edge.flights.clock import clock_of
from aeromon.edge.flights.flight import Remark
from aeromon.edge.flights.story import story_of
from aeromon.edge.monitor.diagnosis import Diagnosis
from aeromon.edge.monitor.summaries import summary_of, summary_of_own_class
from aeromon.edge.store.episode import Episode
from aeromon.stream.readers.detect import read_log
from aeromon.stream.simulators.scenario import simulate
from tests.edge.made_flights import alarm, found, piston


def log_with(times, tmp_path):
    pd.DataFrame({"time": times, "load": np.arange(len(times))}).to_csv(tmp_path / "log.csv", index=False)
    return read_log(tmp_path / "log.csv")


def stamps(start, form):
    return pd.date_range(start, periods=900, freq="s").strftime(form)


@pytest.mark.parametrize(
    ("times", "words"),
    [
        (np.arange(900.0), "12 min 17 s into the log"),
        (stamps("2025-05-01", "%H:%M:%S"), "12 min 17 s into the log"),
        (stamps("2025-05-01 09:00", "%H:%M:%S"), "at 09:12:17 by the recorder's clock"),
        (stamps("2025-05-01 23:55", "%Y-%m-%d %H:%M:%S"), "at 00:07:17 by the recorder's clock"),
        (stamps("2025-05-01 09:00", "%Y-%m-%dT%H:%M:%SZ"), "at 09:12:17 UTC"),
        (1_746_090_000 + np.arange(900), "at 09:12:17 UTC"),
    ],
)
def test_a_time_names_its_clock_or_cannot_be_taken_for_one(times, words, tmp_path):
    assert clock_of(log_with(times, tmp_path)).at(737, named=True) == words


def test_a_log_of_several_days_says_which(tmp_path):
    clock = clock_of(log_with(pd.date_range("2025-05-01 22:00", periods=3000, freq="min"), tmp_path))
    assert [clock.at(t_s) for t_s in (60, 100_800)] == ["at 22:01:00 on day 1", "at 02:00:00 on day 3"]


def test_the_time_of_day_follows_a_clock_that_steps_back(recordings):
    log = read_log(recordings / "garmin-g3x/log_20240314_123311.csv.xz")
    clock = clock_of(log)
    for t_s in (0, 30, 31, 743):
        assert log.locate(None, t_s).timestamp == f"2024-03-14 {clock.reading(t_s)}"
    assert clock.at(743, named=True) == "at 12:42:27 local time"


def test_the_worst_comes_first_be_it_a_limit_or_a_remark_and_a_caution_band_comes_with_the_limits():
    flight = found(
        alarm("RPM", "spike", 50, cleared_s=80, level="advisory", summary="Dropouts."),
        alarm("CHT1", "limit", 100, level="advisory", summary="Warm."),
        alarm("CHT2", "limit", 4000, summary="Hot."),
    )
    story = story_of(replace(flight, remarks=(Remark("caution", "A plug.", "Change it."),)))
    assert [finding.summary for finding in story.findings] == ["Hot.", "A plug.", "Dropouts."]
    assert [finding.summary for finding in story.near_limits] == ["Warm."]
    assert story.limits == ("Past a limit: CHT2.", "In a caution band: CHT1.")
    assert [finding.when for finding in story.findings] == [
        "It began 1 h 6 min 40 s into the log, and was still there when the log ended, 1 h 23 min later.",
        "",
        "It began 50 s into the log, and its alarm cleared 30 s later.",
    ]


def test_a_log_without_limits_is_not_said_to_be_within_them():
    assert story_of(found(channels=["load"])).limits == ("No limits are known for these channels.",)


def test_a_fault_that_the_channels_cannot_show_is_named_in_the_first_line():
    block = simulate("eha", 20, 1).block
    six = block.only(set(block.channels) - {"motor_current", "motor_voltage"})
    flight = diagnose(six.data, rate_hz=100, names=six.channels)
    assert "It was not checked for winding: it needs motor_current" in story_of(flight).headline
    assert list(flight.to_json()["unseen"]) == ["winding"]


def test_a_fitted_actuators_live_alarm_has_advice_and_a_users_class_of_the_same_name_has_none():
    fitted = [ChannelStatus("displacement", "mine.aeromon", "air", 1, None)]
    summaries = summary_of(None, Diagnosis("air", 1, 0.9)), summary_of_own_class(None, "air")
    ours, theirs = (live_advice(Episode((alarm(None, "air", summary=s),)), fitted) for s in summaries)
    assert ours.startswith("Bleed the actuator") and not theirs


def test_a_parts_own_alarm_speaks_for_it_whichever_of_its_probes_comes_first_in_the_log():
    sixth = {"cause": "cylinder_out", "part": "cylinder 6", "episode": 1}
    witness = alarm("CHT6", "plant", id=2, summary="CHT6 shows it too.", **sixth)
    own = alarm("EGT6", "plant", id=1, summary="Its exhaust fell.", **sixth)
    assert [finding.summary for finding in story_of(found(witness, own)).findings] == ["Its exhaust fell."]


def test_a_finding_on_several_channels_names_each_that_was_as_bad():
    heads = (
        alarm(f"CHT{n} (degF)", "limit", id=n, episode=1, size=size, level=level, summary=f"CHT{n} is hot.")
        for n, size, level in ((1, 500, "warning"), (2, 570, "warning"), (3, 470, "advisory"))
    )
    assert story_of(found(*heads)).findings[0].summary == "CHT2 is hot. It also showed on CHT1."


def test_what_was_not_checked_includes_what_the_log_has_no_gauge_for():
    parts = tuple(PartStatus("engine", aspect, "m", "normal", 1, None) for aspect in ("power", "heat"))
    assert story_of(found(part_statuses=parts)).not_checked[0].startswith("The engine's oil was not checked")


def test_the_first_screen_says_when_the_oils_limits_are_in_a_presumed_unit():
    def limits(name):
        table = piston().filter(regex="time|RPM|Oil|CHT").assign(**{name: np.linspace(90, 110, 400)})
        table.columns = table.columns.str.removesuffix(" (degF)")
        return " ".join(story_of(diagnose(table)).limits)

    assert "The oil's unit is not stated" in limits("Oil Temp") and "at most 266 °F" in limits("Oil Temp")
    assert "The oil's unit" not in limits("Oil Temp (degC)")
