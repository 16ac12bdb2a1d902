"""Makes a fitted model as quick to suspect each channel as the aircraft's healthy flights allow.

`generic` doubts a fault enough to stay quiet on the most wayward gauges that it learned from. Most gauges
are steadier than those, and their own flights show by how much.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...edge.bundle import Bundle
from ...edge.catalog import Catalog
from ...edge.conditioners.aircraft.experience import Experience
from .rehearsal import Rehearsal, rehearse

_MOST = 2.5  # nats; with more, the network's surest verdict of health no longer counts in full
_HALVINGS = 3  # of the bisection, each of which replays every flight
_QUIET_HOURS = 20.0  # for each false alarm, which is the aim
_LEAST_MARGIN = 0.5  # nats
_LEAST_FLIGHTS = 3  # two do not show how flights differ, and their models called healthy gauges stuck
_LEAST_HOURS = 0.5  # with fewer, the margin leaves nothing


def sensitised(catalog: Catalog, bundle: Bundle, rehearsals: Sequence[Rehearsal]) -> Bundle:
    """With the most suspicion of each channel that, and a margin more, raises no alarm in rehearsal.

    On the validation flights each nat about triples the false alarms. So with a margin of ln(20 / hours),
    a few quiet hours stand for twenty. Every forty hours excuse one alarm.
    """
    hours = sum(rehearsal.flight.hours for rehearsal in rehearsals)
    if len(rehearsals) < _LEAST_FLIGHTS or hours < _LEAST_HOURS:
        return bundle
    margin, excused = max(math.log(_QUIET_HOURS / hours), _LEAST_MARGIN), hours / (2 * _QUIET_HOURS)
    found = {channel: 0.0 for r in rehearsals for channel, share in r.checked.items() if share}
    for halving in range(_HALVINGS):
        step = _MOST * 2 ** (_HALVINGS - 1 - halving) / (2**_HALVINGS - 1)
        tried = {channel: nats + step + margin for channel, nats in found.items()}
        again = (rehearse(catalog, _suspecting(r.bundle, tried), r.flight) for r in rehearsals)
        alarms = Counter(alarm.channel for rehearsal in again for alarm in rehearsal.alarms)
        found = {channel: nats + step * (alarms[channel] <= excused) for channel, nats in found.items()}
    return _suspecting(bundle, found)


def _suspecting(bundle: Bundle, nats: Mapping[str, float]) -> Bundle:
    assert bundle.manifest.aircraft
    constants = dict(bundle.constants)
    for number, group in enumerate(bundle.manifest.aircraft.groups):
        experience = Experience.from_constants(constants, number)
        suspicion = experience.suspicion.copy()
        suspicion[: len(group.channels)] = [nats.get(channel, 0) for channel in group.channels]
        constants |= replace(experience, suspicion=suspicion).to_constants(number)
    return replace(bundle, constants=constants)
