import pytest

from aeromon.bench.cases import MODELS
from aeromon.bench.results import FlightCosts, Load, Paced, Report, Result, Spread
from aeromon.bench.tables import table
from aeromon.bench.targets import advice, targets


def raced(batch=1, cases=MODELS, **times_us):
    return [
        Result(c, name.replace("_", "-"), batch, us, us, 9) for c in cases for name, us in times_us.items()
    ]


def spread(p99_us):
    return Spread(1000, 100, p99_us, 1e9, 1e9)


def found(report, words):
    target = next(target for target in targets(report) if words in target.name)
    return target.status, target.figures


def test_an_empty_run_meets_nothing():
    assert {target.status for target in targets(Report({}))} == {"unmeasured"}


@pytest.mark.parametrize(("last_us", "status"), [(150, "met"), (149, "missed"), (None, "unmeasured")])
def test_a_target_is_met_only_by_every_case(last_us, status):
    results = raced(aeromon_cpu=100) + raced(cases=MODELS[:-1], numpy_onnxruntime=900)
    results += raced(cases=MODELS[-1:], numpy_onnxruntime=last_us) if last_us else []
    assert found(Report({}, results), "onnxruntime`, batch 1")[0] == status


def test_the_better_gpu_backend_is_held_against_the_graph_and_the_empty_one():
    report = Report({}, raced(aeromon_cpu=1, aeromon_cuda=50, aeromon_tensorrt=80, pytorch_cuda_graph=100))
    report.limits.empty_graph_us = 10
    assert found(report, "PyTorch's graph") == ("met", dict.fromkeys(MODELS, 2))
    assert found(report, "empty graph")[0] == "missed"


def test_the_paced_p99_is_held_against_echo_plus_inference():
    runs = [Paced(case, "cpu", 1, spread(us), spread(200)) for case, us in (("eha", 900), ("engine", 1200))]
    report = Report({}, raced(aeromon_cpu=100), paced=runs)
    assert found(report, "Paced") == ("missed", {"eha on cpu": 3, "engine on cpu": 4})


def test_a_machine_that_stalls_the_echo_too_cannot_meet_the_paced_target():
    runs = [Paced(case, "cpu", 1, spread(9000), spread(8000)) for case in ("eha", "engine")]
    assert found(Report({}, raced(aeromon_cpu=100), paced=runs), "Paced")[0] == "unmeasured"


@pytest.mark.parametrize(
    ("p99s_ms", "status", "carried"),
    [((1, 2, 10, 11), "met", 200), ((1, 11, 2, 2), "missed", 10), ((1, 2), "unmeasured", None)],
)
def test_a_core_carries_the_sources_before_the_first_late_step(p99s_ms, status, carried):
    steps = zip((10, 100, 200, 300), p99s_ms, strict=False)
    report = Report({}, loads=[Load("eha", n, spread(1000 * ms), 1, 200 + n / 2) for n, ms in steps])
    assert found(report, "on one core") == (status, {"eha": carried})
    assert found(report, "Memory")[1]["eha"] == 0.5


def test_a_gpu_that_wins_the_race_is_not_advised_if_it_loses_when_paced():
    report = Report({}, raced(aeromon_cpu=60, aeromon_cuda=30) + raced(64, aeromon_cpu=900, aeromon_cuda=99))
    assert advice(report).startswith("Use `--backend cuda` here for a few")
    report.paced += [Paced("eha", name, 1, spread(us), spread(1)) for name, us in (("cpu", 5), ("cuda", 9))]
    assert advice(report).startswith("Use `--backend cpu` here for a few") and "`cuda` for many" in advice(
        report
    )


def test_a_cell_cannot_break_its_table():
    assert table(("Why", ">n"), [("a|b\nc", 1234.5678)]).splitlines() == [
        "| Why    |     n |",
        "| ------ | ----: |",
        "| a\\|b c | 1,235 |",
    ]


def test_each_gain_is_a_ratio_to_the_earlier_releases_own_figure():
    def run(carried, cpu_us, p50_us, first_s):
        loads = [
            Load("eha", n, spread(20_000 if n > carried else 1), cpu_us, n) for n in (300, 500, 2000, 2800)
        ]
        paced = [Paced("eha", "cpu", 1, Spread(9, p50_us, 0, 0, 0), spread(1))]
        return Report({}, paced=paced, loads=loads, first_replay_s=first_s, against="v2")

    report = run(2000, 60, 400, 9)
    assert not any("v2" in target.name for target in targets(report))
    report.earlier = run(500, 200, 700, 20)
    assert found(report, "CPU time for a message") == ("missed", {"eha": 0.3})
    assert found(report, "one core, over v2") == ("met", {"eha": 4})
    assert found(report, "above the echo's") == ("unmeasured", {"eha": 0.5, "engine": None})
    report.flights, report.earlier.flights = FlightCosts(1, 0.2, 0.3, 14), FlightCosts(2, 0.2, 0.2, 122)
    assert found(report, "piston flight") == (
        "missed",
        {"command": 0.5, "1 Hz": 1, "a row in 6 s": 0.3 / 0.2},
    )
    assert found(report, "1 kHz") == ("met", {"generic": 14})
    assert found(report, "first replay") == ("met", {"generic": 0.45})
