import numpy as np
import pytest

from aeromon.stream.readers.placeholders import Placeholders
from tests.stream.logs import read, text_of
from tests.stream.readers.test_live_log import fed, lines_of, samples

NAN = np.nan
NAMES = ("EGT1", "EGT2", "EGT3", "EGT4", "CHT1", "Oil Temp", "Oil Press", "strain")
USUAL = (1300, 1310, 1290, 1305, 350, 180, 60, 5)


def blanked(name, values, unit="", usual=USUAL):
    """The column's values, which must not depend on how the rows are cut."""
    data, c = np.tile(np.float32(usual), (len(values), 1)), NAMES.index(name)
    data[:, c] = values
    whole, by_row = (Placeholders(NAMES, [unit] * len(NAMES)) for _ in range(2))
    found = whole.blanked(data)
    np.testing.assert_array_equal(np.concatenate([by_row.blanked(row[None]) for row in data]), found)
    np.testing.assert_array_equal(np.delete(found, c, 1), np.delete(data, c, 1))
    return found[:, c]


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("Oil Temp", [-273.1, NAN, -273.1, 30, 31], [NAN, NAN, NAN, 30, 31]),
        ("Oil Press", [-2040, 55], [NAN, 55]),
        ("CHT1", [12100, 11700, 13000], [NAN] * 3),
        ("CHT1", [12100, 300], [NAN, 300]),
        ("CHT1", [1410, 1200, 1000, 600, 300], [NAN] * 5),  # an open input floats into believable values
    ],
)
def test_placeholders_before_the_first_reading_are_missing(name, values, expected):
    np.testing.assert_array_equal(blanked(name, values), np.float32(expected))


def test_an_exhaust_that_is_red_hot_on_a_cold_engine_has_no_probe():
    assert np.isnan(blanked("EGT4", [-2040, 2034, 1900, 1300], usual=(80, 79, 81, *USUAL[3:]))).all()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("CHT1", [577, 650, 700]),
        ("EGT2", [2100, 2150]),
        ("Oil Temp", [343, 400]),
        ("CHT1", [350, 12000, 12000]),  # a probe that fails is the monitor's to report
        ("EGT1", [1300, -2040, -2040]),
        ("Oil Temp", [180, -390, 180]),
        ("Oil Press", [0, 0, 60]),
        ("strain", [-2040, 12000]),
    ],
)
def test_dangerous_readings_and_failures_are_kept(name, values):
    np.testing.assert_array_equal(blanked(name, values), np.float32(values))


def test_the_limit_follows_the_stated_unit():
    assert np.isnan(blanked("CHT1", [765], "deg C")).all() and blanked("CHT1", [765], "deg F") == 765


@pytest.mark.parametrize(
    ("names", "unit"), [(("C1", "C2"), ""), (("E1", "C1"), "mV"), (("CHT1", "CHT2"), "counts")]
)
def test_what_may_not_be_a_temperature_may_be_high(names, unit):
    assert (Placeholders(names, [unit] * 2).blanked(np.full((3, 2), 4000, np.float32)) == 4000).all()


def test_a_log_read_row_by_row_has_the_same_roles_and_placeholders(tmp_path):
    rows = ([t, 1300 + t, -273.1 if t < 4 or t == 20 else 80, 12000 + t, 3000 + t] for t in range(30))
    text = text_of([["time", "EGT1", "Oil Temp", "CHT1", "AltMSL"], *rows])
    found = samples(fed(lines_of(text)))
    assert found == samples(read(tmp_path, text).blocks)
    assert {name: len(values) for (name, *_), values in found.items()} == {"EGT1": 30, "Oil Temp": 26}
