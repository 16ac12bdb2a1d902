import json
import zipfile
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from aeromon.edge.bundle import SHIPPED, load_bundle, save_bundle
from aeromon.edge.bundle.airframe import Airframe, FittedGroup
from aeromon.edge.catalog import Catalog, Model
from aeromon.edge.events import Scores
from aeromon.edge.monitor import Monitor
from aeromon.edge.monitor.warm_up import warm_up
from aeromon.stream.block import Block
from aeromon.stream.errors import InputError


def shipped(name):
    return files("aeromon.edge.models") / f"{name}.aeromon"


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_bundle_is_small_names_its_command_and_saves_to_the_same_content(name, tmp_path):
    bundle = load_bundle(name)
    assert len(shipped(name).read_bytes()) <= 1_000_000
    assert bundle.manifest.command.startswith(f"aeromon train {name} ")
    save_bundle(bundle, tmp_path / "again")
    again = load_bundle(tmp_path / "again")
    assert (again.manifest, again.onnx) == (bundle.manifest, bundle.onnx)
    np.testing.assert_equal(again.constants, bundle.constants)


@pytest.mark.parametrize("rate_hz", [100, 100.0])
def test_a_bundle_keeps_its_fingerprint_however_its_numbers_were_written(rate_hz, tmp_path):
    bundle, group = load_bundle("eha"), FittedGroup(("a",), ("",), rate_hz)
    made = replace(bundle, manifest=replace(bundle.manifest, rate_hz=rate_hz, aircraft=Airframe((group,))))
    save_bundle(made, tmp_path / "m")
    assert Model(load_bundle(tmp_path / "m"), "cpu").fingerprint == Model(made, "cpu").fingerprint


def test_a_cut_or_corrupted_bundle_is_refused_by_name(tmp_path):
    whole, path = shipped("eha").read_bytes(), tmp_path / "model.aeromon"
    for spot in np.random.default_rng(0).integers(100, len(whole) - 1000, 10):
        for content in (whole[:spot], whole[:spot] + bytes(64) + whole[spot + 64 :]):
            path.write_bytes(content)
            with pytest.raises(InputError, match=r"model\.aeromon"):
                load_bundle(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 99}, "format 99"),
        ({"hop": 0}, "hop"),
        ({"classes": ["normal"]}, "class"),
        ({"x": 1}, "'x'"),
        ({"hop": 25.5}, "manifest.hop: Expected `int`"),
        ({"units": [1] * 8}, "manifest.units: Expected `str`"),
        ({"alarms": {"raise_at": [1]}}, "manifest.alarms lacks clear_at"),
        ({"encoder": {"kind": "pgse_map", "depth": 1}}, "manifest.encoder has the unknown key 'depth'"),
        ({"aircraft": {"groups": []}}, "manifest.aircraft: an aircraft needs channels"),
    ],
)
def test_a_manifest_that_is_newer_or_wrong_is_refused(change, cause, tmp_path):
    with zipfile.ZipFile(shipped("eha")) as old, zipfile.ZipFile(tmp_path / "m", "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(
                name, json.dumps(json.loads(content) | change) if name == "manifest.json" else content
            )
    with pytest.raises(InputError, match=cause):
        load_bundle(tmp_path / "m")


def test_constants_that_do_not_fit_the_conditioner_are_refused_before_any_sample():
    bundle = load_bundle("engine")
    with pytest.raises(InputError, match="damaged"):
        warm_up(Catalog([replace(bundle, constants=bundle.constants | {"weights": np.zeros(3)})], "cpu"))


def test_a_bundle_of_format_1_gives_the_answers_that_it_gave_when_it_was_stored():
    stored = Path(__file__).parents[1] / "stored"
    t, c = np.arange(400)[:, None], np.arange(1, 8)
    samples = np.round(500 + c * 40 * np.sin(t / 70) + 3 * np.sin(t * t * c)).astype(np.float32)
    samples[200:, 1] += 90
    samples[90:110, 6] = np.nan
    channels = ("EGT1", "EGT2", "EGT3", "CHT1", "CHT2", "CHT3", "RPM")
    monitor = Monitor(Catalog([load_bundle(stored / "format-1.aeromon")], "cpu"), scores=True)
    events = monitor.feed(Block("rig", 0, 0.5, channels, samples))
    own = [event for event in events if isinstance(event, Scores) and event.channels == channels]
    answers = np.concatenate([scores.probabilities for scores in own])
    np.testing.assert_allclose(answers[::10], np.load(stored / "format-1-answers.npy"), atol=1e-4)
