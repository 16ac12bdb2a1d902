"""Decides whether a sensor or a part has the alarm for a departure, and which alarms are one episode."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

from ...stream.channels.layout import SHARED
from ..events import Alarm, Event
from ..faults import ABNORMAL, PLANT, kind_of
from .claims import WELL_BEFORE_S, Claim, Claims
from .diagnosis import Diagnosis, is_worse
from .ledger import Ledger, Slot
from .rules import depart_together, keeps_its_name
from .summaries import summary_of_witness


class Blame:
    """`sensors` has what the sensor models say now, by channel. One that a part explains has no alarm.

    `settling_s` is how long the model that speaks takes to see health again, once a trouble has ended.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self.claims = ledger, Claims()
        self._faults, self._troubles = ledger.standing[Slot.FAULT], ledger.standing[Slot.TROUBLE]
        self._limits, self._holds = ledger.standing[Slot.LIMIT], ledger.standing[Slot.HOLD]
        self._at_rest: dict[str, tuple] = {}  # for each subject, how things stood when it last changed none
        self.sensors = {channel: Diagnosis.of(alarm) for channel, alarm in self._faults.items()}
        for subject, alarm in self._troubles.items():
            named = str(alarm.channel)
            explains = {named, *(str(c) for c, other in self._faults.items() if other.part == alarm.part)}
            claim = Claim(str(subject), None, named, frozenset(explains), Diagnosis.of(alarm))
            self.claims.standing[claim.subject] = claim

    def diagnose(
        self,
        channel: str | None,
        found: Diagnosis,
        t: float,
        place: Mapping[str | None, Diagnosis],
        loosely: Collection[str | None],
        settling_s: float,
    ) -> list[Event]:
        """`place` has the present error of the other sensors on its cylinder or engine, for rule 8."""
        self._note(channel, found)
        if self._explaining(channel, t, settling_s):
            return self._show(channel, t, settling_s)
        others = {name: self._as_seen(name) for name in place if name != channel and name in self.sensors}
        fault = self.sensors[channel].fault
        departed = [
            n for n, other in others.items() if depart_together(fault, found.onset_s, other, n in loosely)
        ]
        if not departed:
            return self._show(channel, t, settling_s)
        self._note(channel, found.named(PLANT))
        for name in departed:
            self._note(name, replace(place[name], confidence=found.confidence).named(PLANT))
        events = self._show(channel, t, settling_s, [self._episode_of(name, t) for name in departed])
        together = [self._episode_of(channel, t)]
        return events + [event for name in departed for event in self._show(name, t, settling_s, together)]

    def review(
        self, channel: str | None, found: Diagnosis, t: float, is_evident: bool, settling_s: float
    ) -> list[Event]:
        """A standing diagnosis has been measured again. If it was held back, its alarm may now rise."""
        old, kind = self.sensors[channel], kind_of(self.sensors[channel].fault)
        may_be_real = kind.like_a_failure and not kind.unmistakable
        has_grown = found.fault == ABNORMAL and may_be_real and is_worse(found.error, old.error)
        if channel not in self._faults and found.error:  # it has no alarm yet, so none has given a worst size
            self.sensors[channel] = replace(old, size=None, error=found.error)
        if is_evident or kind.offset or old.fault == PLANT:  # an offset outlasts the verdicts that show it
            self._note(channel, found if has_grown else found.named(old.fault))
        return self._show(channel, t, settling_s)

    def acquit(self, channel: str | None, t: float) -> list[Event]:
        self.sensors.pop(channel, None)
        return self._ledger.clear((Slot.FAULT, channel), t)

    def accuse(self, new: Claim, channels: Collection[str], t: float, settling_s: float) -> list[Event]:
        """A track of these channels has found a part's trouble, or has measured it again."""
        claim = self.claims.take(new, channels, t, settling_s)
        if not claim or (
            claim.subject not in self._troubles
            and (self.claims.overruling(claim, t, settling_s) or self._rests_on_a_dead_sensor(claim))
        ):
            return []
        # A trouble is measured at every hop, and mostly nothing has changed since the last.
        before = self._standing()
        if self._at_rest.get(claim.subject) == before:
            return []
        events = self._show_claim(claim, t)
        if self._standing() == before:
            self._at_rest[claim.subject] = before
        return events

    def _rests_on_a_dead_sensor(self, claim: Claim) -> bool:
        """A reading that is already at its rail says nothing of the engine, and no sibling says the same."""
        alarm, is_alone = (
            self._faults.get(claim.channel),
            claim.cause.of_cylinder or claim.found.fault != PLANT,
        )
        return bool(
            alarm and is_alone and kind_of(alarm.fault).unmistakable and not kind_of(alarm.fault).noise
        )

    def _standing(self) -> tuple:
        """All that decides which alarms a claim has, once it has one."""
        return dict(self.sensors), dict(self.claims.standing), dict(self.claims.engines), self._ledger.open

    def _show_claim(self, claim: Claim, t: float) -> list[Event]:
        ledger, place = self._ledger, (Slot.TROUBLE, claim.subject)
        lesser = [other for other in self._shown if claim.overrules(other)]
        explained, passed = self._explained_by(claim, lesser)
        witnesses = [channel for channel in explained if self._is_witness(channel, claim)]
        if witnesses or any(self.sensors[channel].fault == PLANT for channel in explained):
            claim = self.claims.standing[claim.subject] = replace(
                claim, found=replace(claim.found, fault=PLANT)
            )
        related = [
            ledger.episode_at(place, t),
            *(self._troubles[other.subject].episode for other in lesser),
            *(self._faults[channel].episode for channel in explained if channel in self._faults),
            *(alarm.episode for alarm in passed),
            *(self._troubles[o.subject].episode for o in self._shown if o.engine == claim.engine == SHARED),
        ]
        # What gives way is cleared first, so that it is not updated only to be cleared.
        episode, events = min(filter(None, related), default=None), list[Event]()
        for other in lesser:
            events += ledger.clear((Slot.TROUBLE, other.subject), t, episode)
        for channel in explained:
            alarm = self._faults.get(channel)
            if alarm and not (channel in witnesses and alarm.cause == claim.found.cause):
                events += ledger.clear((Slot.FAULT, channel), t, episode)
        events += ledger.put(place, claim.channel, claim.found, t, related)
        return events + [event for channel in explained for event in self._show(channel, t, 0.0)]

    def _explained_by(self, claim: Claim, lesser: Collection[Claim]) -> tuple[list[str | None], list[Alarm]]:
        """The channels whose diagnoses it will explain once the `lesser` have given way, and the limits."""
        among = [
            other
            for subject, other in self.claims.standing.items()
            if other is claim or (subject in self._troubles and other not in lesser)
        ]
        channels = [
            channel
            for channel, found in self.sensors.items()
            if self.claims.explaining(among, channel, found) is claim
            and not self.is_on_hold(self._faults.get(channel))
        ]
        limits = self._limits.items()
        return channels, [a for c, a in limits if self.claims.explaining(among, c, Diagnosis.of(a)) is claim]

    def dismiss(self, subject: str, channels: Collection[str | None], t: float) -> list[Event]:
        """A track of these channels finds the part healthy."""
        claim, alarm = self.claims.standing.get(subject), self._troubles.get(subject)
        if not claim or claim.channel not in channels or self.is_on_hold(alarm):
            return []
        self.claims.end(subject, alarm.episode if alarm else None, t)
        witnesses = [
            channel
            for channel, other in self._faults.items()
            if (other.part, other.cause) == (claim.found.part, claim.found.cause)
        ]
        places = [*((Slot.FAULT, channel) for channel in witnesses), (Slot.TROUBLE, subject)]
        return [event for place in places for event in self._ledger.clear(place, t)]

    def episodes_behind(self, channel: str, excess: Diagnosis) -> list[int]:
        """Those of the open diagnoses that explain why the channel has passed a limit."""
        claim, fault = self.claims.explaining(self._shown, channel, excess), self._faults.get(channel)
        behind = [self._troubles[claim.subject].episode] if claim else []
        return behind + (
            [fault.episode] if fault and _are_one(fault.fault, fault.onset_s, excess.onset_s) else []
        )

    def troubles_of(self, channel: str | None) -> list[Alarm]:
        """Those that move it."""
        return [self._troubles[claim.subject] for claim in self._shown if channel in claim.explains]

    def states(self) -> dict[str | None, str]:
        """The fault of each channel that has a diagnosis. That of one which a part explains is the part's."""
        if not self.claims.standing:
            return {channel: alarm.fault for channel, alarm in self._faults.items()}
        explained = {channel: self._as_seen(channel).fault for channel in self.sensors}
        return explained | {
            alarm.channel: alarm.fault for alarm in (*self._faults.values(), *self._troubles.values())
        }

    def is_on_hold(self, alarm: Alarm | None) -> bool:
        """Whether the memory that could show its end has been lost since its episode began."""
        is_witness = alarm and alarm.cause and alarm is self._faults.get(alarm.channel)
        hold = self._holds.get(alarm.channel) if alarm and not is_witness else None
        return bool(alarm and hold and alarm.episode < hold.id)

    @property
    def _shown(self) -> list[Claim]:
        return [claim for subject, claim in self.claims.standing.items() if subject in self._troubles]

    def _note(self, channel: str | None, found: Diagnosis) -> None:
        if old := self.sensors.get(channel):
            found = found.named(old.fault) if keeps_its_name(old.fault, found.fault) else found
            if found.fault == old.fault:
                found = old.worsened_by(found)
            elif kind_of(found.fault).departure and found.fault in (PLANT, ABNORMAL):
                found = (
                    found
                    if is_worse(found.size, old.named(found.fault).size, 1.0)
                    else old.named(found.fault)
                )
            found = replace(found, onset_s=old.onset_s) if not kind_of(old.fault).noise else found
        self.sensors[channel] = found

    def _explaining(self, channel: str | None, t: float, settling_s: float) -> Claim | None:
        """A fault on hold stays in sight, since nothing could bring it back."""
        if self.is_on_hold(self._faults.get(channel)):
            return None
        found, claims = self.sensors[channel], self.claims
        if standing := claims.explaining(self._shown, channel, found):
            return standing
        return (
            None
            if channel in self._faults
            else claims.explaining(claims.recent(t, settling_s), channel, found)
        )

    def _as_seen(self, channel: str | None) -> Diagnosis:
        found = self.sensors[channel]
        claim = self.claims.explaining(self._shown, channel, found)
        return replace(found, fault=claim.found.fault) if claim else found

    def _episode_of(self, channel: str | None, t: float) -> int | None:
        claim = self.claims.explaining(self._shown, channel, self.sensors[channel])
        return self._ledger.episode_at((Slot.TROUBLE, claim.subject) if claim else (Slot.FAULT, channel), t)

    def _is_witness(self, channel: str | None, claim: Claim) -> bool:
        """Whether it is a cylinder's other probe, and has departed too."""
        has_departed = kind_of(self.sensors[channel].fault).departure
        return claim.cause.of_cylinder and channel != claim.channel and has_departed

    def _show(
        self, channel: str | None, t: float, settling_s: float, related: Collection[int | None] = ()
    ) -> list[Event]:
        """Give a sensor's diagnosis the alarm that it should have now, if any."""
        ledger, place, found = self._ledger, (Slot.FAULT, channel), self.sensors[channel]
        if claim := self._explaining(channel, t, settling_s):
            return self._give_way(str(channel), claim, t)
        if channel not in self._faults:
            ended = self.claims.explaining(self.claims.ended.values(), channel, found)
            if (
                ended and found.onset_s <= ended.ended_s + settling_s and ended.ended_s <= t
            ):  # it was held back
                is_its_trace = (
                    found.onset_s >= ended.found.onset_s - WELL_BEFORE_S and kind_of(found.fault).offset
                )
                found = found.named(ABNORMAL) if is_its_trace else replace(found, cause=None, part=None)
                self.sensors[channel], related = found, [*related, ended.episode]
        limit = self._limits.get(channel)
        with_limit = limit.episode if limit and _are_one(found.fault, found.onset_s, limit.onset_s) else None
        return ledger.put(place, channel, found, t, [ledger.episode_at(place, t), with_limit, *related])

    def _give_way(self, channel: str, claim: Claim, t: float) -> list[Event]:
        alarm, found, place = self._troubles.get(claim.subject), self.sensors[channel], (Slot.FAULT, channel)
        if not (alarm and not claim.episode and self._is_witness(channel, claim)):
            return self._ledger.clear(place, t, alarm.episode if alarm else None)
        if alarm.fault != PLANT:  # two probes cannot both be to blame
            return self.accuse(claim, (claim.channel,), t, math.inf)
        found = self.sensors[channel] = found.named(PLANT)
        summary = found.summary if found.cause == alarm.cause else ""
        summary = summary or summary_of_witness(channel, str(alarm.part), claim.cause.name, found)
        told = replace(found, cause=alarm.cause, part=alarm.part, summary=summary)
        return self._ledger.put(place, channel, told, t, [alarm.episode])


def _are_one(fault: str, onset_s: float, passed_s: float) -> bool:
    """Whether a channel's fault and its passing of a limit are one event."""
    return not kind_of(fault).noise or abs(passed_s - onset_s) <= WELL_BEFORE_S
