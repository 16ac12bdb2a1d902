from dataclasses import replace
from functools import reduce
from operator import getitem

import msgpack
import numpy as np
import pytest

from aeromon.edge.catalog import Catalog, Model
from aeromon.edge.events import Alarm, Exhibit, Notice, Refusal, Verdict
from aeromon.edge.monitor import Monitor, capacity
from aeromon.stream.block import Block
from aeromon.stream.simulators.scenario import Fault, simulate


@pytest.fixture(scope="module")
def catalog():
    return Catalog(backend="cpu")


def probes(rows=900, seed=0):
    """Four sibling probes at 1 Hz, the third of which opens at 500 s."""
    rng = np.random.default_rng(seed)
    data = 900 + 200 * np.sin(np.arange(rows) / 150)[:, None] + rng.normal(0, 2, (rows, 4)) + [0, 20, -15, 8]
    data[500:, 2] = 2500
    return Block("probes", 0.0, 1.0, ("EGT1", "EGT2", "EGT3", "EGT4"), data.astype(np.float32))


RUNS = {
    "eha": lambda: simulate("eha", 40, 2, [Fault("winding", 15)]).block,
    "engine": lambda: simulate("engine", 40, 2, [Fault("drift", 15, 0.7, "t25")]).block,
    "generic": probes,
}


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def cut(block, rng, longest):
    start = 0
    while start < block.rows:
        rows = rng.integers(1, longest)
        yield replace(block, t0=block.t0 + start * block.dt, data=block.data[start : start + rows])
        start += rows


@pytest.mark.parametrize("model", RUNS)
@pytest.mark.parametrize("longest", [3, 90, 3000])
def test_the_same_samples_give_the_same_verdicts_and_alarms_however_they_are_cut(catalog, model, longest):
    block = RUNS[model]()
    block.data[100:103, 0] = block.data[-350:-20, 1] = np.nan
    whole, monitor = Monitor(catalog).feed(block), Monitor(catalog)
    pieces = [
        event for piece in cut(block, np.random.default_rng(1), longest) for event in monitor.feed(piece)
    ]

    def alarms(events):
        return {replace(alarm, id=0) for alarm in only(Alarm, events)}

    assert only(Verdict, pieces) == only(Verdict, whole)
    assert alarms(pieces) == alarms(whole) and len({alarm.fault for alarm in alarms(whole)}) > 1
    assert {verdict.model for verdict in only(Verdict, whole)} == {model}


def test_sources_classified_together_get_what_each_would_alone(catalog):
    blocks = [replace(probes(seed=seed), source=f"s{seed}") for seed in range(3)] + [RUNS["engine"]()]
    together = only(Verdict, Monitor(catalog).feed(*blocks))
    for block in blocks:
        alone = only(Verdict, Monitor(catalog).feed(block))
        assert [verdict for verdict in together if verdict.source == block.source] == alone


def test_a_model_finds_its_channels_in_any_order_and_spelling_and_generic_takes_the_rest(catalog):
    block = RUNS["engine"]()
    names = ("cabin", *(f"{name.upper()} (x)" for name in block.channels[::-1]))
    mixed = replace(
        block,
        units=None,
        channels=names,
        data=np.column_stack((np.ones(block.rows, "f"), block.data[:, ::-1])),
    )
    monitor = Monitor(catalog)
    events = monitor.feed(mixed)
    assert [(alarm.channel, alarm.fault) for alarm in only(Alarm, events)] == [("T25 (x)", "drift")]
    assert [status.model for status in monitor.status("engine")] == ["generic"] + 9 * ["engine"]
    assert len(only(Notice, events)) == 2
    assert (monitor.status("engine")[0].checked, monitor.status("engine")[0].reason) == (
        0,
        "the reading has never changed",
    )


def test_generic_gives_its_first_verdict_within_32_samples(catalog):
    assert only(Verdict, Monitor(catalog).feed(probes(32)))[-1].classes == ("normal",) * 4


def test_a_channel_of_nan_is_no_data_until_it_returns_and_harms_no_other(catalog):
    block = simulate("engine", 60, 4).block
    block.data[2000:3000, 4] = np.nan
    monitor = Monitor(catalog)
    raised, cleared = only(Alarm, monitor.feed(block))
    assert (raised.channel, raised.fault, raised.onset_s, cleared.id) == ("p3", "no_data", 20, raised.id)
    assert cleared.cleared_s == pytest.approx(30, abs=0.25)
    checked = {status.channel: status.checked for status in monitor.status("engine")}
    assert checked.pop("p3") < 0.65 and min(checked.values()) > 0.85


def test_silence_is_no_data_on_the_groups_that_stopped(catalog):
    monitor, oil = Monitor(catalog), Block("probes", 0.0, 4.0, ("oil",), np.ones((9, 1), np.float32))
    monitor.feed(probes(100), oil)
    assert [(a.channel, a.fault, a.raised_s) for a in monitor.silence("probes", ("oil",))] == [
        ("oil", "no_data", 36)
    ]
    assert len(monitor.silence("probes")) == 4 and monitor.silence("probes") == []
    assert {status.state for status in monitor.status("probes")} == {"no_data"}


@pytest.mark.parametrize("plant", ["eha", "engine"])
@pytest.mark.parametrize("lost_rows", [3, 25, 700])
def test_lost_messages_never_become_a_fault_and_count_as_unchecked(catalog, plant, lost_rows):
    block, monitor = simulate(plant, 90, 6).block, Monitor(catalog)
    pieces = [replace(piece, seq=seq) for seq, piece in enumerate(block.split(lost_rows))]
    kept = [
        piece for piece in pieces if not any(piece.t0 <= t < piece.end_s for t in (20.001, 45.001, 70.001))
    ]
    assert len(kept) == len(pieces) - 3 and only(Alarm, monitor.feed(*kept)) == []
    assert 0.3 < monitor.status(plant)[0].checked < 1 - 3 * lost_rows / block.rows


def test_an_alarm_from_before_a_restart_stands_while_the_fault_does_and_then_clears(catalog):
    old = Alarm(7, "engine", "t45", "open", 1, 2, None, 0.9)
    faulty = simulate("engine", 30, 1, [Fault("open", 0, channel="t45")]).block
    assert only(Alarm, Monitor(catalog, 8, [old]).feed(faulty)) == []
    (cleared,) = only(Alarm, Monitor(catalog, 8, [old]).feed(simulate("engine", 30, 1).block))
    assert (cleared.id, cleared.state) == (7, "cleared")


@pytest.mark.parametrize("model", RUNS)
@pytest.mark.parametrize("value", [np.nan, np.inf, -3e38, 1e-40, 0])
def test_wild_samples_leave_every_figure_finite(catalog, model, value):
    block = RUNS[model]()
    block.data[np.random.default_rng(0).random(block.data.shape) < 0.01] = value
    block.data[200:260] = value
    events = Monitor(catalog).feed(block)
    assert np.isfinite([verdict.confidences for verdict in only(Verdict, events)]).all()
    assert np.isfinite(
        [(alarm.onset_s, alarm.confidence, alarm.size or 0) for alarm in only(Alarm, events)]
    ).all()


def test_a_block_past_a_limit_is_refused_and_changes_nothing(catalog):
    names = tuple(f"c{i}" for i in range(capacity.MAX_CHANNELS + 1))
    monitor = Monitor(catalog)
    (refusal,) = monitor.feed(Block("wide", 0, 1, names, np.zeros((1, len(names)), np.float32)))
    assert isinstance(refusal, Refusal) and "512 channels" in refusal.text and monitor.sources == ()


def test_a_stated_unit_of_another_dimension_is_named_and_nothing_is_checked(catalog):
    block, monitor = RUNS["engine"](), Monitor(catalog)
    events = monitor.feed(replace(block, units=tuple("mm" if u == "kPa" else u.upper() for u in block.units)))
    assert only(Alarm, events) == [] and {status.checked for status in monitor.status("engine")} == {0}
    assert only(Notice, events)[-1].text.count(" is in ") == 2
    assert "p3 is in mm, not kPa: mm measures length" in only(Notice, events)[-1].text


def test_a_source_that_nearly_fits_a_model_is_told_what_it_lacks(catalog):
    block = simulate("eha", 1, 0).block
    events = Monitor(catalog).feed(
        replace(block, channels=block.channels[1:], data=block.data[:, 1:], units=None)
    )
    assert "eha does not fit: no channel is named displacement" in only(Notice, events)[0].text


@pytest.mark.parametrize("model", RUNS)
@pytest.mark.parametrize("share", [0.31, 0.62])
def test_a_monitor_given_an_exact_memory_says_what_the_first_would_have(catalog, model, share):
    pieces = [replace(piece, seq=seq) for seq, piece in enumerate(RUNS[model]().split(7))]
    before, after = pieces[: int(share * len(pieces))], pieces[int(share * len(pieces)) :]
    first, source = Monitor(catalog), pieces[0].source
    alarms = {alarm.id: alarm for alarm in only(Alarm, first.feed(*before))}
    standing = [alarm for alarm in alarms.values() if alarm.cleared_s is None]
    second = Monitor(catalog, len(alarms) + 1, standing, memories={source: first.remember(source, True)})
    expected = only(Verdict | Alarm, first.feed(*after))
    assert only(Verdict | Alarm, second.feed(*after)) == expected and (alarms or only(Alarm, expected))


@pytest.mark.parametrize("damage", [lambda memory: memory[:-9], lambda memory: b"\x81\xa6format\x63"])
def test_a_memory_that_cannot_be_used_is_named_and_the_source_is_learned_again(catalog, damage):
    first = Monitor(catalog)
    first.feed(probes(100))
    events = Monitor(catalog, memories={"probes": damage(first.remember("probes"))}).feed(probes())
    assert "not used" in only(Notice, events)[0].text
    assert only(Alarm, events) == only(Alarm, Monitor(catalog).feed(probes()))


@pytest.mark.parametrize(
    ("path", "damage"),
    [
        (("_conditioner", "_state"), lambda content: content[:-8]),
        (("_conditioner", "_chosen"), lambda _: np.int64(1000).tobytes()),
        (("_evidence", "_state"), lambda content: np.full(len(content) // 8, 99.0).tobytes()),
        (("_intake", "_count"), lambda _: -7),
        (("_intake", "_count"), str),
        (("_adapter", "_resampler", "_inputs"), lambda count: 1000 * count),
    ],
)
def test_a_memory_that_would_take_a_kernel_out_of_bounds_is_not_used(catalog, path, damage):
    block = simulate("engine", 8, 1).block
    before, after = replace(block, dt=block.dt / 2.5).split(400)
    first = Monitor(catalog)
    first.feed(before)

    def is_used(memory):
        events = Monitor(catalog, memories={"engine": msgpack.packb(memory)}).feed(after)
        return not any("not used" in notice.text for notice in only(Notice, events))

    memory = msgpack.unpackb(first.remember("engine", exactly=True))
    assert is_used(memory)
    owner = reduce(getitem, path[:-1], memory["groups"][0]["tracks"][0]["exact"])
    owner[path[-1]] = damage(owner[path[-1]])
    assert not is_used(memory)


def test_a_fingerprint_follows_what_is_learned_and_not_what_a_manifest_tells_besides(catalog):
    bundle = catalog.models[0].bundle

    def fingerprint(**changes):
        return Model(replace(bundle, manifest=replace(bundle.manifest, **changes)), "cpu").fingerprint

    assert fingerprint(scores={"new": 1}, command="again") == fingerprint() != fingerprint(rate_hz=50.0)


@pytest.mark.parametrize(("model", "kind"), [("eha", "gadf"), ("generic", "pgse_map")])
def test_an_alarm_comes_with_the_picture_that_the_network_saw_as_it_was_raised(catalog, model, kind):
    block = RUNS[model]()
    events = Monitor(catalog, exhibits=True).feed(block)
    alarm, exhibit, live = only(Alarm, events)[0], only(Exhibit, events)[0], Monitor(catalog)
    live.feed(replace(block, data=block.data[: round(alarm.raised_s / block.dt) + 1]))
    assert (exhibit.alarm_id, exhibit.picture.kind) == (alarm.id, kind) and exhibit.picture.planes.any()
    assert np.array_equal(exhibit.picture.planes, live.picture(block.source, alarm.channel).planes)
