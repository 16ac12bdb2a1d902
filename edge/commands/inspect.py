"""`aeromon inspect`: what is in a log or a bundle."""

import json
import zipfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ...stream.errors import InputError
from ..words import elapsed, listed, printable
from .options import ConfigFile, FlightNumber

if TYPE_CHECKING:
    from ...stream.log import Log
    from ...stream.readers.detect import LogFile

_TAKEN_FOR = ("role", "stands_for", "quantity", "engine", "cylinder")
_GAPS_SHOWN = 10
_ITEMS_SHOWN = 64  # of a list in a manifest; `--json` has them all


def inspect(
    file: Annotated[
        str,
        Argument(metavar="FILE", help="A log, a folder of recordings, a bundle, or eha, engine or generic."),
    ],
    as_json: Annotated[
        bool, Option("--json", help="One object; one a line for a recording's sources.")
    ] = False,
    source: Annotated[str | None, Option(metavar="NAME", help="Of a recording, only this source.")] = None,
    flight: FlightNumber = None,
    config: ConfigFile = None,
) -> None:
    """Show a log's flights, channels, units, rates and gaps, or a bundle's manifest."""
    from ...stream.readers.detect import LogFile, read_recordings
    from ..batch.folders import is_recording, listing_of
    from ..bundle import SHIPPED, load_bundle
    from ..config import load_config

    def show(summary: dict[str, Any], lines: Callable[[dict[str, Any]], list[str]]) -> None:
        print(json.dumps(summary) if as_json else "\n".join(map(printable, lines(summary))))

    if file in SHIPPED or _is_bundle(Path(file)):
        show(load_bundle(file).manifest.to_json(), _manifest_lines)
    elif recordings := list(filter(is_recording, listing_of([file]).files)):
        for found in read_recordings(recordings, source):
            if isinstance(found, InputError):
                raise found
            show(summarise_log(found), _log_lines)
    elif source is not None:
        raise InputError(f"{file}: not a daemon's recording, so it has no --source to choose")
    else:
        show(summarise_file(LogFile.open(file, load_config(config).corrections), flight), _log_lines)


def summarise_file(file: "LogFile", flight: int | None = None) -> dict[str, Any]:
    """The object that `--json` prints. Its channels and groups add up all the `flights` that it lists."""
    from ...stream.log import starts_of

    times, flights = [], []
    for log in file.logs(["*"], flight):
        times.append((log.started, log.duration_s))
        flights.append(summarise_log(log))
    starts, channels, groups = starts_of(times), dict[str, dict[str, Any]](), dict[float, dict[str, Any]]()
    for start_s, summary in zip(starts, flights, strict=True):
        for channel in summary["channels"]:
            total = channels.setdefault(channel["name"], channel | {"samples": 0, "missing": 0})
            total |= {key: total[key] + channel[key] for key in ("samples", "missing")}
            total["monitored"] |= channel["monitored"]
        for group in summary["groups"]:
            total = groups.setdefault(group["rate_hz"], group | {"rows": 0, "gaps": []})
            total["rows"] += group["rows"]
            total["gaps"] += [{key: time + start_s for key, time in gap.items()} for gap in group["gaps"]]
    return flights[0] | {
        "duration_s": round(starts[-1] + flights[-1]["duration_s"], 9),
        "channels": list(channels.values()),
        "groups": list(groups.values()),
        "notes": _notes(flights),
        "unread": {name: why for f in flights for name, why in f["unread"].items() if name not in channels},
        "flights": flights,
    }


def _notes(flights: list[dict[str, Any]]) -> list[str]:
    """One that is not of every flight says which it is of."""
    numbers: dict[str, list[str]] = defaultdict(list)
    for flight in flights:
        for note in flight["notes"]:
            numbers[note].append(str(flight["flight"]))
    return [
        note
        if len(own) == len(flights)
        else f"Flight{'s' * (len(own) > 1)} {listed(own, _GAPS_SHOWN)}: {note}"
        for note, own in numbers.items()
    ]


def summarise_log(log: "Log") -> dict[str, Any]:
    """One flight of it. A channel's `missing` counts NaN rows, not those within gaps."""
    import numpy as np

    from ...stream.channels.corrections import Role
    from ...stream.readers.columns import ColumnMeaning
    from ...stream.readers.tables.clock import pieces

    channels, groups = [], []
    monitored = set(log.monitored)
    for dt, names in sorted({(block.dt, block.channels) for block in log.blocks}):
        blocks = [block for block in log.blocks if (block.dt, block.channels) == (dt, names)]
        rate_hz = round(1 / dt, 9)
        rows = sum(block.rows for block in blocks)
        parts = (block.data[piece] for block in blocks for piece in pieces(block.rows))
        missing = np.sum([np.isnan(part).sum(axis=0) for part in parts], axis=0).tolist()
        for name, unit, absent in zip(names, blocks[0].units or [""] * len(names), missing, strict=True):
            about = {"name": name, "unit": unit, "rate_hz": rate_hz, "monitored": name in monitored}
            column = log.columns.get(name) or ColumnMeaning(
                name, unit, Role.MONITORED, name
            )  # as in a recording
            about |= {key: getattr(column, key) for key in _TAKEN_FOR}
            channels.append(about | {"samples": rows - absent, "missing": absent})
        gaps = [{"start_s": round(start, 9), "end_s": end} for start, end in log.gaps(dt, names)]
        groups.append({"rate_hz": rate_hz, "rows": rows, "gaps": gaps})
    return {
        "file": str(log.path),
        "flight": log.flight,
        **({"source": log.tape.source, "origin_s": log.tape.origin_s} if log.tape else {}),
        "format": log.format,
        "started": log.started and log.started.isoformat(),
        "duration_s": log.duration_s,
        "channels": channels,
        "groups": groups,
        "notes": list(log.notes),
        "unread": {channel.name: why for channel, why in log.unread.items() if channel.monitored},
    }


def _is_bundle(path: Path) -> bool:
    """By content; by name too, so that a damaged bundle is called one."""
    if path.suffix == ".aeromon":
        return True
    try:
        if not path.is_file():  # a pipe can be read only once
            return False
        with zipfile.ZipFile(path) as archive:
            return "manifest.json" in archive.namelist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return False


def _log_lines(summary: dict[str, Any]) -> list[str]:
    channels = sorted(summary["channels"], key=lambda channel: not channel["monitored"])
    monitored = sum(channel["monitored"] for channel in channels)
    rows = [["", "channel", "unit", "rate", "samples", "missing", "taken for"]]
    for c in channels:
        figures = (f"{c['rate_hz']:.4g} Hz", str(c["samples"]), str(c["missing"]))
        rows.append(
            [
                "*" if c["monitored"] else "",
                printable(c["name"]),
                printable(c["unit"]),
                *figures,
                _taken_for(c),
            ]
        )
    started = f" from {summary['started'].replace('T', ' ')}" if summary["started"] else ""
    source = f" of {summary['source']}" if "source" in summary else ""
    flights = summary.get("flights", [summary])
    length = f"{len(flights)} flights" if flights[1:] else f"{summary['duration_s']:.10g} s"
    return [
        f"{summary['file']}: {summary['format']}{source}, {length}{started}, "
        f"{len(channels)} channels, {monitored} monitored (*)",
        "",
        *(_flight_lines(flights) if flights[1:] or summary["flight"] != 1 else ()),
        *_aligned(rows, right=range(3, 6)),
        "",
        *map(_gaps_line, summary["groups"]),
        *summary["notes"],
        *_unread_lines(summary["unread"]),
    ]


def _taken_for(channel: dict[str, Any]) -> str:
    places = (f"{part} {channel[part]}" for part in ("engine", "cylinder") if channel[part] is not None)
    what = ", ".join(filter(None, (channel["quantity"], *places)))
    if channel["role"] == "monitored":
        return what or "an unknown sensor"
    return f"{channel['role']}: {what}" if what else str(channel["role"])


def _unread_lines(unread: dict[str, str]) -> list[str]:
    names = {why: [name for name in unread if unread[name] == why] for why in dict.fromkeys(unread.values())}
    return [f"{', '.join(own)}: {why}." for why, own in names.items()]


def _flight_lines(flights: list[dict[str, Any]]) -> list[str]:
    rows = [["flight", "started", "length", "monitored"]]
    for flight in flights:
        started, monitored = flight["started"] or "", sum(c["monitored"] for c in flight["channels"])
        rows.append(
            [str(flight["flight"]), started.replace("T", " "), elapsed(flight["duration_s"]), str(monitored)]
        )
    return [*_aligned(rows, right=range(2, 4)), ""]


def _gaps_line(group: dict[str, Any]) -> str:
    gaps = group["gaps"]
    spans = ", ".join(f"{gap['start_s']:.10g} to {gap['end_s']:.10g} s" for gap in gaps[:_GAPS_SHOWN])
    more = f" and {len(gaps) - _GAPS_SHOWN} more" if len(gaps) > _GAPS_SHOWN else ""
    words = f"gaps {spans}{more}" if gaps else "no gaps"
    return f"{group['rate_hz']:.4g} Hz: {group['rows']} rows, {words}"


def _aligned(rows: list[list[str]], right: range) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(widths[i]) if i in right else cell.ljust(widths[i]) for i, cell in enumerate(row)
        ).rstrip()
        for row in rows
    ]


def _manifest_lines(fields: dict[str, Any], indent: str = "") -> list[str]:
    lines = []
    for key, value in fields.items():
        if isinstance(value, dict) and value:
            lines += [f"{indent}{key}:", *_manifest_lines(value, indent + "  ")]
        else:
            items = value if isinstance(value, dict | list | tuple) else [] if value is None else [value]
            more = f" and {len(items) - _ITEMS_SHOWN} more" if len(items) > _ITEMS_SHOWN else ""
            lines.append(f"{indent}{key}: {', '.join(map(str, list(items)[:_ITEMS_SHOWN])) or '-'}{more}")
    return lines
