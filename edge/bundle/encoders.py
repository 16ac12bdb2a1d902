"""How a model turns ring rows into network inputs: the settings and the shapes they imply."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from ...stream.decoding import Number

MAX_SPAN = 1 << 16  # samples; eleven minutes at 100 Hz


@dataclass(frozen=True)
class Gadf:
    """One network row for each window of a ring that is `lanes` wide.

    `signal` is the window itself, lanes × window. `image` is the GADF of the first `len(low)` lanes,
    each `size` × `size`. With `fixed` scaling lane i goes from [low[i], high[i]] to [0, 1], clipped;
    with `window` scaling (the paper's) from its own minimum and maximum.
    """

    kind: ClassVar[str] = "gadf"
    window: int
    lanes: int
    size: int
    low: tuple[Number, ...]
    high: tuple[Number, ...]
    scaling: Literal["fixed", "window"] = "fixed"

    def __post_init__(self) -> None:
        if not (0 < self.size <= self.window <= MAX_SPAN and 0 < len(self.low) <= self.lanes):
            raise ValueError("GADF sizes are out of range")
        if not all(low < high for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError("each GADF range needs low < high")

    @property
    def span(self) -> int:
        """The ring rows that one window reads."""
        return self.window

    @property
    def stride(self) -> int:
        """Windows of one ring end a multiple of this many rows apart."""
        return 1

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {"signal": (self.lanes, self.window), "image": (len(self.low), self.size, self.size)}

    def rows(self, width: int) -> int:
        """Network rows for each window of a ring this wide."""
        return 1


@dataclass(frozen=True)
class PgseMap:
    """One network row for each channel. Lane l of channel c is ring column `l * channels + c`.

    Lane 0 is the signal and lane 1 its residual, both in units of noise; the rest are context.
    `map` is 3 × scales × segments: asinh(p) and −5 q ln q of the signal, and asinh(p) of the residual.
    `trend` is lanes × segments, from the segment means m: asinh(m − the window's median m) of the
    signal, asinh(m) of the residual, and m itself of each context lane.
    """

    kind: ClassVar[str] = "pgse_map"
    segment: int
    segments: int
    scales: int
    lanes: int

    def __post_init__(self) -> None:
        sizes_fit = self.segment > 0 and self.segments > 0 and 0 < self.scales <= 12
        if not (sizes_fit and self.lanes >= 2 and self.span <= MAX_SPAN):
            raise ValueError("PGSE map sizes are out of range")

    @property
    def window(self) -> int:
        return self.segment * self.segments

    @property
    def span(self) -> int:
        """The window, and before it the history that the largest scale looks back over."""
        return self.window + 2**self.scales - 1

    @property
    def stride(self) -> int:
        return self.segment

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {"map": (3, self.scales, self.segments), "trend": (self.lanes, self.segments)}

    def rows(self, width: int) -> int:
        return width // self.lanes


Encoder = Gadf | PgseMap
ENCODERS: dict[str, type[Encoder]] = {encoder.kind: encoder for encoder in (Gadf, PgseMap)}
