import sys
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from aeromon.bench import limits
from aeromon.bench.cases import CASES, case_of, load_case, paper_fcnn, with_cold
from aeromon.bench.contenders import contenders_of
from aeromon.bench.library_encoders import library_encoder
from aeromon.bench.numpy_encoders import numpy_encoder
from aeromon.bench.race import CHECKED_HOPS, LEAST_CALLS, race
from aeromon.bench.results import Report, Spread
from aeromon.bench.suite import run
from aeromon.edge.bundle.encoders import Gadf
from aeromon.kernels.target import LANES
from tests import reference
from tests.bench.moving import assert_like_the_reference
from tests.kernels.cases import random_bundle, ring_of, samples
from tests.kernels.tools import need


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("make", [numpy_encoder, library_encoder])
def test_the_peers_encoders_match_the_reference_as_their_rings_move(make, seed):
    need("pyts")
    assert_like_the_reference(seed, lambda encoder, _: make(encoder), with_network=False)


def test_numpys_gadf_is_right_after_its_lines_have_been_moved_back():
    encoder = Gadf(20, 3, 5, (-1.0, -2.0), (1.0, 1.0))
    encode, ring = numpy_encoder(encoder), ring_of(samples(np.random.default_rng(0), (200, 3)))
    for end in range(20, 200, 7):
        expected = reference.encode(encoder, [ring.window(end, 20)])
        for name, values in encode([(ring, end)]).items():
            np.testing.assert_allclose(values, expected[name], atol=1e-5)


def test_paper_fcnn_has_the_papers_sizes():
    network = paper_fcnn().network
    assert [dense.weight.shape for dense in network.head] == [(482, 5574), (7, 482)]
    line = 18 * 6 * 11 * 566 + 26 * 18 * 7 * 277
    image = 22 * 6 * 9 * 62**2 + 28 * 22 * 9 * 29**2 + 40 * 28 * 4 * 14**2
    assert limits.multiply_adds(network) == line + image + 482 * (5574 + 7)


def test_the_peak_loop_does_every_multiply_add_that_it_is_credited_with():
    vectors = np.zeros((limits.CHAINS + 2, LANES), np.float32)
    vectors[0], vectors[1] = 2, np.arange(LANES)
    limits.multiply_add(vectors, 10)
    assert (vectors[2:] == (2**10 - 1) * np.arange(LANES)).all()


@pytest.mark.parametrize("name", CASES)
def test_in_every_case_each_contender_agrees_or_is_listed_for_want_of_a_gpu(name, monkeypatch):
    need("onnxruntime"), need("pyts")
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setitem(sys.modules, "pycuda.autoprimaryctx", None)
    monkeypatch.setattr(need("torch").cuda, "is_available", lambda: False)
    case = load_case(name)
    report = run([replace(case, batches=(2,) if case.network else (1,))], ["race"], seconds=0)
    reasons = {missing.contender: missing.reason for missing in report.missing}
    ran = [contender for contender in contenders_of(case) if contender not in reasons]
    assert len(ran) == (2 if name == "pgse-curve" else 3) and ran[0] == "aeromon-cpu"
    assert [(r.case, r.contender) for r in report.results] == [
        (v.name, c) for v in with_cold(case) for c in ran
    ]
    assert set(reasons.values()) <= {
        "CuPy is not installed",
        "PyTorch finds no GPU",
        "pycuda is not installed",
    }


def watched(case, batch):
    """What each of two contenders was given, in order."""
    calls = []

    def contender(name):
        def classify(windows):
            calls.append(
                (name, [end for _, end in windows], [ring.window(end, 1).tolist() for ring, end in windows])
            )
            return np.zeros(1)

        return classify

    race(case, {name: contender(name) for name in "ab"}, batch, 0, Report({}))
    return calls


def test_contenders_are_checked_and_then_take_turns_on_the_same_windows_a_hop_apart():
    case = case_of(random_bundle(0))
    calls = watched(case, batch=3)
    names = "".join(name for name, *_ in calls)
    assert names.startswith("a" * CHECKED_HOPS + "b" * CHECKED_HOPS + "ab")
    first, second = ([given for name, *given in calls if name == who] for who in "ab")
    assert first == second
    assert [ends for ends, _ in first] == [
        [case.encoder.span + i * case.hop] * 3 for i in range(CHECKED_HOPS + LEAST_CALLS)
    ]


@pytest.mark.parametrize("name", ["eha", "engine", "pgse-map"])
def test_the_windows_of_a_cold_case_share_no_row(name):
    _, cold = with_cold(load_case(name))
    ends = [end for who, (end,), _ in watched(cold, batch=1) if who == "a"]
    assert cold.name == f"{name}-cold" and all(b - a >= cold.encoder.span for a, b in pairwise(ends))


@pytest.mark.parametrize("error", [2e-4, np.nan])
@pytest.mark.parametrize("hop", range(CHECKED_HOPS))
def test_a_contender_that_is_wrong_on_any_checked_hop_is_refused_and_never_timed(error, hop):
    errors, report = iter([0] * hop + [error] + [0] * 99), Report({})
    contenders = {"right": lambda _: np.zeros(3), "wrong": lambda _: np.array([0, next(errors), 0])}
    race(case_of(random_bundle(0)), contenders, 1, 0, report)
    ((result,), (missing,)) = report.results, report.missing
    assert (result.contender, missing.contender, missing.refused) == ("right", "wrong", True)
    assert "differs from right" in missing.reason


def test_a_percentile_of_too_few_samples_is_the_next_time_up():
    assert Spread.of(np.arange(1, 201) / 1e6) == Spread(200, 101, 199, 200, 200)
