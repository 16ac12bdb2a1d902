"""The layout that docs/architecture.md describes."""

import ast
import graphlib
import importlib
from collections import Counter

import pytest

from tests.test_project import FOLDERS, ROOT

MAY_IMPORT = {"kernels": (), "stream": (), "edge": FOLDERS[:2], "offline": FOLDERS[:3], "bench": FOLDERS[:4]}
# Each may import only those on earlier lines.
EDGE_LAYERS = """
    words faults aircraft_file
    events
    config limit_advice
    bundle
    conditioners
    backends
    catalog
    monitor
    store
    daemon handling
    flights follow startup
    fleet batch
    charts
    report dashboard terminal
    replay
    demo
    commands
    cli
    __init__ __main__
"""
# The names that the manual of 0.2.0 shows.
PUBLIC = """
    edge.diagnose edge.backends.choose.open_backend edge.backends.encode.encode edge.bundle.load_bundle
    edge.bundle.save_bundle edge.catalog.Catalog edge.dashboard.lookout.Lookout
    edge.dashboard.server.serve_dashboard edge.demo.run_demo edge.fleet.fleet_of edge.follow.follow
    edge.handling.acknowledge edge.handling.acknowledge_all edge.handling.shelve edge.handling.unshelve
    edge.monitor.Monitor edge.replay.replay_file edge.report.page.write_report edge.startup.run_daemon
    edge.store.read_alarms offline.fitting.fit.fit offline.healthy.read_flights offline.making.make_bundle
    offline.papers.comparison.compare_paper offline.scoring.evaluation.evaluate offline.search.tuning.tune
    offline.search.loop.in_process offline.search.loop.run_search offline.search.results.Score
    offline.search.results.best offline.swarm.pso.SwarmSettings offline.swarm.space.Choice stream.block.Block
    stream.errors.InputError stream.injection.fail stream.keys.make_keys stream.readers.detect.FORMATS
    stream.readers.detect.read_log stream.readers.detect.read_table stream.ring.Ring stream.sender.send_blocks
    stream.simulators.scenario.simulate stream.spoiling.spoil stream.spoiling.spoil_file
"""
TREES = {
    path.relative_to(ROOT).with_suffix("").parts: ast.parse(path.read_text())
    for folder in FOLDERS
    for path in (ROOT / folder).rglob("*.py")
}


def imported(module):
    """Every module that this one imports, also inside functions and for annotations, as a path."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            path = (
                *(module[: -node.level] if node.level else ()),
                *filter(None, (node.module or "").split(".")),
            )
            for alias in node.names:
                yield next((p for p in ((*path, alias.name), (*path, "__init__")) if p in TREES), path)


@pytest.mark.parametrize("folder", FOLDERS)
def test_the_folders_import_one_way_and_nothing_on_board_needs_pytorch(folder):
    names = {path[0] for module in TREES if module[0] == folder for path in imported(module)}
    assert names & set(FOLDERS) <= {folder, *MAY_IMPORT[folder]} and "aeromon" not in names
    assert folder in ("offline", "bench") or "torch" not in names


def test_a_package_of_edge_imports_only_those_before_it():
    layer = {name: n for n, line in enumerate(EDGE_LAYERS.splitlines()) for name in line.split()}
    pairs = {(m[1], path[1]) for m in TREES for path in imported(m) if m[0] == path[0] == "edge"}
    assert [(user, used) for user, used in pairs if user != used and layer[used] >= layer[user]] == []


def test_no_module_is_in_a_cycle_of_imports():
    order = graphlib.TopologicalSorter({m: TREES.keys() & set(imported(m)) for m in TREES}).static_order()
    assert set(order) == TREES.keys()


def test_few_modules_lie_loose_in_edge():
    assert len(list(ROOT.glob("edge/*.py"))) <= 20


def test_no_two_classes_on_board_share_a_name():
    nodes = (
        node for module, tree in TREES.items() if module[0] in ("edge", "stream") for node in ast.walk(tree)
    )
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("name", PUBLIC.split())
def test_a_released_name_keeps_its_import_path(name):
    module, _, attribute = name.rpartition(".")
    assert hasattr(importlib.import_module(f"aeromon.{module}"), attribute)
