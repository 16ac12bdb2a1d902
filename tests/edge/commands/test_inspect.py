import json

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from aeromon.edge.bundle import Bundle, save_bundle
from aeromon.edge.bundle.encoders import Gadf
from aeromon.edge.bundle.manifest import AlarmSettings, Manifest
from aeromon.edge.commands.inspect import inspect
from aeromon.stream.errors import InputError
from tests.stream.logs import g3x_rows, save


def run(*arguments):
    app = typer.Typer()
    app.command()(inspect)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def flight(tmp_path):
    rows = g3x_rows([*range(100), *range(160, 260)])
    rows[10][6] = ""
    return save(tmp_path, rows)


@pytest.fixture
def bundle(tmp_path):
    manifest = Manifest(
        name="rig\x1b[2J",
        channels=("x",),
        units=("m",),
        rate_hz=100.0,
        hop=4,
        warmup=8,
        conditioner="eha",
        encoder=Gadf(window=8, lanes=1, size=4, low=(0.0,), high=(1.0,)),
        classes=("normal", "air"),
        alarms=AlarmSettings((1.0, 5.0), 3.0, 1.0, 0.5, (0.0, 0.0)),
    )
    path = tmp_path / "model.bin"
    save_bundle(Bundle(manifest, b"", {}, np.zeros((1, 8, 1), "f4"), np.zeros((1, 2), "f4")), path)
    return path


def test_json_gives_a_logs_channels_units_rates_and_gaps(flight):
    summary = json.loads(run(flight, "--json"))
    channels = {channel.pop("name"): channel for channel in summary["channels"]}
    assert (summary["format"], summary["duration_s"]) == ("g3x", 259)
    assert summary["started"] == "2024-03-04T00:00:00"
    assert channels["EGT1 (deg F)"] == {
        "unit": "deg F",
        "rate_hz": 1,
        "monitored": True,
        "samples": 199,
        "missing": 1,
        "role": "monitored",
        "stands_for": "EGT1 (deg F)",
        "quantity": "gas temperature",
        "engine": 1,
        "cylinder": None,
    }
    assert not channels["Volts M"]["monitored"]
    assert summary["groups"] == [{"rate_hz": 1, "rows": 200, "gaps": [{"start_s": 100, "end_s": 160}]}]


def test_the_listing_marks_monitored_channels_and_shows_gaps(flight):
    lines = [" ".join(line.split()) for line in run(flight).splitlines()]
    assert lines[0].endswith("g3x, 259 s from 2024-03-04 00:00:00, 5 channels, 2 monitored (*)")
    assert "* EGT1 (deg F) deg F 1 Hz 199 1 gas temperature, engine 1" in lines
    assert "Volts M 1 Hz 200 0 context: voltage" in lines
    assert "1 Hz: 200 rows, gaps 100 to 160 s" in lines
    assert "Columns without numbers: GPS Fix Status, EGT2 (deg F)." in lines


def test_names_from_a_file_stay_text(tmp_path):
    path = save(tmp_path, "time,[red]a[/red],b\x1b[2J,c\x07\n0,1,2,x\n1,1,2,y\n", "\x1b[1m.csv")
    shown = run(path)
    assert "[red]a[/red]" in shown and r"b\x1b[2J" in shown
    assert shown.replace("\n", "").isprintable()


def test_a_bundle_is_known_by_content_and_shows_its_manifest(bundle):
    assert json.loads(run(bundle, "--json"))["classes"] == ["normal", "air"]
    assert {r"name: rig\x1b[2J", "classes: normal, air", "  window: 8"} <= set(run(bundle).splitlines())


def test_a_shipped_model_is_found_by_name():
    assert json.loads(run("eha", "--json"))["name"] == "eha"


def test_a_damaged_bundle_and_a_missing_file_are_refused_as_what_they_are(bundle, tmp_path):
    with pytest.raises(InputError, match="damaged, or not an aeromon bundle"):
        run(save(tmp_path, bundle.read_bytes()[:200], "cut.aeromon"))
    with pytest.raises(InputError, match=r"gone\.csv: no such file"):
        run(tmp_path / "gone.csv")
