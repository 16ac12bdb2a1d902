"""The batched step: what it must not change, and what it may leave out."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from aeromon.edge.catalog import Catalog
from aeromon.edge.events import Alarm, Notice, Verdict
from aeromon.edge.monitor import Monitor
from aeromon.edge.store.database import open_store
from tests.edge.monitor.test_monitor import RUNS, only, probes

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def catalog():
    return Catalog(backend="cpu")


@pytest.mark.parametrize("model", RUNS)
def test_threads_give_each_source_what_one_thread_does(catalog, model):
    run = RUNS[model]()
    blocks = [replace(run, source=f"s{i}", data=run.data[3 * i :]) for i in range(25)]
    alone, shared = (Monitor(catalog, threads=threads).feed(*blocks) for threads in (1, 3))
    for kind in (Verdict, Alarm):
        assert only(kind, shared) == only(kind, alone) and len(only(kind, alone)) >= len(blocks)


@pytest.mark.parametrize("model", RUNS)
def test_the_long_steps_that_a_gpu_asks_for_change_nothing(catalog, model):
    block, sizes = RUNS[model](), []
    usual = Monitor(catalog).feed(block)
    backend = next(each for each in catalog.models if each.name == model).backend
    backend.batch_rows, run = 1024, backend.run
    backend.run = lambda handles, *rest: sizes.append(len(handles)) or run(handles, *rest)
    long = Monitor(catalog, long_steps=True).feed(block)
    assert all(only(kind, long) == only(kind, usual) for kind in (Verdict, Alarm))
    assert max(sizes) > 16 or model == "generic"  # which must hear of alarms after every round


def test_verdicts_are_made_only_for_the_sources_that_are_asked_about(catalog):
    monitor = Monitor(catalog, verdicts=lambda source: source == "b")
    events = monitor.feed(*(replace(probes(), source=source) for source in "ab"))
    assert {verdict.source for verdict in only(Verdict, events)} == {"b"}
    assert {alarm.source for alarm in only(Alarm, events)} == {"a", "b"}


def test_samples_that_wait_when_a_step_fails_are_never_read_later(catalog, monkeypatch):
    monitor, (first, rest) = Monitor(catalog), probes().split(450)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(catalog.models[-1].backend, "run", lambda *_: 1 / 0)
        monitor.feed(first)
    events = monitor.feed(rest)
    assert min(verdict.t for verdict in only(Verdict, events)) > rest.t0
    assert [(alarm.channel, alarm.fault) for alarm in only(Alarm, events)] == [("EGT3", "open")]


def test_a_store_of_format_2_gives_the_answers_that_its_release_gave(catalog, tmp_path):
    """It was saved three quarters into each run, and the answers are the last verdicts of the rest."""
    shutil.copy(STORED / "store-format-2.sqlite", tmp_path / "alarms.sqlite")
    with open_store(tmp_path) as store:
        standing = [record.alarm for record in store.open_at_start]
        monitor = Monitor(catalog, store.ids.upcoming, standing, memories=store.memories())
    assert [(alarm.id, alarm.fault) for alarm in standing] == [(1, "winding"), (2, "drift"), (3, "open")]
    answers = json.loads((STORED / "store-format-2-answers.json").read_text())
    for block in (make() for make in RUNS.values()):
        _, rest = block.split(block.rows * 3 // 4)
        events, (classes, confidences, values) = monitor.feed(rest), answers[block.source]
        assert len(only(Notice, events)) == 1 and not only(Alarm, events)
        last = only(Verdict, events)[-1]
        assert list(last.classes) == classes
        if last.model != "generic":  # it has another network now, and the same memory
            assert last.confidences == pytest.approx(confidences, abs=1e-4)
        assert last.reconstructed == pytest.approx(values, abs=1e-3)
