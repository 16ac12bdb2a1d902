"""Conversions between named units."""

import math
import unicodedata
from dataclasses import dataclass

_INCH, _POUND, _GRAVITY, _GALLON = 0.0254, 0.45359237, 9.80665, 3.785411784e-3  # exact by definition
_POUND_FORCE = _POUND * _GRAVITY
_TURN = 2 * math.pi
_CELSIUS, _FAHRENHEIT = "degC °C *C C", "degF °F *F F"

# For each quantity, each unit's spellings and its size in SI.
_SIZES: dict[str, dict[str, float]] = {
    "length": {
        "m": 1, "km": 1e3, "cm": 1e-2, "mm": 1e-3, "um μm": 1e-6, "in inch": _INCH, "ft feet": 12 * _INCH,
    },
    "speed": {
        "m/s m/sec": 1, "cm/s": 1e-2, "mm/s": 1e-3, "in/s": _INCH, "ft/s": 12 * _INCH, "km/h": 1 / 3.6,
        "kt kts knots": 1852 / 3600, "mph": 5280 * 12 * _INCH / 3600, "ft/min fpm": 12 * _INCH / 60,
    },
    "acceleration": {"m/s2 m/s^2": 1, "g": _GRAVITY, "ft/s2 ft/s^2": 12 * _INCH},
    "pressure": {
        "Pa": 1, "hPa mbar": 100, "kPa": 1e3, "MPa": 1e6, "bar": 1e5, "atm": 101_325,
        "psi psia psid": _POUND_FORCE / _INCH**2, "inHg inchHg Hg": 3386.389,
    },
    "flow": {
        "m3/s m^3/s": 1, "m3/h m^3/h": 1 / 3600, "L/s": 1e-3, "L/min lpm": 1e-3 / 60,
        "L/h l/hr lph": 1e-3 / 3600, "mL/s": 1e-6, "mL/min cm3/min": 1e-6 / 60,
        "gal/min gpm": _GALLON / 60, "gal/h gal/hr gal/hour gph": _GALLON / 3600,
    },
    "mass flow": {"kg/s": 1, "kg/h kg/hr": 1 / 3600, "lb/s": _POUND, "lb/h lb/hr lbs/hr pph": _POUND / 3600},
    "rotation": {"rad/s": 1, "rpm r/min 1/min": _TURN / 60, "rev/s rps": _TURN, "deg/s °/s": _TURN / 360},
    "angle": {"rad": 1, "deg ° degrees": _TURN / 360},
    "force": {"N": 1, "kN": 1e3, "lbf": _POUND_FORCE, "kgf": _GRAVITY},
    "torque": {"Nm N·m": 1, "lbfft ftlbf ftlbs": 12 * _INCH * _POUND_FORCE},
    "current": {"A amp amps": 1, "mA": 1e-3, "kA": 1e3},
    "voltage": {"V volt volts": 1, "mV": 1e-3, "kV": 1e3},
    "share": {"fraction": 1, "% percent": 0.01},
    "temperature": {"K": 1, _CELSIUS: 1, _FAHRENHEIT: 5 / 9, "degR °R R": 5 / 9},
}  # fmt: skip
_ZEROS = {_CELSIUS: 273.15, _FAHRENHEIT: 459.67 * 5 / 9}  # in kelvin


@dataclass(frozen=True)
class Conversion:
    """new = scale · old + offset"""

    scale: float = 1.0
    offset: float = 0.0


def _key(unit: str) -> str:
    """No two units of the table differ by letter case alone."""
    return "".join(unicodedata.normalize("NFKC", unit).casefold().split())


_UNITS = {
    _key(spelling): (quantity, size, _ZEROS.get(spellings, 0.0))
    for quantity, sizes in _SIZES.items()
    for spellings, size in sizes.items()
    for spelling in spellings.split()
}


def is_unit(unit: str) -> bool:
    return _key(unit) in _UNITS


def measure_of(unit: str) -> str:
    """What a known unit measures, such as "length"."""
    return _UNITS[_key(unit)][0]


def differ(unit: str, other: str) -> bool:
    """Whether two units are both known, and not the same."""
    return is_unit(unit) and is_unit(other) and _UNITS[_key(unit)] != _UNITS[_key(other)]


def conversion(old: str, new: str) -> Conversion:
    """Raises a ValueError for a unit that is not known, or for units of different quantities."""
    if old == new:
        return Conversion()
    for unit in (old, new):
        if not is_unit(unit):
            raise ValueError(f"{unit!r} is not a known unit")
    (quantity, size, zero), (new_quantity, new_size, new_zero) = _UNITS[_key(old)], _UNITS[_key(new)]
    if quantity != new_quantity:
        raise ValueError(f"{old} measures {quantity}, and {new} measures {new_quantity}")
    return Conversion(size / new_size, (zero - new_zero) / new_size)
