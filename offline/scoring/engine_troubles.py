"""Engine troubles put on healthy flights by the scoring injector, whose shapes are in `signatures`.

An onset falls in the air (by airspeed, or by power in a log that has none), ten minutes or more before the
last moment in the air, while the gauge that shows the trouble works. The causes that show only at power
begin at power: `spark_plug`, `magneto`, `mixture`, `exhaust_valve`, `preignition` and a partial loss of
power. Every second that meets these conditions is as likely as any other, and the flight goes on as it was
flown, through any change of power.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...stream.block import Block
from ...stream.channels.engines import Cylinder, Engine, Gauge
from .injections import AFTER_ONSET_S
from .panel import Panel
from .signatures import CAUSES, SIGNATURES, Scene, Signature

_LIVE_VOLTS = 10  # a bus that reads less is not connected


@dataclass(frozen=True, eq=False)
class EngineTrouble:
    panel: Panel
    signature: Signature
    onset_s: float
    scene: Scene

    @property
    def part(self) -> str:
        engine, cylinder = self.scene.engine, self.scene.cylinder
        return engine.name_of(cylinder) if cylinder else engine.name

    @property
    def engine_channels(self) -> set[str]:
        """Those on which an alarm finds it: the engine's own, or the buses'."""
        engine = self.scene.engine
        buses = set(engine.columns(Gauge.VOLTS))
        own = set(engine.columns()) - buses - set(engine.columns(Gauge.AIRSPEED))
        return {self.panel.channels[c] for c in (buses if Gauge.VOLTS in self.signature.needs else own)}

    @property
    def part_channels(self) -> set[str]:
        """Those on which an alarm is on the right part."""
        probes = self.scene.own(Gauge.GAS) + self.scene.own(Gauge.HEAD)
        return {self.panel.channels[c] for c in probes} or self.engine_channels

    def put_on(self, block: Block) -> Block:
        """Any stretch of the flight, with the trouble. Changes are in the steps that the recorder logs."""
        seconds = block.t0 + block.dt * np.arange(block.rows) - self.onset_s
        after, data = seconds > 0, block.data.copy()
        for c, edit in self.scene.edits.items():
            if (name := self.panel.channels[c]) in block.channels:
                unit, step, column = (
                    self.panel.conversions[c],
                    self.panel.steps[c],
                    block.channels.index(name),
                )
                healthy = data[after, column].astype(float) * unit.scale + unit.offset
                change = (edit(seconds[after], healthy) - healthy) / unit.scale
                data[after, column] += step * np.round(change / step)
        return replace(block, data=data)


@dataclass(frozen=True, eq=False)
class _Place:
    """`rows` are those of the panel at which a trouble may begin on this part."""

    panel: Panel
    engine: Engine
    cylinder: Cylinder | None
    rows: NDArray[np.intp]


def engine_troubles(
    panels: Sequence[Panel], runs_each: int, seed: int, causes: Sequence[str] = CAUSES
) -> Iterator[EngineTrouble]:
    """`runs_each` of every cause that these flights have the gauges for, taking its shapes in turn."""
    moments = [(panel, engine, *_moments(panel, engine)) for panel in panels for engine in panel.engines]
    for cause in causes:
        rng = np.random.default_rng((seed, 7, CAUSES.index(cause)))
        shapes = [
            (signature, places)
            for signature in SIGNATURES
            if signature.cause == cause
            and (places := [place for moment in moments for place in _places(signature, *moment)])
        ]
        first = int(rng.integers(len(SIGNATURES)))
        for run in range(first, first + runs_each) if shapes else ():
            signature, places = shapes[run % len(shapes)]
            lengths = np.array([len(place.rows) for place in places])
            place = places[rng.choice(len(places), p=lengths / lengths.sum())]
            row = int(rng.choice(place.rows))
            now = {c: float(place.panel.readings[row, c]) for c in place.engine.columns()}
            now = {c: value for c, value in now.items() if _works(place.panel, place.engine, c)[row]}
            scene = Scene(place.engine, place.cylinder, now, rng.random(), rng)
            signature.make(scene)
            yield EngineTrouble(place.panel, signature, float(place.panel.times[row]), scene)


def _moments(panel: Panel, engine: Engine) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """When a trouble may begin, and when one that needs power may."""
    flying = panel.in_the_air(engine)
    flying &= panel.times <= panel.times[flying].max(initial=-np.inf) - AFTER_ONSET_S
    return flying, flying & panel.at_power(engine)


def _works(panel: Panel, engine: Engine, column: int) -> NDArray[np.bool_]:
    return panel.readings[:, column] > (_LIVE_VOLTS if column in engine.columns(Gauge.VOLTS) else -np.inf)


def _places(
    signature: Signature, panel: Panel, engine: Engine, flying: NDArray[np.bool_], at_power: NDArray[np.bool_]
) -> Iterator[_Place]:
    if not (signature.on_turbines if engine.is_turbine else signature.on_pistons):
        return
    for cylinder in engine.cylinders if signature.of_cylinder else (None,):
        needed = [
            c for c in engine.columns(*signature.needs) if not cylinder or c in (cylinder.gas, cylinder.head)
        ]
        shown = np.any([_works(panel, engine, c) for c in needed], axis=0)
        if len(rows := np.flatnonzero(shown & (at_power if signature.at_power else flying))):
            yield _Place(panel, engine, cylinder, rows)
