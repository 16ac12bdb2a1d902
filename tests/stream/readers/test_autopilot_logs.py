"""PX4's ULog and ArduPilot's DataFlash logs, and their tools' CSV."""

import gzip
import random
import struct
import subprocess
import sys
import sysconfig
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from aeromon.stream.errors import InputError
from aeromon.stream.readers.detect import read_log
from tests.stream.logs import read, save, text_of
from tests.stream.readers.test_engine_monitors import column, units
from tests.stream.readers.test_live_log import fed, lines_of, samples

ROWS = 200
BOOT_US = (
    20_000_000
    + 100_000 * np.arange(ROWS)
    + np.r_[0, np.random.default_rng(0).integers(-9000, 9000, ROWS - 1)]
)
STARTED = datetime(2025, 6, 15, 15, 6, 40)
EPOCH_S = 1_750_000_000


def message(kind, body):
    return struct.pack("<HB", len(body), ord(kind)) + body


def ulog_head(*formats):
    return (
        b"ULog\x01\x12\x35\x01"
        + bytes(8)
        + message("B", bytes(40))
        + b"".join(message("F", f.encode()) for f in formats)
    )


def subscription(number, name):
    return message("A", struct.pack("<BH", 0, number) + name.encode())


def ulog(lost=(), rpm=lambda i, motor: 6000 + 1000 * motor + i):
    """Two motors in three slots at 10 Hz, their commands at 50 Hz, a GPS at 1 Hz and an event."""
    parts = [
        ulog_head(
            "esc_status:uint64_t timestamp;esc_report[3] esc;uint8_t[4] _padding0;",
            "esc_report:uint64_t timestamp;int32_t esc_rpm;float esc_current;float esc_temperature;",
            "actuator_motors:uint64_t timestamp;float[2] control;",
            "sensor_gps:uint64_t timestamp;uint64_t time_utc_usec;",
            "vehicle_land_detected:uint64_t timestamp;bool landed;",
        ),
        *map(
            subscription, range(4), ["esc_status", "actuator_motors", "sensor_gps", "vehicle_land_detected"]
        ),
        message("D", struct.pack("<HQ?", 3, BOOT_US[5], True)),
    ]
    for i, us in enumerate(BOOT_US.tolist()):
        if i in lost:
            parts += [message("O", struct.pack("<H", 100))]
            continue
        motors = b"".join(struct.pack("<Qiff", us, rpm(i, motor), 5.5, 0) for motor in range(2))
        parts.append(message("D", struct.pack("<HQ", 0, us) + motors + bytes(20)))
        ticks = range(20_000_000 + 100_000 * i, 20_100_000 + 100_000 * i, 20_000)
        parts += [message("D", struct.pack("<HQff", 1, tick, 0.5, 0.6)) for tick in ticks]
        if i % 10 == 0:
            parts.append(message("D", struct.pack("<HQQ", 2, us, (EPOCH_S - 20) * 10**6 + us)))
            parts.append(message("L", struct.pack("<BQ", 54, us) + b"[logger] text"))
    return b"".join(parts)


FORMATS = {
    "FMT": (128, "BBnNZ", "BB4s16s64s", "Type,Length,Name,Format,Columns"),
    "UNIT": (1, "QbZ", "Qb64s", "TimeUS,Id,Label"),
    "MULT": (2, "Qbd", "Qbd", "TimeUS,Id,Mult"),
    "FMTU": (3, "QBNN", "QB16s16s", "TimeUS,FmtType,UnitIds,MultIds"),
    "ESC": (4, "QBffcf", "QBffhf", "TimeUS,Instance,RPM,Curr,Temp,CTot"),
    "RCOU": (5, "QHH", "QHH", "TimeUS,C1,C2"),
    "GPS": (6, "QIH", "QIH", "TimeUS,GMS,GWk"),
    "MSG": (7, "QZ", "Q64s", "TimeUS,Message"),
}


def dataflash_messages():
    for name, (number, letters, packing, columns) in FORMATS.items():
        yield "FMT", number, 3 + struct.calcsize(f"<{packing}"), name, letters, columns
    for letter, label in {"s": "s", "#": "instance", "q": "rpm", "A": "A", "O": "degC"}.items():
        yield "UNIT", 10**6, ord(letter), label
    yield "MULT", 10**6, ord("B"), 0.01
    yield "FMTU", 10**6, 4, "s#qAO-", "F---B-"
    yield "MSG", 1, "ArduCopter V4.5, with a comma"
    for i, us in enumerate(BOOT_US.tolist()):
        for motor in range(2):
            yield "ESC", us + 50 * motor, motor, 6000.0 + 1000 * motor + i, 5.5, 40.25, float(i)
        yield "RCOU", us, 1500, 1500 + i % 500
        if i % 10 == 0:
            week, ms = divmod((EPOCH_S - 20 - 315_964_800 + 18) * 1000 + us // 1000, 604_800_000)
            yield "GPS", us, ms, week


def dataflash():
    parts = []
    for name, *values in dataflash_messages():
        number, letters, packing, _ = FORMATS[name]
        cells = zip(values, letters, strict=True)
        values = [
            v.encode() if isinstance(v, str) else round(100 * v) if kind == "c" else v for v, kind in cells
        ]
        parts.append(b"\xa3\x95" + struct.pack(f"<B{packing}", number, *values))
    return b"".join(parts)


def dataflash_text():
    return "".join(", ".join(map(str, each)) + "\r\n" for each in dataflash_messages()).encode()


LOGS = {
    "ulog": (ulog(), "esc_status.esc[1].esc_rpm"),
    "dataflash": (dataflash(), "ESC[1].RPM"),
    "dataflash-text": (dataflash_text(), "ESC[1].RPM"),
}


@pytest.mark.parametrize("kind", LOGS)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_jittered_motors_are_one_even_block_dated_by_gps(tmp_path, kind, pack):
    content, rpm = LOGS[kind]
    log = read(tmp_path, pack(content))
    assert (log.format, log.notes, [(b.t0, b.dt) for b in log.blocks]) == (kind, (), [(0, 0.1)])
    assert abs((log.started - STARTED).total_seconds()) < 0.01
    assert column(log, rpm).tolist() == list(range(7000, 7000 + ROWS))


def test_a_ulog_monitors_the_fitted_sensors_and_channels_reaches_the_rest(tmp_path):
    fields = {"esc_rpm": "rpm", "esc_current": "A"}
    assert units(read(tmp_path, ulog())) == {
        f"esc_status.esc[{m}].{f}": u for m in (0, 1) for f, u in fields.items()
    }
    (block,) = read(tmp_path, ulog(), ["actuator_motors.*"]).blocks
    assert (block.dt, block.data.shape) == (0.02, (5 * ROWS, 2))


def test_a_motor_that_never_turns_beside_one_that_does_is_monitored(tmp_path):
    assert "esc_status.esc[0].esc_rpm" in read(tmp_path, ulog(rpm=lambda i, motor: 6000 * motor)).channels


def test_a_dropout_is_missing_rows_or_a_gap(tmp_path):
    log = read(tmp_path, ulog(lost=[20, *range(100, 130)]))
    assert np.allclose(log.gaps(0.1), [(10, 13)])
    assert np.flatnonzero(np.isnan(log.blocks[0].data[:, 0])).tolist() == [20]
    assert log.notes == ("Dropouts that the logger reports: 31, of 3.1 s in all.",)


@pytest.mark.parametrize("stamp", [0, 2**63, 3_000_000_000])
def test_a_wild_stamp_costs_only_its_message(tmp_path, stamp):
    log = read(tmp_path, ulog().replace(struct.pack("<HQ", 0, BOOT_US[50]), struct.pack("<HQ", 0, stamp)))
    assert log.duration_s == 19.9 and np.isnan(log.blocks[0].data[:, 0]).sum() == 1


@pytest.mark.parametrize("content", [dataflash(), dataflash_text()], ids=["binary", "text"])
def test_dataflash_values_and_units_are_those_of_pymavlinks_own_reader(tmp_path, content):
    from pymavlink import DFReader

    path = save(tmp_path, content)
    log = read_log(path)
    assert units(log) == {
        f"ESC[{m}].{f}": u for m in (0, 1) for f, u in [("RPM", "rpm"), ("Curr", "A"), ("Temp", "degC")]
    }
    with (DFReader.DFReader_text if content.startswith(b"FMT") else DFReader.DFReader_binary)(
        str(path)
    ) as peer:
        second = [m for m in iter(lambda: peer.recv_match(type="ESC"), None) if m.Instance == 1]
    for field in ("RPM", "Curr", "Temp"):
        assert column(log, f"ESC[1].{field}").tolist() == [getattr(m, field) for m in second]
    assert column(read_log(path, ["RCOU.C2"]), "RCOU.C2")[-1] == 1500 + ROWS - 1


@pytest.mark.parametrize("kind", LOGS)
@pytest.mark.parametrize("filler", [bytes(1500), random.Random(1).randbytes(1500)], ids=["zeros", "noise"])
def test_damage_costs_only_its_own_messages(tmp_path, capfd, kind, filler):
    content, rpm = LOGS[kind]
    middle = len(content) // 2
    log = read(tmp_path, content[:middle] + filler + content[middle + len(filler) :])
    assert log.notes[0].startswith("Damaged") and log.duration_s == pytest.approx(19.9)
    kept = [row for (name, *_), rows in samples(log.blocks).items() if name == rpm for row in rows]
    assert len(kept) > 0.85 * ROWS and all(value == 7000 + round(10 * time) for time, value in kept)
    assert capfd.readouterr() == ("", "") and len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("kind", LOGS)
def test_a_log_that_is_cut_short_is_read_to_there(tmp_path, kind):
    log = read(tmp_path, LOGS[kind][0][:-5])
    assert "cut short" in log.notes[0] and log.duration_s == pytest.approx(19.9)


@pytest.mark.parametrize("kind", ["ulog", "dataflash"])
def test_a_log_that_is_mostly_damage_is_refused(tmp_path, kind):
    content = LOGS[kind][0]
    with pytest.raises(InputError, match="mostly damaged"):
        read(tmp_path, content[:3000] + bytes(len(content) - 4000) + content[-1000:])


def mutants(content, count):
    chance = random.Random(0)
    for _ in range(count):
        mutant = bytearray(content[: chance.choice([len(content), chance.randrange(8, len(content))])])
        for _ in range(chance.choice([1, 3, 30])):
            at = chance.randrange(7, min(len(mutant), chance.choice([400, 1500, len(content)])))
            mutant[at : at + chance.choice([0, 1, 1, 1, 9])] = chance.choice(
                [b"\xff", b"\0", chance.randbytes(1)]
            )
        yield bytes(mutant)


def outcomes(folder, content, count=60):
    found = set()
    for mutant in mutants(content, count):
        try:
            found.add("read" if read(folder, mutant).blocks else "empty")
        except InputError:
            found.add("refused")
    return found


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", LOGS)
def test_a_mutated_log_is_read_or_refused_in_silence(tmp_path, capfd, kind):
    assert outcomes(tmp_path, LOGS[kind][0]) - {"refused"} == {"read"}
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("formats", "cause"),
    [
        (
            ["a:uint64_t timestamp;b[60000] x;", "b:c[60000] x;", "c:float[60000] x;"],
            "more fields than a log",
        ),
        (["a:uint64_t timestamp;b[60000] x;", "b:c[60000] x;", "c:"], "more fields than a log"),
        (["a:uint64_t timestamp;a x;"], "holds itself"),
        (["a:uint64_t timestamp;float[999999999] x;"], "impossible message format"),
    ],
)
def test_a_ulog_that_declares_impossible_sizes_is_refused(tmp_path, formats, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, ulog_head(*formats) + subscription(0, "a") + message("D", bytes(30)))


def test_without_pymavlink_the_refusal_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymavlink", None)
    with pytest.raises(InputError, match=r"ArduPilot DataFlash log.*aeromon\[ardupilot\]"):
        read(tmp_path, dataflash())


def test_what_ulog2csv_exports_reads_as_its_ulog_does(tmp_path):
    from pyulog.ulog2csv import convert_ulog2csv

    path = save(tmp_path, ulog(), "flight.ulg")
    convert_ulog2csv(str(path), "esc_status", str(tmp_path), ",", None, None)
    export, log = read_log(tmp_path / "flight_esc_status_0.csv"), read_log(path)
    assert (export.format, export.started, export.blocks[0].dt) == ("ulog2csv", None, 0.1)
    assert tuple(f"esc_status.{name}" for name in export.channels) == log.channels
    assert np.array_equal(export.blocks[0].data, log.blocks[0].data)


def test_a_table_with_indexed_names_and_other_times_is_no_ulog_export(tmp_path):
    for start, step in [(0, 0.5), (EPOCH_S * 1000, 500)]:
        log = read(
            tmp_path, text_of([["timestamp", "x[0]"], *([start + step * i, i % 3] for i in range(30))])
        )
        assert (log.format, log.blocks[0].dt) == ("csv", 0.5)


@pytest.mark.parametrize(
    ("types", "name", "channels"),
    [("RCOU", "C2", 2), ("ESC", "Instance[1].RPM", 6)],
)
def test_what_mavlogdump_exports_has_no_clock_among_its_channels(tmp_path, types, name, channels):
    tool = Path(sysconfig.get_path("scripts")) / "mavlogdump.py"
    command = [
        sys.executable,
        tool,
        "--format",
        "csv",
        "--types",
        types,
        save(tmp_path, dataflash(), "a.bin"),
    ]
    log = read(tmp_path, subprocess.run(command, capture_output=True, check=True).stdout)
    assert (log.format, len(log.channels), [b.dt for b in log.blocks]) == ("mavlogdump", channels, [0.1])
    assert np.diff(column(log, name)).tolist() == [1] * (ROWS - 1)


@pytest.mark.parametrize(
    "rows",
    [
        [["timestamp", "esc[0].esc_rpm", "counter"], *([10**9 + 2000 * i, 6000 + i, i] for i in range(60))],
        [["timestamp", "TimeUS", "C1"], *([EPOCH_S + i / 10, 10**5 * i, 1500 + i] for i in range(60))],
    ],
)
def test_an_export_that_is_followed_gives_the_samples_of_the_finished_file(tmp_path, rows):
    whole = samples(read(tmp_path, text_of(rows)).blocks)
    assert len(whole) == 1 and samples(fed(lines_of(text_of(rows)))) == whole
