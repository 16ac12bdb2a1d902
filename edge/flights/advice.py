"""What to do, fitted to the finding and to what the channel measures."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from ...stream.channels.abbreviations import spelled_out
from ...stream.channels.engines import engines_of
from ...stream.channels.layout import SHARED, cylinder_of, layout_of, side_of
from ...stream.channels.quantities import TEMPERATURES, Quantity, quantity_of, terms_of
from ...stream.channels.vocabulary import LEFT, RIGHT
from ..events import Alarm, ChannelStatus
from ..faults import ABNORMAL, ADVISORY, FAULTS, LIMIT, PLANT, UNCHECKED, cause_of, kind_of
from ..limit_advice import advice_for
from ..store.episode import Episode
from ..words import capital, listed
from .flight import Flight
from .series import Series

# Where to look if the reading is true. The most urgent comes first.
_CAUSES = {
    Quantity.OIL_PRESSURE: ("oil level", "filter", "pump", "relief valve"),
    Quantity.OIL_TEMPERATURE: ("oil level", "oil cooler", "its thermostat"),
    Quantity.FUEL_PRESSURE: ("fuel pumps", "fuel filter", "lines"),
    Quantity.HEAD_TEMPERATURE: ("cooling airflow", "mixture", "ignition timing"),
    Quantity.GAS_TEMPERATURE: ("fuel metering", "ignition", "hot parts"),
    Quantity.FUEL_FLOW: ("fuel metering", "nozzles", "lines"),
    Quantity.POWER: ("air intake", "fuel control"),
    Quantity.SPEED: ("governor", "fuel control"),
    Quantity.LEVER: ("throttle linkage",),
}
_CYLINDER_CAUSES = "its plugs, injector, valves and compression"
_SILENCE = (
    "These stopped together, so suspect what they share: check the source's power, its link and the recorder."
)
_DROPOUTS = "Dropouts that recur point to the recorder or its data bus, so check those when it is convenient."
_UNEXPLAINED = "Treat this as real, and inspect the machine before it runs again."
_TRUE_HEAT = (
    "Treat the reading as true heat until the probe has been checked against another, "
    "since a hot section or a lean cylinder can read the same."
)
_VITAL = (Quantity.OIL_PRESSURE, Quantity.FUEL_PRESSURE)


def advice(flight: Flight, series: Series) -> str:
    if (fault := series.worst.lead.fault) in flight.own_faults:
        return f"The signals match your own runs labelled {fault}: inspect the machine for that condition."
    regular = bool(series.period_s) and len(series.episodes) > 3
    return advice_on(series.worst, [status.channel for status in flight.sampled], regular)


def live_advice(episode: Episode[Alarm], statuses: Sequence[ChannelStatus]) -> str:
    """Empty for a user's own class, which means what they meant by it."""
    lead = episode.lead
    is_ours = lead.channel or any(lead.fault in _shipped_classes(status.model) for status in statuses)
    is_worded_by_us = lead.summary.casefold().startswith(episode.meaning.casefold())  # as by a fitted `eha`
    if lead.fault in FAULTS and (is_ours or is_worded_by_us or lead.reason):
        return advice_on(episode, [status.channel for status in statuses])
    return ""


@cache
def _shipped_classes(model: str) -> tuple[str, ...]:
    from ..bundle import SHIPPED, load_bundle  # only an actuator's alarm needs it

    return load_bundle(model).manifest.classes if model in SHIPPED else ()


def advice_on(episode: Episode[Any], known: Sequence[str], regular: bool = False) -> str:
    """`known` are the source's channels. Every cause in the episode is advised on, the worst first."""
    lead, channels = episode.lead, [channel for channel in episode.channels if channel]
    every = tuple(dict.fromkeys((*known, *channels)))
    if causes := dict.fromkeys(alarm.cause for alarm in episode.standing if alarm.cause):
        is_turbine = any(engine.is_turbine for engine in engines_of(every))
        # A limit leads only if it is more urgent than every cause.
        first = [advice_for(lead, every)] if lead.fault == LIMIT and not lead.cause else []
        return " ".join((*first, *(cause_of(cause).advice(is_turbine) for cause in causes)))
    if lead.part and lead.fault in (PLANT, ABNORMAL):  # of a rig or a servo, with no cause named
        return cause_of(lead.fault).advice()
    if lead.fault == UNCHECKED and lead.reason:
        return f"Do not take this for healthy: {lead.reason}."
    if episode.is_silence and lead.level != ADVISORY:
        return _SILENCE
    if lead.fault == LIMIT:
        return advice_for(lead, every)
    if lead.level == ADVISORY and kind_of(lead.fault).dropout:
        return _DROPOUTS
    return remedy(lead.fault, channels, every, regular, any((a.size or 0) > 0 for a in episode.standing))


def remedy(
    fault: str, channels: Sequence[str], every: tuple[str, ...], regular: bool = False, upward: bool = False
) -> str:
    """For one of our faults on `channels`, which are among `every`; none means the whole machine."""
    kind = kind_of(fault)
    if not channels:
        return kind.repair if kind.of_machine else _UNEXPLAINED
    if fault == PLANT:
        inspection = _inspection(channels, every)
        return f"Treat this as real, not as a bad sensor: before the next flight, {inspection}."
    channel = channels[0]
    name = dict(zip(every, spelled_out(every), strict=True)).get(channel, channel)
    quantity = quantity_of(name)
    if kind.of_machine or not kind.repair:
        when = "before the next flight, " if quantity in _VITAL else ""
        return (
            f"Treat this as real until a second gauge shows otherwise: {when}{_inspection(channels, every)}."
        )
    repair = kind.repair.format(sensor="probe" if quantity in TEMPERATURES else "sensor")
    if kind.dropout and regular:
        return (
            f"A fault this regular points to the recorder or its data bus: check those first, then {repair}."
        )
    if quantity in _VITAL and kind.like_a_failure:
        return f"Confirm the pressure with a test gauge before the next flight; if it is good, {repair}."
    warning = f"{_TRUE_HEAT} " if kind.offset and upward and any(term.hot for term in terms_of(name)) else ""
    if kind.offset and (cylinder := _cylinder(channel, every)):
        return (
            f"{warning}Swap this probe with another cylinder's: replace it if the error moves with it, "
            f"and if the error stays on cylinder {cylinder}, inspect {_CYLINDER_CAUSES}."
        )
    return f"{warning}{capital(repair)}."


def _inspection(channels: Sequence[str], every: tuple[str, ...]) -> str:
    """One cylinder if the sensors share it; otherwise what each kind of sensor points to."""
    cylinders = {_cylinder(channel, every) for channel in channels}
    if len(cylinders) == 1 and None not in cylinders:
        return f"inspect cylinder {cylinders.pop()} itself ({_CYLINDER_CAUSES})"
    quantities = {layout_of(every).quantities[every.index(channel)] for channel in channels}
    causes = [parts for quantity, parts in _CAUSES.items() if quantity in quantities]
    if not causes:
        return f"inspect the part of the machine that is measured by {listed(channels, 3)}"
    steps = [causes[0], *([part for part in parts if part not in causes[0]] for parts in causes[1:2])]
    return f"inspect the {', then the '.join(map(listed, steps))}{_engine(channels, every)}"


def _cylinder(channel: str, every: tuple[str, ...]) -> str | None:
    """Such as "3", or "3 of engine 2"."""
    number = cylinder_of(channel, every)
    return None if number is None else f"{number}{_engine([channel], every)}"


def _engine(channels: Sequence[str], every: tuple[str, ...]) -> str:
    """Named where the channels are all of one engine, and there are several."""
    engines = layout_of(every).engines
    own = {engines[every.index(name)] for name in channels}
    if len(own) != 1 or SHARED in own or len(set(engines)) == 1:
        return ""
    if (engine := own.pop()) == side_of(channels[0], every) and max(engines) <= RIGHT:
        return f" of the {'left' if engine == LEFT else 'right'} engine"
    return f" of engine {engine}"
