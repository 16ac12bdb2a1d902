"""The report's page, from flights."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...stream.overwriting import Output, begins, require_writable, writing
from .. import words
from ..charts import STYLES
from ..fleet import MOST_FINDINGS, fleet_of
from ..flights import findings, trend_history
from ..flights.advice import advice
from ..flights.flight import Failure, Flight
from ..flights.peak_words import peak_sentences
from ..flights.series import drawn_of, series_of
from ..words import printable
from .charts import chart_of
from .trend_charts import MOST_CHARTS, trend_charts, trend_data

# These hold a fleet's page to a few megabytes. Every flight still has its row in the fleet table.
_MOST_FLIGHTS, _MOST_CLOSEUPS = 100, 120

# The mark is the line that every release's page opens with.
_MARK = rb'<!doctype html>.*?</head>\s*<body>\s*<main>\s*<p class="brand"><b>aeromon</b> \w+ report</p>'
REPORT = Output("the report", begins(_MARK))


def write_report(
    flights: Sequence[Flight], path: str | Path, failures: Sequence[Failure] = (), force: bool = False
) -> None:
    """One flight's page, or a fleet table and then each flight. It is written whole or not at all.

    A file that is not an earlier report is replaced only with `force`, and a flight's log never.
    """
    logs = [*(flight.path or flight.file for flight in flights), *(failure.file for failure in failures)]
    require_writable(path, REPORT, logs, force=force)
    page = _page(flights, failures)
    with writing(path, REPORT, force) as partial:
        partial.write_bytes(page.encode())


def make_room(flights: list[Flight]) -> None:
    """After each flight of a long run: now and then, free the traces that its page will have no room for."""
    if len(flights) % _MOST_FLIGHTS == 0:
        for n in _ranked(flights)[_MOST_FLIGHTS:]:
            flights[n] = replace(flights[n], illustrations=None)


def _ranked(flights: Sequence[Flight]) -> list[int]:
    """Those with something to say come first, and of those the latest that have their traces."""
    claims = [
        (findings.is_brief(f), findings.TONES.index(findings.tone(f)), f.illustrations is None)
        for f in flights
    ]
    return sorted(range(len(flights)), key=lambda n: (claims[n], -n))


def _page(flights: Sequence[Flight], failures: Sequence[Failure]) -> str:
    fleet = fleet_of(flights)
    ordered = [flight for aircraft in fleet for flight in aircraft.flights]
    ordered += [flight for flight in flights if not flight.has_samples]
    shown = [n for n in _ranked(ordered) if len(ordered) == 1 or not findings.is_brief(ordered[n])][
        :_MOST_FLIGHTS
    ]
    closeups = ([(n, id) for id in drawn.closeups] for n in shown if (drawn := ordered[n].illustrations))
    in_turn = (closeup for turn in zip_longest(*closeups) for closeup in turn if closeup)
    environment = Environment(
        loader=FileSystemLoader([Path(__file__).parent, STYLES[0].parent]),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    functions = (
        advice,
        peak_sentences,
        drawn_of,
        series_of,
        chart_of,
        trend_charts,
        trend_data,
        words.listed,
        words.channel_names,
    )
    environment.globals |= {function.__name__: function for function in functions} | {"findings": findings}
    environment.globals |= {
        "trend_words": trend_history,
        "MOST_CHARTS": MOST_CHARTS,
        "MOST_FINDINGS": MOST_FINDINGS,
    }
    environment.filters["duration"] = words.duration
    environment.filters |= {f.__name__: f for f in (words.elapsed, words.share, words.counted, words.signed)}
    environment.tests["alarming"] = findings.is_alarming
    return environment.get_template("page.html").render(
        fleet=fleet,
        flights=ordered,
        failures=failures,
        shown=set(shown),
        drawn=set(islice(in_turn, _MOST_CLOSEUPS)),
        version=version("aeromon"),
        name=lambda flight: flight.called(Path(flight.file).name),
    )


def _as_text(value: Any) -> Any:
    """A name's control and direction characters are shown, not obeyed. Our own markup is a subclass."""
    return printable(value) if type(value) is str else value
