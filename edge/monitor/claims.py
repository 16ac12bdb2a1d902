"""What the models of parts say now or said last, and which other findings that explains."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from ...stream.channels.layout import SHARED
from ..events import Size
from ..faults import LEVELS, PLANT, POWER_LOSS, SERVO, WARNING, Cause, cause_of, kind_of
from .diagnosis import Diagnosis, is_worse

WELL_BEFORE_S = 300.0  # between two onsets; a slow trouble is dated no better


@dataclass(frozen=True)
class Claim:
    """A part's trouble. Its fields are a stored format.

    `engine` is None until the model has spoken again of an alarm that was resumed without its memory.
    `came_first` says that no loss of its engine's power stood when it was found. `episode` and `ended_s`
    are given when it ends.
    """

    subject: str
    engine: int | None
    channel: str
    explains: frozenset[str]
    found: Diagnosis
    came_first: bool = True
    episode: int = 0
    ended_s: float = 0.0

    @property
    def cause(self) -> Cause:
        return cause_of(self.found.cause or "")

    def covers(
        self, engine: int, cause: str | None, fault: str, size: Size | None, explains: frozenset[str]
    ) -> bool:
        """Whether such a finding would add nothing to it."""
        is_same = (engine, cause) == (self.engine, self.found.cause) and self.found.fault in (fault, PLANT)
        return is_same and explains <= self.explains and not is_worse(size, self.found.size, 1.0)

    def overrules(self, other: "Claim") -> bool:
        """An engine that loses its power reads as if every other part of it had failed.

        One that loses its oil heats what is left. A surface whose twin is in trouble has nothing to follow.
        """
        if self.subject.endswith(SERVO):
            own, theirs = (LEVELS.index(c.cause.level) + (not c.found.cause) for c in (self, other))
            return other.subject != self.subject and other.channel in self.explains and own <= theirs
        is_loss = self.found.cause == POWER_LOSS and other.subject != self.subject
        is_its_own = self.engine is not None and other.engine in (self.engine, SHARED)
        is_its_heat = (
            self.found.cause == "oil_loss"
            and other.subject != self.subject
            and other.channel in self.explains
        )
        is_earlier = other.came_first or other.found.onset_s < self.found.onset_s - WELL_BEFORE_S
        return is_its_heat or (is_loss and is_its_own and not (other.cause.worsens and is_earlier))

    def could_cause(self, found: Diagnosis) -> bool:
        """On a channel that it explains. An offset may be a trouble's first sign, however early it came."""
        kind, later_s = kind_of(found.fault), found.onset_s - self.found.onset_s
        if kind.offset or not kind.repair:
            return True
        if kind.noise:
            return later_s >= -WELL_BEFORE_S
        # No trouble reads as a broken wire, and a mild one does not go on to read as a dead probe.
        is_in_time = later_s <= WELL_BEFORE_S or self.cause.level == WARNING
        return kind.like_a_failure and later_s >= -WELL_BEFORE_S and is_in_time


class Claims:
    """By subject. `engines` has the engine of each channel that is known to belong to one."""

    def __init__(self) -> None:
        self.standing: dict[str, Claim] = {}
        self.ended: dict[str, Claim] = {}
        self.engines: Mapping[str | None, int] = {}

    def take(self, new: Claim, channels: Collection[str], t: float, settling_s: float) -> Claim | None:
        """From a track of these channels. None if another rate group's claim on the part is as urgent."""
        old = self.standing.get(new.subject)
        is_another_groups = old and old.channel not in channels
        if old and is_another_groups and LEVELS.index(old.cause.level) <= LEVELS.index(new.cause.level):
            return None
        if new is old:
            return old
        if old and old.cause == new.cause:
            fault = PLANT if PLANT in (old.found.fault, new.found.fault) else old.found.fault
            found = replace(old.found.worsened_by(new.found), fault=fault)
            new = replace(old, engine=new.engine, explains=old.explains | new.explains, found=found)
        else:
            new = replace(new, came_first=not self.overruling(replace(new, came_first=False), t, settling_s))
            new = replace(new, explains=new.explains | old.explains) if old else new
        self.standing[new.subject] = new
        return new

    def end(self, subject: str, episode: int | None, t: float) -> None:
        """One that had no alarm, and so no episode, explains nothing afterwards."""
        if (claim := self.standing.pop(subject, None)) and episode:
            self.ended[subject] = replace(claim, episode=episode, ended_s=t)

    def recent(self, t: float, settling_s: float) -> list[Claim]:
        """Those that ended too short a time ago for a model that takes this long to have seen it."""
        return [claim for claim in self.ended.values() if abs(t - claim.ended_s) <= settling_s]

    def overruling(self, claim: Claim, t: float, settling_s: float) -> Claim | None:
        others = (*self.standing.values(), *self.recent(t, settling_s))
        return next((other for other in others if other.overrules(claim)), None)

    def explaining(self, among: Collection[Claim], channel: str | None, found: Diagnosis) -> Claim | None:
        """The claim that accounts for what was found on the channel; of several, the most urgent."""
        fitting = [
            claim
            for claim in among
            if (channel in claim.explains or self._is_of_lost_engine(channel, claim))
            and claim.could_cause(found)
        ]
        return min(
            fitting, key=lambda c: (c.found.cause != POWER_LOSS, LEVELS.index(c.cause.level)), default=None
        )

    def _is_of_lost_engine(self, channel: str | None, claim: Claim) -> bool:
        return claim.found.cause == POWER_LOSS and self.engines.get(channel, SHARED) == claim.engine
