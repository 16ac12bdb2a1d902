import re
from dataclasses import replace

import numpy as np
import pytest

from aeromon.edge.catalog import Catalog
from aeromon.edge.config import load_config
from aeromon.edge.events import Alarm, Verdict
from aeromon.edge.monitor import Monitor
from aeromon.edge.monitor.resampler import SPAN, Resampler, begin, resample
from aeromon.edge.replay import diagnose
from aeromon.kernels.jit import kernel
from aeromon.stream.channels.units import conversion
from aeromon.stream.csv_writer import write_csv
from aeromon.stream.errors import InputError
from aeromon.stream.simulators.scenario import Fault, simulate
from aeromon.stream.transport.endpoints import free_endpoints
from tests.edge.processes import aeromon, assert_refused, json_lines


def config_of(text, folder):
    (folder / "a.toml").write_text(text)
    return load_config(folder / "a.toml")


@pytest.mark.parametrize(
    ("value", "old", "new", "expected"),
    [
        (212, "deg F", "°C", 100),
        (-40, "degC", "K", 233.15),
        (14.6959, "PSI", "kPa", 101.325),
        (60, "rpm", "rad/s", 2 * np.pi),
        (1, "gpm", "L/min", 3.78541),
        (2, "counts", "counts", 2),
    ],
)
def test_named_units_convert(value, old, new, expected):
    found = conversion(old, new)
    assert found.scale * value + found.offset == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[chanels]", "unknown key 'chanels'"),
        ("[channels]\nx = {nam = 'n1'}", "channels.x has the unknown key 'nam'"),
        ("[sources.a]\nrate = 3", "sources.a has the unknown key 'rate'"),
        ("[channels]\nx = 3", "channels.x: Expected `object`, got `int`"),
        ("[channels]\nn1 = {scale = '2'}", "channels.n1.scale: Expected `float`, got `str`"),
        ("[channels]\nn1 = {offset = nan}", "channels.n1: offset must be a finite number"),
        ("[channels]\nn1 = {name = ''}", "channels.n1: name must not be empty"),
        ("[channels]\nn1 = {channel = 'n2'}", "channels.n1 has the unknown key 'channel'"),
        ("[sources.a.channels]\nn1 = {unit = 3}", "sources.a.channels.n1.unit: Expected `str`, got `int`"),
        ("[channels]\nn1 = {scale = 0}", "must not be 0"),
        ("[run]\nlisen = 'x'", "run has the unknown key 'lisen'"),
        ("listen = 'x'", "'listen' belongs under [run]"),
        ("[run]\nlisten = '5750'", "not an endpoint"),
        ("[run]\nrecord_mib = -1", "whole number of MiB"),
        ("[run]\nstate = 3", "run.state: Expected `str`, got `int`"),
        ("[run]\nstate = ''", "run.state must be printable text"),
        ("[run]\nmetrics = true", "run.metrics: Expected `int | null`, got `bool`"),
        ("[run]\nmetrics = 0", "run.metrics must be a port"),
        ("[channels\n", "not TOML"),
        ("[channels]\nx = 'n9'", "no model has a channel 'n9'"),
        ("[channels]\np3 = {unit = 'mm'}", "mm measures length, and kPa measures pressure"),
        ("[channels]\np3 = {unit = 'torr'}", "'torr' is not a known unit; give scale and offset"),
    ],
)
def test_a_mistake_in_the_config_is_named_at_the_start(text, words, tmp_path):
    with pytest.raises(InputError, match=f"a.toml: .*{re.escape(words)}"):
        Catalog((), "cpu", config_of(text, tmp_path))


def test_the_daemon_refuses_a_wrong_config(tmp_path):
    (tmp_path / "a.toml").write_text("speed = 2")
    listen, publish = free_endpoints(2)
    options = ("--listen", listen, "--publish", publish, "--state", tmp_path)
    assert_refused(aeromon("run", *options, "--config", tmp_path / "a.toml"), "a.toml", "'speed'")


def test_relative_paths_in_the_config_start_at_its_folder(tmp_path):
    run = config_of("[run]\nstate = 's'\nlisten = 'ipc://in'\nmodel = ['eha', 'own.aeromon']", tmp_path).run
    assert (run.state, run.listen.path) == (tmp_path / "s", tmp_path / "in")
    assert run.model == ("eha", tmp_path / "own.aeromon")


def test_a_sources_own_mapping_comes_before_the_one_for_all(tmp_path):
    config = config_of("[channels]\nfan = 'n1'\n[sources.'left*'.channels]\nFan = 'n2'", tmp_path)
    names = {
        source: [m.name for m in config.mappings(source, ["Fan (%)", "x"])] for source in ("left 1", "right")
    }
    assert names == {"left 1": ["n2", "x"], "right": ["n1", "x"]}


def test_alarms_and_reconstructed_values_keep_the_sources_names_and_units(tmp_path):
    usual = simulate("engine", 20, 1, [Fault("open", 12, 0.5, "t45")]).block
    c = usual.channels.index("t45")
    data = usual.data.copy()
    data[:, c] = data[:, c] * 1.8 - 459.67
    own = replace(
        usual, data=data, channels=tuple("ITT" if name == "t45" else name for name in usual.channels)
    )
    catalog = Catalog((), "cpu", config_of("[channels]\nITT = {name = 't45', unit = 'degF'}", tmp_path))
    events = Monitor(catalog).feed(own)
    assert [(e.channel, e.fault) for e in events if isinstance(e, Alarm)] == [("ITT", "open")]
    verdict = next(e for e in events if isinstance(e, Verdict) and e.t > 10)
    assert verdict.reconstructed[c] == pytest.approx(data[round(verdict.t * 100), c], rel=0.02)
    lacking = replace(own, channels=("lever", *own.channels[1:]))
    assert "no channel is named pla" in catalog.misfits([lacking])[0]


@kernel
def _resample_rows(resampler, rows, known):
    begin(resampler, True)
    for i in range(len(rows)):
        known[i] = i + resample(resampler, rows[i])


def filtered(resampler, samples):
    """The outputs, and how many inputs into the samples each became known."""
    _resample_rows(resampler, rows := samples.copy(), known := np.zeros(len(samples)))
    return rows[~np.isnan(known)], known[~np.isnan(known)]


@pytest.mark.parametrize("ratio", [1.03, 2, 7 / 3, 48.7])
def test_the_filter_keeps_what_the_models_rate_can_hold_and_stops_what_would_alias(ratio):
    places = np.arange(round(300 * ratio)) / ratio
    above = np.sin(2 * np.pi * 0.7 * places) * (ratio > 1.4)
    samples = np.stack([1000 + np.sin(2 * np.pi * 0.2 * places), above], axis=1).astype(np.float32)
    out, known = filtered(Resampler(ratio, 2), samples)
    assert known[0] == SPAN * ratio and len(out) == pytest.approx(300 - SPAN, abs=1)
    np.testing.assert_allclose(
        out[:, 0], 1000 + np.sin(2 * np.pi * 0.2 * (np.arange(len(out)) + SPAN / 2)), atol=2e-3
    )
    assert np.abs(out[:, 1]).max() < 1e-3


def test_the_filter_is_causal_and_blind_to_block_cuts_and_a_hole_stays_its_own_size():
    samples = np.random.default_rng(0).normal(size=(1000, 2)).astype(np.float32)
    samples[300:350, 0] = samples[600, 1] = np.nan
    whole, _ = filtered(Resampler(2.5, 2), samples)
    resampler = Resampler(2.5, 2)
    pieces = [filtered(resampler, piece)[0] for piece in np.split(samples, [1, 2, 41, 42, 333, 900])]
    np.testing.assert_array_equal(np.concatenate(pieces), whole)
    assert np.isnan(whole).sum(axis=0).tolist() == [pytest.approx(20, abs=1), 0]


def test_a_replay_takes_the_configs_models_unless_it_is_given_some(tmp_path):
    write_csv(simulate("engine", 1, 1).block, log := tmp_path / "a.csv")
    config = config_of("[run]\nmodel = 'generic'", tmp_path).path
    assert json_lines("replay", log, "--config", config)[0]["model"] == "generic"
    assert json_lines("replay", log, "--config", config, "--model", "engine")[0]["model"] == "engine"
    assert diagnose(log, config=config).models == ["generic"]
