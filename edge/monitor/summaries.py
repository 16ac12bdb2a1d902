"""An alarm's one plain sentence."""

import math
import re

from ..faults import cause_of, kind_of, meaning_of
from ..words import capital, figure, label_of
from .diagnosis import Diagnosis


def summary_of(channel: str | None, found: Diagnosis) -> str:
    """For a channel's or a machine's own fault."""
    name, size, wording = label_of(channel), found.size, kind_of(found.fault).wording
    if found.reason:
        return f"{name} is no longer checked: {found.reason}."
    if channel is not None and wording and size and math.isfinite(found.reading):
        return wording.format(
            name=name,
            reading=figure(found.reading, found.unit),
            size=figure(abs(size.value), found.unit),
            side="above" if size.value > 0 else "below",
            way="up" if size.value > 0 else "down",
        )
    meaning = meaning_of(found.fault) + (f" ({figure(size.value, size.unit)})" if size else "")
    return f"{capital(meaning)}." if channel is None else f"{name}: {meaning}."


def summary_of_own_class(channel: str | None, name: str) -> str:
    return f"The signals{f' of {label_of(channel)}' if channel else ''} match your runs labelled {name}."


def summary_of_dropouts(channel: str, found: Diagnosis) -> str:
    reading = figure(found.reading, found.unit)
    return f"The recorder drops samples of {label_of(channel)}, which then reads {reading} for an instant."


def summary_of_part(
    part: str, cause: str, measures: str, values: tuple[float, float, float], unit: str
) -> str:
    """`values` are the usual reading, the present one and the size."""
    usual, reading, size = values
    if not all(map(math.isfinite, values)):
        return f"{_headline(part, cause)}."
    if wording := cause_of(cause).wording:
        figures = {
            "reading": figure(reading, unit),
            "usual": figure(usual, unit),
            "size": figure(abs(size), unit),
        }
        told = wording.format(name=label_of(measures), more="more" if size > 0 else "less", **figures)
        return f"{_headline(part, cause)}: {told}."
    if cause_of(cause).swings:
        change = f"swings by {figure(abs(size), unit)} about {figure(usual, unit)}"
    elif abs(size) < 0.01 * abs(reading):  # it was so when the log began
        change = f"reads {figure(reading, unit)}"
    elif cause_of(cause).by_setting:
        side = "above" if size > 0 else "below"
        change = f"reads {figure(reading, unit)}, {figure(abs(size), unit)} {side} its usual at that power"
    else:
        change = f"{'rose' if reading > usual else 'fell'} from {figure(usual)} to {figure(reading, unit)}"
    return f"{_headline(part, cause)}: its {measures} {change}."


def summary_of_witness(channel: str, part: str, cause: str, found: Diagnosis) -> str:
    """For another probe of a part whose trouble has an alarm already."""
    if not (found.error and math.isfinite(found.reading)):
        return f"{_headline(part, cause)}: {label_of(channel)} shows it too."
    apart = f"{figure(abs(found.error.value), found.unit)} {'above' if found.error.value > 0 else 'below'}"
    reading = figure(found.reading, found.unit)
    return f"{_headline(part, cause)}: {label_of(channel)} reads {reading}, {apart} its expected value."


def _headline(part: str, cause: str) -> str:
    return f"{capital(part) if re.search(r'[0-9]', part) else f'The {part}'} {cause_of(cause).headline}"
