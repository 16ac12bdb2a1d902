"""Turns a change that a step found into alarms: what the fault is called, its size, and who shares it."""

import math
from collections.abc import Iterator, Sequence

from ..conditioners.protocol import REASONS, Doubt
from ..events import Alarm, Event, Exhibit, Notice, Size
from ..faults import PLANT
from .episodes import Diagnosis
from .rules import LAPSE_REASONS, LAPSED, LOST, REGAINED, RESUMED, Change, Traces, fairly_named
from .sizing import sensor_fault_size
from .track import Track


def foreign_notice(track: Track) -> Notice:
    reason = "; ".join(track.adapter.clashes) or REASONS[Doubt.FOREIGN]
    return Notice(track.source, f"some samples are not checked by {track.model.name}: {reason}")


def alarms_of(track: Track, changes: Sequence[Change], exhibits: bool) -> Iterator[Event]:
    """Before the track's next step. With `exhibits`, each diagnosis comes with what the network saw."""
    for change in changes:
        t = track.intake.times.item(change.hop) if change.hop >= 0 else track.intake.broke_s
        later_rows = (track.hops.count - 1 - change.hop) * track.manifest.hop
        if change.fault == LOST:
            yield from track.episodes.lose(track.channels[change.row], change.since_s, t)
        elif change.fault == REGAINED:
            yield from track.episodes.regain(track.channels[change.row], t)
        elif change.fault == RESUMED:
            yield from track.episodes.resume(track.subjects[change.row], t)
        elif change.fault < LAPSED:
            reason = "; ".join(track.adapter.clashes) or LAPSE_REASONS[LAPSED - change.fault]
            yield from track.episodes.lapse(track.subjects[change.row], min(change.since_s, t), t, reason)
        elif not change.fault:
            yield from track.episodes.diagnose(track.subjects[change.row], None, t)
        else:
            yield from (alarms := _diagnose(track, change, t, later_rows))
            for alarm in (alarm for alarm in alarms if exhibits and alarm.cleared_s is None):
                yield Exhibit(alarm.source, alarm.id, track.picture(alarm.channel, later_rows))


def _diagnose(track: Track, change: Change, t: float, later_rows: int) -> list[Alarm]:
    """The change came at `t`, and the track has taken `later_rows` since."""
    manifest, conditioner, subjects, c = track.manifest, track.conditioner, track.subjects, change.row
    lag_s = manifest.alarms.onset_lag_s[change.fault] * manifest.lag_scale(track.dt)
    # Evidence that seems to have begun in the future is from before the clock restarted.
    onset_s = max(change.since_s - lag_s if change.since_s <= t else -math.inf, min(track.began_s, t))
    rows = min(manifest.encoder.window, track.unbroken_rows - later_rows)
    # Half a row rounds down, whatever the last bits of the times are.
    age = min(max(math.ceil((t - onset_s) / track.dt - 0.500001), 1), rows)
    readings = track.recent_readings(rows, later_rows)
    possible = track.hops.findings[change.hop] < 0  # no machine makes an impossible reading

    def traces(row: int) -> Traces:
        return readings[:, row], readings[:, len(track.channels) + row]

    def size(row: int, fault: str) -> Size | None:
        if not conditioner.predicts:
            return conditioner.size(fault, track.ring.window(track.ring.count - later_rows, age))
        # The pulses that need no network are those of slow gauges, which smear them.
        unit, pulse_rows = manifest.units[row] if manifest.units else "", 3 if possible[row] else 20
        return sensor_fault_size(fault, *traces(row), age, track.dt, unit, pulse_rows)

    layout, fault = conditioner.layout, manifest.classes[change.fault]
    if conditioner.knows_engines:
        kin = (row for row, family in enumerate(layout.family) if family == layout.family[c] >= 0)
        siblings = [traces(row)[0] for row in kin if row != c]
        partners = [row for row in layout.tied_to(c)[0] if row != c]
        partner = traces(partners[0]) if len(partners) == 1 else None
        fault = fairly_named(fault, layout.quantities[c], siblings, traces(c), track.dt, partner)
    close, loose = layout.tied_to(c) if subjects[c] is not None and possible[c] else ([], [])
    alarmed = (row for row in (*close, *loose) if row == c or subjects[row] in track.episodes.faults)
    place = {subjects[row]: size(row, PLANT) for row in alarmed if possible[row]}
    diagnosis = Diagnosis(fault, onset_s, change.confidence, size(c, fault))
    return track.episodes.diagnose(subjects[c], diagnosis, t, place, [subjects[row] for row in loose])
