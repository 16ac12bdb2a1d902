import pytest

from aeromon.edge.words import duration, figure, signed


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (0, "0 s"),
        (0.02, "0.02 s"),
        (15.24, "15.2 s"),
        (59.97, "1 min"),
        (743, "12 min 23 s"),
        (6792, "1 h 53 min"),
    ],
)
def test_a_duration_cannot_be_taken_for_a_time_of_day(seconds, words):
    assert duration(seconds) == words


def test_a_unit_has_one_spelling_and_an_unknown_one_is_left_alone():
    assert {figure(1310, unit) for unit in ("deg F", "degF", "*F", "°F")} == {"1,310 °F"}
    units = ("deg C/s", "PSI", "inch Hg", "gal/hour", "psid", "m/s", "counts")
    assert [signed(2, unit)[3:] for unit in units] == [
        "°C/s",
        "psi",
        "inHg",
        "gal/h",
        "psid",
        "m/s",
        "counts",
    ]
