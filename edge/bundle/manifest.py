"""What a bundle says about itself."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ...stream.decoding import Number, checked_fields
from .airframe import Airframe
from .encoders import ENCODERS, Encoder, Gadf
from .fitted_part import FittedPart

# Format 2 has none of these keys or a fitted group's `stands_for`, and 1 no `aircraft` or `rate_power`.
_NEWEST_KEYS = ("of_parts", "succeeds", "optional", "least_rate_hz", "parts")
FORMAT_VERSION = 3


@dataclass(frozen=True)
class AlarmSettings:
    """How evidence becomes alarms; docs/alarms.md has the rules.

    Evidence is in nats. One verdict adds at most `step` of it, since overlapping windows are far
    from independent. `raise_at` has one level for each class (that of `normal` is unused), and
    `clear_at` is the evidence for health that ends an alarm. A model for any rate gives its
    levels and `onset_lag_s` as at 1 Hz. Faster windows have more chances to err, so each level grows as the
    rate to its `rate_power`.
    """

    raise_at: tuple[Number, ...]
    clear_at: Number
    step: Number
    min_confidence: Number
    onset_lag_s: tuple[Number, ...]
    rate_power: tuple[Number, ...] = ()

    def __post_init__(self) -> None:
        if not all(0 < level < math.inf for level in (*self.raise_at, self.clear_at, self.step)):
            raise ValueError("alarm levels must be finite and positive")
        if not (0 <= self.min_confidence < 1 and all(0 <= lag < math.inf for lag in self.onset_lag_s)):
            raise ValueError("min_confidence or an onset lag is out of range")
        powers = self.rate_power
        if len(powers) not in (0, len(self.raise_at)) or not all(0 <= power <= 1 for power in powers):
            raise ValueError("each alarm level needs a rate_power from 0 to 1")

    def levels(self, dt: float) -> tuple[float, ...]:
        """`raise_at`, for samples this far apart."""
        rate_hz, powers = min(max(1 / dt, 0.5), 1000), self.rate_power or (0,) * len(self.raise_at)
        return tuple(level * rate_hz**power for level, power in zip(self.raise_at, powers, strict=True))


@dataclass(frozen=True)
class OwnRuns:
    """The labelled runs that a user's model came from, and how they were read.

    `healthy` is their name for `normal`, and `passed_over` their numeric columns that are not signals.
    `seen` fingerprints the training and validation runs and their files, and `spared` the test runs.
    """

    healthy: str
    label: str | None
    run: str | None
    hold_out: str | None
    passed_over: tuple[str, ...]
    training: tuple[str, ...]
    validation: tuple[str, ...]
    test: tuple[str, ...]
    seen: tuple[str, ...]
    spared: tuple[str, ...]


@dataclass(frozen=True)
class Manifest:
    """Everything but the arrays. No `channels` and no `rate_hz` mean any channels at any rate.

    `hop` and `warmup` (the samples before the first verdict) count samples. `classes[0]` is `normal`.
    A `pooled` model multiplies its channels' probabilities into one verdict for the machine.
    A model that `fit` made has an `aircraft`, and takes those of its channels that a source has.
    A model `of_parts` judges the parts that it finds among any channels, and its classes are causes.
    One that has been fitted judges its own `parts` instead, and names the first one's constants "0.name".
    `succeeds` are the fingerprints of earlier models, whose saved memory this one takes over. Their lanes
    are its first ones. A source may lack the `optional` channels, and one as slow as `least_rate_hz` has
    its rows repeated.
    """

    name: str
    channels: tuple[str, ...]
    units: tuple[str, ...]
    rate_hz: Number | None
    hop: int
    warmup: int
    conditioner: str
    encoder: Encoder
    classes: tuple[str, ...]
    alarms: AlarmSettings
    command: str = ""
    seed: int = 0
    scores: dict[str, Any] = field(default_factory=dict)
    pooled: bool = False
    own_runs: OwnRuns | None = None
    aircraft: Airframe | None = None
    of_parts: bool = False
    succeeds: tuple[int, ...] = ()
    optional: tuple[str, ...] = ()
    least_rate_hz: Number | None = None
    parts: tuple[FittedPart, ...] = ()

    def __post_init__(self) -> None:
        if self.aircraft:  # it began as a copy of another's manifest, and is not that one's successor
            object.__setattr__(self, "succeeds", ())
        if len(self.units) != len(self.channels):
            raise ValueError("there must be one unit for each channel")
        if self.rate_hz is not None and not 0 < self.rate_hz < math.inf:
            raise ValueError("rate_hz must be finite and positive")
        if self.least_rate_hz is not None and not 1 <= self.least_rate_hz <= (self.rate_hz or 0):
            raise ValueError("least_rate_hz must lie between 1 and rate_hz")
        if not all(0 < n <= self.encoder.span for n in (self.hop, self.warmup)):
            raise ValueError("hop and warmup must be whole samples within the window")
        if self.hop % self.encoder.stride:
            raise ValueError("hop must be whole segments")
        if not len(self.alarms.raise_at) == len(self.alarms.onset_lag_s) == len(self.classes) > 1:
            raise ValueError("there must be one alarm level and onset lag for each class")

    @property
    def fixed_rate_hz(self) -> float:
        """The rate, for a conditioner that cannot do without one."""
        if self.rate_hz is None:
            raise ValueError(f"the {self.conditioner} conditioner needs a rate")
        return self.rate_hz

    def part_of(self, channels: Sequence[str]) -> int:
        """The number of the fitted part whose channels these are, in its order."""
        places = list(range(len(channels)))
        is_it = [
            len(part.channels) == len(places) and list(part.find(channels).values()) == places
            for part in self.parts
        ]
        return is_it.index(True)

    def lag_scale(self, dt: float) -> float:
        """What the onset lags are multiplied by, for samples this far apart."""
        return dt if self.rate_hz is None else 1.0

    def subjects(self, channels: tuple[str, ...]) -> tuple[str | None, ...]:
        """What each verdict is about: a channel, or None for the machine as a whole."""
        return (None,) if self.pooled or isinstance(self.encoder, Gadf) else channels

    def to_json(self) -> dict[str, Any]:
        """In the oldest format that holds it, so that a board with an earlier release can run it too."""
        fields = asdict(self)
        fields["encoder"] = {"kind": self.encoder.kind, **fields["encoder"]}
        groups = fields["aircraft"]["groups"] if self.aircraft else ()
        for group in (group for group in groups if not group["stands_for"]):
            del group["stands_for"]
        for key in (key for key in _NEWEST_KEYS if not fields[key]):
            del fields[key]
        is_new = any(key in fields for key in _NEWEST_KEYS) or any("stands_for" in group for group in groups)
        return {"format": FORMAT_VERSION if is_new else 2, **fields}

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> "Manifest":
        """Raises KeyError or ValueError for a document that is not a manifest."""
        document = {key: value for key, value in document.items() if key != "format"}
        fields = checked_fields(cls, document, "manifest", encoder=dict, alarms=dict, own_runs=dict | None)
        encoder = ENCODERS[fields["encoder"].pop("kind")]
        for key, kind in (("encoder", encoder), ("alarms", AlarmSettings), ("own_runs", OwnRuns)):
            if fields.get(key) is not None:
                fields[key] = kind(**checked_fields(kind, fields[key], f"manifest.{key}"))
        return cls(**fields)
