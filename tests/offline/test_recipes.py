from dataclasses import replace

import numpy as np
import pytest

from aeromon.edge.catalog import Catalog
from aeromon.edge.events import Scores
from aeromon.edge.monitor import Monitor
from aeromon.offline import training
from aeromon.offline.aircraft.machine import Run
from aeromon.offline.design import IGNORED, Example
from aeromon.offline.export import export
from aeromon.offline.generic.labels import CLASSES
from aeromon.offline.generic.spoiling import spoil
from aeromon.offline.recipes import eha
from aeromon.offline.tasks import shipped_task
from aeromon.offline.windows import Windows, condition, encode
from aeromon.stream.block import Block
from aeromon.stream.channels.layout import layout_of


def tiny(recipe, rounds=2):
    return replace(recipe, schedule=replace(recipe.schedule, rounds=rounds, runs=3, ends=8, epochs=1))


@pytest.mark.parametrize("name", ["eha", "generic"])
def test_the_monitor_gives_what_the_network_gave_in_training(name, request):
    flights = request.getfixturevalue("recordings") if name == "generic" else None
    recipe = replace(tiny(shipped_task(name, flights).recipe(1)), rarity=())
    model = training.train(recipe)
    drawn = recipe.draw(np.random.default_rng(2))
    example = Example(drawn.channels, drawn.samples, drawn.labels, dt=0.01)
    # Alarms change what a conditioner learns, and an example has its own, so the monitor must raise none.
    bundle = export(recipe, model)
    deaf = replace(bundle.manifest.alarms, raise_at=(1e9,) * len(bundle.manifest.classes))
    bundle = replace(bundle, manifest=replace(bundle.manifest, alarms=deaf))
    monitor = Monitor(Catalog([bundle], "cpu"), scores=True)
    events = monitor.feed(Block("run", 0, 0.01, example.channels, example.samples))
    scores = [e for e in events if isinstance(e, Scores) and e.model == name and len(e.times)]
    ends = np.round(100 * np.concatenate([batch.times for batch in scores])).astype(int) + 1
    inputs = encode(
        recipe.manifest.encoder, condition(recipe, example)[0], ends + recipe.manifest.encoder.span
    )
    trained = training.predict(model, Windows(inputs, np.zeros(len(next(iter(inputs.values()))))))
    monitored = np.concatenate([batch.probabilities for batch in scores]).reshape(trained.shape)
    assert len(ends) > 20 and np.abs(monitored - trained).max() < 1e-4


def test_a_killed_training_resumes_to_the_same_network(tmp_path):
    recipe, drawn = tiny(eha.recipe(1)), []

    def draw_until_killed(rng):
        drawn.append(None)
        if len(drawn) == 5:
            raise KeyboardInterrupt
        return recipe.draw(rng)

    with pytest.raises(KeyboardInterrupt):
        training.train(replace(recipe, draw=draw_until_killed), tmp_path / "checkpoint")
    resumed = training.train(replace(recipe, draw=draw_until_killed), tmp_path / "checkpoint")
    assert len(drawn) == 5 + 3
    assert export(recipe, resumed).onnx == export(recipe, training.train(recipe)).onnx


def test_spoiling_labels_a_fault_only_where_it_has_changed_the_channel():
    rng = np.random.default_rng(0)
    healthy = (100 + 30 * np.sin(np.arange(900) / 80)[:, None] + rng.normal(0, 0.3, (900, 4))).astype("f")
    seen, names = set(), ("a1", "a2", "a3", "b")
    for _ in range(100):
        example = spoil(names, layout_of(names), Run(healthy), 1.0, False, 128, rng)
        changed_yet = np.maximum.accumulate(example.samples != healthy)
        assert not (example.labels[~changed_yet] > 0).any()
        seen |= set(np.unique(example.labels).tolist())
    assert seen == {IGNORED, *range(len(CLASSES))}
