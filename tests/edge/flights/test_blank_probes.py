"""A probe without a reading is listed as not checked, and changes nothing else."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from aeromon.edge.catalog import Catalog
from aeromon.edge.fleet import fleet_of
from aeromon.edge.flights import findings
from aeromon.edge.replay import diagnose, replay_file
from aeromon.edge.report.page import write_report
from aeromon.edge.terminal.fleet_summary import fleet_summary
from aeromon.edge.terminal.replay_summary import flight_summary
from aeromon.stream.errors import InputError
from aeromon.stream.readers.recording import BLANK, UNSTEADY
from tests.edge.made_flights import piston, without_oil_pressure
from tests.edge.terminal.test_live_table import drawn
from tests.stream import logs

SPARE = ["EGT5 (degF)", "EGT6 (degF)", "CHT5 (degF)", "CHT6 (degF)"]


def plain(cell):
    names, *rows = logs.plain_rows()
    return [[*names, "load cell", "phase"], *([*row, cell, "climb"] for row in rows)]


def docket():
    rows = logs.ntsb_rows()
    return rows[:7] + [[time, "", "", oil, ""] for time, _, _, oil, _ in rows[7:]]


def dashlink():
    series = {"N1_1": logs.EGT, "EGT_1": logs.EGT * np.nan, "ALT": logs.EGT * np.nan}
    savemat(content := io.BytesIO(), {name: {"data": data, "Rate": 4} for name, data in series.items()})
    return content.getvalue()


def parquet():
    return pd.DataFrame({"time": np.arange(logs.ROWS), "a": logs.EGT, "load cell": None}).to_parquet()


def words_of(renderable):
    return " ".join(drawn(renderable).split())


@pytest.fixture(scope="module")
def catalog():
    return Catalog((), "cpu")


@pytest.mark.parametrize(
    ("content", "probe"),
    [
        *((plain(cell), "load cell") for cell in ("", " ", "NaN", "---", "OPEN")),
        (logs.workbook(plain("")), "load cell"),
        (parquet(), "load cell"),
        (logs.g3x_rows(), "EGT2 (deg F)"),
        (logs.g1000_rows(), "E2 ITT"),
        (logs.avidyne_rows(), "TIT"),
        (docket(), "Eng1 EGT"),
        (dashlink(), "EGT_1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("illustrated", [False, True])
def test_every_reader_lists_a_blank_probe_and_no_other_column(content, probe, illustrated, catalog, tmp_path):
    flight = replay_file(logs.save(tmp_path, content), catalog, illustrated=illustrated)
    result = flight.to_json()
    assert flight.unread == (probe,) and not flight.alarms and result["model"] == "generic"
    assert (result["channels"][-1], result["checked"][probe], result["not_checked"][probe]) == (
        probe,
        0,
        BLANK,
    )


def test_a_table_in_memory_lists_a_blank_probe_and_one_with_a_stray_reading():
    samples = np.c_[logs.EGT, logs.EGT * np.nan]
    assert diagnose(samples, rate_hz=10, names=["a", "blank"]).unread == ("blank",)
    times = {"a": np.arange(100), "b": np.arange(100) + 0.2, "stray": [50.6]}
    table = pd.concat(pd.DataFrame({"time": own, name: 1.0}) for name, own in times.items())
    assert diagnose(table.sort_values("time")).to_json()["not_checked"]["stray"] == UNSTEADY


def test_channels_chooses_among_blank_probes_too(catalog, tmp_path):
    path = logs.save(tmp_path, logs.g3x_rows())
    assert replay_file(path, catalog, ["Oil Press (PSI)"]).unread == ()
    assert diagnose(path, channels=["EGT1*", "EGT2*"]).unread == ("EGT2 (deg F)",)
    with pytest.raises(InputError, match="no samples of 'EGT2"):
        replay_file(path, catalog, ["EGT2*"])


def test_blank_probes_change_nothing_that_is_found_of_the_other_channels():
    table = without_oil_pressure(piston())
    blank, absent = (
        diagnose(table.assign(**dict.fromkeys(SPARE, np.nan))),
        diagnose(table.drop(columns=SPARE)),
    )
    assert blank.alarms == absent.alarms != () and blank.points.gaps == absent.points.gaps
    assert blank.channels[:-4] == absent.channels and findings.checked(blank) == findings.checked(absent)


def test_a_four_cylinder_engines_spare_columns_are_listed_calmly_wherever_it_is_shown(catalog, tmp_path):
    flights = []
    for day, dead in ((1, []), (2, ["EGT2 (degF)"])):
        path = tmp_path / f"{day}.csv"
        piston(day=day).assign(**dict.fromkeys(SPARE + dead, np.nan)).to_csv(path, index=False)
        flights.append(replay_file(path, catalog, illustrated=True))
    assert findings.tone(flights[0]) == "clear" and findings.headline(flights[0]).startswith("No alarms.")
    spare = "for want of readings: EGT5 (degF), EGT6 (degF), CHT5 (degF) and CHT6 (degF)."
    assert spare in words_of(flight_summary(flights[0], briefly=True))
    assert "EGT5, EGT6, CHT5 and CHT6 were not checked (no reading" in words_of(flight_summary(flights[0]))
    write_report(flights, tmp_path / "fleet.html")
    page = re.sub("<[^>]*>", "", (tmp_path / "fleet.html").read_text())
    assert f"CHT5 and CHT6 were not checked ({BLANK})" in page and not fleet_of(flights)[0].news()
    for shown in (page, words_of(fleet_summary(fleet_of(flights)))):
        assert f"Not checked in any flight, {spare}" in shown
        assert "in 1 of 2 flights (last in 2.csv), for want of readings: EGT2 (degF)." in shown
