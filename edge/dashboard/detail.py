"""One source's channels, and the live chart and picture of one of them."""

from collections.abc import Iterable

import numpy as np

from ..daemon.health import SourceHealth
from ..flights.images import images_of
from ..store.database import Record
from ..words import share
from .cards import Known
from .companions import GroupHeading
from .history import GroupHistory, History
from .lookout import Lookout
from .plots import Json, band_of, charts_of, label_and_unit, numbers

_MAX_IMAGES, _MAX_BANDS = 16, 100
_CHART_COLUMNS, _SPARK_COLUMNS = 600, 60


def detail_of(lookout: Lookout, name: str, source: SourceHealth, channel: str | None, known: Known) -> Json:
    history = lookout.histories.get(name) or History()
    groups = [(group, GroupHeading(group.channels, group.units, known)) for group in history.groups.values()]
    names = tuple(status.channel for status in source.channels)
    units = dict(zip(names, GroupHeading(names, None, known).units, strict=True))
    latest, charts = dict[str, Json](), list[Json]()
    for group, heading in groups:
        units |= zip(heading.channels, heading.units, strict=True)
        latest |= _sparks(group)
        if channel and channel in group.channels:
            listed = (record for entry in lookout.alarms.entries for record in entry.records)
            records = history.records | {r.alarm.id: r for r in listed if r.alarm.source == name}
            charts = _charts(group, heading, channel, records.values())
    sight = lookout.sights.get((name, channel or ""))
    images = images_of(sight) if sight else ()
    rows = []
    for status in source.channels:
        label, unit = label_and_unit(status.channel, units[status.channel])
        row = {"label": label, "unit": unit, "checked": share(status.checked), "reason": status.reason}
        rows.append(row | latest.get(status.channel, {}))
    return {
        "source": name,
        "channel": channel,
        "finished": source.has_finished,
        "models": list(dict.fromkeys(status.model for status in source.channels)),
        "channels": rows,
        "charts": charts,
        "encoding": sight and sight.kind,
        "images": [(image.title, image.data_uri) for image in images[:_MAX_IMAGES]],
    }


def _sparks(group: GroupHistory) -> dict[str, Json]:
    """Each channel's latest value, and its recent extremes in turn."""
    drawn, newest = group.envelope(_SPARK_COLUMNS), group.pieces[-1]
    with np.errstate(all="ignore"):  # a reading may be infinite
        _, lines = drawn.as_line()
        values = numbers(newest.low[-1] / 2 + newest.high[-1] / 2)
    return {
        name: {"value": value, "spark": numbers(line)}
        for name, value, line in zip(group.channels, values, lines.T, strict=True)
    }


def _charts(
    group: GroupHistory, heading: GroupHeading, channel: str, records: Iterable[Record]
) -> list[Json]:
    columns, shift_s = heading.beside(channel), group.shift_s
    drawn = group.envelope(_CHART_COLUMNS, columns)
    alarms = [r.alarm for r in records if r.alarm.channel in (channel, None) and group.is_run_of(r)]
    bands = [band_of(alarm, shift_s) for alarm in alarms[-_MAX_BANDS:]]
    charts = charts_of(heading, columns, drawn, group.expected(columns[0]), shift_s)
    return [chart | {"bands": bands} for chart in charts]
