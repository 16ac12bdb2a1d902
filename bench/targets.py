"""The targets, each held against one run; and the backend that the run speaks for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean

from ..edge.backends.choose import BACKENDS
from ..edge.bundle import SHIPPED
from .cases import COLD, ENCODERS, MODELS, STREAMED
from .contenders import CONVENTIONAL, CPU, GRAPH, ONNX_RUNTIME
from .results import COMPARED_SOURCES, HUNDREDS, LATE_US, Load, Report

MET, MISSED, UNMEASURED = "met", "missed", "unmeasured"
_PLANTS = {"eha": 200, "engine": 100}
_ON_GPU = ("aeromon-cuda", "aeromon-tensorrt")
_FLIGHTS = {"command": "command_s", "1 Hz": "at_1_hz_s", "a row in 6 s": "at_6_s_s"}
_LINEAR = 1.25  # how much more a source may cost among 1,000 than among 10 or 100
_DISTURBED = 5  # an echo's p99 over its p50, past which the machine's stalls would hide the daemon's

Figures = Mapping[str, float | None]
Measure = Callable[[Report, str], float | None]


@dataclass(frozen=True)
class Target:
    """It is met if every figure is on the right side of `bound`, and missed if any is not."""

    name: str
    at_least: bool
    bound: float
    unit: str
    figures: Figures
    status: str


def _target(name: str, sign: str, bound: float, unit: str, figures: Figures) -> Target:
    known = [figure for figure in figures.values() if figure is not None]
    missed = any(figure < bound if sign == "≥" else figure > bound for figure in known)
    status = MISSED if missed else MET if len(known) == len(figures) else UNMEASURED
    return Target(name, sign == "≥", bound, unit, figures, status)


def targets(report: Report) -> list[Target]:
    gains = _over_earlier(report, report.earlier) if report.earlier else ()
    return [*_of_the_race(report), *_of_the_daemon(report), *gains]


def _best_us(report: Report, case: str, contenders: Sequence[str], batch: int = 1) -> float | None:
    results = (report.result(case, contender, batch) for contender in contenders)
    return min((result.p50_us for result in results if result), default=None)


def _lead(
    report: Report, cases: Sequence[str], *peers: str, batch: int = 1, ours: Sequence[str] = (CPU,)
) -> Figures:
    return {c: _ratio(_best_us(report, c, peers, batch), _best_us(report, c, ours, batch)) for c in cases}


def _of_the_race(report: Report) -> Iterator[Target]:
    lead, best_us = partial(_lead, report), partial(_best_us, report)
    name = f"`cpu` against `{ONNX_RUNTIME}`"
    yield _target(f"{name}, batch 1", "≥", 1.5, "×", lead(MODELS, ONNX_RUNTIME))
    yield _target("The same: the goal for shipped models", "≥", 3, "×", lead(SHIPPED, ONNX_RUNTIME))
    yield _target(f"{name}, batch 64", "≥", 1, "×", lead(MODELS, ONNX_RUNTIME, batch=64))
    yield _target("The same: the goal", "≥", 2, "×", lead(MODELS, ONNX_RUNTIME, batch=64))
    yield _target("The same: the goal for shipped models", "≥", 3, "×", lead(SHIPPED, ONNX_RUNTIME, batch=64))
    today = lead(MODELS, "pyts-pytorch", "scipy-pytorch")
    yield _target("`cpu` against pyts or SciPy with PyTorch, batch 1", "≥", 5, "×", today)
    alone = lead((*ENCODERS, "pgse-map" + COLD), "pyts", "scipy")
    yield _target("Each encoder against pyts or SciPy", "≥", 30, "×", alone)
    yield _target("Best GPU backend against PyTorch's graph", "≥", 2, "×", lead(MODELS, GRAPH, ours=_ON_GPU))
    conventional = lead(MODELS, CONVENTIONAL, ours=_ON_GPU)
    yield _target("Best GPU backend against the conventional pipeline", "≥", 3, "×", conventional)
    over_empty = {case: _ratio(best_us(case, _ON_GPU), report.limits.empty_graph_us) for case in SHIPPED}
    yield _target("Best GPU backend over the empty graph", "≤", 4, "×", over_empty)


def _of_the_daemon(report: Report) -> Iterator[Target]:
    over_floor: dict[str, float | None] = {f"{plant} on cpu": None for plant in _PLANTS}
    starts_s = over_floor.copy()
    for run in report.paced:
        name, alone = f"{run.case} on {run.backend}", report.result(run.case, f"aeromon-{run.backend}")
        quiet = run.echoes.p99_us <= _DISTURBED * run.echoes.p50_us
        floor_us = run.echoes.p99_us + alone.p99_us if alone and quiet else None
        over_floor[name] = _ratio(run.verdicts.p99_us, floor_us)
        starts_s[name] = run.start_s
    yield _target("Paced p99 over echo plus inference, on a quiet machine", "≤", 3, "×", over_floor)
    loads = {plant: _loads(report, plant) for plant in _PLANTS}
    for plant, least in _PLANTS.items():
        yield _target("Sources on one core", "≥", least, "", {plant: _carried(loads[plant], least)})
    yield _target("Memory of a source", "≤", 2, " MB", {plant: _each_mb(loads[plant]) for plant in _PLANTS})
    growth = {plant: _growth(loads[plant]) for plant in _PLANTS}
    yield _target("A source's cost among 1,000 over that among 10 or 100", "≤", _LINEAR, "×", growth)
    gains = dict.fromkeys(STREAMED) | {step.case: step.one_us / step.two_us for step in report.threaded}
    yield _target("A step on two threads against one", "≥", 1.6, "×", gains)
    speeds = {replay.case: replay.log_s / replay.took_s for replay in report.replays}
    yield _target("Replay of a 1 Hz log over real time", "≥", 5000, "×", speeds or {"generic": None})
    hour = {"generic": report.flights.hour_at_1_khz_s if report.flights else None}
    yield _target("CPU time for an hour of 8 channels at 1 kHz", "≤", 15, " s", hour)
    yield _target("Start to first verdict", "≤", 2, " s", starts_s)


def _over_earlier(report: Report, earlier: Report) -> Iterator[Target]:
    """The bounds are those that were set against release 0.2.0."""

    def over(name: str, sign: str, bound: float, cases: Sequence[str], figure: Measure) -> Target:
        ratios = {case: _ratio(figure(report, case), figure(earlier, case)) for case in cases}
        return _target(f"{name}, over {report.against}", sign, bound, "×", ratios)

    def cpu_us(run: Report, plant: str) -> float | None:
        return load.cpu_us if (load := _loads(run, plant).get(HUNDREDS)) else None

    def above_echo_us(run: Report, plant: str) -> float | None:
        runs = (paced for paced in run.paced if (paced.case, paced.backend) == (plant, "cpu"))
        return next((paced.verdicts.p50_us - paced.echoes.p50_us for paced in runs), None)

    for bound, plants in ((1 / 4, ["eha"]), (1 / 3, ["engine", "generic"])):
        yield over(f"CPU time for a message among {HUNDREDS} sources", "≤", bound, plants, cpu_us)
    for bound, plant in ((4, "eha"), (3, "engine")):
        yield over("Sources on one core", "≥", bound, [plant], lambda run, p: _carried(_loads(run, p), 0))
    yield over("Paced p50 above the echo's", "≤", 1 / 2, list(_PLANTS), above_echo_us)
    raced = (*STREAMED, "paper-fcnn")
    yield over("Lead at batch 1", "≥", 1, raced, lambda run, case: _lead(run, [case], ONNX_RUNTIME)[case])
    yield over("Replay of a piston flight", "≤", 1, list(_FLIGHTS), _flight_s)
    yield over("The very first replay", "≤", 1 / 2, ["generic"], lambda run, _: run.first_replay_s)
    yield over("Memory of a source", "≤", 1, STREAMED, lambda run, plant: _each_mb(_loads(run, plant)))


def _flight_s(report: Report, how: str) -> float | None:
    return getattr(report.flights, _FLIGHTS[how], None)


def _loads(report: Report, plant: str) -> dict[int, Load]:
    return {load.sources: load for load in report.loads if load.case == plant}


def _ratio(above: float | None, below: float | None) -> float | None:
    return above / below if above and below else None


def _carried(loads: Mapping[int, Load], wanted: int) -> int | None:
    """The most before the first that was late; None if the run ended, on time, short of `wanted`."""
    carried = 0
    for sources in sorted(loads):
        if loads[sources].verdicts.p99_us > LATE_US:
            return carried
        carried = sources
    return carried if carried >= wanted else None


def _each_mb(loads: Mapping[int, Load]) -> float | None:
    if len(loads) < 2:
        return None
    few, many = loads[min(loads)], loads[max(loads)]
    return (many.resident_mb - few.resident_mb) / (many.sources - few.sources)


def _growth(loads: Mapping[int, Load]) -> float | None:
    if not loads.keys() >= set(COMPARED_SOURCES):
        return None
    *fewer, most = (loads[sources].cpu_us for sources in COMPARED_SOURCES)
    return most / min(fewer)


def advice(report: Report) -> str:
    """By the paced p99 where every backend has one, since an idle GPU is slower than a race shows."""
    raced = {
        batch: _typical({(r.contender, r.case): r.p50_us for r in report.results if r.batch == batch})
        for batch in (1, 64)
    }
    paced = _typical({(f"aeromon-{run.backend}", run.case): run.verdicts.p99_us for run in report.paced})
    few = paced if paced.keys() >= raced[1].keys() else raced[1]
    if len(few) < 2:
        return f"Use `--backend {next(iter(few))}` here: no other ran." if few else "No backend was compared."
    words = f"Use `--backend {min(few, key=few.__getitem__)}` here for a few sources"
    words += ", by its paced p99" if few is paced else ", by its time at batch 1"
    many = raced[64]
    return f"{words}, and `{min(many, key=many.__getitem__)}` for many, by batch 64." if many else f"{words}."


def _typical(times_us: Mapping[tuple[str, str], float]) -> dict[str, float]:
    """Each backend's geometric mean, over the shipped models that all of those have run."""
    ours = {b: {c: t for (who, c), t in times_us.items() if who == f"aeromon-{b}"} for b in BACKENDS}
    ours = {backend: times for backend, times in ours.items() if times}
    cases = [case for case in SHIPPED if all(case in times for times in ours.values())]
    return {backend: geometric_mean(times[c] for c in cases) for backend, times in ours.items() if cases}
