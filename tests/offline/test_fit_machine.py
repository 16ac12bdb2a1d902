"""`fit` on a rig's runs: what it pairs, what it refuses, and the commands of docs/rig.md."""

import re
import shlex
import struct
import sys
import time

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from aeromon.edge.catalog import Catalog
from aeromon.edge.replay import replay_file
from aeromon.offline.fitting.machines import fit_machine
from aeromon.stream.errors import InputError
from aeromon.stream.spoiling import spoil_file
from aeromon.stream.transport.endpoints import free_endpoints
from tests.edge.processes import PATIENCE_S, ROOT, aeromon, running
from tests.offline.pump_loops import loop
from tests.offline.test_fit import WITHOUT_TORCH
from tests.stream.readers.test_autopilot_logs import message, subscription, ulog_head

HEADINGS = ("pos_cmd (mm)", "pos (mm)", "current (A)", "load (N)")


def run(seed, names=HEADINGS, rows=3000):
    rng, t = np.random.default_rng(seed), np.arange(rows) / 50
    command = sum(5 * np.sin(2 * np.pi * (hertz * t + rng.random())) for hertz in rng.uniform(0.1, 0.8, 4))
    position, load = (
        lfilter([0, 0.25], [1, -0.75], command, zi=[command[0]])[0],
        200 + 50 * np.sin(t / 3 + seed),
    )
    current = 0.02 * np.gradient(position, t) + load / 500
    columns = command, position + rng.normal(0, 0.02, rows), current + rng.normal(0, 0.01, rows), load
    return pd.DataFrame({"time": t} | dict(zip(names, columns, strict=True)))


def folder_of(tables, folder):
    folder.mkdir(exist_ok=True)
    for number, table in enumerate(tables):
        table.to_csv(folder / f"{number}.csv", index=False, float_format="%.5g")
    return folder


def test_the_guides_four_commands_stop_a_rig_that_jams(tmp_path):
    guide = (ROOT / "docs" / "rig.md").read_text(encoding="utf-8")
    fit, replay, daemon, send = (shlex.split(line) for line in re.findall(r"```sh\naeromon (.*)\n```", guide))
    assert ",".join(("time", *HEADINGS)) in guide
    (tmp_path / "stop.py").write_text(re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1])
    folder_of(map(run, range(3)), tmp_path / "healthy")
    run(7).to_csv(tmp_path / "today.csv", index=False)
    with running(*fit, command=(sys.executable, "-c", WITHOUT_TORCH), cwd=tmp_path, stdout=-1) as fitting:
        assert "pos_cmd" in fitting.stdout.read()
    assert "No alarms. " in aeromon(*replay, cwd=tmp_path).stdout

    spoil_file(tmp_path / "today.csv", tmp_path / "jam.csv", "jam", None, 40)
    lines, live = (tmp_path / "jam.csv").read_text().splitlines(keepends=True), tmp_path / "live.csv"
    live.write_text("".join(lines[:1000]))
    listen, publish = free_endpoints(2)  # in place of the defaults, which another daemon may hold
    own = ("--listen", listen, "--publish", publish, "--state", tmp_path / "state")
    with (
        running(*daemon, *own, cwd=tmp_path) as monitor,
        running(*send, "--to", listen, "--wait", 300, cwd=tmp_path),
    ):
        with live.open("a") as logger:
            logger.writelines(lines[1000:])
        stop, deadline = tmp_path / "STOP", time.monotonic() + PATIENCE_S
        said = ""
        while not said and monitor.poll() is None and time.monotonic() < deadline:
            said = stop.read_text() if stop.exists() else time.sleep(0.02)
    assert said.startswith("The actuator ")


def test_the_data_pairs_a_command_whose_response_no_name_shows(tmp_path):
    tables = [run(seed, ("u", "a", "b", "load")).assign(repeat=seed) for seed in range(4)]
    fitted = fit_machine([folder_of(tables[:3], tmp_path / "healthy")], ["U*"])
    assert fitted.kind == "servos" and fitted.notes[0].startswith("a was taken for the response to u")
    spoil_file(folder_of(tables[3:], tmp_path) / "0.csv", tmp_path / "jam.csv", "jam", "a", 30)
    healthy, jammed = (
        replay_file(tmp_path / f"{n}.csv", Catalog([fitted.bundle], "cpu")) for n in (0, "jam")
    )
    assert not healthy.alarms and {status.channel for status in healthy.channels} == {"a", "b"}
    assert jammed.alarms[0].channel == "a" and jammed.alarms[0].raised_s > 30


@pytest.mark.parametrize("slower", [HEADINGS[:1], HEADINGS[1:3]])
def test_a_command_may_be_logged_at_another_rate_than_its_response(tmp_path, slower):
    tables = [table.assign(**table[list(slower)][::3]) for table in map(run, range(4))]
    fitted = fit_machine([folder_of(tables[:3], tmp_path / "healthy")])
    spoil_file(folder_of(tables[3:], tmp_path) / "0.csv", tmp_path / "jam.csv", "jam", None, 30)
    healthy, jammed = (
        replay_file(tmp_path / f"{n}.csv", Catalog([fitted.bundle], "cpu")) for n in (0, "jam")
    )
    assert fitted.kind == "servos" and healthy.machine_checked and not healthy.alarms
    assert jammed.alarms[0].cause == "jam" and 30 < jammed.alarms[0].raised_s < 32


@pytest.mark.parametrize(("travel", "kind"), [(1, "servos"), (0, "aircraft")])
def test_a_px4_log_is_fitted_as_servos_if_they_were_commanded_to_move(tmp_path, travel, kind):
    head = ulog_head(
        "actuator_servos:uint64_t timestamp;float[1] control;",
        "servo_status:uint64_t timestamp;servo_report[1] servo;",
        "servo_report:float servo_position;",
    )
    parts = [head, subscription(0, "actuator_servos"), subscription(1, "servo_status")]
    for row, (command, position) in enumerate(run(0)[list(HEADINGS[:2])].to_numpy()):
        us = 20_000 * (row + 1000)
        parts += [message("D", struct.pack("<HQf", 0, us - 900, travel * command))] * (row % 2)
        parts.append(message("D", struct.pack("<HQf", 1, us, position)))
    (tmp_path / "log.ulg").write_bytes(b"".join(parts))
    assert fit_machine([tmp_path / "log.ulg"]).kind == kind


def test_runs_in_one_file_are_counted_and_an_odd_file_is_named(tmp_path):
    runs = pd.concat(run(seed, rows=700).assign(run=seed) for seed in range(5))
    fitted = fit_machine([folder_of([runs, run(8), run(9)[::2]], tmp_path)])
    assert fitted.to_json()["runs"] == 6 and "2.csv was left out" in fitted.notes[0]


def test_a_loop_whose_set_point_never_moves_is_a_rig(tmp_path):
    loop(1, rows=500).assign(pressure_setpoint=2.0).to_csv(tmp_path / "loop.csv", index=False)
    fitted = fit_machine([tmp_path / "loop.csv"])
    assert fitted.kind == "rig" and "pressure_setpoint never moves" in fitted.notes[0]


OPAQUE = ("u", "a", "b", "c")


@pytest.mark.parametrize(
    ("table", "commands", "words"),
    [
        (run(0, rows=30), (), "too short"),
        (run(0, rows=150), (), "too short"),
        (run(0).assign(**{HEADINGS[0]: 1.0}), (), "never moves"),
        (run(0).assign(**{HEADINGS[1]: run(1)[HEADINGS[1]]}), (), "does not follow"),
        (run(0, OPAQUE).assign(u=1.0), ["u"], "The command u never moves"),
        (run(0, OPAQUE).assign(u=run(1, OPAQUE).u), ["u"], "no relation to the command u"),
        (run(0), ["demand*"], r"--command 'demand\*' matches no channel; the runs have .*pos_cmd"),
        (run(0, OPAQUE).assign(u=run(0, OPAQUE).u[::5]), ["u"], "no response at its own rate"),
    ],
)
def test_runs_that_can_teach_nothing_are_refused_with_the_reason(tmp_path, table, commands, words):
    with pytest.raises(InputError, match=words):
        fit_machine([folder_of([table], tmp_path)], commands)


def test_a_jam_among_the_healthy_runs_is_named_and_not_learned(tmp_path):
    tables = [run(seed) for seed in range(5)]
    tables[2].loc[1500:, "pos (mm)"] = tables[2].loc[1500, "pos (mm)"]
    fitted = fit_machine([folder_of(tables, tmp_path / "runs")])
    (note,) = fitted.notes
    assert re.search(r"2\.csv was left out from .* The actuator is jammed", note)
    assert fitted.facts["channels"][0]["error"] < 0.05


def test_a_log_that_lacks_one_fitted_column_is_told_only_of_that(tmp_path):
    fitted = fit_machine([folder_of([run(seed) for seed in range(3)], tmp_path / "runs")])
    run(9).drop(columns="load (N)").to_csv(tmp_path / "today.csv", index=False)
    with pytest.raises(InputError, match=r"no channel is named load \(N\) \("):
        replay_file(tmp_path / "today.csv", Catalog([fitted.bundle], "cpu"))
