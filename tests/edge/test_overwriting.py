"""The guard against overwriting, for each kind of file and each command that writes one."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

from aeromon.edge.bundle import load_bundle, save_bundle
from aeromon.edge.bundle.archive import MODEL
from aeromon.edge.cli import build_app
from aeromon.edge.report.page import REPORT
from aeromon.offline.result_files import PICTURE, RESULTS, save_json, save_picture
from aeromon.stream.block import Block
from aeromon.stream.csv_writer import CSV, write_csv
from aeromon.stream.errors import InputError
from aeromon.stream.overwriting import require_writable
from tests.edge.made_flights import found, piston
from tests.offline.rigs import save_runs

STORED = Path(__file__).with_name("stored")
# Each writes other bytes for another `n`.
WRITERS = {
    CSV: lambda path, n, **force: write_csv(
        Block("a", 0, 1, ("x",), np.full((3, 1), n, "f4")), path, **force
    ),
    MODEL: lambda path, n, **force: save_bundle(load_bundle(("eha", "engine")[n]), path, **force),
    REPORT: lambda path, n, **force: found(file=f"{n}.csv").write_report(path, **force),
    RESULTS: lambda path, n, **force: save_json({"n": n}, path, **force),
    PICTURE: lambda path, n, **force: save_picture(Figure((1 + n, 1)), path, **force),
}
each_output = pytest.mark.parametrize("output", WRITERS, ids=lambda output: output.name)


def refusal(action, *arguments, **options):
    try:
        action(*arguments, **options)
    except InputError as error:
        return str(error)
    return None


def command(line):
    build_app(words := line.split())(words, standalone_mode=False)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.stat().st_size}


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logs").mkdir()
    piston().to_csv("logs/a.csv", index=False)
    return tmp_path


@each_output
def test_a_new_or_empty_file_and_a_pipe_are_allowed_and_left_as_they_are(output, tmp_path):
    (tmp_path / "empty").touch()
    os.mkfifo(tmp_path / "pipe")
    for name in ("new", "empty", "pipe"):
        require_writable(tmp_path / name, output)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty", "pipe"]


@each_output
def test_without_force_only_a_marked_file_of_the_same_kind_is_replaced(output, tmp_path):
    for kind, write in WRITERS.items():
        write(path := tmp_path / kind.name, 0)
        before, refused = contents(tmp_path), refusal(WRITERS[output], path, 1)
        if kind is not output or output is CSV:
            assert "--force" in refused and str(path) in refused and contents(tmp_path) == before
            WRITERS[output](path, 1, force=True)
        assert path.read_bytes() != before[path] and output.recognises(path)


def test_a_csv_is_replaced_by_the_very_same_bytes(tmp_path):
    assert [refusal(WRITERS[CSV], tmp_path / "a.csv", 1) for _ in range(2)] == [None, None]


def test_a_users_file_is_not_ours_for_having_our_name_or_layout(tmp_path):
    page = "<!doctype html><html><head><title>Notes · aeromon</title></head><body>Made by aeromon 0.2.0"
    (tmp_path / "a.html").write_text(page)
    (tmp_path / "a.json").write_text('{"notes": {"made_by": "aeromon"}}')
    Figure().savefig(tmp_path / "a.png")
    with zipfile.ZipFile(tmp_path / "a.aeromon", "w") as archive:
        archive.writestr("network.onnx", "mine"), archive.writestr("manifest.json", "{}")
    for name, output in {"a.html": REPORT, "a.json": RESULTS, "a.png": PICTURE, "a.aeromon": MODEL}.items():
        assert "--force" in refusal(require_writable, tmp_path / name, output)


def test_a_report_and_a_bundle_of_an_earlier_release_are_ours(tmp_path):
    for name, output in (("report-0.2.0.html", REPORT), ("format-1.aeromon", MODEL)):
        WRITERS[output](path := shutil.copyfile(STORED / name, tmp_path / name), 0)
        assert path.read_bytes() != (STORED / name).read_bytes()


@each_output
def test_our_own_file_is_spared_if_it_was_named_as_an_input_but_not_if_it_was_only_found(output, tmp_path):
    WRITERS[output](path := tmp_path / "out", 0)
    (tmp_path / "link").symlink_to(path)
    assert "an input" in refusal(require_writable, path, output, ["missing", tmp_path / "link"], force=True)
    assert refusal(require_writable, path, output, found=[path]) is None


@each_output
def test_a_folder_and_a_missing_folder_are_refused(output, tmp_path):
    assert "a folder" in refusal(require_writable, tmp_path, output, force=True)
    assert "no folder" in refusal(require_writable, tmp_path / "no/out", output)


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("simulate eha --seconds -1 --out out/a.csv", "a.csv"),
        ("inject missing --fault bias --channel a --onset 1 --out out/a.csv", "a.csv"),
        ("replay missing --report out/a.html", "a.html"),
        ("fit missing --out out/a.aeromon", "a.aeromon"),
        ("train eha --out out/a.aeromon", "a.aeromon a.aeromon.checkpoint"),
        ("evaluate eha missing --out out", "scores.json confusion.png calibration.png"),
        ("search eha --out out", "best.json front.png settings.json trials.jsonl"),
        ("compare actuator --out out", "comparison.json figures.json pso/settings.json mspso/trials.jsonl"),
        ("compare engine --out out", "paper-curve/trials.jsonl unseen-map-with-residuals/settings.json"),
        ("bench --case gadf --out out", "bench.txt bench.json bench.png"),
    ],
)
def test_every_command_refuses_a_users_file_before_its_work(line, names, here):
    for name in names.split():
        (path := Path("out", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text('{"mine": 1}')
        before, refused = contents(here), refusal(command, line)
        assert refused.startswith(f"{path}: ") and "--force" in refused and contents(here) == before
        path.unlink()


@pytest.mark.parametrize(
    "line",
    [
        "simulate engine --seconds 1 --out mine",
        "inject logs/a.csv --fault bias --channel EGT1 --onset 9 --out mine",
        "replay logs --backend cpu --report mine",
    ],
)
def test_force_replaces_a_users_file_and_the_same_command_then_needs_none(line, here):
    Path("mine").write_text(mine := "time,x\n0.0,1.5\n1.0,2.5\n")  # in the layout of our own CSV
    assert "--force" in refusal(command, line) and Path("mine").read_text() == mine
    command(f"{line} --force")
    assert Path("mine").read_text() != mine and refusal(command, line) is None


@pytest.mark.parametrize(
    "line",
    [
        "inject logs/a.csv --fault bias --channel EGT1 --onset 9 --out logs/a.csv",
        "replay logs --report logs/a.csv",
        "fit logs --out logs/a.csv",
        "train logs --out logs/a.csv",
        "train generic --flights logs --out logs/a.csv",
        "train eha --params logs/a.csv --out logs/a.csv",
        "train table.csv --out runs/friction/1.csv",
    ],
)
def test_not_even_force_replaces_an_input(line, here):
    logs = sorted(save_runs(Path("runs")).glob("*/*.csv"))
    Path("table.csv").write_text("file,label\n" + "".join(f"{log},{log.parent.name}\n" for log in logs))
    before = contents(here)
    assert "an input" in refusal(command, f"{line} --force") and contents(here) == before


def test_force_replaces_a_page_that_only_lies_among_the_logs(here):
    Path("logs/index.html").write_text("<html>mine")
    command("replay logs --backend cpu --report logs/index.html --force")
    assert REPORT.recognises(Path("logs/index.html"))


def test_force_replaces_only_the_results_in_a_folder_and_a_second_run_needs_none(here):
    for name in ("bench.txt", "bench.json", "bench.png", "notes.txt"):
        Path(name).write_text("mine")
    for force in ("--force", ""):
        command(f"bench --case pgse-curve --part race --seconds 0 --out . {force}")
    assert json.loads(Path("bench.json").read_text())["results"] and Path("notes.txt").read_text() == "mine"
