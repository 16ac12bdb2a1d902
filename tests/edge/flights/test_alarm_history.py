"""When each trouble began, and whether it is still there."""

from dataclasses import replace

import pytest

from aeromon.edge.events import PartStatus
from aeromon.edge.fleet import fleet_of
from aeromon.edge.flights.engine_tests import MagnetoCheck, OnOneMagneto
from tests.edge.made_fleet import flight_on
from tests.edge.made_flights import alarm, found

EGT = "EGT6 (degF)"


def checked(flight, share=0.9):
    return replace(
        flight, part_statuses=(PartStatus("cylinder 6", "cylinder", "cylinder", "normal", share, None),)
    )


def flown(day, cause=None, **settings):
    alarms = [alarm(EGT, "plant", cause=cause, part="cylinder 6")] if cause else []
    return checked(flight_on(day, *alarms, **settings))


def story(*flights):
    (aircraft,) = fleet_of(flights)
    return next(finding for finding in aircraft.findings if finding.subject == "cylinder 6")


def test_a_cylinders_troubles_are_one_story_from_the_first_sign_to_the_first_clear_flight():
    causes = (None, "spark_plug", "cylinder_out", "cylinder_out", "mixture", None, None)
    finding = story(*(flown(day, cause) for day, cause in enumerate(causes, 1)))
    assert (finding.level, finding.state, finding.cleared) == ("warning", "gone", (5, 6))
    assert [(milestone.label, milestone.place) for milestone in finding.milestones] == [
        ("Began", 1), ("Worst", 2), ("Last as bad", 3), ("Last seen", 4), ("Gone by", 5),
    ]  # fmt: skip


@pytest.mark.parametrize(
    "later",
    [
        pytest.param(lambda: flown(3, rpm=1700), id="a ground run"),
        pytest.param(lambda: flown(3, without=[EGT]), id="a missing channel"),
        pytest.param(lambda: checked(flown(3), 0.02), id="hardly checked"),
        pytest.param(lambda: replace(flown(3), duration_s=60), id="too short"),
        pytest.param(lambda: checked(flight_on(3, alarm(EGT, "abnormal"))), id="by another name"),
        pytest.param(lambda: flown(3, EGT6=200), id="as a gap to its siblings"),
    ],
)
def test_a_flight_that_could_not_have_cleared_it_does_not_end_it(later):
    before = flown(1), flown(2, "cylinder_out")
    assert story(*before).state == "still there"
    finding = story(*before, later())
    assert finding.state == "not ruled out" and finding.milestones[-1].label == "Since"
    assert story(*before, later(), flown(4)).cleared == (3,)


def spikes(pattern):
    flights = [
        found(*[alarm("RPM", "spike")] * (mark == "x"), file=f"{n}.csv") for n, mark in enumerate(pattern)
    ]
    return fleet_of(flights)[0]


def test_a_trouble_that_comes_and_goes_is_not_called_gone_without_a_word_of_doubt():
    doubted, sure = (spikes(pattern).findings[0].milestones[-1].words for pattern in ("x..x..", "x..x..."))
    assert "and come back" in doubted and "come back" not in sure


def test_a_trouble_that_returns_after_many_flights_began_anew_and_remembers():
    aircraft = spikes(".x......xx")
    assert [(f.places, f.state) for f in aircraft.findings] == [((8, 9), "still there"), ((1,), "gone")]
    assert aircraft.news()[0][1].endswith("until 1.csv. It began in 8.csv, and is still there.")
    assert (aircraft.tone(), spikes("xx.").tone()) == ("caution", "clear")


def test_only_a_magneto_check_that_it_passes_ends_a_cylinders_failed_one():
    def run_up(rise):
        magnetos = (
            OnOneMagneto(90, {1: 60, 2: 55}, (), ()),
            OnOneMagneto(90, {1: 60, 2: rise}, (), (2,) * (rise < 0)),
        )
        return found(engine_tests=(MagnetoCheck("engine", 100, 130, 1800, "°F", magnetos, ("EGT1", "EGT2")),))

    flights = [run_up(50), run_up(-200), found(), run_up(50)]
    (unchecked,), (mended,) = (fleet_of(own)[0].findings for own in (flights[:3], flights))
    assert (unchecked.heading, unchecked.state) == ("Cylinder 2 failed a magneto check", "not ruled out")
    assert (mended.places, mended.cleared) == ((1,), (3,))


def test_a_trouble_began_only_if_an_earlier_flight_could_have_shown_it():
    for earlier, words in ((flown(1), "It began"), (flown(1, rpm=1700), "It was already there")):
        (aircraft,) = fleet_of([earlier, flown(2, "cylinder_out")])
        assert aircraft.span_of(aircraft.findings[0]).startswith(words)


def test_a_caution_band_is_not_called_a_passed_limit():
    warm, hot = (flight_on(1, alarm("CHT1 (degF)", "limit", level=each)) for each in ("advisory", "warning"))
    titles = [fleet_of([flight])[0].findings[0].title for flight in (warm, hot)]
    assert titles == ["CHT1: in a caution band", "CHT1: past a limit"]


def test_a_trend_says_which_way_it_went_and_blames_no_probe_for_a_dead_cylinder():
    sinking = [flown(day, oil=0.95**day) for day in range(1, 6)]
    (aircraft,) = fleet_of([*sinking, flown(6, "cylinder_out", oil=0.95**6, EGT6=-900)])
    trends = {finding.title: finding.advice for finding in aircraft.findings if finding.trend}
    assert list(trends) == ["Oil Press lower than on earlier flights", "EGT6 out of step with the others"]
    advice = [*trends.values(), *(remark.advice for remark in aircraft.flights[-1].remarks)]
    assert advice.count("It goes with the trouble of cylinder 6, so see to that first.") == 2
