"""The search as real processes: local workers, a kill, and a scheduler with two workers on loopback."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from distributed import Client

from aeromon.edge.bundle import encoders
from aeromon.edge.cli import build_app
from aeromon.offline import design
from aeromon.offline.recipes import eha
from aeromon.offline.search.hyperparameters import apply, load_hyperparameters
from aeromon.offline.search.tuning import design_text
from aeromon.offline.swarm.pso import SWARMS
from aeromon.stream.errors import InputError
from tests.edge.processes import PATIENCE_S, read_until, running

TINY = ("search", "eha", "--particles", "4", "--iterations", "2", "--windows", "64", "--samples", "512")
RELEASED = Path(__file__).with_name("search-0.2.0-settings.json")


def search(*arguments):
    words = [*TINY, *map(str, arguments)]
    build_app(words)(words, standalone_mode=False)


def trials(folder):
    return sorted((folder / "trials.jsonl").read_text().splitlines())


@pytest.fixture
def scheduler(tmp_path_factory):
    """Its processes work in a folder of their own, where none of the client's paths lead anywhere."""
    loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    with ExitStack() as stack:

        def start(*arguments, stderr=subprocess.DEVNULL):
            command = [sys.executable, "-m", "dask", *arguments, *loopback]
            process = subprocess.Popen(command, cwd=tmp_path_factory.mktemp("dask"), stderr=stderr, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        process = start("scheduler", "--port", "0", stderr=subprocess.PIPE)
        address = read_until(process.stderr, "Scheduler at:").split()[-1]
        for _ in range(2):
            start("worker", address, "--nthreads", "1", "--no-nanny")
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, PATIENCE_S)
            yield client


def test_a_search_killed_on_local_workers_resumes_on_a_cluster_and_ends_as_an_unbroken_one(
    scheduler, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    with running(*TINY, "--out", "broken", "--workers", 1, stderr=subprocess.PIPE) as process:
        read_until(process.stderr, "trial 2 of 8")
        family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
        listening = {c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"}
    assert listening == {"127.0.0.1"}
    survivors = trials(tmp_path / "broken")
    assert 2 <= len(survivors) < 8

    (tmp_path / "whole").mkdir()
    for name in ("best.json", "front.png", "settings.json", "trials.jsonl"):
        (tmp_path / "whole" / name).write_text("mine")
    for folder in (["broken"], ["whole", "--force"]):
        search("--out", *folder, "--scheduler", scheduler.scheduler.address)
    assert set(survivors) < set(trials(tmp_path / "broken"))
    assert trials(tmp_path / "broken") == trials(tmp_path / "whole")
    assert all(scheduler.run(lambda dask_worker: "score" in repr(dask_worker.state.log)).values())
    assert not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in family)

    found = json.loads((tmp_path / "whole/best.json").read_text())
    assert tuple(found["search"]["strategies"]) == SWARMS["balanced"]
    assert found["best"]["fitness"] >= found["recipe"]["fitness"]
    apply(load_hyperparameters("whole/best.json"), eha.recipe(0))
    assert (tmp_path / "whole/front.png").read_bytes().startswith(b"\x89PNG")
    assert "the recipe's own" in capsys.readouterr().out
    with pytest.raises(InputError, match=r"whole: holds a search with other settings \(samples 512\)"):
        search("--out", "whole", "--samples", 1024)


def test_a_scheduler_that_is_not_there_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("aeromon.edge.batch.dask_client._CONNECT_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match=f"{address}: no Dask scheduler"):
            search("--out", tmp_path, "--scheduler", address)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--without", "luck"), "luck: not a strategy"),
        (("--ranges", "wide"), "compact or paper"),
        (("--cost-weight", "nan"), "--cost-weight"),
        (("--scheduler", "nonsense://"), "no Dask scheduler"),
        (("--workers", "2", "--scheduler", "nonsense://"), "only one"),
    ],
)
def test_wrong_options_are_refused(tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        search("--out", tmp_path, *options)


def test_a_search_that_release_0_2_0_began_keeps_its_swarm_unless_another_is_named(tmp_path):
    (tmp_path / "settings.json").write_bytes(RELEASED.read_bytes())
    (tmp_path / "trials.jsonl").write_text('{"iteration": 0, "particle": 0, "values": {')
    with pytest.raises(InputError, match=r"other settings \(samples 64\)"):
        search("--out", tmp_path, "--particles", 2)
    with pytest.raises(InputError, match=r"other settings \(strategies .*, samples 64\)"):
        search("--out", tmp_path, "--particles", 2, "--swarm", "balanced")


def test_a_design_that_release_0_2_0_saved_is_still_written_the_same_way():
    saved = json.loads(RELEASED.read_text())["design"]
    assert design_text(eval(saved, vars(design) | vars(encoders))) == saved
