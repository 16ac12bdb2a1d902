import re

import numpy as np
import pandas as pd
import pytest

from aeromon.offline.data_options import DataOptions
from aeromon.offline.labelled.reading import read_runs
from aeromon.offline.labelled.study import open_study
from aeromon.offline.tasks import open_task
from aeromon.stream.errors import InputError
from tests.offline.rigs import (
    CHANNELS,
    CLASSES,
    CURRENT,
    CYCLE,
    HEALTHY,
    POSITION,
    ROUGH,
    STIFF,
    rig_run,
    rig_table,
    save,
    save_runs,
)


def read(path, **options):
    return read_runs(path, DataOptions(**options))


def study(path, **options):
    return open_study(path, DataOptions(**options))


def refused(path, *words, **options):
    with pytest.raises(InputError, match=".*".join(map(re.escape, words))):
        study(path, **options)


def listed(folder, header="file,label", row="{file},{label}"):
    rows = [header]
    for number in range(9):
        label = CLASSES[number // 3]
        save(rig_run(label, number % 3), folder / "logs" / f"log {number}.csv")
        rows.append(row.format(file=f"logs/log {number}.csv", label=label, number=number))
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


LAYOUTS = {
    "class folders": save_runs,
    "class folders under others": lambda folder: save_runs(folder, "day{number}/{label}/a.csv.gz"),
    "files named by class": lambda folder: save_runs(folder, "{label}_0{number}.csv"),
    "files with a shared prefix": lambda folder: save_runs(folder, "rig-{label}{number}.txt"),
    "one table": lambda folder: save(rig_table(), folder / "all.csv"),
    "a spreadsheet's table": lambda folder: save(rig_table(), folder / "all.csv", sep=";", decimal=","),
    "a table with no run column": lambda folder: save(rig_table().drop(columns="run"), folder / "all.csv"),
    "a table sorted by time": lambda folder: save(
        rig_table().eval("run = run + 10 * code").sort_values("time", kind="stable"), folder / "all.csv"
    ),
    "a folder with a labels table": listed,
    "a labels table with a row of units": lambda folder: listed(folder, "file,label,onset\n,,s"),
    "a labels table": lambda folder: listed(folder, "File name;Class", "{file};{label}") / "labels.csv",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_runs(layout, tmp_path):
    labelled = read(LAYOUTS[layout](tmp_path))
    assert [name.replace("_", " ") for name in labelled.classes] == ["normal", STIFF, ROUGH]
    assert (labelled.healthy, labelled.signals.channels, labelled.signals.units) == (
        HEALTHY,
        CHANNELS,
        ("mm", "A"),
    )
    assert [(run.block.rows, run.block.dt, run.onset) for run in labelled.runs] == [(384, 0.02, 0)] * 9
    for run in labelled.runs:
        position, current = run.block.data.T
        assert (np.diff(position, 2).std() > 3, current.std() > 0.9) == (
            "worn" in run.label,
            run.label == STIFF,
        )


def test_nothing_that_gives_the_label_or_the_run_away_is_a_signal(tmp_path):
    table = rig_table(loads=(1, 2))
    table = table.assign(
        lap=table.index // CYCLE, left=1000 - table.time, speed_setting=table.index // 200 % 3
    )
    labelled = read(save(table, tmp_path / "all.csv"))
    assert labelled.signals.channels == CHANNELS
    assert set(labelled.passed_over) == {"run", "load", "code", "label", "lap", "left", "speed_setting"}
    assert read(tmp_path / "all.csv", channels="cur*,load").signals.channels == (CURRENT, "load")
    assert not {"run", "label"} & set(read(tmp_path / "all.csv", channels="*").signals.channels)


def test_options_name_the_columns_and_the_healthy_class(tmp_path):
    table = rig_table().rename(columns={"label": "Zustand", "run": "Versuch"}).replace(HEALTHY, "gut")
    path = save(table, tmp_path / "all.csv")
    refused(path, "all.csv", "no labels", "--label", "Zustand")
    refused(path, "--healthy", "gut", label="zustand")
    refused(path, "no column is named 'lauf'", label="zustand", run="lauf")
    labelled = read(path, label="zustand", run="versuch", healthy="gut")
    assert labelled.healthy == "gut" and len({run.family for run in labelled.runs}) == 3


@pytest.mark.parametrize(
    ("spellings", "classes"),
    [(["None", "NA", "2.0"], ("normal", "2", "NA")), ([0, 1, 2], ("normal", "1", "2"))],
)
def test_labels_are_read_as_written(spellings, classes, tmp_path):
    table = rig_table().assign(label=lambda table: np.array(spellings)[table.code])
    assert read(save(table, tmp_path / "all.csv")).classes == classes


def test_a_label_that_changes_is_an_onset_or_a_new_run(tmp_path):
    labels = np.repeat([HEALTHY, ROUGH, "HEALTHY ", STIFF, ROUGH], [100, 200, 50, 150, 100])
    runs = read(save(rig_run(HEALTHY, 0, 600).assign(fault=labels), tmp_path / "day.csv")).runs
    assert [(r.label, r.onset, r.block.rows) for r in runs] == [
        (ROUGH, 100, 300),
        (STIFF, 50, 200),
        (ROUGH, 0, 100),
    ]


def test_a_labels_table_gives_onsets_channels_settings_and_families(tmp_path):
    folder = listed(
        tmp_path, "file,label,onset (s),channel,load,test", "{file},{label},1.5,Current,20,{label}"
    )
    healthy, *_, faulty = read(folder).runs
    assert (healthy.onset, healthy.channel, faulty.onset, faulty.channel) == (0, None, 75, CURRENT)
    assert faulty.settings["load"] == "20"
    refused(folder, "too few independent runs", "(1)")


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("gone.csv,friction,,", ("line 11", "no file 'gone.csv'")),
        ("logs/log 0.csv,friction,,", ("line 11", "listed twice")),
        ("new.csv,,,", ("line 11", "new.csv has no 'label'")),
        ("new.csv,friction,soon,", ("line 11", "'soon'")),
        ("new.csv,friction,99,", ("new.csv", "after its end")),
        ("new.csv,friction,7.5,", ("new.csv", "too short", "after its onset")),
        ("new.csv,friction,1,torque", ("new.csv", "'torque'")),
        ("new.csv,friction,1,current", ("log 3.csv", "needs a channel")),
    ],
)
def test_a_wrong_row_of_a_labels_table_is_named(row, words, tmp_path):
    table = listed(tmp_path, "file,label,onset,channel") / "labels.csv"
    table.write_text(f"{table.read_text()}\n{row}\n")
    save(rig_run(STIFF, 77), tmp_path / "new.csv")
    refused(tmp_path, *words, method="pgse")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda run: run[:20], ("too short", "20 unbroken samples")),
        (lambda run: run.assign(time=run.time * 2), ("25 Hz", "50 Hz")),
        (lambda run: run.drop(columns=CURRENT), ("lacks the channel", CURRENT)),
        (lambda run: run.rename(columns={POSITION: "position (m)"}), ("position is in m,", "mm")),
        (lambda run: run.assign(**{CURRENT: run[CURRENT].where(run.index % 50 > 9)}), ("too short",)),
        (lambda _: rig_run(HEALTHY, 0), ("same samples", "Healthy/0.csv")),
    ],
)
def test_an_odd_run_is_named_with_the_cause(spoil, words, tmp_path):
    save(spoil(rig_run(STIFF, 9)), save_runs(tmp_path) / STIFF / "odd.csv")
    refused(tmp_path, "friction/odd.csv", *words)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda folder: folder / "nowhere", ("nowhere", "no such folder")),
        (lambda folder: folder, ("no logs",)),
        (lambda folder: save_runs(folder, "run{number}.csv", classes=[ROUGH]), ("no labels", "run0.csv")),
        (lambda folder: save_runs(folder, classes=[HEALTHY]), ("only one class", "Healthy/0.csv")),
        (lambda folder: save_runs(folder, classes=[ROUGH, STIFF]), ("--healthy", STIFF, ROUGH)),
        (lambda folder: save_runs(folder, classes=[HEALTHY, "unknown"]), ("unknown/0.csv", "rename")),
        (lambda folder: save_runs(folder, runs=2), ("friction/0.csv", "too few", "(2)")),
        (lambda folder: save(rig_table().replace(STIFF, ""), folder / "a.csv"), ("line 2306", "no 'label'")),
    ],
)
def test_data_that_cannot_teach_is_refused(make, words, tmp_path):
    refused(make(tmp_path), *words)


def test_no_run_and_no_copy_of_one_is_on_two_sides_and_each_side_has_each_class(tmp_path):
    save(rig_run(STIFF, 0), save_runs(tmp_path, runs=10) / STIFF / "copy.csv")
    split = study(tmp_path).split
    sides = (split.training, split.validation, split.test)
    assert [len(side) for side in sides] == [18, 6, 6]
    assert len({run.block.data.tobytes() for side in sides for run in side}) == 30
    assert all(len({run.label for run in side}) == 3 for side in sides)


def test_the_cycles_of_one_run_stay_together_though_each_restarts_the_clock(tmp_path):
    table = rig_table().assign(
        time=lambda table: table.index % CYCLE / 50, group=lambda table: table.index // CYCLE
    )
    opened = study(save(table, tmp_path / "all.csv"))
    assert [run.block.rows for run in opened.split.test] == [384] * 3
    assert opened.window == 3 * CYCLE  # whole cycles, within half a run


def test_a_whole_load_can_be_held_out(tmp_path):
    path = save(rig_table(loads=(1, 2, 3)).astype({"load": float}), tmp_path / "all.csv")
    split = study(path, hold_out="Load=2.0").split
    assert [run.settings["load"] for run in split.test] == ["2"] * 9
    assert {run.settings["load"] for run in (*split.training, *split.validation)} == {"1", "3"}
    refused(path, "no run has that value", "1, 2, 3", hold_out="load=7")
    refused(path, "run=0", "no column 'current'", "load", hold_out="current=3")
    refused(path, "leaves no run of class 'friction'", hold_out="code=2")


def test_training_draws_only_from_training_runs_and_a_search_scores_only_on_validation_runs(tmp_path):
    for number, label in enumerate(CLASSES * 5):
        run = rig_run(label, number)
        save(run.assign(**{CURRENT: run[CURRENT] + 100 * number}), tmp_path / label / f"{number}.csv")
    task, rng = open_task(str(tmp_path), DataOptions()), np.random.default_rng(0)
    recipe = task.recipe(0)

    def numbers(runs):
        return {round(float(samples[:, 1].mean()) / 100) for samples in runs}

    test = numbers(trial.block.data for trial in task.test(0, 0, 0))
    validation = numbers(example.samples for example in task.examples(recipe, 99))
    drawn = pd.Series([round(float(recipe.draw(rng).samples[:, 1].mean()) / 100) for _ in range(300)])
    usual = set(drawn.value_counts().index[:9])  # a drawn calibration error may move a few
    assert (len(test), len(validation), len(test | validation | usual)) == (3, 3, 15)


def test_the_cranfield_rig_needs_no_options(recordings, tmp_path):
    for name in ("normal", "backlash1", "backlash2"):
        (tmp_path / f"{name}.csv.xz").symlink_to(recordings / "cranfield-ema" / f"{name}.csv.xz")
    opened = study(tmp_path)
    assert (opened.classes, opened.window) == (("normal", "backlash"), 324)
    assert set(opened.record.passed_over) == {"load", "run", "fault_type", "group"}
    assert {run.block.data.shape for run in opened.split.training} == {(5 * 324, 3)}
    assert len(opened.split.test) == 18 and {r.settings["load"] for r in opened.split.test} == {
        "20",
        "40",
        "-40",
    }
