"""JPI's binary downloads, and their exports from EzTrends."""

import subprocess
import sys
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from aeromon.stream.errors import InputError
from aeromon.stream.readers.detect import read_log
from aeromon.stream.readers.formats import jpi_records
from aeromon.stream.readers.formats.jpi import read_jpi
from aeromon.stream.readers.live import LiveLog
from aeromon.stream.readers.recording import Unreadable
from aeromon.stream.readers.source import Source
from tests.stream.jpi_files import EDM700, EDM930, FLAGS, MARK, STARTED, Monitor

# For each channel: its slot, a value near which it stays, and how many counts make one of its units.
SINGLE = {
    **{f"E{i + 1}": (i, 1300 + 20 * i, 1) for i in range(4)},
    **{f"C{i + 1}": (8 + i, 340 + 5 * i, 1) for i in range(4)},
    "MAP": (40, 215, 10),
    "RPM": (41, 2400, 1),
    "FF": (23, 105, 10),
    "OILP": (17, 65, 1),
    "OILT": (15, 185, 1),
}
MONITORS = [
    EDM930,
    EDM700,
    replace(EDM700, model=800, summed=True),
    *(replace(EDM930, model=830, head_bytes=size) for size in (17, 19, 21, 22, 33)),
]


def rows_of(count=40, channels=SINGLE, seed=0):
    noise = np.random.default_rng(seed).integers(-9, 10, (count, len(channels))).tolist()
    return [{c[0]: c[1] + off for c, off in zip(channels.values(), row, strict=True)} for row in noise]


def values_of(rows, channels=SINGLE):
    return pd.DataFrame(
        {
            name: np.array([row[slot] for row in rows], float) / per
            for name, (slot, _, per) in channels.items()
        }
    )


def frame_of(log):
    (block,) = log.blocks
    return pd.DataFrame(block.data, columns=block.channels)


def assert_holds(log, expected):
    pd.testing.assert_frame_equal(
        frame_of(log), expected.astype(np.float32), check_like=True, check_exact=True
    )


def units_of(log):
    return dict(zip(log.blocks[0].channels, log.blocks[0].units, strict=True))


def flights_in(content):
    """The samples of each flight that can be read."""
    found, flights = {}, read_jpi(Source(Path(), bytes(content)))
    for place, number in enumerate(flights.numbers):
        try:
            found[number] = flights[place].groups[0].data
        except Unreadable:
            continue
    return found


@pytest.fixture
def read(tmp_path):
    def read(content, *channels, flight=None):
        (tmp_path / "log").write_bytes(content)
        return read_log(tmp_path / "log", channels, flight)

    return read


@pytest.mark.parametrize("monitor", MONITORS, ids=str)
def test_each_flight_has_its_values_rate_and_date(read, monitor):
    flown = {number: rows_of(30 + number, seed=number) for number in (7, 8, 9, 11)}
    content = monitor.download(*(monitor.flight(n, rows, interval=n) for n, rows in flown.items()))
    for number, rows in flown.items():
        log = read(content, flight=number)
        assert (log.format, log.started, log.blocks[0].dt, log.notes) == ("jpi", STARTED, number, ())
        assert_holds(log, values_of(rows))


def test_a_sample_is_located_by_its_row_and_time(read):
    origin = read(EDM930.download(EDM930.flight(1, rows_of()))).locate("E1", 60)
    assert (origin.row, origin.timestamp) == (11, "2025-06-14 09:31:12")


@pytest.mark.parametrize("monitor", [EDM930, EDM700], ids=str)
def test_high_bytes_repeats_and_missing_readings(read, monitor):
    (first,) = rows_of(1)
    egts = [1300, 1044, 1556, 1299, None, None, 1043, *[1050] * 300, None, 1051]
    rows = [
        first | {0: egt, 41: 2400 - 256 * (row % 2 and row < 5), 8: 240 + (row > 2)}
        for row, egt in enumerate(egts)
    ]
    rows += rows_of(30)
    assert_holds(read(monitor.download(monitor.flight(1, rows))), values_of(rows))


def test_a_turbocharged_six_has_its_turbine_watched_and_its_context_kept(read):
    watched = SINGLE | {"E5": (4, 1400, 1), "E6": (5, 1410, 1), "C5": (12, 350, 1), "C6": (13, 360, 1)}
    watched |= {"T1": (6, 1580, 1), "T2": (7, 1600, 1), "FP": (69, 270, 10)}
    every = watched | {"HP": (30, 65, 1), "OAT": (21, -5, 1), "BAT": (20, 280, 10), "HRS": (78, 12345, 10)}
    rows = rows_of(channels=every)
    content = EDM930.download(EDM930.flight(1, rows, flags=(0xF8FD, 0x7E71, 0, 0, 0)))
    assert_holds(read(content), values_of(rows, watched))
    assert_holds(read(content, "*"), values_of(rows, every))


@pytest.mark.parametrize("damaged_model", [False, True])
@pytest.mark.parametrize("monitor", [Monitor(960), replace(EDM700, model=760)], ids=str)
def test_a_twin_has_a_left_and_a_right_engine(read, monitor, damaged_model):
    right = {**{f"E{i + 1}": 24 + i for i in range(4)}, **{f"C{i + 1}": 32 + i for i in range(4)}}
    right |= {"T1": 30, "OILT": 39, "FF": 47} | (
        {"MAP": 88, "RPM": 43, "OILP": 94} if monitor.width == 2 else {}
    )
    left = SINGLE | {"T1": (6, 1580, 1)}
    twin = {f"L{name}": left[name] for name in right}
    twin |= {f"R{name}": (slot, *left[name][1:]) for name, slot in right.items()}
    rows = rows_of(channels=twin)
    content = monitor.download(monitor.flight(1, rows))
    assert_holds(read(content.replace(b"$C,", b"$C,1") if damaged_model else content), values_of(rows, twin))


def test_units_are_those_that_the_download_states(read):
    rows = rows_of(channels=SINGLE | {"OAT": (21, 10, 1)})
    units = units_of(read(EDM930.download(EDM930.flight(1, rows)), "*"))
    assert [units[name] for name in ("E1", "OILT", "OAT", "FF", "MAP")] == [*["deg F"] * 3, "gal/h", "inHg"]
    metric = replace(EDM930, fuel_unit=2)
    log = read(metric.download(metric.flight(1, rows, flags=(FLAGS[0], 0x6C10, 0, 0, 0))), "*")
    assert [units_of(log)[name] for name in ("E1", "OILT", "OAT", "FF")] == [*["deg C"] * 3, ""]
    assert frame_of(log)["FF"].tolist() == [row[23] for row in rows]


def test_a_flagged_sensor_without_a_reading_is_unread(read):
    rows = [
        {slot: value for slot, value in row.items() if slot != 17} | {40: None, 6: None} for row in rows_of()
    ]
    log = read(EDM930.download(EDM930.flight(1, rows)))
    assert {channel.name for channel in log.unread} == {"MAP", "OILP"} == set(SINGLE) - set(log.channels)


def test_a_flight_without_a_date_or_an_interval_is_read(read):
    log = read(EDM700.download(EDM700.flight(1, rows_of(), interval=31_900, started=None)))
    assert (log.started, log.duration_s) == (None, 39 * 6)
    assert "6 s is assumed" in log.notes[0]


def leaning(before, fast, after, marks=(2, 3)):
    """Rows at 6 s, at 1 s and at 6 s again; their times; and their export. One fast row has a peak."""
    rows = rows_of(before + fast + after)
    rows[before + 1][0] = 1555
    shown = dict(zip((before, before + fast), marks, strict=True))
    rows = [row | {MARK: shown.get(place, 0)} for place, row in enumerate(rows)]
    times = np.cumsum([0, *[6] * before, *[1] * fast, *[6] * (after - 1)])
    moments = pd.Timestamp(STARTED) + pd.to_timedelta(times, "s")
    table = values_of(rows).assign(MARK=[{marks[0]: "[", marks[1]: "]"}.get(row[MARK], "") for row in rows])
    table.insert(0, "TIME", moments.strftime("%H:%M:%S"))
    table.insert(0, "DATE", moments.strftime("%m/%d/%Y"))
    names, body = table.to_csv(index_label="INDEX").split("\n", 1)
    return (
        rows,
        times,
        f"{names}\nEngine - Tach Start = 5.0,Tach End = 5.4,Tach Duration = 0.4\n{body}".encode(),
    )


@pytest.mark.parametrize("marks", [(2, 3), (4, 5)])
@pytest.mark.parametrize("lengths", [(20, 36, 20), (20, 2, 20), (5, 600, 5), (0, 60, 20), (20, 40, 20)])
def test_rows_between_marks_are_thinned_alike_in_a_download_and_its_export(read, lengths, marks):
    rows, times, export = leaning(*lengths, marks)
    ticks = 6 * np.arange(round(times[-1] / 6) + 1)
    nearest = np.abs(times - ticks[:, None]).argmin(axis=1)
    for log in read(EDM930.download(EDM930.flight(1, rows))), read(export):
        assert (log.blocks[0].dt, log.started) == (6, STARTED)
        assert_holds(log, values_of([rows[row] for row in nearest]))
        assert log.extremes()["E1"][1] == 1555


@pytest.mark.parametrize("lines", [3, 7, 1000])
def test_an_export_that_is_sent_as_it_grows_is_thinned_too(read, lines):
    export = leaning(20, 120, 20)[2]
    live, every = LiveLog(Path("log"), "log"), export.splitlines(keepends=True)
    blocks = [b for at in range(0, len(every), lines) for b in live.feed(every[at : at + lines], 0.0)]
    blocks += live.finish()
    (whole,) = read(export).blocks
    assert {(block.dt, block.channels, block.units) for block in blocks} == {(6, whole.channels, None)}
    np.testing.assert_array_equal(np.concatenate([block.data for block in blocks]), whole.data)


def test_zeros_in_an_export_leave_a_gap_between_its_marks(read):
    export = leaning(100, 240, 100)[2]
    (whole,) = read(export).blocks
    log = read(export[:16_000] + bytes(4096) + export[20_096:])
    first, second = log.blocks
    np.testing.assert_array_equal(first.data[:-1], whole.data[: first.rows - 1])
    np.testing.assert_array_equal(second.data[1:], whole.data[round(second.t0 / 6) + 1 :])
    assert any("line" in note for note in log.notes)


def test_an_export_has_its_month_first(read):
    export = leaning(20, 6, 20)[2].replace(b"06/14/2025", b"6/4/2025")
    assert read(export).started == STARTED.replace(day=4)


def test_an_export_is_known_without_its_index_and_a_rigs_table_is_not_taken_for_one(read):
    export = leaning(20, 6, 20)[2]
    assert read(b"\n".join(line.partition(b",")[2] for line in export.splitlines())).format == "eztrends"
    rig = "Index,Date,Time,E1,load\n" + "".join(
        f"{i},2025-06-14,10:00:0{i},{i % 3},{i % 4}\n" for i in range(9)
    )
    assert "load" in read(rig.encode()).channels


def three_flights(monitor=EDM930):
    flights = [monitor.flight(number, rows_of(seed=number)) for number in (1, 2, 3)]
    return flights, monitor.download(*flights)


@pytest.mark.parametrize("monitor", [EDM930, EDM700], ids=str)
@pytest.mark.parametrize("damage", ["flipped", "lost", "added", "zeros", "ones", "cut"])
def test_a_bad_record_costs_the_rest_of_its_flight_and_says_where(read, monitor, damage):
    flights, content = three_flights(monitor)
    at = content.index(flights[1]) + monitor.head_bytes + len(b"".join(monitor.records(rows_of(25, seed=2))))
    rest = {
        "flipped": content[at : at + 9] + bytes([content[at + 9] ^ 4]) + content[at + 10 :],
        "lost": content[at + 1 :],
        "added": b"\x55\xaa" + content[at:],
        "zeros": bytes(200) + content[at + 200 :],
        "ones": b"\xff" * 200 + content[at + 200 :],
        "cut": b"",
    }[damage]
    log = read(content[:at] + rest, flight=2)
    assert_holds(log, values_of(rows_of(23, seed=2)))
    doubted = b"".join(list(monitor.records(rows_of(25, seed=2)))[23:])
    assert f"after 132 s, at byte {at - len(doubted)} of the file" in log.notes[-1]
    for number in (1,) if damage == "cut" else (1, 3):
        assert_holds(read(content[:at] + rest, flight=number), values_of(rows_of(seed=number)))


def late_gps():
    """Rows that repeat, and then a change of altitude alone, which is the first in an upper group."""
    (first,) = rows_of(1)
    return [first] * 10 + [row | {83: 300} for row in [first, *rows_of(30, seed=1)]]


@pytest.mark.parametrize("extra", [{}, {21: 200}], ids=["one length", "a byte more"])
def test_a_flight_whose_checksums_hold_to_its_end_is_whole(read, extra):
    rows = [row | extra for row in late_gps()]
    blanks = EDM930.sealed(bytes(5)) * 20
    log = read(EDM930.download(EDM930.flight(1, rows) + blanks))
    assert_holds(log, values_of(rows + rows[-1:] * 20))
    assert log.notes == ()


def test_a_late_upper_group_is_not_blamed_for_damage_elsewhere(read):
    flight = EDM930.flight(1, late_gps())
    content = EDM930.download(flight)
    assert_holds(read(content[: content.index(flight) + len(flight) - 5]), values_of(late_gps()[:-3]))


def test_zeros_that_run_past_the_end_of_a_flight_give_no_rows():
    flights, content = three_flights()
    whole, records = flights_in(content)[2], list(EDM930.records(rows_of(seed=2)))
    for kept in range(20, 35):
        at, end = content.index(records[kept]), content.index(flights[2]) + 20
        found = flights_in(content[:at] + bytes(end - at) + content[end:])[2]
        np.testing.assert_array_equal(found, whole[: kept - 2])


@pytest.mark.parametrize("monitor", [EDM930, EDM700], ids=str)
def test_a_damaged_record_that_passes_its_checksum_gives_no_row(read, monitor):
    rows = rows_of()
    record = list(monitor.records(rows))[20]
    (false,) = monitor.records([{41: 30_000, 18: 300}])
    content = monitor.download(monitor.flight(1, rows)).replace(record, false + record[len(false) :])
    assert_holds(read(content), values_of(rows[:19]))


def test_readings_that_cannot_be_named_are_noted(read):
    rows = rows_of(channels=SINGLE | {"E7": (24, 1300, 1), "C7": (32, 350, 1), "LAT": (87, 200, 1)})
    (note,) = read(EDM930.download(EDM930.flight(1, [row | {46: 0} for row in rows]))).notes
    assert "not checked" in note and "slots 24, 32)" in note
    twin, rows = Monitor(960), rows_of(channels=SINGLE | {"CDT": (18, 200, 1)})
    (note,) = read(twin.download(twin.flight(1, rows))).notes
    assert "The right engine is not checked for CDT," in note


def test_a_lost_zero_which_no_checksum_shows_gives_no_wrong_row():
    """The flight's length is odd. One of even length that loses a byte can pass for a valid one."""
    rows = rows_of(seed=2)
    rows[0][21] = 200
    flights = [EDM930.flight(2, rows), EDM930.flight(3, rows_of())]
    assert len(flights[0]) % 2
    content = EDM930.download(*flights)
    whole, records = flights_in(content)[2], list(EDM930.records(rows))[5:-1]
    # A record's first byte, its count of repeats and its signs.
    zeros = [content.index(r) + at for r in records for at in (0, 4, 9, 10, 11, 12) if not r[at]]
    assert len(zeros) > 30
    for at in zeros:
        found = flights_in(content[:at] + content[at + 1 :])[2]
        np.testing.assert_array_equal(found, whole[: len(found)], f"byte {at}")


@pytest.mark.parametrize("monitor", [EDM930, EDM700], ids=str)
def test_a_damaged_line_of_text_costs_no_flight(monitor):
    flights, content = three_flights(monitor)
    whole = flights_in(content)
    for at in range(content.index(flights[0])):
        found = flights_in(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
        np.testing.assert_equal(found, whole, f"byte {at}")


@pytest.mark.parametrize("lost", [1, 2, 3])
def test_a_damaged_head_costs_only_its_flight_though_the_next_has_other_probes(read, lost):
    flags = {1: FLAGS, 2: (0x781D, *FLAGS[1:]), 3: (0x780D, *FLAGS[1:])}
    flights = [EDM930.flight(number, rows_of(seed=number), flags=flags[number]) for number in flags]
    content = EDM930.download(*flights).replace(flights[lost - 1][:29], b"?" * 27)
    assert set(flights_in(content)) == {1, 2, 3} - {lost}
    for number in {1, 2, 3} - {lost}:
        log = read(content, flight=number)
        assert_holds(log, values_of(rows_of(seed=number)))
        assert log.notes == (
            f"Flights that the download lists, but that are empty, missing or damaged: {lost}.",
        )


def test_an_early_bad_record_does_not_get_the_only_flight_refused(read):
    content = bytearray(EDM930.download(EDM930.flight(1, rows_of(500))))
    content[600] ^= 1
    assert 5 < read(content).blocks[0].rows < 20


@pytest.mark.parametrize(
    "filler", [bytes(2000), b"\xff" * 2000, np.random.default_rng(0).bytes(2000)], ids=range(3)
)
def test_a_download_that_is_mostly_damage_is_refused(read, filler):
    content = three_flights()[1]
    with pytest.raises(InputError, match=r"mostly damaged: about \d\d% of its data fails the checksums"):
        read(content[:600] + filler + content[2600:])


def test_a_download_without_flights_is_refused(read):
    with pytest.raises(InputError, match="holds no flight"):
        read(EDM930.download())


def test_repeats_cannot_make_a_small_download_fill_the_memory(read):
    flight = EDM700.flight(1, rows_of()) + EDM700.sealed(b"\0\0\xff") * 20_000
    with pytest.raises(InputError, match="more than the limit of 100,000,000 cells"):
        read(EDM700.download(flight))


def mutated(content, rng):
    content = bytearray(content)
    for _ in range(rng.integers(1, 5)):
        at, size = rng.integers(len(content) + 1), int(rng.choice([1, 2, 7, 40, 400]))
        other = rng.integers(len(content) + 1)
        fillers = [rng.bytes(size), bytes(size), b"\xff" * size, content[other : other + size], b""]
        content[at : at + rng.choice([0, size, size, size, len(content)])] = fillers[rng.integers(5)]
    return content


@pytest.mark.parametrize("monitor", MONITORS[:3], ids=str)
def test_whatever_the_damage_an_untouched_flight_is_whole_or_the_download_is_refused(monitor):
    flights, content = three_flights(monitor)
    whole, rng, compared = flights_in(content), np.random.default_rng(1), 0
    text = content[: content.index(flights[0])]
    for _ in range(300):
        damaged = text + mutated(content[len(text) :], rng)
        try:
            found = flights_in(damaged)
        except Unreadable:
            continue
        for number, flight in enumerate(flights, 1):
            if flight in damaged:
                np.testing.assert_array_equal(found[number], whole[number])
                compared += 1
    assert compared > 200


def in_python(function):
    return lambda data, *others: function.py_func(data.astype(int, copy=False), *others)


def test_the_compiled_decoder_stays_within_its_arrays(monkeypatch):
    """As plain Python, the same code raises an IndexError where compiled code would read on."""
    for name, function in vars(jpi_records).items():
        if hasattr(function, "py_func"):
            monkeypatch.setattr(jpi_records, name, in_python(function))
    rng, decoded = np.random.default_rng(2), 0
    for monitor in MONITORS[:3]:
        content = monitor.download(*(monitor.flight(number, rows_of(4)) for number in (1, 2)))[:-265]
        for damaged in [content[:-cut] for cut in range(1, 90, 3)] + [
            mutated(content, rng) for _ in range(30)
        ]:
            try:
                decoded += len(flights_in(damaged))
            except Unreadable:
                continue
    assert decoded > 100


def test_other_formats_do_not_import_the_compiler():
    script = "import sys, aeromon.stream.readers.detect; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("flight", [185, 186])
def test_a_real_download_equals_its_export(recordings, flight):
    export = recordings / f"jpi/edm930_Flt{flight}.csv.xz"
    expected = pd.read_csv(export, skiprows=[1], skipinitialspace=True).dropna(axis=1, how="all")
    log = read_log(recordings / "jpi/edm930.jpi", ["*"], flight)
    assert_holds(log, expected.drop(columns=["INDEX", "DATE", "TIME", "DIF", "FF2"]))
    exported = read_log(export)
    assert (exported.format, exported.started, exported.monitored) == ("eztrends", log.started, log.monitored)
    assert_holds(exported, frame_of(log)[list(log.monitored)])


@pytest.mark.parametrize(
    ("name", "count", "hours"),
    [("edm830", 20, 16.3), ("edm930", 10, 5.1), ("830_6cyl", 2, 0.2), ("700_4cyl", 5, 1.8)],
)
def test_real_downloads_have_all_their_flights(recordings, name, count, hours):
    flights = read_jpi(Source(recordings / f"jpi/{name}.jpi"))
    assert (len(flights), round(sum(f.groups[0].times[-1] for f in flights) / 3600, 1)) == (count, hours)
    damaged = [flight.flight for flight in flights if any("cut short" in note for note in flight.notes)]
    assert damaged == [1197] * (name == "edm830")
    assert not any("not checked" in note for flight in flights for note in flight.notes)


def test_the_made_up_download_has_its_expected_values(recordings):
    cases = recordings.parent / "cases"
    expected = pd.read_csv(cases / "jpi_two_flights.flight2.expected.csv", index_col=0).reset_index(drop=True)
    log = read_log(cases / "jpi_two_flights.jpi", flight=2)
    assert_holds(log, expected.rename(columns=lambda name: name.upper().replace("GT", "").replace("HT", "")))
    assert log.started == datetime(2025, 6, 14, 10)


@pytest.mark.parametrize(
    ("case", "engines", "dt"),
    [
        ("eztrends_single.csv.xz", [""], 1),
        ("eztrends_twin.csv.xz", "LR", 6),
        ("leanfind_rate_change.csv", [""], 6),
    ],
)
def test_only_the_engines_sensors_of_an_export_are_watched(recordings, case, engines, dt):
    log = read_log(recordings.parent / f"cases/jpi_{case}")
    assert set(log.channels) == {engine + name for engine in engines for name in (*SINGLE, "FP")}
    assert [(block.dt, block.units) for block in log.blocks] == [(dt, None)]
