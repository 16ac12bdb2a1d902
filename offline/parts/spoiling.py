"""Puts troubles, and sensor faults that look like them, into a healthy run, and labels what could show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...edge.bundle.manifest import Manifest
from ...edge.faults import CAUSES
from ...stream.block import Block
from ...stream.channels.engines import Engine, Gauge, compared_cylinders, engines_of
from ...stream.injection import FAULTS, flight_range, inject
from ...stream.troubles import CYLINDER_CAUSES, TOTAL, Trouble, put_in, showing
from ..aircraft.machine import Run
from ..design import IGNORED
from .phases import highest, phases_of


@dataclass(frozen=True)
class _Sign:
    """A cause shows once its gauge is off by the share `least`, and it has lasted `after_s`.

    A `subtle` one shows only at power. One that is `plain` needs no memory of how the engine ran before it,
    once it is off by that share. Its gauges take `settles_s` to return when it ends.
    The share `fitful` of them come and go.
    """

    weight: float
    least: float
    after_s: float = 0.0
    subtle: bool = True
    plain: float = math.inf
    settles_s: float = 60.0
    fitful: float = 0.0


_SIGNS = {
    "cylinder_out": _Sign(1.0, 0.12, plain=0.4, settles_s=120, fitful=0.15),
    "spark_plug": _Sign(1.5, 0.022, fitful=0.3),
    "mixture": _Sign(1.5, 0.022, settles_s=240),
    "exhaust_valve": _Sign(1.0, 0.006, after_s=100, plain=0.0, settles_s=200),
    "preignition": _Sign(0.8, 0.04, settles_s=400),
    "power_loss": _Sign(2.4, 0.06, subtle=False, plain=0.6),
    "magneto": _Sign(2.0, 0.022, after_s=40, fitful=0.25),
    "overheating": _Sign(1.5, 0.1, subtle=False, plain=0.33, settles_s=600),
    "oil_loss": _Sign(1.0, 0.11, subtle=False, plain=0.65, settles_s=200),
    "charging": _Sign(0.7, 0.045, after_s=20, plain=0.14, fitful=0.25),
}
_FAULT_SHARES = {
    "bias": 0.3,
    "drift": 0.27,
    "stuck": 0.15,
    "periodic": 0.1,
    "spike": 0.06,
    "short": 0.08,
    "open": 0.04,
}
# A run's own troubles and its sensor faults.
_MIXES = ((2, 0), (3, 0), (4, 0), (5, 0), (3, 1), (4, 1), (4, 2), (0, 2), (0, 4), (0, 6))
# The gauges whose faults look most like troubles.
_LIKELY = {
    "cylinder": (Gauge.GAS, Gauge.GAS, Gauge.GAS, Gauge.HEAD) * 3,
    "piston": (Gauge.OIL_PRESSURE, Gauge.FUEL_FLOW),
    "turbine": (Gauge.OIL_PRESSURE, Gauge.GAS, Gauge.SPEED, Gauge.LEVER),
}
_NEWS_S = 300  # a trouble that has raised no alarm is learned as normal after this


class Spoiler:
    """`labels` and `alarmed` are by row and subject. The log is to begin at `begins_s`."""

    def __init__(
        self,
        manifest: Manifest,
        subjects: Sequence[str | None],
        channels: tuple[str, ...],
        run: Run,
        dt: float,
        rng: np.random.Generator,
    ) -> None:
        self._classes, self._subjects, self._channels, self._dt, self._rng = (
            manifest.classes,
            subjects,
            channels,
            dt,
            rng,
        )
        self._engines, self._healthy = engines_of(channels), run.samples
        self._of_cylinders = manifest.conditioner == "cylinder"
        self._phases = [phases_of(run, engine, place) for place, engine in enumerate(self._engines)]
        self._times, self.begins_s = dt * np.arange(len(run.samples)), 0.0
        self.samples, self.labels = run.samples.copy(), np.zeros((len(run.samples), len(subjects)), np.int8)
        self.alarmed, self._taken = np.zeros(self.labels.shape, bool), set[object]()

    def spoil(self) -> None:
        rng, own = self._rng, self._classes[1:]
        troubles, faults = _MIXES[rng.integers(len(_MIXES))]
        others = [cause for cause in _SIGNS if cause not in own]
        causes = [*self._draw(own, troubles), *self._draw(others, rng.random() < 0.35)]
        for cause in sorted(causes, key=lambda cause: cause == "power_loss"):  # which overrides the rest
            self._add_trouble(cause)
        for _ in range(faults + 2 * self._of_cylinders):  # each spoils only one cylinder's row
            self._add_sensor_fault()
        if rng.random() < 0.3:  # a false alarm must clear
            begin_s = rng.uniform(0, self._times[-1])
            self.alarmed[
                self._during(begin_s, begin_s + rng.uniform(60, 600)), rng.integers(len(self._subjects))
            ] = True
        if rng.random() < 0.08:
            self.samples[rng.random(self.samples.shape) < 0.02] = np.nan
        if rng.random() < 0.1:  # the recorder's dropouts
            self.samples[rng.random(self.samples.shape) < 0.001] = 0

    def _draw(self, causes: Sequence[str], count: int) -> list[str]:
        weights = np.array([_SIGNS[cause].weight for cause in causes])
        return self._rng.choice(causes, int(count), p=weights / weights.sum()).tolist()

    def _during(self, begin_s: float, end_s: float) -> NDArray[np.bool_]:
        return (self._times >= begin_s) & (self._times < end_s)

    def _rows(self, cause: str, engine: Engine, cylinder: int | None) -> list[int]:
        part = next((engine.name_of(own) for own in engine.cylinders if own.number == cylinder), engine.name)
        aspect = CAUSES[cause].aspect
        return [
            row for row, subject in enumerate(self._subjects)
            if subject == f"{part}/{aspect}" or (aspect == "bus" and "/bus" in str(subject))
        ]  # fmt: skip

    def _add_trouble(self, cause: str) -> None:
        rng, sign, e = self._rng, _SIGNS[cause], int(self._rng.integers(len(self._engines)))
        engine, phases, cylinders = self._engines[e], self._phases[e], compared_cylinders(self._engines[e])
        cylinder = (
            cylinders[rng.integers(len(cylinders))].number if cylinders and cause in CYLINDER_CAUSES else None
        )
        severity, place = rng.random(), (e * (cause != "charging"), cylinder, CAUSES[cause].aspect)
        severity = severity**0.7 if cause == "power_loss" else severity  # half are total
        is_partial = cause == "power_loss" and severity < TOTAL
        moments = phases.at_power if sign.subtle or is_partial else phases.airborne
        if cause in ("cylinder_out", "oil_loss", "charging") and rng.random() < 0.25:
            moments = phases.running
        onsets = self._times[moments & (self._times > 20) & (self._times < self._times[-1] - 30)]
        if place in self._taken or not len(onsets) or not (columns := showing(cause, engine, cylinder)):
            return
        self._taken.add(place)
        onset_s = float(rng.choice(onsets)) - self._dt * rng.random()
        ends = rng.random() < (0.75 if cylinder else 0.6 if cause == "power_loss" else 0.3)
        end_s = onset_s + 40 * 25 ** rng.random() if ends else math.inf
        trouble = Trouble(
            cause, onset_s, severity, int(rng.integers(1 << 62)), engine.number, cylinder, end_s
        )
        before = self.samples
        for spell in self._spells(trouble) if rng.random() < sign.fitful else (trouble,):
            self.samples = put_in([Block("", 0.0, self._dt, self._channels, self.samples)], spell)[0].data
        trouble = replace(trouble, end_s=spell.end_s)
        if cause == "power_loss":  # nothing else of that engine can be judged as it was
            others = [
                row
                for row, subject in enumerate(self._subjects)
                if engine.name in str(subject) or not self._engines[1:]
            ]
            self._ignore_labelled(self._during(onset_s, end_s + 300), others)
        if cause == "oil_loss" and Gauge.HEAD not in engine.gauges and not engine.is_turbine:
            self.labels[np.searchsorted(self._times, onset_s) :, self._rows("overheating", engine, None)] = (
                IGNORED
            )

        def error(c: int) -> NDArray:
            return np.nan_to_num(np.abs(self.samples[:, c] - before[:, c])) / highest(self._healthy[:, c])

        for k, row in enumerate(self._rows(cause, engine, cylinder)):
            shown = error(columns[k])
            if cause == "power_loss" and (engine.is_turbine or Gauge.GAS not in engine.gauges):
                shown = np.max([error(c) for c in columns], axis=0)
            elif cause == "overheating" and engine.is_turbine:
                shown *= 2.8  # its gas is far more predictable than a head
            elif cause == "magneto" and Gauge.FUEL_FLOW not in engine.gauges:
                # It reads like leaning, unless nothing else happens for minutes around it.
                around = self._healthy[self._during(onset_s - 180, onset_s + 180), columns[0]]
                shown *= np.ptp(around) < 0.03 * around.max()
            elif cause == "mixture" and shown[self._times < onset_s + 15].max() < sign.least:
                # Only the head tells a slow one from a drifting probe.
                heads = (error(c) for c in showing("preignition", engine, cylinder))
                shown = np.minimum(shown, 2 * next(heads, shown))
            self._label(row, trouble, e, shown, k > 0)

    def _spells(self, trouble: Trouble) -> list[Trouble]:
        lengths = 25 * 8 ** self._rng.random((self._rng.integers(2, 6), 2))
        edges = trouble.onset_s + np.cumsum(lengths).reshape(-1, 2) - lengths[0, 0]
        return [replace(trouble, onset_s=onset_s, end_s=end_s) for onset_s, end_s in edges.tolist()]

    def _ignore_labelled(self, rows: NDArray[np.bool_], subjects: Sequence[int]) -> None:
        for subject in subjects:
            self.labels[rows & (self.labels[:, subject] != 0), subject] = IGNORED

    def _label(self, row: int, trouble: Trouble, e: int, error: NDArray, is_second_bus: bool = False) -> None:
        rng, sign, times, labels = self._rng, _SIGNS[trouble.cause], self._times, self.labels[:, row]
        is_plain = error > sign.plain
        is_off = (
            np.maximum.accumulate(error) > sign.least
            if trouble.cause == "exhaust_valve"
            else error > sign.least
        )
        lasts = is_off & self._during(trouble.onset_s + sign.after_s, trouble.end_s)
        can_show = (
            self._phases[e].at_power | (not sign.subtle) | (is_plain & (trouble.cause == "cylinder_out"))
        )
        labels[times >= trouble.onset_s] = IGNORED
        shown_s, is_alarmed = (
            float(np.min(times, initial=math.inf, where=lasts & can_show)),
            rng.random() < 0.85,
        )
        grown_s = float(times[np.argmax(error >= 0.6 * error.max())])  # a slow one is news while it grows
        growing_s = min(max(grown_s - shown_s, 0), 1200)
        raised_s = shown_s + rng.uniform(10, 90) + rng.random() * growing_s
        news_s = shown_s + growing_s + _NEWS_S
        alarmed = self._during(raised_s, trouble.end_s + sign.settles_s + 150) & is_alarmed
        shows = lasts & (alarmed | (can_show & (is_plain | (times < news_s))))
        # Or the long troubles would swamp the beginnings.
        shows &= times < (news_s if rng.random() < 0.75 else news_s + 1200)
        shown_plain_s = float(np.min(times, initial=math.inf, where=lasts & is_plain & can_show))
        is_first = not (self.labels > 0).any() and not is_second_bus
        if is_first and shown_plain_s < min(trouble.end_s, times[-1]) - 200 and rng.random() < 0.15:
            self.begins_s = shown_plain_s + 30  # it was there before the log began
            shows = (
                lasts & is_plain & can_show & self._during(self.begins_s + sign.after_s, self.begins_s + 600)
            )
            alarmed &= times > self.begins_s + 120
        elif shown_s < self.begins_s + 60:
            return
        labels[shows] = self._classes.index(trouble.cause)
        self.alarmed[:, row] |= alarmed
        if trouble.onset_s > self.begins_s:
            labels[times > trouble.end_s + sign.settles_s + 900 * (not is_alarmed)] = 0

    def _add_sensor_fault(self) -> None:
        rng, e = self._rng, int(self._rng.integers(len(self._engines)))
        engine, of_cylinders = self._engines[e], self._of_cylinders
        likely = _LIKELY["cylinder" if of_cylinders else "turbine" if engine.is_turbine else "piston"]
        gauge = Gauge(rng.choice([gauge for gauge in (*likely * 3, *Gauge) if gauge in engine.gauges]))
        c = int(rng.choice(engine.gauges[gauge]))
        fault = str(rng.choice(FAULTS, p=[_FAULT_SHARES[name] for name in FAULTS]))
        values, is_changed = self.samples[:, c], self.samples[:, c] != self._healthy[:, c]
        if (
            (is_changed & np.isfinite(values)).any()
            or np.isfinite(values).mean() < 0.9
            or not flight_range(values)
        ):
            return
        if gauge == Gauge.VOLTS and fault in ("bias", "drift"):
            return
        onset = int(rng.integers(len(values)) * (rng.random() < 0.9))
        span = max(flight_range(values), highest(values) * 0.9 * (rng.random() < 0.5))
        faulty = inject(values, self._dt, fault, onset, rng.random(), rng, span)
        error, onset_s = np.nan_to_num(faulty - values) / highest(values), float(self._times[onset])
        end_s = onset_s + rng.uniform(300, 900) if rng.random() < 0.5 else math.inf
        self.samples[:, c] = np.where(self._times < end_s, faulty, values)
        after = self._during(onset_s, end_s + 600)
        cylinder = next((own.number for own in engine.cylinders if c in (own.gas, own.head)), None)
        # The rest of the engine's rows have lost a witness.
        if cylinder is None or not of_cylinders:
            self._ignore_labelled(after, range(len(self._subjects)))
        twin = _twin(engine, gauge, fault, error[onset:], self._dt)
        for row in self._rows(twin, engine, cylinder if twin in CYLINDER_CAUSES else None) if twin else ():
            self.labels[after, row] = IGNORED
            if fault == "drift" and twin in ("oil_loss", "overheating"):
                self._label(row, Trouble(twin, onset_s, end_s=end_s), e, np.abs(error))


def _twin(engine: Engine, gauge: Gauge, fault: str, error: NDArray, dt: float) -> str | None:
    """The trouble that this sensor fault cannot be told from. Then the sensor is not to be blamed."""
    is_up, size = error[-1] > 0, np.abs(error).max()
    if gauge == Gauge.OIL_PRESSURE and not is_up:
        return "oil_loss" if fault == "drift" or (dt > 2 and fault in ("bias", "short")) else None
    heat = (
        [Gauge.GAS]
        if engine.is_turbine
        else [g for g in (Gauge.HEAD, Gauge.OIL_TEMPERATURE) if g in engine.gauges]
    )
    if [gauge] == heat[:1] and len(engine.gauges[gauge]) == 1 and is_up:
        return "overheating" if fault == "drift" else None
    if gauge == Gauge.GAS and fault == "periodic" and size < 0.048:
        period_s = 2 * dt * len(error) / max(int(np.count_nonzero(np.diff(error > 0))), 1)
        return "exhaust_valve" if 30 < period_s < 125 else None
    return (
        "spark_plug" if gauge == Gauge.GAS and fault == "bias" and is_up and size < 0.1 and dt > 2 else None
    )
