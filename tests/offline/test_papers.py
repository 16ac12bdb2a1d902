"""The papers' comparisons: their protocols, their baselines, and the command at its smallest budget."""

import json
import logging
import subprocess
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from typer.testing import CliRunner

from aeromon.edge.cli import build_app
from aeromon.offline.networks import Classifier
from aeromon.offline.papers import actuator_runs, engine_inputs, engine_runs, fixed_ranges, learners
from aeromon.offline.papers.features import actuator_features
from aeromon.offline.papers.minirocket import MiniRocket
from aeromon.offline.papers.results import Figure, Row, findings, share_right
from aeromon.offline.papers.splits import Cuts
from aeromon.offline.scoring.accuracy import Share
from aeromon.offline.seeds import FIRST_TRAINING_SEED
from aeromon.offline.swarm.benchmark import OPTIMISERS
from aeromon.stream.errors import InputError
from aeromon.stream.simulators import actuator
from tests.edge.processes import running

SMALLEST = ("--budget", "0.01")


def compare(*arguments):
    words = ["compare", *map(str, arguments)]
    result = CliRunner().invoke(build_app(words), words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def parts(split):
    return split.train, split.validation, split.test


@pytest.fixture(scope="module")
def overlapping():
    return actuator_runs.paper_split(0, 0.1)


def test_the_actuator_papers_protocol_tests_on_the_runs_that_it_trains_on(overlapping):
    total = sum(map(len, parts(overlapping)))
    assert [round(len(part) / total, 2) for part in parts(overlapping)] == [0.7, 0.1, 0.2]
    assert (
        set(overlapping.test.runs) == set(overlapping.train.runs) and len(set(overlapping.train.runs)) == 25
    )
    assert set(np.bincount(np.concatenate([part.labels for part in parts(overlapping)]))) == {total // 7}
    assert overlapping.train.lanes.shape[1:] == (6, 576)


@pytest.mark.parametrize("runs", [actuator_runs, engine_runs])
def test_unseen_runs_give_windows_to_one_part_only(runs):
    train, validation, test = (set(part.runs) for part in parts(runs.unseen_split(0, 0.02)))
    assert not train & validation
    assert max(test) < FIRST_TRAINING_SEED <= min(train | validation)


def test_a_window_is_moving_when_the_rod_travels_over_20_mm():
    lanes = np.zeros((2, 6, 576), np.float32)
    lanes[:, 0, 300:] = np.array([[0.019], [0.021]]) / 0.25
    assert actuator_runs.moving(Cuts(lanes, np.zeros(2), np.zeros(2))).tolist() == [False, True]


def test_the_actuators_features_name_the_faults_of_new_runs():
    split = actuator_runs.unseen_split(0, 0.05)
    trees = learners.boosted_trees(actuator_features, split.train, 0.1, 0)
    assert share_right(trees.classify(split.test), split.test).value > 0.5


def test_fixed_ranges_keep_a_windows_level_and_size_whatever_is_encoded_with_it(overlapping):
    encoding, window = fixed_ranges.FixedRanges(overlapping.train), overlapping.test.lanes[0]
    together = encoding(np.array([window, 0.8 * window, window + 0.05]))
    for name, (alone,) in encoding(window[None]).items():
        same, smaller, higher = together[name]
        assert same == pytest.approx(alone, abs=1e-4)
        assert min(np.abs(smaller - same).max(), np.abs(higher - same).max()) > 0.02


def test_a_mirrored_window_is_what_the_actuator_does_when_command_and_load_are_reversed():
    unit = actuator.with_fault(actuator.Actuator(), "pump_leak", 0.5)
    commands, load = np.repeat([0.1, -0.05], 100), np.full(200, 800.0)
    run, opposite = (actuator.respond([(0, unit)], s * commands, s * load)[:, :6].T for s in (1, -1))
    both = fixed_ranges.mirrored(Cuts(run[None], np.array([1]), np.array([7])))
    assert both.lanes == pytest.approx(np.array([run, opposite]), abs=1e-3)
    assert (both.labels.tolist(), both.runs.tolist()) == ([1, 1], [7, 7])


def test_the_fcnn_with_fixed_ranges_names_the_faults_of_new_runs_after_a_short_training():
    split, blueprint = actuator_runs.unseen_split(0, 0.1), fixed_ranges.BLUEPRINT
    build = partial(Classifier, blueprint.architecture, blueprint.encoder.shapes, blueprint.classes)
    encoding, windows = fixed_ranges.FixedRanges(split.train), fixed_ranges.mirrored(split.train)
    network = learners.network(build, encoding, windows, 20_000, blueprint.schedule, 0)
    assert share_right(network.classify(split.test), split.test).value > 0.55


@pytest.mark.parametrize(
    "inputs",
    [
        engine_inputs.series,
        engine_inputs.features,
        lambda residuals, x: np.hstack([v.ravel() for v in engine_inputs.pgse_map(residuals, 9, x).values()]),
    ],
)
def test_only_rows_with_residuals_learn_of_the_other_sensors(inputs):
    lanes = np.random.default_rng(0).standard_normal((3, 5, engine_runs.SPAN), np.float32)
    changed = lanes.copy()
    changed[:, [engine_runs.RESIDUAL, engine_runs.SPREAD]] *= 2
    assert np.array_equal(inputs(False, lanes), inputs(False, changed))
    assert not np.array_equal(inputs(True, lanes), inputs(True, changed))


def test_minirocket_finds_a_tone_in_a_channel_of_tiny_units():
    rng = np.random.default_rng(0)
    x, labels = rng.standard_normal((80, 3, 64)), np.array(["quiet", "tone"] * 40)
    x[1::2, 1] += 2 * np.sin(np.arange(64) + rng.uniform(0, 6, (40, 1)))
    x *= np.array([1e6, 1e-6, 0])[:, None]
    assert np.mean(MiniRocket(0).fit(x[:40], labels[:40]).predict(x[40:]) == labels[40:]) > 0.9
    with pytest.raises(InputError, match="at least 9 samples"):
        MiniRocket(0).fit(x[:, :, :8], labels)


def test_more_windows_of_the_same_runs_do_not_narrow_the_interval():
    def share(runs, each):
        run = np.repeat(np.arange(runs), each)
        return share_right(run % 2, Cuts(np.empty((len(run), 0, 0)), np.zeros(len(run), np.int8), run))

    assert share(10, 1) == share(10, 100) and share(10, 1).value == 0.5
    assert share(10, 100).low < 0.3 < 0.4 < share(1000, 1).low


def test_a_baseline_that_beats_the_papers_method_on_the_same_inputs_is_named():
    def row(name, inputs, paper, unseen):
        shares = {"paper": paper, "unseen": unseen}
        figures = {p: Figure(Share(s, s - 0.02, s + 0.02), None, "", 0) for p, s in shares.items()}
        return Row(name, inputs, "", False, figures)

    champion = replace(row("CNN", "own", 0.9, 0.6), champion=True)
    rivals = [row("Trees", "own", 0.9, 0.8), row("GRU", "own", 0.5, 0.61), row("Map", "more", 0.98, 0.98)]
    assert findings([champion, *rivals]) == [
        "Under the paper's protocol, CNN (own, 90.0%) is not beaten.",
        "On unseen runs, CNN (own, 60.0%) is beaten by Trees (80.0%), GRU (61.0%, intervals overlap).",
    ]


def test_the_actuator_comparison_prints_every_method_beside_its_published_figure(tmp_path):
    lines = compare("actuator", *SMALLEST, "--out", tmp_path).splitlines()
    rows = {line.partition("  ")[0]: line for line in reversed(lines)}
    measured = ("1-D only", "2-D only", "FCNN", "PSO-FCNN", "LeNet-5", "GRU", "MiniRocket", "Boosted trees")
    assert all(rows[name].count(" to ") == 2 for name in (*measured, "MSPSO-FCNN"))
    assert all(rows[name].count(" to ") == 2 for name in ("1-D, fixed", "MSPSO-FCNN, fixed"))
    assert "96.86%" in rows["MSPSO-FCNN"] and rows["GoogLeNet"].split()[-3:] == ["95.47%", "not", "run"]
    assert any("MSPSO-FCNN" in line and "is beaten by" in line and "MiniRocket" in line for line in lines)
    pso, mspso = ((tmp_path / name / "trials.jsonl").read_text().splitlines() for name in ("pso", "mspso"))
    assert len(pso) == len(mspso) and pso != mspso


def test_a_killed_comparison_resumes_and_repeats_its_figures(tmp_path, caplog):
    arguments = ("engine", *SMALLEST, "--out", tmp_path)
    with running("compare", *arguments, stderr=subprocess.PIPE) as process:
        assert any("training IPGSE map" in line for line in process.stderr)
        process.kill()
    saved = json.loads((tmp_path / "figures.json").read_text())
    forgotten = saved["figures"].pop("IPGSE + BP (own signal) on unseen runs")
    (tmp_path / "figures.json").write_text(json.dumps(saved))
    with caplog.at_level(logging.INFO, "aeromon"):
        rows = json.loads(compare(*arguments, "--json"))["rows"]
    assert "training IPGSE + CNN" not in caplog.text and caplog.text.count("training IPGSE + BP") == 1
    assert rows[1]["figures"]["unseen"] | {"cpu_s": 0} == forgotten | {"cpu_s": 0}
    assert len(rows) == 10 and all(set(row["figures"]) == {"paper", "unseen"} for row in rows)
    with pytest.raises(InputError, match=r"holds `compare engine --seed 0 --budget 0\.01`"):
        compare(*arguments, "--seed", 1)


def test_the_optimisers_race_over_the_budgets_share_of_seeds():
    races = json.loads(compare("optimisers", *SMALLEST, "--json"))["races"]
    assert {(name, len(errors)) for race in races for name, errors in race["errors"].items()} == {
        (name, 1) for name in OPTIMISERS
    }
    assert races[-1]["function"] == "digits" and races[-1]["errors"]["balanced"][0] < -80


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("turbine",), "turbine"),
        (("engine", "--budget", "0"), "budget runs from"),
        (("actuator", "--budget", "nan"), "budget runs from"),
        (("optimisers", "--budget", "inf"), "budget runs from"),
        (("optimisers", "--seed", "1"), "takes no --seed"),
        (("engine", "--out", "figures.json"), "figures.json: cannot keep"),
        (("engine", "--out", "."), "figures.json: is not marked.*--force"),
    ],
)
def test_bad_input_is_refused_before_any_training(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "figures.json").write_text("[]")
    with pytest.raises(InputError, match=message):
        compare(*arguments)
