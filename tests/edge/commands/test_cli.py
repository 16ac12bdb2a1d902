"""How commands start and end."""

import os
import subprocess
import sys

import numpy as np
import pytest

from aeromon.edge.cli import BUILT_IN
from aeromon.edge.store.database import open_store
from aeromon.stream.readers.detect import read_log
from aeromon.stream.simulators.scenario import Fault, simulate
from aeromon.stream.transport.endpoints import free_endpoints
from tests.edge.processes import COMMAND, aeromon, assert_refused


def test_help_lists_every_command_and_imports_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    listed = {line.split()[0] for line in result.stdout.partition("Commands:")[2].splitlines() if line}
    assert listed >= {*BUILT_IN, "bench", "train", "evaluate"}
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported and not imported & {"numpy", "numba", "torch", "pandas", "zmq", "onnx"}


def test_simulate_writes_the_run_that_was_asked_for(tmp_path):
    options = ("--seconds", 3, "--seed", 4, "--fault", "bias", "--onset", 1, "--severity", 0)
    result = aeromon("simulate", "engine", *options, "--out", tmp_path / "run.csv")
    run = simulate("engine", 3, 4, [Fault("bias", 1, 0)])
    np.testing.assert_array_equal(read_log(tmp_path / "run.csv").blocks[0].data, run.block.data)
    assert result.stdout == "" and f"bias on {run.faults[0].channel} from 1 s" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("simulate eha", "one of --out"),
        ("simulate eha --out a.csv --speed 2", "go with --to"),
        ("simulate eha --out a.csv --fault air", "needs --onset"),
        ("simulate eha --out a.csv --onset 1", "go with --fault"),
        ("simulate eha --out a.csv --fault rust --onset 1", "no fault 'rust'"),
        ("simulate eha --seconds 1 --to ipc://nobody --speed nan", "speed"),
        ("replay a.csv --speed 2", "goes with --to"),
        ("replay a.csv b.csv --to ipc://nobody", "one file"),
        ("run --listen 5750", "not an endpoint"),
        ("run --listen ipc://a --publish ipc://a", "one endpoint"),
        ("run --listen ipc://no/such/folder", "No such file"),
        ("alarms --state nowhere", "no daemon has kept its state"),
        ("ack", "or --all"),
        ("ack 1 --all", "or --all"),
        ("shelve 1 --for 10", "a number and a unit"),
        ("watch --state nowhere --wait 0.1", "no daemon has run here"),
        ("demo --speed 0", "speed"),
    ],
)
def test_bad_usage_is_one_message(arguments, cause, tmp_path):
    assert_refused(aeromon(*arguments.split(), cwd=tmp_path), cause)
    assert not list(tmp_path.iterdir())


def test_senders_and_watch_say_when_no_daemon_answers():
    (endpoint,) = free_endpoints(1)
    assert_refused(aeromon("simulate", "eha", "--to", endpoint, "--wait", 0.1), endpoint, "no daemon")
    assert_refused(aeromon("watch", endpoint, "--wait", 0.1), endpoint, "no daemon")


@pytest.mark.parametrize("arguments", [("--help",), ("--version",), ("alarms", "--state", ".")])
def test_a_closed_pipe_is_no_error_message(arguments, tmp_path):
    with open_store(tmp_path):
        pass
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*COMMAND, *arguments], stdout=writer, stderr=subprocess.PIPE, cwd=tmp_path)
    os.close(writer)
    assert result.stderr == b""


def test_out_replaces_our_own_file_or_fills_a_pipe_but_spares_a_log(tmp_path):
    own, log, text = tmp_path / "own.csv", tmp_path / "log.csv", "Time,RPM\n0,2400\n1,2410\n"
    own.touch(), log.write_text(text)
    simulating = ("simulate", "engine", "--seconds", 1, "--out")
    for _ in range(2):
        aeromon(*simulating, own, check=True)
    assert aeromon(*simulating, "/dev/stdout").stdout == own.read_text()
    injecting = ("inject", tmp_path / "unread.csv", "--fault", "bias", "--channel", "t45", "--onset", 0)
    for command in (simulating, (*injecting, "--out")):
        assert_refused(aeromon(*command, log), log, "would be lost")
    assert log.read_text() == text
