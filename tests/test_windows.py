"""What Windows lacks or forbids, as far as that can be staged here."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from aeromon.edge.catalog import Catalog
from aeromon.stream.csv_writer import write_csv
from aeromon.stream.keys import load_client_key, make_keys
from aeromon.stream.readers.detect import read_recordings
from aeromon.stream.recorder.container import MAGIC, opening
from aeromon.stream.recorder.rotation import Rotation
from aeromon.stream.sender import send_blocks
from aeromon.stream.simulators.scenario import Fault, simulate
from aeromon.stream.transport.endpoints import Endpoint
from tests.edge.daemon.test_operating import curve
from tests.edge.dashboard.dashboards import eventually
from tests.edge.processes import PATIENCE_S, daemon_in, running
from tests.edge.recordings import recording

LIKE_WINDOWS = (sys.executable, "-P", str(Path(__file__).with_name("like_windows.py")))


@pytest.fixture(scope="module")
def engine():
    return simulate("engine", 20, 1, [Fault("open", 12, channel="p3")]).block


def test_a_daemon_with_keys_diagnoses_and_records_every_row(engine, tmp_path):
    key = load_client_key(*make_keys(tmp_path / "keys", ["rig"]))
    state = tmp_path / "state"
    with daemon_in(state, "--keys", tmp_path / "keys", client=curve(key), command=LIKE_WINDOWS) as daemon:
        sent = send_blocks([engine], Endpoint.parse(daemon.listen), 0, PATIENCE_S, key)
        daemon.until("alarm/engine", lambda alarm: alarm["fault"] == "open")
        health = daemon.until_health(lambda health: health["received"] >= sent and not health["backlog"])
        daemon.process.terminate()
        assert daemon.process.wait(PATIENCE_S) == 0 and health["recorder_error"] is None
    (log,) = read_recordings(sorted(state.glob("*/*.mcap")))
    assert sum(block.rows for block in log.blocks) == engine.rows


def test_a_folder_is_replayed_and_reported(engine, tmp_path):
    for name in "abc":
        write_csv(engine, tmp_path / f"{name}.csv")
    options = ("--json", "--report", tmp_path / "fleet.html")
    with running("replay", tmp_path, *options, command=LIKE_WINDOWS, stdout=subprocess.PIPE) as process:
        lines = process.communicate(timeout=PATIENCE_S)[0].splitlines()
    assert process.returncode == 0 and "·".encode() in (tmp_path / "fleet.html").read_bytes()
    assert [json.loads(line)["alarms"][0]["fault"] for line in lines] == ["open"] * 3


def test_a_recording_that_another_program_holds_open_costs_no_samples(tmp_path, monkeypatch):
    held = {"000001"}

    def unless_held(action):
        def guarded(path, *more, **options):
            if path.name[:6] in held:
                raise PermissionError(13, "The file is being used by another process")
            return action(path, *more, **options)

        return guarded

    for name in ("replace", "unlink"):
        monkeypatch.setattr(Path, name, unless_held(getattr(Path, name)))
    folder, content = Rotation(tmp_path, 3 * 4096), opening(run="a", part=0)

    def numbers_after(files):
        for _ in range(files):
            folder.close(folder.begin(content))
        assert all(path.read_bytes().endswith(MAGIC) for path in tmp_path.iterdir())
        return sorted(int(path.name[:6]) for path in tmp_path.iterdir())

    assert numbers_after(5) == [1, 4, 5]
    held.clear()
    assert numbers_after(1) == [4, 5, 6]


def test_a_recording_that_is_held_open_as_it_closes_is_named_for_its_alarm_later(
    engine, tmp_path, monkeypatch
):
    with recording(tmp_path, Catalog((), "cpu")) as rig:
        rig.feed(engine), rig.flush()
        eventually(lambda: not rig.spooler.waiting)
        refusals, rename = [PermissionError(13, "in use")], Path.replace

        def refused_once(path, target):
            if refusals:
                raise refusals.pop()
            return rename(path, target)

        monkeypatch.setattr(Path, "replace", refused_once)
    (path,) = tmp_path.iterdir()
    assert path.name.endswith("-alarms.mcap") and path.read_bytes().endswith(MAGIC)
    assert not refusals and rig.spooler.error is None
