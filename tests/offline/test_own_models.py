"""A user's runs, through training, to alarms."""

import json
from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console
from scipy.signal import resample_poly, savgol_filter
from typer.testing import CliRunner

from aeromon.edge.bundle import load_bundle
from aeromon.edge.catalog import Catalog
from aeromon.edge.cli import build_app
from aeromon.edge.config import load_config
from aeromon.edge.events import Alarm, Notice, Verdict
from aeromon.edge.faults import FAULTS
from aeromon.edge.monitor import Monitor
from aeromon.edge.replay import replay_file
from aeromon.edge.terminal.replay_summary import flight_summary
from aeromon.offline.data_options import DataOptions
from aeromon.offline.labelled.levels import with_alarm_levels
from aeromon.offline.papers.own_runs import compare_on_runs
from aeromon.offline.scoring.trials import Trial
from aeromon.stream.block import Block
from aeromon.stream.errors import InputError
from aeromon.stream.simulators.scenario import Fault
from aeromon.stream.transport.wire import encode_samples
from tests.edge.processes import aeromon, assert_refused, daemon_in
from tests.offline.rigs import CHANNELS, CURRENT, HEALTHY, POSITION, ROUGH, STIFF, rig_run, rig_table, save

CYCLE_S = 1.28


def command(*words):
    """In this process, which has already loaded PyTorch."""
    words = list(map(str, words))
    result = CliRunner().invoke(build_app(words), words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def block(run, dt=0.02, channels=CHANNELS):
    return Block("rig", 0.0, dt, channels, run[list(CHANNELS)].to_numpy(np.float32))


def alarms(catalog, *blocks):
    return [event for event in Monitor(catalog).feed(*blocks) if isinstance(event, Alarm)]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return save(rig_table(runs=5), tmp_path_factory.mktemp("rig") / "rig.csv")


@pytest.fixture(scope="module")
def models(table):
    for method in ("gadf", "pgse"):
        command("train", table, "--method", method, "--window", CYCLE_S, "--out", table.with_name(method))
    return {method: table.with_name(method) for method in ("gadf", "pgse")}


@pytest.fixture(params=["gadf", "pgse"])
def catalog(request, models):
    return Catalog([models[request.param]], "cpu")


@pytest.mark.parametrize("fault", [ROUGH, STIFF])
def test_replay_names_the_fault_once_in_the_users_own_words(fault, catalog, tmp_path):
    run = rig_run(fault, 900, rows=1000, onset=500).assign(load=np.repeat([1, 9], 500))
    flight = replay_file(save(run, tmp_path / "new.csv"), catalog)
    (alarm,) = flight.alarms
    assert (alarm.channel, alarm.fault) == (None, fault) and alarm.onset_s == pytest.approx(10, abs=1)
    assert [(status.channel, status.state) for status in flight.channels] == [
        (name, fault) for name in CHANNELS
    ]
    console = Console(width=300, record=True)
    console.print(flight_summary(flight))
    assert fault in (told := console.export_text()) and FAULTS["friction"].meaning not in told


def test_a_healthy_run_is_checked_and_raises_nothing(catalog, tmp_path):
    flight = replay_file(save(rig_run(HEALTHY, 901, rows=3000), tmp_path / "new.csv"), catalog)
    assert flight.alarms == () and all(status.checked > 0.9 for status in flight.channels)


@pytest.mark.parametrize("scales", [(1 / 25.4, 1), (1, 1000), (1, -1), (-1, 1)])
def test_other_units_or_a_flipped_sign_give_unknown(scales, catalog):
    usual = block(rig_run(STIFF, 902))
    events = Monitor(catalog).feed(replace(usual, data=usual.data * np.float32(scales)))
    assert {event.classes for event in events if isinstance(event, Verdict)} == {("unknown",)}
    assert any(isinstance(event, Notice) and "check units and signs" in event.text for event in events)


def test_a_faster_source_in_other_names_and_units_gives_the_same_alarm_however_it_is_cut(models, tmp_path):
    config = tmp_path / "rig.toml"
    config.write_text(
        '[channels]\nLVDT = {name = "position", unit = "in"}\n'
        '[sources."r*".channels]\nADC0 = {name = "current", scale = 0.01, offset = -5}\n'
    )
    catalog = Catalog([models["gadf"]], "cpu", load_config(config))
    usual = block(rig_run(ROUGH, 903, rows=800, onset=400))
    fast = resample_poly(usual.data, 7, 3, padtype="mean") * (1 / 25.4, 100) + (0, 500)
    fast = Block("rig", 0.0, 0.02 * 3 / 7, ("ADC0", "LVDT"), fast[:, ::-1].astype(np.float32))
    fast.data[1500:, 0] = np.nan
    (expected,), (found, lost) = alarms(catalog, usual), alarms(catalog, fast)
    assert found.fault == ROUGH and found.raised_s == pytest.approx(expected.raised_s, abs=0.4)
    assert (lost.fault, lost.channel) == ("no_data", "ADC0")
    for rows in (1, 37):
        assert alarms(catalog, *fast.split(rows)) == [found, lost]


def test_a_model_that_does_not_fit_is_an_error_in_replay_and_a_notice_in_the_daemon(models, tmp_path):
    run = rig_run(HEALTHY, 904)
    log = save(run.rename(columns={CURRENT: "amps"}), tmp_path / "new.csv")
    assert_refused(aeromon("replay", log, "--model", models["gadf"]), log, "model rig", CURRENT, "--config")
    events = Monitor(Catalog([models["gadf"]], "cpu")).feed(block(run[:1], dt=0.04))
    assert "model rig does not fit: it needs 50 Hz or more, not 25 Hz" in [event.text for event in events]


def test_the_daemon_publishes_the_users_class_from_a_mapped_source(models, tmp_path):
    (tmp_path / "rig.toml").write_text('[channels]\namps = {name = "current", unit = "mA"}')
    samples = block(rig_run(ROUGH, 907), channels=(POSITION, "amps"))
    samples = replace(samples, data=samples.data * np.float32((1, 1000)))
    with daemon_in(
        tmp_path / "state", "--model", models["gadf"], "--config", tmp_path / "rig.toml"
    ) as daemon:
        daemon.send(encode_samples(samples, 0))
        assert daemon.until("alarm/rig")["fault"] == ROUGH


def test_evaluate_scores_only_the_runs_never_seen_whatever_their_files_are_called(models, table, tmp_path):
    def evaluate(data, *options):
        return command("evaluate", models["gadf"], data, "--backend", "cpu", *options)

    scores = json.loads(evaluate(table, "--json"))
    assert scores["accuracy"]["balanced"]["value"] > 0.95 and scores["overall"]["named"] == 2
    assert "the 3 runs that the model never saw; the other 12" in scores["scored_on"]
    for (label, number), run in rig_table(runs=6).groupby(["label", "run"]):
        save(run[["time", *CHANNELS]], tmp_path / label / f"{number}.csv")
    assert "the 6 runs that the model never saw; the other 12" in evaluate(tmp_path)
    with pytest.raises(InputError, match="trained or validated on all of this"):
        evaluate(table, "--run", "code", "--healthy", HEALTHY)  # the same samples, cut into other runs


def test_the_alarm_level_rises_above_what_healthy_validation_runs_reach(models):
    bundle = load_bundle(models["gadf"])
    run = rig_run(HEALTHY, 905, rows=800)
    run.loc[300:419, POSITION] += np.random.default_rng(0).normal(0, 2.5, 120)
    burst = block(run)
    faulty = Trial(block(rig_run(ROUGH, 906, rows=800)), (Fault(ROUGH, 0),))
    assert alarms(Catalog([bundle], "cpu"), burst)
    catalog = Catalog([with_alarm_levels(bundle, [Trial(burst), faulty])], "cpu")
    assert not alarms(catalog, burst) and alarms(catalog, faulty.block)


def test_faults_labelled_by_channel_are_blamed_on_their_channel(tmp_path):
    def noisy(channel, seed):
        run = rig_run(HEALTHY, seed)
        run.loc[150:, channel] += np.random.default_rng(seed).normal(0, 0.25 * run[channel].std(), 234)
        return run

    rows = ["file,label,onset,channel"]
    for seed in range(15):
        channel = (*CHANNELS, "")[seed % 3]
        save(noisy(channel, seed) if channel else rig_run(HEALTHY, seed), tmp_path / f"{seed}.csv")
        rows.append(f"{seed}.csv,hiss,3,{channel}" if channel else f"{seed}.csv,ok")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    command("train", tmp_path, "--method", "pgse", "--window", CYCLE_S, "--out", tmp_path / "model")
    catalog = Catalog([tmp_path / "model"], "cpu")
    for channel in (POSITION, CURRENT):
        assert [(a.channel, a.fault) for a in alarms(catalog, block(noisy(channel, 99)))] == [
            (channel, "hiss")
        ]


def test_the_comparison_scores_both_on_the_same_unseen_windows(models, table):
    comparison = compare_on_runs(table, DataOptions(), budget=0.05, model=models["gadf"])
    assert (comparison.runs, comparison.windows, comparison.unjudged) == (3, 3 * 64, 0)
    assert all(contender.balanced.value > 0.9 for contender in comparison.contenders.values())
    with pytest.raises(InputError, match="not trained on this split"):
        compare_on_runs(table, DataOptions(hold_out="run=[01]"), model=models["gadf"])


def test_a_much_faster_source_is_not_foreign_for_having_its_noise_filtered_away(models):
    """The rig's own noise, ten times as often: a third of it is left at the model's rate."""
    usual = block(rig_run(HEALTHY, 904, rows=600)).data
    smooth = savgol_filter(usual, 11, 3, axis=0)
    noise = (usual - smooth).std(axis=0) * np.random.default_rng(0).standard_normal((6000, 2))
    fast = (resample_poly(smooth, 10, 1, padtype="mean") + noise).astype(np.float32)
    monitor = Monitor(Catalog([models["gadf"]], "cpu"))
    monitor.feed(Block("rig", 0.0, 0.002, CHANNELS, fast))
    assert monitor.status("rig")[0].checked > 0.7
