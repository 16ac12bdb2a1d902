import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from aeromon.bench.command import bench
from aeromon.edge.bundle import save_bundle
from aeromon.stream.errors import InputError
from tests.kernels.cases import random_bundle
from tests.kernels.tools import need


@pytest.fixture(autouse=True)
def elsewhere(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def test_json_is_one_object_with_every_batch_and_writes_no_file(capsys, tmp_path):
    need("onnxruntime")
    bench(as_json=True, case=["eha"], part=["race"], seconds=0)
    report = json.loads(capsys.readouterr().out)
    assert report["machine"]["processor"] and "numba" in report["machine"]["versions"]
    assert {(r["case"], r["batch"], r["contender"]) for r in report["results"]} >= {
        (case, batch, contender)
        for case, batch in (("eha", 1), ("eha", 8), ("eha", 64), ("eha-cold", 1))
        for contender in ("aeromon-cpu", "numpy-onnxruntime")
    }
    assert all(0 < r["p50_us"] <= r["p99_us"] and r["calls"] for r in report["results"])
    assert report["targets"] and "--backend" in report["advice"] and not list(tmp_path.iterdir())


def test_any_models_file_is_a_case_and_the_tables_json_and_plot_are_written(capsys, tmp_path):
    need("matplotlib")
    save_bundle(random_bundle(0), tmp_path / "own.aeromon")
    bench(case=["own.aeromon"], part=["race"], seconds=0)
    folder = tmp_path / "bench-results"
    assert (folder / "bench.txt").read_text() == capsys.readouterr().out
    assert json.loads((folder / "bench.json").read_text())["results"][0]["case"] == "own.aeromon"
    assert (folder / "bench.png").read_bytes().startswith(b"\x89PNG")


def test_a_usual_folder_that_cannot_be_made_costs_only_the_files(capsys, caplog, tmp_path):
    (tmp_path / "bench-results").write_text("someone's file")
    bench(case=["pgse-curve"], seconds=0)
    assert "aeromon-cpu" in capsys.readouterr().out and "only printed" in caplog.text


def test_on_a_machine_with_few_packages_it_runs_and_lists_what_is_missing(tmp_path):
    absent = "zmq mcap aiohttp pandas pyts torch onnxruntime matplotlib threadpoolctl typer rich cupy pycuda"
    code = f"""
import pathlib, sys
sys.modules.update(dict.fromkeys({absent.split()}))
from aeromon.bench import gpu_check
cases = list(map(gpu_check.load_case, ["eha", "generic"]))
gpu_check.save(gpu_check.run(cases, seconds=0), pathlib.Path())
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    report = json.loads((tmp_path / "bench.json").read_text())
    reasons = {missing["contender"]: missing["reason"] for missing in report["missing"]}
    assert {result["contender"] for result in report["results"]} == {"aeromon-cpu"} and report["stages"]
    assert reasons["numpy-onnxruntime"] == "onnxruntime is not installed"
    assert reasons["daemon on cpu"] == reasons["sources on one core"] == "zmq is not installed"


@pytest.mark.parametrize(
    "options",
    [
        {"case": ["ehaa"]},
        {"part": ["all"]},
        {"seconds": float("nan")},
        {"seconds": -1},
        {"out": Path(__file__) / "results"},
    ],
)
def test_a_bad_option_is_an_input_error(options):
    with pytest.raises(InputError):
        bench(**options)


def test_gpu_check_fails_without_a_gpu_and_leaves_no_old_results(tmp_path, pytestconfig):
    (tmp_path / "bench.json").write_text('{"made_by": "aeromon"}')
    done = subprocess.run(
        [sys.executable, "-m", "aeromon.bench.gpu_check", tmp_path],
        cwd=pytestconfig.rootpath,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and "no GPU to check" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["doctor.txt"]
    assert "backend cpu" in (tmp_path / "doctor.txt").read_text()
