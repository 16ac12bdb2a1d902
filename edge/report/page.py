"""The report's page, from flights."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ...stream.overwriting import Output, begins, require_writable, writing
from .. import words
from ..charts import LICENCE, SCRIPTS, STYLES
from ..fleet import MOST_FINDINGS, fleet_of
from ..flights import findings, trend_history
from ..flights.flight import Failure, Flight
from ..flights.story import story_of
from ..words import printable
from .chart_data import chart_data, panels_showing
from .trend_charts import MOST_CHARTS, trend_charts, trend_data

_HERE = Path(__file__).parent

# These hold a fleet's page to some 20 MB. Every flight still has its row in the fleet table.
_MOST_FLIGHTS, _MOST_WITH_IMAGES, _TRACE_BYTES = 100, 30, 12e6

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
    for rank, n in enumerate(shown):
        if drawn := ordered[n].illustrations:
            drawn = replace(
                drawn.within(_TRACE_BYTES / len(shown)), views=drawn.views if rank < _MOST_WITH_IMAGES else {}
            )
            ordered[n] = replace(ordered[n], illustrations=drawn)
    style = _joined(*STYLES, _HERE / "page.css", _HERE / "fleet.css")
    script = f"/* uPlot: {_joined(LICENCE)} */\n{_joined(*SCRIPTS, _HERE / 'flight.js', _HERE / 'fleet.js')}"
    environment = Environment(
        loader=FileSystemLoader(_HERE),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    functions = story_of, chart_data, panels_showing, trend_charts, trend_data, words.listed
    environment.globals |= {function.__name__: function for function in functions} | {"findings": findings}
    environment.globals |= {
        "trend_words": trend_history,
        "MOST_CHARTS": MOST_CHARTS,
        "MOST_FINDINGS": MOST_FINDINGS,
    }
    environment.filters |= {f.__name__: f for f in (words.duration, words.share, words.counted, words.signed)}
    environment.tests |= {"alarming": findings.is_alarming, "brief": findings.is_brief}
    return environment.get_template("page.html").render(
        fleet=fleet,
        flights=ordered,
        failures=failures,
        shown=set(shown),
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=version("aeromon"),
        name=lambda flight: flight.called(Path(flight.file).name),
    )


def _joined(*paths: Path) -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def _as_text(value: Any) -> Any:
    """A name's control and direction characters are shown, not obeyed. Our own markup is a subclass."""
    return printable(value) if type(value) is str else value
