"""A report as JSON, and as the files to send to someone."""

import json
import logging
from dataclasses import asdict
from pathlib import Path

from ..stream.errors import InputError
from .results import Report
from .tables import to_markdown
from .targets import advice, targets

TEXT, JSON, PLOT = FILES = ("bench.txt", "bench.json", "bench.png")


def to_json(report: Report) -> str:
    return json.dumps(
        asdict(report) | {"targets": list(map(asdict, targets(report))), "advice": advice(report)}
    )


def save(report: Report, folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / TEXT).write_text(to_markdown(report) + "\n", encoding="utf-8")
        (folder / JSON).write_text(to_json(report) + "\n", encoding="utf-8")
        (folder / PLOT).unlink(missing_ok=True)  # an earlier run's must not pass for this one's
        from .plot import save_plot

        save_plot(report, folder / PLOT)
    except OSError as error:
        raise InputError(f"{folder}: cannot write the results here ({error.strerror})") from None
    except ModuleNotFoundError as error:
        logging.getLogger("aeromon").warning("no plot: %s is not installed", error.name)
