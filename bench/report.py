"""A report as JSON, and as the files to send to someone."""

import json
import logging
import re
from dataclasses import asdict
from pathlib import Path

from ..offline.result_files import MARK, PICTURE, RESULTS, prepare_folder, save_picture
from ..stream.errors import trying
from ..stream.overwriting import Output, begins, writing
from .results import Report
from .tables import TITLE, to_markdown
from .targets import advice, targets

TEXT, JSON, PLOT = "bench.txt", "bench.json", "bench.png"
FILES = {TEXT: Output("the tables", begins(re.escape(TITLE.encode()))), JSON: RESULTS, PLOT: PICTURE}


def to_json(report: Report) -> str:
    more = {"targets": list(map(asdict, targets(report))), "advice": advice(report)}
    return json.dumps(MARK | asdict(report) | more)


def save(report: Report, folder: Path, force: bool = False) -> None:
    prepare_folder(folder, FILES, force=force)
    for name, content in ((TEXT, to_markdown(report)), (JSON, to_json(report))):
        with writing(folder / name, FILES[name], force) as partial:
            partial.write_bytes(f"{content}\n".encode())
    with trying(folder / PLOT, "write the picture"):
        (folder / PLOT).unlink(missing_ok=True)  # an earlier run's must not pass for this one's
    try:
        from .plot import plot_of
    except ModuleNotFoundError as error:
        logging.getLogger("aeromon").warning("no plot: %s is not installed", error.name)
    else:
        save_picture(plot_of(report), folder / PLOT)
