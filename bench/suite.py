"""The whole benchmark, part by part. What cannot run here is listed with the reason, and the rest goes on."""

import contextlib
import logging
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ..edge.backends.choose import BACKENDS, start_backend
from ..edge.backends.device import Device
from ..edge.backends.tensorrt import build_engine
from ..edge.backends.tensorrt_library import load_tensorrt
from ..edge.bundle import load_bundle
from ..edge.bundle.onnx_graph import to_onnx
from . import limits
from .cases import ENCODERS, STREAMED, Case, PgseCurve, with_cold
from .contenders import contenders_of
from .machine import describe_machine
from .race import race
from .reading import measure as measure_reading
from .results import Report

USUAL_PARTS = ("race", "daemon", "sources", "replay", "flights")
PARTS = (*USUAL_PARTS, "commands", "reading")
_PLANTS = ("eha", "engine")
_PACED = 7  # times `seconds`; half that where there are GPU backends to time too

log = logging.getLogger("aeromon")


def run(
    cases: Sequence[Case],
    parts: Collection[str] = USUAL_PARTS,
    seconds: float = 1.5,
    against: str | None = None,
) -> Report:
    """`seconds` is the time for each row of a race, and for each number of sources."""
    began, report = time.perf_counter(), Report(describe_machine(), against=against)
    if against is None:
        _run(cases, parts, seconds, report)
    else:
        from .earlier import checked_out

        with checked_out(against) as release:
            _run(cases, parts, seconds, report)
            report.earlier = _run_earlier(cases, parts, seconds, report, release)
    return replace(report, took_s=round(time.perf_counter() - began, 1))


def _run(cases: Sequence[Case], parts: Collection[str], seconds: float, report: Report) -> None:
    plants = [case for case in cases if case.name in _PLANTS]
    if "race" in parts:
        _limits(cases, report)
        for case in cases:
            log.info("timing %s", case.name)
            _race(case, seconds, report)
    for case in plants if "daemon" in parts else ():
        log.info("timing %s through a daemon", case.name)
        _daemon(case, seconds, report)
    for case in (case for case in cases if case.name in STREAMED and "sources" in parts):
        log.info("giving one core more and more of %s", case.name)
        with report.trying(case.name, "sources on one core"):
            from .live import loads

            report.loads.extend(loads(case.name, seconds))
        with report.trying(case.name, "two threads"):
            from .threads import threaded

            report.threaded.append(threaded(case.name, seconds))
    for case in filter(_takes_any_log, cases) if "replay" in parts else ():
        log.info("timing a replay by %s", case.name)
        with report.trying(case.name, "replay"):
            from .replaying import replay

            report.replays.append(replay(case.name))
    if "flights" in parts:
        log.info("timing replays by all the shipped models")
        with report.trying("flights", "replays"):
            from .flight_costs import flight_costs

            report.flights = flight_costs(seconds)
    if "commands" in parts:
        with report.trying("commands", "all"):
            from .job_times import time_jobs

            time_jobs(report)
    if "reading" in parts:
        with report.trying("reading", "a large CSV"):
            report.reading = measure_reading()


def _run_earlier(
    cases: Sequence[Case], parts: Collection[str], seconds: float, report: Report, release: Path
) -> Report:
    """Whatever `report` has that can be compared."""
    from .earlier import first_replay_s, race_of
    from .flight_costs import flight_costs
    from .live import loads, paced_in_turn

    log.info("timing %s in the same way", report.against)
    earlier, name = Report(report.machine), str(report.against)
    if models := [case for case in cases if case.network and "race" in parts]:
        with report.trying("race", name):
            earlier.results = race_of(release, models, seconds)
    for place, plant in [(k, run.case) for k, run in enumerate(report.paced) if run.backend == "cpu"]:
        with report.trying(plant, f"daemon of {name}"):
            # Ours is taken again, since the time that a machine takes to wake changes from minute to minute.
            report.paced[place], theirs = paced_in_turn(plant, "cpu", _PACED * seconds, [None, release])
            earlier.paced.append(theirs)
    for plant in dict.fromkeys(load.case for load in report.loads):
        with report.trying(plant, f"sources of {name}"):
            earlier.loads.extend(loads(plant, seconds, release=release))
    if report.flights:
        with report.trying("flights", f"replays of {name}"):
            earlier.flights = flight_costs(seconds, release)
    if "replay" in parts:
        with report.trying("generic", "first replay"):
            report.first_replay_s, earlier.first_replay_s = first_replay_s(None), first_replay_s(release)
    return earlier


def _takes_any_log(case: Case) -> bool:
    if case.name in (*ENCODERS, "paper-fcnn"):
        return False
    manifest = load_bundle(case.name).manifest
    return not (manifest.channels or manifest.of_parts)


def _limits(cases: Sequence[Case], report: Report) -> None:
    report.limits.multiply_adds_per_s = limits.peak_multiply_adds()
    with report.trying("limits", "empty CUDA graph"):
        report.limits.empty_graph_us = limits.empty_graph_us()
    for case in cases:
        if case.network and not isinstance(case.encoder, PgseCurve):
            rows = case.encoder.rows(case.samples.shape[1])
            report.limits.multiply_adds[case.name] = rows * limits.multiply_adds(case.network)
            with report.trying(case.name, "TensorRT engine build"):
                device, library, onnx = Device(), load_tensorrt(), to_onnx(case.network)
                began = time.perf_counter()
                build_engine(library, device, onnx)
                report.engine_build_s[case.name] = round(time.perf_counter() - began, 1)


def _race(case: Case, seconds: float, report: Report) -> None:
    contenders = {}
    for name, start in contenders_of(case).items():
        with report.trying(case.name, name):
            contenders[name] = start()
    with contextlib.ExitStack() as stack:
        with report.trying(case.name, "NumPy held to one thread"):
            from threadpoolctl import threadpool_limits

            stack.enter_context(threadpool_limits(1))
        for variant in with_cold(case):
            for batch in variant.batches:
                race(variant, contenders, batch, seconds if variant is case else seconds / 2, report)


def _daemon(case: Case, seconds: float, report: Report) -> None:
    assert case.network and not isinstance(case.encoder, PgseCurve)
    backends = []
    for backend in reversed(BACKENDS):
        with report.trying(case.name, f"daemon on {backend}"):
            start_backend(backend, case.encoder, case.network)
            backends.append(backend)
    for backend in backends:
        with report.trying(case.name, f"stages on {backend}"):
            from .stages import stages

            report.stages.append(stages(case.name, backend, seconds / len(backends)))
        with report.trying(case.name, f"daemon on {backend}"):
            from .live import paced

            report.paced.append(paced(case.name, backend, _PACED * seconds / min(len(backends), 2)))
