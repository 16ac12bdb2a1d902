"""What to do about a reading that has passed a limit."""

from collections.abc import Sequence

from ..stream.channels.engines import Gauge, engines_of
from .events import Alarm
from .faults import ADVISORY

_COOLING = "inspect the baffles, the cooling inlets, the ignition timing and the fuel flow at full power"
# For each gauge: what to do in flight, and what to do before the next one if the limit itself was passed.
_ADVICE = {
    Gauge.HEAD: (
        "Cool the engine: enrich the mixture, open the cowl flaps, reduce power and fly faster.",
        f"{_COOLING}, and look at the hottest cylinder with a borescope",
    ),
    Gauge.OIL_TEMPERATURE: (
        "Reduce power and fly faster, and land as soon as possible if the oil pressure falls too.",
        "check the oil level, the cooler and its thermostat, and change the oil",
    ),
    Gauge.OIL_PRESSURE: (
        "If the pressure is low, land as soon as possible and be ready for the engine to stop.",
        "check the oil level, the filter, the relief valve and the gauge itself",
    ),
    Gauge.GAS: (
        "Reduce power, or enrich the mixture.",
        "look at the exhaust valves and the exhaust for damage",
    ),
    Gauge.TURBINE_INLET: ("Enrich the mixture, or reduce power.", "inspect the turbocharger and the exhaust"),
    Gauge.SPEED: (
        "Bring the speed back within its range.",
        "do the maker's inspection for that speed and time",
    ),
    Gauge.FUEL_PRESSURE: (
        "Check the boost pump and the fuel selector.",
        "inspect the pumps, filters and lines",
    ),
    Gauge.VOLTS: (
        "Follow the electrical failure checklist.",
        "check the regulator, the alternator and the battery",
    ),
}
_TURBINE_GAS = ("Reduce power.", "do the maker's inspection of the hot section for that temperature and time")
_COOLANT = (
    "Reduce power and fly faster.",
    "check the coolant's level, the radiator, the pump and the thermostat",
)
_ANY = ("Bring the reading back within its range.", "find out why it left it")


def advice_for(alarm: Alarm, channels: Sequence[str]) -> str:
    """For a `limit` alarm on one of a source's `channels`."""
    now, later = _ANY
    for engine in engines_of(channels):
        for gauge, columns in engine.gauges.items():
            if any(channels[c] == alarm.channel for c in columns):
                now, later = (
                    _TURBINE_GAS if engine.is_turbine and gauge == Gauge.GAS else _ADVICE.get(gauge, _ANY)
                )
                now, later = _COOLANT if "cool" in str(alarm.channel).casefold() else (now, later)
    if alarm.level == ADVISORY:
        return (
            f"The reading was in its caution band, and did not stay past the limit. If it often is, {later}."
        )
    return f"{now} Before the next flight, {later}."
