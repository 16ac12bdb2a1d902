"""Everything that can be told of one source, and the alarms that come of it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from ..conditioners.protocol import Doubt
from ..events import Alarm, Event
from ..faults import ADVISORY, NO_DATA, POWER_LOSS, UNCHECKED, kind_of
from .blame import Blame
from .claims import Claim
from .diagnosis import Diagnosis
from .ledger import HEALTH_UNKNOWN, OUT_OF_STEP_S, Ending, Ledger, Slot, is_hold
from .outages import LAPSE_REASONS
from .summaries import summary_of_dropouts

__all__ = ["Diagnosis", "Episodes", "is_hold"]


class _Remembered(msgspec.Struct):
    """What the open alarms do not say. Each diagnosis and claim comes with whether it had an alarm."""

    sensors: list[tuple[str | None, Diagnosis, bool]]
    claims: list[tuple[Claim, bool]]
    ended_claims: list[Claim]
    endings: list[Ending]
    kin: dict[str, str]
    outlasting: list[str | None]


class Episodes:
    """A channel has at most one diagnosis and, apart from it, one alarm of each other kind.

    Those are `no_data`, `limit`, a recorder's dropouts, and `unchecked` for a lapse in its checking or for a
    hold on its diagnosis. `troubles` are the parts' alarms, by the subjects of their rows.
    """

    def __init__(self, source: str, ids: Iterator[int], resume: Sequence[Alarm] = ()) -> None:
        self._ledger = Ledger(source, ids, resume)
        self.blame, standing = Blame(self._ledger), self._ledger.standing
        self.faults, self.troubles, self.limits = (
            standing[s] for s in (Slot.FAULT, Slot.TROUBLE, Slot.LIMIT)
        )
        self.silences, self.lapses, self._holds = (standing[s] for s in (Slot.SILENCE, Slot.LAPSE, Slot.HOLD))
        self.dropouts, self._kin = standing[Slot.DROPOUTS], dict[str, str]()
        self._outlasting: set[str | None] = set()  # channels whose last review found spikes and no dropouts

    @property
    def open(self) -> list[Alarm]:
        return self._ledger.open

    @property
    def has_diagnosis(self) -> bool:
        return bool(self.blame.sensors or self.blame.claims.standing)

    def states(self) -> dict[str | None, str]:
        """For each channel in alarm, the fault that says most."""
        lesser = {c: a.fault for alarms in (self.dropouts, self.lapses) for c, a in alarms.items()}
        return lesser | {c: a.fault for c, a in self.limits.items()} | self.blame.states()

    def diagnose(
        self,
        channel: str | None,
        found: Diagnosis | None,
        t: float,
        place: Mapping[str | None, Diagnosis] | None = None,
        loosely: Collection[str | None] = (),
        settling_s: float = 0.0,
    ) -> list[Event]:
        """The channel has a new diagnosis, or None for health.

        `place` has the present error of the other sensors on its cylinder or engine. When one of them has
        departed too, the machine did it. Those that are `loosely` tied to it count only if they left with it.
        """
        self._outlasting.discard(channel)
        if self.blame.is_on_hold(self.faults.get(channel)) and (found is None or kind_of(found.fault).noise):
            return []  # both say that its level is right, which cannot be known
        if found is None:
            return self.blame.acquit(channel, t)
        return self.blame.diagnose(channel, found, t, place or {}, loosely, settling_s)

    def review(
        self, channel: str | None, found: Diagnosis, t: float, is_evident: bool, settling_s: float = 0.0
    ) -> list[Event]:
        """Its fault has been measured again, and `is_evident` if the latest verdict still shows it."""
        if channel in self.blame.sensors:
            return self.blame.review(channel, found, t, is_evident, settling_s)
        # It was taken for the recorder's dropouts, which the lanes remember a little longer than the window.
        has_outlasted = is_evident and channel in self._outlasting
        (self._outlasting.add if is_evident else self._outlasting.discard)(channel)
        return self.diagnose(channel, found, t, settling_s=settling_s) if has_outlasted else []

    def drop_out(self, channel: str, found: Diagnosis, t: float) -> list[Event]:
        """The recorder has lost samples of the channel. All that it loses is one advisory episode."""
        self._outlasting.discard(channel)
        found = replace(found, level=ADVISORY, summary=summary_of_dropouts(channel, found))
        if alarm := self.dropouts.get(channel):
            found = replace(Diagnosis.of(alarm).worsened_by(found), level=ADVISORY)
        related = [alarm.episode for alarm in self.dropouts.values()]
        return self._ledger.put((Slot.DROPOUTS, channel), channel, found, t, related)

    def calm(self, channel: str | None, t: float) -> list[Event]:
        """The channel has long been healthy, or its flight is over."""
        return self._ledger.clear((Slot.DROPOUTS, channel), t)

    def exceed(self, channel: str, excess: Diagnosis, t: float, kin: str = "") -> list[Event]:
        """The channel has passed a limit, or by more. Those of one `kin` that overlap are one event."""
        self._kin[channel] = kin
        related = [
            self._ledger.episode_at((Slot.LIMIT, channel), t),
            *(alarm.episode for c, alarm in self.limits.items() if kin and self._kin.get(str(c)) == kin),
            *self.blame.episodes_behind(channel, excess),
        ]
        return self._ledger.put((Slot.LIMIT, channel), channel, excess, t, related)

    def relent(self, channel: str, t: float, final: Diagnosis | None = None) -> list[Event]:
        """It is within its limits again. The cleared alarm carries what is `final`."""
        if final and channel in self.limits:
            self._ledger.put((Slot.LIMIT, channel), channel, final, t)
        self._kin.pop(channel, None)
        return self._ledger.clear((Slot.LIMIT, channel), t)

    def lose(self, channel: str, onset_s: float, t: float) -> list[Event]:
        return self._begin_outage(Slot.SILENCE, channel, Diagnosis(NO_DATA, onset_s, 1.0), t)

    def regain(self, channel: str | None, t: float) -> list[Event]:
        return self._ledger.clear((Slot.SILENCE, channel), t)

    def lapse(self, channel: str | None, onset_s: float, t: float, reason: str) -> list[Event]:
        """Gauges that a trouble has driven to a new level may come to rest there without freezing.

        Dead sensors read like a loss of power, so beside that their alarm is raised, in its episode.
        """
        found = Diagnosis(UNCHECKED, onset_s, 1.0, reason=reason)
        troubles = self.blame.troubles_of(channel) if reason == LAPSE_REASONS[Doubt.FROZEN] else []
        if not troubles:
            return self._begin_outage(Slot.LAPSE, channel, found, t)
        losses = [alarm.episode for alarm in troubles if alarm.cause == POWER_LOSS]
        return self._ledger.put((Slot.LAPSE, channel), channel, found, t, losses) if losses else []

    def resume(self, channel: str | None, t: float) -> list[Event]:
        return self._ledger.clear((Slot.LAPSE, channel), t)

    def _begin_outage(self, slot: Slot, channel: str | None, found: Diagnosis, t: float) -> list[Event]:
        """Channels that stop together are one event."""
        standing = self._ledger.standing[slot]
        if channel in standing:
            return []
        together = (a for a in reversed(standing.values()) if abs(a.onset_s - found.onset_s) <= OUT_OF_STEP_S)
        episode = next((alarm.episode for alarm in together), self._ledger.episode_at((slot, channel), t))
        return self._ledger.put((slot, channel), channel, found, t, [episode])

    def hold(self, channel: str | None, t: float) -> list[Event]:
        """Its faulty readings may now be learned as healthy, so they must not clear its fault."""
        alarm = self.faults.get(channel)
        return self._hold(channel, t) if alarm and not alarm.cause and kind_of(alarm.fault).departure else []

    def hold_parts(
        self, subjects: Collection[str | None], channels: Collection[str], t: float
    ) -> list[Event]:
        """The same for those parts' troubles that show on these channels."""
        shown = (alarm.channel for subject, alarm in self.troubles.items() if subject in subjects)
        return [event for channel in shown if channel in channels for event in self._hold(channel, t)]

    def _hold(self, channel: str | None, t: float) -> list[Event]:
        """A hold is an episode of its own, since to acknowledge it says that the fault has been put right."""
        found = Diagnosis(UNCHECKED, t, 1.0, reason=HEALTH_UNKNOWN)
        return [] if channel in self._holds else self._ledger.put((Slot.HOLD, channel), channel, found, t)

    def release(self, channel: str | None, t: float) -> list[Event]:
        """End a hold, and with it the diagnosis that nothing could clear."""
        events = self._ledger.clear((Slot.HOLD, channel), t)
        return events + self._give_up(channel, t) if events else []

    def _give_up(self, channel: str | None, t: float) -> list[Event]:
        claims, events = self.blame.claims, self.blame.acquit(channel, t)
        for subject in list(claims.standing):
            events += self.blame.dismiss(subject, (channel,), t)
        claims.ended = {subject: claim for subject, claim in claims.ended.items() if claim.channel != channel}
        return events

    def close(self, channel: str | None, t: float) -> list[Event]:
        """Give up all the channel's alarms."""
        self._kin.pop(str(channel), None)
        slots = (Slot.SILENCE, Slot.LAPSE, Slot.HOLD, Slot.DROPOUTS, Slot.LIMIT)
        events = [event for slot in slots for event in self._ledger.clear((slot, channel), t)]
        return events + self._give_up(channel, t)

    def start_over(self) -> None:
        """Another run begins, whose troubles are not those of the last come back."""
        self._ledger.endings, self.blame.claims.ended = [], {}

    def remember(self) -> Any:
        sensors, claims = self.blame.sensors, self.blame.claims
        remembered = _Remembered(
            [(channel, found, channel in self.faults) for channel, found in sensors.items()],
            [(claim, subject in self.troubles) for subject, claim in claims.standing.items()],
            list(claims.ended.values()),
            self._ledger.endings,
            self._kin,
            sorted(self._outlasting, key=str),
        )
        return msgspec.to_builtins(remembered, order="deterministic")

    def recall(self, saved: Any) -> None:
        """The open alarms prevail, being newer. Raises a ValueError for what `remember` did not give."""
        old, blame, claims = msgspec.convert(saved, _Remembered), self.blame, self.blame.claims
        sensors, standing = dict[str | None, Diagnosis](), dict[str, Claim]()
        for channel, found, had_alarm in old.sensors:
            if alarm := self.faults.get(channel):
                sensors[channel] = found if alarm.cause else Diagnosis.of(alarm, found)
            elif not had_alarm:
                sensors[channel] = found
        for claim, had_alarm in old.claims:
            if alarm := self.troubles.get(claim.subject):
                standing[claim.subject] = replace(
                    claim, channel=str(alarm.channel), found=Diagnosis.of(alarm)
                )
            elif not had_alarm:
                standing[claim.subject] = claim
        blame.sensors = sensors | {c: found for c, found in blame.sensors.items() if c not in sensors}
        claims.standing = standing | {s: claim for s, claim in claims.standing.items() if s not in standing}
        claims.ended = {claim.subject: claim for claim in old.ended_claims}
        self._ledger.endings, self._kin, self._outlasting = old.endings, old.kin, set(old.outlasting)
