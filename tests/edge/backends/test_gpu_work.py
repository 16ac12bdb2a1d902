"""The work that `cuda` does, as the emulator counts it, and a real flight. With -s it prints the counts."""

import json
import lzma
import subprocess
import sys

import numpy as np
import pytest

from aeromon.bench.cases import load_case
from aeromon.edge.backends.cuda import CudaBackend
from aeromon.stream.ring import Ring
from tests.kernels.places import need_gpu
from tests.kernels.tools import need

pytestmark = pytest.mark.gpu

# Release 0.2.0's warp instructions for one source and for 64, and its longest block.
RELEASED = {
    "eha": (531_595, 34_019_080, 3_647),
    "engine": (3_008_637, 192_550_344, 5_164),
    "generic": (6_510_292, 416_656_768, 3_886),
}


@pytest.fixture
def emulator():
    pytest.importorskip("gpu_emulator.report", reason="only the emulator counts instructions")
    return sys.modules["gpu_emulator"]


@pytest.fixture
def count(emulator, monkeypatch):
    """Gives the launches of a step that brings `hops` new hops of each of so many sources."""
    journal = emulator.journal
    entries, write = [], journal.write
    monkeypatch.setattr(journal, "write", lambda entry: (entries.append(entry), write(entry)))

    def count(case, sources, hops=1, channels=None):
        backend, span, lanes = CudaBackend(case.encoder, case.network), case.encoder.span, case.encoder.lanes
        stream = case.samples.reshape(len(case.samples), lanes, -1)[:, :, :channels]
        stream = np.resize(stream, (span + hops * case.hop, stream[0].size))
        rings = [Ring(*stream.shape) for _ in range(sources)]
        for rows, ends in (stream[:span], [span]), (stream[span:], span + case.hop * np.arange(1, hops + 1)):
            entries.clear()
            for ring in rings:
                ring.write(rows)
            backend.classify([(ring, int(end)) for ring in rings for end in ends])
        return [entry for entry in entries if isinstance(entry, journal.Counts)]

    return count


def instructions(launches):
    return sum(launch.instructions for launch in launches)


@pytest.mark.parametrize("sources", [1, 64])
@pytest.mark.parametrize("model", RELEASED)
def test_a_hop_takes_a_small_part_of_the_first_kernels_work(emulator, count, model, sources):
    launches, (alone, together, longest) = count(load_case(model), sources), RELEASED[model]
    table = emulator.report.summary(emulator.journal.Record([], launches), with_counts=True)
    print(f"\n{model}, {sources} at once: {table}")
    assert instructions(launches) <= (alone / 3 if sources == 1 else together / 5)
    assert len(launches) <= 8
    for launch in launches:
        assert launch.longest_block <= longest and not launch.local_requests
        assert launch.global_sectors <= 4.5 * launch.global_requests
        assert launch.host_sectors <= 4.5 * launch.host_requests


@pytest.mark.parametrize(("model", "channels"), [("eha", None), ("engine", None), ("generic", 1)])
def test_no_batch_is_padded_by_much(count, model, channels):
    case = load_case(model)
    each = {n: instructions(count(case, n, channels=channels)) / n for n in (1, 5, 16, 17)}
    padding = {sources: round(work / each[16], 2) for sources, work in each.items()}
    print(f"\n{model}, a source's work over that in a batch of 16: {padding}")
    assert max(padding.values()) < 1.3


def test_a_replays_hops_share_one_graph_and_make_each_column_once(count):
    case = load_case("engine")
    replay, live = count(case, 1, hops=24), count(case, 24)
    assert len(replay) == len(live) and instructions(replay) < 1.01 * instructions(live)


def test_a_real_flight_gives_the_alarms_that_cpu_gives(recordings, tmp_path):
    need_gpu(), need("pandas")
    with lzma.open(recordings / "garmin-g3x/log_20240322_101902.csv.xz") as file:
        (tmp_path / "flight.csv").write_bytes(b"".join(file.readlines()[: 3 + 15 * 60]))

    def alarms(backend):
        command = [sys.executable, *f"-m aeromon.edge replay flight.csv --json --backend {backend}".split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.stdout and "carrying on" not in done.stderr, done.stderr
        return json.loads(done.stdout)["alarms"]

    expected = alarms("cpu")
    assert {alarm["channel"].split()[0] for alarm in expected} == {"EGT6", "CHT6"}
    assert alarms("cuda") == [pytest.approx(alarm, abs=1e-3) for alarm in expected]
