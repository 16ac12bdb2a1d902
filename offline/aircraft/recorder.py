"""A made-up recorder: which gauges it logs, under what names, in what units, and how finely."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...stream.channels.units import conversion
from ...stream.simulators.compiled import compiled
from .chance import Chance, Signal


@dataclass(frozen=True)
class Instrument:
    """`noise` is a range and `steps` a choice, both in `unit`. `others` are units that it may be logged in.
    `fitted` is the chance that an aircraft has it, and `calmed` that it has a dead band of up to `band`."""

    unit: str
    noise: tuple[float, float]
    steps: tuple[float, ...]
    others: tuple[str, ...] = ()
    fitted: float = 0.9
    calmed: float = 0.08
    band: float = 0.0


_F, _C = ("deg F",), ("deg C",)
_CORE = Instrument("%", (0.01, 0.15), (0.01, 0.03, 0.1, 0.125), fitted=1, band=0.3)
_TURBINE_GAS = Instrument("deg C", (0.1, 2), (0.1, 0.5, 1, 1), _F, 0.95, band=3)
PISTON = {
    "RPM": Instrument("rpm", (0.7, 12), (0.1, 1, 1, 10), band=20),
    "MAP": Instrument("inHg", (0.01, 0.2), (0.01, 0.1, 0.1), ("hPa", "kPa"), 0.7, band=0.3),
    "Fuel Flow": Instrument("gal/h", (0.01, 0.2), (0.01, 0.1, 0.1), ("L/h",), 0.85, band=0.3),
    "Fuel Press": Instrument("psi", (0.02, 0.3), (0.01, 0.1, 0.1), ("bar",), 0.4, 0.4, 1.5),
    "Oil Press": Instrument("psi", (0.08, 1.2), (0.01, 0.1, 1, 1), ("bar", "kPa"), 0.85, band=2),
    "Oil Temp": Instrument("deg F", (0.03, 0.6), (0.01, 0.1, 1, 1), _C, 0.85, band=2),
    "EGT": Instrument("deg F", (0.4, 5), (0.01, 1, 1, 1, 5), _C, 0.97, band=6),
    "CHT": Instrument("deg F", (0.04, 0.9), (0.01, 0.1, 1, 1), _C, 0.88, band=2),
    "Coolant Temp": Instrument("deg F", (0.05, 0.6), (0.1, 0.2, 1), _C * 3, 1, band=2),
    "TIT": Instrument("deg F", (0.4, 4), (0.01, 1, 1), _C, 0.9, 0.4, 20),
    "Power Lever": Instrument("%", (0.005, 0.1), (0.1, 1), fitted=0.8, calmed=0.5, band=0.5),
}
TURBINE = {
    "N2": _CORE,
    "Ng": _CORE,
    "N1": replace(_CORE, fitted=0.95),
    "Np": Instrument("", (0.02, 0.5), (0.1, 1), band=1),
    "Torque": Instrument("", (0.05, 0.6), (0.1, 1), band=1),
    "EPR": Instrument("", (0.0003, 0.003), (0.001, 0.002, 0.01), band=0.004),
    "ITT": _TURBINE_GAS,
    "EGT": _TURBINE_GAS,
    "Fuel Flow": Instrument("lb/h", (0.5, 8), (1, 1, 8, 16), ("kg/h",), band=16),
    "Oil Press": Instrument("psi", (0.05, 1.2), (0.1, 0.5, 1, 1), ("bar", "kPa"), 0.7, band=2),
    "Oil Temp": Instrument("deg C", (0.03, 0.6), (0.1, 0.5, 1, 1.4), _F, 0.7, band=2),
    "PLA": Instrument("deg", (0.005, 0.1), (0.04, 0.1, 0.5), fitted=1, calmed=0.7, band=0.5),
}
AIRCRAFT = {
    "IAS": Instrument("kt", (0.05, 0.8), (0.01, 0.1, 1), ("mph", "km/h")),
    "Ground Speed": Instrument("kt", (0.02, 0.4), (0.01, 0.1, 1), ("km/h",)),
    "Volts": Instrument("V", (0.004, 0.08), (0.01, 0.1, 0.1, 0.1), calmed=0.2, band=0.25),
}


class Recorder:
    """Logs `columns`, each a gauge's word, its engine and its probe.

    `noise` scales that of the instruments. Below 1 it is plain white noise, and at 0 nothing is rounded.
    """

    def __init__(
        self,
        chance: Chance,
        instruments: Mapping[str, Instrument],
        columns: Mapping[str, tuple[str, int, int]],
        noise: float,
    ) -> None:
        self._rng, self._columns = chance.rng, list(columns.values())
        metric, has_units, quiet = chance(0.2), chance(0.8), noise < 1
        words, units, settings = {word: None for word, *_ in self._columns}, {}, {}
        for word in words:
            instrument = instruments[word]
            converts = instrument.others and (
                metric if instrument.unit.startswith("deg") else metric and chance(0.7)
            )
            units[word] = unit = chance.pick(instrument.others) if converts else instrument.unit
            change = conversion(instrument.unit, unit)
            low, high = instrument.noise
            step = chance.pick(instrument.steps) * (10 ** round(np.log10(change.scale)))
            band = chance(instrument.calmed) * chance.between(0.3, 1) * instrument.band * change.scale
            size = noise * chance.size(low, high) * change.scale
            memory = 0 if quiet else chance.pick((0, 0, 0.5, 0.8))
            settings[word] = change.scale, change.offset, size, memory, *((band, step) if noise else (0, 0))
        self._settings = np.array([settings[word] for word, *_ in self._columns], float)
        if not quiet:
            self._settings[:, 2] *= np.exp(0.15 * chance.rng.standard_normal(len(columns)))
            if chance(0.15):  # the ignition gets into some of the heads' wires
                heads = [word == "CHT" and chance(0.6) for word, *_ in self._columns]
                self._settings[heads, 2] = chance.size(1, 4) * chance.rng.uniform(0.4, 1, sum(heads))
        self._low_flow_noise = 0 if quiet else chance(0.5) * chance.size(0.5, 5)
        self.channels = tuple(
            f"{name} [{units[word]}]" if has_units and units[word] else name
            for name, (word, *_) in columns.items()
        )

    def record(self, truths: Mapping[str, Signal], rows: slice) -> NDArray[np.float32]:
        """These rows of the truths, as rows × channels."""
        values = np.array([truths[word][engine, probe, rows] for word, engine, probe in self._columns])
        noise = self._rng.standard_normal(values.shape, np.float32)
        for c, (word, *_) in enumerate(self._columns):
            if word == "Fuel Flow":
                noise[c] *= 1 + self._low_flow_noise * (values[c] < 0.3 * values[c].max())
        return _logged(values, noise, self._settings)


@compiled()
def _logged(values: Signal, noise: NDArray[np.float32], settings: Signal) -> NDArray[np.float32]:
    out = np.empty(values.shape[::-1], np.float32)
    for c in range(len(values)):
        scale, offset, size, memory, band, step = settings[c]
        error, shown, fresh = 0.0, 1e30, size * np.sqrt(1 - memory**2)
        for t in range(values.shape[1]):
            error = memory * error + fresh * noise[c, t]
            # A gauge at rest, such as the speed of a stopped engine, reads a clean zero.
            reading = scale * values[c, t] + offset + (error if abs(scale * values[c, t]) > 2 * size else 0.0)
            shown = shown if abs(reading - shown) < band else reading
            out[t, c] = np.rint(shown / step) * step if step else shown
    return out
