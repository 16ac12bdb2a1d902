"""The rules of docs/limits.md, through the monitor."""

from dataclasses import replace

import numpy as np
import pytest

from aeromon.edge.aircraft_file import load_aircraft
from aeromon.edge.catalog import Catalog
from aeromon.edge.config import Config, Mapping
from aeromon.edge.events import Alarm, Notice, Update
from aeromon.edge.limit_advice import advice_for
from aeromon.edge.monitor import Monitor
from aeromon.edge.monitor.peak_readings import Peak
from aeromon.edge.monitor.peaks import peaks_of
from aeromon.stream.block import Block
from aeromon.stream.readers.detect import read_table
from aeromon.stream.sender import interleave

HEALTHY = {
    "RPM": 2400, "EGT1": 1350, "EGT2": 1380, "CHT1": 370, "CHT2": 380, "OilT": 190, "OilP": 70, "Volts": 14,
}  # fmt: skip
STATED = ("rpm", *["deg F"] * 5, "psi", "V")
CATALOG = Catalog(backend="cpu")


def flight(*changes, dt=1.0, units=STATED, seconds=900):
    """Each change is a channel, a start, an end and a reading, or a function of the time."""
    t = np.arange(round(seconds / dt)) * dt
    data = np.tile(np.array(list(HEALTHY.values()), np.float32), (len(t), 1))
    for channel, start_s, end_s, value in changes:
        rows = (start_s - 1e-6 <= t) & (t < end_s - 1e-6)
        data[rows, list(HEALTHY).index(channel)] = value(t[rows]) if callable(value) else value
    return Block("plane", 0.0, dt, tuple(HEALTHY), data, units, context=("Volts",))


def monitor_with(config=None, **options):
    return Monitor(CATALOG.offering(CATALOG.models, config), verdicts=False, **options)


def said(events):
    """Each `limit` alarm as it stood last."""
    alarms = (event.alarm if isinstance(event, Update) else event for event in events)
    return list({a.id: a for a in alarms if isinstance(a, Alarm) and a.fault == "limit"}.values())


def limits(*blocks, config=None):
    monitor = monitor_with(config)
    return said(monitor.feed(*blocks) + monitor.finish("plane"))


def brief(alarms):
    return [(a.channel, a.level, a.size, a.size_unit) for a in alarms]


@pytest.fixture
def owner(tmp_path):
    def config(text):
        (tmp_path / "aircraft.toml").write_text(text, encoding="utf-8")
        return Config().with_aircraft(load_aircraft(tmp_path / "aircraft.toml"))

    return config


@pytest.mark.parametrize("dt", [0.1, 1, 6])
def test_passing_a_limit_gives_its_peak_and_the_time_above_it(dt):
    (alarm,) = limits(flight(("CHT2", 120, 300, 520), ("CHT2", 180, 240, 577), dt=dt))
    assert (alarm.level, alarm.size, alarm.part, alarm.beyond_s) == ("warning", 577, "cylinder 2", 180)
    assert alarm.onset_s == 120 and alarm.raised_s <= 126 and 400 < alarm.cleared_s <= 420
    assert alarm.summary == (
        "The head temperature of cylinder 2 (CHT2) reached 577 °F, "
        "and was above its limit of 480 °F for 3 min."
    )
    assert "borescope" in advice_for(alarm, tuple(HEALTHY))


def test_an_alarm_that_is_open_at_the_end_has_its_last_peak_and_time():
    (alarm,) = limits(flight(("CHT1", 800, 900, lambda t: t - 290)))
    assert (alarm.size, alarm.beyond_s, alarm.cleared_s) == (609, 100, None)


def test_a_caution_band_is_an_advisory_that_rises_to_a_warning_past_the_limit():
    events = monitor_with().feed(flight(("CHT1", 100, 700, 475), ("CHT1", 400, 460, 510)))
    raised = next(event for event in events if isinstance(event, Alarm) and event.fault == "limit")
    (last,) = said(events)
    assert (raised.level, last.id, last.level, last.beyond_s) == ("advisory", raised.id, "warning", 60)


def test_several_heads_over_one_limit_are_one_episode():
    first, second = limits(flight(("CHT1", 100, 400, 520), ("CHT2", 200, 500, 530)))
    assert first.episode == second.episode


def test_a_reading_that_hovers_about_a_limit_is_one_alarm():
    assert len(limits(flight(("CHT1", 60, 900, lambda t: 460 + 6 * np.sin(t / 50))))) == 1


@pytest.mark.parametrize("dt", [0.1, 1, 6, 10])
def test_dropouts_of_one_sample_raise_nothing_and_are_no_peak(dt):
    wrong = ("CHT1", 700), ("CHT2", -390), ("OilT", 400), ("OilP", 0), ("Volts", 30), ("RPM", 0)
    block = flight(
        *((c, 120 + 3 * k * dt, 120 + (3 * k + 1) * dt, v) for c, v in wrong for k in range(20)), dt=dt
    )
    assert not limits(block)
    (engine,) = peaks_of(read_table(block.data, rate_hz=1 / dt, names=block.channels)).engines
    peaks = engine.hottest_head, engine.hottest_oil, engine.lowest_oil_pressure
    assert [peak.value for peak in peaks] == [380, 190, 70] and engine.above_400f_s == 0


def test_dropouts_do_not_hide_a_true_excess():
    block = flight(("CHT1", 100, 400, lambda t: np.where(t % 3, 520, -390)))
    assert brief(limits(block)) == [("CHT1", "warning", 520, "°F")]


@pytest.mark.parametrize(
    "changes",
    [
        [("CHT1", 0, 900, 12_000), ("OilT", 0, 900, -2040), ("OilP", 0, 900, -9999)],
        [("CHT1", 0, 600, lambda t: 2047 - 2.8 * t)],
        [("RPM", 0, 100, 0), ("OilP", 0, 125, 0), ("RPM", 700, 900, 0), ("OilP", 698, 900, 0)],
        [("RPM", 300, 600, 700), ("OilP", 300, 600, 11)],
        [("OilP", 300, 310, 2), ("OilP", 340, 350, 2)],
        [("OilT", 300, 315, 340)],
    ],
    ids=["placeholders", "floating input", "start and stop", "hot idle", "aerobatics", "a burst"],
)
def test_what_a_healthy_engine_or_no_engine_gives_raises_nothing(changes):
    assert not limits(flight(*changes))


def test_lost_oil_pressure_stays_in_alarm_when_the_engine_has_stopped():
    (alarm,) = limits(flight(("OilP", 300, 900, 4), ("RPM", 400, 900, 0)))
    assert (alarm.level, alarm.size, alarm.beyond_s, alarm.cleared_s) == ("warning", 4, 100, None)


def test_high_oil_pressure_counts_only_in_warm_oil_and_hides_no_loss_of_it(owner):
    config = owner('[limits]\noil_pressure = { min = "55 psi", max = "95 psi" }')
    assert not limits(flight(("OilP", 0, 400, 110), ("OilT", 0, 400, 90)), config=config)
    high, low = limits(flight(("OilP", 0, 400, 110), ("OilP", 400, 900, 40)), config=config)
    assert (high.size, low.size) == (110, 40) and high.cleared_s == low.raised_s < 420


def test_the_engines_speed_may_come_in_another_rate_group():
    block = flight(("OilP", 300, 400, 3), ("OilP", 700, 900, 0), ("RPM", 700, 900, 0))
    fast = block.only(["RPM", "EGT1", "EGT2"])
    groups = [replace(fast, dt=0.25, data=fast.data.repeat(4, axis=0)), block.only(["OilT", "OilP"])]
    whole, monitor = limits(*groups), monitor_with()
    assert brief(whole) == [("OilP", "warning", 3, "psi")]
    live = said(event for piece in interleave(groups, 1.0) for event in monitor.feed(piece))
    assert [replace(a, id=0, episode=1) for a in live] == [replace(a, id=0, episode=1) for a in whole]


@pytest.mark.parametrize("is_stated", [True, False])
@pytest.mark.parametrize(("unit", "scale"), [("bar", 0.0689476), ("kPa", 6.89476), ("hPa", 68.9476)])
def test_celsius_and_metric_pressures_are_judged_alike_stated_or_not(is_stated, unit, scale):
    def metric(*changes):
        block = flight(*changes, units=("rpm", *["°C"] * 5, unit, "V") if is_stated else None)
        block.data[:, 1:6] = (block.data[:, 1:6] - 32) / 1.8
        block.data[:, 6] *= scale
        return block

    assert not limits(metric())
    head, oil = limits(metric(("CHT1", 300, 400, 518), ("OilP", 600, 700, 10)))
    assert brief([head, oil]) == [
        ("CHT1", "warning", 270, "°C"),
        ("OilP", "warning", pytest.approx(10 * scale), unit),
    ]


def test_a_cool_exhaust_in_fahrenheit_is_not_taken_for_celsius():
    gliding = flight(("EGT1", 0, 600, 700), ("EGT2", 0, 600, 720), units=None)
    assert not limits(gliding)
    assert brief(limits(flight(("CHT1", 99, 300, 475), units=None))) == [("CHT1", "advisory", 475, "°F")]


@pytest.mark.parametrize(("bus", "wanted"), [(14, [20]), (28, [])])
def test_a_bus_is_of_14_or_28_volts_by_its_first_readings(bus, wanted):
    assert [
        a.size for a in limits(flight(("Volts", 0, 300, bus), ("Volts", 300, 900, bus + 6 * (bus < 20))))
    ] == wanted


def test_a_bus_may_come_on_line_late_or_be_logged_in_millivolts():
    assert not limits(flight(("Volts", 0, 300, 0), ("Volts", 300, 900, 28)))
    block = flight(("Volts", 0, 300, 28_000), ("Volts", 300, 900, 37_000), units=(*STATED[:-1], "mV"))
    assert brief(limits(block)) == [("Volts", "warning", 37, "V")]


def test_the_configs_unit_scale_and_offset_are_applied():
    block = flight(("CHT1", 0, 900, 90), ("CHT1", 300, 400, 130))
    config = Config(channels=(Mapping("CHT1", "CHT1", "degC", 2.0, 10.0),))
    assert brief(limits(block, config=config)) == [("CHT1", "warning", 270, "°C")]


def test_a_turbine_and_a_diesel_have_their_own_defaults():
    def judged(**readings):
        data = np.tile(np.array(list(readings.values()), np.float32), (300, 1))
        units = tuple("%" if name == "N2" else "rpm" if name == "RPM" else "°C" for name in readings)
        return [a.channel for a in limits(Block("plane", 0.0, 1.0, tuple(readings), data, units))]

    assert judged(N2=95, EGT=1050, OilT=155) == [] and judged(N2=95, EGT=1150, OilT=155) == ["EGT"]
    assert judged(RPM=2100, FF=0, CoolantTemp=100, OilT=133) == []
    assert judged(RPM=2100, FF=0, CoolantTemp=138, OilT=133) == ["CoolantTemp"]


@pytest.mark.parametrize(("idle", "wanted"), [(480, [("EGT", "warning", 1150, "°C")]), (896, [])])
def test_a_turbine_that_states_no_unit_shows_celsius_by_its_idle(idle, wanted):
    t = np.arange(600)
    columns = np.interp(t, (200, 220), (60, 95)), np.interp(t, (200, 260), (idle, 1150))
    assert brief(limits(Block("jet", 0.0, 1.0, ("N2", "EGT"), np.float32(columns).T.copy()))) == wanted


def test_a_recorders_alarm_is_a_caution_level_unless_it_lies_in_the_default_band():
    def judged(level):
        return [
            a.level for a in limits(replace(flight(("CHT1", 100, 300, 480)), limits=(("CHT1", None, level),)))
        ]

    assert [judged(level) for level in (1.0, 400.0, 475.0, 900.0)] == [["advisory"]] * 2 + [
        ["warning"],
        ["advisory"],
    ]
    assert brief(limits(replace(flight(), limits=(("CHT1", None, 360.0),)))) == [
        ("CHT1", "advisory", 370, "°F")
    ]
    assert not limits(replace(flight(("Volts", 0, 900, 28)), limits=(("Volts", 12.0, 16.0),)))


def test_the_owners_limits_replace_the_defaults_and_a_channels_own_come_first(owner):
    config = owner(
        '[limits]\ncht = "190 C"\noil_temperature = "290 F"\n[limits.channels]\ncht2 = { max = 390 }'
    )
    found = limits(flight(("CHT1", 100, 300, 380), ("OilT", 100, 300, 280)), config=config)
    assert brief(found) == [("CHT1", "warning", 380, "°F"), ("OilT", "advisory", 280, "°F")]


def test_any_channel_of_a_rig_can_have_a_limit_and_a_wrong_unit_is_told(owner):
    config = owner('[limits.channels]\nload = { min = "2 kN" }\nstroke = { max = "3 psi" }')
    block = Block("plane", 0.0, 1.0, ("load", "stroke"), np.full((60, 2), 1500, np.float32), ("N", "mm"))
    events = monitor_with(config).feed(block)
    assert brief(said(events)) == [("load", "warning", 1500, "N")]
    assert any("psi cannot be applied to stroke" in e.text for e in events if isinstance(e, Notice))


HOT = flight(("CHT1", 200, 500, lambda t: 440 + (t - 200) / 3), ("OilP", 600, 700, 20), units=None)


def told(events):
    alarms = ((type(e), e.alarm if isinstance(e, Update) else e) for e in events)
    return [
        (kind, replace(a, id=0, episode=1))
        for kind, a in alarms
        if isinstance(a, Alarm) and a.fault == "limit"
    ]


def test_neither_the_cuts_nor_a_checkpoint_change_what_is_said():
    monitor, events = monitor_with(), []
    for piece in HOT.split(37):
        events += monitor.feed(piece)
        memory, alarms = monitor.checkpoint("plane")
        monitor = monitor_with(first_alarm_id=len(events) + 1, resume=alarms, memories={"plane": memory})
    assert len(said(events)) == 2 and told(events) == told(monitor_with().feed(HOT))


def test_an_open_alarm_is_carried_on_without_its_memory_and_closed_without_its_limit():
    before, after = HOT.split(450)
    (alarm,) = said(monitor_with().feed(before))
    resumed = said(monitor_with(first_alarm_id=99, resume=[alarm]).feed(after))[0]
    assert resumed.id == alarm.id and resumed.size > alarm.size and resumed.beyond_s > alarm.beyond_s
    assert resumed.cleared_s == 619
    gone = replace(alarm, channel="load")
    rig = Block("plane", 450.0, 1.0, ("load",), np.zeros((1, 1), np.float32))
    assert said(monitor_with(first_alarm_id=99, resume=[gone]).feed(rig))[0].cleared_s == 450


def test_a_flights_peaks_have_their_channel_time_and_unit():
    changes = ("CHT1", 300, 420, 405), ("CHT2", 400, 460, 410), ("OilP", 500, 520, 64), ("OilP", 800, 900, 30)
    block = flight(*changes, ("RPM", 790, 900, 900))
    found = peaks_of(read_table(block.data, rate_hz=1, names=block.channels))
    (engine,) = found.engines
    assert (engine.hottest_head.channel, engine.hottest_head.value, engine.hottest_head.unit) == (
        "CHT2",
        410,
        "°F",
    )
    assert engine.lowest_oil_pressure == Peak("OilP", 64, "psi", 500)
    assert engine.above_400f_s == pytest.approx(160, abs=1)
    assert found.limits[0].startswith("CHT1 and CHT2: caution above 460 °F, at most 480 °F (the default for")
