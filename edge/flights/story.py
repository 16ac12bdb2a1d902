"""What the first screen says of a flight. The report and the terminal both show this."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ..events import ChannelStatus, PartStatus
from ..faults import ADVISORY, LIMIT
from ..store.episode import urgency
from ..words import capital, duration, label_of, listed, share
from . import findings
from .advice import advice
from .engine_test_words import ToldTest, told_test
from .flight import Flight, Remark
from .peak_words import peak_sentences
from .series import Series, series_of


@dataclass(frozen=True)
class ToldFinding:
    """What happened and how bad it got, when, and what to do. One that is no alarm has no `series`."""

    level: str
    summary: str
    when: str
    advice: str
    channels: tuple[str, ...] = ()
    span_s: tuple[float, float] | None = None  # the part of the log that shows it best
    series: Series | None = None


@dataclass(frozen=True)
class Story:
    """`findings` are the worst first. A reading that only entered a caution band is among `near_limits`."""

    headline: str
    findings: tuple[ToldFinding, ...]
    near_limits: tuple[ToldFinding, ...]
    limits: tuple[str, ...]
    not_checked: tuple[str, ...]
    tests: tuple[ToldTest, ...]


def story_of(flight: Flight) -> Story:
    alarmed, near_limits = list[ToldFinding](), list[ToldFinding]()
    remarks = (_of_remark(remark, flight) for remark in flight.remarks)
    for series in series_of(flight.alarms):
        is_near_limit = (series.worst.lead.fault, series.worst.level) == (LIMIT, ADVISORY)
        (near_limits if is_near_limit else alarmed).append(_of_series(series, flight))
    return Story(
        findings.headline(flight),
        tuple(sorted((*alarmed, *remarks), key=lambda finding: urgency(finding.level))),
        tuple(near_limits),
        (*_limits_passed(flight), *peak_sentences(flight), *flight.peaks.unapplied),
        tuple(_not_checked(flight)),
        tuple(told_test(test, flight.clock) for test in flight.engine_tests),
    )


def _of_remark(remark: Remark, flight: Flight) -> ToldFinding:
    when = f"It was seen {flight.clock.at(remark.span_s[0], named=True)}." if remark.span_s else ""
    return ToldFinding(remark.level, remark.summary, when, remark.advice, remark.channels, remark.span_s)


def _of_series(series: Series, flight: Flight) -> ToldFinding:
    episode = series.worst
    onset_s, cleared_s = episode.first.onset_s, episode.cleared_s
    # The onset of a long trouble says more than the whole of it.
    is_brief = cleared_s is not None and cleared_s - onset_s < flight.duration_s / 5
    end_s = cleared_s if cleared_s is not None and is_brief else max(a.raised_s for a in episode.told)
    channels = tuple(dict.fromkeys(alarm.channel for alarm in episode.standing if alarm.channel))
    when, what_to_do = _when(series, flight), advice(flight, series)
    return ToldFinding(episode.level, episode.summary, when, what_to_do, channels, (onset_s, end_s), series)


def _when(series: Series, flight: Flight) -> str:
    episode, clock = series.worst, flight.clock
    onset_s, cleared_s = episode.first.onset_s, episode.cleared_s
    began = (
        "was already there when the log began"
        if episode.first.carried
        else f"began {clock.at(onset_s, named=True)}"
    )
    if cleared_s is None:
        ended = f"was still there when the log ended, {duration(flight.duration_s - max(0, onset_s))} later"
    else:
        ended = f"its alarm cleared {duration(cleared_s - max(0, onset_s))} later"
        ended += f", {clock.at(cleared_s)}" if clock.steps else ""
    if not series.others:
        return f"It {began}, and {ended}."
    first = (
        f", first {clock.at(series.episodes[0].first.onset_s)}" if episode is not series.episodes[0] else ""
    )
    return f"It happened {findings.repeats(series)}{first}. The worst {began}, and {ended}."


def _limits_passed(flight: Flight) -> Iterator[str]:
    """Each limit that was passed is a finding too, since it may be the worst of them."""
    alarms = [alarm for alarm in flight.alarms if alarm.fault == LIMIT]
    past = dict.fromkeys(label_of(alarm.channel) for alarm in alarms if alarm.level != ADVISORY)
    if past:
        yield f"Past a limit: {listed(list(past), findings.MOST_UNREAD)}."
    else:
        yield (
            "No reading stayed past a limit."
            if flight.peaks.lines
            else "No limits are known for these channels."
        )
    if near := [name for name in dict.fromkeys(label_of(a.channel) for a in alarms) if name not in past]:
        yield f"In a caution band: {listed(near, findings.MOST_UNREAD)}."


def _not_checked(flight: Flight) -> Iterator[str]:
    """Whatever was checked less than nearly all of the time, with those of one reason in one sentence."""
    alike = defaultdict[tuple[bool, str | None], list[ChannelStatus | PartStatus]](list)
    statuses: tuple[ChannelStatus | PartStatus, ...] = (*flight.channels, *flight.part_statuses)
    for status in sorted(statuses, key=lambda status: status.checked):
        if status.checked < findings.FULLY_CHECKED and flight.has_samples:
            alike[bool(status.checked), status.reason].append(status)
    if aspects := findings.without_gauges(flight):
        was = "were" if aspects[1:] else "was"
        yield f"The engine's {listed(aspects)} {was} not checked (the log lacks a gauge that is needed)."
    for (is_partly, reason), own in alike.items():
        names = listed([label_of(findings.name_of(status)) for status in own], findings.MOST_UNREAD)
        names = capital(names) if isinstance(own[0], PartStatus) else names
        shares = " to ".join(dict.fromkeys((share(own[0].checked), share(own[-1].checked))))
        how = f"checked only {shares} of the time" if is_partly else "not checked"
        why = f" ({reason})" if reason else ""
        yield f"{names} {'were' if own[1:] else 'was'} {how}{why}."
    if flight.has_samples and not alike:
        yield f"Every monitored channel was checked at least {share(findings.FULLY_CHECKED)} of the time."
    if caution := findings.caution(flight):
        yield caution
