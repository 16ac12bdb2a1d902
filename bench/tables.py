"""A report as Markdown, padded so that it reads as well in a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from typing import Any

from .cases import COLD
from .contenders import CPU
from .results import Report, Spread
from .targets import Target, advice, targets

TITLE = "## Measured by `aeromon bench`"  # also the mark of its file
_SPREAD = (">p50 µs", ">p99 µs", ">p99.9 µs", ">Worst µs", ">Samples")


def to_markdown(report: Report) -> str:
    sections = _machine, _race, _daemon, _jobs, _earlier, _missing, _targets
    return "\n\n".join((TITLE, *(part for section in sections for part in section(report))))


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """A heading that starts with `>` is that of a right-aligned column."""
    lines = [[name.lstrip(">") for name in headings], *([_cell(value) for value in row] for row in rows)]
    columns = [(max(3, *map(len, c)), name[0] == ">") for name, *c in zip(headings, *lines, strict=True)]
    lines.insert(1, ["-" * (width - 1) + (":" if right else "-") for width, right in columns])
    padded = (
        [
            cell.rjust(width) if right else cell.ljust(width)
            for cell, (width, right) in zip(line, columns, strict=True)
        ]
        for line in lines
    )
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded)


def _cell(value: Any) -> str:
    if isinstance(value, float) and abs(value) < 100:
        return f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"
    return f"{value:,.0f}" if isinstance(value, int | float) else " ".join(value.replace("|", "\\|").split())


def _machine(report: Report) -> Iterator[str]:
    machine, limits = report.machine, report.limits
    facts = {
        "Processor": f"{machine['processor']} ({machine['vectors']}), {machine['cores']} cores",
        "Clock": machine["clock"],
        "Load before the run": machine["load"],
        "GPU": machine["gpu"] or "none",
        "GPU clocks": machine["gpu_clocks"],
        "System": f"{machine['system']}, Python {machine['python']}",
        "Versions": ", ".join(f"{name} {version}" for name, version in machine["versions"].items()),
        "One core's peak": limits.multiply_adds_per_s
        and f"{limits.multiply_adds_per_s / 1e9:.1f} billion multiply-adds a second",
        "Empty CUDA graph": limits.empty_graph_us and f"{limits.empty_graph_us} µs",
        "Cold TensorRT engine build": ", ".join(f"{c} {s} s" for c, s in report.engine_build_s.items()),
        "The run took": f"{report.took_s:.0f} s",
    }
    yield "### Machine"
    yield "\n".join(f"- {name}: {fact}" for name, fact in facts.items() if fact not in (None, ""))


def _race(report: Report) -> Iterator[str]:
    if not report.results:
        return
    rows = []
    for r in report.results:
        ours = report.result(r.case, CPU, r.batch)
        ratio = f"{_cell(r.p50_us / ours.p50_us)}×" if ours and ours is not r else ""
        rows.append((r.case, r.batch, r.contender, r.p50_us, r.p99_us, r.calls, ratio))
    yield "### Host memory to host memory, on one thread"
    yield table(("Case", ">Batch", "Contender", ">p50 µs", ">p99 µs", ">Calls", ">Over `cpu`"), rows)
    peak, plain = report.limits.multiply_adds_per_s, []
    for case, count in report.limits.multiply_adds.items():
        moving, cold = report.result(case, CPU), report.result(case + COLD, CPU)
        if peak and moving and cold:
            plain.append((case, count, 1e6 * count / peak, cold.p50_us, moving.p50_us))
    if plain:
        yield table(
            ("Case", ">Plain multiply-adds", ">At the peak, µs", ">`cpu` cold, µs", ">`cpu`, µs"), plain
        )


def _spread(spread: Spread) -> tuple[float, ...]:
    return spread.p50_us, spread.p99_us, spread.p99_9_us, spread.worst_us, spread.samples


def _daemon(report: Report) -> Iterator[str]:
    if report.paced:
        rows = [
            (run.case, through, *_spread(spread))
            for run in report.paced
            for through, spread in ((f"daemon on {run.backend}", run.verdicts), ("bare echo", run.echoes))
        ]
        yield "### Message to verdict, paced at 100 Hz"
        yield table(("Case", "Through", *_SPREAD), rows)
    if report.stages:
        names = [f">{name.capitalize()}" for name in report.stages[0].p50_us]
        yield "### Stages of a paced message, p50 in µs"
        yield table(
            ("Case", "Backend", *names), ((s.case, s.backend, *s.p50_us.values()) for s in report.stages)
        )
    if report.loads:
        rows = [(o.case, o.sources, *_spread(o.verdicts), o.cpu_us, o.resident_mb) for o in report.loads]
        yield "### Sources on one core"
        yield table(("Case", ">Sources", *_SPREAD, ">CPU µs a message", ">Daemon MB"), rows)
    if report.threaded:
        yield "### A step over many sources, in process"
        yield table(
            ("Case", ">Sources", ">One thread, µs", ">Two threads, µs"), map(astuple, report.threaded)
        )
    if report.first_replay_s:
        yield f"The very first replay, which compiles, took {report.first_replay_s:.1f} s."
    if report.reading:
        yield str(report.reading)
    if report.flights:
        yield "### Replays by all the shipped models"
        yield table(
            (">Command, s", ">1 Hz, CPU s", ">A row in 6 s, CPU s", ">An hour at 1 kHz, CPU s"),
            [[f"{seconds:.3g}" for seconds in astuple(report.flights)]],
        )
    if report.replays:
        yield "### Replay of a 1 Hz log"
        yield table(
            ("Case", ">Channels", ">Log, s", ">Read and diagnosed, s"),
            ((r.case, r.channels, r.log_s, r.took_s) for r in report.replays),
        )


def _jobs(report: Report) -> Iterator[str]:
    if report.jobs:
        yield "### Commands and Python calls, each as a new process"
        yield table(
            ("Job", "Small input", ">Small, s", ">10×, s", ">Small, MB", ">10×, MB"),
            ((j.name, j.small, *(*j.took_s, "")[:2], *(*j.peak_mb, "")[:2]) for j in report.jobs),
        )


def _earlier(report: Report) -> Iterator[str]:
    for part in _daemon(report.earlier) if report.earlier else ():
        yield f"{part}: {report.against}" if part.startswith("###") else part


def _missing(report: Report) -> Iterator[str]:
    cases: dict[tuple[str, str], dict[str, None]] = {}
    for missing in report.missing:
        cases.setdefault((missing.contender, missing.reason), {})[missing.case] = None
    if cases:
        yield "### Not run"
        yield table(
            ("What", "Cases", "Why"), ((what, ", ".join(where), why) for (what, why), where in cases.items())
        )


def _targets(report: Report) -> Iterator[str]:
    def row(target: Target) -> tuple[str, ...]:
        figures = (f"{name} {_cell(f)}{target.unit}" for name, f in target.figures.items() if f is not None)
        bound = f"{'≥' if target.at_least else '≤'} {round(target.bound, 2):,g}{target.unit}"
        return target.name, bound, target.status, ", ".join(figures)

    yield "### Targets"
    yield table(("Target", "Bound", "Result", "Measured"), map(row, targets(report)))
    yield advice(report)
