import json
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from aeromon.bench.cases import CASES, case_of, load_case, paper_fcnn
from aeromon.bench.command import bench
from aeromon.bench.numpy_encoders import NumpyGadf, NumpyPgseMap
from aeromon.bench.race import CHECKED_HOPS, LEAST_HOPS, race, run
from aeromon.edge.encoders import Gadf
from aeromon.stream.errors import InputError
from tests import reference
from tests.kernels.cases import random_bundle, random_encoder, random_width, ring_of, samples
from tests.kernels.tools import need


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)


@pytest.mark.parametrize("seed", range(12))
def test_the_numpy_encoders_match_the_reference_as_their_rings_move(seed):
    rng = np.random.default_rng(seed)
    encoder = random_encoder(rng)
    encode = NumpyGadf(encoder) if isinstance(encoder, Gadf) else NumpyPgseMap(encoder)
    shape = encoder.span + 50, random_width(rng, encoder)
    rings = [ring_of(samples(rng, shape)) for _ in range(2)]
    for move in (0, encoder.stride, 3 * encoder.stride, 3 * encoder.stride + 1, 0):
        windows = [(ring, encoder.span + move) for ring in rings]
        expected = reference.encode(encoder, [ring.window(end, encoder.span) for ring, end in windows])
        for name, values in encode(windows).items():
            assert values.dtype == np.float32
            assert_allclose(values, expected[name], atol=1e-5)


def test_paper_fcnn_has_the_papers_sizes():
    assert [dense.weight.shape for dense in paper_fcnn().network.head] == [(482, 5574), (7, 482)]


@pytest.mark.parametrize("name", CASES)
def test_every_case_runs_with_equal_outputs(name):
    need("onnxruntime")
    results, missing = run([load_case(name)], [2], seconds=0)
    assert [result.contender for result in results] == ["aeromon-cpu", "numpy-onnxruntime"]
    assert {(m.contender, m.reason) for m in missing} == {
        ("aeromon-cuda", "CuPy is not installed"),
        ("aeromon-tensorrt", "CuPy is not installed"),
    }


def test_contenders_take_turns_on_the_same_windows_as_each_source_moves_one_hop():
    case, calls = case_of(random_bundle(0)), []

    def contender(name):
        def classify(windows):
            calls.append((name, [end for _, end in windows]))
            return np.zeros(1)

        return SimpleNamespace(classify=classify)

    race(case, {name: contender(name) for name in "ab"}, batch=3, seconds=0)
    assert "".join(name for name, _ in calls) == "ab" * CHECKED_HOPS + "abba" * (LEAST_HOPS // 2)
    assert [ends for _, ends in calls] == [
        [case.encoder.span + i // 2 * case.hop] * 3 for i in range(len(calls))
    ]


@pytest.mark.parametrize("error", [2e-4, np.nan])
def test_a_contender_with_other_outputs_stops_the_benchmark(error):
    right = SimpleNamespace(classify=lambda windows: np.zeros(3))
    wrong = SimpleNamespace(classify=lambda windows: np.array([0, error, 0]))
    with pytest.raises(InputError, match="wrong and right differ"):
        race(case_of(random_bundle(0)), {"right": right, "wrong": wrong}, batch=1, seconds=0)


def test_json_is_one_object_with_every_batch(capsys):
    need("onnxruntime")
    bench(as_json=True, case=["eha"], seconds=0)
    report = json.loads(capsys.readouterr().out)
    assert report["machine"]["processor"] and "numba" in report["machine"]["versions"]
    assert [(r["case"], r["batch"], r["contender"]) for r in report["results"]] == [
        ("eha", batch, contender)
        for batch in (1, 8, 64)
        for contender in ("aeromon-cpu", "numpy-onnxruntime")
    ]
    assert all(0 < r["p50_us"] <= r["p99_us"] for r in report["results"])


def test_the_table_lists_a_missing_contender_with_the_reason(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    bench(case=["eha"], seconds=0)
    table = capsys.readouterr().out
    assert table.count("aeromon-cpu") == 3
    assert "not run: numpy-onnxruntime on eha: onnxruntime is not installed" in table


@pytest.mark.parametrize("options", [{"case": ["ehaa"]}, {"seconds": float("nan")}, {"seconds": -1}])
def test_a_bad_option_is_an_input_error(options):
    with pytest.raises(InputError):
        bench(**options)


def test_gpu_check_fails_without_a_gpu_and_leaves_no_old_results(tmp_path, pytestconfig):
    (tmp_path / "bench.json").write_text("{}")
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
