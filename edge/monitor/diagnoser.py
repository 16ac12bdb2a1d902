"""Measures each change that a step found, while the track still holds its rows, as a finding to apply."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from ..conditioners.parts.conditioner import PartConditioner, PartRow, Symptom
from ..conditioners.protocol import REASONS, Doubt
from ..events import Alarm, Event, Exhibit, Notice, Picture
from ..faults import ABNORMAL, PLANT, cause_of
from .changes import LAPSED, LOST, REGAINED, RESUMED, Change
from .claims import Claim
from .diagnosis import Diagnosis
from .intake import Pieces
from .ordering import TimedFinding
from .outages import LAPSE_REASONS
from .sensor_window import SensorWindow, rounded
from .summaries import summary_of_part
from .track import Track

Telling = Callable[[], list[Event]]  # tells the source's episodes of one finding


def foreign_notice(track: Track) -> Notice:
    reason = "; ".join(track.adapter.clashes) or track.advised(REASONS[Doubt.FOREIGN])
    return Notice(track.source, f"some samples are not checked by {track.model.name}: {reason}")


def findings_of(
    track: Track, changes: Sequence[Change], pieces: Pieces, exhibits: bool
) -> Iterator[TimedFinding]:
    """Before the track's next step. With `exhibits`, each diagnosis comes with what the network saw."""
    intake, rank = track.intake, (int(not track.of_parts), track.model.name, track.channels[0])
    for change in changes:
        t = intake.times.item(change.hop) if change.hop >= 0 else intake.broke_s
        piece = intake.endings[change.hop] if change.hop >= 0 else intake.broken_piece
        if change.fault <= 0:
            tell, rows = _plain_change(track, change, t), []
        elif track.of_parts:
            tell, rows = _trouble(track, change, t), [change.row]
        else:
            tell, rows = _sensor_fault(track, change, t, changes)
        if exhibits and rows:
            pictures = {track.subjects[row]: track.picture(row, track.rows_since(change.hop)) for row in rows}
            tell = partial(_with_exhibits, tell, pictures)
        yield TimedFinding(track.source, int(pieces[piece]["epoch"]), t, tell, rank)


def _plain_change(track: Track, change: Change, t: float) -> Telling:
    """One that needs no measuring."""
    episodes = track.episodes
    if change.fault == LOST:
        return partial(episodes.lose, track.channels[change.row], change.since_s, t)
    if change.fault == REGAINED:
        return partial(episodes.regain, track.channels[change.row], t)
    subject = track.subjects[change.row]
    if change.fault == RESUMED:
        return partial(episodes.resume, subject, t)
    if change.fault < LAPSED:
        reason = "; ".join(track.adapter.clashes) or track.advised(LAPSE_REASONS[LAPSED - change.fault])
        return partial(episodes.lapse, subject, min(change.since_s, t), t, reason)
    if track.of_parts:
        return partial(episodes.blame.dismiss, str(subject), track.channels, t)
    return (
        partial(episodes.calm, subject, t)
        if change.is_review
        else partial(episodes.diagnose, subject, None, t)
    )


def _onset_s(track: Track, change: Change, t: float) -> float:
    lag_s = track.manifest.alarms.onset_lag_s[change.fault] * track.manifest.lag_scale(track.dt)
    # Evidence that seems to have begun in the future is from before the clock restarted.
    return max(change.since_s - lag_s if change.since_s <= t else -math.inf, min(track.began_s, t))


def _sensor_fault(
    track: Track, change: Change, t: float, changes: Sequence[Change]
) -> tuple[Telling, list[int]]:
    """And the rows that it may raise an alarm on, its own first. `changes` are all those of the step."""
    episodes, subjects, row, settling_s = track.episodes, track.subjects, change.row, track.settling_s
    window = SensorWindow(track, change.hop, t, None if change.is_review else _onset_s(track, change, t))
    fault = window.fair_name(row, track.manifest.classes[change.fault])
    found = window.diagnosis(row, fault, change.confidence)
    if window.shows_dropouts(row, found):
        return partial(episodes.drop_out, track.channels[row], found, t), [row]
    if change.is_review:
        is_evident = change.confidence >= track.evidence.min_confidence
        return partial(episodes.review, subjects[row], found, t, is_evident, settling_s), [row]
    faulty = {other.row for other in changes} | set(track.evidence.faulty_rows)  # at any hop of the step
    has_place = subjects[row] is not None and window.is_possible[row]
    close, loose = track.conditioner.layout.tied_to(row) if has_place else ([], [])
    tied = [
        other for other in (*close, *loose) if other != row and other in faulty and window.is_possible[other]
    ]
    place = {subjects[other]: window.diagnosis(other, PLANT, change.confidence) for other in tied}
    loosely = [subjects[other] for other in loose]
    return partial(episodes.diagnose, subjects[row], found, t, place, loosely, settling_s), [row, *tied]


def _trouble(track: Track, change: Change, t: float) -> Telling:
    conditioner = cast(PartConditioner, track.conditioner)
    cause, row = track.manifest.classes[change.fault], conditioner.rows[change.row]
    cause = cause if conditioner.names_causes else ABNORMAL
    trouble = conditioner.trouble(change.row, change.hop, cause)
    if trouble.size * cause_of(cause).direction < 0:  # the crew's doing hides it for the moment
        trouble = replace(trouble, size=math.nan)
    return partial(_accuse, track, row, cause, trouble, _onset_s(track, change, t), change.confidence, t)


def _accuse(
    track: Track, row: PartRow, cause: str, trouble: Symptom, onset_s: float, confidence: float, t: float
) -> list[Event]:
    """A trouble is measured at every hop, and is put into words only if that tells more than is known."""
    blame, size = track.episodes.blame, rounded(trouble.size, trouble.unit)
    fault, explains = PLANT if trouble.is_certain else ABNORMAL, trouble.explains | {trouble.channel}
    claim = blame.claims.standing.get(row.key)
    named = None if cause in (ABNORMAL, PLANT) else cause  # those two say that the cause is not known
    fault = fault if named else cause
    if not (claim and claim.covers(row.engine, named, fault, size, explains)):
        values = trouble.usual, trouble.reading, trouble.size
        summary = trouble.summary or summary_of_part(row.part, cause, trouble.measures, values, trouble.unit)
        found = Diagnosis(fault, onset_s, confidence, size, cause=named, part=row.part, summary=summary)
        claim = Claim(row.key, row.engine, trouble.channel, explains, found)
    return blame.accuse(claim, track.channels, t, track.settling_s)


def _with_exhibits(tell: Telling, pictures: Mapping[str | None, Picture]) -> list[Event]:
    """An alarm on a channel that has no picture of its own gets the first."""
    events, first = tell(), next(iter(pictures.values()))
    raised = [event for event in events if isinstance(event, Alarm) and event.cleared_s is None]
    return [*events, *(Exhibit(a.source, a.id, pictures.get(a.channel, first)) for a in raised)]
