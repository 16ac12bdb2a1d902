import json

import numpy as np
import pytest

from aeromon.edge.bundle import load_bundle
from aeromon.edge.events import Alarm
from aeromon.offline.calibration import with_onset_lags
from aeromon.offline.scoring.accuracy import accuracy
from aeromon.offline.scoring.alarms import by_severity, detection, quiet
from aeromon.offline.scoring.evaluation import evaluate
from aeromon.offline.scoring.outcomes import Outcome
from aeromon.offline.scoring.trials import simulated_faults
from aeromon.offline.seeds import scoring_seed, training_seed
from aeromon.stream.simulators.scenario import Fault
from tests.edge.processes import aeromon


def outcome(faults=(), alarms=(), truth=(), answers=(), confidence=0.9):
    truth, answers = (np.array(rows, np.int8).reshape(-1, 2) for rows in (truth, answers))
    raised = tuple(Alarm(0, "s", channel, fault, t - 1, t, None, 1) for channel, fault, t in alarms)
    confidences = np.full(truth.shape, confidence, np.float32)
    return Outcome(tuple(faults), 0.5, 1, raised, ("a", "b"), truth, answers, confidences, np.empty(0))


def test_only_the_right_name_on_the_right_channel_first_counts_as_named():
    bias = [Fault("bias", 10, 0.5, "a")]
    found = detection(
        [
            outcome(bias, [("a", "bias", 12)]),
            outcome(bias, [("a", "drift", 14), ("a", "bias", 20)]),
            outcome(bias, [("b", "bias", 11), ("a", "bias", 19)]),
            outcome(bias, [("a", "bias", 5)]),
        ]
    )
    assert (found.runs, found.named, found.missed, found.repeated, found.stray) == (4, 1, 1, 1, 2)
    assert (found.delay_s, found.onset_error_s) == (4, 3)


def test_faults_are_banded_by_severity():
    bands = by_severity([outcome([Fault("bias", 1, severity, "a")]) for severity in (0.1, 0.2, 0.9, np.nan)])
    assert {band: found.runs for band, found in bands.items()} == {
        "0 to 0.3": 2,
        "0.65 to 1": 1,
        "unknown": 1,
    }


def test_no_false_alarms_still_leaves_a_limit_on_their_rate():
    assert quiet([outcome()] * 100).most_an_hour == pytest.approx(3 / 50, rel=0.01)
    assert quiet([outcome(alarms=[("a", "bias", 1)])] * 4).false_alarms == 4


def test_accuracy_weighs_classes_equally_and_its_interval_comes_from_runs_not_windows():
    def runs(windows):
        faulty = [outcome(truth=[1, 0] * windows, answers=[right, 0] * windows) for right in (1, 1, 1, 0) * 5]
        return [*faulty, *[outcome(truth=[0, 0] * windows, answers=[0, 0] * windows)] * 60]

    short, long = (accuracy(runs(windows), ("normal", "bias")) for windows in (2, 200))
    assert short.confusion == [[280, 0], [10, 30]] and short.balanced.value == short.all_right.value == 0.875
    assert short.by_channel == pytest.approx({"a": 0.875, "b": 1})
    assert long.by_class["bias"] == short.by_class["bias"]
    assert 0.5 <= long.by_class["bias"].low < 0.65 and 0.85 < long.by_class["bias"].high < 1
    assert short.calibration_error == pytest.approx(310 / 320 - 0.9)


def test_training_and_scoring_seeds_never_meet():
    rng = np.random.default_rng(0)
    assert max(scoring_seed(rng) for _ in range(1000)) < 2**32 <= min(training_seed(rng) for _ in range(1000))


def test_onset_lags_are_learned_so_that_onsets_come_out_centred():
    trials = list(simulated_faults("engine", 1, 5))
    dated = evaluate(with_onset_lags(load_bundle("engine"), trials), trials, "cpu")
    assert max(found.onset_error_s for found in dated.by_severity.values()) < 0.1


def test_evaluate_prints_its_scores_and_draws_them(tmp_path):
    for name in ("scores.json", "confusion.png", "calibration.png"):
        (tmp_path / name).write_text("mine")
    options = ("--runs", 1, "--hours", 0.1, "--out", tmp_path, "--force")
    result = aeromon("evaluate", "engine", *options, check=True)
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert (
        f"{scores['accuracy']['balanced']['value']:.1%}" in result.stdout and "false alarm" in result.stdout
    )
    assert sum(band["runs"] for band in scores["by_severity"].values()) == 6 and scores["pairs"]["runs"] == 2
    for picture in ("confusion.png", "calibration.png"):
        assert (tmp_path / picture).read_bytes().startswith(b"\x89PNG")
