"""A report as one picture."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from .results import LATE_US, Report

# Okabe and Ito's colours, which stay apart for colour-blind eyes. Peers that never meet share one.
_STYLES = {
    "aeromon-cpu": ("#0072B2", "o"),
    "aeromon-cuda": ("#009E73", "o"),
    "aeromon-tensorrt": ("#56B4E9", "o"),
    "NumPy, ONNX Runtime": ("#E69F00", "s"),
    "pyts or SciPy, PyTorch": ("#D55E00", "^"),
    "pytorch-cuda": ("#CC79A7", "v"),
    "pytorch-cuda-graph": ("#CC79A7", "D"),
    "numpy-tensorrt-pycuda": ("#000000", "x"),
}
_CASE_COLOURS = {"eha": "#0072B2", "engine": "#009E73"}
_BACKEND_LINES = {"cpu": "o-", "cuda": "s--", "tensorrt": "D-."}


def plot_of(report: Report) -> Figure:
    panels = [
        draw
        for draw, rows in ((_race, report.results), (_paced, report.paced), (_loads, report.loads))
        if rows
    ]
    figure = Figure(figsize=(max(4.8 * len(panels), 7), 4.8), dpi=110, layout="constrained")
    figure.suptitle(f"aeromon on {report.machine['processor']}; GPU: {report.machine['gpu'] or 'none'}")
    for number, draw in enumerate(panels, 1):
        axes = figure.add_subplot(1, len(panels), number)
        draw(axes, report)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e4e4e4")
        axes.set_axisbelow(True)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2, frameon=False, fontsize="small")
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() == "log":
                least, most = axis.get_view_interval()
                axis.set_major_locator(LogLocator(subs=(1,) if most > 200 * least else (1, 2, 5)))
                axis.set_major_formatter("{x:,g}")
                axis.set_minor_formatter(NullFormatter())
    return figure


def _label(contender: str) -> str:
    if contender in _STYLES:
        return contender
    return "NumPy, ONNX Runtime" if contender.startswith("numpy") else "pyts or SciPy, PyTorch"


def _race(axes: Axes, report: Report) -> None:
    results = [result for result in report.results if result.batch == 1]
    cases = list(dict.fromkeys(result.case for result in results))
    for label, (colour, marker) in _STYLES.items():
        if points := [(r.p50_us, cases.index(r.case)) for r in results if _label(r.contender) == label]:
            axes.plot(*zip(*points, strict=True), marker, color=colour, label=label)
    axes.set_yticks(range(len(cases)), cases, parse_math=False)
    axes.set(title="One source's window", xlabel="p50, µs", xscale="log", ylim=(len(cases) - 0.5, -0.5))


def _paced(axes: Axes, report: Report) -> None:
    names = ("p50", "p99", "p99.9", "worst")
    for number, run in enumerate(report.paced):
        verdicts, echoes = ((s.p50_us, s.p99_us, s.p99_9_us, s.worst_us) for s in (run.verdicts, run.echoes))
        label = f"{run.case} on {run.backend}"
        axes.plot(names, verdicts, _BACKEND_LINES[run.backend], color=_CASE_COLOURS[run.case], label=label)
        axes.plot(names, echoes, ".:", color="#777777", label=None if number else "bare ZeroMQ echo")
    axes.set(title="Message to verdict, paced at 100 Hz", ylabel="µs", yscale="log")


def _loads(axes: Axes, report: Report) -> None:
    for case, colour in _CASE_COLOURS.items():
        if points := [(o.sources, o.verdicts.p99_us / 1000) for o in report.loads if o.case == case]:
            axes.plot(*zip(*points, strict=True), "o-", color=colour, label=case)
    axes.axhline(LATE_US / 1000, color="#777777", linestyle=":", label="the limit")
    axes.set(title="Sources on one core", xlabel="sources", ylabel="p99, ms", yscale="log")
