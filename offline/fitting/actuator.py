"""`eha` for an actuator of another size, motor or oil: its own constants, and the shipped network."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich.console import RenderableType, group

from ...edge.bundle import Bundle, load_bundle
from ...edge.catalog import Catalog, Model
from ...edge.conditioners.actuator import HYDRAULIC_SIGNALS, SIGNALS
from ...edge.config import Config
from ...edge.events import Alarm
from ...edge.monitor import Monitor
from ...edge.monitor.adapter import Adapter
from ...edge.terminal.console import table, text
from ...edge.words import counted, duration, figure, share
from ...stream.block import Block
from ...stream.errors import InputError
from ..healthy import HealthyFlight
from .actuator_constants import UNHEALTHY, Constant, Identified

LEAST_S, MOST_S = 30.0, 7200.0  # of running; of more, the same share of each run is used
_SHORTEST_S = 8.0  # of a stretch; the model would judge none of a shorter one


@dataclass(frozen=True, eq=False)
class FittedActuator:
    """`explained` is the share of each signal's variance that its balance predicts.

    The model `checked` that share of the runs themselves, and raised `alarms`, each with its run's name.
    """

    bundle: Bundle
    runs: int
    seconds: float
    constants: tuple[Constant, ...]
    explained: dict[str, float]
    unseen: dict[str, str]
    checked: float
    alarms: tuple[tuple[str, Alarm], ...]

    def to_json(self) -> dict[str, Any]:
        return {
            "runs": self.runs, "seconds": self.seconds, "constants": list(map(asdict, self.constants)),
            "explained": self.explained, "unseen": self.unseen, "checked": self.checked,
            "alarms": [{"file": run, "fault": a.fault, "onset_s": a.onset_s} for run, a in self.alarms],
        }  # fmt: skip

    @group()
    def describe(self) -> Iterator[RenderableType]:
        yield text(f"Fitted eha on {counted(self.runs, 'run')}, {duration(self.seconds)} in all.", "bold")
        rows = table("Constant", ">Found", ">Standard error", ">Shipped", "Unit")
        for c in self.constants:
            rows.add_row(c.name, figure(c.value), f"{c.error:.2g}", figure(c.shipped), c.unit)
        yield from ("", rows, text("The errors leave out those of the sensors' own gains.", "dim"), "")
        explained = ", ".join(f"{name} {part:.1%}" for name, part in self.explained.items())
        yield text(f"The constants explain this much of the variance: {explained}.")
        yield from (text(f"It cannot see {fault}: {why}.", "yellow") for fault, why in self.unseen.items())
        alarms = counted(len(self.alarms), "alarm") if self.alarms else "no alarms"
        yield text(f"On these runs the model checks {share(self.checked)} of the time, with {alarms}.")
        for run, alarm in self.alarms:
            yield text(f"{run}: {alarm.fault} from {duration(alarm.onset_s)}; {UNHEALTHY}.", "yellow")


def is_actuator(flight: HealthyFlight) -> bool:
    """Whether it has `eha`'s channels, at whatever rate."""
    model = Model(load_bundle("eha"), "cpu")
    return any(model.named_among(block.channels) for block in flight.joined)


def fit_actuator(flights: Iterable[HealthyFlight], name: str = "fitted") -> FittedActuator:
    """Raises an InputError for runs that cannot identify the constants."""
    model, blocks = Model(load_bundle("eha"), "cpu"), list[Block]()
    for flight in flights:
        own = [block for block in flight.joined if model.columns(block.channels, block.dt)]
        if not own:
            nearest = max(flight.joined, key=lambda block: len(model.named_among(block.channels)))
            raise InputError(f"{flight.name}: {model.misfit(nearest.channels, nearest.dt)}")
        blocks += (replace(block, source=flight.name) for block in own)
    return adapt(blocks, name, model.bundle)


def adapt(blocks: Sequence[Block], name: str, base: Bundle) -> FittedActuator:
    """From unbroken healthy runs that `base` takes."""
    seconds = sum(block.rows * block.dt for block in blocks)
    blocks = [replace(block, data=block.data[: math.ceil(block.rows * MOST_S / seconds)]) for block in blocks]
    runs = [_signals(Model(base, "cpu"), block) for block in blocks]
    width, dt = min((run.shape[1] for run in runs), default=0), 1 / base.manifest.fixed_rate_hz
    runs = [run[:, :width] for run in runs if len(run) * dt > _SHORTEST_S]
    if (whole_s := dt * sum(int(np.isfinite(run).all(axis=1).sum()) for run in runs)) < LEAST_S:
        raise InputError(
            f"fitting an actuator takes {LEAST_S:g} s of running, in stretches of over {_SHORTEST_S:g} s "
            f"with no reading missing, and there are {duration(whole_s)}; a few minutes are best"
        )
    identified = Identified(runs, dt, base)
    manifest = replace(base.manifest, name=name, command="aeromon fit", scores={}, succeeds=())
    bundle = replace(base, manifest=manifest, constants=identified.bundle_constants)
    checked, alarms, unseen = _rehearse(bundle, blocks)
    return FittedActuator(
        bundle, len(runs), whole_s, identified.constants, identified.explained, unseen, checked, alarms
    )


def _signals(model: Model, block: Block) -> NDArray[np.float32]:
    """In the model's order and units, and at its rate. The motor's two come only together."""
    adapter = Adapter(model, model.columns(block.channels, block.dt), block, Config())
    if adapter.clashes:
        raise InputError(f"{block.source}: {'; '.join(adapter.clashes)}")
    signals = block.data[:, adapter.taken] * adapter.scales + adapter.offsets
    signals = signals if len(adapter.taken) == SIGNALS else signals[:, :HYDRAULIC_SIGNALS]
    if adapter.filters:
        from scipy.signal import resample_poly  # it takes a second to import, and few fits need it

        ratio = Fraction(adapter.ratio).limit_denominator(200)
        return resample_poly(signals, ratio.denominator, ratio.numerator, padtype="edge").astype(np.float32)
    return signals[np.arange(0, len(signals) - 1e-6, adapter.ratio).astype(int)].astype(np.float32)


def _rehearse(
    bundle: Bundle, blocks: Sequence[Block]
) -> tuple[float, tuple[tuple[str, Alarm], ...], dict[str, str]]:
    model, shares, alarms, unseen = Model(bundle, "cpu"), [], [], dict[str, str]()
    catalog = Catalog(backend="cpu").offering([model])
    for block in blocks:
        own = block.only([block.channels[c] for c in model.columns(block.channels, block.dt)])
        monitor = Monitor(catalog, verdicts=False)
        events = monitor.feed(replace(own, context=()))
        alarms += [(block.source, e) for e in events if isinstance(e, Alarm) and e.cleared_s is None]
        shares.append(monitor.status(block.source)[0].checked)
        unseen |= monitor.unseen(block.source)
    return float(np.average(shares, weights=[b.rows * b.dt for b in blocks])), tuple(alarms), unseen
