"""`aeromon inspect`: what is in a log or a bundle."""

import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ...stream.errors import InputError
from ..words import printable

if TYPE_CHECKING:
    from ...stream.log import Log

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
) -> None:
    """Show a log's channels, units, rates and gaps, or a bundle's manifest."""
    from ...stream.readers.detect import read_log, read_recordings
    from ..batch.folders import is_recording, listing_of
    from ..bundle import SHIPPED, load_bundle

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
        show(summarise_log(read_log(file, ["*"])), _log_lines)


def summarise_log(log: "Log") -> dict[str, Any]:
    """The object that `--json` prints. A channel's `missing` counts NaN rows, not those within gaps."""
    import numpy as np

    channels, groups = [], []
    monitored = set(log.monitored)
    for dt, names in sorted({(block.dt, block.channels) for block in log.blocks}):
        blocks = [block for block in log.blocks if (block.dt, block.channels) == (dt, names)]
        rate_hz = round(1 / dt, 9)
        rows = sum(block.rows for block in blocks)
        missing = np.sum([np.isnan(block.data).sum(axis=0) for block in blocks], axis=0).tolist()
        for name, unit, absent in zip(names, blocks[0].units or [""] * len(names), missing, strict=True):
            about = {"name": name, "unit": unit, "rate_hz": rate_hz, "monitored": name in monitored}
            channels.append(about | {"samples": rows - absent, "missing": absent})
        gaps = [{"start_s": round(start, 9), "end_s": end} for start, end in log.gaps(dt, names)]
        groups.append({"rate_hz": rate_hz, "rows": rows, "gaps": gaps})
    return {
        "file": str(log.path),
        **({"source": log.tape.source, "origin_s": log.tape.origin_s} if log.tape else {}),
        "format": log.format,
        "started": log.started and log.started.isoformat(),
        "duration_s": log.duration_s,
        "channels": channels,
        "groups": groups,
        "notes": list(log.notes),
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
    rows = [["", "channel", "unit", "rate", "samples", "missing"]]
    for c in channels:
        figures = (f"{c['rate_hz']:.4g} Hz", str(c["samples"]), str(c["missing"]))
        rows.append(["*" if c["monitored"] else "", printable(c["name"]), printable(c["unit"]), *figures])
    started = f" from {summary['started'].replace('T', ' ')}" if summary["started"] else ""
    source = f" of {summary['source']}" if "source" in summary else ""
    return [
        f"{summary['file']}: {summary['format']}{source}, {summary['duration_s']:.10g} s{started}, "
        f"{len(channels)} channels, {monitored} monitored (*)",
        "",
        *_aligned(rows, left=3),
        "",
        *map(_gaps_line, summary["groups"]),
        *summary["notes"],
    ]


def _gaps_line(group: dict[str, Any]) -> str:
    gaps = group["gaps"]
    spans = ", ".join(f"{gap['start_s']:.10g} to {gap['end_s']:.10g} s" for gap in gaps[:_GAPS_SHOWN])
    more = f" and {len(gaps) - _GAPS_SHOWN} more" if len(gaps) > _GAPS_SHOWN else ""
    words = f"gaps {spans}{more}" if gaps else "no gaps"
    return f"{group['rate_hz']:.4g} Hz: {group['rows']} rows, {words}"


def _aligned(rows: list[list[str]], left: int) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(cell.ljust(widths[i]) if i < left else cell.rjust(widths[i]) for i, cell in enumerate(row))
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
