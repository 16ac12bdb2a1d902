"""An engine's peaks, as people read them."""

from collections.abc import Iterator

from ..monitor.peak_readings import EnginePeaks
from ..words import duration, figure, label_of
from .clock import LogClock
from .flight import Flight


def peak_sentences(flight: Flight) -> Iterator[str]:
    for engine in flight.peaks.engines:
        whose = f"{engine.name.capitalize()}: " if flight.peaks.engines[1:] else ""
        if sentences := list(_peaks(engine, flight.clock)):
            yield whose + " ".join(sentences)
    oils = {oil.channel for engine in flight.peaks.engines if (oil := engine.hottest_oil) and not oil.unit}
    if levels := dict.fromkeys(line.words for line in flight.peaks.lines if line.channel in oils):
        yield f"The oil's unit is not stated, so its limits were taken to be: {', '.join(levels)}."


def _peaks(engine: EnginePeaks, clock: LogClock) -> Iterator[str]:
    if head := engine.hottest_head:
        reading = figure(head.value, head.unit)
        yield f"The hottest head was {label_of(head.channel)}, with {reading} ({clock.at(head.t_s)})."
    if head and not head.unit and not engine.above_400f_s:
        yield "The heads' unit is not stated, so their limits were taken to be in °F."
    elif (hot_s := engine.above_400f_s) is not None:
        yield f"A head was above 400 °F for {duration(hot_s)}." if hot_s else "No head passed 400 °F."
    for words, peak in (
        ("The oil reached", engine.hottest_oil),
        ("The lowest oil pressure at power was", engine.lowest_oil_pressure),
    ):
        if peak:
            yield f"{words} {figure(peak.value, peak.unit)} ({clock.at(peak.t_s)})."
