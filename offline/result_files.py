"""JSON files and pictures in a folder of results, marked so that a later run may replace them."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..stream.errors import trying
from ..stream.overwriting import Output, begins, require_writable, writing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MARK = {"made_by": "aeromon"}  # a JSON file's first entry
MARKED = rb'\{\s*"made_by": "aeromon"'

RESULTS = Output("the results", begins(MARKED))
PICTURE = Output("the picture", begins(rb"\x89PNG.{0,99}tEXtSoftware\x00aeromon"))


def prepare_folder(
    folder: Path, outputs: Mapping[str, Output], inputs: Iterable[str | Path | None] = (), force: bool = False
) -> None:
    """Make the folder, and refuse now any of these files that could not be written after the work."""
    with trying(folder, "write here"):
        folder.mkdir(parents=True, exist_ok=True)
    inputs = list(inputs)
    for name, output in outputs.items():
        require_writable(folder / name, output, inputs, force=force)


def save_json(document: Mapping[str, Any], path: Path, force: bool = False, output: Output = RESULTS) -> None:
    with writing(path, output, force) as partial:
        partial.write_bytes(f"{json.dumps({**MARK, **document}, indent=1)}\n".encode())


def save_picture(figure: "Figure", path: Path, force: bool = False) -> None:
    with writing(path, PICTURE, force) as partial:
        figure.savefig(partial, format="png", metadata={"Software": "aeromon"})
