"""The samples around an alarm, from recordings that are long, of many sources, old or damaged."""

import shutil
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from aeromon.edge.catalog import Catalog
from aeromon.edge.dashboard.recorded import recorded_around
from aeromon.edge.events import Alarm
from aeromon.edge.monitor.calls import Silence
from aeromon.edge.store.database import Record, stamp
from aeromon.stream.block import Block
from aeromon.stream.readers.detect import read_recordings
from aeromon.stream.recorder import excerpt
from aeromon.stream.recorder.tape import Mark
from tests.edge.recordings import recording


def ramp(start, stop, source="rig", offset=0):
    """Each reading is its time, in seconds."""
    return Block(
        source, float(start), 1.0, ("level",), offset + np.arange(start, stop, dtype=np.float32)[:, None]
    )


def silenced(rig):
    rig.call(Silence("rig"))
    return Record(rig.alarms[max(rig.alarms)], stamp(), None)


def readings(folder, record):
    drawn = recorded_around(folder, record).envelope("level", [0])
    return drawn.low[:, 0].tolist()


@pytest.fixture(scope="module")
def catalog():
    return Catalog((), "cpu")


@pytest.fixture
def long_run(tmp_path, catalog, monkeypatch):
    """Ten hours in many files, each of which is named as if it took a minute, and a silence in the middle."""
    with recording(tmp_path, catalog, files_as_for=1 << 20) as rig:
        for start in range(0, 36_000, 100):
            rig.feed(ramp(start, start + 100), ramp(start, start + 100, "other", 0.5))
            if start == 17_900:
                record = silenced(rig)
            rig.flush()
    paths = sorted(tmp_path.iterdir())
    for minute, path in enumerate(paths):
        number, _, *ending = path.stem.split("-")
        began = datetime.fromtimestamp(60 * minute, UTC)
        path.rename(path.with_stem("-".join((number, f"{began:%Y%m%dT%H%M%SZ}", *ending))))
        if ending == ["silences"] and record.raised_utc > "2000":
            record = replace(record, raised_utc=stamp(began.replace(second=30)))
    assert len(paths) > 20
    return record


def test_of_ten_hours_only_the_files_and_chunks_around_the_alarm_are_read(tmp_path, long_run, monkeypatch):
    opened, unpacked, open_file, unpack = set(), [], Path.open, excerpt.unpacked
    monkeypatch.setattr(Path, "open", lambda path, *how: opened.add(path) or open_file(path, *how))
    monkeypatch.setattr(excerpt, "unpacked", lambda *chunk: unpacked.append(1) or unpack(*chunk))
    assert readings(tmp_path, long_run) == list(range(18_000 - 180, 18_000 + 181))
    assert len(opened) <= 3 and len(unpacked) <= 8
    monkeypatch.undo()

    path = next(tmp_path.glob("*-silences.mcap"))
    content = path.read_bytes()
    for size in range(0, len(content), len(content) // 20):
        for spoilt in (content[:size], content[:size] + bytes(64 * [0xFF]) + content[size + 64 :]):
            path.write_bytes(spoilt)
            if recorded_around(tmp_path, long_run):
                assert (np.diff(readings(tmp_path, long_run)) == 1).all()
    path.unlink()
    assert recorded_around(tmp_path, long_run) is None


def test_only_the_alarms_own_run_is_drawn(tmp_path, catalog):
    with recording(tmp_path, catalog) as rig:
        rig.feed(ramp(0, 50, offset=1000), ramp(50, 100, offset=1000))
        rig.feed(ramp(0, 30), ramp(30, 60))
        record = silenced(rig)
        rig.feed(ramp(0, 50, offset=2000), ramp(50, 100, offset=2000))
    assert readings(tmp_path, record) == list(range(60))


def test_a_recording_of_format_1_is_read(tmp_path):
    path = shutil.copy(
        Path(__file__).parents[1] / "stored/format-1.mcap", tmp_path / "000001-20260314T120000Z.mcap"
    )
    log = next(read_recordings([path], "rig"))
    mark = next(step.value for _, step in log.tape if isinstance(step, Mark) and step.kind == "alarm")
    alarm = Alarm(
        mark["id"],
        log.tape.source,
        mark["channel"],
        mark["fault"],
        mark["onset_s"],
        mark["raised_s"],
        None,
        1,
    )
    first_s, last_s = recorded_around(tmp_path, Record(alarm, "2026-03-14T12:01:00.000Z", None)).extent
    assert (first_s, last_s, alarm.onset_s) == (100, 120, 120)
