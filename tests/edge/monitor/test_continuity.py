"""Whatever a sender does to its stream, a fault stays in alarm and a healthy machine stays checked."""

from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

from aeromon.edge.catalog import Catalog
from aeromon.edge.events import Alarm, Notice, Verdict
from aeromon.edge.monitor import Monitor
from aeromon.stream.block import Block
from aeromon.stream.readers.detect import read_log
from aeromon.stream.simulators.scenario import Fault, simulate

CHANNELS = ("EGT1", "EGT2", "EGT3", "EGT4", "CHT1", "CHT2", "CHT3", "CHT4", "RPM", "OilP", "OilT")


@pytest.fixture(scope="module")
def catalog():
    return Catalog((), "cpu")


def piston(rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    power = np.sin(np.arange(rows) / 90)[:, None]
    levels = np.array([1300, 1330, 1280, 1310, 350, 360, 345, 355, 2400, 70, 185])
    data = levels * (1 + 0.015 * power + rng.normal(0, 0.0015, (rows, len(levels))))
    return Block("rig", 0.0, 1.0, CHANNELS, data.astype(np.float32))


def biased(block, channel, start, stop=None, by=125):
    data = block.data.copy()
    data[start:stop, block.channels.index(channel)] += by
    return replace(block, data=data)


def rows(block, start, stop=None):
    return replace(block, t0=block.t0 + start * block.dt, data=block.data[start:stop])


def only(block, channels):
    return replace(
        block,
        channels=tuple(channels),
        units=None,
        data=block.data[:, [block.channels.index(c) for c in channels]],
    )


def numbered(block, size, seq=0):
    return [replace(piece, seq=seq + n) for n, piece in enumerate(block.split(size))]


def alarms(events, but=("no_data",)):
    return [event for event in events if isinstance(event, Alarm) and event.fault not in but]


def with_a_channel_more(block):
    more = 28 + np.random.default_rng(1).normal(0, 0.05, (block.rows, 1))
    data = np.hstack((more, block.data)).astype(np.float32)
    return replace(block, channels=("Volts", *block.channels), units=None, data=data)


def twice_as_fast(block):
    return replace(block, dt=block.dt / 2, data=block.data.repeat(2, 0))


def without(block, *names):
    return only(block, [c for c in block.channels if c not in names])


# Each gives the blocks from row `at` on, the first of which would have been number `seq`.
DISTURBANCES = {
    "restart": lambda b, at, seq: numbered(replace(rows(b, at), t0=0.0), 5),
    "resend": lambda b, at, seq: numbered(rows(b, at - 2), 5, seq),
    "resend of messages": lambda b, at, seq: numbered(rows(b, at - 500), 5, seq - 100),
    "resend of all": lambda b, at, seq: numbered(b, 5),
    "clock back": lambda b, at, seq: numbered(replace(rows(b, at), t0=at * b.dt - 3600), 5, seq),
    "reorder": lambda b, at, seq: numbered(only(rows(b, at), b.channels[::-1]), 5, seq),
    "add": lambda b, at, seq: numbered(with_a_channel_more(rows(b, at)), 5, seq),
    "remove": lambda b, at, seq: numbered(without(rows(b, at), b.channels[2]), 5, seq),
    "another rate": lambda b, at, seq: numbered(twice_as_fast(rows(b, at)), 5, seq),
}  # fmt: skip


@pytest.mark.parametrize("disturbance", DISTURBANCES)
def test_a_fault_stands_through_a_disturbance_and_clears_when_it_ends(catalog, disturbance):
    block, monitor = biased(piston(), "EGT2", 1200, 2400), Monitor(catalog)
    (raised,) = alarms(monitor.feed(*numbered(rows(block, 0, 1550), 5)))
    later = DISTURBANCES[disturbance](block, 1550, 310)
    mended = next(n for n, piece in enumerate(later) if piece.end_s > later[-1].end_s - 600)
    assert (raised.channel, alarms(monitor.feed(*later[:mended]))) == ("EGT2", [])
    assert [(a.id, a.state) for a in alarms(monitor.feed(*later[mended:]))] == [(raised.id, "cleared")]


@pytest.mark.parametrize("disturbance", DISTURBANCES)
def test_a_fault_on_a_real_flight_stands_through_a_disturbance(sensor_models, recordings, disturbance):
    (flight,) = read_log(recordings / "garmin-g3x" / "log_20240429_172002.csv.xz").blocks
    channel = next(name for name in flight.channels if "EGT" in name)
    block, monitor = biased(rows(replace(flight, t0=0.0), 0, 2400), channel, 1200), Monitor(sensor_models)
    (raised,) = alarms(monitor.feed(*numbered(rows(block, 0, 1550), 5)))
    assert (raised.channel, alarms(monitor.feed(*DISTURBANCES[disturbance](block, 1550, 310)))) == (
        channel,
        [],
    )


@pytest.mark.parametrize("disturbance", ["restart", "resend", "reorder", "add", "clock back"])
@pytest.mark.parametrize(
    "kind, fault", [("engine", Fault("bias", 20, 0.4, "t45")), ("eha", Fault("pump_leak", 20, 0.6))]
)
def test_a_simulated_fault_stands_through_a_disturbance(catalog, kind, fault, disturbance):
    block, monitor = simulate(kind, 120, 1, [fault]).block, Monitor(catalog)
    (raised,) = alarms(monitor.feed(*numbered(rows(block, 0, 5000), 5)))
    assert (raised.fault, alarms(monitor.feed(*DISTURBANCES[disturbance](block, 5000, 1000)))) == (
        fault.name,
        [],
    )


@pytest.mark.parametrize("disturbance", ["restart", "reorder", "add", "clock back"])
def test_samples_that_run_on_get_the_verdicts_of_an_undisturbed_run(catalog, disturbance):
    def verdicts(*blocks):
        events = Monitor(catalog).feed(*blocks)
        return [e.confidences for e in events if isinstance(e, Verdict) and e.channels == CHANNELS]

    block = biased(piston(2000), "EGT2", 1200)
    later = DISTURBANCES[disturbance](block, 1550, 310)
    assert verdicts(*numbered(rows(block, 0, 1550), 5), *later) == verdicts(block)


def test_gauges_that_come_back_dead_with_other_channels_raise_an_alarm(catalog):
    block = piston(1500)
    dead = without(zeroed(rows(block, 1200), CHANNELS, 0), "OilP")
    assert {a.channel for a in alarms(Monitor(catalog).feed(rows(block, 0, 1200), dead))} >= set(CHANNELS[:8])


def test_temperatures_that_freeze_together_raise_an_alarm(catalog):
    block = piston(1500)
    block.data[1200:, :8] = block.data[1199, :8]
    assert {a.channel for a in alarms(Monitor(catalog).feed(block))} >= set(CHANNELS[:8])


@pytest.mark.parametrize("kind, count", [("eha", 1), ("engine", 9)])
def test_dead_inputs_with_a_little_noise_raise_an_alarm(catalog, kind, count):
    block = simulate(kind, 150, 2).block
    block.data[6000:, :count] = np.random.default_rng(0).normal(0, 1e-5, (9000, count))
    assert "unchecked" in {alarm.fault for alarm in alarms(Monitor(catalog).feed(block))}


def test_resent_rows_change_no_verdict(catalog):
    block = simulate("engine", 20, 1).block
    plain = [e for e in Monitor(catalog).feed(block) if isinstance(e, Verdict)]
    first, again = numbered(rows(block, 0, 1000), 25), numbered(rows(block, 938), 25, 3)
    events = Monitor(catalog).feed(*first, *again)
    assert [(v.t, v.confidences) for v in events if isinstance(v, Verdict)] == [
        (v.t, v.confidences) for v in plain
    ]
    assert sum(isinstance(event, Notice) and "second time" in event.text for event in events) == 1


def test_a_healthy_run_that_is_sent_again_is_judged_again(catalog):
    sent, monitor = numbered(simulate("engine", 10, 1).block, 25), Monitor(catalog)
    assert [sum(isinstance(event, Verdict) for event in monitor.feed(*sent)) for _ in range(2)] == [40, 40]


def test_a_channel_that_was_away_is_known_again_even_after_a_restart(catalog):
    block, monitor = biased(piston(), "EGT2", 1200, 2400), Monitor(catalog)
    (raised,) = alarms(monitor.feed(rows(block, 0, 1550), without(rows(block, 1550, 1800), "EGT2")))
    memory, still_open = monitor.remember("rig"), monitor.checkpoint("rig")[1]
    monitor = Monitor(catalog, 10, still_open, memories={"rig": memory})
    assert alarms(monitor.feed(rows(block, 1800, 2400))) == []
    assert [(a.id, a.state) for a in alarms(monitor.feed(rows(block, 2400)))] == [(raised.id, "cleared")]


@pytest.mark.parametrize("loss", ["memory", "siblings", "unit"])
def test_a_fault_that_can_no_longer_be_seen_stays_until_someone_accepts_that(catalog, loss):
    block, monitor = biased(piston(), "EGT2", 1200), Monitor(catalog)
    (raised,) = alarms(monitor.feed(replace(rows(block, 0, 1550), units=("deg F",) * len(CHANNELS))))
    later = rows(block, 1550)
    if loss == "memory":
        monitor = Monitor(catalog, 10, [raised], memories={"rig": b"damaged"})
    elif loss == "siblings":
        later = without(later, "EGT1", "EGT3", "EGT4")
    else:
        later = replace(later, units=("deg C",) * len(CHANNELS), data=(later.data - 32) / 1.8)
    (hold,) = alarms(monitor.feed(rows(later, 0, 800)))
    assert (hold.channel, hold.fault) == ("EGT2", "unchecked") and "acknowledge" in hold.reason
    events = monitor.accept("rig", "EGT2") + monitor.feed(rows(later, 800))
    assert [(a.id, a.state) for a in alarms(events)] == [(hold.id, "cleared"), (raised.id, "cleared")]


def test_a_fault_on_hold_is_not_renamed_as_mere_noise(catalog):
    block = biased(only(piston(), CHANNELS[:4]), "EGT2", 900)
    (raised,) = alarms(Monitor(catalog).feed(rows(block, 0, 1000)))
    block.data[1500::40, 1] += 300
    assert [a.fault for a in alarms(Monitor(catalog, 10, [raised]).feed(rows(block, 1000)))] == ["unchecked"]


def test_a_finished_source_raises_no_silence_and_keeps_its_fault_for_its_next_run(catalog):
    block, monitor = biased(piston(), "EGT2", 1200), Monitor(catalog)
    (raised,) = alarms(monitor.feed(rows(block, 0, 1550)))
    assert monitor.finish("rig") + monitor.silence("rig") + monitor.forget("rig") == []
    assert not list(monitor.offline.expected())
    assert alarms(monitor.feed(replace(rows(block, 1550), t0=0.0)), ()) == []
    assert [alarm.id for alarm in monitor.checkpoint("rig")[1]] == [raised.id]


def test_a_new_run_after_a_healthy_one_is_judged_as_a_replay_of_it_is(catalog):
    other, monitor = replace(piston(seed=1), data=piston(seed=1).data[:, ::-1].copy()), Monitor(catalog)
    monitor.feed(piston()), monitor.finish("rig")
    assert monitor.feed(other) == Monitor(catalog).feed(other)


def zeroed(block, channels, start, stop=None):
    data = block.data.copy()
    data[start:stop, [block.channels.index(c) for c in channels]] = 0
    return replace(block, data=data)


EHA, ENGINE = (simulate(kind, 1, 0).block.channels for kind in ("eha", "engine"))
DEAD = [("eha", [name]) for name in EHA] + [("eha", EHA), ("engine", ENGINE[2:5]), ("engine", ENGINE)]


@pytest.mark.parametrize("kind, channels", DEAD)
def test_channels_that_drop_to_zero_raise_an_alarm(catalog, kind, channels):
    block = zeroed(simulate(kind, 90, 2).block, channels, 4000)
    monitor = Monitor(catalog)
    raised = [a for a in alarms(monitor.feed(block)) if a.state == "raised"]
    assert raised and all(a.raised_s > 40 and (a.reason or a.fault != "unchecked") for a in raised)
    states = {
        status.state for status in monitor.status(block.source) if status.channel != "pla"
    }  # it is shut
    assert states.isdisjoint({"normal", "unknown"})


def test_an_alarm_for_not_checking_clears_once_the_checking_resumes(catalog):
    block = zeroed(simulate("eha", 120, 2).block, ["displacement"], 4000, 6000)
    raised, cleared = alarms(Monitor(catalog).feed(block))
    assert (raised.fault, cleared.id) == (
        "unchecked",
        raised.id,
    ) and 40 < raised.raised_s < 60 < cleared.cleared_s


@pytest.mark.parametrize("kind", ["eha", "engine", "piston", "unnamed"])
def test_a_recorder_that_hangs_on_its_last_row_raises_an_alarm(catalog, kind):
    block = simulate(kind, 60, 2).block if kind in ("eha", "engine") else piston(6000)
    block = replace(block, channels=tuple("abcdefghijk")) if kind == "unnamed" else block
    block.data[4000:] = block.data[3999]
    monitor = Monitor(catalog)
    assert alarms(monitor.feed(block))[0].raised_s > 4000 * block.dt
    assert {status.state for status in monitor.status(block.source)}.isdisjoint({"normal", "unknown"})


def test_a_piston_engine_whose_gauges_all_drop_to_zero_raises_an_alarm(catalog, recordings):
    (flight,) = read_log(recordings / "garmin-g3x" / "log_20240429_172002.csv.xz").blocks
    raised = alarms(Monitor(catalog).feed(zeroed(rows(flight, 0, 1600), flight.channels, 1500)))
    assert {a.channel for a in raised} >= {c for c in flight.channels if "EGT" in c or "CHT" in c}


def test_an_engine_that_is_shut_down_is_not_unchecked(catalog):
    block = simulate("engine", 120, 2).block
    data, running = block.data.copy(), np.exp(-np.maximum(np.arange(block.rows) - 4000, 0) / 500)[:, None]
    cold = np.where([name.startswith("t") for name in block.channels], data[4000, 1], 0)
    data = cold + running * (data - cold) + np.random.default_rng(0).normal(0, 0.01, data.shape)
    events = Monitor(catalog).feed(replace(block, data=data.astype(np.float32)))
    assert (
        sum("unknown" in event.classes for event in events if isinstance(event, Verdict) and event.t > 40)
        > 40
    )
    assert "unchecked" not in {alarm.fault for alarm in alarms(events)}


def test_a_stream_that_keeps_breaking_off_is_unchecked_however_it_is_fed(catalog):
    block = simulate("engine", 120, 2).block
    sent = numbered(rows(block, 0, 2000), 10) + numbered(rows(block, 2000), 10, 200)[::2]
    monitor = Monitor(catalog)
    raised = alarms(Monitor(catalog).feed(*sent))
    assert raised == [alarm for piece in sent for alarm in alarms(monitor.feed(piece))]
    assert [(a.channel, a.fault) for a in raised] == [(channel, "unchecked") for channel in ENGINE]


def test_an_actuator_that_loses_its_model_is_unchecked(catalog):
    block = simulate("eha", 60, 2).block
    slower = replace(rows(block, 3000), dt=0.04, data=block.data[3000::4])
    (alarm,) = (a for a in alarms(Monitor(catalog).feed(rows(block, 0, 3000), slower)) if a.channel is None)
    assert alarm.fault == "unchecked" and "it needs 50 Hz" in alarm.reason


def retimed(sent, clock):
    rng = np.random.default_rng(0)
    return [replace(piece, t0=float(clock(piece.t0, rng))) for piece in sent]


ORDINARY = {
    "30 ms of jitter": lambda t, rng: t + rng.normal(0, 0.03),
    "50 ms of jitter": lambda t, rng: t + rng.normal(0, 0.05),
    "200 ms of delay": lambda t, rng: t + rng.uniform(0, 0.2),
    "drift": lambda t, _: 1.001 * t,
    "a step forward": lambda t, _: t + 3600 * (t > 30),
    "a step from 1970": lambda t, _: t + 1.8e9 * (t > 30),
    "a step back": lambda t, _: t - 2 * (t > 30),
}
WRONG = {
    "milliseconds": lambda t, _: 1000 * t,
    "float32": lambda t, _: np.float32(1.8e9 + t),
    "never changes": lambda t, _: 0.0,
    "60 times": lambda t, _: 60 * t,
}


def checked(catalog, sent):
    monitor = Monitor(catalog)
    events = monitor.feed(*sent)
    return (
        fmean(status.checked for status in monitor.status(sent[0].source)),
        monitor.problem(sent[0].source),
        events,
    )


@pytest.mark.parametrize("size", [1, 25])
@pytest.mark.parametrize("kind", ["eha", "engine"])
def test_an_ordinary_clock_is_checked_as_well_as_a_perfect_one(catalog, kind, size):
    sent = numbered(simulate(kind, 60, 3).block, size)
    perfect, _, _ = checked(catalog, sent)
    for name, clock in ORDINARY.items():
        share, problem, events = checked(catalog, retimed(sent, clock))
        assert (share >= 0.95 * perfect > 0, problem, alarms(events, ())) == (True, None, []), name


@pytest.mark.parametrize("size", [1, 25])
@pytest.mark.parametrize("words", WRONG)
def test_a_wrong_clock_is_named_once(catalog, words, size):
    _, problem, events = checked(
        catalog, retimed(numbered(simulate("engine", 30, 3).block, size), WRONG[words])
    )
    assert words in problem and sum(isinstance(e, Notice) and e.text == problem for e in events) == 1


@pytest.mark.parametrize("offset_s, first_seq", [(0, 0), (0.1, 500), (-1000, 7)])
def test_two_senders_under_one_name_are_named_until_one_stops(catalog, offset_s, first_seq):
    one = numbered(simulate("engine", 60, 1).block, 25)
    other = numbered(replace(simulate("engine", 10, 2).block, t0=offset_s), 25, first_seq)
    monitor = Monitor(catalog)
    monitor.feed(*(piece for pair in zip(one, other, strict=False) for piece in pair))
    assert "two senders" in monitor.problem("engine")
    monitor.feed(*one[len(other) :])
    assert monitor.problem("engine") is None


def test_a_gap_that_the_readings_show_starts_the_windows_afresh(catalog):
    block = simulate("eha", 120, 3).block
    events = Monitor(catalog).feed(*numbered(rows(block, 0, 3000), 25), *numbered(rows(block, 4500), 25, 120))
    assert {e.classes for e in events if isinstance(e, Verdict) and 45 < e.t < 50} == {("unknown",)}


def test_a_block_can_say_that_it_follows_a_gap_or_is_the_last(catalog):
    block, monitor = piston(400), Monitor(catalog)
    later = replace(rows(block, 200), t0=5000.0, seq=1, after_gap=True, is_last=True)
    events = monitor.feed(replace(rows(block, 0, 200), seq=0), later)
    assert {e.classes[0] for e in events if isinstance(e, Verdict) and 5000 < e.t < 5025} == {"unknown"}
    assert monitor.silence("rig") == []


@pytest.mark.parametrize(
    "wrong",
    [
        {"t0": np.nan},
        {"t0": np.inf},
        {"dt": np.nan},
        {"dt": np.inf},
        {"dt": 0},
        {"dt": -1},
        {"units": ("K",)},
    ],
)
def test_a_block_that_makes_no_sense_is_refused_by_name(catalog, wrong):
    with pytest.raises(ValueError, match=f"rig: .*{next(iter(wrong))[:4]}"):
        Monitor(catalog).feed(piston(100), replace(piston(100), **wrong))


def test_a_temperature_that_stands_still_after_a_dropout_has_not_frozen(catalog):
    block = piston(1200)
    block.data[600:, -1] = block.data[599, -1]
    block.data[[603, 606, 607], -1] = -390
    monitor = Monitor(catalog)
    assert "unchecked" not in {alarm.fault for alarm in alarms(monitor.feed(block))}
    assert "frozen" not in monitor.status("rig")[-1].reason


def test_a_change_of_power_does_not_clear_an_offset_that_is_still_there(catalog, recordings):
    (flight,) = read_log(recordings / "garmin-g3x" / "log_20240405_100802.csv.xz").blocks
    events = Monitor(catalog).feed(biased(flight, "EGT1 (deg F)", 700, by=-125))
    assert [a.state for a in alarms(events) if a.channel == "EGT1 (deg F)"] == ["raised"]
