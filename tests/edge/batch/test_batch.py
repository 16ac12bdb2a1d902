"""`replay` over folders, processes and a cluster."""

import json
import logging
import os
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest

from aeromon.edge import diagnose
from aeromon.edge.batch.folders import listing_of
from aeromon.edge.batch.job import Job
from aeromon.edge.batch.replay_all import replay_all
from aeromon.edge.batch.workers import in_processes, usual_count
from aeromon.edge.flights.flight import Failure, Flight
from aeromon.stream.errors import InputError
from tests.edge.made_flights import found, piston, without_oil_pressure
from tests.edge.processes import aeromon

LOGS = ("2025/no suffix", "flight2.csv", "flight10.csv.gz")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three logs among the things that lie in real folders."""
    folder = tmp_path_factory.mktemp("N1")
    (folder / "2025").mkdir()
    for day, name in enumerate(LOGS, 1):
        without_oil_pressure(piston(day, day=day, EGT6=40 * day)).to_csv(folder / name, index=False)
    (folder / "README.txt").write_text("Logs of N1, from 1 May 2025.\nAsk before deleting any.\n")
    (folder / "panel.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    (folder / "._flight2.csv").write_bytes(b"\x00\x05\x16\x07")
    flight = diagnose(folder / LOGS[0])
    flight.write_report(folder / "report.html")
    (folder / "results.json").write_text(json.dumps(flight.to_json()))
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe")
    return folder


def test_a_folder_on_two_processes_ends_with_its_fleet_table_and_says_what_it_skipped(folder):
    result = aeromon("replay", folder, "--jobs", 2, "--report", folder / "report.html")
    assert result.returncode == 0, result.stderr
    skipped = {Path(line.split(": ")[1]).name for line in result.stderr.splitlines() if "skipped" in line}
    assert skipped == {"README.txt", "panel.png", "report.html", "results.json", "loop", "pipe"}
    assert "[7/7]" in result.stderr and "._flight2" not in result.stderr
    flights, _, table = result.stdout.partition("Fleet table: 3 flights")
    assert [line for line in flights.splitlines() if str(folder) in line] == [str(folder / n) for n in LOGS]
    assert "Oil Press (psi) had alarms in 3 of 3 flights" in table and "EGT6 (degF) is moving away" in table
    assert "What stands out" in (folder / "report.html").read_text()


def test_a_damaged_log_is_named_and_the_rest_are_one_json_object_each(tmp_path):
    piston().to_csv(tmp_path / "c.csv", index=False)
    (tmp_path / "a.csv").write_bytes(b"")
    (tmp_path / "b.dat").write_text("x,y\n" + "1.25,2.50,3.75\n" * 50)
    result = aeromon("replay", tmp_path, "--json", "--jobs", 1)
    assert result.returncode == 2 and "skipped" not in result.stderr and "Traceback" not in result.stderr
    assert f"{tmp_path / 'a.csv'}: the file is empty" in result.stderr and "b.dat: " in result.stderr
    assert [json.loads(line)["file"] for line in result.stdout.splitlines()] == [str(tmp_path / "c.csv")]


def test_a_folder_without_a_log_is_an_error_and_so_is_a_readme_that_was_named(tmp_path):
    with pytest.raises(InputError, match="no log in this folder"):
        listing_of([str(tmp_path)])
    (tmp_path / "README").write_text("Nothing has flown yet.\n")
    assert list(replay_all(listing_of([str(tmp_path)]), Job())) == [
        Failure(str(tmp_path), f"{tmp_path}: no log in this folder")
    ]
    (failure,) = replay_all(listing_of([str(tmp_path / "README")]), Job())
    assert failure.unreadable


@dataclass(frozen=True, eq=False)
class Fragile(Job):
    def replay(self, file):
        if file == "fatal":
            os.kill(os.getpid(), 9)
        if file == "no model":
            raise InputError(file)
        return found(file=file, notes=(str(os.getpid()),))


def test_a_process_that_dies_costs_its_own_file_alone(caplog):
    caplog.set_level(logging.INFO)
    files = ["a", "fatal", "b", "c"]
    outcomes = list(replay_all(listing_of(files), Fragile(), jobs=2))
    assert [outcome.file for outcome in outcomes] == files
    assert all(map(isinstance, outcomes, [Flight, Failure, Flight, Flight]))
    assert "fatal: the process that was replaying it stopped (Killed" in caplog.text


def test_what_would_stop_every_file_is_one_error_and_leaves_no_process():
    with closing(in_processes(Fragile(), ["a", "no model", "b"], 1)) as outcomes:
        _, flight = next(outcomes)
        with pytest.raises(InputError, match="no model"):
            next(outcomes)
    with pytest.raises(ProcessLookupError):
        os.kill(int(flight.notes[0]), 0)


def test_a_fault_of_ours_in_one_file_stops_no_other(folder, monkeypatch):
    monkeypatch.setattr("aeromon.edge.flights.replaying.operating_points", lambda *_: 1 / 0)
    outcomes = replay_all(listing_of([str(folder / "2025"), str(folder / LOGS[1])]), Job())
    assert ["ZeroDivisionError" in outcome.message for outcome in outcomes] == [True, True]


def test_processes_are_started_only_where_they_pay_and_fit(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=16 << 30))
    small, large = tmp_path / "small.csv", tmp_path / "large.csv"
    for path, size in ((small, 1 << 20), (large, 900 << 20)):
        path.touch()
        os.truncate(path, size)
    runs = ([small] * 2, [small] * 3, [small] * 50, [large] * 2, [large] * 50)
    assert [usual_count(list(map(str, files))) for files in runs] == [1, 3, 8, 2, 2]


def test_a_cluster_gives_the_same_results_as_this_process(folder, tmp_path):
    from distributed import LocalCluster

    model = tmp_path / "mine.aeromon"
    model.write_bytes((Path(__file__).parents[3] / "edge/models/generic.aeromon").read_bytes())
    (tmp_path / "empty.csv").touch()
    (tmp_path / "aircraft.toml").write_text('[limits.cht]\nmax = "340 °F"\n')
    piston().to_csv(tmp_path / "warm.csv", index=False)
    listing = listing_of([str(folder), str(tmp_path / "warm.csv"), str(tmp_path / "empty.csv")])
    job = Job((model,), "cpu", illustrated=True)
    here = list(replay_all(listing, job, jobs=1))
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **loopback) as cluster:
        there = list(replay_all(listing, job, cluster=cluster.scheduler_address))
        assert there == here and there[0].illustrations.traces
        assert "_replay" in repr(cluster.workers[0].state.log)
    assert [type(outcome) for outcome in here] == [*[Flight] * 4, Failure]
    assert "limit" in {alarm.fault for alarm in there[3].alarms}


@pytest.mark.parametrize("address", ["nonsense://127.0.0.1:1", "127.0.0.1:port"])
def test_a_malformed_address_is_refused_at_once(address):
    with pytest.raises(InputError, match="no Dask scheduler"):
        next(replay_all(listing_of(["a.csv"]), Job(), cluster=address))
