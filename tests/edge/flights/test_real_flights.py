"""What `generic` says of real flights. Their events are model-labelled, and listed beside the recordings."""

from dataclasses import replace

import numpy as np
import pytest

from aeromon.edge.catalog import Catalog
from aeromon.edge.events import Alarm
from aeromon.edge.monitor import Monitor
from aeromon.edge.replay import replay_file
from aeromon.stream.injection import FAULTS, fail, inject
from aeromon.stream.readers.detect import read_log
from aeromon.stream.sender import interleave


@pytest.fixture(scope="module")
def catalog():
    return Catalog(backend="cpu")


@pytest.fixture(scope="module")
def g3x(catalog, recordings):
    return lambda name: replay_file(next(recordings.glob(f"garmin-g3x/log_{name}.csv*")), catalog)


@pytest.fixture(scope="module")
def healthy(recordings):
    (block,) = read_log(recordings / "garmin-g3x/log_20240610_103539.csv.xz").blocks
    return block


def raised(events, after_s=0):
    return [e for e in events if isinstance(e, Alarm) and e.state == "raised" and e.raised_s > after_s]


def with_fault(block, channel, fault, onset):
    data, c = block.data.copy(), block.channels.index(channel)
    data[:, c] = inject(data[:, c], block.dt, fault, onset, 0.5, np.random.default_rng(0))
    return replace(block, data=data)


@pytest.mark.parametrize(("name", "onset_s"), [("20240314_123311", 737), ("20240322_101902", 594)])
def test_a_dead_cylinder_is_blamed_on_the_engine_and_never_on_its_probes(g3x, name, onset_s):
    alarms = [alarm for alarm in g3x(name).alarms if alarm.channel in ("CHT6 (deg F)", "EGT6 (deg F)")]
    plant = [alarm for alarm in alarms if alarm.fault == "plant" and alarm.raised_s < onset_s + 200]
    assert {alarm.channel for alarm in plant} == {"CHT6 (deg F)", "EGT6 (deg F)"}
    assert {alarm.fault for alarm in alarms} <= {"plant", "abnormal"}


@pytest.mark.parametrize(
    ("name", "start_s", "end_s"),
    [
        ("20240617_100232", 1225, 1618),
        ("20240618_100033", 6, 10),
        ("20240618_100033", 1046, 1236),
        ("20240618_112332", 848, 1292),
        ("20240625_101433", 1526, 1531),
        ("20240629_100104", 40, 70),
        ("20240705_100916", 994, 1509),
    ],
)
def test_oil_temperature_spikes_raise_an_alarm(g3x, name, start_s, end_s):
    spikes = [a for a in g3x(name).alarms if (a.channel, a.fault) == ("Oil Temp (deg F)", "spike")]
    assert any(start_s <= alarm.raised_s < end_s + 60 and alarm.size > 20 for alarm in spikes)
    assert {alarm.level for alarm in spikes} == {"caution"}


def test_the_jets_dropouts_are_found_on_all_four_engines_however_its_samples_arrive(catalog, recordings):
    blocks = read_log(recordings / "dashlink/regional-jet.mat").blocks
    alarms = raised(Monitor(catalog, verdicts=False).feed(*blocks))
    firsts = {"OIP": (308, 401, 383, 417), "OIT": (278, 420, 293, 413)}
    for channel, first_s in ((f"{kind}_{n}", s) for kind in firsts for n, s in enumerate(firsts[kind], 1)):
        spikes = [alarm for alarm in alarms if (alarm.channel, alarm.fault) == (channel, "spike")]
        assert len(spikes) == 1 and first_s <= spikes[0].raised_s < first_s + 60
    assert {(alarm.level, alarm.episode) for alarm in alarms} == {("advisory", alarms[0].id)}
    assert {(alarm.channel[:3], alarm.fault) for alarm in alarms} == {("OIP", "spike"), ("OIT", "spike")}
    monitor, live = Monitor(catalog, verdicts=False), []
    for piece in interleave([replace(b, data=b.data[: round(900 / b.dt)]) for b in blocks], np.inf):
        live += raised(monitor.feed(piece))
    assert live == [alarm for alarm in alarms if alarm.raised_s < 900]


@pytest.mark.parametrize("name", ["652200111131616", "652200111141225", "652200111141403"])
def test_a_recorders_dropouts_are_one_advisory_episode_for_the_flight(catalog, recordings, name):
    alarms = replay_file(recordings / f"dashlink/{name}.mat", catalog).alarms
    spikes = [alarm for alarm in alarms if alarm.fault == "spike"]
    assert len(spikes) == len({alarm.channel for alarm in spikes}) > 4
    assert {(alarm.level, alarm.episode) for alarm in spikes} == {("advisory", spikes[0].id)}


def test_a_lasting_fault_is_raised_on_a_channel_whose_samples_are_dropped(catalog, recordings):
    fast, slow = read_log(recordings / "dashlink/652200111141225.mat").blocks
    oil = slow.data[1900:, slow.channels.index("OIT_2")]
    oil[oil > -100] += 40
    dropouts, fault = (a for a in raised(Monitor(catalog).feed(fast, slow)) if a.channel == "OIT_2")
    assert (dropouts.level, fault.level) == ("advisory", "caution") and dropouts.episode != fault.episode
    assert 1900 < fault.raised_s < 2000


def test_the_cylinder_that_ran_hot_before_it_died_is_plant(g3x):
    alarms = g3x("20240314_102156").alarms
    assert {(alarm.fault, alarm.part, alarm.episode) for alarm in alarms} == {("plant", "cylinder 6", 1)}


def test_invalid_thrust_is_found_and_an_engine_commanded_to_idle_is_no_fault(catalog, recordings):
    alarms = replay_file(next(recordings.glob("ntsb/*.csv*")), catalog).alarms
    assert len(alarms) == 4 and all("Thrust" in alarm.channel and alarm.raised_s < 6 for alarm in alarms)


@pytest.mark.parametrize("name", ["20230830_185701", "20240610_103539", "20240322_111548"])
def test_a_healthy_flight_is_checked_and_nearly_quiet(g3x, name):
    flight = g3x(name)
    assert len(flight.alarms) <= 1 and np.mean([status.checked for status in flight.channels]) > 0.8


@pytest.mark.parametrize("every", [1, 6])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_put_into_a_flight_is_named_on_its_channel_also_at_a_row_in_6_s(
    sensor_models, healthy, fault, every
):
    block = replace(healthy, dt=every * healthy.dt, data=healthy.data[::every])
    block = with_fault(block, "EGT3 (deg F)", fault, 1500 // every)
    first, *later = raised(Monitor(sensor_models, verdicts=False).feed(block), 1500)
    assert (first.channel, first.fault) == ("EGT3 (deg F)", fault) and first.raised_s < 2100
    assert {alarm.channel for alarm in later} <= {first.channel}


@pytest.mark.parametrize("severity", [0, 0.5, 1])
@pytest.mark.parametrize(
    ("failure", "prefixes"),
    [("oil_loss", ["Oil Press"]), ("overheating", ["CHT"]), ("dead_cylinder", ["EGT2", "CHT2"])],
)
def test_a_failure_of_the_engine_is_never_blamed_on_a_probe(catalog, healthy, failure, prefixes, severity):
    data = healthy.data.copy()
    columns = [c for prefix in prefixes for c, name in enumerate(healthy.channels) if prefix in name]
    data[:, columns] = fail(data[:, columns], healthy.dt, failure, 1500, severity)
    alarms = raised(Monitor(catalog, verdicts=False).feed(replace(healthy, data=data[:2100])), 1500)
    alarms = [alarm for alarm in alarms if alarm.fault != "limit"]  # which blames nothing
    assert prefixes[0] in alarms[0].channel and {alarm.fault for alarm in alarms} <= {"plant", "abnormal"}


@pytest.mark.parametrize("channel", ["EGT3 (deg F)", "Fuel Flow (gal/hour)"])
def test_a_lasting_fault_is_not_learned_as_normal_even_across_a_restart(sensor_models, healthy, channel):
    before, after = with_fault(healthy, channel, "bias", 1200).split(1600)
    first = Monitor(sensor_models, verdicts=False)
    (alarm,) = raised(first.feed(before), 1200)
    memories = {before.source: first.remember(before.source)}
    second = Monitor(sensor_models, alarm.id + 1, [alarm], verdicts=False, memories=memories)
    events = second.feed(replace(after, t0=after.t0 + 20, data=after.data[20:620]))
    assert alarm.channel == channel and [event for event in events if isinstance(event, Alarm)] == []
