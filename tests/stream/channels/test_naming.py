import pytest

from aeromon.stream.channels.naming import families, plain_name


@pytest.mark.parametrize("name", ["motor_speed", "Motor Speed (rpm)", " MOTOR-SPEED [1/min] "])
def test_case_punctuation_and_units_are_not_part_of_a_name(name):
    assert plain_name(name) == "motor_speed"


@pytest.mark.parametrize(
    ("channels", "family", "place"),
    [
        (["EGT1 (deg F)", "EGT2 (deg F)", "CHT1", "CHT2", "RPM"], [0, 0, 1, 1, -1], [0, 1, 0, 1, -1]),
        (["N1_1", "N1_2", "N2_1", "N2_2"], [0, 0, 1, 1], [0, 1, 0, 1]),
        (["E1 EGT1", "E1 EGT2", "E2 EGT1", "E2 EGT2"], [0, 0, 1, 1], [0, 1, 2, 3]),
        (["E1 RPM", "E2 RPM", "Oil left", "Oil right"], [0, 0, 1, 1], [0, 1, 0, 1]),
        (["n1", "n2", "t2", "t25", "p3", "p5"], [-1] * 6, [-1] * 6),
    ],
)
def test_siblings_differ_in_one_index_and_spools_and_stations_are_not_indices(channels, family, place):
    assert families(channels) == (family, place)
