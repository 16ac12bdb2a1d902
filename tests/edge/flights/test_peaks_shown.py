"""Every result has the engine's peaks, and the limits that its owner set."""

import json

import pytest

from aeromon.edge import diagnose
from aeromon.edge.batch.folders import listing_of
from aeromon.edge.flights import findings
from aeromon.edge.flights.downloads import combined
from aeromon.stream.errors import InputError
from tests.edge.flights.test_replay import told
from tests.edge.made_flights import overheated, piston


@pytest.fixture(scope="module")
def hot():
    return diagnose(overheated(piston()))


def test_the_terminal_the_report_and_json_give_the_peaks_and_the_worst_of_a_limit(hot, tmp_path):
    hot.write_report(tmp_path / "hot.html")
    page, result = (tmp_path / "hot.html").read_text(), json.loads(json.dumps(hot.to_json()))
    for output in (told(hot), page):
        assert (
            "hottest head was CHT2, with 560 °F (at 10:05:00)" in output
            and "above 400 °F for 4 min" in output
        )
        assert "lowest oil pressure at power" in output and "reached 560 °F" in output
    assert result["peaks"][0]["hottest_head"]["value"] == 560 and result["limits"][0] in page
    (limit,) = (alarm for alarm in result["alarms"] if alarm["fault"] == "limit")
    assert (limit["size"], limit["level"]) == (560, "warning") and limit["beyond_s"] > 140


def test_a_file_of_several_flights_has_the_worst_of_their_peaks(hot):
    (whole,), (own,) = combined([diagnose(piston()), hot, hot]).peaks.engines, hot.peaks.engines
    assert whole.hottest_head.value == 560 and whole.hottest_head.t_s > hot.duration_s
    assert whole.above_400f_s == 2 * own.above_400f_s


def test_the_aircrafts_file_beside_a_log_applies_and_is_named_and_is_no_log(tmp_path):
    piston().to_csv(log := tmp_path / "a.csv", index=False)
    (tmp_path / "aircraft.toml").write_text('[limits.cht]\nmax = "340 °F"\n', encoding="utf-8")
    flight = diagnose(log)
    assert findings.headline(flight).startswith("1 warning.") and "aircraft.toml" in str(flight.peaks.limits)
    assert listing_of([str(tmp_path)]).files == (str(log),)
    (tmp_path / "aircraft.toml").write_text("[limit]")
    with pytest.raises(InputError, match=r"aircraft\.toml"):
        diagnose(log)


def test_an_engine_whose_rows_are_too_far_apart_is_not_given_the_all_clear():
    flight = diagnose(piston(seconds=6000)[::15])
    assert findings.tone(flight) == "unchecked" and not flight.alarms
    assert "Only the sensors were checked, and not the engine: that takes a row" in findings.headline(flight)
