"""What the models make of a column's name and unit, and what a config or a model can say of it."""

import lzma
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from aeromon.edge.bundle import load_bundle
from aeromon.edge.catalog import Catalog
from aeromon.edge.events import Alarm, Notice, Scores
from aeromon.edge.flights.advice import remedy
from aeromon.edge.monitor import Monitor
from aeromon.edge.replay import diagnose
from aeromon.offline.fitting.gathering import gather
from aeromon.offline.healthy import HealthyFlight
from aeromon.stream.channels.abbreviations import spelled_out
from aeromon.stream.errors import InputError
from aeromon.stream.readers.columns import columns_of
from aeromon.stream.readers.recording import Channel
from aeromon.stream.simulators.scenario import Fault, simulate
from tests.edge.made_twin import NAMES, twin
from tests.edge.test_config import config_of

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def fitted():
    """Release 0.2.0 fitted it, and wrote the memory and the answers beside it."""
    return load_bundle(STORED / "twin-0.2.0.aeromon")


@pytest.fixture(scope="module")
def generic(fitted):
    """The same network with no experience, as 0.2.0 shipped it."""
    return replace(fitted, manifest=replace(fitted.manifest, aircraft=None), constants={})


def answers(catalog, block, memory=None):
    events = Monitor(catalog, scores=True, memories=memory and {"twin": memory}).feed(block)
    assert not any("is not used" in event.text for event in events if isinstance(event, Notice))
    own = [event for event in events if isinstance(event, Scores) and event.model == catalog.chosen[0].name]
    return np.concatenate([scores.probabilities for scores in own])[::7]


def released(name):
    return np.load(STORED / "twin-0.2.0-answers.npz")[name]


def test_a_bundle_fitted_on_names_that_had_no_quantity_gives_the_answers_that_it_gave(fitted):
    np.testing.assert_allclose(
        answers(Catalog([fitted], "cpu"), twin(bias=150)), released("fitted"), atol=2e-3
    )


def test_a_memory_of_such_names_gives_the_answers_that_it_gave_even_when_saved_again(generic):
    catalog = Catalog([generic], "cpu")
    memory = lzma.decompress((STORED / "twin-0.2.0-memory.xz").read_bytes())
    monitor = Monitor(catalog, memories={"twin": memory})
    monitor.finish("twin")
    monitor.watched["twin"].groups[NAMES].is_finished = False
    for saved in (memory, monitor.remember("twin")):
        np.testing.assert_allclose(
            answers(catalog, twin(600, bias=150), saved), released("recalled"), atol=2e-3
        )


def test_a_new_source_and_a_new_fit_take_short_names_for_what_they_stand_for(generic):
    catalog, block = Catalog([generic], "cpu"), twin(bias=150)
    expected = answers(catalog, replace(block, channels=spelled_out(NAMES)))
    np.testing.assert_array_equal(answers(catalog, block), expected)
    aircraft = gather([HealthyFlight("a", "csv", (twin(),), frozenset())])[0]
    assert aircraft.groups[0].known_as[:2] == ("E1 EGT1", "E1 EGT2")
    assert "cylinder 3 of the right engine" in remedy("plant", ["RE3", "RC3"], NAMES)


@pytest.mark.parametrize("model", ["fitted", "generic"])
def test_a_config_says_what_a_column_stands_for(model, request, tmp_path):
    bundle, block = request.getfixturevalue(model), twin(bias=150)
    catalog = Catalog([bundle], "cpu", config_of("[channels]\n'Probe 7' = 'LE2'", tmp_path))
    renamed = replace(block, channels=("LE1", "Probe 7", *NAMES[2:]))
    np.testing.assert_array_equal(answers(catalog, renamed), answers(Catalog([bundle], "cpu"), block))


def test_what_was_learned_under_another_config_is_not_used(generic, tmp_path):
    monitor = Monitor(Catalog([generic], "cpu"))
    monitor.feed(twin(rows=50))
    catalog = Catalog([generic], "cpu", config_of("[channels]\nLE2 = 'E1 TIT1'", tmp_path))
    events = Monitor(catalog, memories={"twin": monitor.remember("twin")}).feed(twin(50, 10))
    assert "the config has changed what LE2 stands for" in events[0].text


def columns(catalog, *names):
    return columns_of([Channel(name, "", True) for name in names], "a.csv", catalog.corrections)


def test_a_config_corrects_a_columns_meaning_unit_and_role(tmp_path):
    text = """[channels]
        TC7 = {name = "E2 CHT3", unit = "degC"}
        Baro2 = "altitude"
        Volts = {role = "monitored"}
        Spare = {role = "ignored"}"""
    found = columns(
        Catalog((), "cpu", config_of(text, tmp_path)), "E1 CHT1", "E2 CHT1", "TC7", "Baro2", "Volts", "Spare"
    )
    probe = found["TC7"]
    assert (probe.quantity, probe.engine, probe.cylinder, probe.unit) == ("head temperature", 2, 3, "degC")
    assert [column.role for column in found.values()][2:] == ["monitored", "context", "monitored", "ignored"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("x = {role = 'seen'}", "role must be one of monitored, context, ignored"),
        ("x = {name = 'EGT1', unit = 'hot'}", "'hot' is not a known unit"),
        ("x = {name = 'EGT1', scale = 2}", "no model has a channel 'EGT1'"),
    ],
)
def test_a_correction_that_cannot_hold_is_refused(line, words, tmp_path):
    with pytest.raises(InputError, match=words):
        Catalog((), "cpu", config_of(f"[channels]\n{line}", tmp_path))


def test_a_model_gets_the_context_columns_that_it_names(fitted, tmp_path):
    (group,) = fitted.manifest.aircraft.groups
    aircraft = replace(fitted.manifest.aircraft, groups=(replace(group, channels=(*NAMES[:-1], "OAT")),))
    own = replace(fitted, manifest=replace(fitted.manifest, aircraft=aircraft))
    assert columns(Catalog([own], "cpu"), *NAMES, "OAT")["OAT"].role == "monitored"
    assert columns(Catalog((), "cpu"), *NAMES, "OAT")["OAT"].role == "context"
    mapped = Catalog((), "cpu", config_of("[channels]\nOAT = 't2'", tmp_path))
    assert columns(mapped, *NAMES, "OAT")["OAT"].role == "monitored"


def test_a_stated_unit_is_converted_for_a_shipped_model():
    block, catalog = simulate("engine", 60, 1, [Fault("bias", 30, 0.8, "t45")]).block, Catalog((), "cpu")
    other = {"K": ("deg F", 1.8, -459.67), "kPa": ("psi", 1 / 6.894757, 0)}
    units, scales, offsets = zip(*(other.get(unit, (unit, 1, 0)) for unit in block.units), strict=True)
    imperial = replace(block, units=units, data=(block.data * scales + offsets).astype(np.float32))

    def alarms(block):
        return [
            (a.channel, a.fault, a.raised_s) for a in Monitor(catalog).feed(block) if isinstance(a, Alarm)
        ]

    assert alarms(imperial) == alarms(block) != []


def test_a_stated_unit_is_converted_for_a_fitted_model(fitted):
    (group,) = fitted.manifest.aircraft.groups
    aircraft = replace(fitted.manifest.aircraft, groups=(replace(group, units=("degF", *group.units[1:])),))
    catalog = Catalog([replace(fitted, manifest=replace(fitted.manifest, aircraft=aircraft))], "cpu")
    block = replace(twin(bias=150), units=("°C", *group.units[1:]))
    block.data[:, 0] = (block.data[:, 0] - 32) / 1.8
    np.testing.assert_allclose(answers(catalog, block), released("fitted"), atol=0.02)


def test_a_flight_in_other_units_is_converted_for_fitting():
    def flight(name, unit):
        block = replace(twin(), units=(unit,) * len(NAMES))
        return HealthyFlight(name, "csv", (block,), frozenset())

    flights = [flight("a", "deg F"), flight("b", "deg C"), flight("c", "psi")]
    _, kept, refused = gather(flights)
    assert [each.name for each in kept] == ["a", "b"] and "is in psi, not deg F" in refused["c"]
    np.testing.assert_allclose(kept[1].blocks[0].data, flights[1].blocks[0].data * 1.8 + 32, rtol=1e-5)


def test_replay_names_the_columns_passed_over_and_the_entries_that_match_none(tmp_path):
    table = "time,EGT1,EGT2,IAS,Volts\n" + "".join(f"{i},{1300 + i},1310,90,14\n" for i in range(20))
    (path := tmp_path / "a.csv").write_text(table)
    entries = '[channels]\nvolts = {role = "monitored"}\nNope = {role = "ignored"}\n'
    (config := tmp_path / "c.toml").write_text(entries + '[sources."b*".channels]\nX = {role = "ignored"}\n')
    passed_over, unmatched = diagnose(path, config=config, backend="cpu").notes[:2]
    assert "context or ignored: 'IAS'." in passed_over and unmatched.endswith("match no column: 'Nope'.")
