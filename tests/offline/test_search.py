import json
import math
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch

from aeromon.edge.backends.encode import encode
from aeromon.edge.bundle import save_bundle
from aeromon.edge.bundle.encoders import Gadf, PgseMap
from aeromon.offline.design import Architecture, Blueprint, BranchDesign, ConvDesign, Schedule
from aeromon.offline.export import export
from aeromon.offline.networks import Classifier
from aeromon.offline.recipes import eha
from aeromon.offline.search.cost import Cost, network_cost, weights_within
from aeromon.offline.search.dataset import shared_windows
from aeromon.offline.search.front import front
from aeromon.offline.search.hyperparameters import (
    PAPER_FCNN,
    Fcnn,
    MapCnn,
    apply,
    load_hyperparameters,
    paper_blueprint,
    to_json,
)
from aeromon.offline.search.journal import Journal, open_journal
from aeromon.offline.search.loop import in_process, run_search
from aeromon.offline.search.objective import NetworkTrial, with_scales
from aeromon.offline.search.ranges import COMPACT_FCNN_RANGES, PAPER_FCNN_RANGES, compact_ranges
from aeromon.offline.search.results import Result, Score, best, infeasible
from aeromon.offline.swarm.pso import SwarmSettings
from aeromon.offline.swarm.space import Choice, decode
from aeromon.offline.tasks import shipped_task
from aeromon.offline.training import fit, predict
from aeromon.offline.windows import Windows
from aeromon.stream.errors import InputError
from tests import reference

SPACE = {"x": Choice(range(30)), "y": Choice(range(30))}
SWARM = SwarmSettings(5, 6, seed=3)
SMALL = Gadf(32, 1, 16, (0,), (1,))
SMALL_FCNN = Fcnn(4, 0, 0, 4, 0, 3, 3, 3, 4, 3, "relu", "relu", "none", 8, "relu", "adam", 0.01, 0.1, 16)
SMALL_BLUEPRINT = SMALL_FCNN.applied_to(paper_blueprint(SMALL, 2))
MAP_BLUEPRINT = Blueprint(
    PgseMap(4, 16, 4, 2),
    2,
    Architecture(
        tuple(BranchDesign(name, (ConvDesign(8, 3, padding=1),) * 3) for name in ("map", "trend")), (16,)
    ),
    Schedule(1, 1, 1, 1, 1),
)


def hill(values, bars):
    if values["x"] < 5:
        return infeasible("x is small")
    height = -math.hypot(values["x"] - 20, values["y"] - 7)
    if bars and height - 1 < bars[0]:
        return Score(height - 1, "stopped", (height - 1,))
    return Score(height, curve=(height - 1, height), accuracy=0.5, cost=Cost(1, 2))


def two_levels(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=128).astype(np.int8)
    inputs = {name: rng.normal(size=(128, *shape)).astype(np.float32) for name, shape in SMALL.shapes.items()}
    inputs["signal"] += 2 * labels[:, None, None]
    return Windows(inputs, labels)


def test_the_order_in_which_trials_finish_changes_nothing():
    def backwards(trials, bars):
        return reversed(list(in_process(hill)(trials, bars)))

    results = run_search(SPACE, in_process(hill), SWARM)
    assert results == run_search(SPACE, backwards, SWARM)
    assert {result.score.state for result in results} == {"finished", "stopped", "infeasible"}
    assert all(r.score.state != "stopped" for r in run_search(SPACE, in_process(hill), SWARM, prune=False))


def test_the_start_is_tried_as_it_is_and_nothing_worse_is_returned():
    results = run_search(
        {"x": Choice(range(5, 10)), "y": SPACE["y"]}, in_process(hill), SWARM, start={"x": 20, "y": 7}
    )
    assert best(results) is results[0] and results[0].values == {"x": 20, "y": 7}


@pytest.mark.parametrize("survived", [1, 5, 12])
def test_a_killed_search_runs_no_trial_twice_and_ends_as_an_unbroken_one(tmp_path, survived):
    ran = []

    def mortal(values, bars):
        if len(ran) == survived and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            raise KeyboardInterrupt
        ran.append(repr(values))
        return hill(values, bars)

    with pytest.raises(KeyboardInterrupt):
        run_search(SPACE, in_process(mortal), SWARM, journal=Journal(tmp_path))
    with (tmp_path / "trials.jsonl").open("a") as file:
        file.write('{"iteration": 9, "parti')
    results = run_search(SPACE, in_process(mortal), SWARM, journal=Journal(tmp_path))
    assert results == run_search(SPACE, in_process(hill), SWARM)
    assert len(ran) == len(set(ran))
    assert len(Journal(tmp_path).read()) == 30


def test_a_search_that_an_earlier_release_began_resumes_without_force(tmp_path):
    results = run_search(SPACE, in_process(hill), SWARM, journal=Journal(tmp_path))
    settings = json.loads((path := tmp_path / "settings.json").read_text())
    del settings["made_by"]
    path.write_text(json.dumps(settings, indent=1))
    assert run_search(SPACE, in_process(None), SWARM, journal=Journal(tmp_path)) == results


def test_a_folder_of_other_settings_or_damaged_or_in_use_is_refused(tmp_path):
    with open_journal(tmp_path) as journal:
        run_search(SPACE, in_process(hill), SWARM, journal=journal)
        with pytest.raises(InputError, match="another search is running"), open_journal(tmp_path):
            pass
        with pytest.raises(InputError, match=r"other settings \(seed 3\)"):
            run_search(SPACE, in_process(hill), replace(SWARM, seed=4), journal=journal)
        (trials := tmp_path / "trials.jsonl").write_text(trials.read_text() + "[]\n")
        with pytest.raises(InputError, match="damaged"):
            run_search(SPACE, in_process(hill), SWARM, journal=journal)
    with pytest.raises(InputError, match="cannot keep a search"), open_journal(tmp_path / "trials.jsonl"):
        pass


def test_a_search_with_nothing_feasible_says_why():
    with pytest.raises(InputError, match="too big"):
        best(run_search(SPACE, in_process(lambda *_: infeasible("too big")), SWARM))


def test_the_front_keeps_only_finished_trials_that_nothing_beats_in_every_way():
    scores = [(0.9, 10, 10), (0.8, 5, 10), (0.8, 10, 10), (0.85, 20, 5), (0.95, 30, 30)]
    results = [
        Result(0, i, {"i": i}, Score(a, accuracy=a, cost=Cost(*c))) for i, (a, *c) in enumerate(scores)
    ]
    results.append(Result(0, 5, {}, Score(1, "stopped", accuracy=1, cost=Cost(1, 1))))
    assert [result.particle for result in front(results)] == [1, 0, 3, 4]
    assert best(results).particle == 4


def test_the_papers_hyperparameters_give_the_papers_network():
    encoder = Gadf(576, 6, 64, (0,) * 6, (1,) * 6)
    model = Classifier(paper_blueprint(encoder, 7).architecture, encoder.shapes, 7)
    assert model.dense[0].weight.shape == (482, 3614 + 1960)
    assert list(PAPER_FCNN_RANGES) == list(COMPACT_FCNN_RANGES) == list(asdict(PAPER_FCNN))
    assert len(PAPER_FCNN_RANGES) == 19


def test_a_recipes_own_hyperparameters_leave_it_as_it_is():
    recipe = eha.recipe(0)
    assert apply(Fcnn.of(recipe.blueprint), recipe).blueprint == recipe.blueprint
    assert MapCnn.of(MAP_BLUEPRINT).applied_to(MAP_BLUEPRINT) == MAP_BLUEPRINT


def test_every_hyperparameter_reaches_the_design_and_the_stride_stays():
    rng, own = np.random.default_rng(0), eha.recipe(0).blueprint
    for kind, blueprint, space in ((Fcnn, own, PAPER_FCNN_RANGES), (MapCnn, MAP_BLUEPRINT, None)):
        space = space or compact_ranges(blueprint.encoder)
        for _ in range(5):
            chosen = kind(**decode(space, rng.random(len(space))))
            changed = chosen.applied_to(blueprint)
            assert kind.of(changed) == chosen
            strides = (b.architecture.branches[0].convs[0].stride for b in (changed, blueprint))
            assert len(set(strides)) == 1


@pytest.mark.parametrize("flatten", ["none", "relu", "sigmoid", "tanh"])
def test_the_folded_network_agrees_with_pytorch_and_costs_what_was_counted(flatten):
    blueprint = replace(SMALL_FCNN, flatten_activation=flatten, image_activation="tanh").applied_to(
        SMALL_BLUEPRINT
    )
    model, windows = Classifier(blueprint.architecture, SMALL.shapes, 2), two_levels(0).select(slice(4))
    network = model.fold()
    assert reference.classify(network, windows.inputs) == pytest.approx(predict(model, windows), abs=1e-5)
    layers = [*network.head, *(conv for branch in network.branches for conv in branch.convs)]
    assert network_cost(blueprint).weights == sum(layer.weight.size + layer.bias.size for layer in layers)


def test_multiply_adds_are_counted_layer_by_layer():
    signal, image, dense = 29 * 4 * 4, 14 * 14 * 4 * 9, (15 * 4 + 7 * 7 * 4) * 8 + 8 * 2
    assert network_cost(SMALL_BLUEPRINT).multiply_adds == signal + image + dense


def test_a_network_with_as_many_weights_as_are_allowed_makes_a_bundle_under_the_limit(tmp_path):
    recipe = eha.recipe(0)
    wider = (replace(Fcnn.of(recipe.blueprint), hidden=n) for n in range(4096, 0, -8))
    room = weights_within(1e6, recipe)
    recipe = next(r for r in (apply(h, recipe) for h in wider) if network_cost(r.blueprint).weights <= room)
    model = Classifier(recipe.architecture, recipe.manifest.encoder.shapes, recipe.blueprint.classes)
    save_bundle(export(recipe, model), tmp_path / "model")
    assert 0.75e6 < (tmp_path / "model").stat().st_size <= 1e6


def test_hyperparameters_come_back_from_their_file(tmp_path):
    (tmp_path / "best.json").write_text(json.dumps(to_json(PAPER_FCNN) | {"note": 1}))
    assert load_hyperparameters(tmp_path / "best.json") == PAPER_FCNN


@pytest.mark.parametrize(
    "change", [{"hidden": 1.5}, {"hidden": True}, {"batch": 0}, {"dropout": 1}, {"learning_rate": math.nan},
               {"optimiser": "lion"}, {"optimiser": []}, {"colour": 1}],
)  # fmt: skip
def test_a_wrong_hyperparameter_is_named(tmp_path, change):
    (tmp_path / "f.json").write_text(
        json.dumps({"method": "fcnn", "hyperparameters": asdict(PAPER_FCNN) | change})
    )
    with pytest.raises(InputError, match=rf"f\.json.*{next(iter(change))}"):
        load_hyperparameters(tmp_path / "f.json")


@pytest.mark.parametrize(
    "content", [None, b"\xff\x00\x01", b"[]", b'{"hyperparameters": {}, "method": "fcnn"}']
)
def test_a_file_that_holds_no_hyperparameters_is_refused(tmp_path, content):
    if content:
        (tmp_path / "f.json").write_bytes(content)
    with pytest.raises(InputError, match=r"f\.json"):
        load_hyperparameters(tmp_path / "f.json")


def test_hyperparameters_that_do_not_suit_the_recipe_are_refused():
    with pytest.raises(InputError, match="for the PGSE map"):
        apply(MapCnn.of(MAP_BLUEPRINT), eha.recipe(0))
    with pytest.raises(InputError, match="larger than its input"):
        apply(replace(PAPER_FCNN, image_kernel_1=500), eha.recipe(0))


@pytest.mark.parametrize("scales", [1, 3, 5])
def test_a_map_cut_to_fewer_scales_is_the_one_that_the_kernel_gives(scales):
    ring = np.random.default_rng(0).normal(size=(400, 4)).cumsum(axis=0).astype(np.float32)
    ring[:, 1] = 3
    ends, widest = np.array([200, 400]), PgseMap(4, 16, 6, 2)
    halved = {name: values.astype(np.float16) for name, values in encode(widest, ring, ends).items()}
    cut = with_scales(Windows(halved, np.zeros(4, np.int8)), scales)
    for name, expected in encode(replace(widest, scales=scales), ring, ends).items():
        np.testing.assert_allclose(cut.inputs[name], expected, rtol=2e-3, atol=5e-3)


def test_validation_windows_come_from_the_tasks_validation_runs_alone():
    task, recipe = shipped_task("eha"), eha.recipe(0)
    run = next(task.examples(recipe, 1))

    def labelled(label):
        return replace(run, labels=np.full_like(run.labels, label))

    task = replace(task, examples=lambda *_: map(labelled, (1, 2)))
    training, validation = shared_windows(task, replace(recipe, draw=lambda _: labelled(3)), 40)
    assert (len(training), set(training.labels), set(validation.labels)) == (40, {3}, {1, 2})
    with pytest.raises(InputError, match="no labelled windows"):
        short = replace(run, samples=run.samples[:100], labels=run.labels[:100])
        shared_windows(task, replace(recipe, draw=lambda _: short), 40)


@pytest.mark.parametrize("optimiser", ["adam", "adagrad", "sgd"])
def test_a_trial_learns_with_each_optimiser_and_repeats_exactly(optimiser):
    trial = NetworkTrial(SMALL_BLUEPRINT, two_levels(0), two_levels(1), 640)
    values = asdict(replace(SMALL_FCNN, optimiser=optimiser, learning_rate=0.03))
    score = trial(values)
    assert score.accuracy > 0.9 and score.fitness == pytest.approx(score.accuracy)
    torch.rand(3)
    assert trial(values) == score


def test_a_trial_below_the_bar_stops_at_that_check():
    trial = NetworkTrial(SMALL_BLUEPRINT, two_levels(0), two_levels(1), 128)
    score = trial(asdict(SMALL_FCNN), (0, 2, 0, 0))
    assert (score.state, len(score.curve)) == ("stopped", 2)


def test_what_cannot_fly_is_infeasible_without_training():
    trial = NetworkTrial(SMALL_BLUEPRINT, None, None, 128, max_weights=5000, max_multiply_adds=12_000)
    for change, why in (
        ({"signal_kernel_1": 33}, "larger"),
        ({"hidden": 64}, "weights"),
        ({"image_kernel_1": 6}, "multiply"),
    ):
        score = trial(asdict(SMALL_FCNN) | change)
        assert score.state == "infeasible" and why in score.why


def test_fitness_charges_for_cost_in_proportion_to_the_error():
    trial = NetworkTrial(SMALL_BLUEPRINT, None, None, 128, cost_weight=0.1)
    own = network_cost(SMALL_BLUEPRINT)
    double = Cost(2 * own.multiply_adds, 2 * own.weights)
    assert trial.fitness(0.9, own) == pytest.approx(0.9)
    assert trial.fitness(0.905, double) < 0.9 < trial.fitness(0.91, double)
    assert trial.fitness(1, double) < trial.fitness(1, own)


def test_fit_trains_any_module_on_exactly_its_budget_of_samples():
    class Mean(torch.nn.Linear):
        shown = 0

        def forward(self, inputs):
            self.shown += len(inputs["signal"]) * self.training
            return super().forward(inputs["signal"].mean(2))

    model = Mean(1, 2)
    schedule = Schedule(rounds=1, runs=1, ends=1, epochs=5, healthy_share=1, batch=16, learning_rate=0.3)
    fit(model, two_levels(0), schedule, samples=300, stop=lambda epochs: epochs == 3)
    assert (predict(model, two_levels(1)).argmax(axis=1) == two_levels(1).labels).mean() > 0.9
    assert model.shown == 900
