"""Recordings: what they hold, that they give the same alarms again, and that they harm nothing."""

import json
import os
import re
import resource
import shutil
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import descriptor_pb2, message_factory
from mcap.reader import make_reader

from aeromon.edge.catalog import Catalog
from aeromon.edge.daemon import recorder
from aeromon.edge.fleet import fleet_of
from aeromon.edge.monitor import capacity
from aeromon.edge.monitor.calls import Forget, Silence
from aeromon.edge.replay import diagnose
from aeromon.edge.report.page import write_report
from aeromon.edge.store import read_alarms
from aeromon.stream.block import Block
from aeromon.stream.errors import InputError
from aeromon.stream.readers.detect import read_log, read_recordings
from aeromon.stream.recorder import container, rotation, spooler
from aeromon.stream.sender import interleave
from aeromon.stream.simulators.scenario import Fault, simulate
from aeromon.stream.transport.endpoints import free_endpoints
from tests.edge.daemon.test_daemon import messages, send_all
from tests.edge.daemon.test_operating import scrape
from tests.edge.processes import PATIENCE_S, aeromon, daemon_in, json_lines
from tests.edge.recordings import recording, replayed, told, told_by

FORMAT_1 = Path(__file__).parents[1] / "stored" / "format-1.mcap"
EPOCH = 1.8e9


@pytest.fixture(scope="module")
def catalog():
    return Catalog((), "cpu")


@pytest.fixture(scope="module")
def engine():
    return simulate("engine", 60, 1, [Fault("bias", 30, 0.8, "t45")]).block


def aircraft():
    """Two rate groups on an epoch clock, a bias in one and a hole in the other."""
    rng, wave = np.random.default_rng(0), np.sin(np.arange(5000) / 360)[:, None]
    slow = 1300 + 20 * wave[::4] + rng.normal(0, 2, (1250, 4))
    fast = [2400, 60] + [100, 3] * wave + rng.normal(0, [4, 0.2], (5000, 2))
    slow[800:, 1] += 120
    fast[2000:2100, 1] = np.nan
    return [
        Block("plane", EPOCH, 1.0, ("EGT1", "EGT2", "EGT3", "EGT4"), slow.astype("f4")),
        Block("plane", EPOCH, 0.25, ("RPM", "OilP"), fast.astype("f4"), ("rpm", "psi")),
    ]


@pytest.fixture(scope="module")
def busy(tmp_path_factory, catalog):
    """Three sources with faults, lost messages and silences, in several files. One is forgotten a while."""
    folder = tmp_path_factory.mktemp("busy")
    sources = [
        list(simulate("engine", 240, 1, [Fault("drift", 100, 0.8, "t45")]).block.split(97)),
        list(simulate("eha", 240, 1, [Fault("cylinder_leak", 150, 0.8)]).block.split(97)),
    ]
    plane = list(interleave(aircraft(), 1.0))
    with recording(folder, catalog, files_as_for=1) as rig:
        for turn, blocks in enumerate(zip(*sources, strict=True)):
            if turn not in (40, 41, 170):
                rig.feed(*blocks, lost=turn in (42, 171))
            rig.feed(*plane[10 * turn : 10 * turn + 10])
            if turn in (60, 200):
                rig.call(Silence("eha")), rig.call(Silence("plane", ("RPM", "OilP")))
            if turn == 130:
                rig.call(Forget("engine"))
            if turn % 7 == 0:
                rig.flush()
        rig.call(Silence("engine"))
    faults = {(alarm.source, alarm.fault == "no_data") for alarm in rig.alarms.values()}
    assert len(faults) >= 5 and len(list(folder.iterdir())) >= 4
    return folder, sorted(map(told, rig.alarms.values()))


def test_a_folder_gives_each_source_the_same_alarms_again(busy):
    flights = replayed(busy[0])
    assert [flight.source for flight in flights] == ["engine", "eha", "plane"]
    assert told_by(flights) == busy[1] and flights[2].origin_s == EPOCH
    assert not any("other alarms" in note for flight in flights for note in flight.notes)


def test_so_does_what_is_left_after_any_number_of_files_were_rotated_away(busy, tmp_path):
    shutil.copytree(busy[0], tmp_path, dirs_exist_ok=True)
    for oldest in sorted(tmp_path.iterdir())[:-1]:
        oldest.unlink()
        flights = replayed(tmp_path)
        origins = {flight.source: flight.origin_s for flight in flights}
        later = [alarm for alarm in busy[1] if alarm[-1] is None or alarm[-1] >= origins[alarm[0]] - 1e-3]
        assert told_by(flights) == later and origins["engine"] > 0


def test_sources_move_to_a_new_file_a_few_at_a_time_and_nothing_is_missed(catalog, engine, tmp_path):
    """The copy is what a kill would leave while two files are open."""
    folder, killed, names = tmp_path / "whole", tmp_path / "killed", [f"e{n}" for n in range(8)]
    with recording(folder, catalog, files_as_for=32 << 20) as rig:
        taken, checkpoint = [], rig.monitor.checkpoint
        rig.monitor.checkpoint = lambda source: taken.append(piece.t0) or checkpoint(source)
        for piece in replace(engine, data=np.tile(engine.data, (2, 1))).split(50):
            rig.feed(*(replace(piece, source=name) for name in names)), rig.flush()
            if len(taken) > 2 * len(names) and not killed.exists():
                until(lambda: not rig.spooler.waiting, list)
                shutil.copytree(folder, killed)
                alarms_then = sorted(map(told, rig.alarms.values()))
    assert len(taken) > 3 * len(names) and max(map(taken.count, taken[len(names) :])) <= 3
    flights = replayed(folder)
    assert len(flights) == len(names) and told_by(flights) == sorted(map(told, rig.alarms.values())) != []
    assert sum(not path.read_bytes().endswith(container.MAGIC) for path in killed.iterdir()) == 2
    rotation.Rotation(killed, 1 << 30).mend()
    flights = replayed(killed)
    assert len(flights) == len(names) and told_by(flights) == alarms_then


def test_a_burst_is_flushed_early_and_live_samples_are_not(catalog, engine, tmp_path):
    with recording(tmp_path, catalog) as rig:
        rig.feed(replace(engine, data=engine.data[:50]))
        assert not rig.recorder.is_laden
        rig.feed(engine, engine)
        assert rig.recorder.is_laden


def test_a_missing_file_is_not_passed_over_and_a_report_draws_what_begins_in_mid_fault(busy, tmp_path):
    shutil.copytree(busy[0], folder := tmp_path / "recordings")
    sorted(folder.iterdir())[-2].unlink()
    flights = replayed(folder, illustrated=True)
    assert [flight.source for flight in flights].count("engine") == 2
    assert any(alarm.raised_s < 0 for flight in flights for alarm in flight.alarms)
    write_report(flights, tmp_path / "a.html")
    assert "t45" in (tmp_path / "a.html").read_text()


def test_time_runs_on_across_a_restart_and_a_channel_that_has_gone_is_still_listed(catalog, engine, tmp_path):
    fewer = replace(engine, channels=engine.channels[:2], units=None, data=engine.data[:500, :2], t0=90.0)
    later = simulate("engine", 90, 1, [Fault("bias", 70, 0.8, "t45")]).block
    with recording(tmp_path, catalog) as rig:
        rig.feed(engine), rig.feed(later, lost=1), rig.feed(fewer)
    (flight,) = replayed(tmp_path, illustrated=True)
    assert [status.channel for status in flight.channels] == list(engine.channels)
    assert sorted(a.fault for a in flight.alarms) == sorted(a.fault for a in rig.alarms.values())
    first, again = (alarm for alarm in flight.alarms if alarm.fault == "bias")
    assert first.raised_s < 60 < first.cleared_s < again.raised_s and flight.duration_s >= 154.99


def test_a_file_that_holds_only_a_silence_gives_its_alarms(catalog, engine, tmp_path):
    with recording(tmp_path / "before", catalog) as before:
        before.feed(replace(engine, data=engine.data[:100]))
    with recording(
        tmp_path / "after", catalog, memories={"engine": before.monitor.remember("engine")}
    ) as rig:
        rig.call(Silence("engine"))
    assert told_by(replayed(tmp_path / "after")) == sorted(map(told, rig.alarms.values())) != []


def test_what_the_daemon_refused_is_not_replayed(catalog, engine, tmp_path, monkeypatch):
    other = replace(engine, channels=("x",), units=None, data=engine.data[:, :1])
    with monkeypatch.context() as patch, recording(tmp_path, catalog) as rig:
        patch.setattr(capacity, "MAX_TOTAL_CHANNELS", 9)
        rig.feed(engine, other, replace(other, source="stranger"))
    (flight,) = replayed(tmp_path)
    assert len(flight.channels) == 9 and told_by([flight]) == sorted(map(told, rig.alarms.values()))


def test_a_replay_with_another_model_says_that_it_differs(catalog, engine, tmp_path):
    with recording(tmp_path, catalog) as rig:
        rig.feed(engine)
    (flight,) = replayed(tmp_path, models=("generic",))
    assert "other alarms" in flight.notes[0]


def test_any_mcap_reader_finds_each_row_under_a_plain_name_at_an_even_time(catalog, engine, tmp_path):
    """As a viewer does: by the index, the schemas and the libraries alone."""
    names = ("a b", "a/b", "aB", "1", "\x1b[2J", *(f"wide{n}" for n in range(15)))
    odd = Block("../../x", 5.0, 0.5, names, np.random.default_rng(0).normal(size=(7, 20)).astype("f4"))
    odd.data[3, 3] = np.nan
    with recording(tmp_path, catalog) as rig:
        for piece in engine.split(2500):
            rig.feed(piece), rig.flush()
        rig.feed(odd, replace(odd, source="./x"))
    (path,) = tmp_path.iterdir()
    assert re.fullmatch(r"000001-\d{8}T\d{6}Z-alarms\.mcap", path.name)
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        summary, read = reader.get_summary(), list(reader.iter_messages())
    assert summary.statistics.message_count == len(read) and len(summary.chunk_indexes) == 4
    topics = [channel.topic for channel in summary.channels.values()]
    assert len(set(topics)) == len(topics) and all(re.fullmatch(r"(/\w+){2}", topic) for topic in topics)
    for block, topic in ((engine, "/engine/samples_100Hz"), (odd, "/_x/samples_2Hz")):
        schemas, channels, rows = zip(*(each for each in read if each[1].topic == topic), strict=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(schemas[0].data).file
        kind = message_factory.GetMessages(list(files))[schemas[0].name]
        values = [[value for _, value in kind.FromString(row.data).ListFields()] for row in rows]
        np.testing.assert_array_equal(np.array(values, "f4"), block.data)
        np.testing.assert_allclose(np.diff([row.log_time for row in rows]), 1e9 * block.dt, atol=1000)
        assert tuple(json.loads(channels[0].metadata["channels"])) == block.channels
    (alarm,) = (json.loads(message.data) for _, channel, message in read if channel.topic == "/engine/alarms")
    assert (alarm["channel"], alarm["fault"], alarm["open"]) == ("t45", "bias", 1)
    with pytest.raises(InputError, match="3 sources"):
        read_log(path)


@pytest.mark.parametrize("tail", [b"", bytes(5000)], ids=["cut", "zeros"])
def test_a_file_cut_anywhere_is_read_as_far_as_it_goes_and_the_next_daemon_mends_it(
    catalog, engine, tmp_path, tail
):
    with recording(tmp_path, catalog) as rig:
        for piece in engine.split(1000):
            rig.feed(piece), rig.flush()
    (path,) = tmp_path.iterdir()
    content, rows = path.read_bytes(), []
    for size in np.linspace(len(content) // 5, len(content) - 20, 23).astype(int):
        next(tmp_path.iterdir()).unlink()
        path.with_name("000001-20260101T000000Z.mcap").write_bytes(content[:size] + tail)
        (block,) = (cut := read_log(next(tmp_path.iterdir()))).blocks
        np.testing.assert_array_equal(block.data, engine.data[: block.rows])
        assert cut.notes or block.rows == engine.rows
        rotation.Rotation(tmp_path, 1 << 30).mend()
        mended = read_log(next(tmp_path.iterdir()))
        with mended.path.open("rb") as file:
            counts = make_reader(file).get_summary().statistics.channel_message_counts
        assert not mended.notes and block.rows - 1000 <= counts[1] <= mended.blocks[0].rows <= block.rows
        rows.append(block.rows)
    assert sorted(set(rows)) == list(range(1000, 7000, 1000)) and mended.path.name.endswith("-alarms.mcap")


def test_a_recording_of_format_1_opens_whole(tmp_path):
    """Its content decides. Its first source begins in mid-run, from a checkpoint, with alarms open."""
    shutil.copy(FORMAT_1, path := tmp_path / "no-suffix")
    eha, rig = read_recordings([path])
    assert (eha.tape.source, eha.duration_s, len(eha.channels), eha.notes) == ("eha", 2.99, 8, ())
    (block,) = rig.blocks
    assert (block.channels, block.units, block.dt) == (("EGT 1", "RPM"), ("°F", "rpm"), 0.5)
    np.testing.assert_array_equal(block.data, np.arange(80, dtype="f4").reshape(40, 2))
    flights = replayed(path)
    assert not any("other alarms" in note for note in flights[0].notes)
    assert [(a.fault, a.raised_s, a.cleared_s) for a in flights[0].alarms] == [("no_data", 0.0, 0.24)] * 8
    assert [(a.channel, a.raised_s) for a in flights[1].alarms if a.fault == "no_data"] == [
        ("EGT 1", 20.0),
        ("RPM", 20.0),
    ]


def test_a_newer_format_or_another_programs_mcap_is_refused_and_left_alone(tmp_path):
    path, old = tmp_path / "000001-20260101T000000Z.mcap", b"format\x01\0\0\0" + b"1"
    path.write_bytes(newer := FORMAT_1.read_bytes().replace(old, old[:-1] + b"9")[:-100])
    rotation.Rotation(tmp_path, 1 << 30).mend()
    with pytest.raises(InputError, match=r"format 9 is newer .* upgrade"):
        diagnose(path)
    assert path.read_bytes() == newer
    path.write_bytes(container.MAGIC + bytes(100))
    assert "not an MCAP file that aeromon recorded" in replayed(path)[0].message


def test_the_budget_holds_and_the_files_around_an_alarm_go_last(catalog, tmp_path):
    block, budget = simulate("eha", 900, 1).block, 1 << 20
    block.data[20_000:20_400, 0] = np.nan
    (tmp_path / "mine.mcap").write_bytes(b"kept")
    faulty = simulate("eha", 20, 1, [Fault("cylinder_leak", 5, 0.9)]).block
    with recording(tmp_path, catalog, budget) as rig:
        for piece in block.split(500):
            rig.feed(piece), rig.flush()
            if piece.t0 == 100:
                rig.feed(replace(faulty, source="faulty"))
            while rig.spooler.waiting:
                time.sleep(0.001)
            assert sum(path.stat().st_size for path in tmp_path.glob("0*")) <= budget
    numbers = {int(path.name[:6]): path.stem.split("-")[2:] for path in tmp_path.glob("0*")}
    (alarmed,) = (number for number, ending in numbers.items() if ending == ["alarms"])
    assert {alarmed - 1, alarmed + 1, max(numbers) - 1} <= numbers.keys() and ["silences"] in numbers.values()
    assert min(numbers) == alarmed - 1 and alarmed + 2 not in numbers and max(numbers) > 3 * len(numbers)
    assert (tmp_path / "mine.mcap").read_bytes() == b"kept"


def until(condition, meanwhile):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        meanwhile(), time.sleep(0.005)


def test_a_stalled_disk_is_reported_takes_bounded_memory_and_is_used_again(
    catalog, engine, tmp_path, monkeypatch
):
    moving, fsync = threading.Event(), os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: moving.wait(PATIENCE_S) and fsync(file))
    monkeypatch.setattr(spooler, "SLOW_S", 0.01)
    monkeypatch.setattr(recorder, "MAX_WAITING_BYTES", 50_000)
    monkeypatch.setattr(recorder, "_RETRY_S", (0, 0))
    *stalled, later = engine.split(200)
    with recording(tmp_path, catalog) as rig:
        try:
            for piece in stalled:
                rig.feed(piece), rig.flush()
            assert rig.alarms and rig.recorder.error == spooler.SLOW and rig.spooler.waiting < 80_000
        finally:
            moving.set()
        until(lambda: not rig.recorder.error, rig.flush)
        rig.feed(later)
    before, after = replayed(tmp_path)
    assert before.duration_s < 10 and told_by([after]) == sorted(map(told, rig.alarms.values()))


def test_room_is_left_on_the_disk_for_the_alarm_store(catalog, engine, tmp_path, monkeypatch):
    for _ in range(3):
        with recording(tmp_path, catalog) as rig:
            rig.feed(engine)
    monkeypatch.setattr(rotation, "SPARE_BYTES", shutil.disk_usage(tmp_path).total)
    with recording(tmp_path, catalog) as rig:
        rig.feed(engine)
    assert rig.recorder.error == "the disk is full" and len(list(tmp_path.iterdir())) == 3


def test_a_killed_daemon_has_recorded_all_but_its_last_second(engine, tmp_path):
    """The stream goes on up to the kill, on an epoch clock, and loses a message."""
    sent, sent_at = list(messages("rig", engine, range(25, 6000, 25), lambda t: EPOCH + t)), []
    del sent[50]
    with daemon_in(tmp_path / "state") as daemon:
        send_all(daemon, sent[:160])
        for frames in sent[160:200]:
            daemon.send(frames), sent_at.append(time.monotonic()), time.sleep(0.05)
        daemon.until("verdict/rig", lambda verdict: verdict["seq"] == 200)
        daemon.process.kill()
    (flight,) = json_lines("replay", daemon.state / "recordings", "--backend", "cpu")
    (summary,) = json_lines("inspect", daemon.state / "recordings")
    due = 161 + sum(at < sent_at[-1] - 1 for at in sent_at)
    assert flight["duration_s"] >= due * 0.25 - 0.01 and "cut off" in summary["notes"][0]
    assert (flight["source"], flight["origin_s"], len(summary["groups"][0]["gaps"])) == ("rig", EPOCH, 1)
    (replayed_alarm,), (stored,) = flight["alarms"], read_alarms(daemon.state)
    assert all(
        replayed_alarm[key] == getattr(stored.alarm, key) for key in ("channel", "fault", "confidence")
    )
    assert replayed_alarm["raised_s"] == pytest.approx(stored.alarm.raised_s - EPOCH, abs=1e-5)


def test_a_failing_disk_is_reported_stops_no_diagnosis_and_is_used_again(engine, tmp_path):
    port = free_endpoints(1)[0].port
    with daemon_in(tmp_path / "state", "--metrics", port) as daemon:
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (150_000, resource.RLIM_INFINITY))
        send_all(daemon, messages("rig", engine, []))
        health = daemon.until_health(lambda health: health["recorder_error"])
        assert health["recorder_error"] == "File too large" and daemon.on("alarm/rig")[0]["fault"] == "bias"
        until(lambda: "aeromon_recorder_failing 1.0" in scrape(port, "localhost")[1], daemon.until_health)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        pieces = messages("later", engine, range(10, 6000, 10))
        until(lambda: "recorded again" in daemon.log, lambda: send_all(daemon, [next(pieces)]))
        send_all(daemon, pieces)
        daemon.process.terminate()
        assert daemon.process.wait(PATIENCE_S) == 0 and "not recorded: File too large" in daemon.log
    result = aeromon(
        "replay", daemon.state / "recordings", "--source", "later", "--backend", "cpu", check=True
    )
    assert "later in " in result.stdout and re.search("t45 +bias", result.stdout)
    assert "cut off" not in result.stderr


def test_restarts_make_no_recurrence_of_an_open_alarm_and_no_flight_of_a_silence(catalog, engine, tmp_path):
    still_open, memories = [], {}
    for blocks in ([engine], [replace(engine, t0=60.0, data=engine.data[-100:])], []):
        with recording(
            tmp_path, catalog, first_alarm_id=100 * len(still_open) + 1, resume=still_open, memories=memories
        ) as rig:
            if blocks:
                rig.feed(*blocks)
            if not still_open or not blocks:
                rig.call(Silence(engine.source))
            memories = {engine.source: rig.monitor.remember(engine.source)}
        still_open = [alarm for alarm in rig.alarms.values() if alarm.fault == "bias"] or still_open
    flights = replayed(tmp_path, illustrated=True)
    (rigs,) = fleet_of(flights)
    assert rigs.alarms(1) == [("t45 bias (already open)", "caution", False)] and not rigs.news()
    assert (len(flights), len(rigs.flights)) == (3, 2)
    write_report(flights, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<h1>2 flights" in page and "No samples" in page and "</span> 9 channels: " in page
