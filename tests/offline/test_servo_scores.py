"""Making and scoring the model of a servo."""

import json
from dataclasses import replace

import numpy as np
import pytest

from aeromon.edge.bundle import load_bundle
from aeromon.offline.design import IGNORED
from aeromon.offline.recipes.servo import recipe
from aeromon.offline.servos.recorded import score_recorded
from aeromon.offline.servos.scoring import Examiner
from aeromon.offline.windows import condition
from tests.edge.processes import aeromon


def test_the_shipped_model_is_the_recipes():
    shipped = load_bundle("servo").manifest
    assert replace(shipped, command="", scores={}) == recipe(shipped.seed).manifest


def test_training_runs_are_labelled_only_where_a_trouble_shows():
    made, rng, seen = recipe(0), np.random.default_rng(0), set()
    for _ in range(25):
        ring, _, labels = condition(made, made.draw(rng))
        own = labels[labels != IGNORED]
        assert np.isfinite(ring).all() and (np.diff(own) >= 0).all()
        seen.update(own.tolist())
    assert len(seen) > 5


def test_evaluate_scores_simulated_servos_of_the_kind_left_out():
    (scores,) = json.loads(aeromon("evaluate", "servos", "--runs", "2", "--hours", "0.3", "--json").stdout)[
        "scores"
    ]
    assert "pneumatic" in scores["title"] and scores["overall"]["runs"] == 14
    assert scores["overall"]["found"] >= 12 and scores["healthy_hours"] == pytest.approx(1 / 3)


def test_cranfields_dry_screw_is_found_with_healthy_tests_held_out(recordings, tmp_path):
    (tmp_path / "cranfield-ema").mkdir()
    for name in ("normal", "lackLubrication1"):
        file = f"cranfield-ema/{name}.csv.xz"
        (tmp_path / file).write_bytes((recordings / file).read_bytes())
    scores = next(score_recorded(Examiner(load_bundle("servo"), "cpu"), tmp_path))
    assert scores.healthy_runs == 30 and scores.false_alarms == 0 and scores.overall.found >= 27


def test_cranfields_spalling_is_found_though_it_hardly_changes_the_current(recordings):
    examiner = Examiner(load_bundle("servo"), "cpu")
    every = score_recorded(examiner, recordings, lambda name: name.startswith("spalling5"))
    assert next(every).by_cause["spalling"].found >= 27
