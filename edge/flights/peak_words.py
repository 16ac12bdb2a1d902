"""An engine's peaks, as people read them."""

from collections.abc import Iterator

from ..monitor.peak_readings import EnginePeaks
from ..words import elapsed
from .flight import Flight


def peak_sentences(flight: Flight) -> list[str]:
    """One for each engine that has a gauge for any of them."""
    told = ((engine.name.capitalize(), list(_peaks(engine))) for engine in flight.peaks.engines)
    return [f"{name}: {'; '.join(peaks)}." for name, peaks in told if peaks]


def _peaks(engine: EnginePeaks) -> Iterator[str]:
    for words, peak in (
        ("hottest head", engine.hottest_head),
        ("hottest oil", engine.hottest_oil),
        ("lowest oil pressure at power", engine.lowest_oil_pressure),
    ):
        if peak:
            reading = f"{peak.value:.4g} {peak.unit}".strip()
            yield f"{words} {reading} on {peak.channel} at {elapsed(peak.t_s)}"
    if engine.hottest_head and not engine.hottest_head.unit and not engine.above_400f_s:
        yield "the heads' unit is not stated, so their limits were taken to be in °F"
    elif (hot_s := engine.above_400f_s) is not None:
        yield f"a head above 400 °F for {elapsed(hot_s)}" if hot_s else "no head above 400 °F"
