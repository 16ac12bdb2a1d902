"""`aircraft.toml` as owners type it, and how it is found."""

from datetime import date

import pytest

from aeromon.edge.aircraft_file import load_aircraft
from aeromon.edge.config import Config, load_config
from aeromon.stream.errors import InputError

CLEAN = """\
[limits]
cht = { caution_above = "400 °F", max = "460 °F" }
tit = "1650 °F"
oil_pressure = { min = "3.5 bar" }
volts = { min = 13 }

[[work]]
date = 2026-03-14
note = "New plugs in “cylinder 3”"
"""


@pytest.fixture
def load(tmp_path):
    def loaded(text, encoding="utf-8"):
        (tmp_path / "aircraft.toml").write_bytes(text.encode(encoding))
        return load_aircraft(tmp_path / "aircraft.toml")

    return loaded


def test_it_holds_limits_with_their_units_and_dated_work(load):
    found = load(CLEAN)
    assert found.limit_of(["CHT1"], "cht").max.to("degC") == pytest.approx(237.78, abs=0.01)
    assert found.limit_of(["BAT"], "volts").min.to("V") == 13
    assert [(work.date, work.note) for work in found.work] == [
        (date(2026, 3, 14), "New plugs in “cylinder 3”")
    ]


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("[limits]\ncht", "[Limits]\nCHT"),
        ("oil_pressure", '"Oil Pressure"'),
        ("caution_above", "Caution-Above"),
        *(("460 °F", reading) for reading in ("460F", " 460 deg F ", "460ºf", "460.0 degrees Fahrenheit")),
        ("1650", "1,650"),
        ("3.5", "3,5"),
        ("13", '"13 V"'),
        ("\n", "\r\n"),
        ("[[work]]", "[Work]"),
        *(
            ("2026-03-14", f'"{day}"')
            for day in (
                "2026/3/14",
                "14.03.2026",
                "3/14/2026",
                "14 March 2026",
                "Mar 14th, 2026",
                "14-MAR-2026",
            )
        ),
        ("2026-03-14", "2026-03-14T10:30:00"),
    ],
)
def test_other_spellings_mean_the_same(load, clean, typed):
    assert load(CLEAN.replace(clean, typed)) == load(CLEAN)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_it_may_be_saved_as_notepad_does(load, encoding):
    assert load(CLEAN, encoding) == load(CLEAN)


def test_a_word_processors_quotes_are_quotes(load):
    assert load("[limits]\ncht = “460 F”") == load('[limits]\ncht = "460 F"')


@pytest.mark.parametrize(
    ("clean", "typed", "words"),
    [
        ("oil_pressure", "oil_presure", "unknown key 'oil_presure'. Is it oil_pressure?"),
        ("max", "maxi", "limits.cht has the unknown key 'maxi'"),
        ("tit =", "CHT =", "gives cht twice"),
        ('"460 °F"', "460", 'limits.cht.max needs its unit, as in "460 °F"'),
        ('"460 °F"', "460 F", "goes in quotes"),
        ('"460 °F"', "true", "must be a number and its unit"),
        ("460 °F", "460 C", "no engine has a limit of 460 C"),
        ("460 °F", "460 psi", "psi measures pressure"),
        ("460 °F", "460 furlongs", "not a known unit"),
        ("460 °F", "390 F", "caution_above must not be above max"),
        ('{ min = "3.5 bar" }', '"3.5 bar"', "must say which limit it is"),
        ("2026-03-14", '"3/4/2026"', "could be 2026-03-04 or 2026-04-03"),
        ("2026-03-14", '"spring"', "work number 1: spring is not a date"),
        ("date = 2026-03-14", "", "needs a date"),
    ],
)
def test_a_mistake_is_named_with_its_place(load, clean, typed, words):
    with pytest.raises(InputError, match=r"aircraft\.toml") as refusal:
        load(CLEAN.replace(clean, typed))
    assert words in str(refusal.value)


def test_a_config_names_one_for_some_sources_or_for_all(tmp_path):
    for name in ("all", "twin", "aircraft"):
        (tmp_path / f"{name}.toml").write_text(CLEAN, encoding="utf-8")
    (tmp_path / "c.toml").write_text('aircraft = "all.toml"\n[sources."twin*"]\naircraft = "twin.toml"')
    config = load_config(tmp_path / "c.toml").beside(tmp_path / "log.csv")
    assert [config.aircraft_for(s).path for s in ("twin-1", "log.csv")] == [
        str(tmp_path / name) for name in ("twin.toml", "all.toml")
    ]
    for config in (Config().beside(tmp_path / "log.csv"), load_config(tmp_path / "aircraft.toml")):
        assert config.aircraft_for("log.csv").path == str(tmp_path / "aircraft.toml")


def test_a_config_that_happens_to_have_its_name_is_still_a_config(tmp_path):
    (tmp_path / "aircraft.toml").write_text('[channels]\nT1 = "CHT1"')
    config = load_config(tmp_path / "aircraft.toml")
    assert config.channels[0].name == "CHT1"
    assert not config.beside(tmp_path / "log.csv").aircraft_for("log.csv").gauges
