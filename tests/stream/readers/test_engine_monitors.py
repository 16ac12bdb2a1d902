"""The logs of Dynon's SkyView and D180, of the CGR-30P and of the Austro AE300."""

import re
from datetime import datetime, timedelta

import numpy as np
import pytest

from aeromon.stream.errors import InputError
from aeromon.stream.readers.detect import read_logs
from tests.stream.logs import clock, read, save, text_of
from tests.stream.readers.test_live_log import fed, lines_of, samples

NOON = 43200


def column(log, name):
    return np.concatenate([b.data[:, b.channels.index(name)] for b in log.blocks if name in b.channels])


def units(log):
    return dict(zip(log.blocks[0].channels, log.blocks[0].units, strict=True))


def skyview(*starts, rpm=lambda i: (2400, 2400), fixed_at=8):
    names = (
        "Session Time,GPS Date & Time,System Time,Magnetic Heading (deg),Oil Pressure (PSI),Oil Temp (deg C),"
        "RPM L,RPM R,Fuel Flow 2 (gal/hr),CHT L TEMPERATURE (deg C),OIL PRESSURE (PSI),"
        "OIL TEMPERATURE (deg C),"
    )
    rows = [
        [30 + i / 4, start + timedelta(seconds=i // 4) if i >= fixed_at else "UNKNOWN_DATE_TIME",
         clock(NOON + i // 4), i, 54, "+80", *rpm(i), 0, f"+{100 + i}", "+54.2", "+80.3", ""]
        for start in starts
        for i in range(40)
    ]  # fmt: skip
    return text_of([names.split(","), *rows])


def d180(*power_ups, date=(0, 0, 0, 0)):
    """A power-up is the seconds of its rows, its heads' temperature, and what `cht 5` reads at first."""
    labels = ["boot", "type", "zulu hour", "zulu min", "zulu sec", "date valid", "zulu year", "zulu mo"]
    labels += ["zulu day", "type", "rpm", "man pres", "egt 5", "cht 1", "cht 5", "heading", "tach hi"]
    rows = [
        ['"Divide by"', *[1] * len(labels)],
        ['"Record Type"', *['"EMS"'] * (len(labels) - 1), '"ALRT"'],
        ['"Label"', *(f'"{label}"' for label in labels)],
        ['"Bit Label"', *['"(N/A)"'] * len(labels), '"EMS raw data"'],
    ]
    for seconds, head, fifth in power_ups:
        for i, second in enumerate(seconds):
            time = map(int, clock(second % 86400).split(":"))
            rows.append(
                [
                    7 * i,
                    int(not i),
                    0,
                    *time,
                    *date,
                    2,
                    2000 + i,
                    "24,5",
                    -2040,
                    head,
                    fifth - i,
                    i,
                    0,
                    '"0x0A"',
                ]
            )
    return text_of(rows, ";")


def cgr30p():
    titles = ["Electronics International Inc", "Local Time: 2025/06/14 12:00:00", "Flight Number: 44", ""]
    names = (
        "TIME,RPMLEFT;RPM,RPM;***,MP;InHg,FLOW;LPH,EGT1;*F,EGT:;***,OIL P;PSI,OIL P    ANN;PSI,TO DEST;NM,"
        "TO DEST;L,TIME;H:M,"
    )
    rows = (
        [clock(NOON + i // 3), 0, 2400, 24.5, 40, 1200 + i, 1300, 60, 60, 9, 8, " 99:59", ""]
        for i in range(99)
    )
    return text_of([*([title] for title in titles), names.split(","), *rows])


def ae300(*after):
    """From row 30 on, the air pressure, lever, oil pressure and two temperatures are those given."""
    names = (
        "Timestamp,Ambient Air Pressure [hPa],Power Lever Position [%],Engine Oil Pressure [hPa],"
        "Coolant Temperature [deg C],Gearbox Oil Temperature [deg C],Boost Pressure [hPa],"
        "Rail Pressure [bar],"
        "Propeller Speed [rpm],Engine Status [bin]"
    )
    rows = (
        [
            f"2024-08-01 {clock(NOON + i)}",
            *(after if i >= 30 else (820, 80, 4500, 80, 98)),
            2300,
            1500,
            2000 + i,
            12,
        ]
        for i in range(60)
    )
    return text_of([names.split(","), *rows])


JUNE = datetime(2025, 6, 14, 12)
STEADY = range(NOON, NOON + 200, 5)
JOINED = ae300(1020, 0, 2000, 70, 85)


def test_each_skyview_power_up_is_a_flight_dated_from_before_its_first_fix(tmp_path):
    logs = read_logs(save(tmp_path, skyview(JUNE, JUNE + timedelta(days=7))))
    assert [(log.format, log.flight, log.started, log.duration_s) for log in logs] == [
        ("skyview", 1, JUNE, 9.75),
        ("skyview", 2, JUNE + timedelta(days=7), 9.75),
    ]
    assert logs[1].locate("RPM L", 0).row == 42


def test_a_skyview_keeps_its_date_when_a_spreadsheet_saves_it_as_days(tmp_path):
    def days(found):
        return f"{(datetime.fromisoformat(found[0]) - datetime(1899, 12, 30)) / timedelta(days=1):.10f}"

    assert read(tmp_path, re.sub(r"2025-06-14 [\d:]+", days, skyview(JUNE))).started == JUNE


def test_a_skyview_that_never_had_a_fix_has_no_date(tmp_path):
    assert read(tmp_path, skyview(JUNE, fixed_at=99)).started is None


def test_a_skyview_sensor_is_read_once_from_the_column_with_more_digits(tmp_path):
    log = read(tmp_path, skyview(JUNE))
    assert log.channels == (
        "RPM L",
        "CHT L TEMPERATURE (deg C)",
        "OIL PRESSURE (PSI)",
        "OIL TEMPERATURE (deg C)",
    )
    assert column(log, "OIL PRESSURE (PSI)")[0] == pytest.approx(54.2)


def test_a_skyviews_engine_turns_through_a_magneto_check_and_stops_when_both_pickups_do(tmp_path):
    log = read(tmp_path, skyview(JUNE, rpm=lambda i: [(1800, 1800), (0, 1700), (1710, 0), (0, 0)][i // 10]))
    assert column(log, "RPM L")[::10].tolist() == [1800, 1700, 1710, 0]


def test_a_d180_is_read_at_its_interval_with_units_and_without_alarm_bits(tmp_path):
    text = d180(([NOON, NOON + 5, NOON + 7, NOON + 8, *range(NOON + 13, NOON + 99, 5)], 80, 120))
    log = read(tmp_path, text)
    assert (log.format, log.started, log.duration_s, log.blocks[0].dt) == ("d180", None, 95, 5)
    assert units(log) == {"rpm": "rpm", "man pres": "inHg", "cht 1": "°F", "cht 5": "°F"}
    assert column(log, "rpm")[:4].tolist() == [2000, 2001, 2004, 2005]
    assert column(log, "man pres")[0] == 24.5
    assert log.locate("rpm", 10).timestamp == "12:00:13"
    assert "tach hi" not in read(tmp_path, text, ["*"]).channels


def test_a_d180_row_between_two_intervals_counts_among_the_extremes(tmp_path):
    log = read(tmp_path, d180(([*STEADY, STEADY[-1] + 1], 80, 120)))
    assert (column(log, "rpm").max(), log.extremes()["rpm"][1]) == (2039, 2040)


def test_a_jump_of_a_d180s_clock_begins_a_flight_unless_the_gps_set_it(tmp_path):
    text = d180(([*range(10, 60, 5), *STEADY], 80, 120))
    assert [log.duration_s for log in read_logs(save(tmp_path, text))] == [45, 195]
    text = text.replace('"boot";"type"', '"boot";"zulu is gps"').replace(";0;0;12;", ";0;1;12;")
    assert [log.duration_s for log in read_logs(save(tmp_path, text))] == [245]


def test_a_d180s_valid_date_is_its_start_and_midnight_is_no_gap(tmp_path):
    log = read(tmp_path, d180((range(86380, 86480, 5), 80, 120), date=(1, 24, 3, 9)))
    assert (log.started, len(log.blocks), log.duration_s) == (datetime(2024, 3, 9, 23, 59, 40), 1, 95)


def test_the_heading_of_an_appended_d180_log_is_no_sample(tmp_path):
    logs = read_logs(save(tmp_path, 2 * d180((STEADY, 80, 120))))
    assert [column(log, "rpm").tolist() for log in logs] == 2 * [list(range(2000, 2040))]


def test_a_floating_d180_input_stays_out_after_a_short_stop_and_returns_once_it_has_a_probe(tmp_path):
    text = d180((STEADY, 80, 1410), (STEADY, 390, 240), (STEADY, 80, 81), (STEADY, 390, 577))
    logs = read_logs(save(tmp_path, text))
    assert ["cht 5" in log.channels for log in logs] == [False, False, True, True]
    assert "Inputs without a probe: egt 5, cht 5." in logs[1].notes
    assert {channel.name for channel in logs[1].unread} == {"egt 5", "cht 5"}


def test_a_cgr30p_has_its_units_date_and_number_and_no_summaries(tmp_path):
    log = read(tmp_path, cgr30p())
    assert (log.format, log.started, log.flight) == ("cgr30p", JUNE, 44)
    assert log.blocks[0].dt == pytest.approx(1 / 3)
    assert units(log) == {"RPM": "rpm", "MP": "InHg", "FLOW": "LPH", "EGT1": "°F", "OIL P": "PSI"}
    others = set(read(tmp_path, cgr30p(), ["*"]).channels) - set(log.channels)
    assert others == {"RPMLEFT", "TO DEST (NM)", "TO DEST (L)"}


def test_an_ae300s_wrong_join_is_a_gap_and_its_lever_and_status_are_not_monitored(tmp_path):
    log = read(tmp_path, JOINED)
    assert (log.format, log.gaps(1.0), log.duration_s) == ("ae300", [(30, 35)], 59)
    assert "joins unrelated blocks at line 32" in log.notes[0]
    assert len(log.channels) == 6 and not any("Lever" in name or "Status" in name for name in log.channels)


@pytest.mark.parametrize(
    "after", [(820, 0, 500, 80, 98), (820, 80, 500, 130, 140), (0, 80, 4500, 80, 98), (820, 0, 4500, 140, 98)]
)
def test_trouble_in_an_ae300_or_its_probes_is_never_taken_for_a_join(tmp_path, after):
    assert read(tmp_path, ae300(*after)).blocks[0].rows == 60


@pytest.mark.parametrize(
    "text",
    [
        skyview(JUNE),
        d180(([NOON, NOON + 5, NOON + 10, *range(NOON + 12, NOON + 200, 5)], 80, 120)),
        cgr30p(),
        JOINED,
    ],
    ids=["skyview", "d180", "cgr30p", "ae300"],
)
def test_a_log_that_is_followed_gives_the_samples_of_the_finished_file(tmp_path, text):
    assert samples(fed(lines_of(text), apart_s=0.01)) == samples(read(tmp_path, text).with_context())


@pytest.mark.parametrize("text", [skyview(), d180(), JOINED.partition("\n")[0]])
def test_a_heading_without_rows_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="no rows of data"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("name", "started", "durations", "channels"),
    [
        ("dynon/skyview", datetime(2018, 7, 27, 8, 29, 59), [140], 8),
        ("dynon/d180", None, [15, 1630, 65, 1480, 390, 35], 14),
        ("ei/cgr30p", datetime(2024, 11, 17, 11, 53, 32), [168], 18),
        ("austro-ae300/20240818", datetime(2024, 8, 18, 17, 48, 9), [4495], 9),
    ],
)
def test_real_logs_have_their_dates_durations_and_sensors(recordings, name, started, durations, channels):
    logs = read_logs(recordings / f"{name}.csv.xz")
    assert [round(log.duration_s) for log in logs] == durations
    assert {(log.started, len(log.monitored)) for log in logs} == {(started, channels)}


@pytest.mark.parametrize(
    ("day", "joins"),
    [("0729", [4614]), ("0801", [2034, 4081, 6128]), ("0817", [2003, 4050, 6097]), ("0818", [])],
)
def test_the_joins_of_real_ae300_exports_are_found_and_nothing_else(recordings, day, joins):
    (log,) = read_logs(recordings / f"austro-ae300/2024{day}.csv.xz")
    assert [start for start, _ in log.gaps(1.0)] == joins
