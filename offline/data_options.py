"""How to read DATA, and which method to learn it with."""

from dataclasses import dataclass, fields
from pathlib import Path

from ..stream.errors import InputError

METHODS = ("gadf", "pgse")


@dataclass(frozen=True)
class DataOptions:
    """`flights` is for `generic`; the rest are for labelled runs, and None is the default of each.

    `run` and `channels` are lists with commas, and `hold_out` is COLUMN=VALUE. `window` is in seconds.
    """

    flights: Path | None = None
    method: str | None = None
    window: float | None = None
    label: str | None = None
    run: str | None = None
    channels: str | None = None
    healthy: str | None = None
    hold_out: str | None = None

    def __post_init__(self) -> None:
        if self.method not in (None, *METHODS):
            raise InputError(f"--method {self.method}: the methods are {' and '.join(METHODS)}")
        if self.window is not None and not 0 < self.window < 1e9:
            raise InputError(f"--window {self.window}: give a number of seconds above 0")
        if self.hold_out is not None and not all(part.strip() for part in self.hold_out.partition("=")):
            raise InputError(f"--hold-out {self.hold_out}: give COLUMN=VALUE, such as load=40")

    @property
    def left_out(self) -> str | None:
        """For `generic`, the aircraft type that `hold_out` names."""
        return self.hold_out and self.hold_out.casefold().removeprefix("type=")

    def words(self) -> list[str]:
        """As typed on the command line, without this machine's folders."""
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        return [
            word
            for name, value in given.items()
            if value is not None
            for word in (f"--{name.replace('_', '-')}", "DIR" if isinstance(value, Path) else str(value))
        ]
