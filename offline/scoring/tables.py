"""An evaluation, for reading in a terminal."""

from collections.abc import Iterator

from rich.console import RenderableType, group
from rich.table import Table

from ...edge.terminal.console import table, text
from ...edge.words import counted
from .accuracy import Accuracy, Share
from .alarms import Detection
from .evaluation import Evaluation
from .flown import FlightScores, Scorecard


@group()
def describe_flights(name: str, scores: FlightScores) -> Iterator[RenderableType]:
    cards = {name: scores.model} | ({"Limit checker": scores.limits} if scores.limits else {})
    rows = table("Score", *(f">{heading}" for heading in cards))
    columns = [dict(_cells(card, names=card is scores.model)) for card in cards.values()]
    for label in columns[0]:
        rows.add_row(label, *(column[label] for column in columns))
    yield text(f"{counted(len(scores.flights), 'flight')} that {name} never saw, taken as healthy", "bold")
    yield from ("", rows)
    if not scores.limits:
        yield text("A limit checker needs another flight of each aircraft to be tuned on.", "dim")
    if scores.false_alarms:
        yield ""
        yield text("Alarms with nothing injected; look at the traces before you call one false", "bold")
        yield from map(text, scores.false_alarms)


def _cells(card: Scorecard, names: bool) -> Iterator[tuple[str, str]]:
    """A limit checker names nothing."""

    def found(label: str, faults: Detection, named: bool = True) -> Iterator[tuple[str, str]]:
        if faults.runs:
            counts = (faults.runs - faults.missed, faults.named)[: 1 + (named and names)]
            yield f"{label} ({faults.runs})", ", ".join(f"{count / faults.runs:.1%}" for count in counts)

    if quiet := card.quiet:
        yield f"False alarms in {quiet.hours:.3g} hours", str(quiet.false_alarms)
        rate = f"{quiet.false_alarms / quiet.hours:.2f} ({quiet.most_an_hour:.2f})"
        yield "  an hour (at most, with 95% confidence)", rate
        yield "Time checked", f"{quiet.checked:.0%}"
    yield from found("Injected faults: found in 10 minutes, and named first", card.injected)
    for name, faults in card.by_fault.items():
        yield from found(f"  {name}", faults)
    yield "Median delay", "" if card.injected.delay_s is None else f"{card.injected.delay_s:.0f} s"
    yield from found("The same faults, by the end of the flight", card.by_the_end)
    yield from found("Faults from the first sample: found", card.from_the_start, named=False)
    yield from found("Drifts of an hour: found", card.slow_drifts, named=False)


@group()
def describe(evaluation: Evaluation) -> Iterator[RenderableType]:
    yield text(f"Model {evaluation.model}", "bold")
    if evaluation.accuracy:
        yield from _windows(evaluation.accuracy)
    else:
        yield text("No window could be judged.")
    if evaluation.by_fault:
        mild = sum(band.runs for band in evaluation.by_severity.values()) > evaluation.overall.runs
        heading = "Fault (severity 0.3 and up)" if mild else "Fault"
        yield from ("", _detections(heading, evaluation.by_fault | {"all": evaluation.overall}))
    if set(evaluation.by_severity) - {"unknown"}:
        yield from ("", _detections("Severity", evaluation.by_severity))
    yield ""
    if quiet := evaluation.quiet:
        yield text(
            f"{counted(quiet.false_alarms, 'false alarm')} in {quiet.hours:.3g} healthy hours, "
            f"{quiet.checked:.0%} of them checked: {quiet.false_alarms / quiet.hours:.2f} an hour "
            f"(under {quiet.most_an_hour:.2f} with 95% confidence)."
        )
    if pairs := evaluation.pairs:
        yield text(f"Two sensors at once: both named in {pairs.both_named} of {pairs.runs} runs.")
    if evaluation.reconstruction_rms is not None:
        error = f"{evaluation.reconstruction_rms:.2%} of range, RMS"
        yield text(f"The reconstructed values of faulty sensors err by {error}.")


def _windows(accuracy: Accuracy) -> Iterator[RenderableType]:
    def cells(share: Share) -> tuple[str, str]:
        return f"{share.value:.1%}", f"{share.low:.1%} to {share.high:.1%}"

    rows = table("Class", ">Windows right", ">95% interval, over runs")
    for name, share in accuracy.by_class.items():
        rows.add_row(text(name), *cells(share))
    rows.add_row("mean of the classes", *cells(accuracy.balanced))
    if accuracy.by_channel:
        rows.add_row("every channel at once", *cells(accuracy.all_right))
    yield from ("", rows)
    if accuracy.by_channel:
        yield text("By channel: " + ", ".join(f"{name} {s:.1%}" for name, s in accuracy.by_channel.items()))
    yield text(f"{accuracy.windows:,} windows; expected calibration error {accuracy.calibration_error:.1%}.")


def _detections(heading: str, detections: dict[str, Detection]) -> Table:
    rows = table(heading, ">Runs", ">Missed", ">Named first", ">Repeated", ">Stray", ">Delay", ">Onset error")
    for name, found in detections.items():
        times = ("" if s is None else f"{s:.2f} s" for s in (found.delay_s, found.onset_error_s))
        named = f"{found.named / found.runs:.1%}"
        rows.add_row(
            text(name), *map(str, (found.runs, found.missed, named, found.repeated, found.stray)), *times
        )
    return rows
