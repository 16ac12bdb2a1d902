"""The limit checker that a model has to beat, tuned on other flights of the same aircraft.

Each channel has a ceiling, a floor, a largest step, a widest gap to its siblings' median (less its usual gap)
and a longest stillness. None applies while the engine is stopped, and all but the step must be passed for a
while. Each limit is the healthy extreme and a margin.
"""

import itertools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter1d

from ...edge.events import Alarm
from ...edge.flights.sibling_offsets import median_of_present
from ...stream.block import Block
from ...stream.channels.layout import layout_of
from ...stream.channels.quantities import Quantity
from ..healthy import HealthyFlight
from .trials import Trial

_FINDINGS = ("open", "short", "spike", "bias", "stuck")  # what passing each limit is called
_STEP, _STILLNESS = _FINDINGS.index("spike"), _FINDINGS.index("stuck")
_WAITS = (1, 8, 30)  # samples
_MARGINS = (0.0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0)  # of range, and four times that of a stillness
_QUIET_ROWS = 120  # that end an alarm, as they do a model's

Limits = dict[str, NDArray[np.float64]]
_Measured = list[tuple[Block, NDArray[np.float32]]]  # a flight's blocks, each with its measures


def _measures(block: Block, usual_gaps: dict[str, float], wait: int) -> NDArray[np.float32]:
    """Limits × rows × channels, each too high when it is high; −∞ where it does not apply."""
    x, layout, rows = block.data, layout_of(block.channels), np.arange(block.rows)[:, None]
    steps = np.abs(np.diff(x, axis=0, prepend=x[:1]))
    gaps = np.abs(_gaps(block) - [usual_gaps.get(name, 0) for name in block.channels])
    measures = np.stack((x, -x, steps, gaps, rows - np.maximum.accumulate(np.where(steps == 0, 0, rows))))
    measures = np.nan_to_num(measures.astype(np.float32), nan=-np.inf)
    for c in (c for c, quantity in enumerate(layout.quantities) if quantity == Quantity.SPEED):
        stopped = x[:, c] < 0.2 * np.fmax.accumulate(x[:, c]) + 1e-9
        reach = round(20 / block.dt) // 2
        settling = minimum_filter1d(~stopped, 1 + 2 * reach, origin=reach) == 0
        others = [k for k, engine in enumerate(layout.engines) if engine == layout.engines[c] and k != c]
        measures[np.ix_(range(5), settling, others)] = -np.inf
        measures[_STILLNESS, stopped, c] = -np.inf
    held = minimum_filter1d(measures, wait, axis=1, origin=(wait - 1) // 2)
    held[_STEP] = measures[_STEP]
    return held


def _gaps(block: Block) -> NDArray[np.float32]:
    family, gaps = np.array(layout_of(block.channels).family), np.full(block.data.shape, np.nan, np.float32)
    for members in (family == f for f in set(family.tolist()) - {-1}):
        gaps[:, members] = block.data[:, members] - median_of_present(block.data[:, members].T)[:, None]
    return gaps


@dataclass(frozen=True, eq=False)
class LimitChecker:
    limits: Limits
    usual_gaps: dict[str, float]
    wait: int

    def alarms(self, blocks: Sequence[Block]) -> tuple[Alarm, ...]:
        measured = ((block, _measures(block, self.usual_gaps, self.wait)) for block in blocks)
        return tuple(alarm for block, measures in measured for alarm in _alarms(block, measures, self.limits))


def _alarms(block: Block, measures: NDArray, limits: Limits) -> list[Alarm]:
    passed = measures > np.array([limits.get(name, np.full(5, np.inf)) for name in block.channels]).T[:, None]
    alarms = []
    for c in np.flatnonzero(passed.any(axis=(0, 1))):
        rows = np.flatnonzero(passed[:, :, c].any(axis=0))
        for row in rows[np.diff(rows, prepend=-np.inf) > _QUIET_ROWS]:
            t, finding = block.t0 + row * block.dt, _FINDINGS[passed[:, row, c].argmax()]
            alarms.append(Alarm(0, block.source, block.channels[c], finding, t, t, None, 1.0))
    return alarms


def tune(flights: Sequence[HealthyFlight], faults: Sequence[Trial], most_an_hour: float) -> LimitChecker:
    """The wait and margin that find the most of these faults, among those quiet enough when each flight
    is checked against the limits of the others; or the quietest, if none is."""
    blocks = [block for flight in flights for block in flight.blocks]
    usual, spans = _by_channel(blocks, gaps=True), _by_channel(blocks, gaps=False)
    hours, candidates = sum(flight.hours for flight in flights), []
    for wait in _WAITS:
        measured = [[(block, _measures(block, usual, wait)) for block in flight.blocks] for flight in flights]
        with np.errstate(invalid="ignore"):
            for margin in _MARGINS:
                if (rate := _false_alarms(measured, spans, margin) / hours) <= most_an_hour:
                    break
            checker = LimitChecker(_limits(measured, spans, margin), usual, wait)
            found = sum(_finds(checker, trial) for trial in faults)
        candidates.append((-max(rate, most_an_hour), found, wait, checker))
    return max(candidates, key=lambda candidate: candidate[:3])[3]


def _limits(flights: Sequence[_Measured], spans: dict[str, float], margin: float) -> Limits:
    worst: Limits = {}
    for block, measures in itertools.chain(*flights):
        for name, most in zip(block.channels, measures.max(axis=1).T, strict=True):
            worst[name] = np.maximum(worst.get(name, -np.inf), most)
    scales = {name: np.append([spans[name]] * 4, 4 * abs(most[_STILLNESS])) for name, most in worst.items()}
    return {c: np.where(np.isfinite(most), most + margin * scales[c], np.inf) for c, most in worst.items()}


def _false_alarms(flights: list[_Measured], spans: dict[str, float], margin: float) -> int:
    """With each flight checked against the limits of the others."""
    count = 0
    for i, flight in enumerate(flights):
        limits = _limits(flights[:i] + flights[i + 1 :], spans, margin)
        count += sum(len(_alarms(block, measures, limits)) for block, measures in flight)
    return count


def _finds(checker: LimitChecker, trial: Trial) -> bool:
    fault = trial.faults[0]
    return any(
        a.channel == fault.channel and a.raised_s >= fault.onset_s for a in checker.alarms([trial.block])
    )


def _by_channel(blocks: Sequence[Block], gaps: bool) -> dict[str, float]:
    """Each channel's median gap to its siblings, or else its range."""
    columns: dict[str, list[NDArray]] = {}
    for block in blocks:
        for name, values in zip(block.channels, (_gaps(block) if gaps else block.data).T, strict=True):
            columns.setdefault(name, []).append(values)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a channel with no sibling
        spread = {
            name: np.nanpercentile(np.concatenate(parts), (1, 50, 99)) for name, parts in columns.items()
        }
    return {
        name: float(np.nan_to_num(mid if gaps else high - low)) for name, (low, mid, high) in spread.items()
    }
