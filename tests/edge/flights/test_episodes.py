"""One episode is one thing to a person, and no result is a false all-clear."""

import re
from dataclasses import replace

import pytest

from aeromon.edge.daemon.health import SourceHealth
from aeromon.edge.events import PartStatus
from aeromon.edge.faults import CAUSES
from aeromon.edge.fleet import fleet_of
from aeromon.edge.flights import findings
from aeromon.edge.flights.downloads import combined
from aeromon.edge.flights.series import episodes_of
from aeromon.edge.report.page import write_report
from aeromon.edge.store.database import Record
from aeromon.edge.terminal.fleet_summary import fleet_summary
from tests.edge.dashboard.dashboards import health_of, record, source
from tests.edge.dashboard.test_dashboard import seen, stored
from tests.edge.flights.test_advice import JET
from tests.edge.flights.test_replay import told
from tests.edge.made_flights import actions, alarm, found
from tests.edge.store.test_alarm_list import shown
from tests.edge.terminal.test_live_table import drawn

STOPPED, HOT, DROPS = "Cylinder 6 stopped firing.", "CHT2 reached 520 °F.", "The recorder drops samples."
SIXTH = {"cause": "cylinder_out", "part": "cylinder 6", "summary": STOPPED}
ALARMS = (
    alarm("RPM", "spike", 10, id=1, level="advisory", summary=DROPS),
    alarm("Oil Temp", "spike", 10, id=2, level="advisory", episode=1, summary=DROPS),
    alarm("EGT1", "open", 50, id=3, summary="EGT1 is off its scale."),
    alarm("CHT6", "drift", 100, 110, 130, id=4),
    alarm("EGT6", "plant", 100, 130, id=5, episode=4, **SIXTH),
)


def parts(**checked):
    return tuple(
        PartStatus("engine" if aspect != "cylinder" else "cylinder 1", aspect, "m", "normal", share, "idle")
        for aspect, share in checked.items()
    )


def test_every_screen_has_a_row_for_each_episode_the_worst_first_and_advises_on_its_cause(tmp_path):
    flight = found(*ALARMS)
    write_report([flight], tmp_path / "flight.html")
    watched, dashboard = shown(tmp_path, *(Record(a, "then", a.cleared_s and "now") for a in ALARMS))
    assert [(entry["ids"], entry["level"]) for entry in dashboard] == [
        ("4-5", "warning"),
        ("3", "caution"),
        ("1-2", "advisory"),
    ]
    page = re.search(r'class="verdict.*?<h2>', (tmp_path / "flight.html").read_text(), re.DOTALL)[0]
    for output in (told(flight), page, watched, str(dashboard)):
        assert re.findall(f"{STOPPED}|EGT1 is off|{DROPS}", output) == [STOPPED, "EGT1 is off", DROPS]
        assert "Land as soon as practical" in output and "Swap this probe" not in output
    assert findings.headline(flight).startswith("1 warning, 1 caution and 1 advisory.")
    assert "drift, then cylinder_out" in told(flight)


def test_a_fleet_lists_its_worst_first_and_a_part_that_keeps_failing_stands_out(tmp_path):
    plug = alarm("CHT6", "plant", cause="spark_plug", part="cylinder 6", summary="One plug is out.")
    flights = [found(*ALARMS), found(*ALARMS[:2], plug, file="b.csv")]
    write_report(flights, tmp_path / "fleet.html")
    for output in (drawn(fleet_summary(fleet_of(flights))), (tmp_path / "fleet.html").read_text()):
        assert output.index(STOPPED) < output.index("One plug is out.") < output.index("EGT1 is off")
    assert [subject for subject, _ in fleet_of(flights)[0].news()] == ["cylinder 6"]


@pytest.mark.parametrize("cause", CAUSES)
@pytest.mark.parametrize("fault", ["plant", "abnormal"])
def test_an_engines_trouble_gets_the_advice_of_its_cause_and_kind_of_engine(cause, fault):
    for channels, is_turbine in ((found().to_json()["channels"], False), (JET, True)):
        flight = found(alarm("Volts", fault, cause=cause, part="engine"), channels=channels)
        assert actions(flight) == {CAUSES[cause].advice(is_turbine): ["Volts"]}


def test_a_limit_and_its_cause_are_one_row_that_tells_both():
    cause = alarm("CHT2", "plant", id=1, cause="preignition", part="cylinder 2", summary="It runs away.")
    output = told(found(cause, alarm("CHT2", "limit", 120, id=2, episode=1, summary=HOT)))
    assert "1 warning." in output and f"It runs away. {HOT}" in output


def test_a_sensors_later_diagnosis_does_not_hide_a_warning_that_has_cleared():
    stopped = alarm("EGT6", "plant", 100, 110, 200, id=1, **SIXTH)
    (episode,) = episodes_of([stopped, alarm("EGT6", "drift", 100, 200, id=2, episode=1)])
    assert (episode.lead.summary, episode.cleared_s, len(episode.standing)) == (STOPPED, None, 2)


def test_a_lesser_cause_that_gave_way_is_not_advised_on():
    lean = alarm("EGT6", "plant", 100, 110, 130, id=1, cause="mixture", part="cylinder 6")
    flight = found(lean, alarm("EGT6", "plant", 100, 130, id=2, episode=1, **SIXTH))
    assert list(actions(flight)) == [CAUSES["cylinder_out"].advice()]
    assert "mixture, then cylinder_out" in told(flight) and lean.summary not in told(flight)


def test_the_flights_of_one_file_keep_their_episodes_apart():
    whole = combined([found(*ALARMS), found(*ALARMS)])
    assert [each.episode for each in whole.alarms] == [1, 1, 3, 4, 4, 6, 6, 8, 9, 9]


def test_advisories_alone_are_not_red(tmp_path):
    flight = found(*ALARMS[:2])
    assert findings.tone(flight) == "advisory"
    assert findings.headline(flight).startswith("1 advisory, and no warnings or cautions.")
    state = stored(tmp_path, record(1, fault="spike", level="advisory"))
    view = seen(state, health_of({"rig": source("alarm", t45="spike")}))
    assert view["unseen_tone"] == view["sources"][0]["tone"] == view["sources"][0]["channels"][0][1]
    assert view["unseen_tone"] == "advisory"


def test_the_headline_says_what_was_checked_of_the_engine():
    flight = found(part_statuses=parts(power=0.8, heat=0.0, cylinder=0.95))
    assert findings.tone(flight) == "clear" and findings.headline(flight).endswith(
        "The engine was checked too: power 80% and 1 cylinder 95%. Not checked at all: oil and engine (heat)."
    )
    assert flight.to_json()["parts"][0] == {
        "part": "engine", "aspect": "power", "model": "m", "checked": 0.8, "reason": "idle",
    }  # fmt: skip
    (aircraft,) = fleet_of([flight, found(file="b.csv", engine_unchecked="it is stopped")])
    assert aircraft.unread() == [
        "Only the sensors were checked in 1 of 2 flights (last in b.csv), and not the engine: it is stopped."
    ]
    dead = replace(parts(power=0.0)[0], part="right engine")
    assert findings.tone(replace(flight, part_statuses=(*flight.part_statuses, dead))) == "unchecked"


def test_the_dashboard_is_not_green_for_an_engine_that_is_not_being_checked(tmp_path):
    stopped = (replace(parts(power=0.0)[0], state="unknown"),)
    health = health_of({"rig": SourceHealth("normal", 1.0, source(RPM="normal").channels, None, stopped)})
    assert seen(stored(tmp_path), health)["sources"][0]["words"] == "engine not checked"


def test_the_dashboard_shows_the_context_channel_that_an_alarm_names(tmp_path):
    state = stored(tmp_path, record(1, "rig", "Volts", "plant", cause="charging", part="bus"))
    view = seen(state, health_of({"rig": source("alarm", RPM="normal")}))
    assert view["detail"]["channel"] == "Volts" and "alternator" in view["alarms"][0]["advice"]
