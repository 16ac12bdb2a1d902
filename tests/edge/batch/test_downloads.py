"""Files of several flights, through every command."""

import json
import logging
import lzma
import os
from dataclasses import dataclass
from datetime import timedelta

import pytest
from typer.testing import CliRunner

from aeromon.edge import diagnose
from aeromon.edge.batch.folders import listing_of
from aeromon.edge.batch.job import Job
from aeromon.edge.batch.replay_all import replay_all
from aeromon.edge.cli import build_app
from aeromon.edge.fleet import fleet_of
from aeromon.edge.flights.flight import Failure
from aeromon.offline.healthy import read_flights
from aeromon.stream.errors import InputError
from aeromon.stream.log_sender import send_log
from aeromon.stream.readers.detect import read_log
from aeromon.stream.transport import sockets
from aeromon.stream.transport.endpoints import free_endpoints
from tests.edge.made_flights import piston
from tests.stream.jpi_files import EDM930, STARTED
from tests.stream.logs import g3x_rows, save
from tests.stream.test_sender import meanwhile, received, rows_in

SLOTS = {"RPM": 41, "Oil Press (psi)": 17}
SLOTS |= {f"{kind}{n + 1} (degF)": first + n for kind, first in (("EGT", 0), ("CHT", 8)) for n in range(4)}


def readings(number):
    return piston(number)[list(SLOTS)].round().astype(int)


def flight(number, seconds=400, silent=False, day=None):
    """`silent` takes the oil pressure away for a while, which raises one alarm whatever the model."""
    rows = [dict(zip(SLOTS.values(), row, strict=True)) for row in readings(number).to_numpy().tolist()]
    for row in rows[200:240] if silent else ():
        row[17] = None
    return EDM930.flight(number, rows[:seconds], 1, started=STARTED + timedelta(day or number))


def download(folder, name, *flights):
    return str(save(folder, EDM930.download(*flights), name))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("N1")
    return download(folder, "may.jpi", flight(7), flight(8, 20), flight(9, silent=True))


def run(*arguments):
    result = CliRunner().invoke(build_app(arguments), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def replayed(*paths, **options):
    return list(replay_all(listing_of(list(map(str, paths))), Job(backend="cpu"), **({"jobs": 1} | options)))


def test_json_has_an_object_for_each_flight_with_its_number_and_extremes(file):
    found = list(map(json.loads, run("replay", file, "--json", "--jobs", 1).splitlines()))
    assert [(each["file"], each["flight"], each["duration_s"]) for each in found] == [
        (file, 7, 399),
        (file, 8, 19),
        (file, 9, 399),
    ]
    oil = readings(9)["Oil Press (psi)"].drop(range(200, 240))
    assert found[2]["extremes"]["OILP"] == {"min": oil.min(), "max": oil.max()}
    assert json.loads(run("replay", file, "--json", "--flight", 9)) == found[2]


def test_a_short_run_is_one_line_of_the_summary_and_the_report(file, tmp_path):
    told = run("replay", file, "--jobs", 1, "--report", tmp_path / "may.html")
    for text in (told, (tmp_path / "may.html").read_text()):
        assert "may.jpi, flight 7" in text and "may.jpi, flight 9" in text and "3 flights" in text
        assert "may.jpi, flight 8" not in text and "flight 8 of may.jpi" in " ".join(text.split())
    assert "may.jpi, flight 8" in run("replay", file, "--flight", 8)


def test_diagnose_answers_for_the_whole_file_and_has_each_flight(file, tmp_path):
    whole = diagnose(file)
    assert [each.flight for each in whole.flights] == [7, 8, 9]
    assert whole.flights[2] == diagnose(file, flight=9)
    (silence,) = (alarm for alarm in whole.alarms if alarm.fault == "no_data")
    assert silence.onset_s == 2 * 86400 + 200 and read_log(file).locate("OILP", silence.onset_s).row == 201
    assert [len(aircraft.flights) for aircraft in fleet_of([whole, whole.flights[0]])] == [3]
    whole.write_report(tmp_path / "all.html")
    assert "may.jpi, flight 9" in (tmp_path / "all.html").read_text()


def test_inspect_lists_the_flights_or_describes_one(file):
    summary = json.loads(run("inspect", file, "--json"))
    assert [(each["flight"], each["duration_s"]) for each in summary["flights"]] == [
        (7, 399),
        (8, 19),
        (9, 399),
    ]
    assert summary["groups"][0]["rows"] == 820 and summary["duration_s"] == read_log(file).duration_s
    assert json.loads(run("inspect", file, "--json", "--flight", 8))["duration_s"] == 19
    assert "8 2025-06-22 09:30:12 0:19 10" in " ".join(run("inspect", file).split())


def test_inject_takes_one_flight(file, tmp_path):
    out = tmp_path / "bad.csv"
    run("inject", file, "--flight", 7, "--fault", "bias", "--channel", "E1", "--onset", 99, "--out", out)
    assert read_log(out).duration_s == 399


@pytest.mark.parametrize("number, lengths", [(None, [400, 20, 400]), (8, [20])])
def test_each_flight_is_sent_from_zero_to_an_end_of_its_own(file, number, lengths):
    (endpoint,) = free_endpoints(1)
    with sockets.listener(endpoint) as socket:
        assert meanwhile(socket, lambda: send_log(file, endpoint, flight=number)) == sum(lengths)
        sent = [received(socket) for _ in lengths]
    assert [(blocks[0].t0, len(rows_in(blocks))) for blocks in sent] == [(0, rows) for rows in lengths]


def test_a_flight_in_two_downloads_counts_once_from_its_fullest_copy(tmp_path):
    download(tmp_path, "a.jpi", flight(1), flight(2, 310))
    download(tmp_path, "b.jpi", flight(1), flight(2), flight(3))
    titles = [f"{tmp_path}/{name}" for name in ("a.jpi, flight 1", "b.jpi, flight 2", "b.jpi, flight 3")]
    assert [each.title for each in replayed(tmp_path)] == titles
    assert [each.name for each in read_flights([str(tmp_path)])] == titles
    assert [each.name for each in read_flights([str(tmp_path)], flights=[3])] == titles[2:]
    with pytest.raises(InputError, match="no flight 4"):
        list(read_flights([str(tmp_path)], flights=[4]))


def test_flights_that_only_begin_alike_or_share_a_date_both_count(tmp_path):
    download(tmp_path, "a.jpi", flight(1), flight(1, silent=True), flight(2, day=1), flight(1, day=5))
    assert len(replayed(tmp_path)) == 4


def test_a_download_and_its_export_count_once(recordings):
    files = [str(recordings / "jpi" / name) for name in ("edm930_Flt185.csv.xz", "edm930.jpi")]
    names = [each.name for each in read_flights(files)]
    assert names == [f"{files[1]}, flight {number}" for number in range(183, 193)]


def test_a_download_that_begins_in_mid_flight_or_is_damaged_counts_once(recordings, tmp_path):
    with lzma.open(recordings.parent / "cases/dynon_skyview_two_sessions.csv.xz") as packed:
        lines = packed.readlines()
    save(tmp_path, b"".join(lines[:1] + lines[600:]), "a.csv")
    save(tmp_path, b"".join(lines[:900] + lines[1100:]), "b.csv")
    save(tmp_path, b"".join([*lines[:1500], b"\0\0\n", *lines[1501:]]), "c.csv")
    assert [each.title for each in replayed(tmp_path)] == [
        f"{tmp_path}/a.csv, flight 2",
        f"{tmp_path}/c.csv, flight 1",
    ]


def test_a_copied_log_keeps_its_own_result_and_is_one_flight_of_the_fleet(tmp_path):
    flights = replayed(*(save(tmp_path, g3x_rows(), name) for name in ("a.csv", "b.csv")))
    assert len(flights) == 2 and [len(aircraft.flights) for aircraft in fleet_of(flights)] == [1]


def test_an_unreadable_flight_is_named_and_fails_only_a_file_that_has_no_other(tmp_path, caplog):
    def blank(number):
        return EDM930.flight(number, [{21: 15 + i} for i in range(9)])

    caplog.set_level(logging.WARNING)
    some = download(tmp_path, "some.jpi", flight(1), blank(2), flight(3))
    assert len(run("replay", some, "--json", "--jobs", 1).splitlines()) == 2
    assert [type(each) is Failure and each.is_partial for each in replayed(some)] == [False, True, False]
    assert len(list(read_flights([some]))) == 2
    (failure,) = replayed(download(tmp_path, "none.jpi", blank(1), blank(2)))
    assert not failure.is_partial and "none.jpi, flight 1: " in failure.message


def test_a_ruined_download_in_a_folder_is_named_as_damaged(tmp_path):
    path = save(tmp_path, bytes(range(256)), "june.jpi")
    assert [(type(each), each.file) for each in replayed(tmp_path)] == [(Failure, str(path))]


@dataclass(frozen=True, eq=False)
class Fatal(Job):
    def replay(self, task):
        if not isinstance(task, str) and task.numbers == (8,):
            os.kill(os.getpid(), 9)
        if isinstance(task, str):
            return super().replay(task)
        return [Failure(task.file, str(os.getpid()), flight=number) for number in task.numbers[:1]]


def test_the_flights_of_one_file_go_to_several_processes(file, monkeypatch):
    monkeypatch.setattr("aeromon.edge.batch.replay_all._of_one_file", list)
    first, second, third = replay_all(listing_of([file]), Fatal(), jobs=2)
    assert "flight 8: the process that was replaying it stopped" in second.message
    assert str(os.getpid()) not in (first.message, third.message) and third.flight == 9


def test_a_cluster_gives_the_same_flights(file):
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **loopback) as cluster:
        assert replayed(file, jobs=None, cluster=cluster.scheduler_address) == replayed(file)
